#include "rules/verdict/verdict.h"

#include "analysis/kernels/bounds.h"
#include "analysis/kernels/green_contexts.h"
#include "analysis/overhead.h"
#include "analysis/prediction/prediction.h"
#include "base/text.h"
#include "rules/idle_causes.h"
#include "rules/kernels/kernel_signs.h"
#include "rules/kernels/waste_words.h"
#include "rules/ranks/straggler_words.h"
#include "rules/ranks/stuck_words.h"
#include "rules/verdict/blind_spots.h"
#include "tables/kernels/words.h"

#include <ctype.h>
#include <math.h>

/* From this share of its time on, a GPU that is more idle than it is copying is waiting. */
#define IDLE_FORK 0.3

/* From this share of its time in exposed copies, a GPU that is not waiting is bound by them. */
#define TRANSFER_FORK 0.3

/* A verdict on the kernels also names idle time from this share on. */
#define NOTABLE 0.1

/* From this share of the time in exposed collectives, the job is bound by them. They count as busy,
 * so it may be so long before they outweigh the kernels. */
#define COMMUNICATION_FORK 0.2

struct kernel_votes {
    uint64_t ns[GP_CLASS_LATENCY + 1], measured_ns[GP_CLASS_LATENCY + 1];
    enum gp_class winner;
    double sm_active, dram; /* while kernels run, if NVML's readings decided the vote */
};

static enum gp_class class_of_kernel(const struct gp_kernel_row *row)
{
    switch (row->bound) {
    case GP_BOUND_COMPUTE:
        return GP_CLASS_COMPUTE;
    case GP_BOUND_BANDWIDTH:
        return GP_CLASS_BANDWIDTH;
    case GP_BOUND_BALANCED:
        return row->sm_throughput > row->memory_throughput ? GP_CLASS_COMPUTE : GP_CLASS_BANDWIDTH;
    case GP_BOUND_LATENCY:
        return GP_CLASS_LATENCY;
    default:
        return GP_CLASS_UNKNOWN;
    }
}

/* Kernels that leave the SMs idle for much of their own time, and DRAM too, are at no ceiling. */
static void vote_by_readings(const struct gp_analysis *analysis, struct kernel_votes *votes)
{
    if (analysis->devices.count != 1 || !gp_options_take_whole_gpus(&analysis->job->options))
        return;
    /* NVML's shares are of the whole GPU. */
    GP_EACH (row, analysis->steady_kernels)
        if (gp_has_part_of_gpu(analysis, *row))
            return;
    const struct gp_readings *readings = &analysis->devices.items[0]->readings;
    double share = gp_part_share(&analysis->steady->split, GP_PART_COMPUTE);
    double active = gp_mean_of(readings->sm_active) / share,
           dram = gp_mean_of(readings->dram) / share;
    if (active > 0 && active < GP_FAR_FROM_CEILING && dram < GP_FAR_FROM_CEILING) {
        votes->winner = GP_CLASS_LATENCY;
        votes->sm_active = active;
        votes->dram = dram;
    }
}

static struct kernel_votes count_votes(const struct gp_analysis *analysis)
{
    struct kernel_votes votes = {0};
    GP_EACH (row, analysis->kernels) {
        if ((*row)->type->communicates)
            continue;
        votes.ns[class_of_kernel(*row)] += (*row)->steady_ns;
        votes.measured_ns[class_of_kernel(*row)] +=
            (*row)->basis == GP_MEASURED ? (*row)->steady_ns : 0;
    }
    for (enum gp_class class = 0; class <= GP_CLASS_LATENCY; class ++)
        if (votes.ns[class] > votes.ns[votes.winner])
            votes.winner = class;
    if (votes.winner == GP_CLASS_UNKNOWN)
        vote_by_readings(analysis, &votes);
    return votes;
}

static bool is_waiting(const struct gp_split *split)
{
    return gp_idle_share(split) >= IDLE_FORK &&
           GP_IDLE(split) >=
               GP_MAX(split->parts[GP_PART_COPIES], split->parts[GP_PART_COMMUNICATION]);
}

enum gp_class gp_verdict_class(const struct gp_analysis *analysis, const struct gp_split *split)
{
    const uint64_t *parts = split->parts;
    if (is_waiting(split)) {
        enum gp_part cause = gp_split_largest(split, GP_FIRST_IDLE, GP_IDLE_END);
        /* What the job would have done without the inspection is not on record. */
        if (cause == GP_IDLE_PROFILER && gp_inspected_share(analysis->job) >= GP_MUCH_INSPECTED)
            return GP_CLASS_UNKNOWN;
        return cause >= GP_IDLE_QUEUED                             ? GP_CLASS_UNKNOWN
               : cause == GP_IDLE_HOST || cause == GP_IDLE_BLOCKED ? GP_CLASS_HOST
                                                                   : GP_CLASS_OVERHEAD;
    }
    enum gp_part largest = gp_split_largest(split, 0, GP_FIRST_IDLE);
    if (gp_part_share(split, GP_PART_COPIES) >= TRANSFER_FORK)
        largest = GP_PART_COPIES;
    if (gp_ratio(parts[GP_PART_COMMUNICATION], GP_OBSERVED(split)) >= COMMUNICATION_FORK &&
        parts[GP_PART_COMMUNICATION] > parts[GP_PART_COPIES])
        largest = GP_PART_COMMUNICATION;
    return largest == GP_PART_COPIES          ? GP_CLASS_TRANSFER
           : largest == GP_PART_COMMUNICATION ? GP_CLASS_COMMUNICATION
                                              : count_votes(analysis).winner;
}

const struct gp_device_row *gp_verdict_out_of_memory(const struct gp_analysis *analysis)
{
    GP_EACH (process, analysis->processes)
        GP_EACH (device, (*process)->devices)
            if (*device && (*device)->memory.fatal)
                return *device;
    return NULL;
}

static char *explain_no_operations(const struct gp_analysis *analysis)
{
    GP_EACH (process, analysis->job->processes) {
        const char *why = gp_process_notice(analysis->job, *process, "tracing");
        if (why)
            return gp_format("Nothing is known about the GPU, because %s", why);
    }
    if (analysis->job->options.live_window)
        return gp_format("No GPU work was recorded in %s: %s.", GP_TIME(analysis->summary->wall_ns),
                         analysis->trust->paused_ns ? "capture was paused"
                                                    : "none ran, or a kernel is still running");
    if (gp_options_narrow(&analysis->job->options))
        return gp_format("The selected part of the trace has no GPU work.");
    if (analysis->trust->without_end)
        return gp_format(
            "Capture stopped before the graphs that it saw had finished, so their times are lost. "
            "Synchronise before stopping it, or capture more replays.");
    if (analysis->trust->launches || analysis->trust->untimed)
        return gp_format(
            "Work was launched, but no timed operation was recorded, so nothing is known about the "
            "GPU. A kernel may have hung or faulted, or another profiler may hold the records.");
    if (analysis->trust->paused_ns && !analysis->regions.count)
        return gp_format(
            "Nothing was recorded. Capture was never on, or no work ran while it was on.");
    if (analysis->regions.count)
        return gp_format("No GPU work was recorded; the trace has the host's NVTX ranges only.");
    return gp_format("No GPU work and no NVTX range was recorded.");
}

/* Where the first finding is not the plain reading of the split, this leads from one to the other.
 */
static bool explain_cause(const struct gp_analysis *analysis, char **text)
{
    static const char *const words[GP_CAUSE_COUNT] = {
        [GP_CAUSE_INPUT] = "waiting for input",
        [GP_CAUSE_COMPILING] = "compiling and loading kernels",
        [GP_CAUSE_POOL] = "a memory pool that keeps releasing its memory",
        [GP_CAUSE_LAUNCH] = "launches and the framework's code between them",
        [GP_CAUSE_SYNC] = "synchronisation, which keeps the host from queueing work ahead"};
    struct gp_idle_causes causes = gp_idle_causes_of(analysis);
    enum gp_cause cause = gp_largest_cause(&causes);
    uint64_t idle = GP_IDLE(&analysis->steady->split);
    bool plain = cause == GP_CAUSE_LAUNCH && analysis->costs[GP_COST_DISPATCH].ns < idle / 10;
    if (!words[cause] || plain || causes.ns[cause] < idle / 3)
        return false;
    gp_append(text, " %s of the idle time comes from %s.",
              causes.ns[cause] >= idle / 10 * 9 ? "Nearly all"
                                                : GP_SHARE(gp_ratio(causes.ns[cause], idle)),
              words[cause]);
    return true;
}

static char *explain_idle(const struct gp_analysis *analysis, const struct gp_split *split)
{
    enum gp_part cause = gp_split_largest(split, GP_FIRST_IDLE, GP_IDLE_END);
    char *text =
        gp_format("The GPU is idle %s of the time. The largest part is %s (%s of the time).",
                  GP_SHARE(gp_idle_share(split)), gp_part_words[cause],
                  GP_SHARE(gp_part_share(split, cause)));
    if (explain_cause(analysis, &text))
        return text;
    uint64_t operations = analysis->steady->operations;
    bool between_nodes =
        gp_graph_share(analysis) > 0.5 &&
        analysis->trust->node_ns < split->parts[GP_IDLE_LAUNCH] / 2 &&
        analysis->costs[GP_COST_EAGER_LAUNCH].ns < split->parts[GP_IDLE_LAUNCH] / 2;
    if (cause == GP_IDLE_LAUNCH && operations)
        gp_append(
            &text, " A kernel or copy takes %s on average%s.",
            GP_TIME(gp_ratio(GP_BUSY(split), operations)),
            between_nodes
                ? ", so the gaps matter even in a CUDA graph. Only fusing kernels removes them"
                : "");
    if (cause == GP_IDLE_HOST && !analysis->threads_were_sampled)
        gp_append(
            &text,
            " The host's threads were not sampled, so the host may have been waiting instead.");
    if (cause == GP_IDLE_QUEUED)
        gp_append(&text, " The work was waiting for something outside this trace, such as another "
                         "process on the GPU or an event from another GPU.");
    return text;
}

/* nvidia-smi calls a GPU fully used as soon as any kernel runs on any SM. */
static void explain_hollow_utilisation(const struct gp_analysis *analysis, char **text)
{
    const struct gp_readings *readings = &analysis->devices.items[0]->readings;
    double power = gp_mean_of(readings->power_w) / gp_mean_of(readings->limit_w);
    double active = gp_mean_of(readings->sm_active), occupancy = gp_mean_of(readings->occupancy);
    if (!(gp_mean_of(readings->utilisation) >= 0.9) ||
        !(isnan(active) ? power < 0.5 : active < 0.5 || occupancy < 0.1))
        return;
    gp_append(text,
              " GPU-Util reads %s, but the kernels have too little parallelism to fill the GPU:",
              GP_SHARE(gp_mean_of(readings->utilisation)));
    if (!isnan(active))
        gp_append(text, " %s of the SMs and %s of the warp slots are active%s", GP_SHARE(active),
                  GP_SHARE(occupancy), isnan(power) ? "." : ", and");
    if (!isnan(power))
        gp_append(text, " it draws %s of its power limit.", GP_SHARE(power));
}

/* What the largest kernel of the winning class shows, beyond its bound. */
static void explain_largest(const struct gp_analysis *analysis, const struct gp_kernel_row *top,
                            struct gp_verdict_row *verdict)
{
    enum gp_class class = class_of_kernel(top);
    bool compute = class == GP_CLASS_COMPUTE;
    char **text = &verdict->summary;
    const char *it = compute                       ? "The largest compute-bound kernel"
                     : class == GP_CLASS_BANDWIDTH ? "The largest bandwidth-bound kernel"
                                                   : "The largest latency-bound kernel";
    if (top->basis == GP_MEASURED && class != GP_CLASS_LATENCY) {
        gp_append(text, " %s has %s at %s of peak.", it,
                  compute ? gp_sm_unit_words(top->sm_unit) : top->memory_unit,
                  GP_SHARE(compute ? top->sm_throughput : top->memory_throughput));
        it = "That kernel";
    }
    if (gp_has_part_of_gpu(analysis, top)) {
        gp_append(
            text,
            " %s runs in a context with %s of the GPU's %s SMs, so only those count for its peak.",
            it, GP_NUMBER(top->counters->gpu->limits.sms),
            GP_NUMBER(gp_device_row_of(analysis, top->counters->gpu)->gpu->limits.sms));
    } else if (gp_latency_may_be_dram(top)) {
        verdict->basis = GP_INFERRED;
        gp_append(text, " This chip's counters do not include DRAM, so those kernels may be bound "
                        "by memory bandwidth instead.");
    } else if (class == GP_CLASS_LATENCY) {
        explain_hollow_utilisation(analysis, text);
    } else if (top->traffic.waste) {
        char *waste = gp_waste_evidence(top);
        gp_append(text, " Much of that is wasted: the kernel %s.", waste);
        free(waste);
    } else if (gp_wastes_traffic(top)) {
        gp_append(text, " Its DRAM use is only %s, so that cache traffic is probably wasted.",
                  GP_SHARE(top->metrics.of[GP_METRIC_dram]));
    } else if (gp_is_slow_product(top)) {
        gp_append(text, " %s multiplies in FP32, without the tensor cores.", it);
    } else if (gp_is_tf32_product(top)) {
        gp_append(text, " %s multiplies in TF32.", it);
    } else if (compute && top->basis == GP_MEASURED && !strcmp(top->sm_unit, "issue")) {
        gp_append(text, " That counts every instruction, so index calculations or inactive threads "
                        "may be the cause.");
    }
}

static const char *limit_words(enum gp_class class)
{
    return class == GP_CLASS_BANDWIDTH ? "memory bandwidth" : gp_class_names[class];
}

static void explain_kernels(const struct gp_analysis *analysis, const struct gp_split *split,
                            struct gp_verdict_row *verdict)
{
    struct kernel_votes votes = count_votes(analysis);
    enum gp_class class = votes.winner;
    uint64_t total =
        analysis->steady->kernel_ns - analysis->steady->bound_ns[GP_BOUND_COMMUNICATION];
    char **text = &verdict->summary;
    *text = gp_format("The GPU is busy %s of the time.", GP_SHARE(gp_busy_share(split)));
    if (class == GP_CLASS_UNKNOWN) {
        verdict->basis = GP_NO_BASIS;
        gp_append(text, " The bound of %s of kernel time is not known without counter samples.",
                  GP_SHARE(gp_ratio(votes.ns[class], total)));
        return;
    }
    if (votes.sm_active > 0) {
        verdict->basis = GP_INFERRED;
        gp_append(text,
                  " Its kernels seem bound by latency: while they run, NVML shows only %s of the "
                  "SMs active and DRAM at %s of peak.",
                  GP_SHARE(votes.sm_active), GP_SHARE(votes.dram));
        return;
    }
    verdict->basis = votes.measured_ns[class] >= votes.ns[class] / 2 ? GP_MEASURED : GP_INFERRED;
    gp_append(text, "%s %s of kernel time is bound by %s",
              votes.ns[class] < total / 5 * 2 ? " No single bound dominates:" : "",
              GP_SHARE(gp_ratio(votes.ns[class], total)), limit_words(class));
    for (enum gp_class other = GP_CLASS_COMPUTE; other <= GP_CLASS_LATENCY; other++)
        if (other != class && votes.ns[other] > total / 5)
            gp_append(text, ", %s by %s", GP_SHARE(gp_ratio(votes.ns[other], total)),
                      limit_words(other));
    gp_append(text, ".");

    const struct gp_kernel_row *top = NULL;
    GP_EACH (row, analysis->kernels)
        if (class_of_kernel(*row) == class && (!top || (*row)->steady_ns > top->steady_ns))
            top = *row;
    if (top)
        explain_largest(analysis, top, verdict);
}

static void explain_communication(const struct gp_analysis *analysis, char **text)
{
    const struct gp_split *split = &analysis->steady->split;
    const struct gp_communication *all = &analysis->communication->steady;
    double busy = gp_busy_share(split);
    if (busy >= 0.85)
        gp_append(
            text,
            " GPU-Util would show it %s busy, but it computes only in bursts between collectives.",
            GP_SHARE(busy));
    const struct gp_gpu *straggler = analysis->communication->straggler;
    const char *cause = gp_late_cause_words(analysis->communication->cause);
    if (!straggler || all->waiting_ns < all->kernel_ns / 10)
        return;
    gp_append(text, " The straggler is %s%s%s.", gp_gpu_words(analysis, straggler).text,
              cause ? ": " : "", cause ? cause : "");
    gp_append_match_caveat(analysis, text);
}

static char *explain_failure(const struct gp_analysis *analysis,
                             const struct gp_incident_row *incident)
{
    const struct gp_unfinished *kernel = incident->unfinished.items;
    struct gp_words who = gp_process_words(analysis, incident->process);
    if (incident->kind == GP_HANG)
        return gp_format("The GPU seems to have hung: `%s`, on %sstream %u, had not finished %s "
                         "after it could start, and was never seen to finish.",
                         kernel->name, who.text, (unsigned)kernel->key.id,
                         GP_TIME(kernel->given_up_ns - kernel->earliest_start_ns));
    char *text = gp_format("The GPU faulted: %s%s%s reported %s.", who.text, *who.text ? "in " : "",
                           gp_text(analysis->job, incident->call), incident->error_text);
    if (incident->paused)
        gp_append(&text, " Capture was off for some of the time since the last synchronisation, so "
                         "not every kernel in flight is known.");
    else if (kernel)
        gp_append(&text, " The %s kernel in flight was `%s`.",
                  incident->unfinished.count > 1 ? "newest" : "only", kernel->name);
    return text;
}

static void judge_split(const struct gp_analysis *analysis, const struct gp_split *split,
                        struct gp_verdict_row *verdict)
{
    verdict->class = gp_verdict_class(analysis, split);
    verdict->basis = GP_MEASURED;
    if (is_waiting(split)) {
        verdict->summary = explain_idle(analysis, split);
    } else if (analysis->costs[GP_COST_MIGRATION].ns > GP_BUSY(split) / 2) {
        verdict->class = GP_CLASS_TRANSFER;
        verdict->summary =
            gp_format("The GPU is busy %s of the time, but unified memory migrates during %s of "
                      "that, and kernels wait for the pages that they touch.",
                      GP_SHARE(gp_busy_share(split)),
                      GP_SHARE(gp_ratio(analysis->costs[GP_COST_MIGRATION].ns, GP_BUSY(split))));
    } else if (verdict->class == GP_CLASS_TRANSFER || verdict->class == GP_CLASS_COMMUNICATION) {
        enum gp_part part =
            verdict->class == GP_CLASS_TRANSFER ? GP_PART_COPIES : GP_PART_COMMUNICATION;
        verdict->summary = gp_format("The GPU spends %s of the time on %s that do not overlap with "
                                     "computation, and %s computing.",
                                     GP_SHARE(gp_part_share(split, part)),
                                     part == GP_PART_COPIES ? "copies" : "collectives",
                                     GP_SHARE(gp_part_share(split, GP_PART_COMPUTE)));
        if (part == GP_PART_COMMUNICATION)
            explain_communication(analysis, &verdict->summary);
    } else {
        explain_kernels(analysis, split, verdict);
        enum gp_part cause = gp_split_largest(split, GP_FIRST_IDLE, GP_IDLE_END);
        if (gp_idle_share(split) >= NOTABLE)
            gp_append(&verdict->summary,
                      " The largest part of the idle time is %s (%s of the time).",
                      gp_part_words[cause], GP_SHARE(gp_part_share(split, cause)));
    }
}

char *gp_verdict_lead_in(const char *words, const char *summary)
{
    bool runs_on = gp_text_starts(summary, "The ") || gp_text_starts(summary, "Without ");
    return runs_on ? gp_format("%s, %c%s", words, tolower((unsigned char)*summary), summary + 1)
                   : gp_format("%s: %s", words, summary);
}

/* The measured shares are given unless tracing changed the answer. */
static void judge_untraced(const struct gp_analysis *analysis, struct gp_verdict_row *verdict)
{
    const struct gp_split *traced = &analysis->steady->split,
                          untraced = gp_untraced_split(analysis);
    double overhead = analysis->trust->overhead_share;
    bool differs = gp_verdict_class(analysis, &untraced) != gp_verdict_class(analysis, traced);
    judge_split(analysis, differs ? &untraced : traced, verdict);
    if (differs) {
        char *summary = gp_verdict_lead_in("Without tracing", verdict->summary);
        gp_append(&summary, " As traced, the GPU is idle %s of the time.",
                  GP_SHARE(gp_idle_share(traced)));
        free(verdict->summary);
        verdict->summary = summary;
        verdict->basis = GP_INFERRED;
    }
    if (overhead >= NOTABLE)
        gp_append(&verdict->summary, " Tracing itself probably adds %s of the idle time.",
                  overhead >= 0.9 * gp_idle_share(traced)
                      ? "nearly all"
                      : GP_SHARE(overhead / gp_idle_share(traced)));
    if (verdict->class == GP_CLASS_UNKNOWN)
        verdict->basis = GP_NO_BASIS;
}

static bool is_of_class(enum gp_part part, enum gp_class class)
{
    switch (part) {
    case GP_PART_COMPUTE:
        return class >= GP_CLASS_COMPUTE;
    case GP_PART_COMMUNICATION:
        return class == GP_CLASS_COMMUNICATION;
    case GP_PART_COPIES:
        return class == GP_CLASS_TRANSFER;
    default: /* A verdict on the kernels names the idle time too. */
        return class >= GP_CLASS_COMPUTE ||
               class == (part == GP_IDLE_HOST || part == GP_IDLE_BLOCKED ? GP_CLASS_HOST
                                                                         : GP_CLASS_OVERHEAD);
    }
}

void gp_verdict_point_at_finding(struct gp_analysis *analysis)
{
    struct gp_verdict_row *verdict = analysis->verdict;
    const struct gp_finding *first = analysis->findings.count ? analysis->findings.items[0] : NULL;
    if (!first || !first->has_gain || verdict->class == GP_CLASS_UNKNOWN ||
        is_of_class(first->part, verdict->class))
        return;
    verdict->summary =
        gp_pool_keep(&analysis->pool, gp_format("%s The finding with the largest gain is \"%s\".",
                                                verdict->summary, first->title));
}

struct gp_verdict_row gp_verdict_of(const struct gp_analysis *analysis)
{
    /* A failure heads the report, and not each of its phases. */
    bool heads = analysis->focus == analysis->job->focus;
    const struct gp_device_row *full = heads ? gp_verdict_out_of_memory(analysis) : NULL;
    enum gp_blind_spot blind = gp_blind_spot_of(analysis);
    struct gp_verdict_row verdict = {0};
    const struct gp_stuck_row *stuck = gp_hung_collective(analysis);
    /* A rank that ran out of memory is why the others wait. */
    if (stuck && (!full || analysis->failure)) {
        verdict.failure = GP_HANG;
        verdict.summary = gp_stuck_summary(analysis, stuck);
    } else if (analysis->failure && heads) {
        verdict.failure = analysis->failure->kind;
        verdict.summary = explain_failure(analysis, analysis->failure);
    } else if (full) {
        verdict = (struct gp_verdict_row){
            GP_CLASS_CAPACITY, GP_MEASURED,
            gp_format("The job ran out of GPU memory, holding %s of the GPU's %s.",
                      GP_SIZE(full->memory.last_failure.live),
                      GP_SIZE(full->memory.capacity_bytes))};
    } else if (!GP_BUSY(&analysis->steady->split)) {
        verdict.summary = explain_no_operations(analysis);
    } else if (blind) {
        verdict.summary = gp_blind_spot_words(analysis, blind);
    } else {
        judge_untraced(analysis, &verdict);
    }
    return verdict;
}
