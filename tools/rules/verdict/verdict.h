/* What bounds the job as a whole. The first fork is whether the GPU is busy or idle. */
#ifndef GP_VERDICT_H
#define GP_VERDICT_H

#include "analysis/results.h"

/* Its summary is for the caller to free. */
struct gp_verdict_row gp_verdict_of(const struct gp_analysis *analysis);

/* A summary with a few words before it, such as "In decode". For the caller to free. */
char *gp_verdict_lead_in(const char *words, const char *summary);

/* Once the findings are in order: adds the first to the summary, if it is about another part of the
 * time than the verdict is. */
void gp_verdict_point_at_finding(struct gp_analysis *analysis);

/* The class of a job with this split of its time, and these kernels. */
enum gp_class gp_verdict_class(const struct gp_analysis *analysis, const struct gp_split *split);

/* The device on which the job ran out of memory, or NULL. */
const struct gp_device_row *gp_verdict_out_of_memory(const struct gp_analysis *analysis);

#endif
