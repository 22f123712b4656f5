/* One rank spends longer in a region than the rest, who must wait for it. */
#include "rules/finding.h"

void gp_rule_load_imbalance(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    /* Where collectives are matched they show the waiting itself. A host's time in a region may be
     * only its wait for the GPU. */
    const struct gp_region_row *region = analysis->summary->worst;
    if (!region || analysis->communication->steady.matched_ns)
        return;
    const struct gp_balance *balance = &region->balance;
    const struct gp_process *slowest = balance->slowest_rank;
    double share = balance->excess_ns / (double)gp_process_wall(analysis->job, slowest);
    if (!(share >= GP_WORTHWHILE) ||
        (analysis->devices.count && region->steady.count < (double)analysis->ranks.count))
        return;
    char *path = gp_range_path(analysis->job, region->node);
    *GP_ADD(*findings) = (struct gp_finding){
        "load-imbalance",
        "One rank has more work than the others",
        .gain_ns = GP_MIN(gp_round_down(balance->excess_ns), gp_gain_span(analysis)),
        .has_gain = true,
        .basis = GP_MEASURED,
        .evidence = gp_format("Rank %ld spends %s in %s, which is %s (%s) over the ranks' mean.",
                              balance->slowest_rank->rank, GP_TIME(balance->max_ns), path,
                              GP_TIME(balance->excess_ns), GP_CHANGE(balance->imbalance)),
        .advice =
            gp_format("Balance that region's work across the ranks. If it is balanced already, "
                      "check whether that rank's node is slow or its cores are shared."),
        .site = region->site,
        .example = {slowest, slowest->begin / 2 + slowest->end / 2,
                    gp_round_down(gp_distribution_mean(&region->durations))},
    };
    free(path);
}
