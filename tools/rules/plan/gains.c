#include "rules/plan/gains.h"

#include "analysis/prediction/critical_path.h"
#include "analysis/prediction/prediction.h"
#include "rules/gain.h"
#include "rules/verdict/verdict.h"

#include <math.h>

/* The shares of their bounds that the samples' fixes gain (docs/benchmarks.md). */
static const double usual_share[GP_OUTLOOKS] = {0.3, 0.75, 1};

static void expect_usual_gain(const struct gp_analysis *analysis, struct gp_finding *finding)
{
    const struct gp_split *split = &analysis->steady->split;
    enum gp_part part = finding->part;
    struct gp_step_change change = {part == GP_PART_COMPUTE         ? GP_TARGET_KERNELS
                                    : part == GP_PART_COPIES        ? GP_TARGET_COPIES
                                    : part == GP_PART_COMMUNICATION ? GP_TARGET_NETWORK
                                    : part == GP_IDLE_BLOCKED       ? GP_TARGET_BLOCKED
                                                                    : GP_TARGET_HOST};
    double share = gp_ratio(finding->gain_ns * analysis->devices.count,
                            change.target == GP_TARGET_HOST ? GP_IDLE(split) : split->parts[part]);
    for (enum gp_outlook outlook = 0; outlook < GP_OUTLOOKS; outlook++)
        change.saved[outlook] = fmin(share, 1) * usual_share[outlook];
    *GP_ADD(finding->changes) = change;
}

static bool matches_the_step(const struct gp_analysis *analysis, const struct gp_finding *finding)
{
    GP_EACH (change, finding->changes)
        if (gp_simulator_matches(analysis->simulator, analysis->focus, change))
            return true;
    return false;
}

/* Counters do not show what bounds a kernel once it has changed, though its rule may have said. */
const char *gp_bound_after(const struct gp_analysis *analysis, gp_step_changes changes,
                           const char *by_rule)
{
    struct gp_scenario scenario = gp_untraced_with(analysis, changes, GP_LIKELY);
    struct gp_split split = gp_critical_split(analysis, &scenario);
    enum gp_class class = gp_verdict_class(analysis, &split);
    bool of_kernels = class == GP_CLASS_UNKNOWN ? gp_part_share(&split, GP_PART_COMPUTE) > 0.5
                                                : class >= GP_CLASS_COMPUTE;
    bool is_known = class != GP_CLASS_UNKNOWN;
    GP_EACH (change, changes)
        is_known &= change->target != GP_TARGET_KERNELS;
    if (!of_kernels || is_known)
        return gp_class_names[class];
    for (enum gp_class own = GP_CLASS_COMPUTE; by_rule && own <= GP_CLASS_LATENCY; own++)
        if (!strcmp(by_rule, gp_class_names[own]))
            return by_rule;
    return "kernels";
}

/* A change may reach further than the finding, which can be of one line alone. So no gain is more
 * than the bound, and what that cuts off is remembered for when fixes are combined. */
static void simulate_gains(const struct gp_analysis *analysis, struct gp_finding *finding,
                           double shares[GP_OUTLOOKS])
{
    const struct gp_prediction_row *before = analysis->prediction;
    for (enum gp_outlook outlook = 0; outlook < GP_OUTLOOKS; outlook++) {
        struct gp_scenario scenario = gp_untraced_with(analysis, finding->changes, outlook);
        struct gp_simulated after = gp_simulate(analysis->simulator, analysis->focus, &scenario);
        double share = fmax(0, before->untraced_share - after.share),
               gain_ns = before->untraced_step_ns - after.median_ns;
        shares[outlook] = fmin(share, finding->phase_gain_share);
        finding->excess_ns[outlook] = share > 0 ? gain_ns * (1 - shares[outlook] / share) : 0;
        if (outlook == GP_LIKELY)
            finding->predicted_step_ns = after.median_ns + finding->excess_ns[outlook];
    }
    if (finding->next) {
        const char *bound = gp_bound_after(analysis, finding->changes, finding->next);
        finding->next = strcmp(bound, "kernels") != 0 ? bound : NULL;
    }
    shares[GP_AT_WORST] = fmin(shares[GP_AT_WORST], shares[GP_LIKELY] * GP_LEAST_SPREAD);
    shares[GP_AT_BEST] = fmax(shares[GP_AT_BEST], shares[GP_LIKELY]);
}

static void simulate_smaller_fix(const struct gp_analysis *analysis, struct gp_finding *finding)
{
    struct gp_scenario scenario = gp_untraced_with(analysis, finding->smaller_fix, GP_LIKELY);
    finding->smaller_fix_step_ns =
        gp_simulate_median(analysis->simulator, analysis->focus, &scenario);
    gp_append(&finding->advice, " That alone gives a step of about %s.",
              GP_TIME(finding->smaller_fix_step_ns));
}

bool gp_finding_predict(struct gp_analysis *analysis, struct gp_finding *finding)
{
    const struct gp_prediction_row *prediction = gp_reliable_prediction(analysis);
    double shares[GP_OUTLOOKS], span = (double)gp_gain_span(analysis);
    finding->predicted_step_ns = finding->smaller_fix_step_ns = NAN;
    finding->untraced_step_ns = prediction ? prediction->untraced_step_ns : NAN;
    finding->untraced_share = prediction ? prediction->untraced_share : 1;
    if (!finding->has_gain)
        return true;
    if (prediction && !finding->changes.count)
        expect_usual_gain(analysis, finding);
    if (prediction && matches_the_step(analysis, finding))
        simulate_gains(analysis, finding, shares);
    else
        for (enum gp_outlook outlook = 0; outlook < GP_OUTLOOKS; outlook++)
            shares[outlook] = finding->phase_gain_share * usual_share[outlook];
    if (finding->smaller_fix.count && !isnan(finding->predicted_step_ns))
        simulate_smaller_fix(analysis, finding);
    finding->predicted_gain_low_ns =
        GP_MIN(finding->gain_ns, gp_round_down(shares[GP_AT_WORST] * span));
    finding->predicted_gain_ns = GP_MIN(finding->gain_ns, gp_round_down(shares[GP_LIKELY] * span));
    finding->predicted_gain_high_ns =
        GP_MIN(finding->gain_ns, gp_round_down(shares[GP_AT_BEST] * span));
    return !prediction || finding->part < GP_FIRST_IDLE ||
           shares[GP_AT_BEST] >= GP_WORTHWHILE * prediction->untraced_share ||
           finding->phase_gain_share - analysis->trust->overhead_share >= GP_WORTHWHILE;
}
