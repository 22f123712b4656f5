#include "model/gpu/steps.h"

#include "model/captures.h"

static void list_stretches(struct gp_tracker *tracker)
{
    const struct gp_job *job = tracker->job;
    struct gp_stretch *last = NULL;
    GP_EACH (span, tracker->process->spans) {
        /* A phase that the job lacks has none of the selected time. */
        enum gp_phase phase = job->has_phase[span->phase] ? span->phase : job->focus;
        if (!last || last->phase != phase)
            *(last = GP_ADD(tracker->stretches)) = (struct gp_stretch){span->from, 0, phase};
        last->to = span->to;
    }
    tracker->stretch = tracker->stretches.items;
}

static void begin_step(struct gp_tracker *tracker)
{
    const struct gp_process *process = tracker->process;
    const struct gp_phase_span *span = tracker->steps.span;
    uint64_t number = tracker->steps.current.number + 1;
    while (!gp_step_cursor_advance(&tracker->steps.cursor)) {
        span = span ? span + 1 : process->spans.items;
        if (span == process->spans.items + process->spans.count) {
            tracker->steps.cursor.from = tracker->steps.cursor.to = UINT64_MAX;
            return;
        }
        if (!span->steps || !tracker->job->has_phase[span->phase])
            continue;
        tracker->steps.span = span;
        tracker->steps.cursor = gp_step_cursor_at(process, span);
        number = span->first_step;
    }
    tracker->steps.current = (struct gp_step_event){number};
}

void gp_steps_begin(struct gp_tracker *tracker)
{
    list_stretches(tracker);
    begin_step(tracker);
}

void gp_steps_free(struct gp_tracker *tracker)
{
    free(tracker->stretches.items);
}

void gp_steps_advance(struct gp_tracker *tracker)
{
    const struct gp_step_event *step = &tracker->steps.current;
    if (tracker->steps.cursor.is_timed && GP_BUSY(&step->split) &&
        !step->split.parts[GP_PART_UNOBSERVED])
        gp_emit(tracker, GP_EVENT_STEP, tracker->steps.cursor.from, tracker->steps.cursor.to, step);
    begin_step(tracker);
}

/* The last step's range may close after the last operation. */
void gp_steps_end(struct gp_tracker *tracker)
{
    if (tracker->steps.cursor.to <= GP_MIN(tracker->process->end, tracker->job->to))
        gp_steps_advance(tracker);
}

void gp_steps_take_range(struct gp_tracker *tracker, uint64_t time)
{
    /* Of a step that began while capture was off, only the end is on record. */
    if ((time >= tracker->captures.pause.start && gp_is_paused(tracker, time)) ||
        !gp_is_selected(tracker->job, time))
        return;
    uint32_t capture = gp_capture_at(tracker, time);
    struct gp_step_event *step = &tracker->steps.current;
    if (step->number && capture == tracker->steps.capture)
        gp_emit(tracker, GP_EVENT_STEP, tracker->steps.cursor.from, time, step);
    *step = (struct gp_step_event){step->number + 1};
    tracker->steps.cursor.from = time;
    tracker->steps.capture = capture;
}
