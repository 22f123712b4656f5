/* Whether a kernel is held back by work that it need not do, and how much of its time that is. */
#ifndef GP_WASTE_H
#define GP_WASTE_H

#include "analysis/results.h"

/* Sets the `waste` and `waste_share` of its traffic, once its counters have been joined. */
void gp_waste_judge(const struct gp_job *job, struct gp_kernel_row *row);

/* The share of a kernel's time that would go if it sped up until DRAM or instruction issue was at
 * its peak. */
double gp_waste_slack(const struct gp_metrics *metrics);

#endif
