/* Takes one process's events as the model sends them, keeps those round each chosen step, and makes
 * that step's graph. The process's own thread. */
#ifndef GP_SIMULATOR_COLLECTOR_H
#define GP_SIMULATOR_COLLECTOR_H

#include "simulator/tasks/graph.h"

struct gp_collector *gp_collector_new(const struct gp_process *process);

/* Before any event. `graph` stays empty if the step cannot be simulated. One that is not
 * `needed` also does once the graphs have grown large. */
void gp_collector_want(struct gp_collector *collector, struct gp_interval step, bool needed,
                       struct gp_task_graph *graph);

/* It also passes on to `other` the events that that takes. */
struct gp_event_sink gp_collector_sink(struct gp_collector *collector, struct gp_event_sink other);

/* Takes NULL too. */
void gp_collector_free(struct gp_collector *collector);

#endif
