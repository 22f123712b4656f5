#include "rules/plan/plan.h"

#include "analysis/prediction/critical_path.h"
#include "analysis/prediction/prediction.h"
#include "rules/plan/gains.h"
#include "rules/verdict/verdict.h"

#include <math.h>

enum { PLAN_LENGTH = 3, MOST_CANDIDATES = 6 };

/* A later fix that takes less than this off the step is left out of the plan. */
#define WORTH_PLANNING 0.02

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

/* The untraced step after these findings' fixes and the other changes. */
static double step_after(const struct gp_analysis *analysis, gp_findings fixes,
                         gp_step_changes others, enum gp_outlook outlook)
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
           likely = step_after(analysis, fixes, others, GP_LIKELY),
           worst = step_after(analysis, fixes, others, GP_AT_WORST),
           best = step_after(analysis, fixes, others, GP_AT_BEST);
    if (fixes.count)
        worst = fmax(worst, before - (before - likely) * GP_LEAST_SPREAD);
    gp_step_changes changes = changes_of(fixes, others);
    const char *bound = gp_bound_after(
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
        double ns = step_after(analysis, *fixes, (gp_step_changes){0}, GP_LIKELY);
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
