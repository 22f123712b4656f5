/* Follows each thread's NVTX ranges as they open and close, and charges their regions. */
#include "analysis/pass.h"

#include "analysis/rhythm.h"
#include "base/text.h"

/* In a whole process, since an event may have to look through them all. */
enum { MAX_OPEN = 4096 };

#define STACK_TAKES (20 * GP_MS)

/* PyTorch numbers each step and each call of an operator, which would make a region of every one.
 */
static uint64_t without_numbering(struct gp_catalog *catalog, uint64_t id)
{
    static const char *const tails[] = {", seq = ", ", op_id = ", ", sizes = "};
    const char *name = gp_catalog_raw_text(catalog, id);
    size_t whole = strlen(name), length = gp_text_matches("ProfilerStep#+([0-9])", name, false)
                                              ? strcspn(name, "#")
                                              : whole;
    for (size_t i = 0; i < GP_COUNT(tails); i++) {
        const char *tail = strstr(name, tails[i]);
        length = tail && tail > name ? GP_MIN(length, (size_t)(tail - name)) : length;
    }
    return length < whole ? gp_catalog_add_text(catalog, name, length) : id;
}

static const struct gp_name_facts *facts_of(struct gp_pass *pass, const struct gp_nvtx *event)
{
    struct gp_name_facts *facts = GP_AT(pass->name_facts, event->name);
    if (!facts->step_key || (pass->analysis->options.range && facts->domain != event->domain)) {
        const char *wanted = pass->analysis->options.range,
                   *name = gp_catalog_raw_text(pass->analysis->catalog, event->name);
        facts->region_name = without_numbering(pass->analysis->catalog, event->name);
        char *shown = gp_range_name(pass->analysis, event->domain, facts->region_name);
        facts->domain = event->domain;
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
    uint64_t paused = gp_paused_until(pass, time),
             missed = paused - GP_MIN(paused, thread->paused_at_change);
    thread->ranges_changed = GP_MAX(thread->ranges_changed, time);
    thread->paused_at_change = GP_MAX(thread->paused_at_change, paused);
    const struct gp_live_range *range = innermost(thread);
    if (range && range->counted && from < to) {
        range->region->own_ns += to - from - GP_MIN(to - from, missed);
        gp_track_cover(analysis, &thread->use->tracks[GP_IN_RANGE], from, to);
    }
}

static void cover(struct gp_coverage *coverage, uint64_t time, bool opens)
{
    if (opens && !coverage->open++)
        coverage->since = time;
    else if (!opens && !--coverage->open)
        coverage->ns += time - GP_MIN(time, coverage->since);
}

/* A range that began before what is left of the trace counts only for the part that is left. */
static uint64_t within_view(const struct gp_pass *pass, uint64_t time)
{
    return GP_MAX(GP_MIN(time, pass->analysis->to),
                  GP_MAX(pass->analysis->from, pass->walk.process->begin));
}

static void cover_all(struct gp_pass *pass, struct gp_region *region, uint64_t time, bool opens)
{
    time = within_view(pass, time);
    cover(&region->wall, time, opens);
    cover(&region->by_name->wall, time, opens);
    cover(&pass->walk.in_regions, time, opens);
}

/* Shows a range as it opens, and then as it closes. */
static void show(struct gp_pass *pass, const struct gp_host_thread *thread,
                 struct gp_live_range *range, uint64_t end)
{
    struct gp_seen_range seen = {thread->use,
                                 gp_tree_finished(pass, range->region),
                                 range->number,
                                 range->parent,
                                 within_view(pass, range->start),
                                 end,
                                 range->pushed,
                                 range->name};
    void (*tell)(void *, const struct gp_seen_range *) =
        range->shown ? pass->observer.range_closed : pass->observer.range_opened;
    range->shown = true;
    if (tell)
        tell(pass->observer.context, &seen);
}

static void show_opening(struct gp_pass *pass, const struct gp_host_thread *thread,
                         struct gp_live_range *range)
{
    if (range->counted && within_view(pass, range->start) < pass->analysis->to)
        show(pass, thread, range, 0);
}

/* Those that open before the selected time are shown once they are known to reach into it. */
static void show_earlier(struct gp_pass *pass)
{
    pass->walk.showing = true;
    GP_EACH (thread, pass->walk.threads_in_ranges)
        GP_EACH (range, (*thread)->ranges)
            show_opening(pass, *thread, range);
}

static void count_range(struct gp_pass *pass, struct gp_region *region, uint64_t from, uint64_t to)
{
    const struct gp_scale *whole = &pass->analysis->scales[GP_OVERVIEW];
    gp_distribution_add(&region->durations, to - from);
    gp_distribution_add(&region->by_name->durations, to - from);
    gp_series_add(&region->trend, whole->from, whole->to, from, (double)(to - from));
    if (!gp_is_steady(pass, from))
        return;
    gp_moments_add(&region->steady, (double)(to - from));
    if (!region->recursive) {
        region->by_name->steady_ns += to - from;
        region->by_name->steady_count++;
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
    walk->open_ranges--;
    thread->selected_depth -= range.selected;
    walk->selected_ranges -= range.selected;

    uint64_t from = within_view(pass, range.start), to = GP_MIN(time, pass->analysis->to);
    if (range.counted)
        cover_all(pass, range.region, time, false);
    if (range.counted && from <= to && from < pass->analysis->to) {
        count_range(pass, range.region, from, to);
        range.region->open += !ended;
        pass->analysis->trust.unended_ranges += !ended;
        thread->use->ranges++;
    }
    if (range.shown)
        show(pass, thread, &range, GP_MAX(from, to));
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

/* Stacks come ahead of their turn, and each is of the first range to open after it. */
static void take_place(struct gp_pass *pass, struct gp_host_thread *thread,
                       struct gp_region *region, uint64_t time)
{
    struct gp_stack *stacks = thread->range_stacks.items;
    size_t due = 0;
    while (due < thread->range_stacks.count && stacks[due].time <= time)
        due++;
    if (!due)
        return;
    if (!region->place && time - stacks[due - 1].time < STACK_TAKES)
        region->place = gp_place_of(pass, &stacks[due - 1]);
    memmove(stacks, stacks + due, (thread->range_stacks.count -= due) * sizeof *stacks);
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
    if (walk->open_ranges == MAX_OPEN) {
        pass->analysis->trust.past_limits++;
        return;
    }
    settle(pass, thread, event->time);
    if (!thread->ranges.count)
        *GP_ADD(walk->threads_in_ranges) = thread;

    /* Started ranges may overlap without nesting, so none is the parent of another. */
    const struct gp_live_range *parent = NULL;
    for (size_t i = thread->ranges.count; !parent && i-- > 0;)
        if (pushed || thread->ranges.items[i].pushed)
            parent = &thread->ranges.items[i];

    const struct gp_name_facts *facts = facts_of(pass, event);
    struct gp_region *region = gp_tree_region(pass->analysis, parent ? parent->region : NULL,
                                              facts->region_name, event->domain);
    take_place(pass, thread, region, event->time);
    if (facts->selected && !walk->selected_ranges++)
        walk->selection++;
    thread->selected_depth += facts->selected;
    thread->has_selected |= facts->selected;
    bool counted = !pass->analysis->options.range ||
                   (thread->has_selected ? thread->selected_depth : walk->selected_ranges);
    struct gp_live_range range = {region,        event->time,     event->id,
                                  event->domain, ++walk->ranges,  parent ? parent->number : 0,
                                  pushed,        facts->selected, counted,
                                  event->name};
    *GP_ADD(thread->ranges) = range;
    walk->open_ranges++;
    if (counted)
        cover_all(pass, region, event->time, true);
    if (walk->showing)
        show_opening(pass, thread, innermost(thread));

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
    if (pass->finished && !pass->walk.showing && event->time >= pass->analysis->from)
        show_earlier(pass);
    if (event->action == GP_PUSH || event->action == GP_RANGE_START) {
        open_range(pass, thread, event);
    } else if (event->action == GP_POP || event->action == GP_RANGE_END) {
        pass->analysis->trust.unmatched_pops +=
            !(event->action == GP_POP ? unwind(pass, thread, event) : end_range(pass, event));
    } else if (event->action == GP_MARK && gp_is_selected(pass, event->time) &&
               (!pass->analysis->options.range || pass->walk.selected_ranges)) {
        const struct gp_live_range *range = innermost(thread);
        gp_tree_region(pass->analysis, range ? range->region : NULL, event->name, event->domain)
            ->marks++;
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
    launch->range = range ? range->number : 0;
    if (thread->has_selected ? thread->selected_depth : walk->selected_ranges)
        launch->selection = walk->selection;
}

void gp_regions_end_process(struct gp_pass *pass)
{
    struct gp_walk *walk = &pass->walk;
    if (pass->finished && !walk->showing && walk->process->end >= pass->analysis->from)
        show_earlier(pass);
    while (walk->threads_in_ranges.count) {
        struct gp_host_thread *thread = walk->threads_in_ranges.items[0];
        close_range(pass, thread, thread->ranges.count - 1, walk->process->end, false);
    }
    free(walk->threads_in_ranges.items);
    free(pass->name_facts.items);
    walk->process->in_regions_ns = walk->in_regions.ns;
}
