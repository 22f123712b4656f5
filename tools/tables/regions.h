/* NVTX ranges: by their place in the tree (regions), and by name alone (ranges). */
#ifndef GP_TABLES_REGIONS_H
#define GP_TABLES_REGIONS_H

#include "tables/types/terms.h"

gp_column_lister gp_list_by_rank, gp_list_trend;

/* clang-format off */
/* What was launched inside a region and its children. */
#define GP_REGION_TOTALS(C, V, I)                                                              \
    C(COUNT, gpu_ns)                                                                           \
    C(COUNT, borrowed_gpu_ns) /* the part that other threads launched */                       \
    C(COUNT, operations)                                                                       \
    C(COUNT, idle_ns) /* steady, before those operations */                                    \
    C(MEAN, dram_use)                                                                          \
    C(MEAN, tensor_use)                                                                        \
    I(uint64_t, steady_gpu_ns)
GP_ROW(gp_region_totals, GP_REGION_TOTALS)

/* Arrays in the order of the ranks, which for a thousand of them is far smaller than rows. */
#define GP_BY_RANK(C, V, I)                                                                    \
    C(LIST(uint64_t *, gp_list_by_rank, WHOLE), count)                                         \
    C(LIST(uint64_t *, gp_list_by_rank, WHOLE), total_ns)                                      \
    C(LIST(uint64_t *, gp_list_by_rank, WHOLE), own_ns)                                        \
    C(LIST(uint64_t *, gp_list_by_rank, WHOLE), gpu_ns)
GP_ROW(gp_by_rank, GP_BY_RANK)

/* How evenly a region's own time falls on the ranks. Unknown with fewer than two. */
#define GP_BALANCE(C, V, I)                                                                    \
    C(ROUNDED, mean_ns)                                                                        \
    C(COUNT, min_ns, GP_IF(known))                                                             \
    C(COUNT, max_ns, GP_IF(known))                                                             \
    C(FLAG, is_a_wait) /* its name says that it waits for other ranks */                       \
    C(RANK, slowest_rank)                                                                      \
    C(REAL, imbalance)    /* the excess, as a share of the mean */                             \
    C(ROUNDED, excess_ns) /* the slowest rank's over the mean */                               \
    I(bool, known)
GP_ROW(gp_balance, GP_BALANCE)

#define GP_REGION_ROW(C, V, I)                                                                 \
    C(TEXT, name)                                                                              \
    C(NAME, domain)                                                                            \
    V(PATH, path, node)                                                                        \
    C(STATISTICS, durations)                                                                   \
    C(COUNT, own_ns)                                                                           \
    C(SPLICE(gp_region_totals), totals)                                                        \
    C(COUNT, open)                                                                             \
    C(COUNT, marks)                                                                            \
    C(COUNT, depth)                                                                            \
    C(REAL, share) /* of the wall time, in which at least one was open */                      \
    C(REAL, gpu_mean_ns)                                                                       \
    C(LIST(struct gp_series, gp_list_trend, REAL), trend_ns)                                   \
    C(REAL, drift)                                                                             \
    C(SITE, site)                                                                              \
    C(OBJECT(gp_by_rank), by_rank, GP_IF(by_rank.count))                                       \
    C(OBJECT(gp_balance), balance)                                                             \
    I(const struct gp_node *, node)                                                            \
    I(const struct gp_region_row *, parent)                                                    \
    I(size_t, index) /* its place in the table */                                              \
    I(bool, has_children)                                                                      \
    I(struct gp_moments, steady) /* durations */
GP_ROW(gp_region_row, GP_REGION_ROW)
GP_TABLE(gp_region_row, "regions", .flat_layout =
    "path,name,count,total_ns,mean_ns,median_ns,p99_ns,min_ns,max_ns,own_ns,gpu_ns,operations,"
    "slowest_rank=balance_slowest_rank,imbalance=balance_imbalance")

#define GP_HOTSPOT_ROW(C, V, I)                                                                \
    C(PATH, path) C(FLAG, leaf) C(COUNT, own_ns) C(REAL, share)                                \
    I(const struct gp_region_row *, region)
GP_ROW(gp_hotspot_row, GP_HOTSPOT_ROW)
GP_TABLE(gp_hotspot_row, "hotspots")

/* Where ranges of one name nest in one another, the outermost counts. */
#define GP_RANGE_ROW(C, V, I)                                                                  \
    C(TEXT, name)                                                                              \
    C(NAME, domain)                                                                            \
    C(STATISTICS, durations)                                                                   \
    C(COUNT, covered_ns) /* summed over the threads */                                         \
    C(REAL, share)                                                                             \
    C(SPLICE(gp_region_totals), totals)                                                        \
    C(REAL, mfu)                                                                               \
    C(REAL, mbu)                                                                               \
    I(const struct gp_node *, node) /* one of them */                                          \
    I(uint64_t, open)                                                                          \
    I(uint64_t, marks)                                                                         \
    I(struct gp_tally, steady)
GP_ROW(gp_range_row, GP_RANGE_ROW)
GP_TABLE(gp_range_row, "ranges")

#define GP_SUMMARY_ROW(C, V, I)                                                                \
    C(COUNT, wall_ns)                                                                          \
    C(COUNT, ranks)                                                                            \
    C(TEXT, rank_work)                                                                         \
    C(COUNT, regions)                                                                          \
    C(REAL, in_regions)                                                                        \
    C(PATH, top_hotspot)                                                                       \
    C(REAL, top_three_share)                                                                   \
    C(PATH, worst_imbalance_region)                                                            \
    C(REAL, worst_imbalance)                                                                   \
    I(const struct gp_region_row *, worst) /* among those that are not waits, or NULL */       \
    I(bool, ranks_work_on_gpus)                                                                \
    I(uint64_t, in_regions_ns) /* summed over the processes, as is: */                         \
    I(uint64_t, recorded_ns)
GP_ROW(gp_summary_row, GP_SUMMARY_ROW)
GP_TABLE(gp_summary_row, "summary", .single = true)
/* clang-format on */

/* A region in one phase. The GPU's figures are of its children too. */
struct gp_region_time {
    const struct gp_node *node;
    uint64_t gpu_ns, idle_ns;
    struct gp_moments durations;
};
GP_INTERNAL_TABLE(gp_region_time)

/* The time in which a process had any range open. */
struct gp_range_cover {
    const struct gp_process *process;
    uint64_t ns;
};
GP_INTERNAL_TABLE(gp_range_cover)

void gp_region_totals_add(struct gp_region_totals *to, const struct gp_region_totals *more);

#endif
