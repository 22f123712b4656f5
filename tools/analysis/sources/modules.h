/* The tables of modules, each alone and with its numbered twins. */
#ifndef GP_ANALYSIS_MODULES_H
#define GP_ANALYSIS_MODULES_H

#include "analysis/results.h"

void gp_modules_join(struct gp_analysis *analysis, gp_source_times times);

#endif
