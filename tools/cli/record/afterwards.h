/* Finds the traces of a `gpuprobe run`: to report once the command has ended, and for a keeper. */
#ifndef GP_AFTERWARDS_H
#define GP_AFTERWARDS_H

#include "cli/slow_steps/keeper.h"

/* `pattern`, for glob(), takes in every file that the run may have written. `started` is in
 * nanoseconds since the epoch. */
void gp_report_run(const char *pattern, const char *run, uint64_t started);

/* The same three, and zeros. */
struct gp_run_traces {
    const char *pattern, *run;
    uint64_t started;
    GP_LIST(char *) known;
    uint64_t listing_due;
};

/* A keeper's `open`, with that for its context. */
void gp_run_traces_open(void *context, gp_inputs *inputs, enum gp_wanted_traces wanted);

#endif
