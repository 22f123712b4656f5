/* How much of the GPU's bandwidth and tensor throughput the job uses. */
#ifndef GP_EFFICIENCY_H
#define GP_EFFICIENCY_H

#include "analysis/results.h"

/* Sets the run's use, and the MFU and MBU of ranges whose work is declared. Says why and returns
 * false if the work is declared of a range that is not there. */
bool gp_efficiency_join(struct gp_analysis *analysis);

#endif
