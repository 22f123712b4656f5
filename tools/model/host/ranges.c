#include "model/host/ranges.h"

#include "input/range_names.h"
#include "model/captures.h"
#include "model/gpu/steps.h"
#include "model/host/threads.h"
#include "prescan/loops/range_marks.h"
#include "prescan/unended_ranges.h"

#include <utlist.h>

#define STACK_TAKES (20 * GP_MS)

/* A push looks this far down the stack for a range of its domain whose pop was lost. */
enum { SEARCHED_BY_A_PUSH = 64 };

/* With this many started ranges of one name open, a later range is in none of them in particular.
 */
enum { CROWD = 256 };

/* What is known of a range by its name alone. */
struct gp_range_name_facts {
    uint64_t step_key, node_name;
    uint64_t domain; /* in which the rest holds */
    enum gp_range_author author;
    bool selected;
};

/* A range that nvtxRangeStart() opened. Any thread may end it, at any time. */
struct gp_started_range {
    struct gp_open_range_state range;
    struct gp_thread_tracker *thread;
    struct gp_started_range **list, *prev, *next; /* one of its thread's two */
    UT_hash_handle hh;
};

/* --range takes a name as it was recorded or as it is shown. "step" also takes "step 7" where the
 * selected time has too few steps to show that the number is a count. */
static bool is_wanted(const struct gp_job *job, const char *name, uint64_t shown, uint64_t domain)
{
    const char *wanted = job->options.range;
    struct gp_numbered_name numbered = gp_range_name_numbers(name, strlen(name));
    char *in_domain = gp_range_name(job, &(struct gp_node){.name = shown, .domain = domain});
    char *stem =
        gp_range_name_without_numbers(&numbered, gp_numbers_of_kind(&numbered, GP_COUNTER_NUMBER));
    char *whole = gp_format("%s:%s", gp_text(job, domain), name);
    bool is = !strcmp(wanted, name) || !strcmp(wanted, in_domain) || !strcmp(wanted, stem) ||
              !strcmp(wanted, gp_text(job, shown)) || !strcmp(wanted, whole);
    free(in_domain);
    free(stem);
    free(whole);
    return is;
}

static const struct gp_range_name_facts *facts_of(struct gp_tracker *tracker,
                                                  const struct gp_nvtx *record)
{
    const struct gp_job *job = tracker->job;
    struct gp_range_name_facts *facts = GP_AT(tracker->ranges.names, record->name);
    if (facts->step_key && facts->domain == record->domain)
        return facts;
    const char *name = gp_catalog_raw_text(job->catalog, record->name);
    uint64_t shown = gp_range_shown_name(tracker->ranges.numbering, record->name);
    *facts = (struct gp_range_name_facts){
        gp_step_key(name), shown, record->domain,
        gp_range_author_of(gp_text(job, record->domain), gp_text(job, shown)),
        job->options.range && is_wanted(job, name, shown, record->domain)};
    return facts;
}

static struct gp_open_range_state *last_pushed(const struct gp_thread_tracker *thread)
{
    return thread->pushed.count ? &thread->pushed.items[thread->pushed.count - 1] : NULL;
}

/* The range that a pushed one would lie in. */
static struct gp_open_range_state *enclosing(const struct gp_thread_tracker *thread)
{
    struct gp_open_range_state *pushed = last_pushed(thread),
                               *started = thread->started ? &thread->started->prev->range : NULL;
    return started && (!pushed || started->number > pushed->number) ? started : pushed;
}

static struct gp_open_range_state *innermost(const struct gp_thread_tracker *thread)
{
    struct gp_open_range_state *range = enclosing(thread);
    return range || !thread->outliving ? range : &thread->outliving->prev->range;
}

static bool is_pushed(const struct gp_open_range_state *range)
{
    return range->record.action == GP_PUSH;
}

/* A range that began before what is left of the trace counts only for the part that is left. */
static uint64_t within_view(const struct gp_tracker *tracker, uint64_t time)
{
    return GP_MAX(GP_MIN(time, tracker->job->to),
                  GP_MAX(tracker->job->from, tracker->process->begin));
}

/* Gives the time since the thread's ranges last changed to the innermost of them. */
static void settle(const struct gp_tracker *tracker, struct gp_thread_tracker *thread,
                   uint64_t time)
{
    uint64_t ns =
        gp_overlap(within_view(tracker, thread->ranges_changed), time, 0, tracker->job->to);
    uint64_t paused = gp_paused_until(tracker, time),
             missed = paused - GP_MIN(paused, thread->paused_at_change);
    thread->ranges_changed = GP_MAX(thread->ranges_changed, time);
    thread->paused_at_change = GP_MAX(thread->paused_at_change, paused);
    struct gp_open_range_state *range = innermost(thread);
    if (range)
        range->own_ns += ns - GP_MIN(ns, missed);
}

static struct gp_range_event event_of(const struct gp_tracker *tracker,
                                      const struct gp_thread_tracker *thread,
                                      const struct gp_open_range_state *range)
{
    return (struct gp_range_event){
        &thread->thread,         range->node,
        &range->record,          within_view(tracker, range->record.time),
        .number = range->number, range->parent,
        range->own_ns,           is_pushed(range),
        .level = range->level,   .borrowed = range->lent_levels && !range->level};
}

static void announce(struct gp_tracker *tracker, const struct gp_thread_tracker *thread,
                     struct gp_open_range_state *range)
{
    struct gp_range_event event = event_of(tracker, thread, range);
    range->announced = range->counted && event.start < tracker->job->to;
    if (range->announced)
        gp_emit(tracker, GP_EVENT_RANGE_OPEN, event.start, event.start, &event);
}

/* Those that open before the selected time are sent once they are known to reach into it. */
static void announce_earlier(struct gp_tracker *tracker, uint64_t time)
{
    if (tracker->ranges.announcing || time < tracker->job->from)
        return;
    tracker->ranges.announcing = true;
    struct gp_started_range *started, *next;
    GP_EACH (thread, tracker->ranges.threads)
        GP_EACH (range, (*thread)->pushed)
            announce(tracker, *thread, range);
    HASH_ITER(hh, tracker->ranges.started, started, next)
    announce(tracker, started->thread, &started->range);
}

/* The caller then takes it off its list. */
static void close_range(struct gp_tracker *tracker, struct gp_thread_tracker *thread,
                        const struct gp_open_range_state *range, uint64_t time, bool ended)
{
    settle(tracker, thread, time);
    thread->selected_depth -= range->selected;
    tracker->ranges.selected -= range->selected;
    thread->users_ranges -= range->is_users;
    if (tracker->ranges.lender == thread)
        tracker->ranges.lender_is_known = false;
    if (range->announced) {
        struct gp_range_event event = event_of(tracker, thread, range);
        event.end = GP_MAX(event.start, GP_MIN(time, tracker->job->to));
        event.left_open = !ended;
        tracker->counts.unended_ranges += !ended;
        gp_emit(tracker, GP_EVENT_RANGE_CLOSE, event.start, event.end, &event);
    }
    if (--thread->open_ranges)
        return;
    struct gp_thread_tracker *last = tracker->ranges.threads.items[--tracker->ranges.threads.count];
    tracker->ranges.threads.items[last->place = thread->place] = last;
}

/* Makes the thread's started ranges from `first` on hold no later ones. */
static void set_apart(struct gp_thread_tracker *thread, struct gp_started_range *first)
{
    for (struct gp_started_range *next; first; first = next) {
        next = first->next;
        DL_DELETE(thread->started, first);
        DL_APPEND(thread->outliving, first);
        first->list = &thread->outliving;
    }
}

/* A started range that outlives the one it began in holds no later ones. If it did, a range that
 * each step leaks would put every step inside the one before. */
static void set_outliving_apart(struct gp_thread_tracker *thread, uint64_t parent)
{
    struct gp_started_range *first = NULL;
    for (struct gp_started_range *at = thread->started->prev;
         first != thread->started && at->range.parent == parent; at = at->prev)
        first = at;
    set_apart(thread, first);
}

/* The thread has just started `latest`. A crowd is started one straight after another. */
static void set_crowd_apart(struct gp_thread_tracker *thread, struct gp_started_range *latest)
{
    struct gp_started_range *first = latest;
    while (first != thread->started && first->prev->range.node == latest->range.node &&
           first->prev->range.number + 1 == first->range.number)
        first = first->prev;
    if (first != latest ||
        (thread->outliving && thread->outliving->prev->range.number + 1 == latest->range.number))
        set_apart(thread, first);
}

static void close_pushed(struct gp_tracker *tracker, struct gp_thread_tracker *thread, size_t index,
                         uint64_t time, bool ended)
{
    struct gp_open_range_state *range = &thread->pushed.items[index];
    close_range(tracker, thread, range, time, ended);
    if (thread->started)
        set_outliving_apart(thread, range->number);
    tracker->ranges.pushed--;
    if (index < --thread->pushed.count)
        memmove(range, range + 1, (thread->pushed.count - index) * sizeof *range);
}

static void close_started(struct gp_tracker *tracker, struct gp_started_range *started,
                          uint64_t time, bool ended)
{
    close_range(tracker, started->thread, &started->range, time, ended);
    tracker->ranges.started_by_name.items[started->range.node->name_id.n]--;
    DL_DELETE(*started->list, started);
    HASH_DEL(tracker->ranges.started, started);
    free(started);
}

/* Closes what the thread has pushed in the domain at this depth or deeper. A push or a pop carries
 * its depth, so one that was lost upsets no others. Returns whether the depth itself was open. */
static bool unwind(struct gp_tracker *tracker, struct gp_thread_tracker *thread,
                   const struct gp_nvtx *record)
{
    size_t others = 0;
    for (size_t i = thread->pushed.count; i-- > 0;) {
        const struct gp_open_range_state *range = &thread->pushed.items[i];
        if (range->record.domain != record->domain) {
            if (++others == SEARCHED_BY_A_PUSH && record->action == GP_PUSH)
                break;
            continue;
        }
        if (range->record.id < record->id)
            break;
        bool found = range->record.id == record->id;
        close_pushed(tracker, thread, i, record->time, found && record->action == GP_POP);
        if (found)
            return true;
    }
    return false;
}

/* Stacks come ahead of their turn, and each is of the first range to open after it. */
static const struct gp_call_site *take_site(struct gp_tracker *tracker,
                                            struct gp_thread_tracker *thread, uint64_t time)
{
    struct gp_stack *stacks = thread->range_stacks.items;
    size_t due = 0;
    while (due < thread->range_stacks.count && stacks[due].time <= time)
        due++;
    if (!due)
        return NULL;
    const struct gp_call_site *site =
        time - stacks[due - 1].time < STACK_TAKES
            ? gp_call_site_of(tracker->sites, &tracker->known_stacks, &stacks[due - 1])
            : NULL;
    GP_DROP_FIRST(thread->range_stacks, due);
    return site;
}

static const struct gp_node *node_of(struct gp_tracker *tracker,
                                     const struct gp_open_range_state *outer, uint64_t name,
                                     uint64_t domain, const struct gp_call_site *site)
{
    const struct gp_node *node =
        gp_context_range(&tracker->tree, outer ? outer->node : tracker->root, name, domain);
    bool *met = GP_AT(tracker->ranges.met, node->id.n);
    if (!*met || site)
        gp_emit(tracker, GP_EVENT_NEW_RANGE, tracker->now, tracker->now,
                &(struct gp_new_range_event){node, site});
    *met = true;
    return node;
}

static bool is_in_selection(const struct gp_tracker *tracker,
                            const struct gp_thread_tracker *thread)
{
    return thread->has_selected ? thread->selected_depth : tracker->ranges.selected;
}

/* PyTorch runs a backward pass on a thread of its own, inside the caller's range. The caller is
 * taken to be the thread that last opened a range, of those that have one of the user's open. */
static const struct gp_open_range_state *range_to_borrow(struct gp_tracker *tracker)
{
    if (!tracker->ranges.lender_is_known) {
        uint64_t latest = 0;
        tracker->ranges.lender = NULL;
        tracker->ranges.lender_is_known = true;
        GP_EACH (thread, tracker->ranges.threads) {
            const struct gp_open_range_state *range = enclosing(*thread);
            if ((*thread)->users_ranges && range && range->number > latest) {
                latest = range->number;
                tracker->ranges.lender = *thread;
            }
        }
    }
    return tracker->ranges.lender ? enclosing(tracker->ranges.lender) : NULL;
}

/* Whether a thread's outermost range shows it to be working for another thread. A library also
 * marks its own helper threads, which make no CUDA calls. */
static bool works_for_another(const struct gp_thread_tracker *thread, enum gp_range_author author)
{
    if (thread->open_ranges || author == GP_USERS_RANGE)
        return false;
    return author == GP_AUTOGRAD_RANGE ||
           (!thread->has_users_ranges &&
            (author == GP_OPERATOR_RANGE || thread->calls.spans.count));
}

/* `parent` is one of the thread's own, or NULL. The caller puts the range on a list. */
static struct gp_open_range_state new_range(struct gp_tracker *tracker,
                                            struct gp_thread_tracker *thread,
                                            const struct gp_nvtx *record,
                                            const struct gp_open_range_state *parent)
{
    const struct gp_range_name_facts *facts = facts_of(tracker, record);
    struct gp_open_range_state range = {*record, .number = ++tracker->ranges.count,
                                        .selected = facts->selected};
    if (parent) {
        range.level = parent->level + 1;
        range.lent_levels = parent->lent_levels;
    } else if (works_for_another(thread, facts->author) && (parent = range_to_borrow(tracker))) {
        range.lent_levels = (uint16_t)(parent->node->depth + 1);
    }
    range.parent = parent ? parent->number : 0;
    range.node = node_of(tracker, parent, facts->node_name, record->domain,
                         take_site(tracker, thread, record->time));
    range.is_librarys = facts->author == GP_LIBRARYS_RANGE;
    range.is_users = facts->author == GP_USERS_RANGE && !range.lent_levels;

    if (facts->selected && !tracker->ranges.selected++)
        tracker->ranges.selection++;
    tracker->counts.found_range |= facts->selected;
    thread->selected_depth += facts->selected;
    thread->has_selected |= facts->selected;
    range.counted = !tracker->job->options.range || is_in_selection(tracker, thread);
    return range;
}

/* Once it is on its list. */
static void open_range(struct gp_tracker *tracker, struct gp_thread_tracker *thread,
                       struct gp_open_range_state *range)
{
    if (!thread->open_ranges++) {
        thread->place = tracker->ranges.threads.count;
        *GP_ADD(tracker->ranges.threads) = thread;
    }
    thread->has_users_ranges |= range->is_users;
    if ((thread->users_ranges += range->is_users)) {
        tracker->ranges.lender = thread;
        tracker->ranges.lender_is_known = true;
    }
    if (tracker->ranges.announcing)
        announce(tracker, thread, range);

    const struct gp_nvtx *record = &range->record;
    const struct gp_node *node = range->node;
    const struct gp_range_name_facts *facts = &tracker->ranges.names.items[record->name];
    if (facts->step_key == tracker->process->host_step.key &&
        record->thread == tracker->process->host_step.thread && !node->recursive)
        gp_steps_take_range(tracker, record->time);
}

static void leave_out(struct gp_tracker *tracker, enum gp_limit limit)
{
    gp_limit_met(tracker->job->catalog, limit);
    tracker->ranges.left_out++;
}

/* After a hole in the trace, the ranges that are open come again. */
static bool is_pushed_already(const struct gp_thread_tracker *thread, const struct gp_nvtx *record)
{
    for (size_t i = thread->pushed.count; record->time <= thread->ranges_changed && i-- > 0;) {
        const struct gp_nvtx *open = &thread->pushed.items[i].record;
        if (open->domain == record->domain && open->id <= record->id)
            return open->id == record->id && open->time == record->time;
    }
    return false;
}

/* A library's range is one of its calls. If its pop was lost, it has ended at the latest when the
 * thread opens another range or launches a kernel. */
static void end_librarys_leak(struct gp_tracker *tracker, struct gp_thread_tracker *thread,
                              uint64_t time)
{
    const struct gp_open_range_state *range = last_pushed(thread);
    if (range && range->never_ends && range->is_librarys)
        close_pushed(tracker, thread, thread->pushed.count - 1, time, false);
}

/* A range whose pop was lost has ended once it opens again. Otherwise a step that leaks would hold
 * every later step. */
static void end_leak_of_the_name(struct gp_tracker *tracker, struct gp_thread_tracker *thread,
                                 const struct gp_nvtx *record)
{
    for (size_t i = thread->pushed.count; i-- > 0;) {
        const struct gp_open_range_state *range = &thread->pushed.items[i];
        if (!range->never_ends || thread->pushed.count - i > SEARCHED_BY_A_PUSH)
            return;
        if (range->record.domain == record->domain &&
            range->node->name == facts_of(tracker, record)->node_name) {
            while (thread->pushed.count > i)
                close_pushed(tracker, thread, thread->pushed.count - 1, record->time, false);
            return;
        }
    }
}

static void push(struct gp_tracker *tracker, struct gp_thread_tracker *thread,
                 const struct gp_nvtx *record)
{
    if (is_pushed_already(thread, record))
        return;
    unwind(tracker, thread, record);
    end_librarys_leak(tracker, thread, record->time);
    end_leak_of_the_name(tracker, thread, record);
    if (tracker->ranges.pushed == GP_MAX_PUSHED_RANGES) {
        leave_out(tracker, GP_LIMIT_PUSHED_RANGES);
        return;
    }
    settle(tracker, thread, record->time);
    struct gp_open_range_state range = new_range(tracker, thread, record, enclosing(thread));
    range.never_ends = gp_range_never_ends(tracker->process, record);
    *GP_ADD(thread->pushed) = range;
    tracker->ranges.pushed++;
    open_range(tracker, thread, last_pushed(thread));
}

static struct gp_started_range *find_started(const struct gp_tracker *tracker, uint64_t id)
{
    struct gp_started_range *started;
    HASH_FIND(hh, tracker->ranges.started, &id, sizeof id, started);
    return started;
}

/* Each name has a limit of its own, so that one that is leaked leaves room for the others. */
static bool has_room_to_start(struct gp_tracker *tracker, const struct gp_thread_tracker *thread,
                              const struct gp_nvtx *record)
{
    if (HASH_COUNT(tracker->ranges.started) == GP_MAX_STARTED_RANGES) {
        leave_out(tracker, GP_LIMIT_STARTED_RANGES);
        return false;
    }
    if (HASH_COUNT(tracker->ranges.started) < GP_MAX_STARTED_OF_A_NAME)
        return true;
    size_t name = node_of(tracker, last_pushed(thread), facts_of(tracker, record)->node_name,
                          record->domain, NULL)
                      ->name_id.n;
    if (*GP_AT(tracker->ranges.started_by_name, name) < GP_MAX_STARTED_OF_A_NAME)
        return true;
    leave_out(tracker, GP_LIMIT_STARTED_OF_A_NAME);
    return false;
}

/* Started ranges may overlap without nesting, so none is the parent of another. */
static void start(struct gp_tracker *tracker, struct gp_thread_tracker *thread,
                  const struct gp_nvtx *record)
{
    if (find_started(tracker, record->id) || !has_room_to_start(tracker, thread, record))
        return;
    end_librarys_leak(tracker, thread, record->time);
    settle(tracker, thread, record->time);
    struct gp_started_range *started = GP_NEW(struct gp_started_range);
    *started = (struct gp_started_range){new_range(tracker, thread, record, last_pushed(thread)),
                                         thread, &thread->started};
    DL_APPEND(thread->started, started);
    HASH_ADD(hh, tracker->ranges.started, range.record.id, sizeof record->id, started);
    if (++*GP_AT(tracker->ranges.started_by_name, started->range.node->name_id.n) >= CROWD)
        set_crowd_apart(thread, started);
    open_range(tracker, thread, &started->range);
}

static void pop_or_end(struct gp_tracker *tracker, struct gp_thread_tracker *thread,
                       const struct gp_nvtx *record)
{
    struct gp_started_range *started =
        record->action == GP_RANGE_END ? find_started(tracker, record->id) : NULL;
    if (started)
        close_started(tracker, started, record->time, true);
    else if (record->action == GP_POP && unwind(tracker, thread, record))
        return;
    else if (tracker->ranges.left_out)
        tracker->ranges.left_out--;
    else
        tracker->counts.unmatched_pops++;
}

static void take_mark(struct gp_tracker *tracker, const struct gp_thread_tracker *thread,
                      const struct gp_nvtx *record)
{
    if (!gp_is_selected(tracker->job, record->time) ||
        (tracker->job->options.range && !tracker->ranges.selected))
        return;
    const struct gp_node *node = node_of(
        tracker, enclosing(thread), facts_of(tracker, record)->node_name, record->domain, NULL);
    gp_emit(tracker, GP_EVENT_MARK, record->time, record->time,
            &(struct gp_range_event){&thread->thread, node, record, record->time, record->time});
}

void gp_ranges_take(struct gp_tracker *tracker, const struct gp_nvtx *record)
{
    struct gp_thread_tracker *thread = gp_threads_get(tracker, record->thread);
    announce_earlier(tracker, record->time);
    if (record->action == GP_PUSH)
        push(tracker, thread, record);
    else if (record->action == GP_RANGE_START)
        start(tracker, thread, record);
    else if (record->action == GP_POP || record->action == GP_RANGE_END)
        pop_or_end(tracker, thread, record);
    else if (record->action == GP_MARK)
        take_mark(tracker, thread, record);
}

void gp_ranges_place_call(struct gp_tracker *tracker, struct gp_launch *launch)
{
    struct gp_thread_tracker *thread = gp_thread_of(launch);
    struct gp_call_event *call = &launch->call;
    if (call->type->class == GP_CALL_LAUNCH)
        end_librarys_leak(tracker, thread, call->start);
    const struct gp_open_range_state *range = enclosing(thread);
    call->context = tracker->root;
    if (range) {
        call->context = range->node;
        call->lent_levels = range->lent_levels;
    } else if ((range = innermost(thread))) {
        /* The range that it began in has closed, and must not be charged for this. */
        call->context = node_of(tracker, NULL, range->node->name, range->node->domain, NULL);
    } else if (tracker->ranges.threads.count && (range = range_to_borrow(tracker))) {
        call->context = range->node;
        call->lent_levels = (uint16_t)(range->node->depth + 1);
        call->borrowed = true;
    }
    call->range = range ? range->number : 0;
    if (is_in_selection(tracker, thread))
        launch->selection = tracker->ranges.selection;
}

void gp_ranges_end(struct gp_tracker *tracker)
{
    uint64_t end = tracker->process->end;
    announce_earlier(tracker, end);
    while (tracker->ranges.threads.count) {
        struct gp_thread_tracker *thread = tracker->ranges.threads.items[0];
        struct gp_open_range_state *range = innermost(thread);
        if (is_pushed(range))
            close_pushed(tracker, thread, thread->pushed.count - 1, end, false);
        else
            close_started(tracker, (struct gp_started_range *)range, end, false);
    }
    free(tracker->ranges.threads.items);
    free(tracker->ranges.names.items);
    free(tracker->ranges.met.items);
    free(tracker->ranges.started_by_name.items);
}
