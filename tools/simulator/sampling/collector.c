#include "simulator/sampling/collector.h"

#include "simulator/tasks/gpu_tasks.h"
#include "simulator/tasks/host_tasks.h"

/* A step's work may have been launched this long before it, and this many events before it. */
#define LEAD (3 * GP_SECOND)
enum { KEPT_AHEAD = 8192 };

/* A step that needs more calls or more operations than this is not simulated. */
enum { MOST_KEPT = 500000 };

enum { ENOUGH_TASKS = 200000 };

#define KINDS                                                                                   \
    (GP_ON(CALL) | GP_ON_OPERATIONS | GP_ON(COLLECTIVE) | GP_ON(DEPENDENCY) | GP_ON(OVERHEAD) | \
     GP_ON(PROCESS_END))

struct wanted {
    struct gp_interval time;
    struct gp_task_graph *graph;
    bool needed;
    uint64_t last_launch; /* of the operations that started in it */
};

struct gp_collector {
    struct gp_step_excerpt excerpt;
    GP_LIST(struct wanted) wanted;
    size_t next, tasks;
    uint64_t listen_from;
    struct gp_event_sink other;
};

struct gp_collector *gp_collector_new(const struct gp_process *process)
{
    struct gp_collector *collector = GP_NEW(struct gp_collector);
    collector->excerpt.process = process;
    return collector;
}

void gp_collector_want(struct gp_collector *collector, struct gp_interval step, bool needed,
                       struct gp_task_graph *graph)
{
    *GP_ADD(collector->wanted) = (struct wanted){step, graph, needed};
}

static uint64_t before(uint64_t time, uint64_t ns)
{
    return time - GP_MIN(time, ns);
}

#define KEEP_LAST(list, kept) GP_DROP_FIRST(list, (list).count - GP_MIN((list).count, kept))

static void keep_last(struct gp_step_excerpt *excerpt, size_t count)
{
    KEEP_LAST(excerpt->calls, count);
    KEEP_LAST(excerpt->operations, count);
    for (int cause = 0; cause < GP_HOLD_CAUSES; cause++)
        KEEP_LAST(excerpt->holds[cause], count);
}

static void listen_for_next(struct gp_collector *collector, uint64_t now)
{
    while (collector->tasks > ENOUGH_TASKS && collector->next < collector->wanted.count &&
           !collector->wanted.items[collector->next].needed)
        collector->next++;
    collector->listen_from = collector->next < collector->wanted.count
                                 ? before(collector->wanted.items[collector->next].time.from, LEAD)
                                 : UINT64_MAX;
    if (now < collector->listen_from)
        keep_last(&collector->excerpt, 0);
}

static void build_next(struct gp_collector *collector, uint64_t now)
{
    const struct wanted *step = &collector->wanted.items[collector->next++];
    struct gp_slice slice;
    if (gp_slice_cut(&slice, &collector->excerpt, step->time, step->graph)) {
        gp_gpu_tasks_add(&slice);
        gp_host_tasks_add(&slice);
        gp_gpu_tasks_link(&slice);
    }
    gp_slice_free(&slice);
    collector->tasks += step->graph->tasks.count;
    listen_for_next(collector, now);
}

static void make_room(struct gp_collector *collector, uint64_t now)
{
    struct gp_step_excerpt *excerpt = &collector->excerpt;
    size_t count = GP_MAX(excerpt->calls.count, excerpt->operations.count);
    if (count < (size_t)2 * KEPT_AHEAD)
        return;
    if (now < collector->wanted.items[collector->next].time.from) {
        keep_last(excerpt, KEPT_AHEAD);
    } else if (count > MOST_KEPT) {
        keep_last(excerpt, KEPT_AHEAD);
        collector->next++;
        listen_for_next(collector, now);
    }
}

/* Other streams may run the step's work a step later, and a CUDA graph may outlast both. */
static bool has_passed(struct wanted *step, const struct gp_kept_operation *operation)
{
    if (operation->start < step->time.to)
        step->last_launch = operation->launch;
    return operation->start >= 2 * step->time.to - step->time.from &&
           !(operation->in_graph && operation->launch == step->last_launch);
}

static void take_operation(struct gp_collector *collector, const struct gp_event *event)
{
    const struct gp_operation_event *operation = event->operation;
    const struct gp_gpu_operation *work = &operation->work;
    struct gp_kept_operation kept = {gp_own_start(work),
                                     work->end,
                                     operation->edges.launch ? operation->edges.launch->number : 0,
                                     operation->stream,
                                     work->kernel,
                                     operation->source.node,
                                     .bytes = work->bytes,
                                     .copy_kind = (uint8_t)work->copy_kind,
                                     .pageable = work->pageable,
                                     .in_graph = operation->record->graph != 0};
    *GP_ADD(collector->excerpt.operations) = kept;
    if (operation->gap)
        GP_EACH_PIECE (piece, operation->gap)
            if (piece->cause == GP_IDLE_BLOCKED)
                *GP_ADD(collector->excerpt.holds[GP_BY_THE_OS]) =
                    (struct gp_kept_hold){piece->start, piece->end};
    while (collector->next < collector->wanted.count &&
           has_passed(&collector->wanted.items[collector->next], &kept))
        build_next(collector, event->now);
}

static void take_collective(struct gp_step_excerpt *excerpt,
                            const struct gp_collective_event *collective)
{
    const struct gp_collective_kernel *part = collective->part;
    /* A send may be over before its receive begins, and then neither holds up the other. */
    bool meets = gp_ends_together(part->kind) || part->late || part->is_awaited;
    if (!excerpt->operations.count || !part->is_matched || !meets)
        return;
    struct gp_kept_operation *kernel = &excerpt->operations.items[excerpt->operations.count - 1];
    kernel->collective = part->leader;
    kernel->waiting_ns = GP_MIN(kernel->end - kernel->start, part->waiting_ns);
}

static void take_dependency(struct gp_step_excerpt *excerpt,
                            const struct gp_dependency_event *dependency)
{
    size_t at = gp_excerpt_find_call(excerpt, dependency->call->number);
    if (at == excerpt->calls.count || excerpt->calls.items[at].number != dependency->call->number)
        return;
    struct gp_kept_call *call = &excerpt->calls.items[at];
    call->action = (enum gp_dependency_action)dependency->record->action;
    call->event = dependency->record->event;
    call->stream = (uint32_t)dependency->record->stream;
}

static void take(void *context, const struct gp_event *event)
{
    struct gp_collector *collector = context;
    struct gp_step_excerpt *excerpt = &collector->excerpt;
    if (collector->other.kinds >> event->kind & 1)
        collector->other.take(collector->other.context, event);
    if (event->kind == GP_EVENT_PROCESS_END)
        while (collector->next < collector->wanted.count)
            build_next(collector, event->now);
    if (event->now < collector->listen_from || !(KINDS >> event->kind & 1) ||
        event->kind == GP_EVENT_PROCESS_END)
        return;
    switch (event->kind) {
    case GP_EVENT_CALL:
        *GP_ADD(excerpt->calls) = (struct gp_kept_call){event->start,
                                                        event->end,
                                                        event->call->number,
                                                        event->call->type,
                                                        event->call->context->site,
                                                        .tid = event->call->thread->tid};
        break;
    case GP_EVENT_COLLECTIVE:
        take_collective(excerpt, event->collective);
        break;
    case GP_EVENT_DEPENDENCY:
        take_dependency(excerpt, event->dependency);
        break;
    case GP_EVENT_OVERHEAD:
        if (event->overhead->cause < GP_BY_THE_OS)
            *GP_ADD(excerpt->holds[event->overhead->cause]) =
                (struct gp_kept_hold){event->start, event->end, (uint32_t)event->overhead->thread};
        break;
    default:
        take_operation(collector, event);
    }
    if (collector->next < collector->wanted.count)
        make_room(collector, event->now);
}

static int by_time(const void *a, const void *b)
{
    return GP_ORDER(((const struct wanted *)a)->time.from, ((const struct wanted *)b)->time.from);
}

struct gp_event_sink gp_collector_sink(struct gp_collector *collector, struct gp_event_sink other)
{
    collector->other = other;
    GP_SORT(collector->wanted, by_time);
    listen_for_next(collector, 0);
    return (struct gp_event_sink){KINDS | other.kinds, take, collector};
}

void gp_collector_free(struct gp_collector *collector)
{
    if (!collector)
        return;
    free(collector->excerpt.calls.items);
    free(collector->excerpt.operations.items);
    for (int cause = 0; cause < GP_HOLD_CAUSES; cause++)
        free(collector->excerpt.holds[cause].items);
    free(collector->wanted.items);
    free(collector);
}
