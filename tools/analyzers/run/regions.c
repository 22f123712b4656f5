/* NVTX ranges: their times, and the GPU work launched in them, by place in the tree and by name. */
#include "tables/regions.h"
#include "analyzers/analyzer.h"
#include "base/containers/tree_order.h"

/* The time in which at least one of some ranges was open. */
struct coverage {
    uint64_t ns, open, since;
};

struct region {
    struct gp_region_row row;
    struct coverage wall;
};

struct name {
    struct gp_range_row row;
    struct coverage wall;
};

struct regions {
    const struct gp_job *job;
    GP_INDEXED(struct region) by_node; /* a region comes after its parent */
    GP_INDEXED(struct name) by_name;
    struct coverage any;
    gp_range_covers processes;
    uint64_t recorded_ns;
};

static void *create(const struct gp_job *job)
{
    struct regions *regions = GP_NEW(struct regions);
    regions->job = job;
    return regions;
}

static struct region *region_of(struct regions *regions, const struct gp_node *node)
{
    struct region *region = GP_ROW_AT(regions->by_node, node->id.n);
    region->row.node = node;
    return region;
}

static struct name *name_of(struct regions *regions, const struct gp_node *node)
{
    struct name *name = GP_ROW_AT(regions->by_name, node->name_id.n);
    name->row.node = node;
    return name;
}

static struct gp_region_row *parent_of(struct regions *regions, const struct region *region)
{
    const struct gp_node *outer = gp_outer_range(region->row.node);
    return outer ? &region_of(regions, outer)->row : NULL;
}

static void cover(struct coverage *coverage, uint64_t time, bool opens)
{
    if (opens && !coverage->open++)
        coverage->since = time;
    else if (!opens && !--coverage->open)
        coverage->ns += time - GP_MIN(time, coverage->since);
}

static void take_range(struct regions *regions, const struct gp_range_event *range, bool opens)
{
    struct region *region = region_of(regions, range->node);
    struct name *name = name_of(regions, range->node);
    uint64_t time = opens ? range->start : range->end;
    cover(&region->wall, time, opens);
    cover(&name->wall, time, opens);
    cover(&regions->any, time, opens);
    if (opens)
        return;
    uint64_t ns = range->end - range->start;
    gp_distribution_add(&region->row.durations, ns);
    gp_distribution_add(&name->row.durations, ns);
    gp_series_add(&region->row.trend_ns, regions->job->from, gp_selected_end(regions->job),
                  range->start, (double)ns);
    region->row.own_ns += range->own_ns;
    region->row.open += range->left_open;
}

static void take_operation(struct regions *regions, const struct gp_operation_event *operation)
{
    if (!operation->work.context->range)
        return;
    struct gp_region_totals *totals =
        &region_of(regions, operation->work.context->range)->row.totals;
    uint64_t ns = operation->to - gp_own_from(operation);
    totals->operations++;
    totals->gpu_ns += ns;
    unsigned lent_levels = operation->edges.launch->lent_levels;
    if (!lent_levels)
        return;
    const struct gp_node *lender = operation->work.context->range;
    while (lender->depth >= lent_levels)
        lender = gp_outer_range(lender);
    region_of(regions, lender)->row.totals.borrowed_gpu_ns += ns;
}

static void take_sample(struct regions *regions, const struct gp_sample_event *sample)
{
    if (!sample->overlap_ns || !sample->latest->context->range)
        return;
    struct gp_region_totals *totals =
        &region_of(regions, sample->latest->context->range)->row.totals;
    double overlap = (double)sample->overlap_ns,
           scale = (double)sample->record->duration / overlap / 1000;
    gp_mean_add(&totals->dram_use, (double)sample->record->dram * scale, overlap);
    if (sample->gpu->sampler.metrics >> GP_METRIC_tensor & 1)
        gp_mean_add(&totals->tensor_use, (double)sample->record->tensor * scale, overlap);
}

static void end_process(struct regions *regions, const struct gp_process *process)
{
    for (size_t i = regions->by_node.rows.count; i-- > 0;) {
        const struct region *region = regions->by_node.rows.items[i];
        struct gp_region_row *parent = parent_of(regions, region);
        if (parent)
            gp_region_totals_add(&parent->totals, &region->row.totals);
    }
    struct gp_range_cover *time = *GP_ADD(regions->processes) = GP_NEW(struct gp_range_cover);
    *time = (struct gp_range_cover){process, regions->any.ns};
}

static void take(void *state, const struct gp_event *event, const struct gp_stretch *stretch)
{
    (void)stretch;
    struct gp_region_row *row;
    switch (event->kind) {
    case GP_EVENT_NEW_RANGE:
        row = &region_of(state, event->new_range->node)->row;
        row->site = row->site ? row->site : event->new_range->site;
        name_of(state, row->node);
        break;
    case GP_EVENT_RANGE_OPEN:
    case GP_EVENT_RANGE_CLOSE:
        take_range(state, event->range, event->kind == GP_EVENT_RANGE_OPEN);
        break;
    case GP_EVENT_MARK:
        region_of(state, event->range->node)->row.marks++;
        break;
    case GP_EVENT_SAMPLE:
        take_sample(state, event->sample);
        break;
    case GP_EVENT_PROCESS_END:
        end_process(state, event->process);
        break;
    default:
        take_operation(state, event->operation);
    }
}

static void add_to_rank(const struct regions *regions, struct gp_by_rank *cells,
                        const struct gp_region_row *more, long rank)
{
    size_t ranks = regions->job->ranks.count;
    if (!cells->count && ranks > 1 && regions->by_node.rows.count > GP_MAX_REGION_CELLS / ranks) {
        gp_limit_met(regions->job->catalog, GP_LIMIT_REGION_CELLS);
    } else if (!cells->count && ranks > 1) {
        uint64_t *all = gp_allocate(4 * ranks, sizeof *all);
        *cells = (struct gp_by_rank){all, all + ranks, all + 2 * ranks, all + 3 * ranks};
    }
    if (!cells->count)
        return;
    cells->count[rank] += more->durations.count;
    cells->total_ns[rank] += more->durations.total;
    cells->own_ns[rank] += more->own_ns;
    cells->gpu_ns[rank] += more->totals.gpu_ns;
}

static void merge(void *state, void *part)
{
    struct regions *regions = state, *others = part;
    const struct gp_process *process = others->processes.items[0]->process;
    GP_EACH (each, others->by_node.rows) {
        struct gp_region_row *more = &(*each)->row;
        struct region *region = region_of(regions, more->node);
        struct gp_region_row *row = &region->row;
        if (process->rank_index >= 0)
            add_to_rank(regions, &row->by_rank, more, process->rank_index);
        gp_distribution_absorb(&row->durations, &more->durations);
        gp_region_totals_add(&row->totals, &more->totals);
        gp_series_join(&row->trend_ns, &more->trend_ns);
        row->own_ns += more->own_ns;
        row->open += more->open;
        row->marks += more->marks;
        row->site = row->site ? row->site : more->site;
        region->wall.ns += (*each)->wall.ns;
    }
    GP_EACH (more, others->by_name.rows) {
        struct name *name = name_of(regions, (*more)->row.node);
        gp_distribution_absorb(&name->row.durations, &(*more)->row.durations);
        name->wall.ns += (*more)->wall.ns;
    }
    regions->recorded_ns += gp_process_wall(regions->job, process);
    GP_MOVE_ALL(regions->processes, others->processes);
}

static int by_text(const struct gp_job *job, const struct gp_node *x, const struct gp_node *y)
{
    int order = strcmp(gp_text(job, x->name), gp_text(job, y->name));
    return order ? order : strcmp(gp_text(job, x->domain), gp_text(job, y->domain));
}

/* Parents before their children, and siblings by their time. */
static int in_tree_order(const void *a, const void *b, void *state)
{
    const struct gp_region_row *x = &(*(struct region *const *)a)->row,
                               *y = &(*(struct region *const *)b)->row;
    int by_depth = GP_RISE_TO_SIBLINGS(x, y, parent);
    if (x == y)
        return by_depth;
    int order = GP_ORDER(y->durations.total, x->durations.total);
    return order ? order : by_text(((const struct regions *)state)->job, x->node, y->node);
}

static int by_coverage(const void *a, const void *b, void *state)
{
    const struct gp_range_row *x = &(*(struct name *const *)a)->row,
                              *y = &(*(struct name *const *)b)->row;
    int order = GP_ORDER(y->covered_ns, x->covered_ns);
    return order ? order : by_text(((const struct regions *)state)->job, x->node, y->node);
}

static void describe(struct regions *regions, struct region *region)
{
    struct gp_region_row *row = &region->row, *parent = parent_of(regions, region);
    row->name = gp_text(regions->job, row->node->name);
    row->domain = row->node->domain;
    row->depth = row->node->depth;
    row->parent = parent;
    row->share = gp_ratio(region->wall.ns, regions->recorded_ns);
    row->gpu_mean_ns = gp_ratio(row->totals.gpu_ns, row->durations.count);
    row->drift = gp_series_drift(&row->trend_ns);
    if (parent && row->durations.count)
        parent->has_children = true;
}

static void add_to_name(struct regions *regions, const struct gp_region_row *region)
{
    struct name *name = name_of(regions, region->node);
    struct gp_range_row *row = &name->row;
    row->name = region->name;
    row->domain = region->domain;
    row->share = gp_ratio(name->wall.ns, regions->recorded_ns);
    row->mfu = row->mbu = NAN;
    row->open += region->open;
    row->marks += region->marks;
    if (!region->node->recursive) {
        row->covered_ns += region->durations.total;
        gp_region_totals_add(&row->totals, &region->totals);
    }
}

static void finish(void *state, gp_result_tables *tables)
{
    struct regions *regions = state;
    GP_EACH (region, regions->by_node.rows)
        describe(regions, *region);
    GP_SORT_WITH(regions->by_node.rows, in_tree_order, regions);
    GP_EACH (region, regions->by_node.rows) {
        (*region)->row.index = (size_t)(region - regions->by_node.rows.items);
        add_to_name(regions, &(*region)->row);
    }
    GP_SORT_WITH(regions->by_name.rows, by_coverage, regions);
    GP_ADD_HEADS(tables, gp_region_row, regions->by_node.rows);
    GP_ADD_HEADS(tables, gp_range_row, regions->by_name.rows);
    GP_ADD_TABLE(tables, gp_range_cover, regions->processes);
}

static void destroy(void *state)
{
    struct regions *regions = state;
    GP_EACH (region, regions->by_node.rows) {
        gp_distribution_free(&(*region)->row.durations);
        free((*region)->row.by_rank.count);
    }
    GP_EACH (name, regions->by_name.rows)
        gp_distribution_free(&(*name)->row.durations);
    GP_INDEXED_FREE(regions->by_node);
    GP_INDEXED_FREE(regions->by_name);
    GP_FREE_ALL(regions->processes);
    free(regions);
}

const struct gp_analyzer gp_regions_analyzer = {
    GP_ON(NEW_RANGE) | GP_ON(RANGE_OPEN) | GP_ON(RANGE_CLOSE) | GP_ON(MARK) | GP_ON_OPERATIONS |
        GP_ON(SAMPLE) | GP_ON(PROCESS_END),
    false,
    create,
    take,
    merge,
    finish,
    destroy};
