/* Which work was launched while capture was off, for CUPTI cannot always be stopped from recording
 * that. It goes by the ids that tie the GPU's work to the calls that launched it. */
#ifndef GP_CORRELATIONS_H
#define GP_CORRELATIONS_H

#include <stdbool.h>
#include <stdint.h>

/* On the host's thread as it enters a call. */
void gp_correlations_note(uint32_t correlation, bool paused);

/* Writer thread. */
bool gp_correlation_was_paused(uint32_t correlation);

#endif
