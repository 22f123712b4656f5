/* One step as tasks, and the edges that order them. The step is taken to repeat, so an edge may
 * come from a task of the step before. */
#ifndef GP_SIMULATOR_GRAPH_H
#define GP_SIMULATOR_GRAPH_H

#include "hardware/calibration.h"
#include "model/events.h"

#define GP_NO_TASK UINT32_MAX

/* Processes in a graph. A collective's wait for any other is kept as it was traced. */
enum { GP_MOST_MEMBERS = 8 };

enum gp_task_kind {
    GP_TASK_DISPATCH, /* the framework's code between two calls */
    GP_TASK_HOST_WORK,
    GP_TASK_BLOCKED,
    GP_TASK_COMPILING,
    GP_TASK_PROFILER,
    GP_TASK_LAUNCH, /* of a kernel, a copy or a fill */
    GP_TASK_GRAPH_LAUNCH,
    GP_TASK_OTHER_CALL,
    GP_TASK_ALLOCATION,
    GP_TASK_SYNC, /* from the end of what it waits for, until it returns */
    GP_TASK_KERNEL,
    GP_TASK_COPY,
    GP_TASK_ARRIVAL,    /* a collective starts, and waits for any peer that is not in the graph */
    GP_TASK_COLLECTIVE, /* it moves its data */
};

struct gp_task {
    enum gp_task_kind kind;
    uint32_t lane;       /* its thread's or its stream's number in the trace */
    uint64_t start, end; /* in the trace */
    uint64_t ns;         /* without its waits */
    const struct gp_process *process;
    uint32_t work;       /* on the host: the operation that it leads to, or that it copies */
    uint32_t first_edge; /* of those into it, once the graph is finished */
    uint32_t nodes;      /* of a graph launch */
    uint8_t member;      /* its process's place among the graph's */
    bool begins_call;
    bool in_graph, pageable;
    uint8_t copy_kind;
    uint64_t bytes;
    const struct gp_node *source; /* of an operation */
    union {
        const struct gp_kernel_type *kernel;
        const struct gp_call_site *site; /* of a synchronisation */
    };
    const void *collective; /* the same for all of its members */
};

enum gp_edge_kind {
    GP_EDGE_THREAD, /* also from an arrival to its collective */
    GP_EDGE_LAUNCH,
    GP_EDGE_STREAM,
    GP_EDGE_EVENT, /* a stream waits for another */
    GP_EDGE_SYNC,  /* the host waits for the GPU */
    GP_EDGE_QUEUE, /* a launch waits for room */
    GP_EDGE_PEER,  /* a collective waits for another member */
};

/* `to` starts no sooner than `delay_ns` after `from` has ended. */
struct gp_task_edge {
    uint32_t from, to;
    int64_t delay_ns;
    enum gp_edge_kind kind;
    bool from_step_before;
    bool inferred; /* the trace does not state it, and the times suggest it */
};

/* Zeroed is empty. */
struct gp_task_graph {
    GP_LIST(struct gp_task) tasks;
    GP_LIST(struct gp_task_edge) edges;
    GP_LIST(uint32_t) order; /* each task comes after those that it waits for */
    const struct gp_calibration *calibration;
    uint64_t traced_ns;
    uint64_t steps; /* more than 1 if a CUDA graph holds several */
    bool uses_pool; /* of stream-ordered memory */
};

static inline bool gp_task_is_on_host(const struct gp_task *task)
{
    return task->kind < GP_TASK_KERNEL;
}

static inline uint32_t gp_graph_add_task(struct gp_task_graph *graph, struct gp_task task)
{
    *GP_ADD(graph->tasks) = task;
    return (uint32_t)graph->tasks.count - 1;
}

static inline size_t gp_graph_members(const struct gp_task_graph *graph)
{
    return graph->tasks.items[graph->tasks.count - 1].member + 1U;
}

/* Takes over the tasks of another process, and frees `part`. The first part sets the step's time.
 */
void gp_graph_merge(struct gp_task_graph *graph, struct gp_task_graph *part);

/* Joins the members of each collective, sorts the edges by their tasks, and finds the order. */
void gp_graph_finish(struct gp_task_graph *graph);

/* Of a finished graph: the edges into a task end here. */
static inline uint32_t gp_graph_edges_end(const struct gp_task_graph *graph, uint32_t task)
{
    return task + 1 < graph->tasks.count ? graph->tasks.items[task + 1].first_edge
                                         : (uint32_t)graph->edges.count;
}

void gp_graph_free(struct gp_task_graph *graph);

#endif
