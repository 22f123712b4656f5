/* NVTX ranges, as a tree of regions and by name. */
#include "analysis/pass.h"

#include <math.h>

/* Past so many regions, or so deep, new ones share one region. */
enum { MAX_REGIONS = 50000, MAX_DEPTH = 256, MAX_OPEN = 4096 };

#define REGION_KEY (offsetof(struct gp_region, domain) + sizeof(uint64_t))
#define NAME_KEY (2 * sizeof(uint64_t))

static struct gp_region_name *name_row(struct gp_pass *pass, uint64_t name, uint64_t domain)
{
    struct gp_region_name wanted = {.name = name, .domain = domain}, *row;
    HASH_FIND(hh, pass->region_names, &wanted, NAME_KEY, row);
    if (!row) {
        *(row = GP_NEW(struct gp_region_name)) = wanted;
        HASH_ADD(hh, pass->region_names, name, NAME_KEY, row);
    }
    return row;
}

static struct gp_region *find_region(struct gp_pass *pass, struct gp_region *parent, uint64_t name,
                                     uint64_t domain)
{
    struct gp_region *region;
    const uint64_t key[] = {(uintptr_t)parent, name, domain};
    _Static_assert(sizeof key == REGION_KEY, "a region begins with its key");
    HASH_FIND(hh, pass->regions, key, REGION_KEY, region);
    return region;
}

static struct gp_region *region_of(struct gp_pass *pass, struct gp_region *parent, uint64_t name,
                                   uint64_t domain)
{
    struct gp_region *region = find_region(pass, parent, name, domain);
    if (!region &&
        (HASH_COUNT(pass->regions) >= MAX_REGIONS || (parent && parent->depth >= MAX_DEPTH))) {
        pass->analysis->trust.past_limits++;
        parent = NULL;
        name = gp_catalog_add_text(pass->analysis->catalog, GP_OVERFLOW_TEXT,
                                   strlen(GP_OVERFLOW_TEXT));
        region = find_region(pass, parent, name, domain = 0);
    }
    if (region)
        return region;
    region = GP_NEW(struct gp_region);
    *region = (struct gp_region){parent, name, domain, parent ? parent->depth + 1 : 0,
                                 .by_name = name_row(pass, name, domain)};
    for (const struct gp_region *outer = parent; outer; outer = outer->parent)
        region->recursive |= outer->by_name == region->by_name;
    HASH_ADD(hh, pass->regions, parent, REGION_KEY, region);
    return region;
}

static const struct gp_name_facts *facts_of(struct gp_pass *pass, const struct gp_nvtx *event)
{
    struct gp_name_facts *facts = GP_AT(pass->name_facts, event->name);
    if (!facts->step_key) {
        const char *wanted = pass->analysis->options.range,
                   *name = gp_catalog_raw_text(pass->analysis->catalog, event->name);
        char *shown = gp_range_name(pass->analysis, event->domain, event->name);
        facts->step_key = gp_step_key(name);
        facts->selected = wanted && (!strcmp(wanted, name) || !strcmp(wanted, shown));
        pass->range_found |= facts->selected;
        free(shown);
    }
    return facts;
}

static struct gp_live_range *innermost(const struct gp_host_thread *thread)
{
    return thread->ranges.count ? &thread->ranges.items[thread->ranges.count - 1] : NULL;
}

/* Gives the time since the thread's ranges last changed to the innermost of them. */
static void settle(struct gp_pass *pass, struct gp_host_thread *thread, uint64_t time)
{
    const struct gp_analysis *analysis = pass->analysis;
    uint64_t from =
                 GP_MAX(thread->ranges_changed, GP_MAX(analysis->from, pass->walk.process->begin)),
             to = GP_MIN(time, analysis->to);
    thread->ranges_changed = GP_MAX(thread->ranges_changed, time);
    const struct gp_live_range *range = innermost(thread);
    if (range && range->counted && from < to) {
        range->region->own_ns += to - from;
        gp_track_cover(analysis, &thread->use->tracks[GP_IN_RANGE], from, to);
    }
}

static void close_range(struct gp_pass *pass, struct gp_host_thread *thread, size_t index,
                        uint64_t time, bool ended)
{
    struct gp_walk *walk = &pass->walk;
    settle(pass, thread, time);
    struct gp_live_range range = thread->ranges.items[index];
    memmove(thread->ranges.items + index, thread->ranges.items + index + 1,
            (--thread->ranges.count - index) * sizeof range);
    thread->selected_depth -= range.selected;
    walk->selected_ranges -= range.selected;

    /* A range that began before what is left of the trace counts only for the part that is left. */
    uint64_t from = GP_MAX(GP_MAX(range.start, pass->analysis->from), walk->process->begin),
             to = GP_MIN(time, pass->analysis->to);
    if (range.counted && from <= to && from < pass->analysis->to) {
        gp_distribution_add(&range.region->durations, to - from);
        gp_distribution_add(&range.region->by_name->durations, to - from);
        if (gp_is_steady(pass, from) && !range.region->recursive) {
            range.region->by_name->steady_ns += to - from;
            range.region->by_name->steady_count++;
        }
        range.region->open += !ended;
        pass->analysis->trust.unended_ranges += !ended;
        thread->use->ranges++;
    }
    if (thread->ranges.count)
        return;
    GP_EACH (other, walk->threads_in_ranges)
        if (*other == thread)
            *other = walk->threads_in_ranges.items[--walk->threads_in_ranges.count];
}

/* Closes what the thread has pushed in the domain at this depth or deeper. A push or a pop carries
 * its depth, so one that was lost upsets no others. Returns whether the depth itself was open. */
static bool unwind(struct gp_pass *pass, struct gp_host_thread *thread, const struct gp_nvtx *event)
{
    for (size_t i = thread->ranges.count; i-- > 0;) {
        const struct gp_live_range *range = &thread->ranges.items[i];
        if (!range->pushed || range->domain != event->domain)
            continue;
        if (range->id < event->id)
            break;
        bool found = range->id == event->id;
        close_range(pass, thread, i, event->time, found && event->action == GP_POP);
        if (found)
            return true;
    }
    return false;
}

static void open_range(struct gp_pass *pass, struct gp_host_thread *thread,
                       const struct gp_nvtx *event)
{
    struct gp_walk *walk = &pass->walk;
    bool pushed = event->action == GP_PUSH;
    /* After a hole in the trace, the ranges that are open come again. */
    if (event->time <= thread->ranges_changed)
        GP_EACH (range, thread->ranges)
            if (range->start == event->time && range->id == event->id && range->pushed == pushed &&
                range->domain == event->domain)
                return;
    if (pushed)
        unwind(pass, thread, event);
    if (thread->ranges.count == MAX_OPEN) {
        pass->analysis->trust.past_limits++;
        return;
    }
    settle(pass, thread, event->time);
    if (!thread->ranges.count)
        *GP_ADD(walk->threads_in_ranges) = thread;

    /* Started ranges may overlap without nesting, so none is the parent of another. */
    struct gp_region *parent = NULL;
    for (size_t i = thread->ranges.count; !parent && i-- > 0;)
        if (pushed || thread->ranges.items[i].pushed)
            parent = thread->ranges.items[i].region;

    const struct gp_name_facts *facts = facts_of(pass, event);
    struct gp_region *region = region_of(pass, parent, event->name, event->domain);
    if (facts->selected && !walk->selected_ranges++)
        walk->selection++;
    thread->selected_depth += facts->selected;
    thread->has_selected |= facts->selected;
    bool counted = !pass->analysis->options.range ||
                   (thread->has_selected ? thread->selected_depth : walk->selected_ranges);
    *GP_ADD(thread->ranges) = (struct gp_live_range){
        region, event->time, event->id, event->domain, pushed, facts->selected, counted};

    const struct gp_process *process = walk->process;
    if (process->step_source == GP_STEPS_BY_RANGE && facts->step_key == process->step_key &&
        event->thread == process->step_thread && !region->recursive)
        gp_steps_range(pass, event->time);
}

static bool end_range(struct gp_pass *pass, const struct gp_nvtx *event)
{
    GP_EACH (thread, pass->walk.threads_in_ranges) {
        for (size_t i = (*thread)->ranges.count; i-- > 0;) {
            if (!(*thread)->ranges.items[i].pushed && (*thread)->ranges.items[i].id == event->id) {
                close_range(pass, *thread, i, event->time, true);
                return true;
            }
        }
    }
    return false;
}

void gp_regions_event(struct gp_pass *pass, const struct gp_nvtx *event)
{
    struct gp_host_thread *thread = gp_host_thread(pass, event->thread);
    if (event->action == GP_PUSH || event->action == GP_RANGE_START) {
        open_range(pass, thread, event);
    } else if (event->action == GP_POP || event->action == GP_RANGE_END) {
        pass->analysis->trust.unmatched_pops +=
            !(event->action == GP_POP ? unwind(pass, thread, event) : end_range(pass, event));
    } else if (event->action == GP_MARK && gp_is_selected(pass, event->time) &&
               (!pass->analysis->options.range || pass->walk.selected_ranges)) {
        const struct gp_live_range *range = innermost(thread);
        region_of(pass, range ? range->region : NULL, event->name, event->domain)->marks++;
    }
}

void gp_regions_locate(struct gp_pass *pass, struct gp_host_thread *thread,
                       struct gp_launch *launch)
{
    const struct gp_walk *walk = &pass->walk;
    const struct gp_live_range *range = innermost(thread);
    /* PyTorch launches a backward pass from a thread of its own, inside the caller's range. */
    if (!range) {
        GP_EACH (other, walk->threads_in_ranges)
            if (!range || innermost(*other)->start > range->start)
                range = innermost(*other);
        launch->borrowed = range;
    }
    launch->region = range ? range->region : NULL;
    if (thread->has_selected ? thread->selected_depth : walk->selected_ranges)
        launch->selection = walk->selection;
}

void gp_regions_end_process(struct gp_pass *pass)
{
    struct gp_walk *walk = &pass->walk;
    while (walk->threads_in_ranges.count) {
        struct gp_host_thread *thread = walk->threads_in_ranges.items[0];
        close_range(pass, thread, thread->ranges.count - 1, walk->process->end, false);
    }
    free(walk->threads_in_ranges.items);

    for (struct gp_region *region = pass->regions; region; region = region->hh.next) {
        struct gp_balance *balance = &region->balance;
        uint64_t own = region->own_ns - region->own_before;
        region->own_before = region->own_ns;
        if (walk->process->rank < 0)
            continue;
        balance->all_ns += own;
        if (own > balance->slowest_ns) {
            balance->slowest = walk->process;
            balance->slowest_ns = own;
        }
    }
}

static void add_mean(struct gp_mean *to, struct gp_mean more)
{
    to->sum += more.sum;
    to->weight += more.weight;
}

static void add_totals(struct gp_region_totals *to, const struct gp_region_totals *more)
{
    to->gpu_ns += more->gpu_ns;
    to->steady_gpu_ns += more->steady_gpu_ns;
    to->borrowed_gpu_ns += more->borrowed_gpu_ns;
    to->operations += more->operations;
    to->idle_ns += more->idle_ns;
    add_mean(&to->dram, more->dram);
    add_mean(&to->tensor, more->tensor);
}

/* Parents before their children, and siblings by their time. */
static int in_tree_order(const void *a, const void *b)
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
           : x->name != y->name ? GP_ORDER(x->name, y->name)
                                : GP_ORDER(x->domain, y->domain);
}

static int by_coverage(const void *a, const void *b)
{
    const struct gp_region_name *x = *(struct gp_region_name *const *)a,
                                *y = *(struct gp_region_name *const *)b;
    return x->covered_ns != y->covered_ns ? GP_ORDER(y->covered_ns, x->covered_ns)
                                          : GP_ORDER(x->name, y->name);
}

void gp_regions_end(struct gp_pass *pass)
{
    struct gp_analysis *analysis = pass->analysis;
    for (struct gp_region *region = pass->regions; region; region = region->hh.next)
        *GP_ADD(analysis->regions) = region;
    for (struct gp_region_name *row = pass->region_names; row; row = row->hh.next)
        *GP_ADD(analysis->region_names) = row;
    HASH_CLEAR(hh, pass->regions);
    HASH_CLEAR(hh, pass->region_names);
    free(pass->name_facts.items);

    /* A rank's children, such as its loader's workers, have its number too. */
    uint64_t ranks = 0;
    GP_EACH (process, analysis->processes)
        ranks += (*process)->rank >= 0 &&
                 (process == analysis->processes.items || process[-1]->rank != (*process)->rank);

    GP_SORT(analysis->regions, in_tree_order);
    for (size_t i = analysis->regions.count; i-- > 0;) {
        struct gp_region *region = analysis->regions.items[i];
        struct gp_region_name *row = region->by_name;
        if (region->parent)
            add_totals(&region->parent->totals, &region->totals);
        double mean = ranks > 1 ? gp_ratio(region->balance.all_ns, ranks) : NAN;
        region->balance.slowest = ranks > 1 ? region->balance.slowest : NULL;
        region->balance.excess_ns = (double)region->balance.slowest_ns - mean;
        region->balance.imbalance = region->balance.excess_ns / mean;
        row->open += region->open;
        row->marks += region->marks;
        if (!region->recursive) {
            row->covered_ns += region->durations.total;
            add_totals(&row->totals, &region->totals);
        }
    }
    GP_SORT(analysis->region_names, by_coverage);
}
