#include "model/attribution/host_samples.h"

#include "model/host/threads.h"

void gp_host_samples_take(struct gp_tracker *tracker, const struct gp_host_sample *sample)
{
    if (!sample->python)
        return;
    gp_threads_get(tracker, sample->thread)->has_samples = true;
    gp_history_add(tracker, &tracker->host_samples,
                   (struct gp_host_span){sample->time, sample->time + GP_MIN(sample->ns, GP_SECOND),
                                         sample->thread << 32 | sample->python});
}

/* The GPU waits for the thread that ends the gap. If that runs no Python, as in a backward pass, it
 * works for those that do. */
void gp_host_samples_send(struct gp_tracker *tracker, const struct gp_gap_event *gap)
{
    const struct gp_history *samples = &tracker->host_samples;
    const struct gp_call_event *launch = gap->next ? gap->next->edges.launch : NULL;
    const struct gp_thread_tracker *thread =
        launch ? (const struct gp_thread_tracker *)launch->thread : NULL;
    const struct gp_host_span *end = samples->spans.items + samples->spans.count;
    GP_EACH_PIECE (piece, gap) {
        if (piece->cause >= GP_IDLE_PROFILER)
            continue;
        for (const struct gp_host_span *sample =
                 samples->spans.items + gp_history_find(samples, piece->start);
             sample < end && sample->start < piece->end; sample++) {
            if (thread && thread->has_samples && sample->what >> 32 != thread->thread.tid)
                continue;
            const struct gp_stack stack = {.python = (uint32_t)sample->what};
            gp_emit(tracker, GP_EVENT_HOST_SAMPLE, sample->start, sample->start,
                    &(struct gp_host_sample_event){
                        stack.python,
                        gp_call_site_of(tracker->sites, &tracker->known_stacks, &stack),
                        sample->end - sample->start, piece->cause});
        }
    }
}

void gp_host_samples_free(struct gp_tracker *tracker)
{
    free(tracker->host_samples.spans.items);
}
