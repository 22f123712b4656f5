#include "model/host/threads.h"

#include "model/host/host_activity.h"

/* A sampled state holds for at most this long, since the recorder repeats it every second. */
#define STATE_HOLDS (2 * GP_SECOND)

/* The recorder looks at every thread within this time, and then rests for 1 ms or more. */
#define ROUND_OF_SAMPLES (500 * GP_US)

static uint64_t name_of(const struct gp_process *process, uint32_t tid)
{
    uint64_t by_os = 0, by_nvtx = 0;
    GP_EACH (name, process->names) {
        if (name->id == tid && name->subject == GP_THREAD_BY_OS)
            by_os = name->name;
        if (name->id == tid && name->subject == GP_THREAD_BY_NVTX)
            by_nvtx = name->name;
    }
    return by_nvtx ? by_nvtx : by_os;
}

static void free_lists(struct gp_thread_tracker *thread)
{
    free(thread->calls.spans.items);
    free(thread->overheads.spans.items);
    free(thread->pushed.items);
    free(thread->range_stacks.items);
    free(thread->operators.open.items);
    free(thread->operators.unplaced.items);
}

/* A trace does not say when a thread ends. So once there are many past the limit, a new one takes
 * the place of one that has nothing open and has been quiet for long. NULL if there are few. */
static struct gp_thread_tracker *reuse_quiet_thread(struct gp_tracker *tracker)
{
    size_t count = tracker->threads.others.count,
           in_use = tracker->ranges.threads.count + tracker->threads.sampled;
    if (count < GP_MAX_THREADS + 2 * in_use)
        return NULL;
    for (;;) {
        struct gp_thread_tracker *thread =
            tracker->threads.others.items[tracker->threads.next_to_reuse++ % count];
        bool quiet = !thread->met_lately && !thread->open_ranges && !thread->state;
        thread->met_lately = false;
        if (quiet) {
            HASH_DEL(tracker->threads.table, thread);
            free_lists(thread);
            return memset(thread, 0, sizeof *thread);
        }
    }
}

/* It is shown together with the others, but has a stack of ranges and a history of its own. */
static struct gp_thread_tracker *thread_past_limit(struct gp_tracker *tracker, uint32_t tid)
{
    struct gp_catalog *catalog = tracker->job->catalog;
    struct gp_host_thread *as_one = &tracker->threads.as_one;
    gp_limit_met(catalog, GP_LIMIT_THREADS);
    if (!tracker->threads.others.count) {
        *as_one = (struct gp_host_thread){
            {GP_MAX_THREADS},
            0,
            gp_catalog_add_text(catalog, GP_OTHERS_TEXT, strlen(GP_OTHERS_TEXT))};
        gp_emit(tracker, GP_EVENT_THREAD, tracker->now, tracker->now, as_one);
    }
    struct gp_thread_tracker *thread = reuse_quiet_thread(tracker);
    if (!thread)
        thread = *GP_ADD(tracker->threads.others) = GP_NEW(struct gp_thread_tracker);
    thread->thread = (struct gp_host_thread){as_one->id, tid, as_one->name};
    return thread;
}

static struct gp_thread_tracker *add_thread(struct gp_tracker *tracker, uint32_t tid)
{
    struct gp_thread_tracker *thread;
    uint32_t count = HASH_COUNT(tracker->threads.table);
    if (count < GP_MAX_THREADS) {
        thread = GP_NEW(struct gp_thread_tracker);
        thread->thread = (struct gp_host_thread){{count}, tid, name_of(tracker->process, tid)};
        gp_emit(tracker, GP_EVENT_THREAD, tracker->now, tracker->now, &thread->thread);
    } else {
        thread = thread_past_limit(tracker, tid);
    }
    HASH_ADD(hh, tracker->threads.table, thread.tid, sizeof tid, thread);
    return thread;
}

struct gp_thread_tracker *gp_threads_look_up(struct gp_tracker *tracker, uint32_t tid)
{
    struct gp_thread_tracker *thread;
    HASH_FIND(hh, tracker->threads.table, &tid, sizeof tid, thread);
    thread = thread ? thread : add_thread(tracker, tid);
    thread->met_lately = true;
    return tracker->threads.recent = thread;
}

void gp_history_trim(const struct gp_tracker *tracker, struct gp_history *history, uint64_t now)
{
    uint64_t needed = now;
    GP_EACH (gpu, tracker->gpus)
        if (*gpu && (*gpu)->begun)
            needed = GP_MIN(needed, (*gpu)->free_at);
    struct gp_host_span *spans = history->spans.items;
    size_t count = history->spans.count;
    /* The last span before a gap stays, since it says how long the thread had been away. */
    while (history->first + 1 < count && spans[history->first + 1].end <= needed)
        history->first++;
    if (count - history->first > GP_MAX_CALLS_IN_A_GAP)
        history->forgotten_until = spans[history->first++].end;
    if (history->first > 64 && history->first > count / 2) {
        GP_DROP_FIRST(history->spans, history->first);
        history->first = 0;
    }
}

void gp_threads_take_overhead(struct gp_tracker *tracker, const struct gp_overhead *overhead)
{
    uint32_t tid = (uint32_t)overhead->thread;
    struct gp_thread_tracker *thread;
    HASH_FIND(hh, tracker->threads.table, &tid, sizeof tid, thread);
    if (thread)
        gp_emit(tracker, GP_EVENT_OVERHEAD, overhead->start, overhead->end, overhead);
    /* Overhead on the profiler's own threads holds nobody up, and a full queue is a busy GPU. */
    if (thread && overhead->cause != GP_BY_FULL_QUEUE)
        gp_history_add(tracker, &thread->overheads,
                       (struct gp_host_span){overhead->start, overhead->end,
                                             overhead->cause == GP_BY_LOADING ? GP_IDLE_LOADING
                                                                              : GP_IDLE_PROFILER});
}

static void leave_state(struct gp_tracker *tracker, const struct gp_thread_tracker *thread,
                        uint64_t time)
{
    if (!thread->state)
        return;
    uint64_t from = GP_MAX(thread->state_since, tracker->job->from);
    uint64_t to = GP_MIN(GP_MIN(time, thread->state_since + STATE_HOLDS), tracker->job->to);
    if (from < to)
        gp_emit(tracker, GP_EVENT_THREAD_STATE, from, to,
                &(struct gp_thread_state_event){&thread->thread, thread->state, thread->blocked});
    tracker->threads.sampled--;
    tracker->threads.running -= !thread->blocked;
}

/* One thread that waits for another, as round a backward pass, does not stop the host. So the host
 * is blocked only while all are, and in whatever the last one to run is blocked in. */
static bool host_is_blocked(const struct gp_tracker *tracker)
{
    return tracker->threads.sampled && !tracker->threads.running;
}

/* Two threads can block between one round of samples and the next. Then a wait for a thread is
 * taken to have come first. */
static uint64_t what_blocks(struct gp_tracker *tracker, const struct gp_thread_state *sample)
{
    const struct gp_thread_state *other = &tracker->threads.latest_change;
    bool same_round = other->state && sample->time - other->time < ROUND_OF_SAMPLES;
    return same_round && gp_wait_of(gp_text(tracker->job, sample->state)) == GP_WAIT_THREAD
               ? other->state
               : sample->state;
}

void gp_threads_take_state(struct gp_tracker *tracker, const struct gp_thread_state *sample)
{
    struct gp_thread_tracker *thread = gp_threads_get(tracker, sample->thread);
    struct gp_history *blocked = &tracker->threads.blocked;
    bool was_blocked = host_is_blocked(tracker);
    /* Even one that goes from one wait to another has run between the two samples. */
    bool has_run = sample->state && thread->state != sample->state && thread->state;
    leave_state(tracker, thread, sample->time);
    thread->state = sample->state;
    thread->state_since = sample->time;
    thread->blocked = strcmp(gp_text(tracker->job, sample->state), "running") != 0;
    tracker->threads.sampled += thread->state != 0;
    tracker->threads.running += thread->state && !thread->blocked;
    if (was_blocked && (has_run || !host_is_blocked(tracker)))
        blocked->spans.items[blocked->spans.count - 1].end = sample->time;
    if (host_is_blocked(tracker) && (has_run || !was_blocked))
        gp_history_add(
            tracker, blocked,
            (struct gp_host_span){sample->time, UINT64_MAX, what_blocks(tracker, sample)});
    if (has_run && thread->blocked)
        tracker->threads.latest_change = *sample;
}

void gp_threads_end(struct gp_tracker *tracker)
{
    for (const struct gp_thread_tracker *thread = tracker->threads.table; thread;
         thread = thread->hh.next)
        leave_state(tracker, thread, tracker->process->end);
}

void gp_threads_free(struct gp_tracker *tracker)
{
    for (struct gp_thread_tracker *thread = tracker->threads.table; thread;
         thread = thread->hh.next)
        free_lists(thread);
    free(tracker->threads.others.items);
    GP_HASH_FREE(tracker->threads.table);
    free(tracker->threads.blocked.spans.items);
}
