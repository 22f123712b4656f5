/* Sends each record to the part of the model that joins it. */
#include "model/model.h"

#include "model/attribution/host_samples.h"
#include "model/attribution/sources.h"
#include "model/captures.h"
#include "model/gpu/gpu_time.h"
#include "model/gpu/operations.h"
#include "model/gpu/steps.h"
#include "model/host/allocations.h"
#include "model/host/calls.h"
#include "model/host/ranges.h"
#include "model/host/threads.h"
#include "model/stalls.h"
#include "model/tensors/tensors.h"
#include "model/whereabouts.h"
#include "prescan/process_reader.h"

#define UNCOUNTED_KINDS                                                            \
    (GP_TENSOR_RECORDS | GP_KIND_BIT(sample) | GP_KIND_BIT(detail_sample) |        \
     GP_KIND_BIT(pc_sample) | GP_KIND_BIT(recorder_cost) | GP_KIND_BIT(operator) | \
     GP_KIND_BIT(dependency))

#define INSPECTED_KINDS                                                                            \
    (GP_KIND_BIT(call) | GP_KIND_BIT(stack) | GP_KIND_BIT(operator) | GP_KIND_BIT(captured_node) | \
     GP_KIND_BIT(kernel) | GP_KIND_BIT(copy) | GP_KIND_BIT(fill))

/* Work that an inspection launched may run this long after it. */
#define QUEUE_TAKES (3 * GP_SECOND)

struct gp_model gp_model_new(const struct gp_job *job)
{
    return (struct gp_model){job, gp_context_tree_new(job), gp_call_sites_new(job),
                             gp_kernel_types_new(job), gp_range_numbering_new(job)};
}

void gp_model_free(struct gp_model *model)
{
    gp_context_tree_free(model->tree);
    gp_call_sites_free(model->sites);
    gp_kernel_types_free(model->kernel_types);
    gp_range_numbering_free(model->numbering);
}

static void take(void *context, enum gp_kind kind, const void *record)
{
    struct gp_tracker *tracker = context;
    tracker->counts.events += !(UNCOUNTED_KINDS >> kind & 1) && !tracker->process->estimating;
    tracker->now = *(const uint64_t *)record;
    switch (kind) {
    case GP_KIND_kernel:
    case GP_KIND_copy:
    case GP_KIND_fill:
        gp_operations_take(tracker, kind, record);
        break;
    case GP_KIND_whole_replay:
        gp_operations_take_whole_replay(tracker, record);
        break;
    case GP_KIND_recorder_cost:
        gp_captures_take_cost(tracker, record);
        break;
    case GP_KIND_call:
        gp_calls_take(tracker, record);
        break;
    case GP_KIND_dependency:
        gp_calls_take_dependency(tracker, record);
        break;
    case GP_KIND_nvtx:
        gp_ranges_take(tracker, record);
        break;
    case GP_KIND_sample:
        gp_operations_take_sample(tracker, record);
        break;
    case GP_KIND_detail_sample:
        gp_operations_take_detail_sample(tracker, record);
        break;
    case GP_KIND_pc_sample:
        gp_emit(tracker, GP_EVENT_PC_SAMPLE, tracker->now, tracker->now, record);
        break;
    case GP_KIND_stack:
        gp_calls_take_stack(tracker, record);
        break;
    case GP_KIND_overhead:
        gp_threads_take_overhead(tracker, record);
        break;
    case GP_KIND_thread_state:
        gp_threads_take_state(tracker, record);
        break;
    case GP_KIND_allocation:
        gp_allocations_take(tracker, record);
        break;
    case GP_KIND_tensor_level:
    case GP_KIND_tensor_snapshot:
    case GP_KIND_tensors:
    case GP_KIND_tensor_growth:
        gp_tensors_take(tracker, kind, record);
        break;
    case GP_KIND_migration:
        gp_allocations_take_migration(tracker, record);
        break;
    case GP_KIND_telemetry:
        gp_gpu_time_take_reading(tracker, record);
        break;
    case GP_KIND_pause:
        gp_captures_take_pause(tracker, record);
        break;
    case GP_KIND_stall:
        gp_stalls_take(tracker, record);
        break;
    case GP_KIND_untimed:
        gp_stalls_take_untimed(tracker, record);
        break;
    case GP_KIND_operator:
        gp_sources_take_operator(tracker, record);
        break;
    case GP_KIND_captured_node:
        gp_sources_take_node(tracker, record);
        break;
    case GP_KIND_host_sample:
        gp_host_samples_take(tracker, record);
        break;
    default:
        break;
    }
}

static struct gp_tracker *new_tracker(const struct gp_model *model, struct gp_process *process,
                                      struct gp_event_sink sink, struct gp_sources *sources)
{
    struct gp_tracker *tracker = GP_NEW(struct gp_tracker);
    *tracker = (struct gp_tracker){model->job,    process,
                                   model->sites,  .kernel_types = model->kernel_types,
                                   {model->tree}, gp_context_root(model->tree),
                                   sink,          .sources = sources};
    tracker->ranges.numbering = model->numbering;
    gp_calls_begin(tracker);
    return tracker;
}

static void free_tracker(struct gp_tracker *tracker)
{
    gp_allocations_free(tracker);
    gp_tensors_free(tracker);
    gp_operations_free(tracker);
    gp_gpu_time_free(tracker);
    gp_calls_free(tracker);
    gp_threads_free(tracker);
    gp_steps_free(tracker);
    gp_host_samples_free(tracker);
    gp_tree_cursor_free(&tracker->tree);
    gp_known_stacks_free(&tracker->known_stacks);
    free(tracker);
}

struct study {
    struct gp_tracker *tracker;
    struct gp_interval time;
};

static void take_inspected(void *context, enum gp_kind kind, const void *record)
{
    const struct study *study = context;
    uint64_t time = *(const uint64_t *)record;
    if (time < study->time.from || time > study->time.to)
        return;
    if (GP_GPU_KINDS >> kind & 1)
        gp_sources_learn(study->tracker, kind, record);
    else
        take(study->tracker, kind, record);
}

/* The inspections are read first, so that they can also label the steps before them. */
static bool study_inspections(const struct gp_model *model, struct gp_process *process,
                              struct gp_sources *sources)
{
    if (!process->inspections.count)
        return true;
    struct study study = {new_tracker(model, process, (struct gp_event_sink){0}, sources)};
    const struct gp_interval *next = process->inspections.items,
                             *end = next + process->inspections.count;
    bool ok = true;
    while (ok && next < end) {
        study.time = (struct gp_interval){next->from - GP_MIN(next->from, GP_SECOND)};
        do
            study.time.to = next++->to + QUEUE_TAKES;
        while (next < end && next->from < study.time.to + 2 * QUEUE_TAKES);
        ok = gp_process_read_aside(process, model->job->catalog, INSPECTED_KINDS, study.time,
                                   take_inspected, &study);
    }
    gp_sources_end_learning(study.tracker);
    free_tracker(study.tracker);
    return ok;
}

bool gp_model_run(const struct gp_model *model, struct gp_process *process,
                  const struct gp_event_sink *sink)
{
    const struct gp_job *job = model->job;
    struct gp_sources *sources = gp_sources_new();
    bool ok = study_inspections(model, process, sources);
    struct gp_tracker *tracker = new_tracker(model, process, *sink, sources);
    gp_steps_begin(tracker);
    gp_gpu_time_begin(tracker);
    gp_emit(tracker, GP_EVENT_PROCESS_BEGIN, process->begin, process->begin, NULL);
    ok = ok && gp_process_read(process, job->catalog, gp_kinds_with_role(GP_EVENT),
                               process->clock.offset, job->from, job->to, take, tracker);
    gp_whereabouts_note(tracker);
    gp_ranges_end(tracker);
    gp_gpu_time_end(tracker);
    gp_stalls_end(tracker);
    gp_steps_end(tracker);
    gp_captures_end(tracker);
    gp_threads_end(tracker);
    gp_emit(tracker, GP_EVENT_PROCESS_END, process->end, process->end, &tracker->counts);
    free_tracker(tracker);
    gp_sources_free(sources);
    return ok;
}
