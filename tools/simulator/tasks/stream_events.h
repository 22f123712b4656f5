/* Follows a slice's launches, event records and stream waits in the order of their calls, and so
 * knows which operations an event or a stream stands for. */
#ifndef GP_SIMULATOR_STREAM_EVENTS_H
#define GP_SIMULATOR_STREAM_EVENTS_H

#include "simulator/tasks/slice.h"

/* The operations that must end first. Past its size, the oldest is forgotten. */
struct gp_frontier {
    uint32_t operations[6], count;
};

/* Zeroed is empty. */
struct gp_stream_events {
    struct gp_known_frontier *streams, *events;
};

/* For each call in turn. Adds the stream waits of its operations to the slice. */
void gp_stream_events_take(struct gp_stream_events *state, struct gp_slice *slice, uint32_t call);

/* What a call on the host waits for, or NULL if the trace does not say. */
const struct gp_frontier *gp_stream_events_awaited(const struct gp_stream_events *state,
                                                   const struct gp_kept_call *call);

void gp_stream_events_free(struct gp_stream_events *state);

#endif
