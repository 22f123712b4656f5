#include "prescan/steps/inspected_steps.h"

#include "prescan/steps/step_times.h"

static struct gp_step_cursor steps_of(const struct gp_process *process,
                                      const struct gp_phase_span *span)
{
    return span->phase == GP_CHECKPOINT_PHASE ? (struct gp_step_cursor){0}
                                              : gp_step_cursor_at(process, span);
}

static void split(struct gp_process *process, const struct gp_phase_span *span)
{
    struct gp_phase_span *last = NULL;
    struct gp_step_cursor cursor = steps_of(process, span);
    const uint8_t *time = cursor.next;
    for (uint64_t number = span->first_step; gp_step_cursor_advance(&cursor);
         number++, time = cursor.next) {
        struct gp_phase_span step = {cursor.from,
                                     cursor.to,
                                     span->phase,
                                     .steps_at = (size_t)(time - process->step_times.items),
                                     .steps = 1,
                                     .first_step = number,
                                     .is_inspected =
                                         gp_process_is_inspected(process, cursor.from, cursor.to)};
        if (step.is_inspected) {
            step.phase = GP_WARMUP_PHASE;
            step.steps = 0;
        }
        if (last && last->is_inspected == step.is_inspected) {
            last->to = step.to;
            last->steps += step.steps;
        } else {
            *(last = GP_ADD(process->spans)) = step;
        }
    }
    if (last)
        last->to = span->to;
    else
        *GP_ADD(process->spans) = *span;
}

void gp_inspected_steps_set_apart(struct gp_process *process)
{
    if (!process->inspections.count)
        return;
    bool has_others[GP_PHASE_COUNT] = {0};
    GP_EACH (span, process->spans)
        for (struct gp_step_cursor step = steps_of(process, span);
             !has_others[span->phase] && gp_step_cursor_advance(&step);)
            has_others[span->phase] =
                step.is_timed && !gp_process_is_inspected(process, step.from, step.to);
    __typeof__(process->spans) whole = process->spans;
    process->spans = (__typeof__(process->spans)){0};
    GP_EACH (span, whole) {
        if (has_others[span->phase] && gp_process_is_inspected(process, span->from, span->to))
            split(process, span);
        else
            *GP_ADD(process->spans) = *span;
    }
    free(whole.items);
}
