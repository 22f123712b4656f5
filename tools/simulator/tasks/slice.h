/* The part of a program that makes one step: the calls after the last launch of the step before, up
 * to its own last launch, and all that they launch. The host may make them long before the GPU
 * comes to the step. Calls and operations go by their places in the excerpt. */
#ifndef GP_SIMULATOR_SLICE_H
#define GP_SIMULATOR_SLICE_H

#include "simulator/sampling/excerpt.h"
#include "simulator/tasks/graph.h"

#define GP_NOWHERE UINT32_MAX

/* The clocks of the host and the GPU agree to about this. */
#define GP_CLOCK_SLOP (2 * GP_US)

struct gp_slice_operation {
    uint32_t call;         /* one with no launch on record goes with its stream's latest */
    uint32_t next_of_call; /* in a graph launch */
    uint32_t stream, place_in_stream;
    uint32_t first_task, last_task; /* GP_NO_TASK outside the slice */
    uint32_t launch_task;
};

struct gp_slice_stream {
    const struct gp_gpu_stream *stream;
    GP_LIST(uint32_t) operations;
    uint32_t count_in_slice;
    bool overlaps; /* with itself, as the branches of a graph may */
};

/* A stream wait holds `operation` back until `awaited` has ended. */
struct gp_stream_wait {
    uint32_t operation, awaited;
};

struct gp_slice {
    const struct gp_step_excerpt *excerpt;
    struct gp_task_graph *graph;
    uint32_t first_call, end_call;
    struct gp_interval on_host; /* when it made those calls */
    uint64_t lead_ns;           /* by how much it was ahead of the GPU, at least, at both ends */
    struct gp_slice_operation *operations;
    uint32_t *first_of_call; /* operation */
    GP_LIST(struct gp_slice_stream) streams;
    GP_LIST(struct gp_stream_wait) waits;
};

/* False if the excerpt lacks the step's launches. Either way the slice must be freed. */
bool gp_slice_cut(struct gp_slice *slice, const struct gp_step_excerpt *excerpt,
                  struct gp_interval step, struct gp_task_graph *graph);
void gp_slice_free(struct gp_slice *slice);

static inline const struct gp_kept_operation *gp_slice_kept(const struct gp_slice *slice,
                                                            uint32_t operation)
{
    return &slice->excerpt->operations.items[operation];
}

static inline bool gp_slice_holds(const struct gp_slice *slice, uint32_t call)
{
    return call >= slice->first_call && call < slice->end_call;
}

/* The last operation of a stream that had ended by `time` and was launched before call `end_call`,
 * or GP_NOWHERE. */
uint32_t gp_slice_ended_by(const struct gp_slice *slice, const struct gp_slice_stream *stream,
                           uint64_t time, uint32_t end_call);

/* Adds an edge from an operation. One of the step before stands for its like in this step. One
 * that is older still gives no edge. */
void gp_slice_add_edge(struct gp_slice *slice, uint32_t operation, struct gp_task_edge edge);

#endif
