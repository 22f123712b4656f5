/* Charges the SMs that are left unused by small kernels which wait in line on one stream. */
#include "analyzers/analyzer.h"
#include "hardware/occupancy.h"
#include "tables/costs.h"

/* A kernel shorter than this is the launch's problem, not the grid's. */
#define WORTH_OVERLAPPING (10 * GP_US)

struct grids {
    struct gp_ledger ledger;
    GP_LIST(uint64_t) head_ns; /* by stream: that of a small kernel which may head a line */
};

static void *create(const struct gp_job *job)
{
    (void)job;
    return GP_NEW(struct grids);
}

static bool is_small(const struct gp_gpu_operation *work, uint64_t sms)
{
    uint64_t blocks = work && work->kernel ? gp_shape_blocks(&work->kernel->key.shape) : 0;
    return blocks && blocks <= sms / 2 && work->end - gp_own_start(work) >= WORTH_OVERLAPPING &&
           !work->kernel->communicates;
}

static void take(void *state, const struct gp_event *event, const struct gp_stretch *stretch)
{
    struct grids *grids = state;
    const struct gp_operation_event *operation = event->operation;
    const struct gp_gpu_operation *work = &operation->work;
    const struct gp_edges *edges = &operation->edges;
    const struct gp_gpu_stream *stream = operation->stream;
    uint64_t sms = stream->sms ? stream->sms : stream->gpu->limits.sms;
    if (!is_small(work, sms))
        return;
    uint64_t *head_ns = GP_AT(grids->head_ns, stream->id.n), ns = work->end - gp_own_start(work);
    uint64_t exposed =
        gp_stretch_part(stretch, GP_MAX(operation->from, operation->gpu_free_at), operation->to);
    bool in_line = is_small(edges->previous, sms) && edges->launch &&
                   edges->launch->start < edges->stream_free_at;
    /* Only if both had the GPU to themselves. */
    if (in_line && exposed == ns && edges->previous->alone) {
        double unused = 1 - gp_ratio(gp_shape_blocks(&work->kernel->key.shape), sms);
        gp_ledger_charge(&grids->ledger, event, GP_COST_SMALL_GRIDS, work->context->line,
                         gp_round_down((double)(ns + *head_ns) * unused));
    }
    *head_ns = in_line ? 0 : exposed;
}

static void destroy(void *state)
{
    free(((struct grids *)state)->head_ns.items);
    gp_ledger_destroy(state);
}

const struct gp_analyzer gp_small_grids_analyzer = {
    GP_ON(KERNEL), true, create, take, gp_ledger_merge, gp_ledger_finish, destroy};
