/* What each GPU computes between its collectives, for setting a straggler against the others. */
#include "analyzers/analyzer.h"
#include "hardware/occupancy.h"
#include "model/host/host_activity.h"
#include "tables/collectives.h"

struct device {
    const struct gp_gpu *gpu;
    GP_INDEXED(struct gp_work_item) items; /* by name */
};

enum stack_kind { NOT_SEARCHED, LOADS_DATA, OTHER_CODE };

struct ranks {
    const struct gp_job *job;
    uint64_t input_ns;
    GP_LIST(uint8_t) stacks; /* an enum stack_kind, by Python stack */
    GP_INDEXED(struct device) devices;
    GP_INDEXED(struct gp_host_item) host; /* by site */
    gp_rank_works rows;
};

static void *create(const struct gp_job *job)
{
    struct ranks *ranks = GP_NEW(struct ranks);
    ranks->job = job;
    return ranks;
}

static void take_kernel(struct ranks *ranks, const struct gp_operation_event *operation,
                        const struct gp_stretch *stretch)
{
    const struct gp_shape *shape = operation->shape;
    const struct gp_operator_use *use = &operation->source.node->use;
    struct device *device = GP_ROW_AT(ranks->devices, operation->stream->gpu->limits.id);
    uint64_t name = use->name ? use->name : shape->name,
             ns = gp_stretch_part(stretch, gp_own_from(operation), operation->to);
    struct gp_work_item *item = GP_ROW_AT(device->items, name);
    device->gpu = operation->stream->gpu;
    item->name = name;
    item->is_operator = use->name;
    item->ns += ns;
    item->count++;
    item->threads += (double)gp_shape_blocks(shape) * (double)gp_shape_threads(shape);
    if (ns > item->longest_ns) {
        item->longest_ns = ns;
        item->shapes = use->shapes;
    }
}

static void take_sample(struct ranks *ranks, const struct gp_host_sample_event *sample)
{
    uint8_t *kind = GP_AT(ranks->stacks, sample->python);
    if (*kind == NOT_SEARCHED)
        *kind = gp_input_function_in(ranks->job, sample->python) ? LOADS_DATA : OTHER_CODE;
    ranks->input_ns += *kind == LOADS_DATA ? sample->ns : 0;
    if (!sample->site)
        return;
    struct gp_host_item *item = GP_ROW_AT(ranks->host, sample->site->id.n);
    item->site = sample->site;
    item->ns += sample->ns;
}

static void take(void *state, const struct gp_event *event, const struct gp_stretch *stretch)
{
    struct ranks *ranks = state;
    if (!event->process->collectives || !event->process->collectives->has_peers)
        return;
    if (event->kind == GP_EVENT_KERNEL) {
        if (!event->operation->work.kernel->communicates)
            take_kernel(ranks, event->operation, stretch);
    } else {
        take_sample(ranks, event->host_sample);
    }
}

static void merge(void *state, void *part)
{
    const struct ranks *more = part;
    GP_EACH (device, more->devices.rows) {
        struct gp_rank_work *row = *GP_ADD(((struct ranks *)state)->rows) =
            GP_NEW(struct gp_rank_work);
        row->gpu = (*device)->gpu;
        row->input_ns = more->input_ns;
        GP_EACH (item, (*device)->items.rows)
            *GP_ADD(row->items) = **item;
        GP_EACH (item, more->host.rows)
            *GP_ADD(row->host) = **item;
    }
}

static void finish(void *state, gp_result_tables *tables)
{
    GP_ADD_TABLE(tables, gp_rank_work, ((struct ranks *)state)->rows);
}

static void destroy(void *state)
{
    struct ranks *ranks = state;
    free(ranks->stacks.items);
    GP_EACH (device, ranks->devices.rows)
        GP_INDEXED_FREE((*device)->items);
    GP_INDEXED_FREE(ranks->devices);
    GP_INDEXED_FREE(ranks->host);
    GP_EACH (row, ranks->rows) {
        free((*row)->items.items);
        free((*row)->host.items);
    }
    GP_FREE_ALL(ranks->rows);
    free(ranks);
}

const struct gp_analyzer gp_rank_work_analyzer = {
    GP_ON(KERNEL) | GP_ON(HOST_SAMPLE), true, create, take, merge, finish, destroy};
