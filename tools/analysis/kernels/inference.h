/* Bounds for kernels without counters, from their family, their launch shape and NVML's view of the
 * whole GPU. Where these do not point one way, the bound stays unknown. */
#ifndef GP_INFERENCE_H
#define GP_INFERENCE_H

#include "analysis/results.h"

/* What the run as a whole says. */
struct gp_clues {
    const struct gp_analysis *analysis;
    double tensor_in_products; /* the tensor use of its matrix products, if they did all of it */
};

/* Reads the kernels' names, once for the run and for all the shapes of each. */
void gp_infer_patterns(struct gp_analysis *analysis);

struct gp_clues gp_infer_clues(const struct gp_analysis *analysis);

/* Sets the row's bound, basis and clue. */
void gp_infer_bound(const struct gp_clues *clues, struct gp_kernel_row *row);

#endif
