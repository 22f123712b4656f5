/* An operation waits for several things, and the trace shows the delay only after the last of them.
 * That edge gets the measured delay. The others get the usual one, if there was room for it. */
#include "simulator/tasks/gpu_tasks.h"

#include "base/statistics/distribution.h"

/* A longer delay than the usual one by this much is worth a search for its cause. */
#define UNUSUAL (3 * GP_US)

enum { MOST_CAUSES = 16, MOST_STREAMS_SEARCHED = 64 };

void gp_gpu_tasks_add(struct gp_slice *slice)
{
    struct gp_task_graph *graph = slice->graph;
    for (uint32_t i = 0; i < slice->excerpt->operations.count; i++) {
        struct gp_slice_operation *operation = &slice->operations[i];
        if (!gp_slice_holds(slice, operation->call))
            continue;
        const struct gp_kept_operation *kept = gp_slice_kept(slice, i);
        struct gp_task task = {kept->kernel ? GP_TASK_KERNEL : GP_TASK_COPY,
                               (uint32_t)kept->stream->key.id,
                               kept->start,
                               kept->end,
                               kept->end - kept->start,
                               slice->excerpt->process,
                               GP_NO_TASK,
                               .in_graph = kept->in_graph,
                               .pageable = kept->pageable,
                               .copy_kind = kept->copy_kind,
                               .bytes = kept->bytes,
                               .source = kept->source,
                               .kernel = kept->kernel,
                               .collective = kept->collective};
        operation->first_task = operation->last_task = (uint32_t)graph->tasks.count;
        if (kept->kernel && kept->kernel->communicates) {
            struct gp_task arrival = task;
            arrival.kind = GP_TASK_ARRIVAL;
            arrival.ns = GP_MIN(kept->waiting_ns, task.ns);
            task.start = arrival.end = arrival.start + arrival.ns;
            task.kind = GP_TASK_COLLECTIVE;
            task.ns -= arrival.ns;
            operation->last_task = gp_graph_add_task(graph, arrival) + 1;
            *GP_ADD(graph->edges) = (struct gp_task_edge){operation->first_task,
                                                          operation->last_task, 0, GP_EDGE_THREAD};
        }
        gp_graph_add_task(graph, task);
    }
}

struct cause {
    uint32_t operation; /* GP_NOWHERE for the launch */
    enum gp_edge_kind kind;
    uint64_t end, usual_ns;
    bool inferred;
};

struct causes {
    struct cause items[MOST_CAUSES];
    size_t count, last;
};

static uint64_t ready_at(const struct cause *cause)
{
    return cause->end + cause->usual_ns;
}

static void add_cause(struct causes *causes, struct cause cause)
{
    if (causes->count == MOST_CAUSES)
        return;
    if (!causes->count || ready_at(&cause) > ready_at(&causes->items[causes->last]))
        causes->last = causes->count;
    causes->items[causes->count++] = cause;
}

static uint32_t ahead_of(const struct gp_slice *slice, uint32_t index)
{
    const struct gp_slice_operation *operation = &slice->operations[index];
    const struct gp_slice_stream *stream = &slice->streams.items[operation->stream];
    if (!operation->place_in_stream)
        return GP_NOWHERE;
    uint32_t previous = stream->operations.items[operation->place_in_stream - 1];
    const struct gp_kept_operation *before = gp_slice_kept(slice, previous);
    uint64_t start = gp_slice_kept(slice, index)->start;
    /* A graph's node can start a little before the one that it follows has ended. */
    bool hands_over = before->start + GP_CLOCK_SLOP < start && start < before->end &&
                      before->end <= start + GP_CLOCK_SLOP;
    return stream->overlaps && !hands_over
               ? gp_slice_ended_by(slice, stream, start, operation->call + 1)
               : previous;
}

/* Between two operations of a stream, where the second was launched in good time. */
static uint64_t usual_gap(const struct gp_slice *slice)
{
    enum { ENOUGH = 255 };
    const struct gp_calibration *usual = slice->graph->calibration;
    GP_LIST(uint64_t) gaps = {0};
    for (uint32_t i = 0; i < slice->excerpt->operations.count && gaps.count < ENOUGH; i++) {
        const struct gp_kept_operation *kept = gp_slice_kept(slice, i);
        uint32_t call = slice->operations[i].call;
        uint32_t ahead = gp_slice_holds(slice, call) ? ahead_of(slice, i) : GP_NOWHERE;
        if (ahead != GP_NOWHERE && !kept->in_graph &&
            slice->excerpt->calls.items[call].end + usual->delivery_ns <
                gp_slice_kept(slice, ahead)->end)
            *GP_ADD(gaps) = kept->start - GP_MIN(kept->start, gp_slice_kept(slice, ahead)->end);
    }
    uint64_t gap = gaps.count ? gp_nth_largest(gaps.items, gaps.count, (gaps.count + 1) / 2)
                              : usual->queued_gap_ns;
    free(gaps.items);
    return GP_MIN(gap, usual->queued_gap_ns + UNUSUAL);
}

/* An operation that starts late, and just as one on another stream ends, waited for that one. */
static void infer_wait(const struct gp_slice *slice, uint32_t index, uint64_t gap,
                       struct causes *causes)
{
    const struct gp_slice_operation *operation = &slice->operations[index];
    uint64_t start = gp_slice_kept(slice, index)->start,
             ready = causes->count ? ready_at(&causes->items[causes->last]) : 0;
    if (start < ready + UNUSUAL)
        return;
    uint64_t just = GP_MAX(slice->graph->calibration->delivery_ns, (start - ready) / 8);
    struct cause best = {GP_NOWHERE, GP_EDGE_EVENT, GP_MAX(ready, start - GP_MIN(start, just)), gap,
                         true};
    for (size_t i = 0; i < GP_MIN(slice->streams.count, MOST_STREAMS_SEARCHED); i++) {
        uint32_t other = i == operation->stream ? GP_NOWHERE
                                                : gp_slice_ended_by(slice, &slice->streams.items[i],
                                                                    start, operation->call + 1);
        if (other != GP_NOWHERE && gp_slice_kept(slice, other)->end > best.end) {
            best.operation = other;
            best.end = gp_slice_kept(slice, other)->end;
        }
    }
    if (best.operation != GP_NOWHERE)
        add_cause(causes, best);
}

static void add_edges(struct gp_slice *slice, uint32_t index, const struct causes *causes)
{
    const struct gp_slice_operation *operation = &slice->operations[index];
    for (size_t i = 0; i < causes->count; i++) {
        const struct cause *cause = &causes->items[i];
        int64_t delay = (int64_t)(gp_slice_kept(slice, index)->start - cause->end);
        struct gp_task_edge edge = {operation->launch_task, operation->first_task,
                                    i == causes->last ? delay
                                                      : GP_MIN(delay, (int64_t)cause->usual_ns),
                                    cause->kind, .inferred = cause->inferred};
        if (cause->operation == GP_NOWHERE)
            *GP_ADD(slice->graph->edges) = edge;
        else
            gp_slice_add_edge(slice, cause->operation, edge);
    }
}

static int by_operation(const void *a, const void *b)
{
    const struct gp_stream_wait *x = a, *y = b;
    return x->operation != y->operation ? GP_ORDER(x->operation, y->operation)
                                        : GP_ORDER(x->awaited, y->awaited);
}

void gp_gpu_tasks_link(struct gp_slice *slice)
{
    const struct gp_task_graph *graph = slice->graph;
    uint64_t gap = usual_gap(slice);
    size_t wait = 0;
    GP_SORT(slice->waits, by_operation);
    for (uint32_t i = 0; i < slice->excerpt->operations.count; i++) {
        const struct gp_slice_operation *operation = &slice->operations[i];
        if (operation->first_task == GP_NO_TASK)
            continue;
        const struct gp_kept_operation *kept = gp_slice_kept(slice, i);
        struct causes causes;
        causes.count = causes.last = 0;
        uint32_t ahead = ahead_of(slice, i);
        if (ahead != GP_NOWHERE)
            add_cause(&causes,
                      (struct cause){ahead, GP_EDGE_STREAM, gp_slice_kept(slice, ahead)->end, gap});
        /* The rest of a graph follows its first node. */
        if (ahead == GP_NOWHERE || slice->operations[ahead].call != operation->call)
            add_cause(&causes,
                      (struct cause){GP_NOWHERE, GP_EDGE_LAUNCH,
                                     graph->tasks.items[operation->launch_task].end,
                                     graph->calibration->launch_latency_ns, !kept->launch});
        for (; wait < slice->waits.count && slice->waits.items[wait].operation <= i; wait++) {
            uint32_t awaited = slice->waits.items[wait].awaited;
            uint64_t end = gp_slice_kept(slice, awaited)->end;
            if (slice->waits.items[wait].operation == i && end <= kept->start + GP_CLOCK_SLOP)
                add_cause(&causes, (struct cause){awaited, GP_EDGE_EVENT, end, gap});
        }
        if (slice->streams.count > 1)
            infer_wait(slice, i, gap, &causes);
        add_edges(slice, i, &causes);
    }
}
