/* The host waits for the GPU, and then the GPU waits for the host, when the two could overlap. */
#include "analysis/prediction/prediction.h"
#include "rules/finding.h"
#include "rules/idle_causes.h"

#include <math.h>

/* At every line, if `site` is NULL. */
static struct gp_step_change without_waits(const struct gp_call_site *site)
{
    return (struct gp_step_change){GP_TARGET_SYNCS, {1, 1, 1}, .site = site};
}

static double step_gain_ns(const struct gp_analysis *analysis, const struct gp_call_site *site)
{
    struct gp_step_change change = without_waits(site);
    struct gp_scenario scenario =
        gp_untraced_with(analysis, (gp_step_changes){&change, 1}, GP_LIKELY);
    return analysis->prediction->untraced_step_ns -
           gp_simulate_median(analysis->simulator, analysis->focus, &scenario);
}

static int by_time(const void *a, const void *b)
{
    return GP_ORDER(((const struct gp_line_cost *)b)->ns, ((const struct gp_line_cost *)a)->ns);
}

/* The longest wait is often for a step's result, while many short ones starve the GPU. So if that
 * one gains little, each line is weighed by its simulated gain. */
static void weigh_by_gain(const struct gp_analysis *analysis, struct gp_finding *finding,
                          struct gp_cost_total *waits)
{
    const struct gp_call_site *longest = waits->lines[0].site;
    if (!longest || !gp_reliable_prediction(analysis))
        return;
    double all_ns = step_gain_ns(analysis, NULL), longest_ns = step_gain_ns(analysis, longest);
    if (all_ns <= 0 || longest_ns >= all_ns / 4)
        return;
    for (size_t i = 0; i < GP_COUNT(waits->lines) && waits->lines[i].site; i++) {
        double gain_ns = i ? step_gain_ns(analysis, waits->lines[i].site) : longest_ns;
        double share = fmin(fmax(gain_ns / all_ns, 0), 1);
        waits->lines[i].ns = gp_round_down(share * (double)(waits->users_ns + waits->library_ns));
    }
    qsort(waits->lines, GP_COUNT(waits->lines), sizeof *waits->lines, by_time);
    waits->python = 0;
    gp_append(&finding->evidence,
              " The longest waits are at %s, but removing only those gains little.", longest->text);
}

void gp_rule_needless_sync(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    struct gp_idle_causes causes = gp_idle_causes_of(analysis);
    struct gp_cost_total waits = analysis->costs[GP_COST_SYNC_WAIT];
    struct gp_finding *finding =
        gp_rule_propose(analysis, findings, "needless-sync", "Synchronisation leaves the GPU idle",
                        GP_IDLE_SYNC, causes.ns[GP_CAUSE_SYNC]);
    if (!finding)
        return;
    finding->evidence = gp_format("The host waits for the GPU %s of the time (%s), so it cannot "
                                  "queue work ahead. That leaves the GPU idle %s of the time.",
                                  GP_SHARE(gp_rule_share(analysis, waits.ns)),
                                  gp_rule_rate(analysis, waits.count).text,
                                  GP_SHARE(gp_rule_share(analysis, causes.ns[GP_CAUSE_SYNC])));
    weigh_by_gain(analysis, finding, &waits);
    gp_rule_locate_in(analysis, finding, &waits, GP_OF_A_LINE);
    gp_rule_expect(finding, without_waits(finding->site));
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
