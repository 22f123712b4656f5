/* Whether so much of the GPU's work is missing from the trace that the rest says nothing of it. */
#ifndef GP_BLIND_SPOTS_H
#define GP_BLIND_SPOTS_H

#include "analysis/results.h"

enum gp_blind_spot {
    GP_SEES_ENOUGH,
    GP_TIMES_GIVEN_UP, /* after a stall or a fault */
    GP_STOPS_MID_WORK, /* the trace ends while CUPTI holds records back */
    GP_UNSEEN_WORK,    /* counters or NVML show work that has no records */
};

enum gp_blind_spot gp_blind_spot_of(const struct gp_analysis *analysis);

/* What is missing and why, for the caller to free. NULL for GP_SEES_ENOUGH. */
char *gp_blind_spot_words(const struct gp_analysis *analysis, enum gp_blind_spot spot);

/* Where work that has no records can come from, as a sentence. */
const char *gp_unseen_work_source(const struct gp_analysis *analysis);

#endif
