#include "rules/comparison/root_cause.h"

#include <math.h>

static gp_findings only_in(const gp_findings *these, const gp_findings *others)
{
    gp_findings list = {0};
    GP_EACH (finding, *these) {
        bool shared = false;
        GP_EACH (other, *others)
            shared |= !strcmp((*finding)->id, (*other)->id);
        if (!shared)
            *GP_ADD(list) = *finding;
    }
    return list;
}

static char *describe_change(const struct gp_comparison *comparison)
{
    const struct gp_change *change = &comparison->overall;
    bool several = comparison->phases.count > 1;
    char *text = gp_format("The %s%s%s went from %s to %s", gp_measure_words(comparison),
                           several ? " of " : "",
                           several ? comparison->phases.items->rows[GP_BEFORE]->name : "",
                           GP_TIME(change->ns[GP_BEFORE]), GP_TIME(change->ns[GP_AFTER]));
    if (change->judgement == GP_UNJUDGED)
        gp_append(&text, " (%s). There are too few repeats to separate that from noise.",
                  GP_CHANGE(change->share));
    else if (change->judgement == GP_NOISE)
        gp_append(&text, " (%s): no significant change. Run-to-run noise is about %s.",
                  GP_CHANGE(change->share), GP_SHARE(change->margin));
    else if (change->share < -0.25)
        gp_append(&text, " (%s): %.2f times as fast. Run-to-run noise is about %s.",
                  GP_CHANGE(change->share), 1 / (1 + change->share), GP_SHARE(change->margin));
    else
        gp_append(&text, " (%s): %s. Run-to-run noise is about %s.", GP_CHANGE(change->share),
                  gp_judgement_names[change->judgement], GP_SHARE(change->margin));
    return text;
}

static char *describe_source(const struct gp_comparison *comparison)
{
    const double *before = comparison->split_ns[GP_BEFORE], *after = comparison->split_ns[GP_AFTER];
    double sign = comparison->overall.share < 0 ? -1 : 1;
    int top = 0;
    for (int part = 0; part < GP_IDLE_END; part++)
        if (sign * (after[part] - before[part]) > sign * (after[top] - before[top]))
            top = part;
    if (comparison->overall.judgement == GP_NOISE || !(sign * (after[top] - before[top]) > 0))
        return NULL;
    return gp_format("The largest part of the change is %s%s, from %s to %s.",
                     top < GP_FIRST_IDLE ? "" : "idle time for ", gp_part_words[top],
                     GP_TIME(before[top]), GP_TIME(after[top]));
}

static char *describe_now(const struct gp_analysis *analysis, const gp_findings *findings)
{
    char *text = gp_format("%s", analysis->verdict->summary);
    if (!findings->count) {
        gp_append(&text, " No finding is left.");
        return text;
    }
    const struct gp_finding *top = findings->items[0];
    gp_append(&text, " The top finding: %s%s%s", top->title, top->site ? " at " : "",
              top->site ? top->site->text : "");
    gp_append(&text, ".");
    if (top->has_gain)
        gp_append(&text, " Predicted gain: %s", top->gain_note);
    return text;
}

struct gp_root_cause gp_root_cause_of(const struct gp_comparison *comparison)
{
    const gp_findings *before = &comparison->sides[GP_BEFORE]->findings,
                      *after = &comparison->sides[GP_AFTER]->findings;
    struct gp_root_cause cause = {
        .symptom = gp_format("%s", comparison->sides[GP_BEFORE]->verdict->summary),
        .change = describe_change(comparison),
        .source = describe_source(comparison),
        .now = describe_now(comparison->sides[GP_AFTER], after),
        .gone = only_in(before, after),
        .appeared = only_in(after, before),
    };
    const struct gp_finding *lead = cause.gone.count ? cause.gone.items[0]
                                    : before->count  ? before->items[0]
                                                     : NULL;
    cause.evidence = lead ? gp_format("%s", lead->evidence) : NULL;
    return cause;
}

void gp_root_cause_free(struct gp_root_cause *cause)
{
    void *owned[] = {cause->symptom, cause->evidence,   cause->change,        cause->source,
                     cause->now,     cause->gone.items, cause->appeared.items};
    for (size_t i = 0; i < GP_COUNT(owned); i++)
        free(owned[i]);
}
