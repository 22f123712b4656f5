#include "simulator/simulator.h"

#include "simulator/sampling/step_choice.h"

#include <math.h>

struct sample {
    struct gp_chosen_step step;
    struct gp_task_graph parts[GP_MOST_MEMBERS], graph;
    double simulated_ns;
};

struct phase {
    GP_LIST(struct sample) samples;
    GP_LIST(const struct gp_process *) processes; /* the first one's steps are the chosen ones */
};

struct gp_simulator {
    const struct gp_job *job;
    struct phase phases[GP_PHASE_COUNT];
};

static void choose(const struct gp_job *job, enum gp_phase which, struct phase *phase)
{
    gp_chosen_steps chosen = {0};
    GP_EACH (each, job->processes) {
        const struct gp_process *process = *each;
        if (!process->phases[which].step.count || !process->last_kernel ||
            phase->processes.count ==
                (job->processes.count > 1 && job->reference ? GP_MOST_MEMBERS : 1))
            continue;
        if (!chosen.count)
            gp_steps_choose(job, process, which, &chosen);
        if (chosen.count)
            *GP_ADD(phase->processes) = process;
    }
    GP_EACH (step, chosen)
        GP_ADD(phase->samples)->step = *step;
    free(chosen.items);
}

struct gp_simulator *gp_simulator_new(const struct gp_job *job)
{
    struct gp_simulator *simulator = GP_NEW(struct gp_simulator);
    simulator->job = job;
    /* A part of the job's work has no edges to the rest. */
    bool is_whole = !job->options.range && job->options.stream < 0;
    for (enum gp_phase phase = 0; is_whole && phase < GP_PHASE_COUNT; phase++)
        if (job->has_phase[phase] && (gp_phase_recurs(phase) || phase == job->focus) &&
            phase != GP_CHECKPOINT_PHASE)
            choose(job, phase, &simulator->phases[phase]);
    return simulator;
}

struct gp_collector *gp_simulator_collector(struct gp_simulator *simulator,
                                            const struct gp_process *process)
{
    struct gp_collector *collector = NULL;
    for (struct phase *phase = simulator->phases; phase < simulator->phases + GP_PHASE_COUNT;
         phase++) {
        for (size_t i = 0; i < phase->processes.count; i++) {
            if (phase->processes.items[i] != process)
                continue;
            collector = collector ? collector : gp_collector_new(process);
            /* A late rank's own steps may begin elsewhere, and so hold other collectives. */
            GP_EACH (sample, phase->samples)
                gp_collector_want(collector, sample->step.time, sample->step.median,
                                  &sample->parts[i]);
        }
    }
    return collector;
}

static double step_ns(const struct gp_task_graph *graph, const struct gp_scenario *scenario)
{
    struct gp_timings timings = gp_timings_of(graph, scenario);
    double ns = gp_schedule(graph, &timings, NULL) / (double)graph->steps;
    gp_timings_free(&timings);
    return ns;
}

static void finish_phase(struct phase *phase)
{
    size_t kept = 0;
    bool has_typical = false;
    GP_EACH (sample, phase->samples) {
        bool is_whole = sample->parts[0].tasks.count;
        for (size_t i = 0; i < GP_MOST_MEMBERS; i++)
            gp_graph_merge(&sample->graph, &sample->parts[i]);
        if (is_whole) {
            gp_graph_finish(&sample->graph);
            sample->simulated_ns = step_ns(&sample->graph, &(struct gp_scenario){0});
        }
        /* The typical steps come first. */
        has_typical |= sample->simulated_ns > 0 && sample->step.typical;
        if (sample->simulated_ns > 0 && has_typical)
            phase->samples.items[kept++] = *sample;
        else
            gp_graph_free(&sample->graph);
    }
    phase->samples.count = kept;
}

void gp_simulator_finish(struct gp_simulator *simulator)
{
    for (enum gp_phase phase = 0; phase < GP_PHASE_COUNT; phase++)
        finish_phase(&simulator->phases[phase]);
}

void gp_simulator_free(struct gp_simulator *simulator)
{
    for (enum gp_phase phase = 0; simulator && phase < GP_PHASE_COUNT; phase++) {
        GP_EACH (sample, simulator->phases[phase].samples) {
            gp_graph_free(&sample->graph);
            for (size_t i = 0; i < GP_MOST_MEMBERS; i++)
                gp_graph_free(&sample->parts[i]);
        }
        free(simulator->phases[phase].samples.items);
        free(simulator->phases[phase].processes.items);
    }
    free(simulator);
}

typedef GP_LIST(double) times;

static int by_value(const void *a, const void *b)
{
    return GP_ORDER(*(const double *)a, *(const double *)b);
}

/* Frees the list. */
static double median_of(times list)
{
    GP_SORT(list, by_value);
    double median =
        list.count ? (list.items[list.count / 2] + list.items[(list.count - 1) / 2]) / 2 : NAN;
    free(list.items);
    return median;
}

struct gp_simulation_basis gp_simulator_basis(const struct gp_simulator *simulator,
                                              enum gp_phase which)
{
    const struct phase *phase = &simulator->phases[which];
    struct gp_simulation_basis basis = {phase->samples.count, phase->processes.count};
    times traced = {0}, simulated = {0};
    GP_EACH (sample, phase->samples) {
        basis.edges += sample->graph.edges.count;
        GP_EACH (edge, sample->graph.edges)
            basis.inferred_edges += edge->inferred;
        if (sample->step.typical) {
            *GP_ADD(traced) = (double)sample->graph.traced_ns;
            *GP_ADD(simulated) = sample->simulated_ns;
        }
    }
    basis.traced_ns = median_of(traced);
    basis.simulated_ns = median_of(simulated);
    return basis;
}

struct gp_simulated gp_simulate(const struct gp_simulator *simulator, enum gp_phase phase,
                                const struct gp_scenario *scenario)
{
    times typical = {0};
    double share = 0, weight = 0;
    GP_EACH (sample, simulator->phases[phase].samples) {
        double ratio = step_ns(&sample->graph, scenario) / sample->simulated_ns;
        if (sample->step.typical)
            *GP_ADD(typical) = ratio * (double)sample->graph.traced_ns;
        share += ratio * sample->step.weight;
        weight += sample->step.weight;
    }
    return (struct gp_simulated){median_of(typical), share / weight};
}

double gp_simulate_median(const struct gp_simulator *simulator, enum gp_phase phase,
                          const struct gp_scenario *scenario)
{
    times typical = {0};
    GP_EACH (sample, simulator->phases[phase].samples)
        if (sample->step.typical)
            *GP_ADD(typical) = step_ns(&sample->graph, scenario) / sample->simulated_ns *
                               (double)sample->graph.traced_ns;
    return median_of(typical);
}

bool gp_simulator_matches(const struct gp_simulator *simulator, enum gp_phase phase,
                          const struct gp_step_change *change)
{
    GP_EACH (sample, simulator->phases[phase].samples)
        if (gp_change_matches(&sample->graph, change))
            return true;
    return false;
}

gp_sync_sites gp_simulator_sync_sites(const struct gp_simulator *simulator, enum gp_phase phase)
{
    gp_sync_sites sites = {0};
    GP_LIST(bool) met = {0};
    GP_EACH (sample, simulator->phases[phase].samples) {
        GP_EACH (task, sample->graph.tasks) {
            if (task->kind != GP_TASK_SYNC || !task->site || *GP_AT(met, task->site->id.n))
                continue;
            met.items[task->site->id.n] = true;
            *GP_ADD(sites) = task->site;
        }
    }
    free(met.items);
    return sites;
}

const struct gp_task_graph *gp_simulator_median_graph(const struct gp_simulator *simulator,
                                                      enum gp_phase phase)
{
    double median = gp_simulator_basis(simulator, phase).traced_ns;
    const struct sample *best = simulator->phases[phase].samples.items;
    GP_EACH (sample, simulator->phases[phase].samples)
        if (fabs(sample->simulated_ns - median) < fabs(best->simulated_ns - median) &&
            sample->step.typical)
            best = sample;
    return &best->graph;
}
