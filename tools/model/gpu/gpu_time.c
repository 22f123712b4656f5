#include "model/gpu/gpu_time.h"

#include "model/attribution/host_samples.h"
#include "model/captures.h"
#include "model/gpu/gaps.h"
#include "model/gpu/steps.h"
#include "model/gpu/unseen_work.h"

struct gp_gpu_tracker *gp_gpu_tracker_of(struct gp_tracker *tracker, uint64_t device)
{
    struct gp_gpu_tracker **slot = GP_AT(tracker->gpus, gp_device_slot(device));
    if (!*slot) {
        *slot = GP_NEW(struct gp_gpu_tracker);
        (*slot)->gpu = gp_process_gpu(tracker->process, device);
        (*slot)->calibration = gp_calibration_of(&(*slot)->gpu->limits);
    }
    return *slot;
}

static void start_clock(struct gp_gpu_tracker *gpu, uint64_t time)
{
    gpu->begun = true;
    gpu->cursor = gpu->free_at = time;
}

/* A report splits the time from the first operation to the last. A live window splits all of its
 * own, since a job that has stopped working is what the user watches for. */
void gp_gpu_time_begin(struct gp_tracker *tracker)
{
    const struct gp_job *job = tracker->job;
    const struct gp_process *process = tracker->process;
    for (size_t id = 0; job->options.live_window && id < process->gpus.count; id++)
        if (process->gpus.items[id] && gp_selects_device(&job->options, id))
            start_clock(gp_gpu_tracker_of(tracker, id), GP_MAX(job->from, process->begin));
}

/* Every operation that is still running began before the cursor, so each part covers one stretch.
 */
static void account_busy_until(struct gp_tracker *tracker, struct gp_gpu_tracker *gpu,
                               uint64_t time)
{
    for (enum gp_part part = 0; part < GP_FIRST_IDLE; part++) {
        uint64_t end = GP_MIN(gpu->until[part], time);
        if (end <= gpu->cursor)
            continue;
        gp_steps_account(tracker, gpu, part, gpu->cursor, end);
        struct gp_busy_event busy = {gpu->gpu, part, gpu->until[GP_PART_COPIES], &gpu->copy};
        gp_emit(tracker, GP_EVENT_BUSY, gpu->cursor, end, &busy);
        if (busy.copies_until > gpu->cursor)
            gp_emit(tracker, GP_EVENT_COPYING, gpu->cursor, end, &busy);
        gpu->cursor = end;
    }
}

static void add_piece(struct gp_tracker *tracker, enum gp_part cause, uint64_t start, uint64_t end)
{
    if (start < end)
        *GP_ADD(tracker->pieces) = (struct gp_gap_piece){start, end, cause, tracker->root};
}

static void send_gap(struct gp_tracker *tracker, struct gp_gpu_tracker *gpu, uint64_t end,
                     struct gp_gap_event *gap)
{
    gap->gpu = gpu->gpu;
    gap->pieces = tracker->pieces.items;
    gap->piece_count = tracker->pieces.count;
    /* A step that holds work which has no records still has its right length. */
    GP_EACH (piece, tracker->pieces)
        if (!gap->has_unseen_work)
            gp_steps_account(tracker, gpu, piece->cause, piece->start, piece->end);
    gp_emit(tracker, GP_EVENT_GAP, gpu->cursor, end, gap);
    if (tracker->host_samples.spans.count)
        gp_host_samples_send(tracker, gap);
    if (!gap->next || gap->pieces->cause == GP_PART_UNOBSERVED)
        gp_emit(tracker, GP_EVENT_UNOBSERVED_GAP, gpu->cursor, end, gap);
    gpu->cursor = end;
}

static bool lost_records(const struct gp_tracker *tracker, uint64_t from, uint64_t to)
{
    GP_EACH (loss, tracker->process->losses)
        if (gp_overlap(from, to, loss->from, loss->to))
            return true;
    return false;
}

/* Whether an edge of a live window that has no operation can be taken to have had none. */
static bool sees_all_work(const struct gp_tracker *tracker)
{
    const struct gp_process *process = tracker->process;
    return !process->paused_ns && !process->input->damaged && !tracker->counts.untimed &&
           !gp_process_notice(tracker->job, process, "tracing");
}

bool gp_gpu_time_reach(struct gp_tracker *tracker, struct gp_gpu_tracker *gpu,
                       const struct gp_operation_event *operation, const struct gp_launch *launch,
                       struct gp_gap_event *gap)
{
    uint64_t start = operation->from;
    uint32_t selection = launch ? launch->selection : 0,
             capture = launch ? launch->capture : gp_capture_at(tracker, start);
    bool unbroken = gpu->last_used_stream ? selection == gpu->selection && capture == gpu->capture
                                          : sees_all_work(tracker);
    gpu->selection = selection;
    gpu->capture = capture;
    if (!gpu->begun)
        start_clock(gpu, start);
    account_busy_until(tracker, gpu, start);
    if (gpu->cursor >= start)
        return false;

    bool observed = unbroken && !(launch ? launch->in_pause : gp_is_paused(tracker, start)) &&
                    (operation->work.kernel || !gp_captures_await_kernels(tracker, capture)) &&
                    gpu->cursor >= gpu->blind_until && !lost_records(tracker, gpu->cursor, start);
    *gap = (struct gp_gap_event){.next = operation};
    tracker->pieces.count = 0;
    if (observed)
        gap->starved_until = gp_gaps_explain(tracker, gpu, (struct gp_interval){gpu->cursor, start},
                                             launch, operation->work.context->line);
    if (observed && gp_unseen_fills_gap(tracker, gpu, (struct gp_interval){gpu->cursor, start})) {
        *gap = (struct gp_gap_event){.next = operation, .has_unseen_work = true};
        tracker->counts.unseen_ns += start - gpu->cursor;
        tracker->pieces.count = 0;
    }
    if (!observed || gap->has_unseen_work)
        add_piece(tracker, GP_PART_UNOBSERVED, gpu->cursor, start);
    send_gap(tracker, gpu, start, gap);
    return true;
}

void gp_gpu_time_cover(struct gp_gpu_tracker *gpu, const struct gp_operation_event *operation)
{
    const struct gp_kernel_type *kernel = operation->work.kernel;
    enum gp_part part = !kernel                ? GP_PART_COPIES
                        : kernel->communicates ? GP_PART_COMMUNICATION
                                               : GP_PART_COMPUTE;
    if (!kernel && operation->work.end > gpu->until[part])
        gpu->copy = operation->work;
    gpu->until[part] = GP_MAX(gpu->until[part], operation->to);
    gpu->free_at = GP_MAX(gpu->free_at, operation->to);
}

void gp_gpu_time_take_reading(struct gp_tracker *tracker, const struct gp_telemetry *reading)
{
    struct gp_gpu_tracker *gpu = gp_gpu_tracker_of(tracker, reading->device);
    gp_unseen_take_reading(tracker, gpu, reading);
    bool saw_no_kernel = reading->utilisation == 1;
    uint64_t since = gpu->quiet.from ? gpu->quiet.from : reading->time;
    gpu->quiet =
        saw_no_kernel ? (struct gp_interval){since, reading->time} : (struct gp_interval){0};
    gp_emit(tracker, GP_EVENT_READING, reading->time, reading->time,
            &(struct gp_reading_event){gpu->gpu, reading});
}

/* An operation is recorded only once it is done. So the time since the last one is idle only where
 * the job has ended, or NVML vouches for it. */
static void end_live_window(struct gp_tracker *tracker, struct gp_gpu_tracker *gpu)
{
    uint64_t start = gpu->cursor, end = tracker->process->end;
    struct gp_interval idle =
        tracker->process->status.clean_end ? (struct gp_interval){start, end} : gpu->quiet;
    if (!sees_all_work(tracker) || lost_records(tracker, start, end) ||
        !gp_overlap(start, end, idle.from, idle.to))
        idle = (struct gp_interval){end, end};
    idle = (struct gp_interval){GP_MAX(idle.from, start), GP_MIN(idle.to, end)};
    tracker->pieces.count = 0;
    add_piece(tracker, GP_PART_UNOBSERVED, start, idle.from);
    gp_gaps_explain_open(tracker, gpu, idle);
    add_piece(tracker, GP_PART_UNOBSERVED, idle.to, end);
    send_gap(tracker, gpu, end, &(struct gp_gap_event){0});
}

void gp_gpu_time_end(struct gp_tracker *tracker)
{
    GP_EACH (gpu, tracker->gpus) {
        if (!*gpu || !(*gpu)->begun)
            continue;
        account_busy_until(tracker, *gpu, UINT64_MAX);
        if (tracker->job->options.live_window && (*gpu)->cursor < tracker->process->end)
            end_live_window(tracker, *gpu);
    }
}

void gp_gpu_time_free(struct gp_tracker *tracker)
{
    GP_FREE_ALL(tracker->gpus);
    free(tracker->pieces.items);
}
