#include "prescan/steps/host_steps.h"

static bool recurs(const struct gp_marked_range *range)
{
    return range->count >= (range->by_profiler ? 2 : 3);
}

/* By name first, then the outermost, then the rarest. */
static bool is_better(const struct gp_marked_range *range, const struct gp_marked_range *best)
{
    if ((range->hints ^ best->hints) & GP_NAMES_A_STEP)
        return range->hints & GP_NAMES_A_STEP;
    return range->depth != best->depth ? range->depth < best->depth
                                       : range->count + 1 < best->count;
}

void gp_host_steps_find(const struct gp_range_marks *marks, struct gp_process *process)
{
    uint64_t from = UINT64_MAX, to = 0;
    GP_EACH (range, marks->ranges) {
        if (recurs(*range)) {
            from = GP_MIN(from, (*range)->first);
            to = GP_MAX(to, (*range)->last);
        }
    }
    const struct gp_marked_range *best = NULL;
    GP_EACH (range, marks->ranges)
        if (recurs(*range) && (*range)->last - (*range)->first >= (to - from) / 2 &&
            (!best || is_better(*range, best)))
            best = *range;
    *GP_ADD(process->spans) =
        (struct gp_phase_span){0, UINT64_MAX, best ? GP_LOOP_PHASE : GP_OTHER_PHASE};
    if (!best)
        return;
    uint64_t span = best->last - best->first, paused = best->paused_at_last - best->paused_at_first;
    process->host_step.key = best->key;
    process->host_step.thread = best->thread;
    process->phases[GP_LOOP_PHASE].step =
        (struct gp_step_marker){GP_STEPS_BY_RANGE, best->name, best->count,
                                (span - GP_MIN(span, paused)) / (best->count - 1)};
}
