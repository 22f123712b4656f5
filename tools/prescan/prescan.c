#include "prescan/prescan.h"

#include "base/error.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "prescan/communication/clocks.h"
#include "prescan/communication/groups.h"
#include "prescan/communication/matching.h"
#include "prescan/communication/scan.h"
#include "prescan/communication/waiting.h"
#include "prescan/loops/hints.h"
#include "prescan/phases/focus.h"
#include "prescan/process_reader.h"
#include "prescan/process_scan.h"
#include "prescan/ranks.h"

#include <stdatomic.h>

struct round {
    struct gp_job *job;
    uint64_t from, to; /* on the common clock */
    atomic_bool failed;
};

static void *scan(void *context, size_t index)
{
    struct round *round = context;
    struct gp_process *process = round->job->processes.items[index];
    struct gp_process fresh = {.input = process->input, .clock = process->clock};
    gp_process_clear(process);
    *process = fresh;
    if (!round->failed &&
        !gp_process_scan(round->job, process, gp_moved(round->from, -fresh.clock.offset),
                         gp_moved(round->to, -fresh.clock.offset)))
        round->failed = true;
    return NULL;
}

static void collect_nothing(void *context, size_t index, void *result)
{
    (void)context, (void)index, (void)result;
}

static bool scan_all(struct gp_job *job, uint64_t from, uint64_t to)
{
    struct round round = {job, from, to};
    gp_reading_begin(job, "Scanning");
    gp_parallel_run(&(struct gp_jobs){job->processes.count, &round, scan, collect_nothing});
    gp_progress_end();
    if (round.failed)
        return false;
    gp_ranks_assign(job);
    gp_groups_build(job);
    gp_match_by_order(job);
    return true;
}

static bool share_a_host(const struct gp_job *job, const struct gp_process *a,
                         const struct gp_process *b)
{
    const char *host = gp_process_meta(job, a, "host");
    return !strcmp(a->input->path, b->input->path) ||
           (host && host == gp_process_meta(job, b, "host"));
}

/* A process with no collectives of its own goes by another on its host. */
static void settle_clocks(struct gp_job *job)
{
    gp_clocks_estimate(job);
    job->begin = job->end = 0;
    GP_EACH (each, job->processes) {
        struct gp_process *process = *each;
        for (size_t i = 0; !process->clock.basis && i < job->processes.count; i++)
            if (job->processes.items[i]->clock.basis &&
                share_a_host(job, process, job->processes.items[i]))
                process->clock = job->processes.items[i]->clock;
        gp_process_move_to_common_clock(process);
        if (process->begin && (!job->begin || process->begin < job->begin))
            job->begin = process->begin;
        job->end = GP_MAX(job->end, process->end);
    }
}

static bool scan_job(struct gp_job *job, gp_inputs *inputs)
{
    const struct gp_options *options = &job->options;
    bool windowed = gp_options_limit_time(options), one_host = true;
    GP_EACH (input, *inputs)
        (*GP_ADD(job->processes) = GP_NEW(struct gp_process))->input = input;

    /* A window is counted from the job's beginning, which across hosts depends on their clocks. */
    if (windowed && !scan_all(job, 0, 0))
        return false;
    GP_EACH (process, job->processes)
        one_host &= !windowed || share_a_host(job, *process, job->processes.items[0]);
    if ((!windowed || !one_host) && !scan_all(job, 0, UINT64_MAX))
        return false;
    settle_clocks(job);

    if (options->from > job->end - job->begin)
        return gp_error("--from %s is past the end of the trace, which lasts %s.",
                        GP_TIME(options->from), GP_TIME(job->end - job->begin));
    job->from = job->begin + options->from;
    job->to = options->to == UINT64_MAX ? UINT64_MAX : job->begin + options->to;
    if (!windowed)
        return true;
    bool ok = scan_all(job, job->from, job->to);
    GP_EACH (process, job->processes)
        gp_process_move_to_common_clock(*process);
    return ok;
}

bool gp_prescan(struct gp_job *job, gp_inputs *inputs, const struct gp_options *options)
{
    *job = (struct gp_job){*options, gp_catalog_new()};
    if (options->range) /* so that it keeps its numbers, however many names there are */
        gp_catalog_add_text(job->catalog, options->range, strlen(options->range));
    job->hints = gp_hint_cache_new(job->catalog);
    job->kinds_of_kernels = gp_allocate(GP_KNOWN_KERNELS, sizeof *job->kinds_of_kernels);
    bool scanned = scan_job(job, inputs);
    free(job->kinds_of_kernels);
    job->kinds_of_kernels = NULL;
    gp_hint_cache_free(job->hints);
    job->hints = NULL;
    if (!scanned)
        return false;
    gp_match_by_timing(job);
    gp_waiting_find(job);
    return gp_focus_choose(job);
}
