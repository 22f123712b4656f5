/* Joins each CUDA call with its stack and its range, and keeps it for the work that it launches. */
#ifndef GP_MODEL_CALLS_H
#define GP_MODEL_CALLS_H

#include "model/state.h"

void gp_calls_begin(struct gp_tracker *tracker);
void gp_calls_take(struct gp_tracker *tracker, const struct gp_call *record);
void gp_calls_take_stack(struct gp_tracker *tracker, const struct gp_stack *stack);
void gp_calls_take_dependency(struct gp_tracker *tracker, const struct gp_dependency *record);
void gp_calls_free(struct gp_tracker *tracker);

/* Counts an operation whose launch is not on record. */
void gp_calls_note_missing(struct gp_tracker *tracker, uint64_t correlation);

#endif
