/* The order in which to make the findings' fixes, and the step after several of them. */
#ifndef GP_PLAN_H
#define GP_PLAN_H

#include "analysis/results.h"

/* Once the findings are listed. */
void gp_plan_make(struct gp_analysis *analysis);

/* Whether the next two can take the finding. */
bool gp_finding_is_simulated(const struct gp_analysis *analysis, const struct gp_finding *finding);

bool gp_fixes_include(gp_findings fixes, const struct gp_finding *finding);

/* The untraced step after these findings' fixes and the other changes, with its range and what
 * bounds the job then. It has no id, title or site. */
struct gp_plan_step gp_outcome_of(const struct gp_analysis *analysis, gp_findings fixes,
                                  gp_step_changes others);

/* Makes the analysis's prediction and critical path those of the changed step. */
void gp_predict(struct gp_analysis *analysis, gp_findings fixes, gp_step_changes others);

#endif
