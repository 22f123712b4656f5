#include "prescan/communication/matching.h"

#include "prescan/communication/groups.h"

/* The ends of one collective lie this close, beside the time that it takes to move its data. Ranks
 * that share a GPU take turns on it, so theirs lie further apart. */
#define ENDS_APART (200 * GP_US)
#define TURNS_APART (10 * GP_MS)

static int by_gpu(const struct gp_gpu *a, const struct gp_gpu *b)
{
    return a->process != b->process ? GP_ORDER(a->process->index, b->process->index)
                                    : GP_ORDER(a->limits.id, b->limits.id);
}

static void join(struct gp_collective_kernel *own, struct gp_collective_kernel *peers)
{
    if (own->gpu == peers->gpu)
        return;
    own->is_matched = own->gpu->process->collectives->has_peers = true;
    if (!own->leader)
        own->leader = own;
    if (by_gpu(peers->gpu, own->leader->gpu) < 0)
        own->leader = peers;
}

static void join_by_order(struct gp_collective_kernel *own, struct gp_collective_kernel *peers)
{
    join(own, peers);
    own->by_order = own->is_matched;
}

static void
visit_channel(const struct gp_job *job, const struct gp_process *process, struct gp_call_run calls,
              void (*visit)(struct gp_collective_kernel *, struct gp_collective_kernel *))
{
    struct gp_channel channel = gp_channel_of(calls.items);
    const struct gp_group *group = gp_group_of(job, channel.communicator);
    const struct gp_member *peer = gp_peer_of(group, channel.peer);
    if (!peer || !group->is_ordered || peer->process == process)
        return;
    struct gp_call_run others =
        gp_calls_in(peer->process, gp_counterpart(channel, gp_member_of(group, process)));
    GP_EACH (call, calls) {
        const struct gp_collective_call *other =
            call->kernel && call->sequence ? gp_call_numbered(others, call->sequence) : NULL;
        if (other && other->kernel)
            visit(&process->collectives->kernels.items[call->kernel - 1],
                  &peer->process->collectives->kernels.items[other->kernel - 1]);
    }
}

void gp_each_exchange(const struct gp_job *job, void (*visit)(struct gp_collective_kernel *own,
                                                              struct gp_collective_kernel *peers))
{
    GP_EACH (process, job->processes)
        GP_EACH_CHANNEL (calls, *process)
            if (gp_is_point_to_point(calls.items->kind))
                visit_channel(job, *process, calls, visit);
}

static bool has_order(const struct gp_collective_kernel *kernel)
{
    return kernel->sequence;
}

static int by_collective(const struct gp_collective_kernel *x, const struct gp_collective_kernel *y)
{
    return x->group != y->group         ? GP_ORDER(x->group->index, y->group->index)
           : x->sequence != y->sequence ? GP_ORDER(x->sequence, y->sequence)
                                        : GP_ORDER(x->piece, y->piece);
}

static int by_collective_and_gpu(const void *a, const void *b)
{
    const struct gp_collective_kernel *x = *(struct gp_collective_kernel *const *)a,
                                      *y = *(struct gp_collective_kernel *const *)b;
    int order = by_collective(x, y);
    return order ? order : x->gpu != y->gpu ? by_gpu(x->gpu, y->gpu) : GP_ORDER(x, y);
}

/* Imports may give several kernels of a GPU one number. */
static void number_pieces(struct gp_job *job)
{
    GP_EACH (process, job->processes) {
        GP_EACH (kernel, (*process)->collectives->kernels)
            if (kernel > (*process)->collectives->kernels.items && kernel->sequence &&
                kernel->gpu == kernel[-1].gpu && kernel->group == kernel[-1].group &&
                kernel->sequence == kernel[-1].sequence)
                kernel->piece = GP_MIN(kernel[-1].piece + 1, UINT8_MAX);
    }
}

void gp_match_by_order(struct gp_job *job)
{
    number_pieces(job);
    gp_collective_kernels all = gp_collective_kernels_of(job, has_order);
    GP_SORT(all, by_collective_and_gpu);
    struct gp_collective_kernel *first = NULL;
    GP_EACH (kernel, all) {
        if (!first || by_collective(first, *kernel))
            first = *kernel;
        join_by_order(first, *kernel);
        join_by_order(*kernel, first);
    }
    free(all.items);
    gp_each_exchange(job, join_by_order);
}

/* A GPU's kernels of one name in one group, by their ends. */
struct lane {
    struct gp_collective_kernel **next, **end;
};

typedef GP_LIST(struct lane) lanes;

static bool needs_timing(const struct gp_collective_kernel *kernel)
{
    return !kernel->is_matched && !kernel->sequence && kernel->gpu->process->clock.basis;
}

static int by_group_and_name(const struct gp_collective_kernel *x,
                             const struct gp_collective_kernel *y)
{
    return x->group != y->group ? GP_ORDER(x->group->index, y->group->index)
                                : GP_ORDER(x->name, y->name);
}

static int by_lane(const void *a, const void *b)
{
    const struct gp_collective_kernel *x = *(struct gp_collective_kernel *const *)a,
                                      *y = *(struct gp_collective_kernel *const *)b;
    int order = by_group_and_name(x, y);
    return order              ? order
           : x->gpu != y->gpu ? by_gpu(x->gpu, y->gpu)
           : x->end != y->end ? GP_ORDER(x->end, y->end)
                              : GP_ORDER(x, y);
}

/* `first` ends no later than `other`. */
static bool may_be_one(const struct gp_collective_kernel *first,
                       const struct gp_collective_kernel *other)
{
    const struct gp_gpu *a = first->gpu, *b = other->gpu;
    uint64_t slack =
        GP_ENDS_SLACK + 2 * (a->process->clock.uncertainty_ns + b->process->clock.uncertainty_ns);
    uint64_t apart = a->limits.uuid && a->limits.uuid == b->limits.uuid ? TURNS_APART : ENDS_APART;
    return other->start < first->end + slack &&
           other->end - first->end <=
               slack + apart + GP_MIN(gp_kernel_ns(first), gp_kernel_ns(other));
}

/* Takes the kernel that ends first, with each other GPU's next one if that ran beside it. */
static void match_next(lanes *open)
{
    const struct gp_collective_kernel *first = *open->items->next;
    GP_EACH (lane, *open)
        first = (*lane->next)->end < first->end ? *lane->next : first;
    struct gp_collective_kernel *leader = NULL;
    size_t left = 0;
    GP_EACH (lane, *open) {
        struct gp_collective_kernel *kernel = *lane->next;
        if (kernel == first || may_be_one(first, kernel)) {
            leader = leader ? leader : kernel;
            join(leader, kernel);
            join(kernel, leader);
            lane->next++;
        }
        if (lane->next < lane->end)
            open->items[left++] = *lane;
    }
    open->count = left;
}

void gp_match_by_timing(struct gp_job *job)
{
    gp_collective_kernels all = gp_collective_kernels_of(job, needs_timing);
    GP_SORT(all, by_lane);
    lanes open = {0};
    GP_EACH (kernel, all) {
        if (!open.count || (*kernel)->gpu != kernel[-1]->gpu)
            GP_ADD(open)->next = kernel;
        open.items[open.count - 1].end = kernel + 1;
        if (kernel + 1 < all.items + all.count && !by_group_and_name(*kernel, kernel[1]))
            continue;
        while (open.count > 1)
            match_next(&open);
        open.count = 0;
    }
    free(open.items);
    free(all.items);
}
