#include "rules/comparison/gate.h"

#include "rules/verdict/verdict.h"

/* A gate cannot pass runs so uneven that they may hide a slowdown this far past its limit. */
#define MOST_HIDDEN 0.15

/* Another phase than the main one counts by its share of the steady time. */
static char *slower_phase(const struct gp_comparison *comparison, double limit)
{
    for (size_t i = 1; i < comparison->phases.count; i++) {
        const struct gp_phase_change *phase = &comparison->phases.items[i];
        double cost = phase->change.share * phase->weight;
        if (phase->change.judgement == GP_SLOWER && cost > limit)
            return gp_format("a step of %s is %s slower, which adds %s to the job's time, and the "
                             "limit is %g%%.",
                             phase->rows[GP_BEFORE]->name, GP_SHARE(phase->change.share),
                             GP_SHARE(cost), limit * 100);
    }
    return NULL;
}

static char *failure_of(const struct gp_comparison *comparison, double limit)
{
    const struct gp_analysis *after = comparison->sides[GP_AFTER];
    const struct gp_change *change = &comparison->overall;
    if (after->failure || gp_verdict_out_of_memory(after))
        return gp_format("the second run failed. %s", after->verdict->summary);
    if (change->share > limit && change->judgement != GP_NOISE)
        return gp_format("the %s is %s slower, and the limit is %g%%.",
                         gp_measure_words(comparison), GP_SHARE(change->share), limit * 100);
    return slower_phase(comparison, limit);
}

static char *doubt_of(const struct gp_comparison *comparison, double limit)
{
    const struct gp_change *change = &comparison->overall;
    if (comparison->measure != GP_BY_STEP)
        return gp_format(
            "it needs steps in both runs. Put an NVTX range named \"step\" around each step.");
    if (change->judgement == GP_UNJUDGED)
        return gp_format("it needs at least %d steady steps in each run. Record for longer.",
                         GP_FEWEST_REPEATS);
    if ((change->share > limit && change->share <= change->scatter) ||
        (change->scatter > MOST_HIDDEN && change->share + change->scatter > limit + MOST_HIDDEN))
        return gp_format("the %s changed by %s, but the steps vary so much that noise is about %s. "
                         "Record for longer.",
                         gp_measure_words(comparison), GP_CHANGE(change->share),
                         GP_SHARE(change->scatter));
    return NULL;
}

struct gp_gate gp_gate_of(const struct gp_comparison *comparison, double limit)
{
    char *reason = failure_of(comparison, limit);
    if (reason)
        return (struct gp_gate){GP_GATE_FAILED, reason};
    reason = doubt_of(comparison, limit);
    return (struct gp_gate){reason ? GP_GATE_CANNOT_JUDGE : GP_GATE_PASSED, reason};
}
