/* Puts a collective that is stuck into words, for the verdict, its finding and the text report.
 * Each text is for the caller to free. */
#ifndef GP_STUCK_WORDS_H
#define GP_STUCK_WORDS_H

#include "analysis/communication/stuck.h"

/* "all_reduce 31 (512 KiB) of the communicator of ranks 0-2" */
char *gp_stuck_name(const struct gp_stuck_row *row);

/* "rank 1" or "ranks 0, 2" */
char *gp_entered_words(const struct gp_stuck_row *row);

/* What follows "Rank 1 ": what it did instead, and where it was. */
char *gp_absence_words(const struct gp_analysis *analysis, const struct gp_stuck_row *row,
                       const struct gp_absent_rank *absent);

char *gp_stuck_summary(const struct gp_analysis *analysis, const struct gp_stuck_row *row);

#endif
