/* The survey of one process, on its own clock. Any thread. */
#ifndef GP_OUTLINE_H
#define GP_OUTLINE_H

#include "analysis/collectives.h"

/* Fills in the process from its state records, and finds its steady state, its step and its
 * collectives between `from` and `to`. If those are equal it reads as little as it can. */
bool gp_outline_process(const struct gp_analysis *analysis, struct gp_process *process,
                        uint64_t from, uint64_t to, gp_collective_list *collectives);

/* Brings the times that were found onto the job's common clock. */
void gp_outline_move(struct gp_process *process);

#endif
