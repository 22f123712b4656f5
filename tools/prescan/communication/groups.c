#include "prescan/communication/groups.h"

#include "base/containers/search.h"
#include "prescan/ranks.h"

enum { LARGEST_GROUP = 1 << 20 };

const struct gp_group *gp_group_of(const struct gp_job *job, uint64_t id)
{
    const struct gp_group *group;
    HASH_FIND(hh, job->groups, &id, sizeof id, group);
    return group;
}

static struct gp_group *group_for(struct gp_job *job, uint64_t id)
{
    struct gp_group *group = (struct gp_group *)gp_group_of(job, id);
    if (group)
        return group;
    *(group = GP_NEW(struct gp_group)) = (struct gp_group){id, HASH_COUNT(job->groups)};
    HASH_ADD(hh, job->groups, id, sizeof id, group);
    return group;
}

static int by_process(const void *process, const void *member)
{
    return GP_ORDER(((const struct gp_process *)process)->index,
                    ((const struct gp_member *)member)->process->index);
}

const struct gp_member *gp_member_of(const struct gp_group *group, const struct gp_process *process)
{
    return group->members.count ? bsearch(process, group->members.items, group->members.count,
                                          sizeof *group->members.items, by_process)
                                : NULL;
}

const struct gp_member *gp_peer_of(const struct gp_group *group, uint32_t peer)
{
    int64_t rank = (int64_t)peer - 1;
    size_t at = GP_COUNT_LEADING(member, group->by_rank, (*member)->rank < rank);
    return peer && at < group->by_rank.count && group->by_rank.items[at]->rank == rank
               ? group->by_rank.items[at]
               : NULL;
}

struct gp_channel gp_counterpart(struct gp_channel channel, const struct gp_member *member)
{
    return (struct gp_channel){channel.communicator, channel.kind == GP_SEND ? GP_RECV : GP_SEND,
                               (uint32_t)(member->rank + 1)};
}

/* Processes come in order, so this one's members are the last. */
static struct gp_member *member_for(struct gp_group *group, struct gp_process *process,
                                    uint64_t device)
{
    for (size_t i = group->members.count; i && group->members.items[i - 1].process == process; i--)
        if (group->members.items[i - 1].device == device)
            return &group->members.items[i - 1];
    struct gp_member *member = GP_ADD(group->members);
    *member = (struct gp_member){process, device, -1};
    return member;
}

static void take_communicator(struct gp_job *job, struct gp_process *process,
                              const struct gp_communicator *row)
{
    struct gp_group *group = group_for(job, row->id);
    uint64_t size = row->split_key || row->size > LARGEST_GROUP ? 0 : row->size;
    /* Communicators that have no id have a known size only if they all have the same. */
    if (!row->id) {
        group->size = group->members.count && group->size != size ? 0 : size;
        member_for(group, process, gp_device_slot(row->device));
        return;
    }
    struct gp_member *member = member_for(group, process, gp_device_slot(row->device));
    if (row->split_key)
        member->split_order = row->split_key * LARGEST_GROUP + row->rank % LARGEST_GROUP;
    else if (row->rank < size)
        member->rank = (int64_t)row->rank;
    group->size = GP_MAX(group->size, size);
    if (row->name && !group->name)
        group->name = gp_format("%s", gp_text(job, row->name));
}

static void take_process(struct gp_job *job, struct gp_process *process)
{
    GP_EACH (row, process->collectives->communicators)
        take_communicator(job, process, row);
    struct gp_group *group = NULL;
    GP_EACH (kernel, process->collectives->kernels) {
        if (!group || group->id != kernel->communicator || kernel->gpu != kernel[-1].gpu)
            member_for(group = group_for(job, kernel->communicator), process,
                       kernel->gpu->limits.id);
        kernel->group = group;
    }
    GP_EACH (call, process->collectives->calls) {
        if (call > process->collectives->calls.items && call->communicator == call[-1].communicator)
            continue;
        group = group_for(job, call->communicator);
        if (!gp_member_of(group, process))
            member_for(group, process, 0);
    }
}

static int by_split_order(const void *a, const void *b)
{
    return GP_ORDER((*(struct gp_member *const *)a)->split_order,
                    (*(struct gp_member *const *)b)->split_order);
}

static int by_rank(const void *a, const void *b)
{
    return GP_ORDER((*(struct gp_member *const *)a)->rank, (*(struct gp_member *const *)b)->rank);
}

/* A split says neither its size nor its ranks, which follow if no member can be missing. */
static void complete(const struct gp_job *job, struct gp_group *group)
{
    bool is_split = true;
    gp_rank_list ranks = {0};
    group->is_ordered = true;
    GP_EACH (member, group->members) {
        *GP_ADD(group->by_rank) = member;
        is_split &= member->split_order != 0;
        group->is_ordered &=
            member == group->members.items || member->process != member[-1].process;
        if (member->process->rank >= 0)
            *GP_ADD(ranks) = member->process->rank;
    }
    if (!group->size && !job->missing_count && (group->members.count > 1 || job->ranks.count))
        group->size = group->members.count;
    if (is_split && group->size == group->members.count) {
        GP_SORT(group->by_rank, by_split_order);
        GP_EACH (member, group->by_rank)
            (*member)->rank = member - group->by_rank.items;
    }
    GP_SORT(group->by_rank, by_rank);
    group->ranks = gp_ranks_text(ranks);
    if (group->ranks && group->size > group->members.count)
        gp_append(&group->ranks, " and %s not on record",
                  GP_NUMBER(group->size - group->members.count));
    if (!group->name)
        group->name = gp_format("0x%016jx", (uintmax_t)group->id);
    free(ranks.items);
}

static void complete_kernel(struct gp_collective_kernel *kernel)
{
    uint64_t size = kernel->group->size;
    enum gp_collective_kind kind = kernel->kind;
    if (!kernel->group->is_ordered)
        kernel->sequence = 0;
    if (!kernel->bytes_are_whole &&
        (kind == GP_ALL_GATHER || kind == GP_REDUCE_SCATTER || kind == GP_ALL_TO_ALL ||
         kind == GP_GATHER || kind == GP_SCATTER)) {
        kernel->bytes *= size;
        kernel->has_bytes &= size > 0;
    }
    /* A stage of a pipeline has two neighbours at the most. */
    if (kind == GP_SEND_RECV && size > 1 &&
        (kernel->peers == size || (kernel->peers > 2 && kernel->peers > size / 2)))
        kernel->kind = GP_ALL_TO_ALL;
}

void gp_groups_build(struct gp_job *job)
{
    gp_job_clear_groups(job);
    job->reference = NULL;
    GP_EACH (process, job->processes) {
        take_process(job, *process);
        if (!job->reference && (*process)->collectives->kernels.count)
            job->reference = *process;
    }
    for (struct gp_group *group = job->groups; group; group = group->hh.next)
        if (group->id)
            complete(job, group);
    GP_EACH (process, job->processes)
        GP_EACH (kernel, (*process)->collectives->kernels)
            complete_kernel(kernel);
}
