/* Joins each kernel's durations with its steady time, its counters and its GPU, and bounds it. */
#ifndef GP_ANALYSIS_KERNELS_H
#define GP_ANALYSIS_KERNELS_H

#include "analysis/results.h"

/* After the devices. It may run again for another phase, with a zeroed `steady`; the rows and the
 * groups then have that phase's figures. */
void gp_kernels_join(struct gp_analysis *analysis);

/* Their bounds and groups, once the roofline is joined. */
void gp_kernels_conclude(struct gp_analysis *analysis);

#endif
