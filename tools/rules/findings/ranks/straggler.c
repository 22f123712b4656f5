/* GPUs sit in collectives waiting for one that comes late. */
#include "rules/finding.h"
#include "rules/ranks/straggler_words.h"

/* `finding` is the one that the cause has of its own. */
static const struct {
    const char *finding, *advice;
} causes[] = {
    [GP_LATE_UNEXPLAINED] = {NULL, "Read that rank's trace alone, and check its CPU binding and "
                                   "what else runs on its host."},
    [GP_LATE_INPUT] = {"input-bound", "Check that rank's share of the data, its disk and its "
                                      "loader's workers."},
    [GP_LATE_BLOCKED] = {"host-blocked", "Move that wait out of the step, or to another thread."},
    [GP_LATE_HOST] = {"host-bound", "Move that work to another thread or process, or share it "
                                    "among the ranks. If every rank does it, check this one's CPU "
                                    "binding."},
    [GP_LATE_COMPILING] = {"compile-in-loop", "Pad its inputs to a few shapes, and warm those up."},
    [GP_LATE_COPIES] = {NULL, "Check its PCIe link and its NUMA binding, and pin its memory."},
    [GP_LATE_PHASE] = {NULL,
                       "Share that phase's work among the ranks, or do it in the background."},
    [GP_LATE_LARGER_BATCH] = {NULL,
                              "Give every rank the same amount of work: balance batches by "
                              "tokens, and not by samples. For experts, balance the routing."},
    [GP_LATE_MORE_KERNELS] = {NULL, "Balance the work across the ranks. In a pipeline, move layers "
                                    "from this stage to the others."},
    [GP_LATE_THROTTLED] = {"throttled", "Check that GPU's cooling and its power limit, or take its "
                                        "host out of the job."},
    [GP_LATE_SLOWER_GPU] = {NULL, "Its inputs may be larger than its grids show. If they are not, "
                                  "look for another process on that GPU, and try the job without "
                                  "its host."},
};

static uint64_t exposed_waiting(const struct gp_device_row *device)
{
    return GP_MIN(device->communication.steady.exposed_waiting_ns,
                  device->steady_split_ns.parts[GP_PART_COMMUNICATION]);
}

/* A pipeline's bubble is no straggler's doing. With one, it is what that stage itself waits. */
static uint64_t gain_on(const struct gp_device_row *device, const struct gp_device_row *late)
{
    uint64_t ns = exposed_waiting(device), bubble = device->communication.steady.bubble_ns;
    return ns - GP_MIN(ns, late ? GP_MIN(bubble, late->communication.steady.bubble_ns) : bubble);
}

/* One cause makes one finding. If the other ranks have that cause too, its own finding stays. */
static void absorb_cause(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    const struct gp_communication_row *all = analysis->communication;
    const char *id = causes[all->cause].finding;
    struct gp_finding *straggler = &findings->items[findings->count - 1];
    if (!id || (all->lateness.cost && all->cause_ns < analysis->costs[all->lateness.cost].ns / 2))
        return;
    GP_EACH (other, *findings) {
        if (strcmp(other->id, id) != 0)
            continue;
        if (all->cause == GP_LATE_BLOCKED || all->cause == GP_LATE_COMPILING) {
            free(straggler->advice);
            straggler->advice = other->advice;
        } else {
            free(other->advice);
        }
        free(other->evidence);
        free(other->changes.items);
        memmove(other, other + 1, (size_t)(straggler - other) * sizeof *other);
        findings->count--;
        return;
    }
}

void gp_rule_straggler(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    const struct gp_communication_row *job = analysis->communication;
    const struct gp_communication *all = &job->steady;
    const struct gp_device_row *late = job->straggler ? gp_device_row_of(analysis, job->straggler)
                                                      : NULL,
                               *waiter = NULL;
    uint64_t gain = 0;
    /* Were nobody late, the job would go at the pace of the GPU that now waits most. */
    GP_EACH (device, analysis->devices) {
        if (gain_on(*device, late) > gain) {
            gain = gain_on(*device, late);
            waiter = *device;
        }
    }
    struct gp_finding *finding =
        waiter ? gp_rule_propose(analysis, findings, "straggler",
                                 late ? "Ranks wait for a straggler" : "Ranks wait for one another",
                                 GP_PART_COMMUNICATION, gain * analysis->devices.count)
               : NULL;
    if (!finding)
        return;
    gp_rule_expect(finding, (struct gp_step_change){GP_TARGET_STRAGGLERS, {1, 1, 1}});
    finding->example = waiter->communication.steady.longest_wait;
    finding->evidence = gp_format(
        "%s of the time in collectives is spent waiting for the last rank, not moving data. ",
        GP_SHARE(gp_ratio(all->waiting_ns, all->kernel_ns)));
    if (!late) {
        gp_append(&finding->evidence, "No single GPU is always late.");
        finding->advice = gp_format(
            "The late rank changes from step to step. Balance the batches (bucket by length), and "
            "make all ranks run garbage collection and logging in the same steps.");
        return;
    }
    gp_append(&finding->evidence, "%s of that is for %s.", GP_SHARE(job->straggler_share),
              gp_gpu_words(analysis, late->gpu).text);
    gp_append_lateness(analysis, &finding->evidence);
    gp_append_match_caveat(analysis, &finding->evidence);
    finding->basis = gp_waiting_is_partial(analysis) ? GP_INFERRED : GP_MEASURED;
    finding->site = gp_rule_users_line(job->lateness.site);
    finding->advice = gp_format("%s", causes[job->cause].advice);
    absorb_cause(analysis, findings);
}
