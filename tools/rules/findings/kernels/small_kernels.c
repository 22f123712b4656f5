/* Kernels with blocks for only a few SMs that wait in line on one stream. */
#include "rules/finding.h"

#include <math.h>

/* The analyzer takes a green context for the whole GPU where the trace does not give its size. */
static uint64_t time_in_small_grids(const struct gp_analysis *analysis)
{
    uint64_t ns = 0;
    GP_EACH (row, analysis->steady_kernels)
        if (gp_shape_blocks(&(*row)->shape) <= (*row)->counters->gpu->limits.sms / 2)
            ns += (*row)->steady_ns;
    return ns;
}

/* Kernels that run side by side seldom pack the SMs without a hole. */
static void expect_side_by_side(const struct gp_analysis *analysis, struct gp_finding *finding)
{
    GP_EACH (row, analysis->steady_kernels) {
        double used = gp_ratio(gp_shape_blocks(&(*row)->shape), (*row)->counters->gpu->limits.sms);
        if (used <= 0.5 && !(*row)->type->communicates)
            gp_rule_expect(finding, (struct gp_step_change){GP_TARGET_KERNELS,
                                                            {0, 1 - fmin(2 * used, 0.75), 1 - used},
                                                            .kernel = (*row)->type});
    }
}

void gp_rule_small_kernels(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    struct gp_cost_total unused = analysis->costs[GP_COST_SMALL_GRIDS];
    unused.ns = GP_MIN(unused.ns, time_in_small_grids(analysis));
    struct gp_finding *finding = gp_rule_propose(analysis, findings, "small-kernels",
                                                 "Small kernels run one at a time on one stream",
                                                 GP_PART_COMPUTE, unused.ns);
    if (!finding)
        return;
    finding->basis = GP_COMPUTED;
    finding->next = NULL;
    GP_EACH (row, analysis->kernels)
        if (!finding->next && (*row)->occupancy.flags & GP_FEW_BLOCKS)
            finding->next = gp_rule_ceiling(*row);
    finding->evidence = gp_format("Kernels that fill at most half of the SMs run one after another "
                                  "(%s). They leave %s of SM time unused.",
                                  gp_rule_rate(analysis, unused.count).text,
                                  GP_SHARE(gp_rule_share(analysis, unused.ns)));
    finding->advice = gp_format("If they are independent, launch them on several streams or as one "
                                "batched kernel. A trace cannot show whether they are.");
    expect_side_by_side(analysis, finding);
    gp_rule_locate(analysis, finding, GP_COST_SMALL_GRIDS, GP_OF_THE_STEP);
}
