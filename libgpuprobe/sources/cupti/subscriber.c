#include "sources/cupti/subscriber.h"

#include "sources/cupti/buffers.h"
#include "store/clock.h"
#include "store/writer.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

/* A hung driver can hold up a flush or a switch for good, and then the other goes ahead. */
#define FLUSH_PATIENCE (500 * GP_MS)
#define SWITCH_PATIENCE (2 * GP_SECOND)

/* The second family is newer than the headers that we build with. */
struct parameters {
    size_t size;
    const char *name;
    char *other_name;
    size_t other_name_size;
    uint8_t allow_several, padding[7];
};
enum { ATTRIBUTE_THREAD_ID_TYPE = 21 };
typedef void lender(uint8_t **buffer, size_t *size, size_t *max_records, void *details);
typedef void receiver(uint8_t *buffer, size_t size, size_t used, void *details);

static struct {
    CUptiResult (*Subscribe)(CUpti_SubscriberHandle *, CUpti_CallbackFunc, void *,
                             struct parameters *);
    CUptiResult (*ActivitySetAttribute)(CUpti_SubscriberHandle, int, size_t *, void *);
    CUptiResult (*ActivityRegisterCallbacks)(CUpti_SubscriberHandle, lender *, receiver *);
    CUptiResult (*ActivityEnable)(CUpti_SubscriberHandle, CUpti_ActivityKind, void *);
    CUptiResult (*ActivityDisable)(CUpti_SubscriberHandle, CUpti_ActivityKind, void *);
    CUptiResult (*ActivityEnableRuntimeApi)(CUpti_SubscriberHandle, CUpti_CallbackId, uint8_t);
    CUptiResult (*ActivityEnableDriverApi)(CUpti_SubscriberHandle, CUpti_CallbackId, uint8_t);
    CUptiResult (*ActivityGetNextRecord)(CUpti_SubscriberHandle, uint8_t *, size_t,
                                         CUpti_Activity **);
    CUptiResult (*ActivityGetNumDroppedRecords)(CUpti_SubscriberHandle, CUcontext, uint32_t,
                                                size_t *);
} v2;

static CUpti_SubscriberHandle handle;
static bool shared;

/* Each side sets its own before it reads the other's. A switch gives way. */
static _Atomic uint64_t flushing_since;
static atomic_int switches;

static void lend_v2(uint8_t **buffer, size_t *size, size_t *max_records, void *details)
{
    (void)details;
    gp_buffers_lend(buffer, size, max_records);
}

static void receive_v2(uint8_t *buffer, size_t size, size_t used, void *details)
{
    (void)size, (void)details;
    gp_buffers_return(buffer, used);
}

static void CUPTIAPI receive(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                             size_t used)
{
    (void)context, (void)stream, (void)size;
    gp_buffers_return(buffer, used);
}

#define LOAD_V2(name) (v2.name = (__typeof__(v2.name))dlsym(gp_cupti.library, "cupti" #name "_v2"))

/* 13.3 shares too, but then has no way to give the system's thread ids. */
static bool open_shared(CUpti_CallbackFunc callback)
{
    struct parameters parameters = {sizeof parameters, "gpuprobe", .allow_several = 1};
    if (gp_cupti.version < GP_CUPTI_13_4 || !LOAD_V2(Subscribe) || !LOAD_V2(ActivitySetAttribute) ||
        !LOAD_V2(ActivityRegisterCallbacks) || !LOAD_V2(ActivityEnable) ||
        !LOAD_V2(ActivityDisable) || !LOAD_V2(ActivityEnableRuntimeApi) ||
        !LOAD_V2(ActivityEnableDriverApi) || !LOAD_V2(ActivityGetNextRecord) ||
        !LOAD_V2(ActivityGetNumDroppedRecords) ||
        v2.Subscribe(&handle, callback, NULL, &parameters))
        return false;
    CUpti_ActivityThreadIdType type = CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
    shared =
        !v2.ActivitySetAttribute(handle, ATTRIBUTE_THREAD_ID_TYPE, &(size_t){sizeof type}, &type) &&
        !v2.ActivityRegisterCallbacks(handle, lend_v2, receive_v2);
    if (shared)
        gp_post_meta("cupti_shared", "yes");
    else
        gp_cupti.cuptiUnsubscribe(handle);
    return shared;
}

bool gp_subscriber_open(CUpti_CallbackFunc callback, bool share)
{
    if (share && open_shared(callback))
        return true;
    /* Subscribing comes first: it is what stops another profiler from taking over our buffers. */
    if (!gp_cupti_vital(gp_cupti.cuptiSubscribe(&handle, callback, NULL), "cuptiSubscribe"))
        return false;
    if (gp_cupti_vital(gp_cupti.cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM),
                       "cuptiSetThreadIdType") &&
        gp_cupti_vital(gp_cupti.cuptiActivityRegisterCallbacks(gp_buffers_lend, receive),
                       "cuptiActivityRegisterCallbacks"))
        return true;
    gp_cupti.cuptiUnsubscribe(handle);
    return false;
}

CUptiResult gp_subscriber_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, bool on)
{
    return handle ? gp_cupti.cuptiEnableCallback(on, handle, domain, id)
                  : CUPTI_ERROR_NOT_INITIALIZED;
}

CUptiResult gp_subscriber_domain(CUpti_CallbackDomain domain)
{
    return gp_cupti.cuptiEnableDomain(true, handle, domain);
}

bool gp_subscriber_has_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    uint32_t on = 0;
    return !gp_cupti.cuptiGetCallbackState(&on, handle, domain, id) && on;
}

static void CUPTIAPI ignore(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                            const void *data)
{
    (void)unused, (void)domain, (void)id, (void)data;
}

/* After a shutdown the functions may all still succeed, but there is room for a subscriber again.
 * This kind of subscriber is refused beside one that shares, too. */
bool gp_subscriber_is_gone(void)
{
    CUpti_SubscriberHandle other;
    if (gp_cupti.cuptiSubscribe(&other, ignore, NULL))
        return false;
    gp_cupti.cuptiUnsubscribe(other);
    return true;
}

CUptiResult gp_subscriber_flush(uint32_t flags)
{
    uint64_t start = gp_now();
    flushing_since = start;
    while (switches && gp_now() - start < FLUSH_PATIENCE)
        usleep(50);
    CUptiResult result = gp_cupti.cuptiActivityFlushAll(flags);
    flushing_since = 0;
    return result;
}

static bool is_flushing(void)
{
    uint64_t since = flushing_since;
    return since && gp_now() - since < SWITCH_PATIENCE;
}

/* This may be one of the program's threads, inside a call that is no cancellation point. */
static void begin_switch(void)
{
    int cancellation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    for (switches++; is_flushing(); switches++) {
        switches--;
        usleep(50);
    }
    pthread_setcancelstate(cancellation, NULL);
}

CUptiResult gp_subscriber_kind(CUpti_ActivityKind kind, bool on)
{
    begin_switch();
    CUptiResult result =
        shared ? (on ? v2.ActivityEnable : v2.ActivityDisable)(handle, kind, NULL)
               : (on ? gp_cupti.cuptiActivityEnable : gp_cupti.cuptiActivityDisable)(kind);
    switches--;
    return result;
}

CUptiResult gp_subscriber_call_records(CUpti_CallbackDomain domain, CUpti_CallbackId id, bool on)
{
    bool driver = domain == CUPTI_CB_DOMAIN_DRIVER_API;
    if (shared)
        return (driver ? v2.ActivityEnableDriverApi : v2.ActivityEnableRuntimeApi)(handle, id, on);
    __typeof__(cuptiActivityEnableRuntimeApi) *enable =
        driver ? gp_cupti.cuptiActivityEnableDriverApi : gp_cupti.cuptiActivityEnableRuntimeApi;
    return enable ? enable(id, on) : CUPTI_ERROR_NOT_SUPPORTED;
}

bool gp_subscriber_next_record(uint8_t *buffer, size_t used, CUpti_Activity **record)
{
    return !(shared ? v2.ActivityGetNextRecord(handle, buffer, used, record)
                    : gp_cupti.cuptiActivityGetNextRecord(buffer, used, record));
}

size_t gp_subscriber_dropped(void)
{
    size_t count = 0;
    CUptiResult result = shared ? v2.ActivityGetNumDroppedRecords(handle, NULL, 0, &count)
                                : gp_cupti.cuptiActivityGetNumDroppedRecords(NULL, 0, &count);
    return result ? 0 : count;
}
