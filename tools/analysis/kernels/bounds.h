/* What bounds each kernel: from its counters where it has them, else from what can be inferred. */
#ifndef GP_BOUNDS_H
#define GP_BOUNDS_H

#include "analysis/results.h"

/* At this share of a ceiling, a kernel is bound by it; under the second, it is near neither. */
#define GP_AT_CEILING 0.8
#define GP_FAR_FROM_CEILING 0.6

/* Nsight Compute's rule, on shares of the SM's and of the memory system's peak. */
enum gp_bound gp_bound_by_throughput(double compute, double memory);

/* Judges every kernel, and sums the steady time of each bound. */
void gp_bounds_conclude(struct gp_analysis *analysis);

#endif
