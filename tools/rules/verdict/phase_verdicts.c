#include "rules/verdict/phase_verdicts.h"

#include "analysis/phases.h"
#include "rules/verdict/verdict.h"

/* Of the time of all the phases that recur. */
#define DOMINANT_WAIT 0.3

struct gp_verdict_row gp_phase_verdict_of(const struct gp_analysis *analysis)
{
    const struct gp_phase_row *row = gp_phase_row_of(analysis, analysis->focus);
    if (analysis->focus == GP_CHECKPOINT_PHASE)
        return (struct gp_verdict_row){
            GP_CLASS_HOST, GP_MEASURED,
            gp_format("Each checkpoint takes %s, and the GPU computes nothing meanwhile.",
                      GP_TIME(gp_ratio(row->span_ns, row->stretches)))};
    if (analysis->devices.count && !GP_BUSY(&analysis->steady->split) &&
        !gp_stands_for_the_job(analysis))
        return (struct gp_verdict_row){.summary =
                                           gp_format("No GPU work was recorded in this phase.")};
    return gp_verdict_of(analysis);
}

static uint64_t waiting_ns(const struct gp_phase_row *row)
{
    if (row->phase == GP_CHECKPOINT_PHASE)
        return row->span_ns;
    enum gp_class class = row->verdict->class;
    return gp_phase_recurs(row->phase) && (class == GP_CLASS_HOST || class == GP_CLASS_OVERHEAD)
               ? gp_round_down((double)row->span_ns * gp_idle_share(&row->split_ns))
               : 0;
}

struct gp_verdict_row gp_job_verdict_of(const struct gp_analysis *analysis)
{
    struct gp_verdict_row verdict = *analysis->verdict;
    const struct gp_phase_row *main = gp_phase_row_of(analysis, analysis->focus), *worst = main;
    GP_EACH (row, analysis->phase_rows)
        worst = waiting_ns(*row) > waiting_ns(worst) ? *row : worst;
    struct gp_tally recurring = gp_recurring_phases(analysis);
    bool of_the_job = recurring.count > 1 && gp_stands_for_the_job(analysis) && !verdict.failure &&
                      verdict.class != GP_CLASS_CAPACITY;
    char *in_main = gp_format("In %s", main->name),
         *own = of_the_job ? gp_verdict_lead_in(in_main, verdict.summary)
                           : gp_format("%s", verdict.summary);
    free(in_main);
    verdict.summary = own;
    if (of_the_job && worst != main && gp_ratio(waiting_ns(worst), recurring.ns) >= DOMINANT_WAIT) {
        verdict.class = worst->verdict->class;
        verdict.basis = worst->verdict->basis;
        verdict.summary = gp_format("The %s phase takes %s of the time after warm-up. %s %s",
                                    worst->name, GP_SHARE(gp_ratio(worst->span_ns, recurring.ns)),
                                    worst->verdict->summary, own);
        free(own);
    }
    return verdict;
}
