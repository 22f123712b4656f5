#include "analyzers/list.h"

/* X(name) is gp_name_analyzer, in a file under run/ or phase/. */
#define ANALYZERS(X)       \
    X(activity)            \
    X(calls)               \
    X(collectives)         \
    X(communication)       \
    X(contexts)            \
    X(copies)              \
    X(copy_costs)          \
    X(counters)            \
    X(fusion_costs)        \
    X(gpu_time)            \
    X(host_samples)        \
    X(host_time)           \
    X(host_waits)          \
    X(idle_costs)          \
    X(incidents)           \
    X(kernel_details)      \
    X(kernel_time)         \
    X(kernels)             \
    X(longest_gaps)        \
    X(memory)              \
    X(memory_churn)        \
    X(memory_growth)       \
    X(migrations)          \
    X(pc_samples)          \
    X(processes)           \
    X(rank_work)           \
    X(readings)            \
    X(recomputation_costs) \
    X(region_time)         \
    X(regions)             \
    X(small_grids)         \
    X(source_time)         \
    X(steps)               \
    X(tensors)             \
    X(thread_time)         \
    X(trust)

#define DECLARE(name) extern const struct gp_analyzer gp_##name##_analyzer;
#define ENTRY(name) &gp_##name##_analyzer,

ANALYZERS(DECLARE)

const struct gp_analyzer *const gp_analyzers[] = {ANALYZERS(ENTRY)};
const size_t gp_analyzer_count = GP_COUNT(gp_analyzers);
