/* Analyses traces. Each is read twice, several at once: by the survey, which finds its steady
 * state, and by the main pass, which measures. Memory follows the number of distinct names, not of
 * events. */
#ifndef GP_ANALYSIS_H
#define GP_ANALYSIS_H

#include "analysis/results.h"

/* With nothing narrowed. */
#define GP_DEFAULT_OPTIONS \
    ((struct gp_options){.to = UINT64_MAX, .device = -1, .stream = -1, .columns = 80})

/* Borrows the inputs. Says why and returns false if one cannot be read or the options select
 * something that is not there. Either way `analysis` must be freed. */
bool gp_analysis_run(struct gp_analysis *analysis, gp_inputs *inputs,
                     const struct gp_options *options);

void gp_analysis_free(struct gp_analysis *analysis);

#endif
