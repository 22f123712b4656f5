/* Simulates a few steps of each phase, as they were traced or with changes. It keeps only the
 * graphs of those steps, which it makes from the events of the analysis's one run of the model. */
#ifndef GP_SIMULATOR_H
#define GP_SIMULATOR_H

#include "simulator/sampling/collector.h"
#include "simulator/schedule.h"
#include "simulator/timings.h"

/* Chooses the steps. It borrows the job. */
struct gp_simulator *gp_simulator_new(const struct gp_job *job);
void gp_simulator_free(struct gp_simulator *simulator);

/* For the caller to feed and free, on any thread. NULL for a process that is not simulated. */
struct gp_collector *gp_simulator_collector(struct gp_simulator *simulator,
                                            const struct gp_process *process);

/* Once every collector has had its events. */
void gp_simulator_finish(struct gp_simulator *simulator);

/* Of a phase. Times are of its median step. `steps` is 0 if none can be simulated. */
struct gp_simulation_basis {
    uint64_t steps, processes, edges, inferred_edges;
    double traced_ns, simulated_ns;
};

struct gp_simulation_basis gp_simulator_basis(const struct gp_simulator *simulator,
                                              enum gp_phase phase);

/* The rest need a phase that has simulated steps. Each step's result is scaled by its traced time
 * over its simulated one, so that what the simulator misses does not count as a gain. */
struct gp_simulated {
    double median_ns;
    double share; /* of the traced time of all the phase's steps, slow ones included */
};

struct gp_simulated gp_simulate(const struct gp_simulator *simulator, enum gp_phase phase,
                                const struct gp_scenario *scenario);

/* The median alone, which is quicker. */
double gp_simulate_median(const struct gp_simulator *simulator, enum gp_phase phase,
                          const struct gp_scenario *scenario);

bool gp_simulator_matches(const struct gp_simulator *simulator, enum gp_phase phase,
                          const struct gp_step_change *change);

typedef GP_LIST(const struct gp_call_site *) gp_sync_sites;

/* Where the steps synchronise, for the caller to free. */
gp_sync_sites gp_simulator_sync_sites(const struct gp_simulator *simulator, enum gp_phase phase);

/* Of the step that is nearest the median. It lasts as long as the simulator. */
const struct gp_task_graph *gp_simulator_median_graph(const struct gp_simulator *simulator,
                                                      enum gp_phase phase);

#endif
