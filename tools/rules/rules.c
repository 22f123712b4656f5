#include "rules/rules.h"

#include "analysis/analysis.h"
#include "analysis/phases.h"
#include "rules/finding.h"
#include "rules/kernels/advice.h"
#include "rules/kernels/stall_notes.h"
#include "rules/plan/gain_note.h"
#include "rules/plan/gains.h"
#include "rules/plan/plan.h"
#include "rules/verdict/caveats.h"
#include "rules/verdict/phase_verdicts.h"
#include "rules/verdict/verdict.h"
#include "rules/verdict/without_findings.h"

/* Gives the finding the stack that has most of its cost, and names where that calls CUDA. */
static void follow_into_library(struct gp_analysis *analysis, struct gp_finding *finding)
{
    const struct gp_job *job = analysis->job;
    const struct gp_site *inner = gp_catalog_get(job->catalog, GP_KIND_site, finding->python);
    const char *file = gp_text(job, inner->file);
    if (*file != '<')
        gp_append(&finding->evidence,
                  " Below your line, most of the CUDA calls come from %s:%d (%s).", basename(file),
                  (int)inner->line, gp_text(job, inner->function));
    struct gp_call_site *site = GP_POOL_NEW(&analysis->pool, struct gp_call_site);
    memcpy(site, finding->site, sizeof *site);
    site->python = finding->python;
    finding->site = site;
}

/* A leak comes before the shortage that it causes. */
static const char *sort_key(const struct gp_finding *finding)
{
    return strcmp(finding->id, "memory-leak") ? finding->id : "out-of-memory, its cause";
}

static int by_gain(const void *a, const void *b)
{
    const struct gp_finding *x = a, *y = b;
    return x->has_gain != y->has_gain ? x->has_gain - y->has_gain
           : x->predicted_gain_ns != y->predicted_gain_ns
               ? GP_ORDER(y->predicted_gain_ns, x->predicted_gain_ns)
           : x->gain_ns != y->gain_ns ? GP_ORDER(y->gain_ns, x->gain_ns)
                                      : strcmp(sort_key(y), sort_key(x));
}

static void add_findings(struct gp_analysis *analysis, gp_finding_list *all)
{
    gp_finding_list findings = {0};
#define RUN(name) gp_rule_##name(analysis, &findings);
    if (analysis->focus == GP_CHECKPOINT_PHASE) {
        gp_rule_checkpoint_stall(analysis, &findings);
    } else {
        GP_RULES(RUN)
    }
    GP_EACH (finding, findings) {
        if (finding->python)
            follow_into_library(analysis, finding);
        finding->phase = gp_phase_names[analysis->focus];
        finding->steps = analysis->steps;
        finding->phase_gain_share = gp_ratio(finding->gain_ns, gp_gain_span(analysis));
        bool is_real = gp_finding_predict(analysis, finding);
        gp_pool_keep(&analysis->pool, finding->evidence);
        gp_pool_keep(&analysis->pool, finding->advice);
        gp_pool_keep(&analysis->pool, finding->changes.items);
        gp_pool_keep(&analysis->pool, finding->smaller_fix.items);
        /* A failure is the job's, and not each phase's. */
        if (is_real && (finding->has_gain || analysis->focus == analysis->job->focus))
            *GP_ADD(*all) = *finding;
    }
    free(findings.items);
}

static bool is_listed(const struct gp_analysis *analysis, const struct gp_finding *finding)
{
    GP_EACH (other, analysis->findings)
        if (strcmp((*other)->phase, finding->phase) != 0 && !strcmp((*other)->id, finding->id))
            return true;
    return false;
}

/* A cause that several phases have is listed once, for the phase where it costs most. */
static void list_findings(struct gp_analysis *analysis, gp_finding_list all)
{
    struct gp_tally recurring = gp_recurring_phases(analysis);
    bool of_all_phases = recurring.count > 1 && gp_stands_for_the_job(analysis);
    uint64_t span = of_all_phases ? recurring.ns : gp_gain_span(analysis);
    GP_SORT(all, by_gain);
    GP_EACH (finding, all) {
        finding->gain_share = gp_ratio(finding->gain_ns, span);
        double untraced = (double)span * finding->untraced_share;
        finding->predicted_gain_share = (double)finding->predicted_gain_ns / untraced;
        finding->predicted_gain_low_share = (double)finding->predicted_gain_low_ns / untraced;
        finding->predicted_gain_high_share = (double)finding->predicted_gain_high_ns / untraced;
        if (finding->has_gain)
            finding->gain_note =
                gp_pool_keep(&analysis->pool, gp_gain_note(analysis, finding, of_all_phases));
        if ((!strcmp(finding->phase, gp_phase_names[analysis->focus]) ||
             finding->gain_share >= GP_WORTHWHILE) &&
            !is_listed(analysis, finding))
            *(*GP_ADD(analysis->findings) = GP_NEW(struct gp_finding)) = *finding;
    }
    free(all.items);
    GP_KEEP_TABLE(analysis, gp_finding, analysis->findings);
}

static void judge_phase(struct gp_analysis *analysis, gp_finding_list *findings)
{
    struct gp_verdict_row *verdict = GP_POOL_NEW(&analysis->pool, struct gp_verdict_row);
    *verdict = gp_phase_verdict_of(analysis);
    gp_pool_keep(&analysis->pool, verdict->summary);
    verdict->steady = analysis->steady;
    verdict->steps = analysis->steps;
    verdict->trust = analysis->trust;
    gp_phase_row_of(analysis, analysis->focus)->verdict = analysis->verdict = verdict;
    if (!findings)
        return;
    if (analysis->focus == analysis->job->focus) {
        GP_EACH (row, analysis->kernels)
            (*row)->advice = gp_pool_keep(&analysis->pool, gp_kernel_advice(*row));
        gp_stall_notes_add(analysis);
        verdict->without_findings = gp_pool_keep(&analysis->pool, gp_without_findings(analysis));
    }
    add_findings(analysis, findings);
}

void gp_rules_run(struct gp_analysis *analysis)
{
    const struct gp_job *job = analysis->job;
    gp_finding_list findings = {0};
    GP_EACH (row, analysis->phase_rows) {
        if ((*row)->phase == job->focus)
            continue;
        gp_analysis_focus(analysis, (*row)->phase);
        judge_phase(analysis,
                    gp_phase_recurs((*row)->phase) && !job->options.phase ? &findings : NULL);
    }
    if (analysis->focus != job->focus)
        gp_analysis_focus(analysis, job->focus);
    judge_phase(analysis, &findings);
    list_findings(analysis, findings);
    struct gp_verdict_row verdict = gp_job_verdict_of(analysis);
    GP_NEW_SINGLE(analysis, gp_verdict_row, analysis->verdict);
    *analysis->verdict = verdict;
    gp_pool_keep(&analysis->pool, verdict.summary);
    gp_plan_make(analysis);
    gp_verdict_point_at_finding(analysis);
    gp_caveats_list(analysis);
}
