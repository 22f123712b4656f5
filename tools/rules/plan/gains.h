/* What one finding's fix is predicted to gain. */
#ifndef GP_PLAN_GAINS_H
#define GP_PLAN_GAINS_H

#include "analysis/results.h"

/* The low end of a range is at most this share of the likely gain. Removing a wait is all or
 * nothing, so its outlooks alone would give no range. */
#define GP_LEAST_SPREAD 0.8

/* For a finding of the phase in focus. False if it is only there because of the tracing. */
bool gp_finding_predict(struct gp_analysis *analysis, struct gp_finding *finding);

/* A class, or "kernels". `by_rule` is what the finding itself expects, or NULL. */
const char *gp_bound_after(const struct gp_analysis *analysis, gp_step_changes changes,
                           const char *by_rule);

#endif
