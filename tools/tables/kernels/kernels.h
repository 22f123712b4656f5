/* Kernels: one row for each name and launch shape, on one model of GPU, and a group of those rows
 * for each name. "Steady" figures, shares and inferred bounds are of the phase that was joined
 * last. */
#ifndef GP_TABLES_KERNELS_H
#define GP_TABLES_KERNELS_H

#include "base/names/kernel_families.h"
#include "hardware/occupancy.h"
#include "tables/kernels/stalls.h"

enum gp_bound {
    GP_BOUND_UNKNOWN,
    GP_BOUND_COMPUTE,
    GP_BOUND_BANDWIDTH,
    GP_BOUND_BALANCED,
    GP_BOUND_LATENCY,
    GP_BOUND_COMMUNICATION,
    GP_BOUND_COUNT
};

extern const char *const gp_bound_names[GP_BOUND_COUNT];

enum gp_occupancy_flag {
    GP_FEW_BLOCKS = 1,
    GP_SMALL_BLOCKS = 2,
    GP_MANY_REGISTERS = 4,
    GP_MUCH_SHARED = 8,
    GP_TAIL_WAVE = 16,
    GP_UNDERACHIEVED = 32,
    GP_LOCAL_MEMORY = 64,
};

enum { GP_OCCUPANCY_FLAGS = 7 };
extern const char *const gp_occupancy_flag_names[GP_OCCUPANCY_FLAGS],
    *const gp_occupancy_flag_words[GP_OCCUPANCY_FLAGS];
gp_column_lister gp_list_occupancy_flags;

/* Shares of each unit's peak, by enum gp_metric. */
struct gp_metrics {
    double of[GP_METRIC_COUNT];
};

gp_columns_of gp_metrics_columns;

/* clang-format off */
#define GP_KERNEL_OCCUPANCY(C, V, I)                                                           \
    C(REAL, theoretical)                                                                       \
    C(REAL, achieved)                                                                          \
    C(ENUM(gp_limiter), limiter, GP_IF(known))                                                 \
    C(COUNT, blocks_per_sm, GP_IF(known))                                                      \
    C(REAL, waves)                                                                             \
    C(REAL, tail)                                                                              \
    C(LIST(unsigned, gp_list_occupancy_flags, TEXT), flags)                                    \
    I(bool, known)                                                                             \
    I(uint64_t, resident) /* blocks on the whole GPU at once */
GP_ROW(gp_kernel_occupancy, GP_KERNEL_OCCUPANCY)

#define GP_SITE_SHARE(C, V, I)                                                                 \
    C(SITE, site)                                                                              \
    C(REAL, share) /* of the kernel's time that has a known site */                            \
    I(uint64_t, ns)
GP_ROW(gp_site_share, GP_SITE_SHARE)

#define GP_KERNEL_ROW(C, V, I)                                                                 \
    C(COUNT, id, GP_FLAT_ONLY) /* its place in the table */                                    \
    C(TEXT, name)                                                                              \
    C(TEXT, short_name)                                                                        \
    V(NAME, mangled_name, shape.name)                                                          \
    C(STATISTICS, durations)                                                                   \
    C(COUNT, steady_ns)                                                                        \
    C(COUNT, graph_launches)                                                                   \
    V(XYZ, grid, shape.grid_x)                                                                 \
    V(XYZ, block, shape.block_x)                                                               \
    V(XYZ, cluster, shape.cluster_x)                                                           \
    V(COUNT, registers, shape.registers)                                                       \
    C(COUNT, shared_bytes)                                                                     \
    C(COUNT, local_bytes) /* of a thread */                                                    \
    C(ENUM(gp_bound), bound)                                                                   \
    C(ENUM(gp_basis), basis)                                                                   \
    C(REAL, sm_throughput)                                                                     \
    C(REAL, memory_throughput)                                                                 \
    C(TEXT, sm_unit)                                                                           \
    C(TEXT, memory_unit)                                                                       \
    C(COUNT, samples)                                                                          \
    C(REAL, pooled_share) /* of what is measured, from the samples of similar shapes */        \
    C(REAL, error)                                                                             \
    C(FLAG, borderline) /* within `error` of another bound */                                  \
    C(TEXT, clue)       /* what an inferred bound rests on */                                  \
    C(TEXT, note)       /* why it is not measured, or what the measure cannot see */           \
    C(TEXT, advice)                                                                            \
    C(OBJECT(gp_metrics), metrics) /* over a launch, as Nsight Compute would give them */      \
    C(OBJECT(gp_kernel_occupancy), occupancy)                                                  \
    C(SITE, site)                 /* the one with the most time */                             \
    C(ROWS(gp_site_share), sites) /* the few with the most */                                  \
    C(COUNT, early_ns) /* of its durations, it waited this long for the kernel before it */    \
    C(COUNT, own_ns)   /* the rest of them: the time that it is charged */                     \
    C(ROWS(gp_stall_share), stalls) /* these two are its group's */                            \
    C(ROWS(gp_line_share), lines)                                                              \
    C(OBJECT(gp_kernel_traffic), traffic, GP_IF(traffic.known))                                \
    I(const struct gp_kernel_group *, group)                                                   \
    I(struct gp_example, last_launch)                                                          \
    I(const struct gp_kernel_type *, type)                                                     \
    I(struct gp_shape, shape)                                                                  \
    I(const struct gp_kernel_counters *, counters)                                             \
    I(enum gp_bound, computed) /* from its operators' shapes */                                \
    I(double, compute_use)     /* likewise, as a share of the peak FLOP/s; or NaN */           \
    I(enum gp_bound, by_similar_calls) /* from the shapes of similar calls too */              \
    I(uint64_t, steady_count)                                                                  \
    I(double, share) /* of the steady kernel time */                                           \
    I(struct gp_example, example)
GP_ROW(gp_kernel_row, GP_KERNEL_ROW)
GP_TABLE(gp_kernel_row, "kernels", .flat_layout =
    "id,name,short_name,count,total_ns,mean_ns,median_ns,p99_ns,min_ns,max_ns,bound,basis,"
    "sm_throughput,memory_throughput,theoretical_occupancy=occupancy_theoretical,"
    "achieved_occupancy=occupancy_achieved,limiter=occupancy_limiter,grid_x,grid_y,grid_z,"
    "block_x,block_y,block_z,registers,shared_bytes,site")

#define GP_KERNEL_GROUP(C, V, I)                                                               \
    C(TEXT, name)                                                                              \
    C(TEXT, short_name)                                                                        \
    C(ENUM(gp_family), family)                                                                 \
    C(COUNT, count)                                                                            \
    C(COUNT, total_ns) /* the own time of its rows */                                          \
    C(COUNT, shapes)                                                                           \
    C(COUNT, early_ns)                                                                         \
    C(COUNT, steady_count)                                                                     \
    C(COUNT, steady_ns)                                                                        \
    C(REAL, share)           /* of the steady kernel time */                                   \
    C(ENUM(gp_bound), bound) /* the one with the most time; the next six are of its shapes */  \
    C(ENUM(gp_basis), basis)                                                                   \
    C(REAL, bound_share)     /* of the group's time */                                         \
    C(REAL, sm_throughput)                                                                     \
    C(REAL, memory_throughput)                                                                 \
    C(TEXT, sm_unit)                                                                           \
    C(TEXT, memory_unit)                                                                       \
    C(SITE, site)                                                                              \
    C(ROWS(gp_site_share), sites)                                                              \
    C(REAL, pooled_share)    /* of the time that the throughputs are of */                     \
    C(COUNT, stall_samples)                                                                    \
    C(ROWS(gp_stall_share), stalls) /* these two have the largest first */                     \
    C(ROWS(gp_line_share), lines)                                                              \
    C(ROWS(gp_line_share), source)  /* those lines in their order, with their neighbours */    \
    C(FLAG, waits_by_design)        /* so its stalls are no fault */                           \
    C(TEXT, stall_note)             /* how to read its stalls, or how to get them or lines */  \
    C(TEXT, ncu_command)                                                                       \
    I(unsigned, pattern)                     /* for analysis/kernels/inference.c */                    \
    I(unsigned, known)                       /* of analysis/roofline/known_kernels.h */        \
    I(unsigned, traits)                      /* of base/names/kernel_traits.h */                     \
    I(gp_kernel_rows, rows)                  /* the most time first */                         \
    I(const struct gp_kernel_row *, typical) /* the largest with that bound and basis */
GP_ROW(gp_kernel_group, GP_KERNEL_GROUP)
GP_TABLE(gp_kernel_group, "kernel_groups")
/* clang-format on */

/* The mean time that a launch is charged. */
static inline double gp_kernel_mean_ns(const struct gp_kernel_row *row)
{
    return gp_ratio(row->own_ns, row->durations.count);
}

/* Sorts a list of pointers to rows. */
int gp_most_steady_time_first(const void *a, const void *b);

/* A kernel in one phase. */
struct gp_kernel_time {
    const struct gp_kernel_type *type;
    uint64_t ns, count;
    struct gp_example first;
};
GP_INTERNAL_TABLE(gp_kernel_time)

/* A kernel that ran in a green context, or in one that may be. */
struct gp_kernel_context {
    const struct gp_kernel_type *type;
    uint64_t launches;
    uint64_t sms; /* the most that such a context had, or 0 if the trace does not say */
};
GP_INTERNAL_TABLE(gp_kernel_context)

/* What the counter samples say of a kernel. Its figures are NaN if they say too little. */
struct gp_kernel_counters {
    const struct gp_kernel_type *type;
    const struct gp_gpu *gpu; /* one that ran it; one with samples, if any has them */
    bool gpu_was_sampled, gpu_was_shared;
    uint64_t samples, shared_samples;
    struct gp_metrics of_launch, while_running; /* the second is without the cost of a launch */
    double error, occupancy, pooled_share;
};
GP_INTERNAL_TABLE(gp_kernel_counters)

#endif
