/* Charges the time in which a kernel runs while unified memory moves on demand. A prefetch that the
 * program asked for is meant to run beside kernels, and is left out. */
#include "analyzers/analyzer.h"
#include "tables/costs.h"

struct gpu {
    struct gp_gpu_operation kernel; /* the one that ends last, of those that have begun */
    uint64_t moving_until, charged_until;
};

struct migrations {
    struct gp_ledger ledger;
    GP_LIST(struct gpu) gpus;
};

static void *create(const struct gp_job *job)
{
    (void)job;
    return GP_NEW(struct migrations);
}

static void take(void *state, const struct gp_event *event, const struct gp_stretch *stretch)
{
    struct migrations *migrations = state;
    struct gpu *gpu;
    uint64_t start;
    if (event->kind == GP_EVENT_KERNEL) {
        const struct gp_gpu_operation *work = &event->operation->work;
        gpu = GP_AT(migrations->gpus, event->operation->stream->gpu->limits.id);
        if (work->end > gpu->kernel.end)
            gpu->kernel = *work;
        start = work->start;
    } else if (!event->migration->record->asked_for) {
        gpu = GP_AT(migrations->gpus, event->migration->gpu->limits.id);
        gpu->moving_until = GP_MAX(gpu->moving_until, event->end);
        start = event->start;
    } else {
        return;
    }
    uint64_t from = GP_MAX(GP_MAX(start, gpu->charged_until), stretch->from),
             to = GP_MIN(GP_MIN(gpu->moving_until, gpu->kernel.end), stretch->to);
    if (from >= to)
        return;
    gpu->charged_until = to;
    gp_ledger_charge(&migrations->ledger, event, GP_COST_MIGRATION, gpu->kernel.context->line,
                     to - from);
    gp_ledger_name(&migrations->ledger, GP_COST_MIGRATION, gpu->kernel.kernel->key.shape.name,
                   to - from);
}

static void destroy(void *state)
{
    free(((struct migrations *)state)->gpus.items);
    gp_ledger_destroy(state);
}

const struct gp_analyzer gp_migrations_analyzer = {GP_ON(KERNEL) | GP_ON(MIGRATION),
                                                   true,
                                                   create,
                                                   take,
                                                   gp_ledger_merge,
                                                   gp_ledger_finish,
                                                   destroy};
