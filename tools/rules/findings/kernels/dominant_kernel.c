/* One kernel takes much of the time while it is far from both of its ceilings. */
#include "analysis/kernels/bounds.h"
#include "base/names/kernel_traits.h"
#include "rules/kernels/advice.h"
#include "rules/kernels/busy_kernels.h"
#include "rules/kernels/kernel_signs.h"
#include "rules/kernels/waste.h"
#include "rules/kernels/waste_words.h"

#include <math.h>

/* The share of the time that it must take, or half of that if it leaves the GPU nearly idle. */
#define DOMINANT 0.2
#define NEARLY_IDLE 0.9
#define LITTLE 0.25
#define SHORTEST (10 * GP_US)

struct suspect {
    uint64_t ns;
    double slack_ns;
    const struct gp_kernel_row *largest;
};

/* Without counters the slack is judged by occupancy, which a product or attention keeps low on
 * purpose. */
static bool has_slack(const struct gp_kernel_row *row)
{
    bool tiled = row->group->traits & GP_TRAIT_PRODUCT || row->group->family == GP_FAMILY_ATTENTION;
    return row->basis == GP_MEASURED || !tiled ||
           gp_shape_blocks(&row->shape) <= row->counters->gpu->limits.sms / 2;
}

/* The busiest of the units that move or compute data. */
static double useful_work(const struct gp_kernel_row *row)
{
    static const enum gp_metric units[] = {GP_METRIC_dram, GP_METRIC_l2,   GP_METRIC_tensor,
                                           GP_METRIC_fp64, GP_METRIC_fp32, GP_METRIC_special};
    double most = 0;
    for (size_t i = 0; i < GP_COUNT(units); i++)
        most = isnan(row->metrics.of[units[i]]) ? 1 : fmax(most, row->metrics.of[units[i]]);
    return most;
}

/* It is bound by instruction issue though no pipe is busy, so its instructions are mostly for
 * indices and loops. Integer arithmetic that is its real work would keep that pipe near its peak.
 */
static bool is_bookkeeping(const struct gp_kernel_row *row)
{
    return row->basis == GP_MEASURED && row->bound == GP_BOUND_COMPUTE &&
           !gp_is_librarys_kernel(row) && row->metrics.of[GP_METRIC_issue] >= GP_FAR_FROM_CEILING &&
           row->metrics.of[GP_METRIC_issue] < GP_AT_CEILING &&
           row->metrics.of[GP_METRIC_alu] < GP_FAR_FROM_CEILING && useful_work(row) < LITTLE;
}

/* A conversion of layout is removed and not tuned, which awkward-shapes advises. */
static bool is_suspect(const struct gp_kernel_row *row)
{
    return !(row->group->traits & GP_TRAIT_LAYOUT) &&
           (row->bound == GP_BOUND_LATENCY || is_bookkeeping(row)) && has_slack(row) &&
           gp_kernel_mean_ns(row) >= SHORTEST && !gp_latency_may_be_dram(row) &&
           !gp_leaves_tensor_cores_idle(row) && !row->traffic.waste;
}

/* The share of its time that would go if it reached a ceiling. */
static double slack_of(const struct gp_kernel_row *row)
{
    if (is_bookkeeping(row))
        return 1 - useful_work(row);
    if (row->basis == GP_MEASURED)
        return 1 - fmax(row->sm_throughput, row->memory_throughput);
    return isnan(row->occupancy.waves)
               ? 0
               : 1 - fmin(row->occupancy.waves * row->occupancy.theoretical, 1);
}

/* Where PC samples say what it waits for, that comes before the general advice. */
static void add_stall(struct gp_finding *finding, const struct gp_kernel_row *row)
{
    const struct gp_stall_share *stall = row->stalls.items;
    if (!stall || !stall->advice || gp_is_warp_specialised(row))
        return;
    gp_append(&finding->evidence, " In %s of its samples, its warps are %s.",
              GP_SHARE(stall->share), stall->meaning);
    if (row->lines.count) {
        finding->site = row->lines.items[0].site;
        gp_append(&finding->evidence, " That line has %s of the samples (see --view stalls).",
                  GP_SHARE(row->lines.items[0].share));
    }
    if (gp_is_librarys_kernel(row))
        return;
    char *general = finding->advice;
    finding->advice = gp_format("%s %s", stall->advice, general);
    free(general);
}

void gp_rule_dominant_kernel(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    if (gp_rule_kernels_overlap(analysis))
        return;
    GP_LIST(struct suspect) by_name = {0};
    struct suspect top = {0};
    GP_EACH (each, analysis->kernels) {
        const struct gp_kernel_row *row = *each;
        if (!is_suspect(row))
            continue;
        struct suspect *suspect = GP_AT(by_name, row->group->rows.items[0]->id);
        suspect->ns += row->steady_ns;
        suspect->slack_ns += (double)row->steady_ns * slack_of(row);
        if (!suspect->largest || row->steady_ns > suspect->largest->steady_ns)
            suspect->largest = row;
        top = suspect->ns > top.ns ? *suspect : top;
    }
    free(by_name.items);
    double least = top.slack_ns >= NEARLY_IDLE * (double)top.ns ? DOMINANT / 2 : DOMINANT;
    /* Small kernels in line have a rule of their own, and so have those that wait for pages. */
    if (!top.largest || !(gp_rule_share(analysis, top.ns) >= least) ||
        analysis->costs[GP_COST_MIGRATION].ns > top.ns / 2 ||
        (top.largest->occupancy.flags & GP_FEW_BLOCKS &&
         analysis->costs[GP_COST_SMALL_GRIDS].ns > top.ns / 2))
        return;

    const struct gp_kernel_row *row = top.largest;
    struct gp_finding *finding =
        gp_rule_propose(analysis, findings, "dominant-kernel",
                        "One kernel dominates, and runs far below the GPU's peak", GP_PART_COMPUTE,
                        gp_round_down(top.slack_ns));
    if (!finding)
        return;
    bool bookkeeping = is_bookkeeping(row);
    finding->subject = row->short_name;
    finding->basis = bookkeeping ? GP_INFERRED : row->basis;
    finding->site = gp_rule_users_line(row->site ? row->site : row->group->site);
    finding->example = row->example;
    finding->next = bookkeeping ? NULL : gp_rule_ceiling(row);
    finding->evidence = gp_format("%s takes %s of the time", row->short_name,
                                  GP_SHARE(gp_rule_share(analysis, top.ns)));
    if (bookkeeping)
        gp_append(
            &finding->evidence,
            ". It issues instructions at %s of peak, but DRAM, L2 and the floating-point units "
            "all stay at or under %s. So its instructions are probably mostly for indices and "
            "loops.",
            GP_SHARE(row->metrics.of[GP_METRIC_issue]), GP_SHARE(useful_work(row)));
    else if (row->basis == GP_MEASURED)
        gp_append(&finding->evidence,
                  ". It reaches %s of peak compute throughput and %s of peak memory throughput.",
                  GP_SHARE(row->sm_throughput), GP_SHARE(row->memory_throughput));
    else
        gp_append(&finding->evidence, ", and seems bound by latency: %s.", row->clue);
    gp_finding_name_operator(analysis, finding, row, "The kernel");
    finding->advice =
        bookkeeping
            ? gp_format("Launch fewer threads and give each more elements, so that none is "
                        "left without work. Move integer divisions and other index arithmetic out "
                        "of loops.")
            : gp_kernel_advice(row);
    add_stall(finding, row);
    GP_EACH (shape, row->group->rows)
        if (is_suspect(*shape))
            gp_waste_expect(finding, *shape, slack_of(*shape));
}
