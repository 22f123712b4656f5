/* Joins each allocation of device memory with its call, and each release with its allocation. */
#ifndef GP_MODEL_ALLOCATIONS_H
#define GP_MODEL_ALLOCATIONS_H

#include "model/state.h"

void gp_allocations_take(struct gp_tracker *tracker, const struct gp_allocation *record);
void gp_allocations_take_migration(struct gp_tracker *tracker, const struct gp_migration *record);

/* The call ran out of device memory. */
void gp_allocations_take_failure(struct gp_tracker *tracker, const struct gp_launch *launch);

void gp_allocations_free(struct gp_tracker *tracker);

#endif
