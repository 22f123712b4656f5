/* Where batches differ in size, most calls have no shapes on record. Such a call is judged by those
 * that have, at the same place in the model, with the same kernel and about the same duration. */
#ifndef GP_SIMILAR_CALLS_H
#define GP_SIMILAR_CALLS_H

#include "analysis/results.h"

/* NULL is an empty set. */
struct gp_similar_calls;

void gp_similar_calls_add(struct gp_similar_calls **calls, const struct gp_analysis *analysis,
                          const struct gp_operator_row *row,
                          const struct gp_operator_kernel *kernel, enum gp_bound bound);

/* Unknown if no call is similar, or if those that are disagree. */
enum gp_bound gp_similar_calls_bound(const struct gp_similar_calls *calls,
                                     const struct gp_analysis *analysis,
                                     const struct gp_operator_row *row,
                                     const struct gp_operator_kernel *kernel);

void gp_similar_calls_free(struct gp_similar_calls *calls);

#endif
