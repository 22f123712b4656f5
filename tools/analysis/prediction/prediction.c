#include "analysis/prediction/prediction.h"

#include "analysis/overhead.h"
#include "analysis/prediction/critical_path.h"

#include <math.h>

/* A simulated step that is further than this from the traced one lacks something that matters. */
#define RELIABLE 0.1

/* Its time would look like the host's. */
static bool lacks_work(const struct gp_analysis *analysis)
{
    return analysis->costs[GP_COST_UNSEEN].ns > GP_OBSERVED(&analysis->steady->split) / 4 ||
           analysis->trust->unseen_ns > GP_OBSERVED(&analysis->whole);
}

void gp_prediction_join(struct gp_analysis *analysis)
{
    struct gp_simulation_basis basis = gp_simulator_basis(analysis->simulator, analysis->focus);
    if (!basis.steps || !analysis->steps->times.count || !analysis->devices.count ||
        lacks_work(analysis)) {
        GP_ADD_ROWS(&analysis->tables, gp_prediction_row, NULL, 0);
        GP_ADD_ROWS(&analysis->tables, gp_path_row, NULL, 0);
        return;
    }
    analysis->tracing_costs = gp_tracing_costs_of(analysis);
    struct gp_scenario scenario = gp_untraced_with(analysis, (gp_step_changes){0}, GP_LIKELY);
    struct gp_simulated untraced = gp_simulate(analysis->simulator, analysis->focus, &scenario);
    GP_NEW_SINGLE(analysis, gp_prediction_row, analysis->prediction);
    *analysis->prediction = (struct gp_prediction_row){
        gp_phase_names[analysis->focus],
        basis.traced_ns,
        basis.simulated_ns,
        untraced.median_ns,
        untraced.median_ns,
        untraced.median_ns,
        untraced.median_ns,
        .reliable = fabs(basis.simulated_ns / basis.traced_ns - 1) <= RELIABLE,
        .simulated_steps = basis.steps,
        .simulated_processes = basis.processes,
        .edges = basis.edges,
        .inferred_edges = basis.inferred_edges,
        .untraced_share = untraced.share};
    gp_critical_path_join(analysis, &scenario, untraced.median_ns);
    GP_ADD_TABLE(&analysis->tables, gp_path_row, analysis->critical_path);
    if (analysis->prediction->reliable)
        gp_overhead_take_simulated(analysis, fmax(0, 1 - untraced.share));
}

const char *gp_why_no_prediction(const struct gp_analysis *analysis)
{
    const struct gp_options *options = &analysis->job->options;
    if (!analysis->devices.count)
        return "the trace has no GPU work, so there is no step to simulate.";
    if (!gp_options_take_whole_gpus(options))
        return "only whole steps can be simulated; leave out --range and --stream.";
    if (lacks_work(analysis))
        return "the trace lacks much of the GPU's work, so no step can be simulated; `gpuprobe "
               "dump` says why.";
    if (!analysis->steps->times.count || analysis->focus == GP_CHECKPOINT_PHASE)
        return options->phase
                   ? "this phase has no step to simulate; `--view phases` of gpuprobe dump shows "
                     "the phases that have steps."
                   : "the trace has no step to simulate. Record more iterations of the job, or "
                     "mark "
                     "each with an NVTX range.";
    return "the steps cannot be simulated, because their launches were not recorded, or because a "
           "step has more than 500,000 calls or operations.";
}

struct gp_split gp_untraced_split(const struct gp_analysis *analysis)
{
    static const enum gp_part slowed[] = {GP_IDLE_PROFILER, GP_IDLE_LAUNCH, GP_IDLE_SYNC};
    struct gp_split split = analysis->steady->split;
    if (!gp_reliable_prediction(analysis))
        return split;
    uint64_t ns = gp_round_down(analysis->trust->overhead_share * (double)GP_OBSERVED(&split));
    for (size_t i = 0; i < GP_COUNT(slowed); i++) {
        uint64_t taken = GP_MIN(ns, split.parts[slowed[i]]);
        split.parts[slowed[i]] -= taken;
        ns -= taken;
    }
    return split;
}
