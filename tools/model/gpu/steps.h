/* Follows the phases and steps that the prescan found, and splits each step's time. Steps are timed
 * on the GPU, which holds whether or not the host runs ahead. A process with no kernels is timed on
 * the host. */
#ifndef GP_MODEL_STEPS_H
#define GP_MODEL_STEPS_H

#include "model/state.h"

void gp_steps_begin(struct gp_tracker *tracker);
void gp_steps_end(struct gp_tracker *tracker);
void gp_steps_free(struct gp_tracker *tracker);

/* The range that marks the steps on the host has opened. */
void gp_steps_take_range(struct gp_tracker *tracker, uint64_t time);

/* Sends the step that has ended, and goes on to the next. */
void gp_steps_advance(struct gp_tracker *tracker);

/* For all of a GPU's time, in order. */
static inline void gp_steps_account(struct gp_tracker *tracker, const struct gp_gpu_tracker *gpu,
                                    enum gp_part part, uint64_t start, uint64_t end)
{
    while (gpu->gpu->limits.id == tracker->process->step_device) {
        tracker->steps.current.split.parts[part] +=
            gp_overlap(start, end, tracker->steps.cursor.from, tracker->steps.cursor.to);
        if (end < tracker->steps.cursor.to)
            return;
        gp_steps_advance(tracker);
    }
}

#endif
