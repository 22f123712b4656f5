/* The step of a process that runs no kernels, which only a range can mark. */
#ifndef GP_HOST_STEPS_H
#define GP_HOST_STEPS_H

#include "prescan/loops/range_marks.h"

/* Sets the process's one phase, and its step if it has one. */
void gp_host_steps_find(const struct gp_range_marks *marks, struct gp_process *process);

#endif
