/* The first pass over a process's trace: what the process is, and when it ran steadily. */
#ifndef GP_SURVEY_H
#define GP_SURVEY_H

#include "analysis/results.h"

/* Devices with a higher id share the last one's entry. */
#define GP_DEVICE_IDS 256

/* Fills in the process from its state records. This settles the trace's times. */
bool gp_survey_state(struct gp_analysis *analysis, struct gp_process *process);

/* Finds the steady state and the step, within what is selected. */
bool gp_survey_rhythm(struct gp_analysis *analysis, struct gp_process *process);

/* Made on first use. */
struct gp_device_use *gp_process_device(struct gp_process *process, uint64_t id);

/* Whether the options let through operations on this stream. */
static inline bool gp_selects_stream(const struct gp_options *options,
                                     const struct gp_stream *stream)
{
    return (options->device < 0 || stream->device == (uint64_t)options->device) &&
           (options->stream < 0 || stream->id == (uint64_t)options->stream);
}

/* The same for ranges whose names differ only in their numbers, as "step 1" and "step 2" do. */
uint64_t gp_step_key(const char *name);

#endif
