/* The GPU waits while the host is blocked in the OS, and nothing shows that it waits for data. */
#include "model/host/host_activity.h"
#include "rules/finding.h"
#include "rules/idle_causes.h"

void gp_rule_host_blocked(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    static const char *const advice[] = {
        [GP_WAIT_OTHER] = "Find the system call just before that line, and make it on another "
                          "thread, or less often.",
        [GP_WAIT_FILE] = "It reads a file or a pipe. Read it once, or on another thread.",
        [GP_WAIT_CHANNEL] = "It waits for another process or for the network. Do not wait for the "
                            "answer in the thread that feeds the GPU.",
        [GP_WAIT_THREAD] = "It waits for another thread, at a lock, a queue or a future. Shorten "
                           "what that thread does meanwhile, or wait for it later.",
        [GP_WAIT_SLEEP] =
            "The program sleeps there. Remove the sleep, or wait on the event itself.",
        [GP_WAIT_WRITE] = "Write logs and checkpoints from another thread, or less often."};
    const struct gp_cost_total *waits = &analysis->costs[GP_COST_OTHER_WAIT];
    struct gp_finding *finding =
        gp_rule_propose(analysis, findings, "host-blocked", "The host is blocked", GP_IDLE_BLOCKED,
                        gp_idle_causes_of(analysis).ns[GP_CAUSE_BLOCKED]);
    if (!finding)
        return;
    const char *call = gp_text(analysis->job, waits->subject);
    enum gp_wait_kind wait = gp_wait_of(call);
    finding->evidence =
        gp_format("The GPU is idle %s of the time while the host is blocked, mostly in %s.",
                  GP_SHARE(gp_rule_share(analysis, waits->ns)),
                  strcmp(call, "other call") ? call : "a system call that is not named");
    finding->advice = gp_format("%s", advice[wait]);
    if (wait == GP_WAIT_THREAD && analysis->costs[GP_COST_WAIT_THEN_UPLOAD].ns > waits->ns / 2)
        gp_append(
            &finding->advice,
            " A copy to the GPU follows, so that thread may be the one that makes the input.");
    gp_rule_expect(finding, (struct gp_step_change){GP_TARGET_BLOCKED, {0.5, 0.95, 1}});
    gp_rule_locate(analysis, finding, GP_COST_OTHER_WAIT, GP_OF_A_LINE);
    if (finding->site)
        gp_append(&finding->evidence, " The location shown is the first CUDA call after the wait.");
}
