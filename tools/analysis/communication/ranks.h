/* The job's ranks side by side: how evenly the time falls, and who is waited for. */
#ifndef GP_ANALYSIS_RANKS_H
#define GP_ANALYSIS_RANKS_H

#include "analysis/results.h"

/* After the devices and the regions. */
void gp_ranks_join(struct gp_analysis *analysis);

#endif
