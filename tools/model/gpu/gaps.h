/* Gives every nanosecond of a gap on the GPU a cause, from what the thread that launched the next
 * operation was doing meanwhile. The first of these that holds decides:
 *
 *   CUPTI reports loading, or its own work, on the thread
 *   the thread is in a CUDA call
 *   it is between two calls that are close together: the framework's dispatch
 *   every thread that feeds the GPU is blocked in the OS
 *   the host is computing */
#ifndef GP_MODEL_GAPS_H
#define GP_MODEL_GAPS_H

#include "model/state.h"

/* Adds to the tracker's pieces. `launch` may be NULL, and a piece that has no line of its own gets
 * `context`. Returns up to when the GPU was starved, or 0. */
uint64_t gp_gaps_explain(struct gp_tracker *tracker, const struct gp_gpu_tracker *gpu,
                         struct gp_interval time, const struct gp_launch *launch,
                         const struct gp_node *context);

/* The same for idle time that no operation has ended yet. It goes by the thread that made the
 * latest CUDA call. */
void gp_gaps_explain_open(struct gp_tracker *tracker, const struct gp_gpu_tracker *gpu,
                          struct gp_interval time);

#endif
