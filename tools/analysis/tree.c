/* The tree of regions and the table of their names: finding a row, merging the processes' trees,
 * and what follows from the whole. */
#include "analysis/pass.h"

#include <math.h>

/* Past so many regions, or so deep, new ones share one region. Past so many cells, one for each
 * rank, a region has no breakdown. */
enum { MAX_REGIONS = 50000, MAX_DEPTH = 256, MAX_CELLS = 1 << 21 };

#define REGION_KEY (offsetof(struct gp_region, domain) + sizeof(uint64_t))
#define NAME_KEY (2 * sizeof(uint64_t))

static struct gp_region_name *name_row(struct gp_analysis *analysis, uint64_t name, uint64_t domain)
{
    struct gp_region_name *row;
    const uint64_t key[] = {name, domain};
    HASH_FIND(hh, analysis->index.region_names, key, NAME_KEY, row);
    if (!row) {
        row = *GP_ADD(analysis->region_names) = GP_NEW(struct gp_region_name);
        row->name = name;
        row->domain = domain;
        HASH_ADD(hh, analysis->index.region_names, name, NAME_KEY, row);
    }
    return row;
}

static struct gp_region *find(const struct gp_analysis *analysis, const struct gp_region *parent,
                              uint64_t name, uint64_t domain)
{
    struct gp_region *region;
    const uint64_t key[] = {(uintptr_t)parent, name, domain};
    _Static_assert(sizeof key == REGION_KEY, "a region begins with its key");
    HASH_FIND(hh, analysis->index.regions, key, REGION_KEY, region);
    return region;
}

static uint64_t overflow_name(const struct gp_analysis *analysis)
{
    return gp_catalog_add_text(analysis->catalog, GP_OVERFLOW_TEXT, strlen(GP_OVERFLOW_TEXT));
}

struct gp_region *gp_tree_region(struct gp_analysis *analysis, struct gp_region *parent,
                                 uint64_t name, uint64_t domain)
{
    struct gp_region *region = find(analysis, parent, name, domain);
    if (!region &&
        (analysis->regions.count >= MAX_REGIONS || (parent && parent->depth >= MAX_DEPTH))) {
        analysis->trust.past_limits += name != overflow_name(analysis);
        region = find(analysis, parent = NULL, name = overflow_name(analysis), domain = 0);
    }
    if (region)
        return region;
    region = *GP_ADD(analysis->regions) = GP_NEW(struct gp_region);
    *region = (struct gp_region){parent, name, domain, parent ? parent->depth + 1 : 0,
                                 .by_name = name_row(analysis, name, domain)};
    for (const struct gp_region *outer = parent; outer; outer = outer->parent)
        region->recursive |= outer->by_name == region->by_name;
    HASH_ADD(hh, analysis->index.regions, parent, REGION_KEY, region);
    return region;
}

const struct gp_region *gp_tree_finished(const struct gp_pass *pass, struct gp_region *region)
{
    if (!region || region->merged)
        return region ? region->merged : NULL;
    const struct gp_analysis *whole = pass->finished;
    region->merged =
        find(whole, gp_tree_finished(pass, region->parent), region->name, region->domain);
    if (!region->merged)
        region->merged = find(whole, NULL, overflow_name(whole), 0);
    /* Neither is there only if the ring has overwritten a part of the trace meanwhile. */
    return region->merged ? region->merged : region;
}

static void add_totals(struct gp_region_totals *to, const struct gp_region_totals *more)
{
    to->gpu_ns += more->gpu_ns;
    to->steady_gpu_ns += more->steady_gpu_ns;
    to->borrowed_gpu_ns += more->borrowed_gpu_ns;
    to->operations += more->operations;
    to->idle_ns += more->idle_ns;
    gp_mean_join(&to->dram, more->dram);
    gp_mean_join(&to->tensor, more->tensor);
}

static void fold_region(struct gp_analysis *whole, struct gp_region *region,
                        const struct gp_process *process)
{
    struct gp_region *to = region->merged;
    if (process->rank_row && whole->ranks.count > 1 && !to->by_rank &&
        whole->regions.count <= MAX_CELLS / whole->ranks.count)
        to->by_rank = gp_allocate(whole->ranks.count, sizeof *to->by_rank);
    if (process->rank_row && to->by_rank) {
        struct gp_region_cell *cell = &to->by_rank[process->rank_row - whole->ranks.items];
        cell->count += region->durations.count;
        cell->total_ns += region->durations.total;
        cell->own_ns += region->own_ns;
        cell->gpu_ns += region->totals.gpu_ns;
    }
    gp_distribution_absorb(&to->durations, &region->durations);
    add_totals(&to->totals, &region->totals);
    to->own_ns += region->own_ns;
    to->open += region->open;
    to->marks += region->marks;
    to->wall.ns += region->wall.ns;
    to->place = to->place ? to->place : region->place;
    gp_series_join(&to->trend, &region->trend);
    gp_moments_join(&to->steady, &region->steady);
}

void gp_tree_fold(struct gp_analysis *whole, struct gp_analysis *part,
                  const struct gp_process *process)
{
    /* A region comes after its parent. */
    for (size_t i = part->regions.count; i-- > 0;) {
        const struct gp_region *region = part->regions.items[i];
        if (region->parent)
            add_totals(&region->parent->totals, &region->totals);
    }
    GP_EACH (each, part->regions) {
        struct gp_region *region = *each;
        region->merged = gp_tree_region(whole, region->parent ? region->parent->merged : NULL,
                                        region->name, region->domain);
        fold_region(whole, region, process);
    }
    GP_EACH (each, part->region_names) {
        struct gp_region_name *row = *each, *to;
        HASH_FIND(hh, whole->index.region_names, row, NAME_KEY, to);
        to = to ? to : name_row(whole, overflow_name(whole), 0);
        gp_distribution_absorb(&to->durations, &row->durations);
        to->steady_ns += row->steady_ns;
        to->steady_count += row->steady_count;
        to->wall.ns += row->wall.ns;
    }
}

static int by_text(const struct gp_analysis *analysis, const uint64_t *x, const uint64_t *y)
{
    int order = strcmp(gp_text(analysis, x[0]), gp_text(analysis, y[0]));
    return order ? order : strcmp(gp_text(analysis, x[1]), gp_text(analysis, y[1]));
}

/* Parents before their children, and siblings by their time. */
static int in_tree_order(const void *a, const void *b, void *analysis)
{
    const struct gp_region *x = *(struct gp_region *const *)a, *y = *(struct gp_region *const *)b;
    int by_depth = GP_ORDER(x->depth, y->depth);
    while (x->depth > y->depth)
        x = x->parent;
    while (y->depth > x->depth)
        y = y->parent;
    if (x == y)
        return by_depth;
    while (x->parent != y->parent) {
        x = x->parent;
        y = y->parent;
    }
    return x->durations.total != y->durations.total
               ? GP_ORDER(y->durations.total, x->durations.total)
               : by_text(analysis, (uint64_t[]){x->name, x->domain},
                         (uint64_t[]){y->name, y->domain});
}

static int by_coverage(const void *a, const void *b, void *analysis)
{
    const struct gp_region_name *x = *(struct gp_region_name *const *)a,
                                *y = *(struct gp_region_name *const *)b;
    return x->covered_ns != y->covered_ns ? GP_ORDER(y->covered_ns, x->covered_ns)
                                          : by_text(analysis, (uint64_t[]){x->name, x->domain},
                                                    (uint64_t[]){y->name, y->domain});
}

static int by_own_time(const void *a, const void *b)
{
    const struct gp_region *x = *(struct gp_region *const *)a, *y = *(struct gp_region *const *)b;
    return x->own_ns != y->own_ns ? GP_ORDER(y->own_ns, x->own_ns) : GP_ORDER(x->index, y->index);
}

void gp_tree_end(struct gp_analysis *analysis)
{
    GP_SORT_WITH(analysis->regions, in_tree_order, analysis);
    GP_EACH (each, analysis->regions) {
        struct gp_region *region = *each;
        struct gp_region_name *row = region->by_name;
        region->index = (size_t)(each - analysis->regions.items);
        if (region->parent && region->durations.count)
            region->parent->has_children = true;
        if (region->own_ns)
            *GP_ADD(analysis->hotspots) = region;
        analysis->own_ns += region->own_ns;
        row->open += region->open;
        row->marks += region->marks;
        if (!region->recursive) {
            row->covered_ns += region->durations.total;
            add_totals(&row->totals, &region->totals);
        }
    }
    GP_SORT_WITH(analysis->region_names, by_coverage, analysis);
    GP_SORT(analysis->hotspots, by_own_time);
}
