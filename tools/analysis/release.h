/* Frees what the analysis allocates, but not the struct itself. */
#ifndef GP_RELEASE_H
#define GP_RELEASE_H

#include "analysis/results.h"

void gp_process_release(struct gp_process *process);

/* What the main pass fills in. The processes, the places and the catalog stay. */
void gp_measures_release(struct gp_analysis *analysis);

#endif
