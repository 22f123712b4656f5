/* Gives each group of kernels its time in the phase, and one bound from those of its shapes. */
#ifndef GP_ANALYSIS_KERNEL_GROUPS_H
#define GP_ANALYSIS_KERNEL_GROUPS_H

#include "analysis/results.h"

/* After the kernels' bounds. Also sums the steady time of each family. */
void gp_kernel_groups_join(struct gp_analysis *analysis);

#endif
