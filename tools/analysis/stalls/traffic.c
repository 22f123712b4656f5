#include "analysis/stalls/traffic.h"

#include "hardware/calibration.h"

#include <math.h>

enum { WARP = 32, SECTOR = 32, WIDEST_ACCESS = 16 };

enum { FEWEST_COUNTER_SAMPLES = 3, FEWEST_ISSUED = 24 };

/* A ratio is not given where the GPU does less than this much of its base in a nanosecond. That is
 * under 1% of an H100's peak. */
#define NEGLIGIBLE 1.0

/* A count in a nanosecond, or the mean of a share in thousandths. */
static double rate_of(const struct gp_kernel_details *details, enum gp_detail detail)
{
    return details && details->of[detail].samples >= FEWEST_COUNTER_SAMPLES
               ? details->of[detail].total / (double)details->of[detail].ns
               : NAN;
}

static double part_of(double part, double whole, double most)
{
    return whole >= NEGLIGIBLE && !isnan(part) ? fmin(part / whole, most) : NAN;
}

/* The instructions that look up sectors in the L1. */
struct accesses {
    double share; /* of all instructions */
    double width; /* the mean bytes of a thread, at most */
};

/* Samples that find a warp issuing fall on each instruction as often as it runs. */
static struct accesses accesses_by_samples(gp_pc_sums sums, const struct gp_job *job)
{
    uint64_t issued = 0, accesses = 0;
    double bytes = 0;
    GP_EACH (each, sums) {
        const struct gp_pc_sum *sum = *each;
        if (strcmp(gp_text(job, sum->key.reason), "selected") != 0)
            continue;
        if (sum->key.access == GP_UNKNOWN_ACCESS)
            return (struct accesses){NAN, NAN};
        issued += sum->count;
        if (sum->key.access == GP_NO_ACCESS || sum->key.access == GP_SHARED_ACCESS)
            continue;
        accesses += sum->count;
        bytes += (double)sum->count * (double)(sum->key.width ? sum->key.width : WIDEST_ACCESS);
    }
    return accesses < FEWEST_ISSUED
               ? (struct accesses){NAN, NAN}
               : (struct accesses){gp_ratio(accesses, issued), bytes / (double)accesses};
}

/* No counter gives the bytes that are used. So every thread of a request is taken to use bytes of
 * its own. Without PC samples, every access is taken to be the widest that the kernel has. */
static void measure_sectors(struct gp_kernel_traffic *traffic, const struct gp_kernel_type *type,
                            const struct gp_kernel_details *details, struct accesses accesses)
{
    double sectors = rate_of(details, GP_DETAIL_sectors),
           requests = fmin(rate_of(details, GP_DETAIL_requests),
                           rate_of(details, GP_DETAIL_instructions) * accesses.share);
    traffic->sectors_per_ns = sectors;
    traffic->l1_hit_rate = part_of(rate_of(details, GP_DETAIL_l1_hits), sectors, 1);
    traffic->local_share = part_of(rate_of(details, GP_DETAIL_local_sectors), sectors, 1);
    if (!(sectors >= NEGLIGIBLE && requests > 0))
        return;
    traffic->knows_widths = !isnan(accesses.width);
    traffic->sectors_per_request = fmin(sectors / requests, WARP);
    double widest = type->widest_access ? (double)type->widest_access : WIDEST_ACCESS,
           used = WARP * fmin(accesses.width, widest) / traffic->sectors_per_request;
    if (traffic->knows_widths || used < SECTOR)
        traffic->bytes_per_sector = fmin(used, SECTOR);
}

struct gp_kernel_traffic gp_traffic_of(const struct gp_kernel_row *row,
                                       const struct gp_kernel_details *details, gp_pc_sums sums,
                                       const struct gp_job *job)
{
    /* As for the first pass, these take in the start and the end of a launch. */
    double ns = gp_kernel_mean_ns(row),
           kept = ns / (ns + gp_calibration_of(&row->counters->gpu->limits)->kernel_ramp_ns);
    struct gp_kernel_traffic traffic = {
        .sectors_per_request = NAN,
        .bytes_per_sector = NAN,
        .conflict_share = part_of(rate_of(details, GP_DETAIL_conflicts),
                                  rate_of(details, GP_DETAIL_wavefronts), 1),
        .active_threads = part_of(rate_of(details, GP_DETAIL_threads),
                                  rate_of(details, GP_DETAIL_instructions), WARP),
        .l2_hit_rate = part_of(rate_of(details, GP_DETAIL_l2_hit_rate), 1000, 1),
        .address_unit = part_of(rate_of(details, GP_DETAIL_address), 1000, 1) * kept,
        .load_store_pipe = part_of(rate_of(details, GP_DETAIL_load_store), 1000, 1) * kept,
        .waste_share = NAN};
    measure_sectors(&traffic, row->type, details, accesses_by_samples(sums, job));
    traffic.known = !isnan(traffic.sectors_per_ns) || !isnan(traffic.address_unit);
    return traffic;
}
