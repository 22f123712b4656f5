/* The job's ranks side by side: who is missing, how evenly the time falls, and who is waited for.
 */
#ifndef GP_RANKS_H
#define GP_RANKS_H

#include "analysis/results.h"

/* After the survey: makes a row for each rank, and notes those that have no trace. */
void gp_ranks_count(struct gp_analysis *analysis);

/* After the main pass: fills in the rows, and the balance of each region. */
void gp_ranks_conclude(struct gp_analysis *analysis);

#endif
