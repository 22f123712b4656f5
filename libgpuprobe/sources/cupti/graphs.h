/* Sampled graphs: CUPTI times each replay as a whole, which costs a fraction of timing its nodes,
 * and is switched to the nodes for a few replays of each graph.
 *
 * A graph that was instantiated while whole replays were not being traced crashes CUPTI when it is
 * traced whole. So that mode is on from cuInit, is off only inside one launch at a time, and rules
 * out attaching late.
 *
 * The nodes write their times to memory that belongs to the graph, and CUPTI saves those only as it
 * traces the nodes of the next replay. So a sample is two replays, and of the second only the start
 * can be trusted. */
#ifndef GP_GRAPHS_H
#define GP_GRAPHS_H

#include "sources/cupti/calls.h"

#include <gpuprobe/records.h>

/* Inside cuInit. Returns false if CUPTI refuses. */
bool gp_graphs_start_sampling(void);

/* Any thread: each graph's next replay is traced by its nodes. */
void gp_graphs_resample(void);

/* Any thread: all replays are, until then. Counter samples need the true times of kernels. */
void gp_graphs_by_nodes_until(uint64_t time);

/* Any thread. A conditional node runs other kernels in each replay, so from now on all replays are
 * traced by their nodes. */
void gp_graphs_have_conditions(void);

/* On the host's thread, round a call that replays, instantiates or updates a graph. */
enum gp_graph_hold { GP_GRAPH_FREE, GP_GRAPH_WHOLE, GP_GRAPH_BY_NODES };
enum gp_graph_hold gp_graphs_enter(const struct gp_call_kind *kind, const CUpti_CallbackData *call);
void gp_graphs_leave(enum gp_graph_hold hold);

/* Writer thread. Returns true if this is a node of a sample's second replay, which it then takes.
 * Its start is on the trace's clock, or 0. */
bool gp_graphs_take_node(const struct gp_operation *node, struct gp_stream stream);

/* Writer thread, after it has drained the queue: records those replays. */
void gp_graphs_record_taken(void);

#endif
