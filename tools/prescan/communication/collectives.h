/* Finds a process's calls and kernels among those of parts.h. */
#ifndef GP_COLLECTIVES_H
#define GP_COLLECTIVES_H

#include "base/names/communication_kernels.h"
#include "prescan/job.h"

/* How far apart two members' clocks and ends may be at the least. */
#define GP_ENDS_SLACK (20 * GP_US)

/* Calls that count together: a communicator's collectives, or its sends to one peer, or its
 * receives from one. */
struct gp_channel {
    uint64_t communicator;
    enum gp_collective_kind kind; /* GP_SEND, GP_RECV or GP_OTHER_COLLECTIVE */
    uint32_t peer;
};

struct gp_call_run {
    const struct gp_collective_call *items;
    size_t count;
};

typedef GP_LIST(struct gp_collective_kernel *) gp_collective_kernels;

static inline uint64_t gp_kernel_ns(const struct gp_collective_kernel *kernel)
{
    return kernel->end - kernel->start;
}

struct gp_channel gp_channel_of(const struct gp_collective_call *call);

/* The order of a process's calls, for qsort. */
int gp_calls_by_channel(const void *a, const void *b);

/* All of a process's calls in a channel, by sequence. */
struct gp_call_run gp_calls_in(const struct gp_process *process, struct gp_channel channel);

/* Those of the channel after that of `calls`, or with no items of the first. */
struct gp_call_run gp_next_channel(const struct gp_process *process, struct gp_call_run calls);

#define GP_EACH_CHANNEL(calls, process)                                                \
    for (struct gp_call_run calls = gp_next_channel(process, (struct gp_call_run){0}); \
         calls.count; calls = gp_next_channel(process, calls))

/* NULL if it is not on record. */
const struct gp_collective_call *gp_call_numbered(struct gp_call_run calls, uint64_t sequence);

void gp_collective_kernels_sort(struct gp_collectives *own);

/* The kernel with these times on the common clock. NULL if it is past the limit. */
const struct gp_collective_kernel *gp_collective_kernel_at(const struct gp_gpu *gpu, uint64_t start,
                                                           uint64_t end);

/* All the job's kernels that `wanted` accepts, for the caller to free. */
gp_collective_kernels gp_collective_kernels_of(const struct gp_job *job,
                                               bool (*wanted)(const struct gp_collective_kernel *));

void gp_collectives_move(struct gp_collectives *collectives, int64_t offset);

#endif
