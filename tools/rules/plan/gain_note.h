/* Puts a finding's predicted gain into words, for every output to share. */
#ifndef GP_GAIN_NOTE_H
#define GP_GAIN_NOTE_H

#include "analysis/results.h"

/* The gain, what it is a share of, and the step before and after the fix. It follows "Predicted
 * gain: ", and is for the caller to free. `of_all_phases` says that the finding's shares are of
 * all the phases that recur, and not of its own. */
char *gp_gain_note(const struct gp_analysis *analysis, const struct gp_finding *finding,
                   bool of_all_phases);

#endif
