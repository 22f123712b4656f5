/* What to do about one kernel, matched to what bounds it. */
#ifndef GP_ADVICE_H
#define GP_ADVICE_H

#include "analysis/results.h"

/* For the caller to free; NULL if its bound is not known. */
char *gp_kernel_advice(const struct gp_kernel_row *row);

/* What follows any advice to use fewer registers. */
#define GP_SPILL_WARNING \
    "fewer registers can spill to local memory, which may cost more than the occupancy gains"

/* For a kernel of which gp_is_fallback_product() holds. */
const char *gp_fallback_advice(const struct gp_kernel_row *row);

#endif
