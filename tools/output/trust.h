/* How far to trust a report, in words that every output shares. */
#ifndef GP_TRUST_H
#define GP_TRUST_H

#include "analysis/results.h"

typedef GP_LIST(char *) gp_caveats;

/* Each thing that is missing, lost or doubtful, once. Free them with gp_caveats_free(). */
gp_caveats gp_caveats_of(const struct gp_analysis *analysis);
void gp_caveats_free(gp_caveats *caveats);

#endif
