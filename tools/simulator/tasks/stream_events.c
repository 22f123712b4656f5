#include "simulator/tasks/stream_events.h"

struct gp_known_frontier {
    uint64_t key;
    struct gp_frontier frontier;
    UT_hash_handle hh;
};

static struct gp_frontier *find(struct gp_known_frontier *table, uint64_t key)
{
    struct gp_known_frontier *known;
    HASH_FIND(hh, table, &key, sizeof key, known);
    return known ? &known->frontier : NULL;
}

static struct gp_frontier *find_or_add(struct gp_known_frontier **table, uint64_t key)
{
    struct gp_frontier *frontier = find(*table, key);
    if (frontier)
        return frontier;
    struct gp_known_frontier *known = GP_NEW(struct gp_known_frontier);
    known->key = key;
    HASH_ADD(hh, *table, key, sizeof key, known);
    return &known->frontier;
}

/* Of two on one stream, the later is enough. */
static void join(const struct gp_slice *slice, struct gp_frontier *frontier, uint32_t operation)
{
    uint32_t *oldest = frontier->operations;
    for (uint32_t *each = oldest; each < frontier->operations + frontier->count; each++) {
        if (slice->operations[*each].stream == slice->operations[operation].stream) {
            *each = GP_MAX(*each, operation);
            return;
        }
        oldest = *each < *oldest ? each : oldest;
    }
    if (frontier->count < GP_COUNT(frontier->operations))
        frontier->operations[frontier->count++] = operation;
    else
        *oldest = GP_MAX(*oldest, operation);
}

static void take_launch(struct gp_stream_events *state, struct gp_slice *slice, uint32_t call)
{
    struct gp_frontier *frontier = NULL;
    uint32_t stream = GP_NOWHERE;
    for (uint32_t i = slice->first_of_call[call]; i != GP_NOWHERE;
         i = slice->operations[i].next_of_call) {
        if (!frontier || slice->operations[i].stream != stream)
            frontier = find_or_add(&state->streams, gp_slice_kept(slice, i)->stream->key.id);
        stream = slice->operations[i].stream;
        for (uint32_t at = 0; at < frontier->count && gp_slice_holds(slice, call); at++)
            if (slice->operations[frontier->operations[at]].stream != stream)
                *GP_ADD(slice->waits) = (struct gp_stream_wait){i, frontier->operations[at]};
        *frontier = (struct gp_frontier){{i}, 1};
    }
}

void gp_stream_events_take(struct gp_stream_events *state, struct gp_slice *slice, uint32_t call)
{
    const struct gp_kept_call *kept = &slice->excerpt->calls.items[call];
    if (kept->action == GP_EVENT_RECORDED) {
        const struct gp_frontier *of_stream = find_or_add(&state->streams, kept->stream);
        *find_or_add(&state->events, kept->event) = *of_stream;
    } else if (kept->action == GP_STREAM_AWAITS_EVENT && kept->stream) {
        const struct gp_frontier *of_event = find(state->events, kept->event);
        for (uint32_t i = 0; of_event && i < of_event->count; i++)
            join(slice, find_or_add(&state->streams, kept->stream), of_event->operations[i]);
    }
    take_launch(state, slice, call);
}

const struct gp_frontier *gp_stream_events_awaited(const struct gp_stream_events *state,
                                                   const struct gp_kept_call *call)
{
    const struct gp_frontier *frontier =
        call->action == GP_HOST_AWAITS_EVENT    ? find(state->events, call->event)
        : call->action == GP_HOST_AWAITS_STREAM ? find(state->streams, call->stream)
                                                : NULL;
    return frontier && frontier->count ? frontier : NULL;
}

void gp_stream_events_free(struct gp_stream_events *state)
{
    GP_HASH_FREE(state->streams);
    GP_HASH_FREE(state->events);
}
