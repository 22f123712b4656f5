#include "analysis/ranks.h"

#include <math.h>

enum { MAX_NAMED_RUNS = 8 };

static void note_missing(struct gp_analysis *analysis, long first, long end, int *runs)
{
    if (first >= end)
        return;
    analysis->missing_count += (uint64_t)(end - first);
    if (++*runs > MAX_NAMED_RUNS + 1)
        return;
    if (*runs > MAX_NAMED_RUNS)
        gp_append(&analysis->missing_ranks, " and more");
    else
        gp_append(&analysis->missing_ranks, end - first > 1 ? "%s%ld-%ld" : "%s%ld",
                  *runs > 1 ? ", " : "", first, end - 1);
}

void gp_ranks_count(struct gp_analysis *analysis)
{
    long next = 0;
    int runs = 0;
    /* A rank's children, such as its loader's workers, have its number too. */
    GP_EACH (each, analysis->processes) {
        const struct gp_process *process = *each;
        analysis->world = GP_MAX(analysis->world, process->world);
        if (process->rank < next)
            continue;
        note_missing(analysis, next, process->rank, &runs);
        *GP_ADD(analysis->ranks) = (struct gp_rank){process->rank, process};
        next = process->rank + 1;
    }
    if (analysis->ranks.count)
        note_missing(analysis, next, analysis->world, &runs);
    struct gp_rank *row = analysis->ranks.items;
    GP_EACH (process, analysis->processes)
        if ((*process)->rank >= 0)
            (*process)->rank_row = row += row->rank != (*process)->rank;
}

static void add_communication(struct gp_communication *to, const struct gp_communication *more)
{
    to->kernel_ns += more->kernel_ns;
    to->matched_ns += more->matched_ns;
    to->waiting_ns += more->waiting_ns;
    to->caused_ns += more->caused_ns;
}

static void balance(struct gp_analysis *analysis, struct gp_region *region)
{
    struct gp_balance *balance = &region->balance;
    *balance = (struct gp_balance){.mean_ns = NAN, .excess_ns = NAN, .imbalance = NAN};
    if (!region->by_rank)
        return;
    uint64_t all = 0;
    balance->least_ns = UINT64_MAX;
    for (size_t i = 0; i < analysis->ranks.count; i++) {
        uint64_t own = region->by_rank[i].own_ns;
        all += own;
        balance->least_ns = GP_MIN(balance->least_ns, own);
        if (own > balance->slowest_ns) {
            balance->slowest = &analysis->ranks.items[i];
            balance->slowest_ns = own;
        }
    }
    balance->mean_ns = gp_ratio(all, analysis->ranks.count);
    balance->excess_ns = (double)balance->slowest_ns - balance->mean_ns;
    balance->imbalance = balance->excess_ns / balance->mean_ns;
    if (all)
        *GP_ADD(analysis->imbalances) = region;
    if (gp_region_is_a_wait(analysis, region))
        return;
    for (size_t i = 0; i < analysis->ranks.count; i++) {
        struct gp_rank *rank = &analysis->ranks.items[i];
        double excess = (double)region->by_rank[i].own_ns - balance->mean_ns;
        rank->working_ns += region->by_rank[i].own_ns;
        if (excess > rank->excess_ns) {
            rank->excess_ns = excess;
            rank->worst = region;
        }
    }
}

static int by_excess(const void *a, const void *b)
{
    const struct gp_region *x = *(struct gp_region *const *)a, *y = *(struct gp_region *const *)b;
    return x->balance.excess_ns != y->balance.excess_ns
               ? GP_ORDER(y->balance.excess_ns, x->balance.excess_ns)
               : GP_ORDER(x->index, y->index);
}

/* A GPU is the straggler if it is waited for clearly more than its share. */
static void find_straggler(struct gp_analysis *analysis)
{
    const struct gp_device_use *worst = NULL;
    uint64_t members = 0;
    GP_EACH (each, analysis->devices) {
        const struct gp_device_use *device = *each;
        add_communication(&analysis->communication, &device->communication);
        members += device->communication.matched_ns > 0;
        if (!worst || device->communication.caused_ns > worst->communication.caused_ns)
            worst = device;
    }
    if (worst && gp_ratio(worst->communication.caused_ns, analysis->communication.waiting_ns) >=
                     fmin(0.7, fmax(0.2, gp_ratio(2, members))))
        analysis->straggler = worst;
}

void gp_ranks_conclude(struct gp_analysis *analysis)
{
    GP_EACH (region, analysis->regions)
        balance(analysis, *region);
    GP_SORT(analysis->imbalances, by_excess);
    find_straggler(analysis);

    GP_EACH (device, analysis->devices) {
        struct gp_rank *rank = (*device)->process->rank_row;
        if (rank) {
            gp_split_add(&rank->steady, &(*device)->steady);
            add_communication(&rank->communication, &(*device)->communication);
        }
    }
    bool on_gpus = true;
    double all = 0;
    GP_EACH (rank, analysis->ranks)
        on_gpus &= rank->steady.parts[GP_PART_COMPUTE] > 0;
    analysis->ranks_work_on_gpus = on_gpus;
    GP_EACH (rank, analysis->ranks)
        all += (double)(rank->working_ns =
                            on_gpus ? rank->steady.parts[GP_PART_COMPUTE] : rank->working_ns);
    GP_EACH (rank, analysis->ranks)
        rank->against_mean = (double)rank->working_ns / all * (double)analysis->ranks.count - 1;
}
