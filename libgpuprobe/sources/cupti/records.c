/* From CUPTI 12.1 to 13.x these structs only gain fields at the end, so each is read through the
 * oldest version that has what we need, and later fields are gated on the version. */
#include "sources/cupti/records.h"

#include "sources/allocations.h"
#include "sources/budget.h"
#include "sources/cost.h"
#include "sources/counters/coverage.h"
#include "sources/cupti/calls.h"
#include "sources/cupti/correlations.h"
#include "sources/cupti/graphs.h"
#include "sources/driver.h"
#include "sources/host/threads.h"
#include "sources/stalls/access_widths.h"
#include "store/clock.h"
#include "store/writer.h"

#include <stdlib.h>

/* Brings CUPTI's times onto our clock. Zero means "not timed", and a time in the future is as bad.
 */
static bool take_times(uint64_t *start, uint64_t *end)
{
    static uint64_t horizon;
    if (!*start || *end < *start)
        return false;
    uint64_t duration = *end - *start;
    *start = gp_clock_from_wall(*start);
    *end = *start + duration;
    if (*end > horizon)
        horizon = gp_now() + 60 * GP_SECOND;
    return *end <= horizon && *start <= *end;
}

/* `record` begins with a struct gp_operation, whose times are still CUPTI's. */
static bool add_operation(struct gp_frame *frame, enum gp_kind kind, void *record,
                          struct gp_stream stream, uint64_t shape)
{
    struct gp_operation *operation = record;
    if (gp_correlation_was_paused((uint32_t)operation->correlation))
        return false;
    gp_cost_operation(kind, operation);
    uint64_t start = operation->start ? gp_clock_from_wall(operation->start) : 0;
    if (operation->graph && kind != GP_KIND_whole_replay &&
        gp_graphs_take_node(
            &(struct gp_operation){start, .correlation = operation->correlation, operation->graph},
            stream))
        return false;
    operation->stream = gp_frame_define(frame, GP_KIND_stream, &stream);
    bool timed = take_times(&operation->start, &operation->end);
    if (timed)
        gp_frame_add(frame, kind, record);
    else
        gp_frame_add(frame, GP_KIND_untimed,
                     &(struct gp_untimed){gp_now(), operation->stream, operation->correlation,
                                          shape, operation->node});
    return timed;
}

#define STREAM_OF(from) ((struct gp_stream){(from)->deviceId, (from)->contextId, (from)->streamId})
#define OPERATION_OF(from)                                                            \
    .start = (from)->start, .end = (from)->end, .correlation = (from)->correlationId, \
    .graph = (from)->graphId, .node = (from)->graphNodeId

static void record_kernel(struct gp_frame *frame, const CUpti_ActivityKernel9 *from)
{
    struct gp_shape shape = {
        .grid_x = (uint32_t)from->gridX,
        .grid_y = (uint32_t)from->gridY,
        .grid_z = (uint32_t)from->gridZ,
        .block_x = (uint32_t)from->blockX,
        .block_y = (uint32_t)from->blockY,
        .block_z = (uint32_t)from->blockZ,
        .cluster_x = from->clusterX,
        .cluster_y = from->clusterY,
        .cluster_z = from->clusterZ,
        .registers = from->registersPerThread,
        .static_shared = (uint32_t)from->staticSharedMemory,
        .dynamic_shared = (uint32_t)from->dynamicSharedMemory,
        .carveout =
            from->isSharedMemoryCarveoutRequested ? from->sharedMemoryCarveoutRequested + 1u : 0,
        .cache_preference = from->cacheConfig.config.requested,
        .shared_executed = from->sharedMemoryExecuted,
        .max_clusters = from->clusterX ? from->maxActiveClusters : 0,
        .local_per_thread = from->localMemoryPerThread,
        .local_total = from->localMemoryTotal_v2,
        .widest_access = gp_access_width_of(from->name),
    };
    /* CUPTI keeps one copy of each name, so its address tells kernels apart across frames. */
    uint64_t identity[] = {(uintptr_t)from->name, shape.block_x, shape.block_y, shape.block_z};
    shape.name = gp_frame_text(frame, from->name);

    struct gp_kernel kernel = {OPERATION_OF(from),
                               .shape = gp_frame_define(frame, GP_KIND_shape, &shape)};
    if (add_operation(frame, GP_KIND_kernel, &kernel, STREAM_OF(from), kernel.shape))
        gp_coverage_kernel(from->deviceId, gp_hash(identity, sizeof identity),
                           shape.grid_x * shape.grid_y * shape.grid_z, kernel.start, kernel.end);
}

static enum gp_memory memory_of(unsigned kind)
{
    switch (kind) {
    case CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE:
        return GP_PAGEABLE;
    case CUPTI_ACTIVITY_MEMORY_KIND_PINNED:
        return GP_PINNED;
    case CUPTI_ACTIVITY_MEMORY_KIND_DEVICE:
    case CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC:
    case CUPTI_ACTIVITY_MEMORY_KIND_ARRAY:
        return GP_DEVICE_MEMORY;
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED:
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC:
        return GP_MANAGED;
    default:
        return GP_UNKNOWN_MEMORY;
    }
}

static enum gp_direction direction_of(unsigned kind)
{
    switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
        return GP_UPLOAD;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
        return GP_DOWNLOAD;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOA:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOA:
        return GP_ON_DEVICE;
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
        return GP_PEER;
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
        return GP_ON_HOST;
    default:
        return GP_ELSEWHERE;
    }
}

#define COPY_OF(from)                                                                        \
    OPERATION_OF(from), .bytes = (from)->bytes, .direction = direction_of((from)->copyKind), \
                        .from_memory = memory_of((from)->srcKind),                           \
                        .to_memory = memory_of((from)->dstKind)

static void record_copy(struct gp_frame *frame, const CUpti_ActivityMemcpy5 *from)
{
    struct gp_copy copy = {COPY_OF(from), .from_device = from->deviceId,
                           .to_device = from->deviceId};
    add_operation(frame, GP_KIND_copy, &copy, STREAM_OF(from), 0);
}

static void record_peer_copy(struct gp_frame *frame, const CUpti_ActivityMemcpyPtoP4 *from)
{
    struct gp_copy copy = {COPY_OF(from), .from_device = from->srcDeviceId,
                           .to_device = from->dstDeviceId};
    add_operation(frame, GP_KIND_copy, &copy, STREAM_OF(from), 0);
}

static void record_fill(struct gp_frame *frame, const CUpti_ActivityMemset4 *from)
{
    struct gp_fill fill = {OPERATION_OF(from), .bytes = from->bytes};
    add_operation(frame, GP_KIND_fill, &fill, STREAM_OF(from), 0);
}

static void record_replay(struct gp_frame *frame, const CUpti_ActivityGraphTrace *from)
{
    struct gp_whole_replay replay = {from->start, from->end, .correlation = from->correlationId,
                                     from->graphId};
    add_operation(frame, GP_KIND_whole_replay, &replay, STREAM_OF(from), 0);
}

void gp_activity_record_call(const struct gp_call_kind *kind, struct gp_call call)
{
    struct gp_frame *frame = gp_writer_frame();
    call.name = gp_frame_text(frame, kind->name);
    gp_frame_add(frame, GP_KIND_call, &call);
    gp_threads_name(frame, (uint32_t)call.thread);
    gp_cost_call(kind, &call);
    gp_budget_call(frame, kind, &call);
}

static void record_call(const CUpti_ActivityAPI *from)
{
    const struct gp_call_kind *kind =
        gp_call_kind(from->kind == CUPTI_ACTIVITY_KIND_DRIVER ? CUPTI_CB_DOMAIN_DRIVER_API
                                                              : CUPTI_CB_DOMAIN_RUNTIME_API,
                     from->cbid);
    struct gp_call call = {from->start, from->end,           from->threadId,
                           0,           from->correlationId, from->returnValue};
    if (kind->use >= GP_CALL_ORDERS && take_times(&call.start, &call.end))
        gp_activity_record_call(kind, call);
}

static void record_allocation(const CUpti_ActivityMemory3 *from)
{
    struct gp_allocation allocation = {
        .time = from->timestamp,
        .device = from->deviceId,
        .correlation = from->correlationId,
        .address = from->address,
        .bytes = from->bytes,
        .memory = memory_of(from->memoryKind),
        .release = from->memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE,
        .pooled = from->isAsync,
    };
    if (take_times(&allocation.time, &(uint64_t){from->timestamp}))
        gp_allocations_record(&allocation);
}

static void record_migration(struct gp_frame *frame,
                             const CUpti_ActivityUnifiedMemoryCounter2 *from)
{
    bool download =
        from->counterKind == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH;
    struct gp_migration migration = {from->start,
                                     from->end,
                                     download ? from->srcId : from->dstId,
                                     download ? GP_DOWNLOAD : GP_UPLOAD,
                                     from->value,
                                     from->flags ==
                                         CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_USER};
    if (take_times(&migration.start, &migration.end))
        gp_frame_add(frame, GP_KIND_migration, &migration);
}

/* Each flush makes such records, which would keep an idle process's trace growing. */
static bool is_brief_housekeeping(const CUpti_ActivityOverhead *from)
{
    return (from->overheadKind == CUPTI_ACTIVITY_OVERHEAD_CUPTI_BUFFER_FLUSH ||
            from->overheadKind == CUPTI_ACTIVITY_OVERHEAD_ACTIVITY_BUFFER_REQUEST) &&
           from->end - from->start < 100 * GP_US;
}

static void record_overhead(struct gp_frame *frame, const CUpti_ActivityOverhead *from)
{
    struct gp_overhead overhead = {from->start, from->end, 0, GP_BY_PROFILER};
    if (from->objectKind == CUPTI_ACTIVITY_OBJECT_THREAD)
        overhead.thread = from->objectId.pt.threadId;
    if (from->overheadKind == CUPTI_ACTIVITY_OVERHEAD_DRIVER_COMPILER ||
        from->overheadKind == CUPTI_ACTIVITY_OVERHEAD_RUNTIME_TRIGGERED_MODULE_LOADING ||
        from->overheadKind == CUPTI_ACTIVITY_OVERHEAD_LAZY_FUNCTION_LOADING)
        overhead.cause = GP_BY_LOADING;
    else if (from->overheadKind == CUPTI_ACTIVITY_OVERHEAD_COMMAND_BUFFER_FULL)
        overhead.cause = GP_BY_FULL_QUEUE;
    if (take_times(&overhead.start, &overhead.end))
        gp_frame_add(frame, GP_KIND_overhead, &overhead);
}

static void record_context(struct gp_frame *frame, const CUpti_ActivityContext2 *from)
{
    /* The record ends before these fields in releases that have no green contexts. */
    bool green = gp_cupti.version >= GP_CUPTI_12_4 && from->isGreenContext;
    gp_frame_add(frame, GP_KIND_context,
                 &(struct gp_context){from->contextId, from->deviceId, from->nullStreamId,
                                      green ? from->numMultiprocessors : 0});
    gp_driver_note_context(from->deviceId);
}

static void record_stream(struct gp_frame *frame, const CUpti_ActivityStream *from)
{
    gp_frame_add(
        frame, GP_KIND_stream_info,
        &(struct gp_stream_info){from->contextId, from->streamId, from->priority, from->flag});
}

void gp_activity_record(const CUpti_Activity *activity)
{
    const void *record = activity;
    if (activity->kind == CUPTI_ACTIVITY_KIND_MEMORY2) {
        record_allocation(record);
        return;
    }
    if (activity->kind == CUPTI_ACTIVITY_KIND_OVERHEAD && is_brief_housekeeping(record))
        return;
    struct gp_frame *frame = gp_writer_frame();
    switch (activity->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        record_kernel(frame, record);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        record_copy(frame, record);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        record_peer_copy(frame, record);
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        record_fill(frame, record);
        break;
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
        record_replay(frame, record);
        break;
    case CUPTI_ACTIVITY_KIND_RUNTIME:
    case CUPTI_ACTIVITY_KIND_DRIVER:
        record_call(record);
        break;
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
        record_migration(frame, record);
        break;
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
        record_overhead(frame, record);
        break;
    case CUPTI_ACTIVITY_KIND_CONTEXT:
        record_context(frame, record);
        break;
    case CUPTI_ACTIVITY_KIND_STREAM:
        record_stream(frame, record);
        break;
    default:
        break;
    }
}

void gp_activity_release(const CUpti_Activity *record)
{
    if (record->kind == CUPTI_ACTIVITY_KIND_OVERHEAD && gp_cupti.version >= GP_CUPTI_12_4)
        free(((const CUpti_ActivityOverhead3 *)record)->overheadData);
}
