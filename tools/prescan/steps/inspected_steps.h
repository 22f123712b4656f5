/* An inspection slows the host, so the steps that it touches say little of the job. */
#ifndef GP_INSPECTED_STEPS_H
#define GP_INSPECTED_STEPS_H

#include "prescan/job.h"

/* Moves those steps from their phase to warm-up, unless the phase would then have no timed step. */
void gp_inspected_steps_set_apart(struct gp_process *process);

#endif
