#include "simulator/tasks/graph.h"

void gp_graph_free(struct gp_task_graph *graph)
{
    free(graph->tasks.items);
    free(graph->edges.items);
    free(graph->order.items);
    *graph = (struct gp_task_graph){0};
}

void gp_graph_merge(struct gp_task_graph *graph, struct gp_task_graph *part)
{
    uint32_t offset = (uint32_t)graph->tasks.count;
    if (!offset) {
        *graph = *part;
        *part = (struct gp_task_graph){0};
        return;
    }
    GP_EACH (task, part->tasks) {
        task->work += task->work == GP_NO_TASK ? 0 : offset;
        task->member = (uint8_t)gp_graph_members(graph);
    }
    GP_EACH (edge, part->edges) {
        edge->from += offset;
        edge->to += offset;
    }
    /* The ranks' steps must be of one length. */
    if (part->steps == graph->steps) {
        GP_MOVE_ALL(graph->tasks, part->tasks);
        GP_MOVE_ALL(graph->edges, part->edges);
    }
    gp_graph_free(part);
}

static int by_collective(const void *a, const void *b, void *tasks)
{
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    uintptr_t of_x = (uintptr_t)((struct gp_task *)tasks)[x].collective,
              of_y = (uintptr_t)((struct gp_task *)tasks)[y].collective;
    return of_x != of_y ? GP_ORDER(of_x, of_y) : GP_ORDER(x, y);
}

/* An arrival is followed by its collective. What the members here do not explain of a wait stays
 * in the arrival, and a peer sees only the moment at which that began. */
static void join_members(struct gp_task_graph *graph, const uint32_t *arrivals, size_t count)
{
    struct gp_task *tasks = graph->tasks.items;
    uint64_t last = 0;
    for (size_t i = 0; i < count; i++)
        last = GP_MAX(last, tasks[arrivals[i]].start);
    for (size_t i = 0; i < count; i++)
        if (tasks[arrivals[i]].end <= last + graph->calibration->delivery_ns)
            tasks[arrivals[i]].ns = 0;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < count; j++) {
            const struct gp_task *peer = &tasks[arrivals[j]];
            int64_t slack = (int64_t)(tasks[arrivals[i]].end - peer->start - peer->ns);
            if (j != i)
                *GP_ADD(graph->edges) = (struct gp_task_edge){arrivals[j], arrivals[i] + 1,
                                                              GP_MIN(slack, 0), GP_EDGE_PEER};
        }
    }
}

/* A step can begin while one rank waits in a collective. The rank that it waits for then has the
 * next step's collective in the graph in place of that one, and comes to it a step later. */
static void join_across_steps(struct gp_task_graph *graph, const uint32_t *arrivals, size_t count)
{
    struct gp_task *tasks = graph->tasks.items;
    uint64_t step = graph->traced_ns * graph->steps, slop = step / 20, last = 0;
    for (size_t i = 0; i < count; i++)
        last = GP_MAX(last, tasks[arrivals[i]].start);
    for (size_t i = 0; i < count; i++) {
        struct gp_task *waiter = &tasks[arrivals[i]];
        uint64_t again = waiter->end + step;
        for (size_t j = 0; waiter->ns > slop && again <= last + slop && j < count; j++) {
            const struct gp_task *late = &tasks[arrivals[j]];
            if (late->member == waiter->member || late->kernel != waiter->kernel || late->ns ||
                GP_MAX(late->start, again) - GP_MIN(late->start, again) > slop)
                continue;
            waiter->ns = 0;
            *GP_ADD(graph->edges) =
                (struct gp_task_edge){arrivals[j],  arrivals[i] + 1,          0,
                                      GP_EDGE_PEER, .from_step_before = true, .inferred = true};
        }
    }
}

static void join_collectives(struct gp_task_graph *graph)
{
    GP_LIST(uint32_t) arrivals = {0};
    struct gp_task *tasks = graph->tasks.items;
    for (uint32_t i = 0; i < graph->tasks.count; i++)
        if (tasks[i].kind == GP_TASK_ARRIVAL && tasks[i].collective)
            *GP_ADD(arrivals) = i;
    GP_SORT_WITH(arrivals, by_collective, tasks);
    for (size_t first = 0, end = 0; first < arrivals.count; first = end) {
        while (end < arrivals.count &&
               tasks[arrivals.items[end]].collective == tasks[arrivals.items[first]].collective)
            end++;
        if (end - first > 1)
            join_members(graph, arrivals.items + first, end - first);
    }
    join_across_steps(graph, arrivals.items, arrivals.count);
    free(arrivals.items);
}

static void sort_edges(struct gp_task_graph *graph)
{
    struct gp_task_edge *sorted = gp_allocate(graph->edges.count + 1, sizeof *sorted);
    uint32_t end = 0;
    GP_EACH (edge, graph->edges)
        graph->tasks.items[edge->to].first_edge++;
    GP_EACH (task, graph->tasks)
        task->first_edge = end += task->first_edge;
    for (size_t i = graph->edges.count; i-- > 0;)
        sorted[--graph->tasks.items[graph->edges.items[i].to].first_edge] = graph->edges.items[i];
    free(graph->edges.items);
    graph->edges.items = sorted;
    graph->edges.capacity = graph->edges.count;
}

/* Depth first. Clocks that disagree can close a circle, and the edge that does so is made void. */
static void find_order(struct gp_task_graph *graph)
{
    enum { NEW, OPEN, DONE };
    struct visit {
        uint32_t task, edge;
    };
    uint8_t *states = gp_allocate(graph->tasks.count + 1, 1);
    GP_LIST(struct visit) open = {0};
    for (uint32_t root = 0; root < graph->tasks.count; root++) {
        if (states[root] == NEW)
            *GP_ADD(open) = (struct visit){root, graph->tasks.items[root].first_edge};
        while (open.count) {
            struct visit *top = &open.items[open.count - 1];
            states[top->task] = OPEN;
            if (top->edge == gp_graph_edges_end(graph, top->task)) {
                states[*GP_ADD(graph->order) = top->task] = DONE;
                open.count--;
                continue;
            }
            struct gp_task_edge *edge = &graph->edges.items[top->edge++];
            if (!edge->from_step_before && states[edge->from] == OPEN)
                edge->delay_ns = INT64_MIN;
            else if (!edge->from_step_before && states[edge->from] == NEW)
                *GP_ADD(open) =
                    (struct visit){edge->from, graph->tasks.items[edge->from].first_edge};
        }
    }
    free(open.items);
    free(states);
}

void gp_graph_finish(struct gp_task_graph *graph)
{
    join_collectives(graph);
    sort_edges(graph);
    find_order(graph);
}
