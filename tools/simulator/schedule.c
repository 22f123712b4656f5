#include "simulator/schedule.h"

#include <math.h>

enum { MOST_RUNS = 8 };
#define SETTLED 0.002

#define NO_EDGE UINT32_MAX

struct run {
    double *ends;
    const double *ends_before;
    bool is_first;
    uint32_t *last_edges; /* that each task waited for */
    uint32_t slowest;     /* the task that sets the pace */
};

/* The task that is furthest behind its time in the run before. */
struct pace {
    double ns;
    uint32_t task;
};

static int fastest_first(const void *a, const void *b)
{
    return GP_ORDER(((const struct pace *)a)->ns, ((const struct pace *)b)->ns);
}

static double run_once(const struct gp_task_graph *graph, const struct gp_timings *timings,
                       struct run *run)
{
    struct pace paces[GP_MOST_MEMBERS] = {0};
    GP_EACH (each, graph->order) {
        uint32_t task = *each, last = NO_EDGE, end = gp_graph_edges_end(graph, task);
        double start = run->is_first ? 0 : -INFINITY;
        for (uint32_t i = graph->tasks.items[task].first_edge; i < end; i++) {
            const struct gp_task_edge *edge = &graph->edges.items[i];
            if (edge->from_step_before && run->is_first)
                continue;
            const double *ends = edge->from_step_before ? run->ends_before : run->ends;
            if (ends[edge->from] + timings->delay_ns[i] >= start) {
                start = ends[edge->from] + timings->delay_ns[i];
                last = i;
            }
        }
        run->ends[task] = fmax(start, 0) + timings->task_ns[task];
        run->last_edges[task] = last;
        struct pace *pace = &paces[graph->tasks.items[task].member];
        if (!run->is_first && run->ends[task] - run->ends_before[task] >= pace->ns)
            *pace = (struct pace){run->ends[task] - run->ends_before[task], task};
    }
    size_t members = gp_graph_members(graph);
    qsort(paces, members, sizeof *paces, fastest_first);
    struct pace pace = paces[timings->ranks_are_even ? (members - 1) / 2 : members - 1];
    run->slowest = pace.task;
    return pace.ns;
}

/* What each task waited for last leads from any task into a circle, which sets the pace. */
static void find_cycle(const struct gp_task_graph *graph, const struct run *run,
                       struct gp_critical_cycle *cycle)
{
    bool *seen = gp_allocate(graph->tasks.count, sizeof *seen);
    uint32_t task = run->slowest;
    for (; !seen[task] && run->last_edges[task] != NO_EDGE;
         task = graph->edges.items[run->last_edges[task]].from)
        seen[task] = true;
    *cycle = (struct gp_critical_cycle){0};
    for (uint32_t first = task; seen[task] && (task != first || !cycle->links.count);) {
        const struct gp_task_edge *edge = &graph->edges.items[run->last_edges[task]];
        *GP_ADD(cycle->links) = (struct gp_path_link){task, edge};
        task = edge->from;
    }
    free(seen);
}

double gp_schedule(const struct gp_task_graph *graph, const struct gp_timings *timings,
                   struct gp_critical_cycle *cycle)
{
    size_t count = graph->tasks.count;
    double *ends = gp_allocate(2 * count, sizeof *ends), pace = 0, earlier = -1;
    struct run run = {ends, ends, true, gp_allocate(count, sizeof *run.last_edges)};
    run_once(graph, timings, &run);
    for (size_t i = 1; i < MOST_RUNS && fabs(pace - earlier) > SETTLED * pace; i++) {
        run.is_first = false;
        run.ends_before = run.ends;
        run.ends = ends + i % 2 * count;
        earlier = pace;
        pace = run_once(graph, timings, &run);
    }
    if (cycle)
        find_cycle(graph, &run, cycle);
    free(ends);
    free(run.last_edges);
    return fmax(pace, timings->least_ns);
}
