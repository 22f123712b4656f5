#include "model/gpu/unseen_work.h"

/* Counters and NVML give thousandths, and NVML's are stored plus one. */
enum { SOME_SMS = 5, SURELY_BUSY = 500, ALWAYS_BUSY = 900 };

/* The counters' clock and the operations' may differ by a little. */
#define SETTLED (20 * GP_US)
#define SHORTEST_GAP (100 * GP_US)

/* So many samples in gaps make one estimate. */
enum { SAMPLES_TO_JUDGE = 100 };

/* SM active is of the time since the reading before, and GPU-Util of up to a second. */
#define SHORTEST_READING (100 * GP_MS)
#define UTILISATION_TRAILS (1500 * GP_MS)

/* SM active may pass the traced busy share by this much, since the two windows differ. */
#define READING_ERROR 0.15

/* A kernel that has not ended is on record only once the recorder has given up waiting for it. */
#define RECORDS_TRAIL (60 * GP_SECOND)

/* A sample counts once the next one is in the same gap, so that both its ends are clear of work. */
void gp_unseen_take_sample(struct gp_gpu_tracker *gpu, const struct gp_sample *sample)
{
    struct gp_unseen_work *unseen = &gpu->unseen;
    uint64_t since = gpu->latest.end;
    if (!since || sample->end - sample->duration < GP_MAX(since, gpu->blind_until) + SETTLED)
        return;
    if (unseen->sampled_gap != since) {
        unseen->sampled_gap = since;
        unseen->in_gap = (struct gp_gap_samples){0};
    } else {
        unseen->in_gap.count++;
        unseen->in_gap.active += unseen->was_active;
    }
    unseen->was_active = sample->active > SOME_SMS;
}

/* CUPTI can stop so wholly that no call is seen either. Then only NVML shows the work. */
static void look_past_the_last_operation(struct gp_tracker *tracker, struct gp_gpu_tracker *gpu,
                                         const struct gp_telemetry *reading)
{
    const struct gp_process *process = tracker->process;
    uint64_t last = gpu->latest.end, time = reading->time;
    bool unseen = last && time > last + UTILISATION_TRAILS &&
                  reading->utilisation > 1 + SURELY_BUSY && reading->processes == 1 + 1 &&
                  !process->pause_times.count && gp_is_selected(tracker->job, time) &&
                  !tracker->counts.untimed &&
                  (process->status.clean_end || time + RECORDS_TRAIL < process->end);
    if (unseen && gpu->unseen.since) {
        tracker->counts.unseen_ns += time - gpu->unseen.since;
        gpu->blind_until = GP_MAX(gpu->blind_until, time);
    }
    gpu->unseen.since = unseen ? time : 0;
}

/* The share of the time since the last reading that the trace has no operation in. */
static double idle_since_reading(struct gp_gpu_tracker *gpu, uint64_t time)
{
    struct gp_unseen_work *unseen = &gpu->unseen;
    uint64_t busy_ns = unseen->busy_ns - (gpu->latest.end - GP_MIN(gpu->latest.end, time)),
             span = time - unseen->read_at;
    bool known = unseen->read_at && time >= unseen->read_at + SHORTEST_READING &&
                 gpu->blind_until <= unseen->read_at;
    double idle = known ? 1 - gp_ratio(busy_ns - unseen->busy_at_reading, span) : 0;
    unseen->read_at = time;
    unseen->busy_at_reading = busy_ns;
    return idle;
}

void gp_unseen_take_reading(struct gp_tracker *tracker, struct gp_gpu_tracker *gpu,
                            const struct gp_telemetry *reading)
{
    struct gp_unseen_work *unseen = &gpu->unseen;
    look_past_the_last_operation(tracker, gpu, reading);
    double idle = idle_since_reading(gpu, reading->time);
    double excess = reading->sm_active ? (double)(reading->sm_active - 1) / 1000 - (1 - idle) : 0;
    double by_sms = excess > READING_ERROR && idle > READING_ERROR ? excess / idle : 0;
    /* One reading alone may be of work that has just ended. */
    unseen->by_readings = GP_MIN(by_sms, unseen->by_last_reading);
    unseen->by_last_reading = by_sms;
    unseen->by_utilisation =
        !reading->sm_active && reading->utilisation > ALWAYS_BUSY && idle > 0.75;
    unseen->is_alone = reading->processes == 1 + 1;
    /* Few SMs at work are too little for NVML to confirm, but an idle GPU ends the matter. */
    if (reading->utilisation == 1)
        unseen->by_samples = 0;
}

static void settle_samples(struct gp_unseen_work *unseen, uint64_t gap_start)
{
    if (unseen->sampled_gap == gap_start) {
        unseen->pending.count += unseen->in_gap.count;
        unseen->pending.active += unseen->in_gap.active;
    }
    unseen->sampled_gap = 0;
    if (unseen->pending.count < SAMPLES_TO_JUDGE)
        return;
    unseen->by_samples = gp_ratio(unseen->pending.active, unseen->pending.count);
    unseen->has_samples = true;
    unseen->pending = (struct gp_gap_samples){0};
}

/* Their work is in the job's other traces. */
static bool may_share_with_the_job(const struct gp_tracker *tracker,
                                   const struct gp_gpu_tracker *gpu)
{
    if (!gpu->unseen.is_alone)
        GP_EACH (other, tracker->job->processes)
            if (*other != tracker->process && (*other)->last_kernel)
                return true;
    return false;
}

bool gp_unseen_fills_gap(const struct gp_tracker *tracker, struct gp_gpu_tracker *gpu,
                         struct gp_interval gap)
{
    struct gp_unseen_work *unseen = &gpu->unseen;
    if (gap.to - gap.from < SHORTEST_GAP)
        return false;
    settle_samples(unseen, gpu->latest.end);
    double busy = GP_MAX(unseen->by_samples, unseen->by_readings);
    /* GPU-Util also counts the driver's own work on memory, so it is the last resort. */
    bool some = busy >= 0.1 || (unseen->by_utilisation && !unseen->has_samples);
    if (!some || !gp_options_take_whole_gpus(&tracker->job->options) ||
        may_share_with_the_job(tracker, gpu))
        return false;
    /* Where only some of the gaps hold work, it is those in which the program waits for the GPU. */
    uint64_t waiting = 0;
    GP_EACH (piece, tracker->pieces) {
        if (piece->cause == GP_IDLE_SYNC || piece->cause == GP_IDLE_QUEUED)
            waiting += piece->end - piece->start;
        else if (piece->cause == GP_IDLE_ALLOCATION && busy < 0.1)
            return false;
    }
    return busy >= 0.5 || waiting > (gap.to - gap.from) / (busy >= 0.1 ? 4 : 2);
}
