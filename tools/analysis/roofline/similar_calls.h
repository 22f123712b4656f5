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

/* A product's rate, for which the module and the kernel need not be the same: libraries choose
 * kernels by size. */
struct gp_product_rate {
    struct gp_mean flops_per_second, compute_use;
};

void gp_similar_calls_add_product(struct gp_similar_calls **calls,
                                  const struct gp_operator_row *row);

/* Its means are empty if no call is similar. */
struct gp_product_rate gp_similar_calls_rate(const struct gp_similar_calls *calls,
                                             const struct gp_operator_row *row);

void gp_similar_calls_free(struct gp_similar_calls *calls);

#endif
