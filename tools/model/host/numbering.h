/* Finds the numbers in ranges' names that count instances, as in "step 123", and takes them out.
 * One that tells parts apart, as in "layer 3", stays. All of a job's processes share the result. */
#ifndef GP_MODEL_NUMBERING_H
#define GP_MODEL_NUMBERING_H

#include "prescan/job.h"

struct gp_range_numbering;

/* From how often the prescan met each name. */
struct gp_range_numbering *gp_range_numbering_new(const struct gp_job *job);
void gp_range_numbering_free(struct gp_range_numbering *numbering);

/* The name that a range is shown by. Both are texts of the catalog. Any thread. */
uint64_t gp_range_shown_name(const struct gp_range_numbering *numbering, uint64_t name);

#endif
