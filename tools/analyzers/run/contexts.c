/* The kernels that ran in a context which has, or may have, only some of the GPU's SMs. */
#include "analyzers/analyzer.h"
#include "tables/kernels/kernels.h"

typedef GP_INDEXED(struct gp_kernel_context) kernels;

static void *create(const struct gp_job *job)
{
    (void)job;
    return GP_NEW(kernels);
}

static void add(kernels *all, struct gp_kernel_context more)
{
    struct gp_kernel_context *row = GP_ROW_AT(*all, more.type->id.n);
    *row = (struct gp_kernel_context){more.type, row->launches + more.launches,
                                      GP_MAX(row->sms, more.sms)};
}

static void take(void *state, const struct gp_event *event, const struct gp_stretch *stretch)
{
    (void)stretch;
    const struct gp_gpu_stream *stream = event->operation->stream;
    if (stream->sms || stream->in_later_context)
        add(state, (struct gp_kernel_context){event->operation->work.kernel, 1, stream->sms});
}

static void merge(void *state, void *part)
{
    GP_EACH (row, ((kernels *)part)->rows)
        add(state, **row);
}

static void finish(void *state, gp_result_tables *tables)
{
    GP_ADD_TABLE(tables, gp_kernel_context, ((kernels *)state)->rows);
}

static void destroy(void *state)
{
    GP_INDEXED_FREE(*(kernels *)state);
    free(state);
}

const struct gp_analyzer gp_contexts_analyzer = {GP_ON(KERNEL), false,  create, take,
                                                 merge,         finish, destroy};
