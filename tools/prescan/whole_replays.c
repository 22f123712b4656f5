#include "prescan/whole_replays.h"

#include "base/memory.h"
#include "base/units.h"

/* Past so many in all, the nodes of further graphs are not kept. */
enum { MAX_NODES = 1 << 18 };

#define REPLAY_KINDS \
    (GP_KIND_BIT(kernel) | GP_KIND_BIT(copy) | GP_KIND_BIT(fill) | GP_KIND_BIT(whole_replay))

struct node {
    enum gp_kind kind;
    union {
        struct gp_operation operation;
        struct gp_kernel kernel;
        struct gp_copy copy;
        struct gp_fill fill;
    };
    uint64_t busy_before, idle_before; /* in its replay */
};

struct graph {
    uint64_t id, correlation;
    GP_LIST(struct node) nodes;
    uint64_t busy, idle, busy_until;
    bool is_cut; /* the ring has overwritten the start of the replay that is coming in */

    /* The replay that is being sent. */
    struct gp_whole_replay replay;
    double busy_scale, idle_scale;
    size_t next;
    UT_hash_handle hh;
};

struct gp_sampled_graphs {
    struct graph *table;
    GP_LIST(struct graph *) running;
    size_t node_count;
    bool wrapped, has_begun;
    bool *estimating;
};

static uint64_t time_in(const struct graph *graph, uint64_t busy, uint64_t idle)
{
    return graph->replay.start +
           gp_round_down((double)busy * graph->busy_scale + (double)idle * graph->idle_scale);
}

static uint64_t next_start(const struct graph *graph)
{
    const struct node *node = &graph->nodes.items[graph->next];
    return time_in(graph, node->busy_before, node->idle_before);
}

static void send_next(struct gp_sampled_graphs *graphs, struct graph *graph, gp_consumer *consume,
                      void *context)
{
    struct node node = graph->nodes.items[graph->next];
    struct gp_operation *operation = &node.operation;
    operation->end =
        time_in(graph, node.busy_before + operation->end - operation->start, node.idle_before);
    operation->start = next_start(graph);
    operation->correlation = graph->replay.correlation;
    if (operation->stream == graph->nodes.items->operation.stream)
        operation->stream = graph->replay.stream;
    graph->next++;
    *graphs->estimating = true;
    consume(context, node.kind, operation);
    *graphs->estimating = false;
}

/* Those that start before `time`, and all that are left of the graph with the id `ending`. */
static void send_until(struct gp_sampled_graphs *graphs, uint64_t time, uint64_t ending,
                       gp_consumer *consume, void *context)
{
    for (;;) {
        struct graph **first = NULL;
        GP_EACH (graph, graphs->running)
            if (((*graph)->id == ending || next_start(*graph) < time) &&
                (!first || next_start(*graph) < next_start(*first)))
                first = graph;
        if (!first)
            return;
        send_next(graphs, *first, consume, context);
        if ((*first)->next == (*first)->nodes.count)
            *first = graphs->running.items[--graphs->running.count];
    }
}

/* Timing the nodes mostly widens the gaps between them, so those are narrowed first. */
static void begin_replay(struct graph *graph, const struct gp_whole_replay *replay)
{
    uint64_t timed = graph->busy + graph->idle;
    uint64_t length = replay->end > replay->start ? replay->end - replay->start
                      : graph->replay.start       ? graph->replay.end - graph->replay.start
                                                  : timed;
    graph->replay = *replay;
    graph->replay.end = replay->start + length;
    graph->next = 0;
    graph->busy_scale = gp_ratio(length, length > timed ? timed : GP_MAX(length, graph->busy));
    graph->idle_scale = length > timed         ? graph->busy_scale
                        : length > graph->busy ? gp_ratio(length - graph->busy, graph->idle)
                                               : 0;
}

static void learn_node(struct gp_sampled_graphs *graphs, struct graph *graph, enum gp_kind kind,
                       const struct gp_operation *operation)
{
    if (graph->correlation != operation->correlation) {
        graph->correlation = operation->correlation;
        graph->is_cut = graphs->wrapped && !graphs->has_begun;
        if (!graph->is_cut) {
            graphs->node_count -= graph->nodes.count;
            graph->nodes.count = graph->busy = graph->idle = 0;
            graph->busy_until = operation->start;
        }
    }
    graphs->has_begun = true;
    if (graph->is_cut || operation->end < operation->start ||
        (!graph->nodes.count && graphs->node_count >= MAX_NODES))
        return;
    graph->idle += operation->start - GP_MIN(operation->start, graph->busy_until);
    graph->busy_until = GP_MAX(graph->busy_until, operation->start);
    struct node *node = GP_ADD(graph->nodes);
    *node = (struct node){kind, .idle_before = graph->idle,
                          .busy_before = graph->busy -
                                         GP_MIN(graph->busy, graph->busy_until - operation->start)};
    memcpy(&node->operation, operation, gp_schemas[kind].count * sizeof(uint64_t));
    graph->busy += operation->end - GP_MIN(operation->end, graph->busy_until);
    graph->busy_until = GP_MAX(graph->busy_until, operation->end);
    graphs->node_count++;
}

static struct graph *graph_of(struct gp_sampled_graphs *graphs, uint64_t id)
{
    struct graph *graph;
    HASH_FIND(hh, graphs->table, &id, sizeof id, graph);
    if (!graph && HASH_COUNT(graphs->table) < MAX_NODES) {
        (graph = GP_NEW(struct graph))->id = id;
        HASH_ADD(hh, graphs->table, id, sizeof id, graph);
    }
    return graph;
}

struct gp_sampled_graphs *gp_whole_replays_new(bool wrapped, bool *estimating)
{
    struct gp_sampled_graphs *graphs = GP_NEW(struct gp_sampled_graphs);
    graphs->wrapped = wrapped;
    graphs->estimating = estimating;
    return graphs;
}

void gp_whole_replays_take(struct gp_sampled_graphs *graphs, enum gp_kind kind, const void *record,
                           gp_consumer *consume, void *context)
{
    const struct gp_operation *operation = record;
    struct graph *graph =
        REPLAY_KINDS >> kind & 1 && operation->graph ? graph_of(graphs, operation->graph) : NULL;
    uint64_t time = *(const uint64_t *)record, lead = gp_lead_of(kind);
    send_until(graphs, time - GP_MIN(time, lead), graph ? graph->id : 0, consume, context);

    if (graph && kind != GP_KIND_whole_replay)
        learn_node(graphs, graph, kind, operation);
    if (!graph || kind != GP_KIND_whole_replay || !graph->nodes.count) {
        consume(context, kind, record);
        return;
    }
    graphs->has_begun = true;
    begin_replay(graph, record);
    *GP_ADD(graphs->running) = graph;
}

void gp_whole_replays_end(struct gp_sampled_graphs *graphs, gp_consumer *consume, void *context)
{
    if (!graphs)
        return;
    send_until(graphs, UINT64_MAX, 0, consume, context);
    graphs->has_begun = false;
    for (struct graph *graph = graphs->table; graph; graph = graph->hh.next)
        graph->correlation = graph->replay.start = 0;
}

void gp_whole_replays_free(struct gp_sampled_graphs *graphs)
{
    if (!graphs)
        return;
    for (struct graph *graph = graphs->table; graph; graph = graph->hh.next)
        free(graph->nodes.items);
    GP_HASH_FREE(graphs->table);
    free(graphs->running.items);
    free(graphs);
}
