/* Judges the kernels of a green context against that context's own SMs. A MIG slice needs none of
 * this, since the driver gives it as a device with fewer SMs. */
#ifndef GP_GREEN_CONTEXTS_H
#define GP_GREEN_CONTEXTS_H

#include "analysis/results.h"

/* Between joining the kernels' counters and concluding their bounds. Such a row then has counters
 * whose GPU is as small as the context. */
void gp_green_contexts_join(struct gp_analysis *analysis);

/* Whether the row is judged against fewer SMs than its GPU has. */
static inline bool gp_has_part_of_gpu(const struct gp_analysis *analysis,
                                      const struct gp_kernel_row *row)
{
    return row->counters->gpu != gp_device_row_of(analysis, row->counters->gpu)->gpu;
}

#endif
