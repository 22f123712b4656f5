/* Follows each thread's NVTX ranges as they open and close. */
#ifndef GP_MODEL_RANGES_H
#define GP_MODEL_RANGES_H

#include "model/state.h"

void gp_ranges_take(struct gp_tracker *tracker, const struct gp_nvtx *record);

/* Gives a call the range that is open round it. */
void gp_ranges_place_call(struct gp_tracker *tracker, struct gp_launch *launch);

/* Closes those that are still open. */
void gp_ranges_end(struct gp_tracker *tracker);

#endif
