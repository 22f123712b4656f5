/* One process's events round a chosen step, as the collector keeps them. Each list is in the order
 * of its starts. */
#ifndef GP_SIMULATOR_EXCERPT_H
#define GP_SIMULATOR_EXCERPT_H

#include "base/containers/search.h"
#include "model/events.h"

struct gp_kept_call {
    uint64_t start, end, number;
    const struct gp_call_type *type;
    const struct gp_call_site *site;
    uint64_t event; /* these three are of its `dependency` record */
    uint32_t stream;
    enum gp_dependency_action action;
    uint32_t tid;
};

struct gp_kept_operation {
    uint64_t start, end; /* without the time that it waited for the kernel ahead of it */
    uint64_t launch;     /* its call's number, or 0 */
    const struct gp_gpu_stream *stream;
    const struct gp_kernel_type *kernel;
    const struct gp_node *source;
    const void *collective;
    uint64_t bytes, waiting_ns;
    uint8_t copy_kind;
    bool pageable, in_graph;
};

/* A time in which a thread was held up. A `tid` of 0 is any. */
struct gp_kept_hold {
    uint64_t start, end;
    uint32_t tid;
};

/* An enum gp_overhead_cause, or this. */
enum { GP_BY_THE_OS = GP_BY_FULL_QUEUE + 1, GP_HOLD_CAUSES };

typedef GP_LIST(struct gp_kept_hold) gp_kept_holds;

struct gp_step_excerpt {
    const struct gp_process *process;
    GP_LIST(struct gp_kept_call) calls;
    GP_LIST(struct gp_kept_operation) operations;
    gp_kept_holds holds[GP_HOLD_CAUSES];
};

/* The place of the first call with this number or a higher one. */
static inline size_t gp_excerpt_find_call(const struct gp_step_excerpt *excerpt, uint64_t number)
{
    return GP_COUNT_LEADING(call, excerpt->calls, call->number < number);
}

#endif
