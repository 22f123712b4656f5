/* Programmatic dependent launch lets a kernel start while the one ahead of it on its stream still
 * runs. It then waits for that one, so the overlap is not its own time. No record says that a
 * kernel was launched so: it is told from the times. */
#ifndef GP_EARLY_STARTS_H
#define GP_EARLY_STARTS_H

#include "model/state.h"

/* Neighbours on a stream overlap by a few hundred nanoseconds with any kind of launch. */
#define GP_LEAST_EARLY GP_US

/* How long a kernel waited, of those that start that much before their stream is free. */
uint64_t gp_early_start_of(struct gp_tracker *tracker, const struct gp_stream_tracker *stream,
                           const struct gp_operation_event *kernel);

#endif
