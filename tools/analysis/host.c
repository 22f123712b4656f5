/* The host's side: its threads, the CUDA calls they make, and whether they run or are blocked. */
#include "analysis/pass.h"

#include "base/text.h"

enum {
    MAX_THREADS = 4096,
    MAX_HISTORY = 1 << 16,
    MAX_STATES = 64,
    MAX_RANGE_STACKS = 256,
    OUT_OF_MEMORY = 2
};

/* A sampled state holds for at most this long, since the recorder repeats it every second. */
#define STATE_HOLDS (2 * GP_SECOND)

static const struct {
    const char *pattern;
    enum gp_call_class class;
} classes[] = {
    {"*Synchronize*", GP_CALL_SYNC},
    {"*Memcpy*", GP_CALL_COPY},
    {"*@(Launch|Memset|Prefetch)*", GP_CALL_LAUNCH},
    {"*@(Malloc|Alloc|Free|MemCreate|MemRelease|MemMap|MemUnmap|MemSetAccess|HostRegister|"
     "HostUnregister)*",
     GP_CALL_ALLOCATION},
    {"*@(Load|Link|Instantiate)*", GP_CALL_LOADING},
};

struct gp_host_thread *gp_host_thread(struct gp_pass *pass, uint64_t wide_id)
{
    struct gp_walk *walk = &pass->walk;
    uint32_t id = (uint32_t)wide_id;
    struct gp_host_thread *thread = walk->recent_thread;
    if (thread && thread->id == id)
        return thread;
    HASH_FIND(hh, walk->threads, &id, sizeof id, thread);
    if (!thread && id && HASH_COUNT(walk->threads) >= MAX_THREADS) {
        pass->analysis->trust.past_limits++;
        return gp_host_thread(pass, 0);
    }
    if (!thread) {
        thread = GP_NEW(struct gp_host_thread);
        thread->use = *GP_ADD(walk->process->threads) = GP_NEW(struct gp_thread_use);
        thread->id = thread->use->id = id;
        HASH_ADD(hh, walk->threads, id, sizeof id, thread);
        GP_EACH (name, walk->process->names) {
            if (name->id == id && name->subject == GP_THREAD_BY_OS)
                thread->use->os_name = name->name;
            if (name->id == id && name->subject == GP_THREAD_BY_NVTX)
                thread->use->nvtx_name = name->name;
        }
    }
    return walk->recent_thread = thread;
}

struct gp_launch *gp_host_launch(struct gp_pass *pass, uint64_t correlation)
{
    struct gp_launch *launch = &pass->launches[correlation % GP_LAUNCH_SLOTS];
    return launch->correlation == (uint32_t)correlation && launch->claimed ? launch : NULL;
}

static struct gp_launch *claim_launch(struct gp_pass *pass, uint64_t correlation)
{
    struct gp_launch *launch = &pass->launches[correlation % GP_LAUNCH_SLOTS];
    /* A page that is read first is mapped twice, and the second time interrupts every other core.
     */
    *(volatile bool *)&launch->touched = true;
    atomic_signal_fence(memory_order_seq_cst);
    if (!gp_host_launch(pass, correlation))
        *launch = (struct gp_launch){.correlation = (uint32_t)correlation, .claimed = true};
    return launch;
}

static void remember(const struct gp_pass *pass, struct gp_history *history, struct gp_span span)
{
    uint64_t needed = span.start;
    GP_EACH (device, pass->walk.devices)
        if (*device && (*device)->use->operations)
            needed = GP_MIN(needed, (*device)->use->last);
    struct gp_span *spans = history->spans.items;
    size_t count = history->spans.count;
    /* The last span before a gap stays, since it says how long the thread had been away. */
    while (history->first + 1 < count &&
           (spans[history->first + 1].end <= needed || count - history->first > MAX_HISTORY))
        history->first++;
    if (history->first > 64 && history->first > count / 2) {
        memmove(spans, spans + history->first,
                (history->spans.count -= history->first) * sizeof *spans);
        history->first = 0;
    }
    *GP_ADD(history->spans) = span;
}

struct gp_call_row *gp_call_row(struct gp_analysis *analysis, uint64_t name)
{
    struct gp_call_row **slot = GP_AT(analysis->index.calls, name);
    if (*slot)
        return *slot;
    struct gp_call_row *row = *slot = *GP_ADD(analysis->calls) = GP_NEW(struct gp_call_row);
    const char *text = gp_text(analysis, name);
    row->name = name;
    row->asynchronous = strstr(text, "Async");
    row->launches_kernel = gp_text_matches("*Launch*Kernel*", text, false);
    for (size_t i = 0; !row->class && i < GP_COUNT(classes); i++)
        if (gp_text_matches(classes[i].pattern, text, false))
            row->class = classes[i].class;
    return row;
}

static int by_total(const void *a, const void *b, void *analysis)
{
    const struct gp_call_row *x = *(struct gp_call_row *const *)a,
                             *y = *(struct gp_call_row *const *)b;
    return x->durations.total != y->durations.total
               ? GP_ORDER(y->durations.total, x->durations.total)
           : x->durations.count != y->durations.count
               ? GP_ORDER(y->durations.count, x->durations.count)
               : strcmp(gp_text(analysis, x->name), gp_text(analysis, y->name));
}

void gp_calls_end(struct gp_analysis *analysis)
{
    GP_SORT_WITH(analysis->calls, by_total, analysis);
    while (analysis->calls.count &&
           !analysis->calls.items[analysis->calls.count - 1]->durations.count)
        free(analysis->calls.items[--analysis->calls.count]);
}

static void count_call(struct gp_pass *pass, const struct gp_call *call,
                       const struct gp_launch *launch)
{
    struct gp_call_row *row = launch->row;
    struct gp_thread_use *use = launch->thread->use;
    gp_distribution_add(&row->durations, call->end - call->start);
    row->failures += call->result != 0;
    use->calls++;
    pass->walk.process->launches += row->class == GP_CALL_LAUNCH;
    bool waits = row->class == GP_CALL_SYNC || (row->class == GP_CALL_COPY && !row->asynchronous);
    gp_track_cover(pass->analysis, &use->tracks[waits ? GP_IN_WAIT : GP_IN_CALL], call->start,
                   call->end);

    if (pass->observer.call)
        pass->observer.call(pass->observer.context,
                            &(struct gp_seen_call){call, use, row->class,
                                                   gp_tree_finished(pass, launch->region),
                                                   launch->place});

    uint64_t steady = gp_steady_part(pass, call->start, call->end);
    if (row->class == GP_CALL_SYNC) {
        gp_charge(pass, GP_COST_SYNC_WAIT, launch->place, steady);
        gp_vote(pass, GP_COST_SYNC_WAIT, launch, steady);
    }
    if (row->class == GP_CALL_ALLOCATION) {
        gp_charge(pass, GP_COST_ALLOCATION_CALLS, launch->place, steady);
        if (call->result == OUT_OF_MEMORY && !strstr(gp_text(pass->analysis, row->name), "Host"))
            gp_memory_failure(pass, launch);
    }
}

void gp_host_call(struct gp_pass *pass, const struct gp_call *call)
{
    struct gp_host_thread *thread = gp_host_thread(pass, call->thread);
    struct gp_launch *launch = claim_launch(pass, call->correlation);
    if (launch->thread) {
        /* The driver's call inside a runtime call that has been counted, or an id that has wrapped.
         */
        if (call->start < launch->end || call->end <= launch->end)
            return;
        *launch = (struct gp_launch){.correlation = launch->correlation, .claimed = true};
    }
    launch->start = call->start;
    launch->end = call->end;
    launch->thread = thread;
    launch->row = gp_call_row(pass->analysis, call->name);
    launch->step = pass->walk.host_step;
    launch->capture = gp_capture_at(pass, call->start);
    launch->in_pause = gp_is_paused(pass, call->start);
    if (launch->row->launches_kernel && !call->result)
        gp_pauses_launch(pass, launch);
    gp_regions_locate(pass, thread, launch);
    struct gp_span span = {call->start, call->end, call->correlation, launch->row};
    remember(pass, &thread->calls, span);
    if (launch->row->class == GP_CALL_SYNC && !call->result)
        gp_incident_sync(pass, thread, span);
    if (gp_is_selected(pass, call->start) && (!pass->analysis->options.range || launch->selection))
        count_call(pass, call, launch);
}

void gp_host_stack(struct gp_pass *pass, const struct gp_stack *stack)
{
    struct gp_host_thread *thread = gp_host_thread(pass, stack->thread);
    if (!stack->name && !stack->correlation) {
        if (thread->range_stacks.count < MAX_RANGE_STACKS)
            *GP_ADD(thread->range_stacks) = *stack;
        return;
    }
    thread->entered = *stack;
    struct gp_launch *launch = claim_launch(pass, stack->correlation);
    if (launch->thread && launch->end < stack->time)
        *launch = (struct gp_launch){.correlation = launch->correlation, .claimed = true};
    launch->place = gp_place_of(pass, stack);
    launch->bytes = stack->bytes;
    launch->python = (uint32_t)stack->python;
}

void gp_host_overhead(struct gp_pass *pass, const struct gp_overhead *overhead)
{
    uint32_t id = (uint32_t)overhead->thread;
    struct gp_host_thread *thread;
    HASH_FIND(hh, pass->walk.threads, &id, sizeof id, thread);
    /* Overhead on the profiler's own threads holds nobody up, and a full queue is a busy GPU. */
    if (thread && overhead->cause != GP_BY_FULL_QUEUE)
        remember(pass, &thread->overheads,
                 (struct gp_span){overhead->start, overhead->end,
                                  overhead->cause == GP_BY_LOADING ? GP_IDLE_LOADING
                                                                   : GP_IDLE_PROFILER});
}

void gp_state_time_add(gp_state_times *states, uint64_t state, uint64_t ns)
{
    size_t at = 0;
    while (at < states->count && states->items[at].state != state)
        at++;
    if (!ns || at == MAX_STATES)
        return;
    struct gp_state_time *entry = GP_AT(*states, at);
    entry->state = state;
    entry->ns += ns;
}

static void leave_state(struct gp_pass *pass, struct gp_host_thread *thread, uint64_t time)
{
    struct gp_walk *walk = &pass->walk;
    if (!thread->state)
        return;
    uint64_t from = GP_MAX(thread->state_since, pass->analysis->from);
    uint64_t to = GP_MIN(GP_MIN(time, thread->state_since + STATE_HOLDS), pass->analysis->to);
    gp_state_time_add(&thread->use->states, thread->state, gp_steady_part(pass, from, to));
    if (thread->blocked)
        gp_track_cover(pass->analysis, &thread->use->tracks[GP_IN_OS], from, to);
    if (thread->blocked && from < to && pass->observer.blocked)
        pass->observer.blocked(pass->observer.context, thread->use, thread->state, from, to);
    walk->sampled_threads--;
    walk->running_threads -= !thread->blocked;
}

void gp_host_state(struct gp_pass *pass, const struct gp_thread_state *sample)
{
    struct gp_walk *walk = &pass->walk;
    struct gp_host_thread *thread = gp_host_thread(pass, sample->thread);
    bool was_blocked = walk->sampled_threads && !walk->running_threads;
    leave_state(pass, thread, sample->time);
    thread->state = sample->state;
    thread->state_since = sample->time;
    thread->blocked = strcmp(gp_text(pass->analysis, sample->state), "running") != 0;
    walk->sampled_threads += thread->state != 0;
    walk->running_threads += thread->state && !thread->blocked;

    /* One thread that waits for another, as round a backward pass, does not stop the host. So the
     * host is blocked only while all are, and in whatever the last one to run is blocked in. */
    bool blocked = walk->sampled_threads && !walk->running_threads;
    if (blocked && !was_blocked)
        remember(pass, &walk->blocked, (struct gp_span){sample->time, UINT64_MAX, sample->state});
    else if (was_blocked && !blocked)
        walk->blocked.spans.items[walk->blocked.spans.count - 1].end = sample->time;
}

void gp_host_end_process(struct gp_pass *pass)
{
    struct gp_walk *walk = &pass->walk;
    for (struct gp_host_thread *thread = walk->threads; thread; thread = thread->hh.next) {
        leave_state(pass, thread, walk->process->end);
        free(thread->calls.spans.items);
        free(thread->overheads.spans.items);
        free(thread->ranges.items);
        free(thread->range_stacks.items);
    }
    GP_HASH_FREE(walk->threads);
    free(walk->blocked.spans.items);
}
