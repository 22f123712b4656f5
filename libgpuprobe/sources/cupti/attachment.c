#include "sources/cupti/attachment.h"

#include "settings.h"
#include "sources/attribution/captured_nodes.h"
#include "sources/capture.h"
#include "sources/counters/bursts.h"
#include "sources/cupti/buffers.h"
#include "sources/cupti/callbacks.h"
#include "sources/cupti/graphs.h"
#include "sources/cupti/selection.h"
#include "sources/cupti/subscriber.h"
#include "sources/cupti/versions.h"
#include "sources/cupti/watchdog.h"
#include "sources/driver.h"
#include "sources/driver_lock.h"
#include "sources/stalls/stalls.h"
#include "store/lock.h"
#include "store/losses.h"
#include "store/pause.h"
#include "store/writer.h"

#include <gpuprobe/launchers.h>

#include <errno.h>

/* How long a host that has faulted is held up, so that it does not abort before that is written. */
#define FAULT_DEADLINE GP_SECOND

/* The same for one that stops capture, so that a graph's times are read before it runs again. */
#define STOP_DEADLINE (100 * GP_MS)

#define LOCK_PATIENCE (2 * GP_SECOND)
#define QUIET (50 * GP_MS)
#define LONG_TRACE (3600 * GP_SECOND)

enum { FAILED_FLUSHES = 2 };

static struct gp_attachment_hooks hooks;
static bool late, sampled, watches_contexts;
static atomic_bool has_started, attached, ended, frozen;
static _Atomic uint64_t attached_at, alive_at;

/* Held while CUPTI is attached late, so that our other threads do not find it half set up. */
static pthread_mutex_t late_lock = PTHREAD_MUTEX_INITIALIZER;

/* While capture is on and CUPTI is not tracing: when that was last marked. Else 0. */
static _Atomic uint64_t blind_since;

static void go_blind(uint64_t since)
{
    atomic_compare_exchange_strong(&blind_since, &(uint64_t){0}, since);
}

static void mark_blind_time(void)
{
    uint64_t since = blind_since, now = gp_now();
    if (since && atomic_compare_exchange_strong(&blind_since, &since, gp_paused() ? 0 : now))
        gp_losses_add(GP_CUPTI_FAILED, since, now, 0);
}

/* CUPTI tears itself down after a fatal error, and takes the records that it held with it. */
static void fail(const char *what, const char *detail)
{
    uint64_t lent = gp_buffers_oldest_loan(0);
    lent = lent ? lent : alive_at;
    if (!atomic_exchange(&attached, false))
        return;
    ended = true;
    gp_counters_allow(false);
    go_blind(lent);
    gp_post_notice("cupti-failed", true,
                   "GPU tracing stopped during the run: %s%.300s. The rest of the run is not "
                   "observed. If the program samples with CUPTI itself, set GPUPROBE_COUNTERS=off.",
                   what, detail);
    gp_writer_wake();
    for (uint64_t deadline = gp_now() + STOP_DEADLINE;
         !gp_buffers_are_read() && gp_now() < deadline;)
        usleep(200);
    gp_buffers_accept(false);
}

void gp_attachment_flushed(CUptiResult result)
{
    /* After a fault on the GPU, a flush may fail harmlessly. */
    static unsigned failures;
    failures = result && !gp_watchdog_has_fault() ? failures + 1 : 0;
    if (failures == FAILED_FLUSHES)
        fail("CUPTI can no longer be flushed, and returns ", gp_cupti_error(result));
}

void gp_attachment_end(bool disable)
{
    ended = true;
    if (atomic_exchange(&attached, false) && disable)
        gp_selection_end();
}

static void on_context(const CUpti_ResourceData *resource, bool created)
{
    uint32_t device;
    if (gp_cupti.cuptiGetDeviceId(resource->context, &device) || device >= GP_MAX_DEVICES)
        return;
    gp_counters_context(device, created);
    gp_stalls_context(device, resource->context, created);
    if (created && gp_driver_note_context(device))
        hooks.found_device();
}

static void on_new_node(const CUpti_GraphData *graph)
{
    if (gp_settings.operators)
        gp_captured_nodes_created(graph);
    if (graph && graph->nodeType == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        gp_graphs_have_conditions();
}

static void on_module(const CUpti_ModuleResourceData *module, bool loaded)
{
    (loaded ? gp_cupti_note_module_load : gp_cupti_note_module_unload)();
    gp_stalls_module(module, loaded);
}

static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource)
{
    if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING || id == CUPTI_CBID_RESOURCE_MODULE_LOADED)
        on_module(resource->resourceDescriptor, id == CUPTI_CBID_RESOURCE_MODULE_LOADED);
    else if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED)
        on_new_node(resource->resourceDescriptor);
    else if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED)
        gp_captured_nodes_cloned(resource->resourceDescriptor);
    else
        on_context(resource, id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
}

static void on_call(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    enum gp_call_outcome outcome = gp_callbacks_call(domain, id, data);
    if (outcome == GP_CALL_CANNOT_TRACE) {
        go_blind(gp_now());
        gp_attachment_end(true);
    } else if (outcome == GP_CALL_FAULTED) {
        uint64_t deadline = gp_now() + FAULT_DEADLINE;
        hooks.flush(false, deadline);
        gp_writer_flush(false, deadline);
    }
}

static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *data)
{
    (void)unused;
    if (!attached)
        return;
    int saved_errno = errno;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        on_resource(id, data);
    else if (domain != CUPTI_CB_DOMAIN_STATE)
        on_call(domain, id, data);
    else if (id == CUPTI_CBID_STATE_FATAL_ERROR)
        fail("CUPTI had a fatal error, ",
             gp_cupti_error(((const CUpti_StateData *)data)->notification.result));
    errno = saved_errno;
}

static void watch_resources(void)
{
    CUptiResult result =
        gp_subscriber_callback(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED, true);
    gp_cupti_partial(result, "the devices' limits and counters");
    watches_contexts = !result && gp_subscriber_has_callback(CUPTI_CB_DOMAIN_RESOURCE,
                                                             CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
    static const CUpti_CallbackId others[] = {CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
                                              CUPTI_CBID_RESOURCE_MODULE_LOADED,
                                              CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        gp_subscriber_callback(CUPTI_CB_DOMAIN_RESOURCE, others[i], true);
    if (sampled || gp_settings.operators)
        gp_subscriber_callback(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
                               true);
    if (gp_settings.operators)
        gp_subscriber_callback(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
                               true);
    gp_subscriber_domain(CUPTI_CB_DOMAIN_STATE);
}

static bool attach(void)
{
    gp_buffers_accept(true);
    gp_callbacks_begin(late);
    /* With another subscriber CUPTI cannot switch how it traces graphs, and attaching late beside
     * one has not been tested. */
    if (!gp_subscriber_open(on_callback, !late && !sampled))
        return false;
    gp_calls_classify();
    alive_at = attached_at = gp_now();
    attached = true;
    watch_resources();
    gp_selection_begin(late);
    if (sampled && gp_graphs_start_sampling()) {
        gp_selection_callbacks(true);
        gp_post_meta("graphs", "sampled");
    } else if (sampled) {
        gp_post_notice("graphs", true,
                       "graphs are traced node by node: CUPTI refused to time whole replays.");
    }
    hooks.attached();
    return true;
}

/* Returns false if capture should stay off. */
static bool start_tracing(void)
{
    /* Asking also waits for a context that is being made. CUPTI 13.0 can crash at the first copy if
     * it is attached to one that is half made. */
    bool found = has_started && !attached && !ended && !frozen && gp_driver_find_contexts();
    if (late && !gp_mutex_within(&late_lock, LOCK_PATIENCE)) {
        go_blind(gp_now());
        return true;
    }
    gp_driver_lock_want();
    bool fresh = !attached && !ended && !frozen && attach();
    if (attached && !gp_selection_on())
        gp_attachment_end(true);
    gp_driver_lock_done();
    if (late)
        pthread_mutex_unlock(&late_lock);
    /* CUPTI is not attached once the process has begun to exit, and that is no failure of its. */
    if (!attached && frozen && gp_paused())
        return false;
    if (!attached) {
        go_blind(gp_now());
        return true;
    }
    if (late && !atomic_exchange(&gp_cupti.has_traced, true))
        gp_post_notice("tracing", false, "%s", "");
    gp_graphs_resample();
    gp_counters_allow(true);
    gp_counters_resume();
    /* Inside cuInit there is no context yet, and the driver may not be asked for one. */
    if (fresh && has_started && (gp_driver_find_contexts() || found || gp_driver_devices()))
        hooks.found_device();
    return true;
}

static void stop_tracing(void)
{
    mark_blind_time();
    if (!attached)
        return;
    gp_cupti_note_use(GP_USE_STOPPING);
    if (!gp_attachment_acquire(LOCK_PATIENCE))
        return;
    gp_driver_lock_want();
    gp_selection_off();
    gp_driver_lock_done();
    gp_attachment_release();
    if (gp_callbacks_note_stop())
        hooks.flush(false, gp_now() + STOP_DEADLINE);
}

static bool follow_capture(bool on)
{
    if (on)
        return start_tracing();
    stop_tracing();
    return true;
}

static void choose_modes(void)
{
    bool windows = gp_settings.capture == GP_CAPTURE_ALWAYS_ON;
    bool asked = gp_settings.detach == GP_DETACH_ON;
    /* Attaching waits for the GPU's queued work, and holds up the program's calls meanwhile. Ranks
     * whose kernels wait for each other's next launch would then wait for good. */
    struct gp_launch_rank rank = gp_launcher_rank();
    bool alone = rank.rank < 0 || rank.world == 1;
    late = asked ||
           (gp_settings.detach == GP_DETACH_AUTO && gp_cupti_can_attach_late() && alone &&
            gp_settings.graphs != GP_GRAPHS_SAMPLED && gp_settings.capture == GP_CAPTURE_PAUSED);
    /* "on" is how a trace says that CUPTI was detached at each stop. */
    if (late)
        gp_post_meta("detach", "late");

    asked = gp_settings.graphs == GP_GRAPHS_SAMPLED;
    sampled = (asked || (gp_settings.graphs == GP_GRAPHS_AUTO && windows && !late)) &&
              gp_cupti_can_sample_graphs();
    if (asked && !sampled)
        gp_post_notice("graphs", true,
                       "graphs are traced node by node: GPUPROBE_GRAPHS=sampled does not work with "
                       "this CUPTI (API version %u). It does with 12.6 to 13.4.",
                       gp_cupti.version);
}

bool gp_attachment_start(struct gp_attachment_hooks given)
{
    hooks = given;
    if (!gp_cupti_load())
        return false;
    choose_modes();
    gp_cupti_note_use(GP_USE_FLUSHING);
    gp_counters_allow(!late);
    if (!late && !attach())
        return false;
    gp_capture_attach(follow_capture);
    if (attached && !gp_selection_settle())
        gp_attachment_end(true);
    has_started = true;
    return !ended;
}

bool gp_attachment_acquire(uint64_t patience)
{
    if (late && !gp_mutex_within(&late_lock, patience))
        return false;
    if (attached)
        return true;
    gp_attachment_release();
    return false;
}

void gp_attachment_release(void)
{
    if (late)
        pthread_mutex_unlock(&late_lock);
}

bool gp_attachment_is_late(void)
{
    return late;
}

/* The program's own profiler may have taken the place that we lost. The order matters: after
 * a shutdown, CUPTI 13.5 crashes on a question about callbacks until someone has tried to
 * subscribe. */
static bool has_lost_subscription(void)
{
    return gp_subscriber_is_gone() ||
           (watches_contexts && !gp_subscriber_has_callback(CUPTI_CB_DOMAIN_RESOURCE,
                                                            CUPTI_CBID_RESOURCE_CONTEXT_CREATED));
}

void gp_attachment_check(void)
{
    if (gp_attachment_acquire(0)) {
        uint64_t now = gp_now(), lent = gp_buffers_last_lent();
        bool quiet = frozen || lent + QUIET < now;
        if (quiet && has_lost_subscription())
            fail("CUPTI has shut down", "");
        alive_at = lent > attached_at ? lent : attached_at;
        if (!gp_paused() && now - attached_at > LONG_TRACE)
            gp_cupti_note_use(GP_USE_LONG_TRACE);
        gp_attachment_release();
    }
    mark_blind_time();
}

void gp_attachment_freeze(void)
{
    frozen = true;
    if (gp_attachment_acquire(LOCK_PATIENCE))
        gp_attachment_release();
}

void gp_attachment_forget(void)
{
    attached = late = false;
    blind_since = 0;
}
