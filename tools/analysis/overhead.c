#include "analysis/overhead.h"

#include "hardware/calibration.h"

#include <math.h>

struct unit_costs {
    double launch_ns, node_ns;
    bool of_this_run;
};

static struct unit_costs unit_costs_of(const struct gp_analysis *analysis)
{
    const struct gp_recording_costs *own = &analysis->trust->recording;
    const struct gp_gpu *gpu = analysis->devices.items[0]->gpu;
    const struct gp_calibration *usual = gp_calibration_of(&gpu->limits);
    double launch_ns =
        !gp_process_meta(analysis->job, gpu->process, "python") ? usual->traced_launch_ns
        : gp_process_is_imported(analysis->job, gpu->process)   ? usual->foreign_python_launch_ns
                                                                : usual->traced_python_launch_ns;
    return (struct unit_costs){
        own->launch_weight > 0 ? own->launch_ns / own->launch_weight : launch_ns,
        own->node_weight > 0 ? own->node_ns / own->node_weight : usual->traced_node_ns,
        own->launch_weight > 0 || own->node_weight > 0};
}

/* Copies and fills are taken to be in graphs as often as kernels are. */
double gp_graph_share(const struct gp_analysis *analysis)
{
    double kernels = 0, nodes = 0;
    GP_EACH (row, analysis->steady_kernels) {
        if (!(*row)->durations.count)
            continue;
        kernels += (double)(*row)->steady_count;
        nodes += (double)(*row)->steady_count *
                 gp_ratio((*row)->graph_launches, (*row)->durations.count);
    }
    return kernels > 0 ? nodes / kernels : 0;
}

static const char *describe(struct gp_analysis *analysis, const char *source)
{
    double share = analysis->trust->overhead_share;
    char *text = share < 0.01 ? gp_format("Tracing probably slowed the job by under 1%%")
                              : gp_format("Tracing probably slowed the job by about %.0f%%",
                                          100 * share / (1 - share));
    gp_append(&text, " (an estimate, from %s).", source);
    return gp_pool_keep(&analysis->pool, text);
}

/* A copy or a fill counts as a part of a launch, since it costs less to trace. */
static double eager_launches(const struct gp_analysis *analysis, double in_graphs)
{
    const struct gp_calibration *usual =
        gp_calibration_of(&analysis->devices.items[0]->gpu->limits);
    uint64_t kernels = 0, operations = analysis->steady->operations;
    GP_EACH (row, analysis->steady_kernels)
        kernels += (*row)->steady_count;
    kernels = GP_MIN(kernels, operations);
    return (1 - in_graphs) *
           ((double)kernels +
            (double)(operations - kernels) * usual->traced_copy_ns / usual->traced_launch_ns);
}

/* What the host spends on tracing slows the job only while the GPU waits for launches. */
static void estimate_for_gpus(struct gp_analysis *analysis)
{
    const struct gp_split *split = &analysis->steady->split;
    struct gp_trust_row *trust = analysis->trust;
    struct unit_costs each = unit_costs_of(analysis);
    double in_graphs = gp_graph_share(analysis),
           nodes_ns = (double)analysis->steady->operations * in_graphs * each.node_ns,
           cost_ns = nodes_ns + eager_launches(analysis, in_graphs) * each.launch_ns;
    double exposed_ns = fmin(cost_ns, (double)split->parts[GP_IDLE_LAUNCH]);
    double span = (double)(GP_OBSERVED(split) + analysis->costs[GP_COST_UNSEEN].ns);
    trust->overhead_share = (exposed_ns + (double)split->parts[GP_IDLE_PROFILER]) / span;
    trust->node_ns = cost_ns > 0 ? gp_round_down(exposed_ns * nodes_ns / cost_ns) : 0;
    trust->overhead_note =
        describe(analysis, each.of_this_run ? "the cost of launches in this run"
                                            : "the usual cost of a traced launch");
}

struct gp_tracing_costs gp_tracing_costs_of(const struct gp_analysis *analysis)
{
    const struct gp_calibration *usual =
        gp_calibration_of(&analysis->devices.items[0]->gpu->limits);
    const struct gp_recording_costs *own = &analysis->trust->recording;
    if (gp_process_is_imported(analysis->job, analysis->devices.items[0]->process))
        return (struct gp_tracing_costs){unit_costs_of(analysis).launch_ns};
    double callback_ns =
        own->callback_weight > 0 ? own->callback_ns / own->callback_weight : usual->callback_ns;
    return (struct gp_tracing_costs){callback_ns + (analysis->devices.items[0]->memory.tensors.gpu
                                                        ? usual->tracked_tensor_ns
                                                        : 0),
                                     usual->traced_call_share, usual->traced_dispatch_share};
}

void gp_overhead_take_simulated(struct gp_analysis *analysis, double share)
{
    const struct gp_split *split = &analysis->steady->split;
    struct gp_trust_row *trust = analysis->trust;
    /* Inspections are not among the simulated steps. */
    trust->overhead_share = fmax(share, gp_part_share(split, GP_IDLE_PROFILER));
    trust->overhead_note = describe(analysis, "simulating the step without it");
}

/* Threads are taken to record their ranges in turn, so with several this is too much. */
static void estimate_for_ranges(struct gp_analysis *analysis)
{
    double ranges = 0;
    GP_EACH (row, analysis->ranges)
        ranges += (double)(*row)->durations.count;
    double share = ranges * GP_TRACED_RANGE_NS / (double)analysis->summary->recorded_ns;
    if (ranges < 1 || !(share < 1) ||
        gp_process_is_imported(analysis->job, analysis->job->processes.items[0]))
        return;
    analysis->trust->overhead_share = share;
    analysis->trust->overhead_note = describe(analysis, "the usual cost of a traced range");
}

void gp_overhead_join(struct gp_analysis *analysis)
{
    struct gp_trust_row *trust = analysis->trust;
    trust->overhead_share = NAN;
    trust->node_ns = 0;
    trust->overhead_note = "How much tracing slowed the job is not known.";
    if (!analysis->devices.count)
        estimate_for_ranges(analysis);
    else if (GP_BUSY(&analysis->steady->split))
        estimate_for_gpus(analysis);
}
