/* The host's side of a step's graph: each thread's calls, the time between them, and their waits.
 */
#ifndef GP_SIMULATOR_HOST_TASKS_H
#define GP_SIMULATOR_HOST_TASKS_H

#include "simulator/tasks/slice.h"

/* After the GPU's tasks. Gives each operation its launch. */
void gp_host_tasks_add(struct gp_slice *slice);

#endif
