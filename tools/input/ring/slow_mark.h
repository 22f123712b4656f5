/* What makes a snapshot that of a slow step. It stands right after the header, in a gap frame that
 * older readers skip (docs/format.md). Each rank's snapshot of the step has the same times, which
 * are on the clock of the process that the step was found in. */
#ifndef GP_SLOW_MARK_H
#define GP_SLOW_MARK_H

#include <gpuprobe/format.h>

#define GP_SLOW_SIGNATURE "slowstep"

struct gp_slow_mark {
    struct gp_skippable skip;
    char signature[8];
    uint64_t start, end; /* `end` is 0 for a trace with no mark */
    uint64_t median_ns;
    uint64_t normal_from, normal_to, normal_steps; /* ordinary steps in a row, to compare it with */
    uint32_t found_here;                           /* 1 in that process's own snapshot */
    uint32_t world;                                /* its number of ranks, or 0 */
    char run[GP_RUN_ID_SIZE];                      /* its run id */
};

#endif
