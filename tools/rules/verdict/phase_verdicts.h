/* The verdicts of a job that has phases. Their summaries are for the caller to free. */
#ifndef GP_PHASE_VERDICTS_H
#define GP_PHASE_VERDICTS_H

#include "analysis/results.h"

/* Of the phase in focus. */
struct gp_verdict_row gp_phase_verdict_of(const struct gp_analysis *analysis);

/* The one that heads the report, once every phase has its own. It is that of the phase in focus,
 * unless the GPU waits in another for much of the job's time. */
struct gp_verdict_row gp_job_verdict_of(const struct gp_analysis *analysis);

#endif
