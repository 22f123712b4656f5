/* Accounts for all of each GPU's time, as busy stretches and gaps. */
#ifndef GP_MODEL_GPU_TIME_H
#define GP_MODEL_GPU_TIME_H

#include "model/state.h"

/* Made on first use. */
struct gp_gpu_tracker *gp_gpu_tracker_of(struct gp_tracker *tracker, uint64_t device);

void gp_gpu_time_begin(struct gp_tracker *tracker);

/* Accounts for the time up to an operation's start. If there is a gap before it, fills in `gap`,
 * which is good until the next call, and returns true. `launch` may be NULL. */
bool gp_gpu_time_reach(struct gp_tracker *tracker, struct gp_gpu_tracker *gpu,
                       const struct gp_operation_event *operation, const struct gp_launch *launch,
                       struct gp_gap_event *gap);

/* The operation keeps the GPU busy from here on. */
void gp_gpu_time_cover(struct gp_gpu_tracker *gpu, const struct gp_operation_event *operation);

void gp_gpu_time_take_reading(struct gp_tracker *tracker, const struct gp_telemetry *reading);
void gp_gpu_time_end(struct gp_tracker *tracker);
void gp_gpu_time_free(struct gp_tracker *tracker);

#endif
