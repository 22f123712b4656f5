#include "sources/cupti/selection.h"

#include "settings.h"
#include "sources/cupti/subscriber.h"
#include "sources/tensors/tensors.h"
#include "store/lock.h"
#include "store/writer.h"

#include <cupti_driver_cbid.h>
#include <cupti_runtime_cbid.h>
#include <pthread.h>
#include <stdatomic.h>

/* A call may block for good, so nobody waits long for the lock. */
#define PATIENCE (20 * GP_MS)

/* Making a context takes about 0.3 s. */
#define CONTEXT_PATIENCE (2 * GP_SECOND)

struct kind {
    CUpti_ActivityKind kind;
    bool vital;
};

/* SYNCHRONIZATION is left out for its cost. */
static const struct kind kernels[] = {{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, true},
                                      {CUPTI_ACTIVITY_KIND_OVERHEAD, false},
                                      {CUPTI_ACTIVITY_KIND_INVALID}};

/* These must be on for every launch that kernels are: without them, replaying a graph that has such
 * nodes leaks host and device memory. */
static const struct kind transfers[] = {{CUPTI_ACTIVITY_KIND_MEMCPY, true},
                                        {CUPTI_ACTIVITY_KIND_MEMSET, true},
                                        {CUPTI_ACTIVITY_KIND_MEMCPY2, false},
                                        {CUPTI_ACTIVITY_KIND_INVALID}};

/* These stay on while capture is off. They are rare, and what is captured later depends on them. */
static const CUpti_ActivityKind lasting[] = {
    CUPTI_ACTIVITY_KIND_MEMORY2, CUPTI_ACTIVITY_KIND_CONTEXT, CUPTI_ACTIVITY_KIND_STREAM};

static atomic_bool wanted, transfers_are_on, settling, migration_is_on;
static bool late;

/* A run that is captured whole spares its launches the lock. */
static atomic_bool expects_switches;

/* Shared by the calls that a switch must not meet, and taken whole for the switch. */
static pthread_rwlock_t switch_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

/* The same for calls that make or destroy a context. A switch that waits for these must not hold up
 * other calls meanwhile. */
static pthread_rwlock_t context_lock = PTHREAD_RWLOCK_INITIALIZER;

static bool switch_kinds(const struct kind *kinds, bool on)
{
    for (; kinds->kind != CUPTI_ACTIVITY_KIND_INVALID; kinds++) {
        if (!on)
            gp_subscriber_kind(kinds->kind, false);
        else if (!kinds->vital)
            gp_cupti_partial(gp_subscriber_kind(kinds->kind, true), "some kinds of record");
        else if (!gp_cupti_vital(gp_subscriber_kind(kinds->kind, true), "cuptiActivityEnable"))
            return false;
    }
    return true;
}

static CUptiResult switch_records(CUpti_CallbackDomain domain, bool on)
{
    if (late)
        return CUPTI_SUCCESS;
    /* Before 12.6 the runtime's calls come all together or not at all. */
    if (!gp_cupti.cuptiActivityEnableRuntimeApi)
        return domain == CUPTI_CB_DOMAIN_DRIVER_API
                   ? CUPTI_SUCCESS
                   : gp_subscriber_kind(CUPTI_ACTIVITY_KIND_RUNTIME, on);
    CUptiResult first = CUPTI_SUCCESS;
    bool any = false;
    for (uint32_t id = 1; id < GP_CALL_IDS; id++) {
        if (gp_call_kind(domain, id)->use < GP_CALL_ORDERS)
            continue;
        /* Some names are of calls that CUDA has since removed, and those may be refused. */
        CUptiResult result = gp_subscriber_call_records(domain, id, on);
        any |= !result;
        first = first ? first : result;
    }
    return any ? CUPTI_SUCCESS : first;
}

static bool switch_callbacks(enum gp_call_use first, enum gp_call_use last, bool on)
{
    bool any = false;
    for (uint32_t id = 1; id < GP_CALL_IDS; id++) {
        for (CUpti_CallbackDomain domain = CUPTI_CB_DOMAIN_DRIVER_API;
             domain <= CUPTI_CB_DOMAIN_RUNTIME_API; domain++) {
            enum gp_call_use use = gp_call_kind(domain, id)->use;
            if (use >= first && use <= last)
                any |= !gp_subscriber_callback(domain, id, on);
        }
    }
    return any;
}

bool gp_selection_callbacks(bool on)
{
    bool follows_captures = gp_settings.operators || gp_samples_pcs();
    return switch_callbacks(follows_captures ? GP_CALL_BEGINS_CAPTURE : GP_CALL_ENDS_CAPTURE,
                            GP_CALL_ALLOCATES, on);
}

static void switch_lasting(bool on)
{
    /* Calls that are chosen one by one are never recorded unless one is on as the first context is
     * made. These two are rare, and their records are dropped. */
    if (!late) {
        gp_subscriber_call_records(CUPTI_CB_DOMAIN_RUNTIME_API,
                                   CUPTI_RUNTIME_TRACE_CBID_cudaDeviceReset_v3020, on);
        gp_subscriber_call_records(CUPTI_CB_DOMAIN_DRIVER_API,
                                   CUPTI_DRIVER_TRACE_CBID_cuDeviceGetLuid, on);
    }
    for (size_t i = 0; i < sizeof lasting / sizeof *lasting; i++) {
        /* Contexts and streams may be older than the attachment. */
        bool dump = on && late && lasting[i] != CUPTI_ACTIVITY_KIND_MEMORY2;
        CUptiResult result = dump ? gp_cupti.cuptiActivityEnableAndDump(lasting[i])
                                  : gp_subscriber_kind(lasting[i], on);
        /* Not on standard error, where a failure to trace kernels would follow and say more. */
        if (result && on)
            gp_post_notice("partial", false,
                           "allocations or streams are missing from the trace: CUPTI returned %s.",
                           gp_cupti_error(result));
    }
    switch_callbacks(GP_CALL_CHANGES_CONTEXT, GP_CALL_CHANGES_CONTEXT, on);
    /* Tensors must be followed from the first, even if capture starts later. */
    if (on && !late && gp_tensors_expect())
        switch_callbacks(GP_CALL_ALLOCATES, GP_CALL_ALLOCATES, on);
    if (gp_settings.capture == GP_CAPTURE_PROFILER &&
        !switch_callbacks(GP_CALL_STARTS, GP_CALL_STOPS, on))
        gp_cupti_partial(CUPTI_ERROR_NOT_SUPPORTED, "cudaProfilerStart and Stop");
}

void gp_selection_begin(bool is_late)
{
    late = is_late;
    expects_switches =
        gp_settings.capture || gp_settings.delay || gp_settings.duration || *gp_settings.range;
    switch_lasting(true);
}

void gp_selection_end(void)
{
    gp_selection_off();
    gp_selection_settle();
    gp_selection_callbacks(false);
    switch_lasting(false);
}

static bool switch_kernels(bool on)
{
    bool contexts_locked = gp_lock_within(&context_lock, true, CONTEXT_PATIENCE);
    bool locked = gp_lock_within(&switch_lock, true, PATIENCE);
    bool ok = switch_kinds(kernels, on);
    if (locked)
        pthread_rwlock_unlock(&switch_lock);
    if (contexts_locked)
        pthread_rwlock_unlock(&context_lock);
    return ok;
}

void gp_selection_off(void)
{
    expects_switches = true;
    switch_kernels(false);
    wanted = false;
    switch_records(CUPTI_CB_DOMAIN_RUNTIME_API, false);
    switch_records(CUPTI_CB_DOMAIN_DRIVER_API, false);
}

bool gp_selection_on(void)
{
    bool host_will_settle = gp_selection_callbacks(true);
    if (!switch_kernels(true))
        return false;
    wanted = true;
    gp_cupti_partial(switch_records(CUPTI_CB_DOMAIN_RUNTIME_API, true), "CUDA runtime calls");
    gp_cupti_partial(switch_records(CUPTI_CB_DOMAIN_DRIVER_API, true), "CUDA driver calls");
    return host_will_settle || gp_selection_settle();
}

bool gp_selection_settle(void)
{
    if (transfers_are_on == wanted || atomic_exchange(&settling, true))
        return true;
    bool locked = gp_lock_within(&switch_lock, true, PATIENCE);
    bool on = wanted, ok = switch_kinds(transfers, on);
    transfers_are_on = on;
    if (locked)
        pthread_rwlock_unlock(&switch_lock);
    settling = false;
    return ok;
}

bool gp_selection_lock(const struct gp_call_kind *kind)
{
    bool may_deadlock = (kind->may_load && expects_switches) ||
                        (kind->use == GP_CALL_QUEUES && gp_cupti.version <= GP_CUPTI_13_0);
    return (kind->may_transfer || kind->instantiates || may_deadlock) &&
           gp_lock_within(&switch_lock, false, PATIENCE);
}

void gp_selection_unlock(void)
{
    pthread_rwlock_unlock(&switch_lock);
}

bool gp_selection_lock_contexts(void)
{
    return gp_lock_within(&context_lock, false, CONTEXT_PATIENCE);
}

void gp_selection_unlock_contexts(void)
{
    pthread_rwlock_unlock(&context_lock);
}

void gp_selection_migration(void)
{
    if (!gp_settings.unified_memory || !gp_cupti.cuptiActivityConfigureUnifiedMemoryCounter ||
        atomic_exchange(&migration_is_on, true))
        return;
    CUpti_ActivityUnifiedMemoryCounterConfig counters[] = {
        {CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES,
         CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD, 0, 1},
        {CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES,
         CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH, 0, 1},
    };
    CUptiResult result = gp_cupti.cuptiActivityConfigureUnifiedMemoryCounter(counters, 2);
    gp_cupti_partial(result ? result
                            : gp_subscriber_kind(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER, true),
                     "unified memory's migrations");
}
