#include "analysis/survey.h"

#include "analysis/outline.h"
#include "analysis/reading.h"
#include "analysis/release.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/progress.h"

#include <stdatomic.h>

struct round {
    struct gp_analysis *analysis;
    uint64_t from, to; /* on the common clock */
    bool estimate;
    atomic_bool failed;
};

struct gp_device_use *gp_process_device(struct gp_process *process, uint64_t id)
{
    id = GP_MIN(id, GP_DEVICE_IDS - 1);
    struct gp_device_use **slot = GP_AT(process->devices, id);
    if (!*slot) {
        *slot = GP_NEW(struct gp_device_use);
        (*slot)->process = process;
        (*slot)->limits.id = id;
    }
    return *slot;
}

static void *outline(void *context, size_t index)
{
    struct round *round = context;
    struct gp_process *process = round->analysis->processes.items[index];
    struct gp_process fresh = {.input = process->input, .clock = process->clock};
    gp_collective_list *collectives = GP_NEW(gp_collective_list);
    gp_process_release(process);
    *process = fresh;
    if (!round->failed &&
        !gp_outline_process(round->analysis, process, gp_moved(round->from, -fresh.clock.offset),
                            gp_moved(round->to, -fresh.clock.offset), collectives))
        round->failed = true;
    return collectives;
}

static void join(void *context, size_t index, void *collectives)
{
    struct round *round = context;
    struct gp_analysis *analysis = round->analysis;
    gp_collectives_join(analysis->collectives, analysis, analysis->processes.items[index],
                        collectives, round->estimate);
    free(collectives);
}

static bool outline_all(struct gp_analysis *analysis, uint64_t from, uint64_t to, bool estimate)
{
    struct round round = {analysis, from, to, estimate};
    free(analysis->collectives->list.items);
    *analysis->collectives = (struct gp_collectives){0};
    gp_reading_begin(analysis, "Surveying");
    gp_parallel_run(&(struct gp_jobs){analysis->processes.count, &round, outline, join});
    gp_progress_end();
    return !round.failed;
}

static bool share_a_host(const struct gp_analysis *analysis, const struct gp_process *a,
                         const struct gp_process *b)
{
    const char *host = gp_process_meta(analysis, a, "host");
    return !strcmp(a->input->path, b->input->path) ||
           (host && host == gp_process_meta(analysis, b, "host"));
}

/* A process with no collectives of its own goes by another on its host. */
static void settle_clocks(struct gp_analysis *analysis)
{
    if (!analysis->collectives->reference && !analysis->processes.items[0]->clock.basis)
        analysis->processes.items[0]->clock.basis = GP_CLOCK_SHARED;
    analysis->begin = analysis->end = 0;
    GP_EACH (each, analysis->processes) {
        struct gp_process *process = *each;
        for (size_t i = 0; !process->clock.basis && i < analysis->processes.count; i++)
            if (analysis->processes.items[i]->clock.basis &&
                share_a_host(analysis, process, analysis->processes.items[i]))
                process->clock = analysis->processes.items[i]->clock;
        gp_outline_move(process);
        if (process->begin && (!analysis->begin || process->begin < analysis->begin))
            analysis->begin = process->begin;
        analysis->end = GP_MAX(analysis->end, process->end);
    }
}

/* Among a rank's processes, the one that began first is the rank itself. */
static int by_rank(const void *a, const void *b)
{
    const struct gp_process *x = *(struct gp_process *const *)a,
                            *y = *(struct gp_process *const *)b;
    return x->rank != y->rank                     ? GP_ORDER(x->rank, y->rank)
           : x->rank >= 0 && x->begin != y->begin ? GP_ORDER(x->begin, y->begin)
                                                  : GP_ORDER(x->input, y->input);
}

bool gp_survey(struct gp_analysis *analysis, gp_inputs *inputs)
{
    const struct gp_options *options = &analysis->options;
    bool windowed = options->from || options->to != UINT64_MAX, one_host = true;
    analysis->collectives = GP_NEW(struct gp_collectives);
    GP_EACH (input, *inputs)
        (*GP_ADD(analysis->processes) = GP_NEW(struct gp_process))->input = input;

    /* A window is counted from the job's beginning, which across hosts depends on their clocks. */
    if ((windowed || inputs->count > 1) && !outline_all(analysis, 0, 0, false))
        return false;
    GP_SORT(analysis->processes, by_rank);
    GP_EACH (process, analysis->processes)
        one_host &= share_a_host(analysis, *process, analysis->processes.items[0]);
    if ((!windowed || !one_host) && !outline_all(analysis, 0, UINT64_MAX, true))
        return false;
    settle_clocks(analysis);

    if (options->from > analysis->end - analysis->begin)
        return gp_error("--from %s is past the end of the trace, which lasts %s.",
                        GP_TIME(options->from), GP_TIME(analysis->end - analysis->begin));
    analysis->from = analysis->begin + options->from;
    analysis->to = options->to == UINT64_MAX ? UINT64_MAX : analysis->begin + options->to;
    if (!windowed)
        return true;
    bool ok = outline_all(analysis, analysis->from, analysis->to, false);
    GP_EACH (process, analysis->processes)
        gp_outline_move(*process);
    return ok;
}
