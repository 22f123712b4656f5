/* What can be said of a job that has no finding. */
#ifndef GP_WITHOUT_FINDINGS_H
#define GP_WITHOUT_FINDINGS_H

#include "analysis/results.h"

/* Words to follow a colon, for the caller to free. */
char *gp_without_findings(const struct gp_analysis *analysis);

#endif
