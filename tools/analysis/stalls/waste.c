/* Each kind of waste is taken out of the units that carry it. The kernel could then speed up until
 * its busiest unit is at its peak, but by no more than the waste was of the work that held it. */
#include "analysis/stalls/waste.h"

#include "hardware/gpus.h"

#include <math.h>

/* Waste counts if it is this much of a unit's work, the unit is this busy, and it is worth this
 * much of the kernel's time. */
#define WASTEFUL 0.4
#define BUSY 0.5
#define WORTHWHILE 0.2

/* The L1's counters also take in what the tensor cores read, which no access pattern changes. */
#define USES_TENSOR_CORES 0.1

enum { SECTORS_IN_A_LINE = 4 };

/* What a fix would leave. */
struct fix {
    enum gp_waste waste;
    double wasted; /* of the work of the units that it lightens */
    struct gp_metrics after;
};

static const enum gp_metric pipes[] = {GP_METRIC_issue, GP_METRIC_fp64, GP_METRIC_fp32,
                                       GP_METRIC_alu, GP_METRIC_special};
static const enum gp_metric memories[] = {GP_METRIC_dram, GP_METRIC_l2, GP_METRIC_l1,
                                          GP_METRIC_shared};

static double busiest(const struct gp_metrics *metrics)
{
    double most = 0;
    for (size_t i = 0; i < GP_COUNT(pipes); i++)
        most = fmax(most, metrics->of[pipes[i]]);
    for (size_t i = 0; i < GP_COUNT(memories); i++)
        most = fmax(most, metrics->of[memories[i]]);
    return most;
}

static struct fix coalescing(const struct gp_job *job, const struct gp_kernel_row *row,
                             struct gp_metrics now)
{
    const struct gp_kernel_traffic *traffic = &row->traffic;
    const struct gp_device *gpu = &row->counters->gpu->limits;
    double used = traffic->bytes_per_sector / 32, *of = now.of,
           needed = traffic->sectors_per_ns * traffic->bytes_per_sector * 1e9 /
                    gp_gpu_peaks(gp_text(job, gpu->name), gpu).bytes;
    bool fills_dram = of[GP_METRIC_dram] >= fmax(of[GP_METRIC_l1], BUSY) &&
                      needed < (1 - WASTEFUL) * of[GP_METRIC_dram];
    /* A sector that the L1 or the L2 still holds when its other bytes are wanted costs no more. The
     * L2 still gains, since one request then takes a whole line. */
    of[GP_METRIC_dram] = fmin(of[GP_METRIC_dram], needed);
    of[GP_METRIC_l2] *=
        fmin(used / (1 - traffic->l1_hit_rate), fmax(used, 1.0 / SECTORS_IN_A_LINE));
    of[GP_METRIC_l1] *= used;
    return (struct fix){fills_dram ? GP_STRIDED : GP_UNCOALESCED, 1 - used, now};
}

static struct fix padding(const struct gp_kernel_traffic *traffic, struct gp_metrics now)
{
    double conflicts = now.of[GP_METRIC_shared] * traffic->conflict_share;
    if (isnan(conflicts))
        return (struct fix){GP_NO_WASTE};
    now.of[GP_METRIC_shared] -= conflicts;
    now.of[GP_METRIC_l1] -= conflicts;
    return (struct fix){GP_BANK_CONFLICTS, traffic->conflict_share, now};
}

/* Stores to local memory do not fit in the pass, and are taken to equal the loads. */
static struct fix unspilling(const struct gp_kernel_traffic *traffic, struct gp_metrics now)
{
    double local = isnan(traffic->local_share) ? 0 : fmin(2 * traffic->local_share, 1);
    now.of[GP_METRIC_dram] *= 1 - local;
    now.of[GP_METRIC_l2] *= 1 - local;
    now.of[GP_METRIC_l1] *= 1 - local;
    return (struct fix){GP_SPILLS, local, now};
}

static struct fix converging(const struct gp_kernel_traffic *traffic, struct gp_metrics now)
{
    for (size_t i = 0; i < GP_COUNT(pipes); i++)
        now.of[pipes[i]] *= traffic->active_threads / 32;
    return (struct fix){GP_IDLE_THREADS, 1 - traffic->active_threads / 32, now};
}

double gp_waste_slack(const struct gp_metrics *metrics)
{
    return 1 - fmax(metrics->of[GP_METRIC_dram], metrics->of[GP_METRIC_issue]);
}

void gp_waste_judge(const struct gp_job *job, struct gp_kernel_row *row)
{
    struct gp_kernel_traffic *traffic = &row->traffic;
    const struct gp_metrics now = row->counters->while_running;
    if (!traffic->known || row->type->communicates || busiest(&now) < BUSY ||
        now.of[GP_METRIC_tensor] >= USES_TENSOR_CORES)
        return;
    const struct fix fixes[] = {unspilling(traffic, now), padding(traffic, now),
                                coalescing(job, row, now), converging(traffic, now)};
    for (const struct fix *fix = fixes; fix < fixes + GP_COUNT(fixes); fix++) {
        double after = busiest(&fix->after), share = fmin(1 - after, fix->wasted);
        if (fix->wasted >= WASTEFUL && after <= (1 - WORTHWHILE) * busiest(&now) &&
            !(share <= traffic->waste_share)) {
            traffic->waste = fix->waste;
            traffic->waste_share = share;
        }
    }
    /* Without PC samples, the waste is only known to be at least that. Nothing but DRAM and
     * instructions is then known to hold the fixed kernel back. */
    if (traffic->waste == GP_UNCOALESCED && !traffic->knows_widths)
        traffic->waste_share = fmax(traffic->waste_share, gp_waste_slack(&now));
}
