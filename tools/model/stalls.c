#include "model/stalls.h"

#include "model/captures.h"
#include "model/gpu/gpu_time.h"

/* The records of a job that is at work are never further behind than this. */
#define RECORDS_LAG (500 * GP_MS)

static const struct gp_call_site *site_of(const struct gp_tracker *tracker, uint64_t correlation)
{
    const struct gp_launch *launch = gp_find_launch(tracker, correlation);
    return launch ? launch->site : NULL;
}

/* A stack is taken as a call is entered, and the call's record is made when it returns. */
struct gp_thread_activity gp_thread_activity_at(const struct gp_tracker *tracker,
                                                const struct gp_thread_tracker *thread,
                                                uint64_t time)
{
    const struct gp_history *calls = &thread->calls;
    const struct gp_host_span *last =
        calls->spans.count ? &calls->spans.items[calls->spans.count - 1] : NULL;
    const struct gp_launch *entered = gp_find_launch(tracker, thread->entered.correlation);
    uint32_t tid = thread->thread.tid;
    if (last && last->end > time)
        return (struct gp_thread_activity){
            tid, true, last->type->name, last->start, thread->state, site_of(tracker, last->what)};
    if (thread->entered.name && entered && !entered->call.thread &&
        (!last || last->start < thread->entered.time))
        return (struct gp_thread_activity){
            tid, false, thread->entered.name, thread->entered.time, thread->state, entered->site};
    return (struct gp_thread_activity){tid, .state = thread->state};
}

void gp_stalls_take(struct gp_tracker *tracker, const struct gp_stall *record)
{
    if (!gp_is_selected(tracker->job, record->time))
        return;
    struct gp_thread_activity threads[GP_MAX_INCIDENT_THREADS];
    struct gp_stall_event event = {record,
                                   record->error ? site_of(tracker, record->correlation) : NULL,
                                   tracker->captures.pause.end,
                                   tracker->last_kernel.type,
                                   tracker->last_kernel.end,
                                   tracker->last_kernel.stream,
                                   threads};
    for (const struct gp_thread_tracker *thread = tracker->threads.table; thread;
         thread = thread->hh.next) {
        struct gp_thread_activity activity = gp_thread_activity_at(tracker, thread, record->time);
        if (!activity.call && !activity.state)
            continue;
        if (event.thread_count < GP_MAX_INCIDENT_THREADS)
            threads[event.thread_count++] = activity;
        else
            gp_limit_met(tracker->job->catalog, GP_LIMIT_INCIDENT_THREADS);
    }
    gp_emit(tracker, GP_EVENT_STALL, record->time, record->time, &event);
}

void gp_stalls_take_untimed(struct gp_tracker *tracker, const struct gp_untimed *record)
{
    const struct gp_launch *launch = gp_find_call(tracker, record->correlation);
    const struct gp_stream_tracker *stream = *GP_AT(tracker->known_streams, record->stream);
    struct gp_untimed_event event = {
        record, gp_catalog_get(tracker->job->catalog, GP_KIND_stream, record->stream),
        launch ? &launch->call : NULL, site_of(tracker, record->correlation),
        .stream_free_at = stream ? stream->free_at : 0};
    struct gp_gpu_tracker *gpu = gp_gpu_tracker_of(tracker, event.stream->device);
    const struct gp_kernel_type *type = GP_AT(gpu->shapes, record->shape)->type;
    if (!event.site && type) {
        event.site = GP_AT(tracker->origins, type->id.n)->site;
        event.site_is_borrowed = event.site;
    }
    tracker->counts.untimed++;
    gp_captures_note_kernel(tracker, launch);
    gp_emit(tracker, GP_EVENT_UNTIMED, record->time, record->time, &event);
}

static bool is_in_a_call(const struct gp_tracker *tracker)
{
    for (const struct gp_thread_tracker *thread = tracker->threads.table; thread;
         thread = thread->hh.next)
        if (gp_thread_activity_at(tracker, thread, tracker->process->end).call)
            return true;
    return false;
}

void gp_stalls_end(struct gp_tracker *tracker)
{
    const struct gp_process *process = tracker->process;
    struct gp_model_counts *counts = &tracker->counts;
    if (process->status.clean_end || process->input->slow.end || process->pause_times.count ||
        counts->untimed || tracker->job->to < process->end ||
        gp_process_is_imported(tracker->job, process))
        return;
    uint64_t launches = tracker->captures.latest[0].launches, last = 0;
    GP_EACH (gpu, tracker->gpus)
        last = *gpu ? GP_MAX(last, (*gpu)->latest.end) : last;
    bool launched = tracker->captures.unanswered.launches;
    if (!last || !(launched || is_in_a_call(tracker)))
        return;
    counts->unfinished_launches = launches - GP_MIN(launches, counts->kernels);
    counts->unfinished_ns = process->end > last + RECORDS_LAG ? process->end - last : 0;
}
