/* The first pass over a job's traces: what each process is, when it ran steadily, and how its clock
 * stands to the others'. */
#ifndef GP_SURVEY_H
#define GP_SURVEY_H

#include "analysis/collectives.h"

/* Devices with a higher id share the last one's entry. */
#define GP_DEVICE_IDS 256

/* Gives the analysis its processes, in the order of their ranks, its times and its collectives.
 * Says why if it returns false. */
bool gp_survey(struct gp_analysis *analysis, gp_inputs *inputs);

/* Made on first use. */
struct gp_device_use *gp_process_device(struct gp_process *process, uint64_t id);

/* Whether the options let through operations on this stream. */
static inline bool gp_selects_stream(const struct gp_options *options,
                                     const struct gp_stream *stream)
{
    return (options->device < 0 || stream->device == (uint64_t)options->device) &&
           (options->stream < 0 || stream->id == (uint64_t)options->stream);
}

#endif
