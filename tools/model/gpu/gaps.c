#include "model/gpu/gaps.h"

#include "model/host/threads.h"

/* The most that a framework spends between two launches without doing work of its own. */
#define DISPATCH (100 * GP_US)

/* An inspection slows each launch and each operator, and adds no longer work than this. */
#define SLOWED_DISPATCH GP_MS

struct gap {
    struct gp_tracker *tracker;
    const struct gp_thread_tracker *thread;
    const struct gp_node *context;
    uint64_t delivery_ns;
};

/* `call` is the call that the piece lies in, or that follows it. */
static inline void give(const struct gap *gap, enum gp_part cause, uint64_t start, uint64_t end,
                        const struct gp_host_span *call, uint64_t state)
{
    if (start >= end)
        return;
    struct gp_tracker *tracker = gap->tracker;
    if (tracker->process->inspections.count &&
        (cause == GP_IDLE_LAUNCH || (cause == GP_IDLE_HOST && end - start < SLOWED_DISPATCH)) &&
        gp_process_is_inspected(tracker->process, start, end))
        cause = GP_IDLE_PROFILER;
    const struct gp_launch *launch = call ? gp_find_launch(tracker, call->what) : NULL;
    const struct gp_node *context =
        launch && launch->site ? gp_launch_context(tracker, launch) : gap->context;
    *GP_ADD(tracker->pieces) =
        (struct gp_gap_piece){start, end, cause, context, call ? call->type : NULL, state};
}

/* The first span that may reach past `time`. */
static const struct gp_host_span *first_after(const struct gp_history *history, uint64_t time)
{
    size_t low = gp_history_find(history, time + 1);
    return history->spans.count ? &history->spans.items[low - (low > history->first)] : NULL;
}

#define EACH_SPAN(span, history, from, to)                                                     \
    for (const struct gp_host_span *span = first_after(history, from);                         \
         span && span < (history)->spans.items + (history)->spans.count && span->start < (to); \
         span++)

static void give_host(const struct gap *gap, uint64_t at, uint64_t end,
                      const struct gp_host_span *next)
{
    EACH_SPAN (blocked, &gap->tracker->threads.blocked, at, end) {
        if (blocked->end <= at)
            continue;
        uint64_t from = GP_MAX(at, blocked->start), to = GP_MIN(end, blocked->end);
        give(gap, GP_IDLE_HOST, at, from, next, 0);
        give(gap, GP_IDLE_BLOCKED, from, to, next, blocked->what);
        at = to;
    }
    give(gap, GP_IDLE_HOST, at, end, next, 0);
}

static void give_unless_overhead(const struct gap *gap, enum gp_part cause, uint64_t at,
                                 uint64_t end, const struct gp_host_span *call)
{
    EACH_SPAN (overhead, &gap->thread->overheads, at, end) {
        if (overhead->end <= at)
            continue;
        uint64_t from = GP_MAX(at, overhead->start), to = GP_MIN(end, overhead->end);
        give(gap, cause, at, from, call, 0);
        give(gap, (enum gp_part)overhead->what, from, to, call, 0);
        at = to;
    }
    if (cause == GP_IDLE_HOST)
        give_host(gap, at, end, call);
    else
        give(gap, cause, at, end, call, 0);
}

static enum gp_part cause_of(const struct gap *gap, const struct gp_host_span *call)
{
    switch (call->type->class) {
    case GP_CALL_SYNC:
    case GP_CALL_COPY:
        return GP_IDLE_SYNC;
    case GP_CALL_ASYNC_COPY:
        return call->end - call->start <= gap->delivery_ns ? GP_IDLE_LAUNCH : GP_IDLE_SYNC;
    case GP_CALL_ALLOCATION:
        return GP_IDLE_ALLOCATION;
    case GP_CALL_LOADING:
        return GP_IDLE_LOADING;
    default:
        return GP_IDLE_LAUNCH;
    }
}

/* Up to `end`, where the launch returns or the gap ends. Returns how far it got. */
static uint64_t walk_calls(const struct gap *gap, uint64_t at, uint64_t end)
{
    uint64_t returned = 0, forgotten = GP_MIN(gap->thread->calls.forgotten_until, end);
    if (forgotten > at) {
        gp_limit_met(gap->tracker->job->catalog, GP_LIMIT_CALLS_IN_A_GAP);
        give(gap, GP_IDLE_UNKNOWN, at, forgotten, NULL, 0);
        at = returned = forgotten;
    }
    EACH_SPAN (call, &gap->thread->calls, at, UINT64_MAX) {
        if (at >= end)
            break;
        if (call->start > at) {
            give_unless_overhead(gap,
                                 call->start - returned <= DISPATCH ? GP_IDLE_LAUNCH : GP_IDLE_HOST,
                                 at, GP_MIN(call->start, end), call);
            at = GP_MIN(call->start, end);
        }
        if (call->end > at) {
            give_unless_overhead(gap, cause_of(gap, call), at, GP_MIN(call->end, end), call);
            at = GP_MIN(call->end, end);
        }
        returned = GP_MIN(call->end, at);
    }
    return at;
}

uint64_t gp_gaps_explain(struct gp_tracker *tracker, const struct gp_gpu_tracker *gpu,
                         struct gp_interval time, const struct gp_launch *launch,
                         const struct gp_node *context)
{
    const struct gap gap = {tracker, launch ? gp_thread_of(launch) : NULL, context,
                            gpu->calibration->delivery_ns};
    if (!launch) {
        give(&gap, GP_IDLE_UNKNOWN, time.from, time.to, NULL, 0);
        return 0;
    }
    uint64_t at = time.from, starved_until = 0;
    /* Once an operation of a launch has run, as in a graph, the rest are the GPU's to start. */
    if (!launch->served && launch->call.end > at) {
        at = walk_calls(&gap, at, GP_MIN(launch->call.end, time.to));
        starved_until = GP_MIN(time.to, at + gap.delivery_ns);
    }
    uint64_t delivered =
        GP_MIN(time.to, GP_MAX(at, launch->served ? launch->call.end : 0) + gap.delivery_ns);
    give(&gap, GP_IDLE_LAUNCH, at, delivered, NULL, 0);
    give(&gap, GP_IDLE_QUEUED, delivered, time.to, NULL, 0);
    return starved_until;
}

void gp_gaps_explain_open(struct gp_tracker *tracker, const struct gp_gpu_tracker *gpu,
                          struct gp_interval time)
{
    const struct gap gap = {
        tracker, tracker->calls.count ? gp_threads_get(tracker, tracker->calls.latest_tid) : NULL,
        tracker->root, gpu->calibration->delivery_ns};
    if (gap.thread)
        give_unless_overhead(&gap, GP_IDLE_HOST, walk_calls(&gap, time.from, time.to), time.to,
                             NULL);
    else
        give_host(&gap, time.from, time.to, NULL);
}
