/* How far to trust a report, in words that every output shares. */
#ifndef GP_CAVEATS_H
#define GP_CAVEATS_H

#include "analysis/results.h"

/* Lists each thing that is missing, lost or doubtful, once. */
void gp_caveats_list(struct gp_analysis *analysis);

#endif
