#include "prescan/steps/inspected_steps.h"

#include <gpuprobe/varint.h>

/* Each step of a span, as a span of its own. */
struct steps {
    const struct gp_process *process;
    struct gp_phase_span step;
    uint64_t left;
    const uint8_t *next;
    bool is_timed;
};

static struct steps steps_of(const struct gp_process *process, const struct gp_phase_span *span)
{
    bool loops = span->steps && span->phase != GP_CHECKPOINT_PHASE;
    return (struct steps){process,
                          {0, span->from, span->phase, .first_step = span->first_step},
                          loops ? span->steps : 0,
                          loops ? process->step_times.items + span->steps_at : NULL};
}

static bool advance(struct steps *steps)
{
    if (!steps->left)
        return false;
    struct gp_phase_span *step = &steps->step;
    step->steps_at = (size_t)(steps->next - steps->process->step_times.items);
    uint64_t time = gp_varint_take(&steps->next);
    step->first_step += step->steps;
    step->steps = 1;
    step->from = step->to;
    step->to += time >> 1;
    step->is_inspected = gp_process_is_inspected(steps->process, step->from, step->to);
    steps->is_timed = time & 1;
    steps->left--;
    return true;
}

static void split(struct gp_process *process, const struct gp_phase_span *span)
{
    struct gp_phase_span *last = NULL;
    for (struct steps steps = steps_of(process, span); advance(&steps);) {
        struct gp_phase_span step = steps.step;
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
        for (struct steps steps = steps_of(process, span);
             !has_others[span->phase] && advance(&steps);)
            has_others[span->phase] = steps.is_timed && !steps.step.is_inspected;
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
