/* The events in the tables of Nsight Systems' export, and our own tables beside them. */
#include "analysis/devices.h"
#include "input/import/cupti_terms.h"
#include "output/numbering.h"
#include "output/published.h"
#include "output/report.h"
#include "output/tabular/database.h"
#include "output/tabular/nsys_summaries.h"

/* ENUM_NSYS_EVENT_TYPE and ENUM_NSYS_EVENT_CLASS */
enum { NVTX_MARK = 34, NVTX_PUSH_POP = 59, NVTX_START_END = 60, NVTX_DOMAIN = 75, OS_RUNTIME = 27 };

#define SPAN "start INTEGER NOT NULL, end INTEGER NOT NULL, "
#define OPERATION                                                                          \
    SPAN "deviceId INTEGER NOT NULL, contextId INTEGER NOT NULL, greenContextId INTEGER, " \
         "streamId INTEGER NOT NULL, correlationId INTEGER, globalPid INTEGER, "
#define CALL                                                                       \
    SPAN "eventClass INTEGER NOT NULL, globalTid INTEGER, correlationId INTEGER, " \
         "nameId INTEGER NOT NULL, returnValue INTEGER, "
#define ENUM "id INTEGER PRIMARY KEY, name TEXT, label TEXT"
#define METRIC_COLUMN(name, coding) ", " #name " REAL"

/* X(member, table, columns). Those that are always NULL are there because queries name them. */
/* clang-format off */
#define TABLES(X)                                                                                  \
    X(strings, "StringIds", "id INTEGER PRIMARY KEY, value TEXT NOT NULL")                         \
    X(kernels, "CUPTI_ACTIVITY_KIND_KERNEL", OPERATION                                             \
      "demangledName INTEGER NOT NULL, shortName INTEGER NOT NULL, mangledName INTEGER, "          \
      "registersPerThread INTEGER, gridX INTEGER, gridY INTEGER, gridZ INTEGER, blockX INTEGER, "  \
      "blockY INTEGER, blockZ INTEGER, staticSharedMemory INTEGER, dynamicSharedMemory INTEGER, "  \
      "localMemoryPerThread INTEGER, localMemoryTotal INTEGER, sharedMemoryExecuted INTEGER, "     \
      "graphNodeId INTEGER, graphId INTEGER, clusterX INTEGER, clusterY INTEGER, "                 \
      "clusterZ INTEGER, maxActiveClusters INTEGER, sharedMemoryRequestedPercentage INTEGER, "     \
      "gpuprobeKernelId INTEGER, launchType INTEGER, cacheConfig INTEGER, gridId INTEGER")         \
    X(copies, "CUPTI_ACTIVITY_KIND_MEMCPY", OPERATION                                              \
      "bytes INTEGER NOT NULL, copyKind INTEGER NOT NULL, srcKind INTEGER, dstKind INTEGER, "      \
      "srcDeviceId INTEGER, dstDeviceId INTEGER, graphNodeId INTEGER, srcContextId INTEGER, "      \
      "dstContextId INTEGER, migrationCause INTEGER, virtualAddress INTEGER")                      \
    X(fills, "CUPTI_ACTIVITY_KIND_MEMSET", OPERATION                                               \
      "bytes INTEGER NOT NULL, graphNodeId INTEGER, value INTEGER, memKind INTEGER")               \
    X(calls, "CUPTI_ACTIVITY_KIND_RUNTIME", CALL "callchainId INTEGER")                            \
    X(waits, "OSRT_API", CALL "nestingLevel INTEGER, callchainId INTEGER")                         \
    X(nvtx, "NVTX_EVENTS", "start INTEGER NOT NULL, end INTEGER, eventType INTEGER NOT NULL, "     \
      "text TEXT, globalTid INTEGER, domainId INTEGER, category INTEGER, uint64Value INTEGER, "    \
      "int64Value INTEGER, doubleValue REAL, rangeId INTEGER, color INTEGER, "                     \
      "endGlobalTid INTEGER, textId INTEGER, uint32Value INTEGER, int32Value INTEGER, "            \
      "floatValue REAL, jsonTextId INTEGER, jsonText TEXT")                                        \
    X(allocations, "CUDA_GPU_MEMORY_USAGE_EVENTS", "start INTEGER NOT NULL, globalPid INTEGER, "   \
      "deviceId INTEGER, address INTEGER, bytes INTEGER, memKind INTEGER, "                        \
      "memoryOperationType INTEGER, correlationId INTEGER, contextId INTEGER")                     \
    X(processes, "PROCESSES", "globalPid INTEGER, pid INTEGER, name TEXT")                         \
    X(threads, "ThreadNames", "nameId INTEGER NOT NULL, priority INTEGER, globalTid INTEGER")      \
    X(ranks, "MPI_RANKS", "globalTid INTEGER NOT NULL, rank INTEGER NOT NULL")                     \
    X(gpus, "TARGET_INFO_GPU", "id INTEGER NOT NULL, name TEXT, uuid TEXT, totalMemory INTEGER, "  \
      "smCount INTEGER, l2CacheSize INTEGER, clockRate INTEGER, asyncEngines INTEGER, "            \
      "computeMajor INTEGER, computeMinor INTEGER, busLocation TEXT")                              \
    X(session, "TARGET_INFO_SESSION_START_TIME", "utcEpochNs INTEGER")                             \
    X(details, "ANALYSIS_DETAILS",                                                                 \
      "globalVid INTEGER, duration INTEGER, startTime INTEGER, stopTime INTEGER")                  \
    X(export, "META_DATA_EXPORT", "name TEXT NOT NULL, value TEXT")                                \
    X(directions, "ENUM_CUDA_MEMCPY_OPER", ENUM)                                                   \
    X(memories, "ENUM_CUDA_MEM_KIND", ENUM)                                                        \
    X(gaps, "GPUPROBE_gaps", SPAN "globalPid INTEGER, deviceId INTEGER, cause TEXT")               \
    X(samples, "GPUPROBE_samples",                                                                 \
      SPAN "globalPid INTEGER, deviceId INTEGER" GP_METRICS(METRIC_COLUMN))                        \
    X(readings, "GPUPROBE_readings", "time INTEGER NOT NULL, globalPid INTEGER, "                  \
      "deviceId INTEGER, utilisation REAL, sm_active REAL, occupancy REAL, tensor REAL, "          \
      "dram REAL, power_w REAL, sm_mhz INTEGER, memory_used_bytes INTEGER")
/* clang-format on */

static const struct {
    int number;
    const char *name, *label;
} memories[] = {
    [GP_UNKNOWN_MEMORY] = {7, "CUDA_MEMOPR_MEMORY_KIND_UNKNOWN", "Unknown"},
    [GP_PAGEABLE] = {0, "CUDA_MEMOPR_MEMORY_KIND_PAGEABLE", "Pageable"},
    [GP_PINNED] = {1, "CUDA_MEMOPR_MEMORY_KIND_PINNED", "Pinned"},
    [GP_DEVICE_MEMORY] = {2, "CUDA_MEMOPR_MEMORY_KIND_DEVICE", "Device"},
    [GP_MANAGED] = {4, "CUDA_MEMOPR_MEMORY_KIND_MANAGED", "Managed"},
};

struct kernel_names {
    struct gp_value full, base, mangled;
};

struct writer {
    const struct gp_analysis *analysis;
    const struct gp_job *job;
#define GP_X(member, table, columns) const struct gp_rows_out *member;
    TABLES(GP_X)
#undef GP_X
    struct gp_numbered_text *texts;
    GP_LIST(struct kernel_names) names; /* by the kernel row's id */
    gp_gpu_numbers gpu_numbers;

    uint64_t global_pid;
    GP_LIST(struct gp_value) device_ids; /* by the process's own */
    struct gp_numbered_text *domains;
};

static struct gp_value string_id(struct writer *w, const char *text)
{
    bool added;
    struct gp_value id = gp_whole(gp_text_number(&w->texts, text, &added));
    if (added)
        GP_PUT_ROW(w->strings, id, gp_string(text));
    return id;
}

static struct gp_value moment(const struct writer *w, uint64_t time)
{
    return gp_whole(time - w->job->begin);
}

static struct gp_value global_tid(const struct writer *w, uint64_t thread)
{
    return gp_whole(w->global_pid | (thread & 0xffffff));
}

static struct gp_value device_id(const struct writer *w, uint64_t id)
{
    size_t slot = gp_device_slot(id);
    return slot < w->device_ids.count ? w->device_ids.items[slot] : GP_NOTHING;
}

static struct gp_value nonzero(uint64_t value)
{
    return gp_maybe(value, value);
}

static struct gp_value memory_kind(uint64_t memory)
{
    return gp_whole((uint64_t)memories[memory < GP_COUNT(memories) ? memory : 0].number);
}

static void put_gpu(struct writer *w, const struct gp_gpu *gpu)
{
    const struct gp_device *limits = &gpu->limits;
    bool added;
    struct gp_value id = gp_whole(gp_distinct_gpu(&w->gpu_numbers, gpu, &added));
    *GP_AT(w->device_ids, limits->id) = id;
    const char *uuid = gp_text(w->job, limits->uuid);
    if (added)
        GP_PUT_ROW(w->gpus, id, gp_string(gp_text_or_null(w->job, limits->name)),
                   gp_string(*uuid ? uuid + (strncmp(uuid, "GPU-", 4) ? 0 : 4) : NULL),
                   nonzero(limits->memory), nonzero(limits->sms), nonzero(limits->l2_bytes),
                   nonzero(limits->clock_khz * 1000), nonzero(limits->copy_engines),
                   nonzero(limits->major), gp_maybe(limits->major, limits->minor));
}

static void begin_process(struct writer *w, const struct gp_process *process)
{
    const struct gp_process_row *row = gp_process_row_of(w->analysis, process);
    w->global_pid = UINT64_C(1) << 48 | (uint64_t)gp_distinct_pid(w->job, process) << 24;
    w->device_ids.count = 0;
    gp_text_numbers_free(&w->domains);
    GP_PUT_ROW(w->processes, gp_whole(w->global_pid), gp_whole(process->input->pid),
               gp_string(gp_process_meta(w->job, process, "program")));
    if (process->rank >= 0)
        GP_PUT_ROW(w->ranks, global_tid(w, process->input->pid), gp_whole((uint64_t)process->rank));
    GP_EACH (thread, row->threads)
        if (thread->name)
            GP_PUT_ROW(w->threads, string_id(w, gp_text(w->job, thread->name)), GP_NOTHING,
                       global_tid(w, thread->id));
    /* An import lists every GPU of its machine, and those that are not used take no number. */
    GP_EACH (device, row->devices)
        if (*device && ((*device)->activity.operations || (*device)->memory.allocations))
            put_gpu(w, (*device)->gpu);
}

static const struct kernel_names *names_of(struct writer *w, const struct gp_kernel_row *row)
{
    struct kernel_names *names = GP_AT(w->names, row->id);
    if (!names->full.type) {
        char *base = gp_base_name(row->name);
        names->full = string_id(w, row->name);
        names->base = string_id(w, base);
        names->mangled = string_id(w, gp_text(w->job, row->shape.name));
        free(base);
    }
    return names;
}

#define OPERATION_OF(w, operation)                                                        \
    moment(w, (operation)->work.start), moment(w, (operation)->work.end),                 \
        device_id(w, (operation)->stream->gpu->limits.id),                                \
        gp_whole((operation)->stream->key.context), GP_NOTHING,                           \
        gp_whole((operation)->stream->key.id), nonzero((operation)->record->correlation), \
        gp_whole((w)->global_pid)

static void put_kernel(struct writer *w, const struct gp_operation_event *operation)
{
    const struct gp_kernel_row *row = gp_kernel_row_of(w->analysis, operation->work.kernel->id);
    if (!row)
        return;
    const struct gp_operation *kernel = operation->record;
    const struct gp_shape *s = operation->shape;
    const struct kernel_names *names = names_of(w, row);
    GP_PUT_ROW(w->kernels, OPERATION_OF(w, operation), names->full, names->base, names->mangled,
               gp_whole(s->registers), gp_whole(s->grid_x), gp_whole(s->grid_y),
               gp_whole(s->grid_z), gp_whole(s->block_x), gp_whole(s->block_y),
               gp_whole(s->block_z), gp_whole(s->static_shared), gp_whole(s->dynamic_shared),
               gp_whole(s->local_per_thread), gp_whole(s->local_total), nonzero(s->shared_executed),
               nonzero(kernel->node), nonzero(kernel->graph), gp_whole(s->cluster_x),
               gp_whole(s->cluster_y), gp_whole(s->cluster_z), gp_whole(s->max_clusters),
               gp_maybe(s->carveout, s->carveout - 1), gp_whole(row->id));
}

static void put_copy(struct writer *w, const struct gp_operation_event *operation)
{
    const struct gp_gpu_operation *work = &operation->work;
    const struct gp_copy *copy = (const struct gp_copy *)operation->record;
    bool peer = work->copy_kind == GP_PEER;
    if (work->copy_kind == GP_FILLS)
        GP_PUT_ROW(w->fills, OPERATION_OF(w, operation), gp_whole(work->bytes),
                   nonzero(operation->record->node));
    else
        GP_PUT_ROW(w->copies, OPERATION_OF(w, operation), gp_whole(work->bytes),
                   gp_whole((uint64_t)gp_nsys_directions[work->copy_kind].number),
                   memory_kind(copy->from_memory), memory_kind(copy->to_memory),
                   peer ? device_id(w, copy->from_device) : GP_NOTHING,
                   peer ? device_id(w, copy->to_device) : GP_NOTHING, nonzero(copy->node));
}

static void put_call(struct writer *w, const struct gp_call_event *call)
{
    GP_PUT_ROW(w->calls, moment(w, call->start), moment(w, call->end),
               gp_whole(call->type->of_driver), global_tid(w, call->thread->tid),
               gp_maybe(call->correlation != GP_UNCORRELATED, call->correlation),
               string_id(w, gp_text(w->job, call->type->name)), gp_whole(call->result));
}

static void put_state(struct writer *w, const struct gp_event *event)
{
    const struct gp_thread_state_event *state = event->thread_state;
    if (state->blocked)
        GP_PUT_ROW(w->waits, moment(w, event->start), moment(w, event->end), gp_whole(OS_RUNTIME),
                   global_tid(w, state->thread->tid), GP_NOTHING,
                   string_id(w, gp_text(w->job, state->state)), GP_NOTHING, gp_whole(0));
}

static void put_gap(const struct writer *w, const struct gp_gap_event *gap)
{
    GP_EACH_PIECE (piece, gap)
        GP_PUT_ROW(w->gaps, moment(w, piece->start), moment(w, piece->end), gp_whole(w->global_pid),
                   device_id(w, gap->gpu->limits.id), gp_string(gp_part_names[piece->cause]));
}

static void put_nvtx(struct writer *w, const struct gp_range_event *range)
{
    const struct gp_nvtx *record = range->record;
    const char *domain = gp_text(w->job, record->domain);
    bool added = false, is_mark = record->action == GP_MARK;
    struct gp_value id = gp_whole(*domain ? gp_text_number(&w->domains, domain, &added) : 0),
                    start = moment(w, range->start), thread = global_tid(w, record->thread);
    if (added)
        GP_PUT_ROW(w->nvtx, start, GP_NOTHING, gp_whole(NVTX_DOMAIN), gp_string(domain), thread,
                   id);
    double real;
    memcpy(&real, &record->payload, sizeof real);
    GP_PUT_ROW(w->nvtx, start, is_mark ? GP_NOTHING : moment(w, range->end),
               gp_whole(is_mark         ? NVTX_MARK
                        : range->pushed ? NVTX_PUSH_POP
                                        : NVTX_START_END),
               gp_string(gp_text(w->job, record->name)), thread, id, nonzero(record->category),
               gp_maybe(record->payload_type == GP_UNSIGNED, record->payload),
               gp_maybe(record->payload_type == GP_SIGNED, record->payload),
               gp_real(record->payload_type == GP_DOUBLE ? real : NAN));
}

/* For what is of a whole GPU. */
static bool is_wanted(const struct writer *w, uint64_t time, uint64_t device)
{
    return gp_is_selected(w->job, time) && device_id(w, device).type &&
           gp_selects_device(&w->job->options, device);
}

static void put_sample(const struct writer *w, const struct gp_sample_event *event)
{
    const struct gp_sample *sample = event->record;
    if (!is_wanted(w, sample->end, sample->device))
        return;
    const uint64_t *metrics = gp_sample_metrics(sample);
    bool unsound = gp_device_row_of(w->analysis, event->gpu)->counters.warps_unsound;
    uint64_t known = event->gpu->sampler.metrics & ~((uint64_t)unsound << GP_METRIC_warps);
#define METRIC(name, coding) \
    , gp_real(known >> GP_METRIC_##name & 1 ? (double)metrics[GP_METRIC_##name] / 1000 : NAN)
    GP_PUT_ROW(w->samples, moment(w, sample->end - sample->duration), moment(w, sample->end),
               gp_whole(w->global_pid), device_id(w, sample->device) GP_METRICS(METRIC));
#undef METRIC
}

static void put_allocation(const struct writer *w, const struct gp_allocation *a)
{
    if (is_wanted(w, a->time, a->device))
        GP_PUT_ROW(w->allocations, moment(w, a->time), gp_whole(w->global_pid),
                   device_id(w, a->device), gp_whole(a->address), gp_whole(a->bytes),
                   memory_kind(a->memory), gp_whole(a->release), nonzero(a->correlation));
}

static struct gp_value thousandths(uint64_t stored)
{
    return gp_real(stored ? (double)(stored - 1) / 1000 : NAN);
}

static void put_reading(const struct writer *w, const struct gp_telemetry *t)
{
    if (is_wanted(w, t->time, t->device))
        GP_PUT_ROW(w->readings, moment(w, t->time), gp_whole(w->global_pid),
                   device_id(w, t->device), thousandths(t->utilisation), thousandths(t->sm_active),
                   thousandths(t->occupancy), thousandths(t->tensor), thousandths(t->dram),
                   thousandths(t->power_mw), gp_maybe(t->sm_mhz, t->sm_mhz - 1),
                   gp_maybe(t->memory_used, t->memory_used - 1));
}

static void put_event(void *w, const struct gp_event *event)
{
    switch (event->kind) {
    case GP_EVENT_PROCESS_BEGIN:
        begin_process(w, event->process);
        break;
    case GP_EVENT_KERNEL:
        put_kernel(w, event->operation);
        break;
    case GP_EVENT_COPY:
        put_copy(w, event->operation);
        break;
    case GP_EVENT_CALL:
        put_call(w, event->call);
        break;
    case GP_EVENT_THREAD_STATE:
        put_state(w, event);
        break;
    case GP_EVENT_GAP:
        put_gap(w, event->gap);
        break;
    case GP_EVENT_RANGE_CLOSE:
    case GP_EVENT_MARK:
        put_nvtx(w, event->range);
        break;
    case GP_EVENT_SAMPLE:
        put_sample(w, event->sample);
        break;
    case GP_EVENT_ALLOCATION:
        put_allocation(w, event->allocation->record);
        break;
    case GP_EVENT_READING:
        put_reading(w, event->reading->record);
        break;
    default:
        break;
    }
}

static void put_preamble(const struct writer *w)
{
    uint64_t to = gp_selected_end(w->job);
    GP_PUT_ROW(w->export, gp_string("EXPORT_PRODUCT_NAME"), gp_string("gpuprobe"));
    GP_PUT_ROW(w->export, gp_string("EXPORT_PRODUCT_VERSION"), gp_string(GP_VERSION));
    GP_PUT_ROW(w->session, gp_whole(w->job->begin));
    GP_PUT_ROW(w->details, gp_whole(UINT64_C(1) << 48), gp_whole(to - w->job->from),
               moment(w, w->job->from), moment(w, to));
    for (size_t i = 0; i < GP_COUNT(gp_nsys_directions); i++)
        GP_PUT_ROW(w->directions, gp_whole((uint64_t)gp_nsys_directions[i].number),
                   gp_string(gp_nsys_directions[i].name), gp_string(gp_nsys_directions[i].label));
    for (size_t i = 0; i < GP_COUNT(memories); i++)
        GP_PUT_ROW(w->memories, memory_kind(i), gp_string(memories[i].name),
                   gp_string(memories[i].label));
}

bool gp_write_sqlite(const struct gp_report *report)
{
    struct gp_database *database = gp_database_create(report->file);
    struct writer w = {report->analysis, report->analysis->job};
#define GP_X(member, table, columns) w.member = gp_database_table(database, table, columns);
    TABLES(GP_X)
#undef GP_X
    put_preamble(&w);
    gp_table_types types = gp_published_types();
    GP_EACH (type, types) {
        struct gp_flat_table table = gp_flat_table_of(w.analysis, *type);
        gp_database_add(database, "GPUPROBE_", &table);
        gp_flat_table_free(&table);
    }
    free(types.items);
    bool ok = gp_analysis_send_events(w.analysis, 0, w.analysis->processes.count,
                                      &(struct gp_event_sink){UINT32_MAX, put_event, &w});
    gp_text_numbers_free(&w.texts);
    gp_text_numbers_free(&w.domains);
    free(w.names.items);
    free(w.gpu_numbers.items);
    free(w.device_ids.items);
    return gp_database_close(database) && ok;
}
