/* Runs a graph over and over, with each task as early as its edges allow, until its pace settles.
 */
#ifndef GP_SIMULATOR_SCHEDULE_H
#define GP_SIMULATOR_SCHEDULE_H

#include "simulator/changes.h"

/* A task of the critical path, and the edge by which the path comes to it. */
struct gp_path_link {
    uint32_t task;
    const struct gp_task_edge *edge;
};

struct gp_critical_cycle {
    GP_LIST(struct gp_path_link) links; /* the latest first */
};

/* The time from one run to the next. `cycle` may be NULL; if not, the caller frees its links. */
double gp_schedule(const struct gp_task_graph *graph, const struct gp_timings *timings,
                   struct gp_critical_cycle *cycle);

#endif
