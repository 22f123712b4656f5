#include "prescan/communication/collectives.h"

#include "base/containers/search.h"

struct gp_channel gp_channel_of(const struct gp_collective_call *call)
{
    return gp_is_point_to_point(call->kind)
               ? (struct gp_channel){call->communicator, call->kind, call->peer}
               : (struct gp_channel){call->communicator, GP_OTHER_COLLECTIVE};
}

static int channel_order(struct gp_channel a, struct gp_channel b)
{
    return a.communicator != b.communicator ? GP_ORDER(a.communicator, b.communicator)
           : a.kind != b.kind               ? GP_ORDER(a.kind, b.kind)
                                            : GP_ORDER(a.peer, b.peer);
}

int gp_calls_by_channel(const void *a, const void *b)
{
    const struct gp_collective_call *x = a, *y = b;
    int order = channel_order(gp_channel_of(x), gp_channel_of(y));
    return order                        ? order
           : x->sequence != y->sequence ? GP_ORDER(x->sequence, y->sequence)
                                        : GP_ORDER(x->time, y->time);
}

/* The place of the first call whose channel compares to this one as `least` or more. */
static size_t place_of(const struct gp_collectives *own, struct gp_channel channel, int least)
{
    return GP_COUNT_LEADING(call, own->calls, channel_order(gp_channel_of(call), channel) < least);
}

struct gp_call_run gp_calls_in(const struct gp_process *process, struct gp_channel channel)
{
    const struct gp_collectives *own = process->collectives;
    size_t first = place_of(own, channel, 0), count = place_of(own, channel, 1) - first;
    return (struct gp_call_run){count ? own->calls.items + first : NULL, count};
}

struct gp_call_run gp_next_channel(const struct gp_process *process, struct gp_call_run calls)
{
    const struct gp_collectives *own = process->collectives;
    size_t next = calls.items ? (size_t)(calls.items - own->calls.items) + calls.count : 0;
    return next < own->calls.count ? gp_calls_in(process, gp_channel_of(&own->calls.items[next]))
                                   : (struct gp_call_run){0};
}

static int by_sequence(const void *sequence, const void *call)
{
    return GP_ORDER(*(const uint64_t *)sequence,
                    ((const struct gp_collective_call *)call)->sequence);
}

const struct gp_collective_call *gp_call_numbered(struct gp_call_run calls, uint64_t sequence)
{
    return calls.count
               ? bsearch(&sequence, calls.items, calls.count, sizeof *calls.items, by_sequence)
               : NULL;
}

static int by_place(const void *a, const void *b)
{
    const struct gp_collective_kernel *x = a, *y = b;
    return x->gpu != y->gpu       ? GP_ORDER(x->gpu->limits.id, y->gpu->limits.id)
           : x->start != y->start ? GP_ORDER(x->start, y->start)
                                  : GP_ORDER(x->end, y->end);
}

void gp_collective_kernels_sort(struct gp_collectives *own)
{
    GP_SORT(own->kernels, by_place);
}

const struct gp_collective_kernel *gp_collective_kernel_at(const struct gp_gpu *gpu, uint64_t start,
                                                           uint64_t end)
{
    const struct gp_collectives *own = gpu->process->collectives;
    const struct gp_collective_kernel wanted = {start, end, gpu};
    return own && own->kernels.count
               ? bsearch(&wanted, own->kernels.items, own->kernels.count, sizeof wanted, by_place)
               : NULL;
}

gp_collective_kernels gp_collective_kernels_of(const struct gp_job *job,
                                               bool (*wanted)(const struct gp_collective_kernel *))
{
    gp_collective_kernels list = {0};
    GP_EACH (process, job->processes)
        GP_EACH (kernel, (*process)->collectives->kernels)
            if (wanted(kernel))
                *GP_ADD(list) = kernel;
    return list;
}

void gp_collectives_move(struct gp_collectives *collectives, int64_t offset)
{
    GP_EACH (kernel, collectives->kernels) {
        kernel->start = gp_moved(kernel->start, offset);
        kernel->end = gp_moved(kernel->end, offset);
    }
    GP_EACH (call, collectives->calls)
        call->time = gp_moved(call->time, offset);
}
