/* Each kernel's time and launches. */
#include "analyzers/analyzer.h"
#include "tables/kernels/kernels.h"

struct kernels {
    const struct gp_job *job;
    GP_INDEXED(struct gp_kernel_time) by_type;
};

static void *create(const struct gp_job *job)
{
    struct kernels *kernels = GP_NEW(struct kernels);
    kernels->job = job;
    return kernels;
}

static struct gp_kernel_time *row_of(struct kernels *kernels, const struct gp_kernel_type *type)
{
    struct gp_kernel_time *row = GP_ROW_AT(kernels->by_type, type->id.n);
    row->type = type;
    return row;
}

static void take(void *state, const struct gp_event *event, const struct gp_stretch *stretch)
{
    struct kernels *kernels = state;
    const struct gp_gpu_operation *work = &event->operation->work;
    struct gp_kernel_time *row = row_of(kernels, work->kernel);
    row->ns += gp_stretch_part(stretch, gp_own_start(work), event->operation->to);
    if (gp_stretch_holds(stretch, work->start) && gp_is_selected(kernels->job, work->start) &&
        !row->count++)
        row->first = (struct gp_example){event->process, work->start, work->end - work->start};
}

static void merge(void *state, void *part)
{
    GP_EACH (more, ((struct kernels *)part)->by_type.rows) {
        struct gp_kernel_time *row = row_of(state, (*more)->type);
        row->first = row->count ? row->first : (*more)->first;
        row->ns += (*more)->ns;
        row->count += (*more)->count;
    }
}

static void finish(void *state, gp_result_tables *tables)
{
    GP_ADD_TABLE(tables, gp_kernel_time, ((struct kernels *)state)->by_type.rows);
}

static void destroy(void *state)
{
    GP_INDEXED_FREE(((struct kernels *)state)->by_type);
    free(state);
}

const struct gp_analyzer gp_kernel_time_analyzer = {GP_ON(KERNEL), true,   create, take,
                                                    merge,         finish, destroy};
