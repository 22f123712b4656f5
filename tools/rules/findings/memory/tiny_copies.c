/* Many small copies between host and device, each of which costs the same whatever its size. */
#include "rules/finding.h"

/* One now and then, such as a loss being read, is a matter for the rule on synchronisation. */
#define LEAST_SHARE_OF_OPERATIONS 0.25

void gp_rule_tiny_copies(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    struct gp_cost_total copies = analysis->costs[GP_COST_TINY_COPY];
    if (!(gp_ratio(copies.count, analysis->steady->operations) >= LEAST_SHARE_OF_OPERATIONS))
        return;
    struct gp_finding *finding = gp_rule_propose(analysis, findings, "tiny-copies",
                                                 "Many tiny copies", GP_PART_COPIES, copies.ns);
    if (!finding)
        return;
    finding->evidence = gp_format(
        "Copies of 64 KiB or less (%s) and the gaps before them take %s of the time.",
        gp_rule_rate(analysis, copies.count).text, GP_SHARE(gp_rule_share(analysis, copies.ns)));
    finding->advice = gp_format(
        "Gather the pieces in one pinned buffer and copy it once, or make the data on the GPU.");
    gp_rule_expect(finding, (struct gp_step_change){GP_TARGET_TINY_COPIES, {0.7, 0.99, 1}});
    gp_rule_locate(analysis, finding, GP_COST_TINY_COPY, GP_OF_THE_STEP);
}
