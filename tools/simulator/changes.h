/* What each kind of change does to a graph's tasks and edges. */
#ifndef GP_SIMULATOR_CHANGES_H
#define GP_SIMULATOR_CHANGES_H

#include "simulator/tasks/graph.h"
#include "tables/step_changes.h"

struct gp_timings {
    double *task_ns;
    double *delay_ns;    /* minus infinity for an edge that is gone */
    double least_ns;     /* of the step, for work that the edges no longer hold it to */
    bool ranks_are_even; /* the slow ones have caught up with the middle one */
};

void gp_changes_apply(const struct gp_task_graph *graph, const gp_step_changes *changes,
                      enum gp_outlook outlook, struct gp_timings *timings);

/* Whether the graph has any work that the change is about. */
bool gp_change_matches(const struct gp_task_graph *graph, const struct gp_step_change *change);

#endif
