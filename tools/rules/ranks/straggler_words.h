/* Puts the straggler into words. Each function adds sentences to `*text`. */
#ifndef GP_STRAGGLER_WORDS_H
#define GP_STRAGGLER_WORDS_H

#include "analysis/results.h"

/* Whether much of the waiting may not have been seen. */
bool gp_waiting_is_partial(const struct gp_analysis *analysis);

/* Says how much was seen, if that is so. */
void gp_append_match_caveat(const struct gp_analysis *analysis, char **text);

/* Why it is late, beside a typical other GPU. */
void gp_append_lateness(const struct gp_analysis *analysis, char **text);

/* The cause alone, to follow a colon. NULL if none is known. */
const char *gp_late_cause_words(enum gp_late_cause cause);

#endif
