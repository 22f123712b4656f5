/* The optimizer goes over all the weights once for each of its operators. */
#include "rules/kernels/busy_kernels.h"

/* The share of the upper bound that fused=True usually gains. */
#define LIKELY 0.9

void gp_rule_unfused_optimizer(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    const struct gp_cost_total *costs = analysis->costs;
    uint64_t ns = gp_optimizer_gain(analysis), gaps = costs[GP_COST_OPTIMIZER_GAPS].ns;
    struct gp_finding *finding =
        gp_rule_propose(analysis, findings, "unfused-optimizer", "The optimizer is not fused",
                        gaps > ns / 2 ? GP_IDLE_LAUNCH : GP_PART_COMPUTE, ns);
    if (!finding)
        return;
    finding->basis = GP_INFERRED;
    finding->next = NULL;
    uint64_t eager_adam_ns = gp_time_with(analysis, GP_TRAIT_EAGER | GP_TRAIT_UPDATE);
    bool by_tensor = eager_adam_ns > gp_time_with(analysis, GP_TRAIT_FOREACH | GP_TRAIT_UPDATE) ||
                     gp_time_with(analysis, GP_TRAIT_FOREACH) < (ns - gaps) / 2;
    finding->evidence =
        gp_format("The optimizer launches separate kernels for each operator%s (%s). A fused "
                  "optimizer moves as little as a third of the bytes.",
                  by_tensor ? " and each tensor" : "",
                  gp_rule_rate(analysis, costs[GP_COST_OPTIMIZER].count).text);
    if (gp_rule_share(analysis, gaps) >= 0.01)
        gp_append(&finding->evidence, " The GPU is idle between those kernels %s of the time.",
                  GP_SHARE(gp_rule_share(analysis, gaps)));
    finding->advice = gp_format(
        by_tensor && !eager_adam_ns
            ? "Wrap the optimizer's step in torch.compile, or use a fused version of it. Adam, "
              "AdamW and SGD take fused=True."
            : "Pass fused=True to the optimizer, as in torch.optim.AdamW(parameters, fused=True). "
              "Adam and SGD take it too. For any other optimizer, wrap its step in torch.compile.");
    if (!by_tensor)
        gp_expect_of_fusing(analysis, finding, GP_TRAIT_FOREACH, ns - gaps, LIKELY);
    gp_rule_locate(analysis, finding, GP_COST_OPTIMIZER, GP_OF_A_LINE);
}
