/* The tables of operators and of their groups. */
#ifndef GP_ANALYSIS_OPERATORS_H
#define GP_ANALYSIS_OPERATORS_H

#include "analysis/results.h"

/* The rows of any phase's times, in no order and without their modules' paths. The analysis frees
 * what they point to, and the caller frees them and the list. */
gp_operator_rows gp_operators_of(struct gp_analysis *analysis, gp_source_times times);

/* Call it after `gp_modules_join`. */
void gp_operators_join(struct gp_analysis *analysis, gp_source_times times);

#endif
