#include "rules/verdict/blind_spots.h"

/* From this share of a phase on, work that has no records hides what bounds it. */
#define MUCH_UNSEEN 0.2

static uint64_t given_up_ns(const struct gp_analysis *analysis)
{
    uint64_t ns = 0;
    GP_EACH (incident, analysis->incidents)
        GP_EACH (kernel, (*incident)->unfinished)
            if (kernel->leads && (*incident)->kind != GP_FAULT)
                ns += gp_overlap(kernel->earliest_start_ns, kernel->given_up_ns,
                                 analysis->job->from, analysis->job->to);
    return ns;
}

static double unseen_share(const struct gp_analysis *analysis)
{
    uint64_t ns = analysis->costs[GP_COST_UNSEEN].ns;
    return gp_ratio(ns, ns + GP_OBSERVED(&analysis->steady->split));
}

enum gp_blind_spot gp_blind_spot_of(const struct gp_analysis *analysis)
{
    const struct gp_trust_row *trust = analysis->trust;
    uint64_t observed = GP_OBSERVED(&analysis->whole);
    if (given_up_ns(analysis) > observed ||
        (analysis->failure && trust->untimed > trust->kernels / 2))
        return GP_TIMES_GIVEN_UP;
    if (trust->unfinished_ns > observed || trust->unfinished_launches > trust->kernels)
        return GP_STOPS_MID_WORK;
    return unseen_share(analysis) >= MUCH_UNSEEN || trust->unseen_ns > observed ? GP_UNSEEN_WORK
                                                                                : GP_SEES_ENOUGH;
}

const char *gp_unseen_work_source(const struct gp_analysis *analysis)
{
    uint64_t processes = 0;
    GP_EACH (device, analysis->devices)
        processes = GP_MAX(processes, (*device)->readings.processes);
    if (!analysis->costs[GP_COST_UNSEEN].ns && processes <= 1)
        return "That work may be launched from the device, or CUPTI may have stopped. If the "
               "program samples with CUPTI itself, set GPUPROBE_COUNTERS=off.";
    return processes == 1 ? "NVML lists no other process, so that work is probably launched from "
                            "the device (dynamic parallelism, or a device-side graph launch)."
           : processes
               ? "That work probably belongs to another process: NVML lists several on this GPU."
               : "That work is launched from the device, or belongs to another process.";
}

static char *describe_stop(const struct gp_trust_row *trust)
{
    char *text = gp_format("The trace ends while GPU work is still running, and too much is "
                           "missing to judge the job.");
    if (trust->unfinished_launches)
        gp_append(&text, " Of %s launches, %s have no kernel in the trace.",
                  GP_NUMBER(trust->unfinished_launches + trust->kernels),
                  GP_NUMBER(trust->unfinished_launches));
    if (trust->unfinished_ns)
        gp_append(&text, " No GPU work was recorded in the last %s.",
                  GP_TIME(trust->longest_unfinished_ns));
    gp_append(&text,
              " A kernel may be stuck or very long. To find out which one, lower GPUPROBE_STALL, "
              "or run `gpuprobe ctl PID snapshot --force` before you kill the job.");
    return text;
}

static char *describe_unseen(const struct gp_analysis *analysis)
{
    char *text =
        gp_format("GPU work is missing from the trace: counters or NVML show a busy GPU for ");
    if (unseen_share(analysis) >= MUCH_UNSEEN)
        gp_append(&text, "%s of the time", GP_SHARE(unseen_share(analysis)));
    else
        gp_append(&text, "%s", GP_TIME(analysis->trust->unseen_ns));
    gp_append(&text, ", while the trace has no GPU work. %s That time does not count as idle.",
              gp_unseen_work_source(analysis));
    return text;
}

char *gp_blind_spot_words(const struct gp_analysis *analysis, enum gp_blind_spot spot)
{
    switch (spot) {
    case GP_TIMES_GIVEN_UP:
        return gp_format("Over %s was spent in kernels that have no timing, and only %s was "
                         "observed. Raise GPUPROBE_STALL, or set it to 0, to time them.",
                         GP_TIME(given_up_ns(analysis)), GP_TIME(GP_OBSERVED(&analysis->whole)));
    case GP_STOPS_MID_WORK:
        return describe_stop(analysis->trust);
    case GP_UNSEEN_WORK:
        return describe_unseen(analysis);
    default:
        return NULL;
    }
}
