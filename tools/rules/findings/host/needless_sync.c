/* The host waits for the GPU, and then the GPU waits for the host, when the two could overlap. */
#include "rules/finding.h"
#include "rules/idle_causes.h"

void gp_rule_needless_sync(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    struct gp_idle_causes causes = gp_idle_causes_of(analysis);
    const struct gp_cost_total *waits = &analysis->costs[GP_COST_SYNC_WAIT];
    struct gp_finding *finding =
        gp_rule_propose(analysis, findings, "needless-sync", "Synchronisation leaves the GPU idle",
                        GP_IDLE_SYNC, causes.ns[GP_CAUSE_SYNC]);
    if (!finding)
        return;
    finding->evidence = gp_format("The host waits for the GPU %s of the time (%s), so it cannot "
                                  "queue work ahead. That leaves the GPU idle %s of the time.",
                                  GP_SHARE(gp_rule_share(analysis, waits->ns)),
                                  gp_rule_rate(analysis, waits->count).text,
                                  GP_SHARE(gp_rule_share(analysis, causes.ns[GP_CAUSE_SYNC])));
    gp_rule_locate(analysis, finding, GP_COST_SYNC_WAIT, GP_OF_A_LINE);
    gp_rule_expect(finding,
                   (struct gp_step_change){GP_TARGET_SYNCS, {1, 1, 1}, .site = finding->site});
    finding->advice =
        gp_format("Unless the host needs the result there, %s",
                  gp_rule_is_python(analysis)
                      ? "keep it on the GPU and read it only every N steps. These all wait for the "
                        "GPU: .item(), .cpu(), print(), `if` on a tensor, and synchronize()."
                      : "remove the wait, order streams with events, and read results with an "
                        "asynchronous copy to pinned memory.");
    const struct gp_call_site *work = analysis->costs[GP_COST_HOST_WORK].lines[0].site;
    if (gp_rule_share(analysis, causes.launch_after_sync) >= GP_WORTHWHILE)
        gp_append(&finding->advice,
                  " If the wait must stay, reduce launch overhead (%s of the time). %s",
                  GP_SHARE(gp_rule_share(analysis, causes.launch_after_sync)),
                  gp_rule_graph_advice(analysis));
    if (gp_rule_share(analysis, causes.host_after_sync) >= GP_WORTHWHILE)
        gp_append(&finding->advice, " Or shorten the host's own work%s%s, which is %s of the time.",
                  work ? " before " : "", work ? work->text : "",
                  GP_SHARE(gp_rule_share(analysis, causes.host_after_sync)));
}
