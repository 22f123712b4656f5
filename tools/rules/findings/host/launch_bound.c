/* The host cannot launch kernels as fast as the GPU runs them. */
#include "analysis/sources/sources.h"
#include "rules/idle_causes.h"
#include "rules/kernels/busy_kernels.h"

/* `unfused-optimizer` then has the simpler fix. */
static bool is_the_optimizers(const struct gp_analysis *analysis, uint64_t ns)
{
    return gp_optimizer_gain(analysis) >= ns &&
           analysis->costs[GP_COST_OPTIMIZER_GAPS].ns >= ns / 4 * 3;
}

/* Stacks alone show only the forward pass to be in modules, which is about a third of training. */
static bool runs_modules(const struct gp_analysis *analysis)
{
    uint64_t ns = 0;
    gp_source_times times = gp_source_times_of(analysis);
    GP_EACH (time, times)
        ns += (*time)->key.node->in_module ? (*time)->ns : 0;
    return ns > analysis->source_ns / 5;
}

void gp_rule_launch_bound(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    const struct gp_cost_total *gaps = &analysis->costs[GP_COST_EAGER_LAUNCH];
    uint64_t dispatch = analysis->costs[GP_COST_DISPATCH].ns;
    uint64_t ns = gp_idle_causes_of(analysis).ns[GP_CAUSE_LAUNCH];
    if (is_the_optimizers(analysis, ns))
        return;
    struct gp_finding *finding = gp_rule_propose(
        analysis, findings, "launch-bound", "The CPU launches kernels too slowly",
        dispatch > analysis->steady->split.parts[GP_IDLE_LAUNCH] ? GP_IDLE_HOST : GP_IDLE_LAUNCH,
        ns);
    if (!finding)
        return;
    finding->evidence = gp_format(
        "The GPU waits for a launch %s of the time, in gaps of %s on average (%s).",
        GP_SHARE(gp_rule_share(analysis, gaps->ns)), GP_TIME(gp_ratio(gaps->ns, gaps->count)),
        gp_rule_rate(analysis, gaps->count).text);
    if (gp_rule_share(analysis, dispatch) >= 0.01)
        gp_append(&finding->evidence,
                  " It waits another %s for the framework's code between those launches.",
                  GP_SHARE(gp_rule_share(analysis, dispatch)));
    finding->advice = gp_format("%s", gp_rule_graph_advice(analysis));
    /* Compiling a model leaves the code round it as it is, such as sampling or an optimizer. */
    struct gp_step_change by_graph = {GP_TARGET_LAUNCHES, GP_SAVED_BY_A_GRAPH,
                                      .in_modules = runs_modules(analysis)};
    /* With no graph, the launches that fusion leaves still cost what they did. */
    struct gp_step_change by_fusion = {GP_TARGET_DISPATCH, {0.1, 0.4, 0.9}};
    gp_rule_expect(finding, gp_rule_shapes_vary(analysis) ? by_fusion : by_graph);
    gp_rule_locate(analysis, finding, GP_COST_EAGER_LAUNCH, GP_OF_THE_STEP);
}
