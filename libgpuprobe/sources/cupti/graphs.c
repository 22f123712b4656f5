#include "sources/cupti/graphs.h"

#include "sources/cupti/subscriber.h"
#include "store/intern.h"
#include "store/lock.h"
#include "store/pause.h"
#include "store/writer.h"

#include <stdatomic.h>

/* A launch may block, so a sample is put off rather than waited for. */
#define SAMPLE_PATIENCE (200 * GP_US)
#define WHOLE_PATIENCE (100 * GP_MS)

/* A graph's first replay is sampled, and so is an early one, since the first runs cold. After that
 * the gaps vary, or they might always meet one phase of the job. */
enum { SLOTS = 4096, PROBES = 4, EARLY_GAP = 4, LEAST_GAP = 96, GAP_SPREAD = 64, SECONDS = 4096 };

/* A graph that loses its slot is only sampled sooner. */
static struct slot {
    _Atomic uint64_t graph, generation;
    atomic_int until_sample;
    atomic_bool was_sampled, needs_second;
} slots[SLOTS];
static _Atomic uint64_t generation = 1, by_nodes_until;
static atomic_bool sampling, has_conditions;

/* The correlation ids of the latest second replays. What the writer has met of each is beside it.
 */
static _Atomic uint32_t second_ids[SECONDS];
static _Atomic uint64_t second_count;
static struct second {
    struct gp_whole_replay replay;
    struct gp_stream stream;
    bool recorded;
} seconds[SECONDS];
static bool any_taken;

/* Shared by the calls that need whole replays to be on, and taken whole to switch that off. */
static pthread_rwlock_t mode_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

static bool trace_whole(bool on)
{
    return !gp_subscriber_kind(CUPTI_ACTIVITY_KIND_GRAPH_TRACE, on);
}

bool gp_graphs_start_sampling(void)
{
    sampling = trace_whole(true);
    return sampling;
}

void gp_graphs_resample(void)
{
    generation++;
}

void gp_graphs_by_nodes_until(uint64_t time)
{
    by_nodes_until = time;
}

void gp_graphs_have_conditions(void)
{
    if (sampling && !atomic_exchange(&has_conditions, true))
        gp_post_notice(
            "graphs", false,
            "a graph has conditional nodes, so graphs are traced node by node and not sampled.");
}

static struct slot *slot_of(uint64_t graph)
{
    uint64_t at = gp_hash(&graph, sizeof graph), now = generation;
    struct slot *slot = &slots[at % SLOTS];
    for (int i = 1; i < PROBES && slot->generation == now && slot->graph != graph; i++)
        slot = &slots[++at % SLOTS];
    if (slot->generation != now || slot->graph != graph) {
        /* Another thread may make a graph between a sample and its second replay. Without that
         * replay, later ones would overwrite the sample's times. */
        slot->needs_second = slot->needs_second && slot->graph == graph;
        slot->graph = graph;
        slot->until_sample = 0;
        slot->was_sampled = false;
        slot->generation = now;
    }
    return slot;
}

static bool begin_sample(struct slot *slot, uint32_t correlation)
{
    bool first = slot->until_sample-- <= 0 || has_conditions || gp_now() < by_nodes_until;
    if (gp_paused() || !(first || slot->needs_second) ||
        !gp_lock_within(&mode_lock, true, slot->needs_second ? WHOLE_PATIENCE : SAMPLE_PATIENCE))
        return false;
    slot->needs_second = first;
    if (first) {
        int spread = (int)(gp_hash(&correlation, sizeof correlation) % GAP_SPREAD);
        slot->until_sample = slot->was_sampled ? LEAST_GAP + spread : EARLY_GAP;
        slot->was_sampled = true;
    } else {
        second_ids[second_count % SECONDS] = correlation;
        second_count++;
    }
    trace_whole(false);
    return true;
}

enum gp_graph_hold gp_graphs_enter(const struct gp_call_kind *kind, const CUpti_CallbackData *call)
{
    if (!sampling)
        return GP_GRAPH_FREE;
    /* A new graph may have the address of one that was destroyed. The other calls name theirs in
     * their first argument. */
    const uint64_t *graph = call->functionParams;
    if (kind->instantiates || !graph)
        gp_graphs_resample();
    else if (kind->updates_graph)
        slot_of(*graph)->until_sample = 0;
    else if (begin_sample(slot_of(*graph), call->correlationId))
        return GP_GRAPH_BY_NODES;
    if (gp_lock_within(&mode_lock, false, WHOLE_PATIENCE))
        return GP_GRAPH_WHOLE;
    trace_whole(true);
    return GP_GRAPH_FREE;
}

void gp_graphs_leave(enum gp_graph_hold hold)
{
    if (hold == GP_GRAPH_BY_NODES)
        trace_whole(true);
    if (hold != GP_GRAPH_FREE)
        pthread_rwlock_unlock(&mode_lock);
}

static struct second *find_second(uint64_t correlation)
{
    /* A replay's nodes come together, so most look-ups are of the one before. */
    static uint64_t last;
    static struct second *found;
    if (correlation == last)
        return found;
    last = correlation;
    found = NULL;
    for (uint64_t count = second_count, i = count; !found && i-- > 0 && count - i <= SECONDS;)
        found = second_ids[i % SECONDS] == correlation ? &seconds[i % SECONDS] : NULL;
    return found;
}

bool gp_graphs_take_node(const struct gp_operation *node, struct gp_stream stream)
{
    struct second *second = sampling && node->graph ? find_second(node->correlation) : NULL;
    if (!second)
        return false;
    if (second->replay.correlation != node->correlation)
        *second = (struct second){{.correlation = node->correlation, node->graph}};
    /* A later replay can only have made a start later. */
    if (node->start && (!second->replay.start || node->start < second->replay.start)) {
        second->replay.start = second->replay.end = node->start;
        second->stream = stream;
        any_taken = true;
    }
    return true;
}

void gp_graphs_record_taken(void)
{
    for (struct second *second = seconds; any_taken && second < seconds + SECONDS; second++) {
        if (!second->replay.start || second->recorded)
            continue;
        struct gp_frame *frame = gp_writer_frame();
        second->replay.stream = gp_frame_define(frame, GP_KIND_stream, &second->stream);
        gp_frame_add(frame, GP_KIND_whole_replay, &second->replay);
        second->recorded = true;
    }
    any_taken = false;
}
