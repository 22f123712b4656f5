/* The GPU's side of a step's graph. */
#ifndef GP_SIMULATOR_GPU_TASKS_H
#define GP_SIMULATOR_GPU_TASKS_H

#include "simulator/tasks/slice.h"

void gp_gpu_tasks_add(struct gp_slice *slice);

/* Adds the edges into them, once the host's tasks are there. */
void gp_gpu_tasks_link(struct gp_slice *slice);

#endif
