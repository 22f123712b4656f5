#include "rules/verdict/caveats.h"

#include "rules/gain.h"
#include "rules/verdict/blind_spots.h"

enum { MAX_CAVEATS = 32 };

/* A share of the traced time, that is a tenth of what the time would be without recording. */
#define COSTLY_NODES (1 / 11.0)

/* A slow host changes nothing unless the GPU waits for it for this share of the time. */
#define NOTICEABLE 0.01

typedef GP_LIST(char *) texts;

static void add(texts *caveats, char *text)
{
    bool known = caveats->count == MAX_CAVEATS;
    GP_EACH (caveat, *caveats)
        known |= !strcmp(*caveat, text);
    if (known)
        free(text);
    else
        *GP_ADD(*caveats) = text;
}

static void add_count(texts *caveats, const char *what, uint64_t count, const char *why)
{
    if (count)
        add(caveats, gp_format("%s: %s%s.", what, GP_NUMBER(count), why));
}

static void add_end(texts *caveats, const struct gp_job *job, const struct gp_process *process)
{
    if (process->input->write_error)
        add(caveats,
            gp_format("Recording stopped early, because the trace could not be written: %s.",
                      strerror(process->input->write_error)));
    else if (process->status.clean_end || process->status.snapshot ||
             gp_process_is_imported(job, process))
        return;
    else if (process->status.prompt)
        add(caveats, gp_format("A worker process has no clean end. That is usual in a pool, and "
                               "loses at most its last 50 ms."));
    else
        add(caveats, gp_format("No clean end: the program was killed, or is still running."));
}

/* The trust table lists them all. */
static void add_marked_losses(texts *caveats, const struct gp_analysis *analysis)
{
    static const char *const what[] = {
        [GP_QUEUE_FULL] =
            "NVTX ranges are missing, and their time is counted in the enclosing range",
        [GP_BUFFERS_FULL] = "Calls and GPU work are missing",
        [GP_CUPTI_DROPPED] = "Calls and GPU work are missing",
        [GP_CUPTI_FAILED] = "CUPTI stopped working, so all GPU work is missing"};
    for (enum gp_loss_cause cause = GP_COUNT(what); cause-- > 0;) {
        const struct gp_loss_row *longest = NULL;
        uint64_t count = 0;
        GP_EACH (loss, analysis->trust->losses) {
            count += loss->cause == cause;
            if (loss->cause == cause &&
                (!longest || loss->end_ns - loss->start_ns > longest->end_ns - longest->start_ns))
                longest = loss;
        }
        if (!longest)
            continue;
        char *text = gp_format("%s: for %s from %s", what[cause],
                               GP_TIME(longest->end_ns - longest->start_ns),
                               gp_moment_words(analysis->job, longest->start_ns).text);
        if (longest->tid)
            gp_append(&text, " on thread %u", (unsigned)longest->tid);
        if (count > 1)
            gp_append(&text, ", and in %s more place%s", GP_NUMBER(count - 1),
                      count > 2 ? "s" : "");
        gp_append(&text, ".");
        add(caveats, text);
    }
}

static void add_losses(texts *caveats, const struct gp_analysis *analysis)
{
    const struct gp_trust_row *trust = analysis->trust;
    bool begun_again = false;
    add_marked_losses(caveats, analysis);
    if (trust->unseen_ns)
        add(caveats,
            gp_format(
                "GPU work is missing for %s, in which a counter or NVML shows the GPU busy. %s",
                GP_TIME(trust->unseen_ns), gp_unseen_work_source(analysis)));
    if (trust->unfinished_ns)
        add(caveats, gp_format("GPU work had been launched, but none was recorded in the last %s. "
                               "A kernel may be stuck.",
                               GP_TIME(trust->longest_unfinished_ns)));
    GP_EACH (process, analysis->job->processes) {
        add_end(caveats, analysis->job, *process);
        begun_again |= gp_process_notice(analysis->job, *process, "file") != NULL;
    }
    if (trust->overwritten_ns && !begun_again &&
        !analysis->job->processes.items[0]->input->slow.end)
        add(caveats,
            gp_format("The ring overwrote the first %s; raise GPUPROBE_RING_SIZE to keep more.",
                      GP_TIME(trust->overwritten_ns)));
    add_count(caveats, "Frames damaged or missing", trust->damaged_frames, "");
    add_count(caveats, "Records dropped by CUPTI", trust->dropped_where.by_cupti, "");
    add_count(caveats, "Records dropped because the writer fell behind",
              trust->dropped_where.in_queue, "");
    add_count(caveats, "Names or records dropped at the recorder's limits",
              trust->dropped_where.in_tables, "");
    add_count(caveats, "Records that could not be written to disk", trust->dropped_where.on_disk,
              "");
    add_count(caveats, "Operations without times", trust->untimed, ", left out of every figure");
    add_count(caveats, "Jumps of the system clock", trust->clock_steps,
              "; times near them may be wrong");
    add_count(caveats,
              trust->clean_end ? "NVTX ranges that never ended"
                               : "NVTX ranges with no recorded end",
              trust->unended_ranges, "");
    add_count(caveats, "Range ends without a start", trust->unmatched_pops,
              "; ranges begun before CUDA starts need LD_PRELOAD or `gpuprobe run`");
    add_count(caveats, "GPU operations whose launch was not recorded", trust->without_launch, "");
    add_count(caveats,
              trust->paused_ns ? "Launches during capture that have no kernel"
                               : "Launches that have no kernel",
              trust->without_kernel, "; CUPTI lost them, unless they were captured into a graph");
    add_count(caveats, "Graph operations left out because their end time is unreliable",
              trust->without_end, "; they belong to a graph's last replay before capture stopped");
    add_count(caveats, "Graph replays whose nodes are not in the trace", trust->without_nodes,
              ", left out of every figure");
    GP_EACH (limit, trust->limits)
        add(caveats, gp_limit_message(limit->which, limit->count));
}

static void add_methods(texts *caveats, const struct gp_analysis *analysis)
{
    const struct gp_trust_row *trust = analysis->trust;
    if (gp_rule_share(analysis, trust->node_ns) > COSTLY_NODES && !trust->estimated &&
        !gp_process_is_imported(analysis->job, analysis->job->processes.items[0]))
        add(caveats,
            gp_format(
                "Timing every graph node slows the job; GPUPROBE_GRAPHS=sampled costs less."));
    double inspected = gp_inspected_share(analysis->job);
    if (inspected >= GP_MUCH_INSPECTED &&
        gp_part_share(&analysis->steady->split, GP_IDLE_PROFILER) >= NOTICEABLE &&
        analysis->job->focus > GP_WARMUP_PHASE)
        add(caveats,
            gp_format("Operators were recorded in %s of this phase, which slows the host. For its "
                      "true times, record more steps or set GPUPROBE_OPERATORS=off.",
                      GP_SHARE(inspected)));
    add_count(caveats, "Graph operations with estimated times", trust->estimated,
              "; each replay was timed as a whole, and their counts are exact");
    GP_EACH (process, analysis->job->processes)
        if (gp_process_attached_late(analysis->job, *process))
            add(caveats,
                gp_format(
                    "CUPTI was attached for only part of the run. Allocations, faults and hangs "
                    "at other times were not seen, and memory use comes from NVML."));
}

static void add_counters(texts *caveats, const struct gp_analysis *analysis,
                         const struct gp_device_row *device)
{
    const char *why = gp_process_notice(analysis->job, device->process, "counters");
    if (!device->counters.samples && analysis->steady->kernel_ns)
        add(caveats, gp_format("Kernel bounds are not measured: %s",
                               why ? why : "the trace has no counter samples."));
    else if (why && analysis->steady->measured_ns < analysis->steady->kernel_ns / 10 * 9)
        add(caveats, gp_format("Counter sampling stopped early: %s", why));
    if (device->counters.samples && !device->counters.checked)
        add(caveats, gp_format("The metric set \"%s\" has not been checked on a %s.",
                               gp_text(analysis->job, device->gpu->sampler.set),
                               gp_text(analysis->job, device->gpu->sampler.chip)));
    if (device->counters.shared && device->readings.processes == 1)
        add(caveats,
            gp_format("Counters are not used, since they include work that is not in the trace."));
    else if (device->counters.shared)
        add(caveats, gp_format("Another process ran kernels on the GPU, so counters are not used, "
                               "and times include waiting for it."));
    else if (device->readings.processes > 1)
        add(caveats, gp_format("Other processes had the GPU open. If they ran work, it affects the "
                               "counters and times."));
    if (device->counters.warps_unsound)
        add(caveats,
            gp_format(
                "The hardware's warp counter was unreliable, so achieved occupancy is not given."));
}

static void add_job(texts *caveats, const struct gp_analysis *analysis)
{
    if (analysis->trust->paused_ns)
        add(caveats, gp_format("Capture was on for %s of the run. Totals cover only that part, and "
                               "the rest does not count as idle.",
                               GP_SHARE(analysis->trust->captured_share)));
    if (analysis->job->missing_count && analysis->ranks.count == 1)
        add(caveats,
            gp_format("This is rank %ld alone. Pass the job's folder to read all its ranks.",
                      analysis->job->ranks.items[0]->rank));
    else if (analysis->job->missing_count)
        add(caveats, gp_format("Missing rank%s: %s.", analysis->job->missing_count > 1 ? "s" : "",
                               analysis->job->missing_ranks));
    if (analysis->job->rank_source)
        add(caveats, gp_format("No launcher set the ranks, so %s.",
                               analysis->job->rank_source == GP_RANKS_BY_NCCL
                                   ? "they are taken from NCCL"
                                   : "processes are numbered by host and pid. The program's own "
                                     "ranks may differ"));
    uint64_t uncertainty = 0, unknown = 0;
    GP_EACH (process, analysis->job->processes) {
        uncertainty = GP_MAX(uncertainty, (*process)->clock.uncertainty_ns);
        unknown += !(*process)->clock.basis;
    }
    if (uncertainty)
        add(caveats, gp_format("The hosts' clocks are aligned by their collectives, to about %s.",
                               GP_TIME(uncertainty)));
    if (unknown && analysis->processes.count > 1)
        add(caveats, gp_format("No shared collective aligns the hosts' clocks, so times on "
                               "different hosts may be offset."));
}

/* One on each topic, however many ranks have their own wording of it. */
static void add_notices(texts *caveats, const struct gp_analysis *analysis)
{
    uint64_t topics[MAX_CAVEATS];
    size_t count = 0;
    GP_EACH (process, analysis->job->processes) {
        GP_EACH (notice, (*process)->notices) {
            /* These two are given where their figures would have been. */
            const char *topic = gp_text(analysis->job, notice->topic);
            bool said = count == MAX_CAVEATS || !notice->text || !strcmp(topic, "counters") ||
                        !strcmp(topic, "stalls");
            for (size_t i = 0; i < count; i++)
                said |= topics[i] == notice->topic;
            if (said)
                continue;
            topics[count++] = notice->topic;
            add(caveats, gp_format("Note: %s", gp_text(analysis->job, notice->text)));
        }
    }
}

void gp_caveats_list(struct gp_analysis *analysis)
{
    texts caveats = {0};
    add_losses(&caveats, analysis);
    add_job(&caveats, analysis);
    add_methods(&caveats, analysis);
    GP_EACH (device, analysis->devices) {
        add_counters(&caveats, analysis, *device);
        if (!(*device)->process->repeats)
            add(&caveats, gp_format("No work repeats, so the figures include start-up."));
    }
    add_notices(&caveats, analysis);
    GP_EACH (text, caveats)
        (*GP_ADD(analysis->trust->caveats) = GP_NEW(struct gp_caveat_row))->text =
            gp_pool_keep(&analysis->pool, *text);
    free(caveats.items);
    GP_KEEP_TABLE(analysis, gp_caveat_row, analysis->trust->caveats);
}
