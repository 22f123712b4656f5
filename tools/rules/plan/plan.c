#include "rules/plan/plan.h"

#include "analysis/prediction/critical_path.h"
#include "analysis/prediction/prediction.h"
#include "rules/gain.h"
#include "rules/verdict/verdict.h"

#include <math.h>

enum { PLAN_LENGTH = 3, MOST_CANDIDATES = 6 };

/* A later fix that takes less than this off the step is left out of the plan. */
#define WORTH_PLANNING 0.02

/* The shares of their bounds that the samples' fixes gain (docs/benchmarks.md). */
static const double usual_share[GP_OUTLOOKS] = {0.3, 0.75, 1};

/* Removing a wait is all or nothing, so its outlooks alone would give no range. */
static const double least_spread[GP_OUTLOOKS] = {0.8, 1, 1};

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
static const char *bound_after(const struct gp_analysis *analysis, gp_step_changes changes,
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
        const char *bound = bound_after(analysis, finding->changes, finding->next);
        finding->next = strcmp(bound, "kernels") != 0 ? bound : NULL;
    }
    shares[GP_AT_WORST] = fmin(shares[GP_AT_WORST], shares[GP_LIKELY] * least_spread[GP_AT_WORST]);
    shares[GP_AT_BEST] = fmax(shares[GP_AT_BEST], shares[GP_LIKELY]);
}

bool gp_finding_predict(struct gp_analysis *analysis, struct gp_finding *finding)
{
    const struct gp_prediction_row *prediction = gp_reliable_prediction(analysis);
    double shares[GP_OUTLOOKS], span = (double)gp_gain_span(analysis);
    finding->predicted_step_ns = NAN;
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
    finding->predicted_gain_low_ns =
        GP_MIN(finding->gain_ns, (uint64_t)(shares[GP_AT_WORST] * span));
    finding->predicted_gain_ns = GP_MIN(finding->gain_ns, (uint64_t)(shares[GP_LIKELY] * span));
    finding->predicted_gain_high_ns =
        GP_MIN(finding->gain_ns, (uint64_t)(shares[GP_AT_BEST] * span));
    return !prediction || finding->part < GP_FIRST_IDLE ||
           shares[GP_AT_BEST] >= GP_WORTHWHILE * prediction->untraced_share ||
           finding->phase_gain_share - analysis->trust->overhead_share >= GP_WORTHWHILE;
}

bool gp_finding_is_simulated(const struct gp_analysis *analysis, const struct gp_finding *finding)
{
    return !isnan(finding->predicted_step_ns) &&
           !strcmp(finding->phase, gp_phase_names[analysis->focus]);
}

/* For the caller to free. */
static gp_step_changes changes_of(gp_findings fixes, gp_step_changes others)
{
    gp_step_changes all = {0};
    GP_EACH (finding, fixes)
        GP_EACH (change, (*finding)->changes)
            *GP_ADD(all) = *change;
    GP_EACH (change, others)
        *GP_ADD(all) = *change;
    return all;
}

double gp_step_after(const struct gp_analysis *analysis, gp_findings fixes, gp_step_changes others,
                     enum gp_outlook outlook)
{
    struct gp_scenario scenario = gp_untraced_with(analysis, changes_of(fixes, others), outlook);
    double ns = gp_simulate_median(analysis->simulator, analysis->focus, &scenario);
    free(scenario.changes.items);
    GP_EACH (finding, fixes)
        ns += (*finding)->excess_ns[outlook];
    /* Fixes that overlap would have their excess counted twice. */
    GP_EACH (finding, fixes)
        if (outlook == GP_LIKELY && !others.count)
            ns = fmin(ns, (*finding)->predicted_step_ns);
    return ns;
}

struct gp_plan_step gp_outcome_of(const struct gp_analysis *analysis, gp_findings fixes,
                                  gp_step_changes others)
{
    double before = analysis->prediction->untraced_step_ns,
           likely = gp_step_after(analysis, fixes, others, GP_LIKELY),
           worst = gp_step_after(analysis, fixes, others, GP_AT_WORST),
           best = gp_step_after(analysis, fixes, others, GP_AT_BEST);
    if (fixes.count)
        worst = fmax(worst, before - (before - likely) * least_spread[GP_AT_WORST]);
    gp_step_changes changes = changes_of(fixes, others);
    const char *bound = bound_after(
        analysis, changes, fixes.count == 1 && !others.count ? fixes.items[0]->next : NULL);
    free(changes.items);
    return (struct gp_plan_step){.step_ns = likely,
                                 .step_low_ns = fmin(best, likely),
                                 .step_high_ns = fmax(worst, likely),
                                 .bound = bound};
}

bool gp_fixes_include(gp_findings fixes, const struct gp_finding *finding)
{
    GP_EACH (each, fixes)
        if (*each == finding)
            return true;
    return false;
}

/* The first is the first of the findings. Each later one is what gains most after the others. */
static struct gp_finding *next_fix(const struct gp_analysis *analysis, gp_findings *fixes,
                                   double step_ns)
{
    struct gp_finding *best = NULL;
    double best_ns = step_ns * (1 - WORTH_PLANNING);
    size_t tried = 0;
    GP_EACH (finding, analysis->findings) {
        if (!gp_finding_is_simulated(analysis, *finding) || gp_fixes_include(*fixes, *finding) ||
            ++tried > MOST_CANDIDATES)
            continue;
        if (!fixes->count)
            return *finding;
        *GP_ADD(*fixes) = *finding;
        double ns = gp_step_after(analysis, *fixes, (gp_step_changes){0}, GP_LIKELY);
        fixes->count--;
        if (ns < best_ns) {
            best = *finding;
            best_ns = ns;
        }
    }
    return best;
}

void gp_plan_make(struct gp_analysis *analysis)
{
    struct gp_prediction_row *prediction = analysis->prediction;
    if (!prediction)
        return;
    gp_findings fixes = {0};
    struct gp_split split = gp_untraced_split(analysis);
    prediction->bound = gp_class_names[gp_verdict_class(analysis, &split)];
    double step_ns = prediction->untraced_step_ns;
    for (struct gp_finding *fix;
         fixes.count < PLAN_LENGTH && (fix = next_fix(analysis, &fixes, step_ns));) {
        *GP_ADD(fixes) = fix;
        struct gp_plan_step *step = GP_ADD(prediction->plan);
        *step = gp_outcome_of(analysis, fixes, (gp_step_changes){0});
        step->id = fix->id;
        step->title = fix->title;
        step->site = fix->site;
        step_ns = step->step_ns;
    }
    gp_pool_keep(&analysis->pool, prediction->plan.items);
    free(fixes.items);
}

void gp_predict(struct gp_analysis *analysis, gp_findings fixes, gp_step_changes others)
{
    struct gp_prediction_row *prediction = analysis->prediction;
    struct gp_plan_step outcome = gp_outcome_of(analysis, fixes, others);
    prediction->predicted_step_ns = outcome.step_ns;
    prediction->predicted_low_ns = outcome.step_low_ns;
    prediction->predicted_high_ns = outcome.step_high_ns;
    prediction->bound = outcome.bound;
    struct gp_scenario scenario = gp_untraced_with(analysis, changes_of(fixes, others), GP_LIKELY);
    gp_critical_path_join(analysis, &scenario, outcome.step_ns);
    free(scenario.changes.items);
}
