#include "simulator/tasks/host_tasks.h"

#include "simulator/tasks/stream_events.h"
#include "tables/costs.h"

/* The most that a framework spends between two launches without doing work of its own. */
#define DISPATCH (100 * GP_US)

/* A thread that comes back this soon after the GPU ran out of work, from an absence this many
 * times as long, was waiting for it in a way that the trace does not show. */
#define WAKE_UP (300 * GP_US)
enum { ABSENCE = 20 };

enum { MOST_THREADS = 64, MOST_STREAMS_AWAITED = 64 };

struct thread {
    uint32_t tid, task; /* its latest */
    uint64_t time;
    uint32_t copy;   /* the task of the copy that its latest call made */
    bool has_loaded; /* GPU code, since its latest launch */
};

struct launch {
    uint32_t last_operation, task;
};

struct builder {
    struct gp_slice *slice;
    struct gp_task_graph *graph;
    struct gp_stream_events events;
    GP_LIST(struct thread) threads; /* that launch something */
    struct thread *thread, *latest_thread;
    GP_LIST(uint32_t) first_tasks; /* that follow only the step before */
    uint32_t last_to_end;          /* of the operations launched so far */
    bool has_waited;

    GP_LIST(struct launch) launches;
    size_t finished, deepest; /* how many of them had ended; the most that had not */
    bool queue_filled;
    uint64_t usual_launch_ns;
};

static uint64_t held(const struct builder *builder, int cause, uint64_t from, uint64_t to)
{
    const gp_kept_holds *holds = &builder->slice->excerpt->holds[cause];
    size_t begun = GP_COUNT_LEADING(hold, *holds, hold->start <= from);
    uint64_t ns = 0;
    for (size_t i = begun - GP_MIN(begun, 4); i < holds->count && holds->items[i].start < to; i++)
        if (!holds->items[i].tid || holds->items[i].tid == builder->thread->tid)
            ns += gp_overlap(holds->items[i].start, holds->items[i].end, from, to);
    return GP_MIN(ns, to - from);
}

/* The thread's next task, which ends at `end` and has `ns` of its own. */
static struct gp_task *advance(struct builder *builder, enum gp_task_kind kind, uint64_t end,
                               uint64_t ns)
{
    struct thread *thread = builder->thread;
    uint32_t task = gp_graph_add_task(
        builder->graph, (struct gp_task){kind, thread->tid, end - ns, end, ns,
                                         builder->slice->excerpt->process, GP_NO_TASK});
    if (thread->task == GP_NO_TASK)
        *GP_ADD(builder->first_tasks) = task;
    else
        *GP_ADD(builder->graph->edges) = (struct gp_task_edge){thread->task, task};
    thread->task = task;
    thread->time = GP_MAX(thread->time, end);
    return &builder->graph->tasks.items[task];
}

/* Gives tasks of their own to what held the thread up before `end`. Returns the time left. */
static uint64_t take_holds(struct builder *builder, uint64_t end, bool in_call)
{
    static const struct {
        int cause;
        enum gp_task_kind kind;
    } holds[] = {{GP_BY_PROFILER, GP_TASK_PROFILER},
                 {GP_BY_LOADING, GP_TASK_COMPILING},
                 {GP_BY_THE_OS, GP_TASK_BLOCKED}};
    struct thread *thread = builder->thread;
    uint64_t from = thread->time;
    if (from >= end)
        return 0;
    for (size_t i = 0; i < GP_COUNT(holds) - in_call; i++) {
        uint64_t ns = GP_MIN(held(builder, holds[i].cause, from, end), end - thread->time);
        if (ns)
            advance(builder, holds[i].kind, thread->time + ns, ns);
    }
    return end - thread->time;
}

static void await(struct builder *builder, uint32_t operation, bool inferred, uint64_t returned)
{
    int64_t early = (int64_t)(returned - gp_slice_kept(builder->slice, operation)->end);
    gp_slice_add_edge(builder->slice, operation,
                      (struct gp_task_edge){.to = builder->thread->task,
                                            .delay_ns = GP_MIN(early, 0),
                                            .kind = GP_EDGE_SYNC,
                                            .inferred = inferred});
}

/* A thread that has just come to life takes over from one that has just stopped, as round a
 * backward pass. */
static void take_over(struct builder *builder, uint32_t call)
{
    const struct gp_kept_call *calls = builder->slice->excerpt->calls.items;
    struct thread *thread = builder->thread, *other = builder->latest_thread;
    uint64_t start = calls[call].start;
    if (!other || other == thread || other->time <= thread->time || other->time > start)
        return;
    uint64_t quiet_until = start + GP_MIN(start - other->time, DISPATCH);
    for (uint32_t i = call + 1; i < builder->slice->end_call && calls[i].start < quiet_until; i++)
        if (calls[i].tid == other->tid)
            return;
    advance(builder, GP_TASK_DISPATCH, other->time, 0);
    *GP_ADD(builder->graph->edges) =
        (struct gp_task_edge){other->task, thread->task, .inferred = true};
}

static void add_gap(struct builder *builder, uint64_t end, bool before_load)
{
    struct thread *thread = builder->thread;
    if (end <= thread->time)
        return;
    uint64_t ns = end - thread->time,
             drained = builder->last_to_end == GP_NOWHERE
                           ? 0
                           : gp_slice_kept(builder->slice, builder->last_to_end)->end;
    if (before_load || (thread->has_loaded && ns > DISPATCH)) {
        advance(builder, GP_TASK_COMPILING, end, ns);
    } else if (ns > GP_MS && drained <= end && end - drained <= GP_MIN(WAKE_UP, ns / ABSENCE)) {
        advance(builder, GP_TASK_SYNC, end, end - drained);
        await(builder, builder->last_to_end, true, end);
        builder->has_waited = true;
    } else {
        ns = take_holds(builder, end, false);
        advance(builder, ns <= DISPATCH ? GP_TASK_DISPATCH : GP_TASK_HOST_WORK, end, ns);
    }
}

/* Where the trace does not name the stream or the event, the call waited for whatever had been
 * launched and had ended when it returned. */
static void add_wait(struct builder *builder, uint32_t index, enum gp_task_kind kind)
{
    struct gp_slice *slice = builder->slice;
    const struct gp_kept_call *call = &slice->excerpt->calls.items[index];
    const struct gp_frontier *named = gp_stream_events_awaited(&builder->events, call);
    uint32_t awaited[MOST_STREAMS_AWAITED];
    size_t count = 0, candidates = named ? named->count : slice->streams.count;
    uint64_t from = call->start, by = call->end + GP_CLOCK_SLOP;
    for (size_t i = 0; i < candidates && count < MOST_STREAMS_AWAITED; i++) {
        uint32_t operation = named ? named->operations[i]
                                   : gp_slice_ended_by(slice, &slice->streams.items[i], by, index);
        if (operation == GP_NOWHERE || gp_slice_kept(slice, operation)->end > by)
            continue;
        awaited[count++] = operation;
        from = GP_MAX(from, gp_slice_kept(slice, operation)->end);
    }
    builder->has_waited |= from > call->start;
    struct gp_task *task = advance(builder, kind, call->end, call->end - GP_MIN(from, call->end));
    task->site = call->site;
    task->work = builder->thread->copy;
    for (size_t i = 0; i < count; i++)
        await(builder, awaited[i],
              !named && !call->type->waits_for_all_streams && !call->type->frees, call->end);
}

static bool blocks(const struct gp_kept_call *call, const struct gp_kept_operation *work)
{
    if (work->kernel || work->in_graph || call->end + GP_CLOCK_SLOP < work->start)
        return false;
    return work->copy_kind == GP_DOWNLOAD ? work->pageable || !call->type->asynchronous
           : work->copy_kind == GP_UPLOAD ? (work->pageable && work->bytes > GP_TINY_COPY) ||
                                                (!work->pageable && !call->type->asynchronous)
                                          : false;
}

/* Returns the last of the call's operations, and counts them. */
static uint32_t note_launch(struct builder *builder, uint32_t call, uint32_t *count)
{
    const struct gp_slice *slice = builder->slice;
    uint32_t last = GP_NOWHERE;
    *count = 0;
    for (uint32_t i = slice->first_of_call[call]; i != GP_NOWHERE;
         i = slice->operations[i].next_of_call) {
        if (builder->last_to_end == GP_NOWHERE ||
            gp_slice_kept(slice, i)->end > gp_slice_kept(slice, builder->last_to_end)->end)
            builder->last_to_end = i;
        last = i;
        ++*count;
    }
    if (*count)
        *GP_ADD(builder->launches) = (struct launch){last, GP_NO_TASK};
    return last;
}

/* A launch that waited for room in the queue would otherwise have been as quick as the others. */
static uint64_t without_queueing(struct builder *builder, const struct gp_kept_call *call,
                                 uint64_t ns, uint32_t nodes)
{
    const struct gp_calibration *usual = builder->graph->calibration;
    while (builder->finished + 1 < builder->launches.count &&
           gp_slice_kept(builder->slice, builder->launches.items[builder->finished].last_operation)
                   ->end <= call->end)
        builder->finished++;
    size_t depth = builder->launches.count - builder->finished;
    builder->deepest = GP_MAX(builder->deepest, depth);
    bool is_graph = call->type->launches_graph;
    uint64_t longest = usual->delivery_ns + (is_graph ? nodes * usual->slowest_node_launch_ns : 0);
    bool is_full = held(builder, GP_BY_FULL_QUEUE, call->start, call->end) ||
                   (ns > longest && depth > (is_graph ? 1 : usual->queue_depth / 2));
    if (is_full) {
        builder->queue_filled = builder->has_waited = true;
        return GP_MIN(ns, is_graph ? longest : builder->usual_launch_ns);
    }
    if (ns <= longest && !is_graph)
        builder->usual_launch_ns = ns;
    return ns;
}

/* Its work may start before it returns, so a launch can have a second task. */
static void add_launch(struct builder *builder, uint32_t index)
{
    struct gp_slice *slice = builder->slice;
    struct thread *thread = builder->thread;
    const struct gp_kept_call *call = &slice->excerpt->calls.items[index];
    uint32_t first = slice->first_of_call[index], nodes;
    const struct gp_kept_operation *work = gp_slice_kept(slice, first);
    bool was_busy = builder->last_to_end != GP_NOWHERE &&
                    gp_slice_kept(slice, builder->last_to_end)->end > call->start,
         waits = blocks(call, work);
    note_launch(builder, index, &nodes);
    enum gp_task_kind kind = work->in_graph ? GP_TASK_GRAPH_LAUNCH : GP_TASK_LAUNCH;
    uint64_t issued = GP_MAX(call->start, GP_MIN(call->end, work->start)),
             ns = take_holds(builder, issued, true);
    ns = !waits     ? without_queueing(builder, call, ns, nodes)
         : was_busy ? GP_MIN(ns, builder->graph->calibration->delivery_ns)
                    : ns;
    struct gp_task *task = advance(builder, kind, issued, ns);
    task->begins_call = true;
    task->nodes = nodes;
    builder->launches.items[builder->launches.count - 1].task = thread->task;
    for (uint32_t i = first; i != GP_NOWHERE; i = slice->operations[i].next_of_call)
        slice->operations[i].launch_task = thread->task;
    if (waits) {
        task = advance(builder, GP_TASK_SYNC, call->end, call->end - GP_MIN(call->end, work->end));
        task->site = call->site;
        await(builder, first, false, call->end);
        builder->has_waited = true;
    } else if (issued < call->end) {
        advance(builder, kind, call->end, take_holds(builder, call->end, true))->nodes = nodes;
    }
}

static void add_other_call(struct builder *builder, uint32_t index)
{
    const struct gp_kept_call *call = &builder->slice->excerpt->calls.items[index];
    const struct gp_call_type *type = call->type;
    bool allocates = type->class == GP_CALL_ALLOCATION;
    builder->graph->uses_pool |= allocates && type->asynchronous;
    if (type->class == GP_CALL_SYNC || call->action >= GP_HOST_AWAITS_EVENT) {
        add_wait(builder, index, GP_TASK_SYNC);
    } else if (allocates && type->frees && !type->asynchronous) {
        add_wait(builder, index, GP_TASK_ALLOCATION);
    } else {
        advance(builder,
                allocates                        ? GP_TASK_ALLOCATION
                : type->class == GP_CALL_LOADING ? GP_TASK_COMPILING
                                                 : GP_TASK_OTHER_CALL,
                call->end, take_holds(builder, call->end, true));
    }
    builder->graph->tasks.items[builder->thread->task].begins_call = true;
}

static struct thread *thread_of(const struct builder *builder, uint32_t tid)
{
    GP_EACH (thread, builder->threads)
        if (thread->tid == tid)
            return thread;
    return NULL;
}

/* Threads that launch nothing, such as a watchdog's, hold up no step. */
static void list_threads(struct builder *builder)
{
    const struct gp_slice *slice = builder->slice;
    for (uint32_t i = slice->first_call; i < slice->end_call; i++) {
        uint32_t tid = slice->excerpt->calls.items[i].tid;
        if (slice->first_of_call[i] != GP_NOWHERE && builder->threads.count < MOST_THREADS &&
            !thread_of(builder, tid))
            *GP_ADD(builder->threads) =
                (struct thread){tid, GP_NO_TASK, slice->on_host.from, GP_NO_TASK};
    }
}

/* All that a thread did since its last launch leads up to this one. */
static void lead_to(struct builder *builder, uint32_t work)
{
    struct gp_task *tasks = builder->graph->tasks.items;
    for (uint32_t i = (uint32_t)builder->graph->tasks.count;
         i-- > 0 && gp_task_is_on_host(&tasks[i]);) {
        if (tasks[i].work == GP_NO_TASK)
            tasks[i].work = work;
        else if (tasks[i].kind != GP_TASK_SYNC && tasks[i].kind != GP_TASK_ALLOCATION)
            break;
    }
}

static void add_call(struct builder *builder, uint32_t index)
{
    const struct gp_slice *slice = builder->slice;
    const struct gp_kept_call *call = &slice->excerpt->calls.items[index];
    uint32_t first = slice->first_of_call[index];
    builder->thread = thread_of(builder, call->tid);
    if (!builder->thread && first == GP_NOWHERE)
        return;
    if (!builder->thread)
        builder->thread = &builder->threads.items[MOST_THREADS - 1];
    take_over(builder, index);
    add_gap(builder, call->start, call->type->class == GP_CALL_LOADING);
    if (first == GP_NOWHERE) {
        add_other_call(builder, index);
        builder->thread->copy = GP_NO_TASK;
        builder->thread->has_loaded |= call->type->class == GP_CALL_LOADING;
    } else {
        uint32_t work = slice->operations[first].last_task;
        add_launch(builder, index);
        lead_to(builder, work);
        builder->thread->has_loaded = false;
        builder->thread->copy = gp_slice_kept(slice, first)->kernel ? GP_NO_TASK : work;
    }
    builder->latest_thread = builder->thread;
}

static void limit_queue(struct builder *builder)
{
    size_t depth = builder->queue_filled
                       ? builder->deepest
                       : GP_MAX(builder->deepest, builder->graph->calibration->queue_depth);
    for (size_t i = depth; depth && i < builder->launches.count; i++) {
        uint32_t task = builder->launches.items[i].task,
                 operation = builder->launches.items[i - depth].last_operation;
        if (task == GP_NO_TASK)
            continue;
        int64_t slack = (int64_t)(builder->graph->tasks.items[task].start -
                                  gp_slice_kept(builder->slice, operation)->end);
        gp_slice_add_edge(
            builder->slice, operation,
            (struct gp_task_edge){.to = task, .delay_ns = GP_MIN(slack, 0), .kind = GP_EDGE_QUEUE});
    }
}

/* A host that stays steps ahead, and yet goes at the GPU's pace, is held back by something. Its
 * longest absence is taken for that wait. */
static void infer_back_pressure(struct builder *builder)
{
    struct gp_task_graph *graph = builder->graph;
    uint64_t ns = graph->traced_ns * graph->steps;
    if (builder->has_waited || builder->slice->lead_ns < ns ||
        builder->thread->time - builder->slice->on_host.from < ns - ns / 32)
        return;
    GP_EACH (thread, builder->threads) {
        struct gp_task *longest = NULL;
        GP_EACH (task, graph->tasks)
            if (task->kind <= GP_TASK_BLOCKED && task->lane == thread->tid &&
                (!longest || task->ns > longest->ns))
                longest = task;
        if (longest)
            longest->ns = 0;
    }
}

/* The next step's threads begin once the last call of this one has returned. */
static void end_step(struct builder *builder)
{
    builder->thread = builder->latest_thread;
    add_gap(builder, builder->slice->on_host.to, false);
    GP_EACH (task, builder->first_tasks)
        *GP_ADD(builder->graph->edges) =
            (struct gp_task_edge){builder->thread->task, *task, .from_step_before = true};
    limit_queue(builder);
    infer_back_pressure(builder);
}

void gp_host_tasks_add(struct gp_slice *slice)
{
    struct builder builder = {slice, slice->graph, .last_to_end = GP_NOWHERE,
                              .usual_launch_ns = slice->graph->calibration->launch_call_ns};
    list_threads(&builder);
    for (uint32_t i = 0, count; i < slice->end_call; i++) {
        if (gp_slice_holds(slice, i))
            add_call(&builder, i);
        else
            note_launch(&builder, i, &count);
        gp_stream_events_take(&builder.events, slice, i);
    }
    if (builder.latest_thread)
        end_step(&builder);
    gp_stream_events_free(&builder.events);
    free(builder.threads.items);
    free(builder.first_tasks.items);
    free(builder.launches.items);
}
