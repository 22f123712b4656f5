/* Joins kernels, copies and fills with their launch, their stream and their context, and counter
 * samples with the operations that ran in them. */
#ifndef GP_MODEL_OPERATIONS_H
#define GP_MODEL_OPERATIONS_H

#include "model/state.h"

void gp_operations_take(struct gp_tracker *tracker, enum gp_kind kind,
                        const struct gp_operation *record);
/* For a replay that was timed whole, and could not be given its graph's operations. */
void gp_operations_take_whole_replay(struct gp_tracker *tracker, const struct gp_operation *record);

void gp_operations_take_sample(struct gp_tracker *tracker, const struct gp_sample *sample);
void gp_operations_take_detail_sample(struct gp_tracker *tracker,
                                      const struct gp_detail_sample *sample);
void gp_operations_free(struct gp_tracker *tracker);

#endif
