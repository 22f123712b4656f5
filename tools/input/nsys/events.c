#include "input/nsys/events.h"

#include "base/containers/search.h"
#include "base/units.h"
#include "input/import/cupti_terms.h"
#include "input/range_names.h"

#include <inttypes.h>

/* ENUM_NSYS_EVENT_TYPE */
enum {
    NVTX_CATEGORY = 33,
    NVTX_MARK = 34,
    NVTX_THREAD = 39,
    NVTX_PUSH_POP = 59,
    NVTX_START_END = 60,
    NVTX_DOMAIN = 75
};

/* Where ENUM_CUDA_MEMCPY_OPER goes on from CUPTI's kinds. */
enum { UNIFIED_UPLOAD = 11, UNIFIED_DOWNLOAD, UNIFIED_PEER };
enum { BY_PREFETCH = 1 }; /* a migration's cause */

/* ENUM_CUPTI_SYNC_TYPE */
enum { EVENT_SYNC = 1, STREAM_WAIT, STREAM_SYNC };

/* The waits for any later ones are inferred, as in a trace that has none. */
enum { MAX_EVENT_RECORDS = 1 << 20 };

enum { CACHED_STRINGS = 1 << 16, MAX_DOMAINS = 1 << 16 };

/* Times count from the session's start, and some lie before it. This stands in for a lost start. */
#define SOME_START (86400 * GP_SECOND)

struct domain {
    uint64_t key[2]; /* its process, and its id there */
    uint64_t text, label;
    UT_hash_handle hh;
};

struct event_record {
    uint64_t process;
    uint32_t event, correlation, stream;
};

struct reading {
    struct gp_nsys_export *export;
    struct gp_import *import;
    uint64_t session_start;
    struct domain *domains;
    GP_LIST(struct event_record) event_records;
    struct cached {
        uint64_t id, text;
        enum gp_text_use use;
        bool names_a_call;
    } strings[CACHED_STRINGS];
};

typedef const struct gp_nsys_row row;

static struct gp_import_process *process_of(struct reading *reading, row *from, bool uses_cuda)
{
    uint64_t key = gp_nsys_process_key(from);
    uint32_t pid = key & GP_NSYS_ID_MASK;
    struct gp_import_process *imported = gp_import_process(reading->import, key, pid);
    if (imported) {
        size_t index = gp_import_index(imported);
        struct gp_nsys_process *process = GP_AT(reading->export->processes, index);
        *process = (struct gp_nsys_process){imported, pid, process->used_cuda || uses_cuda};
    }
    return imported;
}

static uint64_t thread_of(row *from)
{
    return from->globalTid & GP_NSYS_ID_MASK;
}

static uint64_t start_of(const struct reading *reading, row *from)
{
    return from->has.start ? reading->session_start + from->start : UINT64_MAX;
}

static uint64_t end_of(const struct reading *reading, row *from)
{
    return from->has.end && (from->start || from->end) ? reading->session_start + from->end
                                                       : UINT64_MAX;
}

static uint64_t range_name(struct reading *reading, const char *text)
{
    return gp_import_range_name(reading->import, text, strlen(text));
}

/* `nsys stats` drops a version of four digits, as in cudaLaunchKernel_v7000, and no other. */
static uint64_t call_name(struct reading *reading, const char *text)
{
    size_t size = strlen(text);
    if (size > 6 && !strncmp(text + size - 6, "_v", 2))
        size -= 6;
    return gp_import_text(reading->import, GP_OF_CALL, text, size);
}

static uint64_t string_of(struct reading *reading, uint64_t id, enum gp_text_use use)
{
    struct cached *cached = &reading->strings[id % CACHED_STRINGS];
    if (cached->id != id || cached->use != use) {
        const char *text = gp_nsys_string(reading->export->database, id);
        *cached = (struct cached){
            id,
            use == GP_OF_CALL    ? call_name(reading, text)
            : use == GP_OF_RANGE ? range_name(reading, text)
                                 : gp_import_text(reading->import, use, text, strlen(text)),
            use, use == GP_OF_RANGE && gp_range_name_call(text, strlen(text)).name_size};
    }
    return cached->text;
}

/* Fills in what the record begins with. A node's id has its graph's in the upper half. */
static void add_operation(struct reading *reading, row *from, enum gp_kind kind, void *record)
{
    struct gp_stream stream = {from->deviceId,
                               from->greenContextId ? from->greenContextId : from->contextId,
                               from->streamId};
    struct gp_operation operation = {start_of(reading, from),
                                     end_of(reading, from),
                                     gp_import_define(reading->import, GP_KIND_stream, &stream),
                                     from->correlationId,
                                     from->graphId ? from->graphId : from->graphNodeId >> 32,
                                     from->graphNodeId};
    gp_import_event(process_of(reading, from, true), kind,
                    memcpy(record, &operation, sizeof operation));
}

static void take_kernel(void *context, row *from)
{
    struct reading *reading = context;
    /* The mangled name is what our recorder has, so it gives the same rows. */
    uint64_t name = from->has.mangledName ? string_of(reading, from->mangledName, GP_OF_KERNEL) : 0;
    if (!name && (from->has.demangledName || from->has.shortName))
        name = string_of(reading, from->has.demangledName ? from->demangledName : from->shortName,
                         GP_OF_KERNEL);
    uint64_t percent = from->sharedMemoryRequestedPercentage;
    struct gp_shape shape = {
        name,
        from->gridX,
        from->gridY,
        from->gridZ,
        from->blockX,
        from->blockY,
        from->blockZ,
        from->clusterX,
        from->clusterY,
        from->clusterZ,
        .registers = from->registersPerThread,
        .static_shared = from->staticSharedMemory,
        .dynamic_shared = from->dynamicSharedMemory,
        .carveout = from->has.sharedMemoryRequestedPercentage && percent <= 100 ? percent + 1 : 0,
        .shared_executed = from->sharedMemoryExecuted,
        .max_clusters = from->clusterX ? from->maxActiveClusters : 0,
        .local_per_thread = from->localMemoryPerThread,
        .local_total = from->localMemoryTotal};
    struct gp_kernel kernel = {.shape = gp_import_define(reading->import, GP_KIND_shape, &shape)};
    add_operation(reading, from, GP_KIND_kernel, &kernel);
}

/* By default a replay is one row, with nothing of its nodes. Left out, it would look like idling.
 */
static void take_graph(void *context, row *from)
{
    struct reading *reading = context;
    char *name = gp_format("CUDA graph %" PRIu64, from->graphId);
    struct gp_shape shape = {gp_import_text(reading->import, GP_OF_KERNEL, name, strlen(name))};
    free(name);
    struct gp_kernel kernel = {.shape = gp_import_define(reading->import, GP_KIND_shape, &shape)};
    add_operation(reading, from, GP_KIND_kernel, &kernel);
    gp_import_say(process_of(reading, from, true), GP_KIND_notice, "graphs",
                  "each replay of a CUDA graph counts as one kernel that is busy throughout. To "
                  "see its kernels, record with nsys --cuda-graph-trace=node.");
}

static enum gp_memory memory_of(bool known, uint64_t kind)
{
    static const enum gp_memory kinds[] = {GP_PAGEABLE,      GP_PINNED,  GP_DEVICE_MEMORY,
                                           GP_DEVICE_MEMORY, GP_MANAGED, GP_DEVICE_MEMORY,
                                           GP_MANAGED};
    return known && kind < GP_COUNT(kinds) ? kinds[kind] : GP_UNKNOWN_MEMORY;
}

static void take_copy(void *context, row *from)
{
    struct reading *reading = context;
    if (from->copyKind >= UNIFIED_UPLOAD && from->copyKind <= UNIFIED_PEER) {
        struct gp_migration migration = {start_of(reading, from),
                                         end_of(reading, from),
                                         from->deviceId,
                                         from->copyKind == UNIFIED_UPLOAD     ? GP_UPLOAD
                                         : from->copyKind == UNIFIED_DOWNLOAD ? GP_DOWNLOAD
                                                                              : GP_PEER,
                                         from->bytes,
                                         from->migrationCause == BY_PREFETCH};
        gp_import_event(process_of(reading, from, true), GP_KIND_migration, &migration);
        return;
    }
    struct gp_copy copy = {.bytes = from->bytes,
                           .direction = gp_direction_numbered(from->copyKind),
                           .from_memory = memory_of(from->has.srcKind, from->srcKind),
                           .to_memory = memory_of(from->has.dstKind, from->dstKind),
                           .from_device = from->srcDeviceId,
                           .to_device = from->dstDeviceId};
    add_operation(reading, from, GP_KIND_copy, &copy);
}

static void take_fill(void *context, row *from)
{
    add_operation(context, from, GP_KIND_fill, &(struct gp_fill){.bytes = from->bytes});
}

static void take_allocation(void *context, row *from)
{
    struct gp_allocation allocation = {start_of(context, from),
                                       from->deviceId,
                                       from->correlationId,
                                       from->address,
                                       from->bytes,
                                       memory_of(from->has.memKind, from->memKind),
                                       .release = from->memoryOperationType == 1,
                                       .pooled = from->localMemoryPoolAddress != 0};
    gp_import_event(process_of(context, from, true), GP_KIND_allocation, &allocation);
}

static void take_call(void *context, row *from)
{
    struct gp_call call = {start_of(context, from),
                           end_of(context, from),
                           thread_of(from),
                           from->has.nameId ? string_of(context, from->nameId, GP_OF_CALL) : 0,
                           from->correlationId ? from->correlationId : GP_UNCORRELATED,
                           from->returnValue};
    gp_import_event(process_of(context, from, true), GP_KIND_call, &call);
}

static const char *nvtx_text(const struct reading *reading, row *from)
{
    return from->has.textId ? gp_nsys_string(reading->export->database, from->textId) : from->text;
}

/* NULL past the limit. With no name given, one that has none is called by its number. */
static struct domain *domain_of(struct reading *reading, row *from, const char *name)
{
    struct domain wanted = {{gp_nsys_process_key(from), from->domainId}}, *domain;
    HASH_FIND(hh, reading->domains, wanted.key, sizeof wanted.key, domain);
    if (domain || !from->domainId || HASH_COUNT(reading->domains) == MAX_DOMAINS)
        return domain;
    char *text = name ? gp_format("%s", name) : gp_format("domain %" PRIu64, from->domainId);
    wanted.text = gp_import_text(reading->import, GP_OF_RANGE, text, strlen(text));
    wanted.label = gp_import_label(reading->import, text, strlen(text));
    free(text);
    *(domain = GP_NEW(struct domain)) = wanted;
    HASH_ADD(hh, reading->domains, key, sizeof domain->key, domain);
    return domain;
}

static void take_domain(void *context, row *from)
{
    if (from->eventType == NVTX_DOMAIN)
        domain_of(context, from, nvtx_text(context, from));
}

static void set_payload(struct gp_range_row *range, row *from)
{
    if (from->has.doubleValue || from->has.floatValue) {
        range->payload_type = GP_DOUBLE;
        memcpy(&range->payload, from->has.doubleValue ? &from->doubleValue : &from->floatValue,
               sizeof(double));
    } else if (from->has.int64Value || from->has.int32Value) {
        range->payload_type = GP_SIGNED;
        range->payload = from->int64Value | from->int32Value;
    } else if (from->has.uint64Value || from->has.uint32Value) {
        range->payload_type = GP_UNSIGNED;
        range->payload = from->uint64Value | from->uint32Value;
    }
}

/* Returns whether the range is one of emit_nvtx()'s. */
static bool add_operator(struct reading *reading, struct gp_import_process *process, row *from,
                         const struct gp_range_row *range)
{
    if (range->domain || range->category || range->payload_type ||
        (from->has.textId && !reading->strings[from->textId % CACHED_STRINGS].names_a_call))
        return false;
    const char *text = nvtx_text(reading, from);
    struct gp_call_in_name call = gp_range_name_call(text, strlen(text));
    if (call.name_size)
        gp_import_event(process, GP_OPERATOR_RANGE_ROW,
                        &(struct gp_operator_row){
                            range->start, range->end, range->thread, 0, range->name,
                            gp_import_shapes(reading->import, call.shapes, call.shapes_size), 0,
                            call.sequence});
    return call.name_size;
}

static void take_nvtx(void *context, row *from)
{
    struct reading *reading = context;
    uint64_t type = from->eventType;
    const struct domain *domain = domain_of(reading, from, NULL);
    if (type == NVTX_THREAD || type == NVTX_CATEGORY) {
        const char *text = nvtx_text(reading, from);
        struct gp_name name = {GP_THREAD_BY_NVTX, thread_of(from),
                               .name = gp_import_label(reading->import, text, strlen(text))};
        if (type == NVTX_CATEGORY)
            name = (struct gp_name){GP_CATEGORY, from->category, domain ? domain->label : 0,
                                    name.name};
        gp_import_state(gp_import_find(reading->import, gp_nsys_process_key(from)), GP_KIND_name,
                        &name);
    }
    if (type != NVTX_MARK && type != NVTX_PUSH_POP && type != NVTX_START_END)
        return;
    struct gp_range_row range = {start_of(reading, from),
                                 from->has.end ? reading->session_start + from->end : GP_UNENDED,
                                 thread_of(from),
                                 domain ? domain->text : 0,
                                 from->has.textId ? string_of(reading, from->textId, GP_OF_RANGE)
                                                  : range_name(reading, from->text),
                                 from->category};
    set_payload(&range, from);
    struct gp_import_process *process = process_of(reading, from, false);
    if (type == NVTX_MARK)
        gp_import_event(process, GP_KIND_nvtx,
                        &(struct gp_nvtx){range.start, GP_MARK, range.thread, range.domain, 0,
                                          range.name, range.category, range.payload_type,
                                          range.payload});
    else if (type != NVTX_PUSH_POP || !add_operator(reading, process, from, &range))
        gp_import_event(process, type == NVTX_PUSH_POP ? GP_NESTED_RANGE : GP_FREE_RANGE, &range);
}

/* These two are also recorded for processes that have nothing to do with the GPU. */

static void take_overhead(void *context, row *from)
{
    struct reading *reading = context;
    struct gp_overhead overhead = {
        start_of(reading, from), end_of(reading, from), thread_of(from),
        gp_overhead_named(gp_nsys_string(reading->export->database, from->nameId))};
    gp_import_event(gp_import_find(reading->import, gp_nsys_process_key(from)), GP_KIND_overhead,
                    &overhead);
}

static void take_wait(void *context, row *from)
{
    struct reading *reading = context;
    struct gp_import_process *process = gp_import_find(reading->import, gp_nsys_process_key(from));
    if (process && !from->nestingLevel)
        gp_import_event(process, GP_OS_WAIT,
                        &(struct gp_wait_row){start_of(reading, from), end_of(reading, from),
                                              thread_of(from),
                                              string_of(reading, from->nameId, GP_OF_CALL)});
}

static struct event_record event_record_of(row *from)
{
    return (struct event_record){gp_nsys_process_key(from), (uint32_t)from->eventId,
                                 (uint32_t)from->correlationId, (uint32_t)from->streamId};
}

static int by_event(const void *a, const void *b)
{
    const struct event_record *x = a, *y = b;
    return x->process != y->process ? GP_ORDER(x->process, y->process)
           : x->event != y->event   ? GP_ORDER(x->event, y->event)
                                    : GP_ORDER(x->correlation, y->correlation);
}

static void take_event_record(void *context, row *from)
{
    struct reading *reading = context;
    if (reading->event_records.count < MAX_EVENT_RECORDS)
        *GP_ADD(reading->event_records) = event_record_of(from);
}

/* The latest record of its event before a wait, or NULL. */
static const struct event_record *record_before(const struct reading *reading,
                                                struct event_record wait)
{
    size_t earlier = GP_COUNT_LEADING(record, reading->event_records, by_event(record, &wait) < 0);
    const struct event_record *found = earlier ? &reading->event_records.items[earlier - 1] : NULL;
    return found && found->process == wait.process && found->event == wait.event ? found : NULL;
}

/* An event's record has no time on the host, so it is given with each wait for it. */
static void take_sync(void *context, row *from)
{
    struct reading *reading = context;
    struct gp_import_process *process = gp_import_find(reading->import, gp_nsys_process_key(from));
    struct gp_dependency wait = {end_of(reading, from), .correlation = from->correlationId,
                                 GP_HOST_AWAITS_STREAM, .stream = from->streamId};
    if (from->syncType == EVENT_SYNC || from->syncType == STREAM_WAIT) {
        const struct event_record *record = record_before(reading, event_record_of(from));
        if (!record)
            return;
        wait.action = from->syncType == EVENT_SYNC ? GP_HOST_AWAITS_EVENT : GP_STREAM_AWAITS_EVENT;
        wait.stream = from->syncType == EVENT_SYNC ? 0 : wait.stream;
        wait.event = record->correlation;
        gp_import_event(process, GP_KIND_dependency,
                        &(struct gp_dependency){wait.time, 0, record->correlation,
                                                GP_EVENT_RECORDED, wait.event, record->stream});
    }
    if (wait.event || from->syncType == STREAM_SYNC)
        gp_import_event(process, GP_KIND_dependency, &wait);
}

static void take_session(void *context, row *from)
{
    if (from->utcEpochNs > SOME_START && from->utcEpochNs < GP_MAX_TIME / 4 * 3)
        ((struct reading *)context)->session_start = from->utcEpochNs;
}

void gp_nsys_read_events(struct gp_nsys_export *export)
{
    static const struct {
        const char *name;
        gp_nsys_taker *take;
    } tables[] = {
        {"TARGET_INFO_SESSION_START_TIME", take_session},
        {"CUPTI_ACTIVITY_KIND_KERNEL", take_kernel},
        {"CUPTI_ACTIVITY_KIND_GRAPH_TRACE", take_graph},
        {"CUPTI_ACTIVITY_KIND_MEMCPY", take_copy},
        {"CUPTI_ACTIVITY_KIND_MEMSET", take_fill},
        {"CUPTI_ACTIVITY_KIND_RUNTIME", take_call},
        {"CUDA_GPU_MEMORY_USAGE_EVENTS", take_allocation},
        {"NVTX_EVENTS", take_domain},
        {"NVTX_EVENTS", take_nvtx},
        {"CUPTI_ACTIVITY_KIND_OVERHEAD", take_overhead},
        {"PROFILER_OVERHEAD", take_overhead},
        {"OSRT_API", take_wait},
        {"CUPTI_ACTIVITY_KIND_CUDA_EVENT", take_event_record},
    };
    struct reading *reading = GP_NEW(struct reading);
    reading->export = export;
    reading->import = export->import;
    reading->session_start = SOME_START;
    for (size_t i = 0; i < GP_COUNT(tables); i++)
        gp_nsys_scan(export->database, tables[i].name, tables[i].take, reading);
    GP_SORT(reading->event_records, by_event);
    gp_nsys_scan(export->database, "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", take_sync, reading);
    free(reading->event_records.items);
    GP_HASH_FREE(reading->domains);
    free(reading);
}
