#include "output/trust.h"

enum { MAX_CAVEATS = 32 };

static void add(gp_caveats *caveats, char *text)
{
    bool known = caveats->count == MAX_CAVEATS;
    GP_EACH (caveat, *caveats)
        known |= !strcmp(*caveat, text);
    if (known)
        free(text);
    else
        *GP_ADD(*caveats) = text;
}

static void add_count(gp_caveats *caveats, const char *what, uint64_t count, const char *why)
{
    if (count)
        add(caveats, gp_format("%s: %s%s.", what, GP_NUMBER(count), why));
}

static void add_losses(gp_caveats *caveats, const struct gp_trust *trust, bool imported)
{
    if (!trust->clean_end && !imported)
        add(caveats, gp_format("No clean end: the program was killed, or is still running."));
    if (trust->overwritten_ns)
        add(caveats,
            gp_format("The ring overwrote the first %s; raise GPUPROBE_RING_SIZE to keep more.",
                      GP_TIME(trust->overwritten_ns)));
    add_count(caveats, "Frames damaged or missing", trust->damaged_frames, "");
    add_count(caveats, "Records dropped by CUPTI", trust->by_cupti, "");
    add_count(caveats, "Records dropped because the writer fell behind", trust->in_queue, "");
    add_count(caveats, "Names or records past the recorder's limits", trust->in_tables, "");
    add_count(caveats, "Records in frames that could not be written", trust->on_disk, "");
    add_count(caveats, "Operations without times", trust->untimed, ", left out of every figure");
    add_count(caveats, "Steps in the wall clock", trust->clock_steps,
              "; times near them may be off");
    add_count(caveats, "Ranges never ended", trust->unended_ranges, "");
    add_count(caveats, "Range ends without a start", trust->unmatched_pops,
              "; ranges begun before CUDA starts need LD_PRELOAD or `gpuprobe run`");
    add_count(caveats, "Operations with no launch on record", trust->without_launch, "");
    add_count(caveats, "Launches in windows that have no kernel", trust->without_kernel,
              "; CUPTI lost them, unless they were captured into a graph");
    add_count(
        caveats, "Graph operations with no sure end", trust->without_end,
        ", left out of every figure; they are of a graph's last replay before capture stopped");
    add_count(caveats, "Names past the reader's limits", trust->past_limits,
              ", counted in one row");
}

static void add_counters(gp_caveats *caveats, const struct gp_analysis *analysis,
                         const struct gp_device_use *device)
{
    const char *why = gp_process_notice(analysis, device->process, "counters");
    if (!device->samples && analysis->kernel_ns)
        add(caveats,
            gp_format("No bound is measured: %s", why ? why : "the trace has no counter samples."));
    else if (why && analysis->measured_ns < analysis->kernel_ns / 10 * 9)
        add(caveats, gp_format("Sampling was cut short: %s", why));
    if (device->samples && !device->sampler.checked)
        add(caveats, gp_format("The metric set \"%s\" has not been checked on a %s.",
                               gp_text(analysis, device->sampler.set),
                               gp_text(analysis, device->sampler.chip)));
    if (device->shared)
        add(caveats, gp_format("Another process ran kernels on the GPU, so counters are not used, "
                               "and times include waiting for it."));
    else if (device->readings.processes > 1)
        add(caveats, gp_format("Other processes had the GPU open; any work of theirs is in its "
                               "counters and times."));
    if (device->warps_unsound)
        add(caveats,
            gp_format(
                "The hardware's count of warps was unsound, so achieved occupancy is not given."));
}

static void add_job(gp_caveats *caveats, const struct gp_analysis *analysis)
{
    if (analysis->trust.paused_ns)
        add(caveats,
            gp_format("Capture was on for %s of the run. The rest is not idle time; totals are of "
                      "what was observed, and are not scaled up.",
                      GP_SHARE(1 - gp_ratio(analysis->trust.paused_ns, analysis->wall_ns))));
    if (analysis->missing_count && analysis->ranks.count == 1)
        add(caveats,
            gp_format("This is rank %ld alone; name the job's folder to read all its ranks.",
                      analysis->ranks.items[0].rank));
    else if (analysis->missing_count)
        add(caveats, gp_format("Missing rank%s: %s.", analysis->missing_count > 1 ? "s" : "",
                               analysis->missing_ranks));
    uint64_t uncertainty = 0, unknown = 0;
    GP_EACH (process, analysis->processes) {
        uncertainty = GP_MAX(uncertainty, (*process)->clock.uncertainty_ns);
        unknown += !(*process)->clock.basis;
    }
    if (uncertainty)
        add(caveats, gp_format("The hosts' clocks are aligned by their collectives, to about %s.",
                               GP_TIME(uncertainty)));
    if (unknown && analysis->processes.count > 1)
        add(caveats, gp_format("No shared collective aligns the hosts' clocks, so times compare "
                               "across them only as well as those agree."));
}

/* One on each topic, however many ranks have their own wording of it. */
static void add_notices(gp_caveats *caveats, const struct gp_analysis *analysis)
{
    uint64_t topics[MAX_CAVEATS];
    size_t count = 0;
    GP_EACH (process, analysis->processes) {
        GP_EACH (notice, (*process)->notices) {
            bool said = count == MAX_CAVEATS || !notice->text ||
                        !strcmp(gp_text(analysis, notice->topic), "counters");
            for (size_t i = 0; i < count; i++)
                said |= topics[i] == notice->topic;
            if (said)
                continue;
            topics[count++] = notice->topic;
            add(caveats, gp_format("Note: %s", gp_text(analysis, notice->text)));
        }
    }
}

gp_caveats gp_caveats_of(const struct gp_analysis *analysis)
{
    gp_caveats caveats = {0};
    add_losses(&caveats, &analysis->trust,
               gp_process_is_imported(analysis, analysis->processes.items[0]));
    add_job(&caveats, analysis);
    GP_EACH (device, analysis->devices) {
        add_counters(&caveats, analysis, *device);
        if (!(*device)->process->repeats)
            add(&caveats, gp_format("No work repeats, so start-up is not set apart."));
    }
    add_notices(&caveats, analysis);
    return caveats;
}

void gp_caveats_free(gp_caveats *caveats)
{
    GP_EACH (caveat, *caveats)
        free(*caveat);
    free(caveats->items);
}
