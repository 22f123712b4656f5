#include "rules/finding.h"

#include "analysis/overhead.h"
#include "rules/verdict/blind_spots.h"
#include "rules/verdict/verdict.h"

#include <stdio.h>

/* A few waits in a step are for its result, and lie outside what would be captured. */
enum { MANY_WAITS = 10 };

/* A finding is placed at a line that has this much of its cost: by enum gp_scope. */
static const double leading_share[] = {
    [GP_OF_A_LINE] = 0.4, [GP_OF_A_PAIR] = 0.4, [GP_OF_THE_STEP] = 0.75};

static const char *next_bound(const struct gp_analysis *analysis, enum gp_part part, uint64_t ns)
{
    struct gp_split after = analysis->steady->split;
    for (; ns && after.parts[part]; part = gp_split_largest(&after, GP_FIRST_IDLE, GP_IDLE_END)) {
        uint64_t taken = GP_MIN(ns, after.parts[part]);
        after.parts[part] -= taken;
        ns -= taken;
    }
    return gp_class_names[gp_verdict_class(analysis, &after)];
}

struct gp_finding *gp_rule_propose(const struct gp_analysis *analysis, gp_finding_list *findings,
                                   const char *id, const char *title, enum gp_part part,
                                   uint64_t ns)
{
    if (!(gp_rule_share(analysis, ns) >= GP_WORTHWHILE) || gp_blind_spot_of(analysis))
        return NULL;
    struct gp_finding *finding = GP_ADD(*findings);
    *finding = (struct gp_finding){id,
                                   title,
                                   ns / analysis->devices.count,
                                   .basis = GP_MEASURED,
                                   .next = next_bound(analysis, part, ns),
                                   .part = part,
                                   .has_gain = true};
    return finding;
}

/* What a line calls directly can be read from it, so only a deeper stack is worth naming. */
static uint64_t stack_into_library(const struct gp_job *job, const struct gp_cost_total *total)
{
    const char *file = total->lines[0].site->file;
    if (!total->python || !file)
        return 0;
    const struct gp_site *inner = gp_catalog_get(job->catalog, GP_KIND_site, total->python);
    const struct gp_site *caller = gp_catalog_get(job->catalog, GP_KIND_site, inner->caller);
    return strcmp(gp_text(job, inner->file), file) != 0 &&
                   strcmp(gp_text(job, caller->file), file) != 0
               ? total->python
               : 0;
}

static void list_lines(const struct gp_analysis *analysis, struct gp_finding *finding,
                       const struct gp_cost_total *total, uint64_t whole, double gain, size_t first)
{
    bool follows = whole == total->users_ns;
    size_t at = first;
    for (; at < GP_COUNT(total->lines) && gain * gp_ratio(total->lines[at].ns, whole) >= 0.01; at++)
        gp_append(&finding->evidence, "%s %s%s at %s",
                  at > first ? ","
                  : first    ? " Not in this gain:"
                             : " By line:",
                  GP_SHARE(gain * gp_ratio(total->lines[at].ns, whole)),
                  at > first ? "" : " of the time", total->lines[at].site->text);
    if (at > first)
        gp_append(&finding->evidence, ".");
    double in_library = gp_ratio(total->library_ns, total->library_ns + total->users_ns);
    if (in_library >= 0.1)
        gp_append(
            &finding->evidence, " %s of this finding's cost is on a library's own thread%s%s.",
            GP_SHARE(in_library), gp_rule_is_python(analysis) ? ", such as the backward pass" : "",
            follows ? ", and is included" : "");
}

/* Stacks are sampled, so the part of a cost that has none is shared out like the rest. */
void gp_rule_locate_in(const struct gp_analysis *analysis, struct gp_finding *finding,
                       const struct gp_cost_total *total, enum gp_scope scope)
{
    bool follows = scope == GP_OF_THE_STEP && total->users_ns >= total->library_ns / 4;
    uint64_t whole = total->users_ns + (follows ? 0 : total->library_ns);
    double share = gp_ratio(total->lines[0].ns, whole),
           gain = gp_rule_share(analysis, finding->gain_ns * analysis->devices.count);
    finding->example = total->example;
    size_t lines = 0; /* that the gain is of */
    if (share >= leading_share[scope] && (share > 0.9 || gain * share >= GP_WORTHWHILE)) {
        finding->site = total->lines[0].site;
        finding->python = stack_into_library(analysis->job, total);
        lines = 1;
        if (scope == GP_OF_A_PAIR && total->lines[1].ns > whole / 20) {
            share += gp_ratio(total->lines[lines++].ns, whole);
            gp_append(&finding->evidence,
                      " The gain includes the matching allocation or free at %s.",
                      total->lines[1].site->text);
        }
        finding->gain_ns = gp_round_down((double)finding->gain_ns * share);
        finding->next = share >= leading_share[GP_OF_THE_STEP] ? finding->next : NULL;
    }
    list_lines(analysis, finding, total, whole, gain, lines);
}

const struct gp_call_site *gp_rule_users_line(const struct gp_call_site *site)
{
    return site && !site->of_library ? site : NULL;
}

struct gp_words gp_rule_rate(const struct gp_analysis *analysis, uint64_t count)
{
    bool steps = analysis->steps->times.count;
    double unit = steps ? gp_distribution_mean(&analysis->steps->times) : (double)GP_SECOND;
    double rate = gp_rule_share(analysis, count) * unit;
    struct gp_words words;
    /* A rate for each second would overstate a count that took less than one. */
    if (rate >= 0.95 && rate < 1e18 && (steps || rate <= (double)count))
        snprintf(words.text, sizeof words.text, "%.26s per %s",
                 GP_NUMBER(gp_round_down(rate + 0.5)), steps ? "step" : "second");
    else
        snprintf(words.text, sizeof words.text, "%.26s in total", GP_NUMBER(count));
    return words;
}

const char *gp_rule_ceiling(const struct gp_kernel_row *row)
{
    if (row->basis != GP_MEASURED)
        return NULL;
    return gp_class_names[row->sm_throughput > row->memory_throughput ? GP_CLASS_COMPUTE
                                                                      : GP_CLASS_BANDWIDTH];
}

/* Launches keep their shapes only where they repeat the sizes of an inspected step. */
bool gp_rule_shapes_vary(const struct gp_analysis *analysis)
{
    uint64_t calls = 0, unseen = 0;
    GP_EACH (row, analysis->operators) {
        GP_EACH (time, (*row)->times) {
            /* Work that no inspected step had says nothing of that. */
            if ((*time)->ns_by[GP_BY_OTHER_LAUNCH] > (*time)->ns / 2)
                continue;
            calls += (*time)->calls;
            unseen += (*row)->input_shapes ? 0 : (*time)->calls;
        }
    }
    return analysis->job->processes.items[0]->inspections.count && unseen > calls / 3 * 2;
}

const char *gp_rule_graph_advice(const struct gp_analysis *analysis)
{
    if (gp_graph_share(analysis) >= 0.1)
        return "The job already replays CUDA graphs, and these launches are outside them. Move "
               "that code into the captured or compiled part, or fuse its kernels.";
    if (gp_rule_shapes_vary(analysis))
        return "Tensor shapes seem to vary between steps, and a CUDA graph needs fixed ones. Pad "
               "inputs to a few sizes and use torch.compile(mode=\"reduce-overhead\"), or launch "
               "fewer kernels with torch.compile(dynamic=True) or a larger batch.";
    double waits = gp_ratio(analysis->costs[GP_COST_SYNC_WAIT].count, analysis->steps->times.count);
    if (gp_rule_is_python(analysis) && waits > MANY_WAITS)
        return "A CUDA graph cannot contain a wait for the GPU, and each step has many (--view "
               "calls). Unless you can remove them, capture only the modules between them, with "
               "torch.compile(mode=\"reduce-overhead\") or "
               "torch.cuda.make_graphed_callables. Otherwise give each launch more work, with a "
               "larger batch or by fusing kernels.";
    return gp_rule_is_python(analysis)
               ? "If tensor shapes are fixed, replay the step as a CUDA graph, with "
                 "torch.compile(mode=\"reduce-overhead\") or torch.cuda.graph. Otherwise give each "
                 "launch more work, with a larger batch or by fusing kernels."
               : "Capture the launches in a CUDA graph and replay it, or fuse the kernels into "
                 "fewer, larger ones.";
}

bool gp_rule_kernels_overlap(const struct gp_analysis *analysis)
{
    const struct gp_steady_row *steady = analysis->steady;
    return steady->kernel_ns - steady->bound_ns[GP_BOUND_COMMUNICATION] >
           steady->split.parts[GP_PART_COMPUTE] / 4 * 5;
}

bool gp_rule_is_python(const struct gp_analysis *analysis)
{
    return gp_process_meta(analysis->job, analysis->job->processes.items[0], "python");
}
