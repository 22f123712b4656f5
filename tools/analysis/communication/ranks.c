#include "analysis/communication/ranks.h"

#include "analysis/communication/straggler.h"
#include "analysis/communication/stuck.h"

#include <ctype.h>

/* More time in such a region is no fault of its own. */
static bool sounds_like_a_wait(const char *name)
{
    static const char *const words[] = {
        "mpi_",           "barrier",    "wait",       "sync",       "allreduce",
        "all_reduce",     "all-reduce", "allgather",  "all_gather", "reducescatter",
        "reduce_scatter", "alltoall",   "all_to_all", "bcast",      "broadcast",
        "recv",           "nccl",       "gloo",       "c10d"};
    for (size_t i = 0; i < GP_COUNT(words); i++) {
        const char *found = strcasestr(name, words[i]);
        /* At the start of a word, so that "async" is not one. */
        if (found &&
            (found == name || !isalpha((unsigned char)found[-1]) || isupper((unsigned char)*found)))
            return true;
    }
    return false;
}

static void make_rows(struct gp_analysis *analysis)
{
    const struct gp_job *job = analysis->job;
    GP_EACH (each, job->ranks) {
        const struct gp_process_row *process = gp_process_row_of(analysis, *each);
        *(*GP_ADD(analysis->ranks) = GP_NEW(struct gp_rank_row)) = (struct gp_rank_row){
            *each, gp_process_meta(job, *each, "host"), gp_process_wall(job, *each),
            process->in_regions_ns, process->step_ns};
    }
    GP_KEEP_TABLE(analysis, gp_rank_row, analysis->ranks);
    GP_EACH (each, analysis->devices) {
        const struct gp_device_row *device = *each;
        if (device->process->rank_index < 0)
            continue;
        struct gp_rank_row *rank = analysis->ranks.items[device->process->rank_index];
        gp_split_add(&rank->steady_split_ns, &device->steady_split_ns);
        gp_communication_add(&rank->communication, &device->communication.steady);
    }
}

static void balance(struct gp_analysis *analysis, struct gp_region_row *region)
{
    const uint64_t *own_ns = region->by_rank.own_ns;
    struct gp_balance *balance = &region->balance;
    *balance = (struct gp_balance){NAN,  UINT64_MAX, 0,   sounds_like_a_wait(region->name),
                                   NULL, NAN,        NAN, own_ns};
    if (!own_ns)
        return;
    uint64_t all = 0;
    for (size_t i = 0; i < analysis->ranks.count; i++) {
        all += own_ns[i];
        balance->min_ns = GP_MIN(balance->min_ns, own_ns[i]);
        if (own_ns[i] > balance->max_ns) {
            balance->slowest_rank = analysis->ranks.items[i]->process;
            balance->max_ns = own_ns[i];
        }
    }
    balance->mean_ns = gp_ratio(all, analysis->ranks.count);
    balance->excess_ns = (double)balance->max_ns - balance->mean_ns;
    balance->imbalance = balance->excess_ns / balance->mean_ns;
    if (all)
        *GP_ADD(analysis->imbalances) = region;
    for (size_t i = 0; !balance->is_a_wait && i < analysis->ranks.count; i++) {
        struct gp_rank_row *rank = analysis->ranks.items[i];
        double excess = (double)own_ns[i] - balance->mean_ns;
        rank->work_ns += own_ns[i];
        if (excess > rank->worst_excess_ns) {
            rank->worst_excess_ns = excess;
            rank->worst_region = region->node;
        }
    }
}

static int by_excess(const void *a, const void *b)
{
    const struct gp_region_row *x = *(struct gp_region_row *const *)a,
                               *y = *(struct gp_region_row *const *)b;
    int order = GP_ORDER(y->balance.excess_ns, x->balance.excess_ns);
    return order ? order : GP_ORDER(x->index, y->index);
}

static void balance_regions(struct gp_analysis *analysis)
{
    struct gp_summary_row *summary = analysis->summary;
    GP_EACH (region, analysis->regions)
        balance(analysis, *region);
    GP_SORT(analysis->imbalances, by_excess);
    gp_pool_keep(&analysis->pool, analysis->imbalances.items);
    GP_EACH (region, analysis->imbalances)
        if (!summary->worst && !(*region)->balance.is_a_wait)
            summary->worst = *region;
    summary->worst_imbalance_region = summary->worst ? summary->worst->node : NULL;
    summary->worst_imbalance = summary->worst ? summary->worst->balance.imbalance : NAN;
}

static void compare_work(struct gp_analysis *analysis)
{
    struct gp_summary_row *summary = analysis->summary;
    bool on_gpus = true;
    double all = 0;
    GP_EACH (rank, analysis->ranks)
        on_gpus &= (*rank)->steady_split_ns.parts[GP_PART_COMPUTE] > 0;
    GP_EACH (rank, analysis->ranks) {
        if (on_gpus)
            (*rank)->work_ns = (*rank)->steady_split_ns.parts[GP_PART_COMPUTE];
        all += (double)(*rank)->work_ns;
    }
    GP_EACH (rank, analysis->ranks)
        (*rank)->against_mean = (double)(*rank)->work_ns / all * (double)analysis->ranks.count - 1;
    summary->ranks = GP_MAX(analysis->ranks.count, 1);
    summary->ranks_work_on_gpus = on_gpus;
    summary->rank_work = !analysis->ranks.count ? NULL : on_gpus ? "kernels" : "regions";
}

void gp_ranks_join(struct gp_analysis *analysis)
{
    make_rows(analysis);
    balance_regions(analysis);
    compare_work(analysis);
    gp_straggler_join(analysis);
    gp_stuck_join(analysis);
}
