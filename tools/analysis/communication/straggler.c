#include "analysis/communication/straggler.h"

#include "prescan/communication/groups.h"

/* Two GPUs do the same work, or run at the same clock, if they differ by less. */
#define SAME_WORK 0.1
#define SAME_CLOCK 0.05

static const struct {
    enum gp_late_cause cause;
    gp_cost cost;
} host_causes[] = {{GP_LATE_INPUT, GP_COST_INPUT},
                   {GP_LATE_BLOCKED, GP_COST_OTHER_WAIT},
                   {GP_LATE_HOST, GP_COST_HOST_WORK},
                   {GP_LATE_COMPILING, GP_COST_COMPILING}};

static uint64_t excess(uint64_t own, uint64_t peers)
{
    return own - GP_MIN(own, peers);
}

static uint64_t exposed_ns(const struct gp_device_row *device)
{
    return device->steady_split_ns.parts[GP_PART_COMMUNICATION];
}

static int least_exposed_first(const void *a, const void *b)
{
    const struct gp_device_row *x = *(struct gp_device_row *const *)a,
                               *y = *(struct gp_device_row *const *)b;
    return exposed_ns(x) != exposed_ns(y) ? GP_ORDER(exposed_ns(x), exposed_ns(y))
           : x->process != y->process     ? GP_ORDER(x->process->index, y->process->index)
                                          : GP_ORDER(x->id, y->id);
}

static bool is_member(const struct gp_group *group, const struct gp_device_row *device)
{
    return !group || gp_member_of(group, device->process);
}

/* Ranks that reduce together run the same code, which the stages of a pipeline do not. A barrier of
 * the whole job says less than a smaller group does. */
static const struct gp_group *group_of_equals(const struct gp_analysis *analysis,
                                              const struct gp_process *late)
{
    const struct gp_group *smallest = NULL;
    struct gp_interval phase = late->phases[analysis->focus].extent;
    GP_EACH (kernel, late->collectives->kernels)
        if (kernel->is_matched && kernel->group->id && gp_ends_together(kernel->kind) &&
            (!smallest || kernel->group->members.count < smallest->members.count) &&
            gp_overlap(kernel->start, kernel->end, phase.from, phase.to))
            smallest = kernel->group;
    return smallest;
}

/* The median of those that the straggler works with. */
static const struct gp_device_row *typical_peer(const struct gp_analysis *analysis,
                                                const struct gp_gpu *late)
{
    const struct gp_group *group = group_of_equals(analysis, late->process);
    gp_device_rows others = {0};
    GP_EACH (device, analysis->devices)
        if ((*device)->gpu != late && (*device)->communication.steady.matched_ns &&
            is_member(group, *device))
            *GP_ADD(others) = *device;
    GP_SORT(others, least_exposed_first);
    const struct gp_device_row *peer = others.count ? others.items[others.count / 2] : NULL;
    free(others.items);
    return peer;
}

static struct gp_process_cost cost_in(const struct gp_analysis *analysis,
                                      const struct gp_process *process, gp_cost cost)
{
    GP_EACH (table, *gp_phase_tables(analysis))
        if (!strcmp(table->type->name, gp_ledger_table()->name))
            GP_EACH (own, ((const struct gp_ledger *)table->rows[0])->by_process)
                if (own->process == process && own->cost == cost)
                    return *own;
    return (struct gp_process_cost){0};
}

static const struct gp_rank_work *work_of(const struct gp_analysis *analysis,
                                          const struct gp_gpu *gpu)
{
    static const struct gp_rank_work none;
    gp_rank_works rows = GP_ROWS_OF(gp_phase_tables(analysis), gp_rank_work);
    GP_EACH (row, rows)
        if ((*row)->gpu == gpu)
            return *row;
    return &none;
}

static void consider(struct gp_communication_row *all, enum gp_late_cause cause,
                     struct gp_lateness lateness)
{
    uint64_t ns = excess(lateness.own_ns, lateness.peers_ns);
    if (ns <= all->cause_ns)
        return;
    lateness.peer = all->lateness.peer;
    all->cause = cause;
    all->cause_ns = ns;
    all->lateness = lateness;
}

static struct gp_work_item total_of(const struct gp_rank_work *work)
{
    struct gp_work_item total = {0};
    GP_EACH (item, work->items) {
        total.count += item->count;
        total.threads += item->threads;
    }
    return total;
}

static void find_differing_work(struct gp_lateness *lateness, const struct gp_rank_work *own,
                                const struct gp_rank_work *peers)
{
    GP_LIST(const struct gp_work_item *) by_name = {0};
    GP_EACH (item, peers->items)
        *GP_AT(by_name, item->name) = item;
    GP_EACH (item, own->items) {
        const struct gp_work_item *other = *GP_AT(by_name, item->name);
        if (excess(item->ns, other ? other->ns : 0) <=
            excess(lateness->own_work.ns, lateness->peers_work.ns))
            continue;
        lateness->own_work = *item;
        lateness->peers_work = other ? *other : (struct gp_work_item){0};
    }
    free(by_name.items);
}

static enum gp_late_cause explain_kernels(const struct gp_analysis *analysis,
                                          struct gp_lateness *lateness,
                                          const struct gp_device_row *late,
                                          const struct gp_device_row *peer)
{
    const struct gp_rank_work *own = work_of(analysis, late->gpu),
                              *peers = work_of(analysis, peer->gpu);
    struct gp_work_item a = total_of(own), b = total_of(peers);
    find_differing_work(lateness, own, peers);
    /* A GPU with more work may well be the one to reach its power limit, so the clock must explain
     * most of the difference. */
    double slowdown = gp_ratio(lateness->own_ns, lateness->peers_ns) - 1,
           clock = gp_mean_of(peer->readings.sm_mhz) / gp_mean_of(late->readings.sm_mhz) - 1;
    if (clock > SAME_CLOCK && clock > slowdown / 2)
        return GP_LATE_THROTTLED;
    if ((double)a.count > (double)b.count * (1 + SAME_WORK) &&
        !(a.threads / (double)a.count > b.threads / (double)b.count * (1 + 5 * SAME_WORK)))
        return GP_LATE_MORE_KERNELS;
    uint64_t shapes = lateness->own_work.shapes, peers_shapes = lateness->peers_work.shapes;
    if (a.threads > b.threads * (1 + GP_MIN(slowdown / 4, SAME_WORK)) ||
        (shapes && peers_shapes && shapes != peers_shapes && a.threads > b.threads))
        return GP_LATE_LARGER_BATCH;
    return clock > SAME_CLOCK ? GP_LATE_THROTTLED : GP_LATE_SLOWER_GPU;
}

/* Samples show the line that the host is in. A cost's own line is only the next to call CUDA. */
static void find_host_line(const struct gp_analysis *analysis, struct gp_communication_row *all)
{
    const struct gp_rank_work *peers = work_of(analysis, all->lateness.peer);
    uint64_t most = all->cause_ns / 2;
    GP_EACH (item, work_of(analysis, all->straggler)->host) {
        uint64_t ns = item->ns;
        GP_EACH (other, peers->host)
            ns = other->site == item->site ? excess(ns, other->ns) : ns;
        if (ns > most && !item->site->of_library) {
            most = ns;
            all->lateness.site = item->site;
        }
    }
}

/* A DataLoader with no workers has returned by the next CUDA call, so only samples show it. */
static void find_sampled_input(const struct gp_analysis *analysis, struct gp_communication_row *all)
{
    if ((all->cause == GP_LATE_HOST || all->cause == GP_LATE_BLOCKED) &&
        excess(work_of(analysis, all->straggler)->input_ns,
               work_of(analysis, all->lateness.peer)->input_ns) > all->cause_ns / 2) {
        all->cause = GP_LATE_INPUT;
        all->lateness.cost = GP_COST_INPUT;
    }
}

static void explain(const struct gp_analysis *analysis, struct gp_communication_row *all)
{
    const struct gp_device_row *late = gp_device_row_of(analysis, all->straggler),
                               *peer = typical_peer(analysis, all->straggler);
    if (!peer)
        return;
    const uint64_t *own = late->steady_split_ns.parts, *peers = peer->steady_split_ns.parts;
    all->lateness.peer = peer->gpu;
    consider(all, GP_LATE_SLOWER_GPU,
             (struct gp_lateness){NULL, own[GP_PART_COMPUTE], peers[GP_PART_COMPUTE]});
    consider(all, GP_LATE_COPIES,
             (struct gp_lateness){NULL, own[GP_PART_COPIES], peers[GP_PART_COPIES]});
    for (size_t i = 0; i < GP_COUNT(host_causes); i++) {
        gp_cost cost = host_causes[i].cost;
        struct gp_process_cost its = cost_in(analysis, late->process, cost);
        consider(all, host_causes[i].cause,
                 (struct gp_lateness){NULL, its.ns, cost_in(analysis, peer->process, cost).ns, cost,
                                      .site = its.site, its.subject});
    }
    for (enum gp_phase phase = 0; phase < GP_PHASE_COUNT; phase++)
        if (phase != analysis->focus && gp_phase_recurs(phase))
            consider(all, GP_LATE_PHASE,
                     (struct gp_lateness){NULL, late->process->phases[phase].ns,
                                          peer->process->phases[phase].ns, .phase = phase});

    if (all->cause_ns < excess(exposed_ns(peer), exposed_ns(late)) / 4) {
        all->cause = GP_LATE_UNEXPLAINED;
        all->lateness = (struct gp_lateness){peer->gpu};
    } else if (all->cause == GP_LATE_SLOWER_GPU) {
        all->cause = explain_kernels(analysis, &all->lateness, late, peer);
    } else if (all->lateness.cost) {
        find_host_line(analysis, all);
        find_sampled_input(analysis, all);
    }
}

/* In an even pipeline every stage waits as long, though some are waited for more than others. */
static bool waits_least(const struct gp_communication *own, const struct gp_communication *all,
                        uint64_t members)
{
    return members > 1 &&
           own->waiting_ns < (all->waiting_ns - own->waiting_ns) / (members - 1) / 4 * 3;
}

void gp_straggler_join(struct gp_analysis *analysis)
{
    GP_NEW_SINGLE(analysis, gp_communication_row, analysis->communication);
    struct gp_communication_row *all = analysis->communication;
    const struct gp_communication *worst = NULL;
    uint64_t members = 0;
    GP_EACH (device, analysis->devices) {
        const struct gp_communication *own = &(*device)->communication.steady;
        gp_communication_add(&all->steady, own);
        members += own->matched_ns > 0 || own->caused_ns > 0;
        if (!worst || own->caused_ns > worst->caused_ns)
            worst = own;
    }
    all->exposed_ns = analysis->steady->split.parts[GP_PART_COMMUNICATION];
    all->collectives = GP_ROWS_OF(gp_phase_tables(analysis), gp_collective_row);
    all->straggler_share = NAN;
    if (!worst || !gp_stands_out(worst->caused_ns, all->steady.waiting_ns, members) ||
        !waits_least(worst, &all->steady, members))
        return;
    all->straggler = worst->gpu;
    all->straggler_share = gp_ratio(worst->caused_ns, all->steady.waiting_ns);
    explain(analysis, all);
}
