/* All that an analysis has found: its tables, and typed ways into those that rules and views read.
 * "Steady" figures are of the phase in focus. Everything is owned by the struct gp_analysis. */
#ifndef GP_RESULTS_H
#define GP_RESULTS_H

#include "base/containers/pool.h"
#include "model/model.h"
#include "simulator/simulator.h"
#include "tables/costs.h"
#include "tables/findings.h"
#include "tables/phases.h"
#include "tables/prediction.h"
#include "tables/processes.h"
#include "tables/regions.h"
#include "tables/sources.h"
#include "timeline/timeline.h"

struct gp_analysis {
    struct gp_job *job;
    struct gp_model model;
    struct gp_timeline *timeline; /* NULL unless it was asked for */
    struct gp_analyzer_set *analyzers;
    struct gp_simulator *simulator;
    gp_pool pool;

    gp_result_tables tables; /* of the whole run, and those that are joined or concluded */
    gp_result_tables phases[GP_PHASE_COUNT];
    size_t analyzers_tables;  /* the first of `tables`, which no focus changes */
    gp_phase_rows phase_rows; /* in the order that they first come */
    gp_kernel_rows kernels_by_type;
    gp_kernel_groups kernel_groups;

    /* All from here on is worked out anew for each focus. */
    enum gp_phase focus;

    struct gp_trust_row *trust;
    gp_process_rows processes; /* in the job's order */
    size_t active_processes;   /* those that made a call, opened a range or ran something */
    gp_device_rows devices;    /* those that ran something */
    size_t gpu_count;          /* one that several processes share counts once */
    struct gp_split whole;     /* summed over the devices */
    gp_kernel_rows kernels;
    gp_copy_rows copies;
    gp_incident_rows incidents;
    const struct gp_incident_row *failure; /* the hang or fault that ended the job, or NULL */

    gp_region_rows regions, imbalances; /* in the order of the tree; by excess */
    gp_hotspot_rows hotspots;
    gp_range_rows ranges;
    gp_rank_rows ranks;
    struct gp_summary_row *summary;

    struct gp_steady_row *steady;
    gp_kernel_rows steady_kernels;    /* those that have steady time, the most first */
    gp_kernel_groups steady_groups;   /* likewise */
    const struct gp_steps_row *steps; /* with a count of 0 if there are none */
    struct gp_communication_row *communication;
    struct gp_cost_total costs[GP_COST_COUNT];
    gp_state_times blocked; /* idle time, by what the host was blocked in */
    gp_gap_rows gaps;
    gp_idle_site_rows idle_sites;
    bool threads_were_sampled;
    struct gp_sampled_input sampled_input;

    uint64_t source_ns; /* of all kernels, copies and fills; the next lists have the most first */
    gp_operator_rows operators;
    gp_operator_groups operator_groups;
    gp_module_rows modules;         /* each before those that it calls */
    gp_module_groups module_groups; /* in the same order */
    gp_module_rows modules_by_node; /* NULL for other nodes, and none past the last module */
    gp_line_rows lines;
    gp_host_rows host_functions;

    struct gp_prediction_row *prediction; /* NULL if no step can be simulated */
    struct gp_tracing_costs tracing_costs;
    gp_path_rows critical_path;

    /* The rules set these. */
    struct gp_verdict_row *verdict;
    gp_findings findings;
};

/* Makes the one row of a table, which the analysis owns. */
#define GP_NEW_SINGLE(analysis, name, slot)                \
    ((slot) = GP_POOL_NEW(&(analysis)->pool, struct name), \
     GP_ADD_ROWS(&(analysis)->tables, name, &(slot), 1))

/* Hands a finished list of rows, and the rows, to the analysis. */
#define GP_KEEP_TABLE(analysis, name, list)            \
    do {                                               \
        GP_EACH (row_, list)                           \
            gp_pool_keep(&(analysis)->pool, *row_);    \
        gp_pool_keep(&(analysis)->pool, (list).items); \
        GP_ADD_TABLE(&(analysis)->tables, name, list); \
    } while (0)

static inline const gp_result_tables *gp_phase_tables(const struct gp_analysis *analysis)
{
    return &analysis->phases[analysis->focus];
}

/* Whether the focus is the main phase because the user named none. */
static inline bool gp_stands_for_the_job(const struct gp_analysis *analysis)
{
    return analysis->focus == analysis->job->main_phase && !analysis->job->options.phase;
}

/* Whether operators account for enough of the GPU's time to be shown in place of kernels. */
static inline bool gp_operators_lead(const struct gp_analysis *analysis)
{
    return analysis->trust->attribution.with_operator > 0.5;
}

static inline struct gp_process_row *gp_process_row_of(const struct gp_analysis *analysis,
                                                       const struct gp_process *process)
{
    return analysis->processes.items[process->index];
}

static inline struct gp_device_row *gp_device_row_of(const struct gp_analysis *analysis,
                                                     const struct gp_gpu *gpu)
{
    return gp_process_row_of(analysis, gpu->process)->devices.items[gpu->limits.id];
}

/* NULL only for a kernel that has been written to the trace since the analysis. */
static inline const struct gp_kernel_row *gp_kernel_row_of(const struct gp_analysis *analysis,
                                                           gp_kernel_id id)
{
    return id.n < analysis->kernels_by_type.count ? analysis->kernels_by_type.items[id.n] : NULL;
}

/* What a gain is a share of: the steady state, or with no GPU work the mean process's wall time. */
static inline uint64_t gp_gain_span(const struct gp_analysis *analysis)
{
    return analysis->devices.count ? analysis->steady->span_ns
                                   : analysis->summary->recorded_ns / analysis->processes.count;
}

/* "rank 3 " or "pid 42 " where there are several processes, and else nothing. */
struct gp_words gp_process_words(const struct gp_analysis *analysis,
                                 const struct gp_process *process);

/* Those, and then "GPU 0". */
struct gp_words gp_gpu_words(const struct gp_analysis *analysis, const struct gp_gpu *gpu);

#endif
