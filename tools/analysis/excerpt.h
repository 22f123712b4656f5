/* An analysis with only its weightiest rows, for an output whose size is limited. */
#ifndef GP_EXCERPT_H
#define GP_EXCERPT_H

#include "analysis/results.h"

/* Has at most about `rows` kernels, calls and regions, and fewer regions where there are many
 * ranks. A kernel keeps its index, and a region its parents. It has no threads or streams, and only
 * the first process's metadata. Totals are still of the whole, so it is fit to report on but not to
 * replay. It borrows from `analysis`, and is freed by gp_excerpt_free() alone. */
struct gp_analysis gp_excerpt_of(const struct gp_analysis *analysis, size_t rows);

void gp_excerpt_free(struct gp_analysis *excerpt);

#endif
