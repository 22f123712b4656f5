/* The tables of modules, each alone and with its numbered twins. */
#ifndef GP_ANALYSIS_MODULES_H
#define GP_ANALYSIS_MODULES_H

#include "analysis/results.h"

/* Returns the rows by their nodes' ids, in a list that the analysis owns. */
gp_module_rows gp_modules_join(struct gp_analysis *analysis, gp_source_times times);

#endif
