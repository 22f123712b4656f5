/* The findings that report the waste that was measured in kernels. */
#ifndef GP_RULES_WASTE_H
#define GP_RULES_WASTE_H

#include "rules/finding.h"

/* Tells the simulator of a fix that could save at most `share` of a kernel's time, by taking it to
 * a peak. */
void gp_waste_expect(struct gp_finding *finding, const struct gp_kernel_row *row, double share);

/* Adds a finding for each of the few kernels whose waste costs most, of these kinds: a bit each. */
void gp_waste_propose(const struct gp_analysis *analysis, gp_finding_list *findings, const char *id,
                      unsigned kinds);

#endif
