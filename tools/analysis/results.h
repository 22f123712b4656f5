/* What the analysis found: numbers, with no advice and no layout. Rules and outputs read this.
 *
 * Times are nanoseconds, shares run from 0 to 1, and NaN means unknown. "Steady" figures leave out
 * start-up and wind-down. Everything is owned by the struct gp_analysis that holds it. */
#ifndef GP_RESULTS_H
#define GP_RESULTS_H

#include "analysis/incident.h"
#include "analysis/occupancy.h"
#include "base/distribution.h"
#include "base/series.h"
#include "base/units.h"
#include "input/files.h"

#include <stdatomic.h>

enum gp_basis { GP_NO_BASIS, GP_MEASURED, GP_COMPUTED, GP_DECLARED, GP_INFERRED };

enum gp_bound {
    GP_BOUND_UNKNOWN,
    GP_BOUND_COMPUTE,
    GP_BOUND_BANDWIDTH,
    GP_BOUND_BALANCED,
    GP_BOUND_LATENCY,
    GP_BOUND_COMMUNICATION,
    GP_BOUND_COUNT
};

enum gp_class {
    GP_CLASS_UNKNOWN,
    GP_CLASS_OVERHEAD,
    GP_CLASS_HOST,
    GP_CLASS_TRANSFER,
    GP_CLASS_COMMUNICATION,
    GP_CLASS_COMPUTE,
    GP_CLASS_BANDWIDTH,
    GP_CLASS_CAPACITY,
    GP_CLASS_LATENCY
};

/* The parts of a device's time, which add up to its span. Where operations overlap, the time goes
 * to the first of the three busy parts. The costs that follow overlap these and one another. */
enum gp_cost {
    GP_PART_COMPUTE,
    GP_PART_COMMUNICATION,
    GP_PART_COPIES,
    GP_IDLE_LAUNCH,
    GP_IDLE_SYNC,
    GP_IDLE_ALLOCATION,
    GP_IDLE_LOADING,
    GP_IDLE_HOST,
    GP_IDLE_BLOCKED,
    GP_IDLE_PROFILER,
    GP_IDLE_QUEUED,
    GP_IDLE_UNKNOWN,
    GP_PART_UNOBSERVED, /* capture was paused, --range leaves it out, or records were lost */
    GP_PART_COUNT,
    GP_COST_STARVED = GP_PART_COUNT, /* idle before the next operation was asked for */
    GP_COST_EAGER_LAUNCH,            /* launch overhead before kernels outside CUDA graphs */
    GP_COST_INDUCED_LAUNCH,          /* that of it in gaps that a sync or an allocation opened */
    GP_COST_COMPILING,        /* loading, and the host's computation that leads up to a load */
    GP_COST_HOST_WORK,        /* the rest of the host's computation */
    GP_COST_SYNC_WAIT,        /* the host's time in synchronisations and blocking downloads */
    GP_COST_ALLOCATION_CALLS, /* the host's time in allocations and frees */
    GP_COST_ALLOCATION_GAPS,  /* the overhead in gaps that have such a call */
    GP_COST_PAGEABLE,         /* exposed large copies of pageable memory, and their gaps */
    GP_COST_SERIAL_COPY,      /* exposed large copies of pinned memory */
    GP_COST_HIDDEN_COPY,      /* copies while a kernel runs */
    GP_COST_TINY_COPY,        /* exposed small copies, and their gaps */
    GP_COST_SMALL_GRIDS,      /* what kernels in line leave unused of the SMs */
    GP_COST_COUNT,
};

enum { GP_FIRST_IDLE = GP_IDLE_LAUNCH, GP_IDLE_END = GP_PART_UNOBSERVED };

struct gp_label_pair {
    const char *key, *words; /* for programs and for people */
};

extern const char *const gp_basis_names[], *const gp_bound_names[], *const gp_class_names[];
extern const struct gp_label_pair gp_part_names[GP_PART_COUNT];

struct gp_split {
    uint64_t parts[GP_PART_COUNT];
};

void gp_split_add(struct gp_split *split, const struct gp_split *more);
uint64_t gp_split_sum(const struct gp_split *split, int first, int end);
#define GP_BUSY(split) gp_split_sum(split, 0, GP_FIRST_IDLE)
#define GP_IDLE(split) gp_split_sum(split, GP_FIRST_IDLE, GP_IDLE_END)
#define GP_OBSERVED(split) gp_split_sum(split, 0, GP_IDLE_END)

/* The largest of the parts from `first` up to `end`. */
enum gp_cost gp_split_largest(const struct gp_split *split, int first, int end);

struct gp_tally {
    uint64_t ns, count;
};

/* Where on the timeline to see something: it lies within `ns` of `time`. No process means nowhere.
 */
struct gp_example {
    const struct gp_process *process;
    uint64_t time, ns;
};

/* The Python stack that has the most of some time, if any has over half. It has at least `lead`. */
struct gp_vote {
    uint64_t python, lead;
};

/* A line of the user's code, or as near to one as the trace allows. */
struct gp_place {
    char *text; /* "train.py:88 (step)", or "app+0x1a2b" */
    char *file, *function, *key;
    int line;
    uint64_t native, python; /* one stack that leads here, as sites of the catalog */
    atomic_bool caching_allocator;
    size_t index;
    struct gp_tally costs[GP_COST_COUNT]; /* steady */
    struct gp_vote votes[GP_COST_COUNT];  /* of the idle parts, compiling and waiting */
    UT_hash_handle hh;
};

/* The timeline is kept at two scales, each as so many columns of time. */
enum { GP_OVERVIEW, GP_CLOSE_UP, GP_SCALES };

struct gp_scale {
    uint64_t from, to, column_ns;
};

/* The time covered in each column. NULL until something is. */
struct gp_track {
    uint64_t *covered[GP_SCALES];
};

struct gp_stream_use {
    struct gp_stream key;
    uint64_t name, operations, kernels, busy_ns, busy_until;
    bool is_default;
    bool last_was_small,
        last_was_alone;    /* its latest operation: a small grid; with none beside it */
    uint64_t unclaimed_ns; /* that of a small grid which heads a line */
    struct gp_track track, collectives;
};

/* A throttle counts once it is on in this share of the readings. */
#define GP_THROTTLED_OFTEN 0.2

/* NVML's readings in the steady state. */
struct gp_readings {
    struct gp_mean utilisation, power_w, limit_w, sm_mhz, max_sm_mhz, memory_mhz;
    struct gp_mean sm_active, occupancy, tensor, dram; /* from GPM */
    struct gp_mean power_capped, hot, slowed; /* the share of readings with that throttle */
    uint64_t processes;
};

struct gp_holder {
    struct gp_place *place;
    struct gp_region *region;
    uint64_t bytes, count;
    uint64_t python; /* the stack of the latest of them, as a site of the catalog */
};

enum gp_shortage { GP_SHORTAGE_UNKNOWN, GP_SHORTAGE_FULL, GP_SHORTAGE_FRAGMENTED };

struct gp_failed_allocation {
    uint64_t time, bytes, live, available; /* `bytes` is 0 if unknown */
    struct gp_place *place;
    enum gp_shortage shortage;
};

struct gp_memory_use {
    uint64_t live, peak, peak_time; /* of this process's allocations */
    uint64_t device_peak, capacity; /* NVML's, for all processes; the card's size */
    uint64_t allocations, steady_allocations, steady_bytes;
    int64_t growth; /* in the later half of the steady state */
    double growth_per_step;
    bool known; /* another profiler's trace may leave allocations out */
    bool caching_allocator;
    GP_LIST(struct gp_holder) at_peak; /* largest first */
    uint64_t *highest;                 /* in each column of the overview */
    uint64_t failures;
    struct gp_failed_allocation last_failure;
    bool fatal;                    /* the job did next to nothing after that failure */
    struct gp_tally migrations[2]; /* of unified memory: to the device, and from it */
    uint64_t migrated_bytes[2];
};

/* Steady time in NCCL's kernels, summed even where they overlap. */
struct gp_communication {
    uint64_t kernel_ns;
    uint64_t matched_ns,
        waiting_ns;     /* that found on other GPUs too; that of it before the last came */
    uint64_t caused_ns; /* the others' waiting, where this one came last */
    uint64_t longest_wait_ns, longest_wait_at;
};

/* One GPU, as one process used it. */
struct gp_device_use {
    struct gp_process *process;
    struct gp_device limits; /* zeros but for the id, if the trace does not have them */
    struct gp_sampler sampler;
    uint64_t operations, first, last, communication_ns;
    struct gp_split whole, steady;
    GP_LIST(struct gp_stream_use *) streams;
    struct gp_track track, unobserved;
    struct gp_communication communication;
    struct gp_readings readings;
    struct gp_memory_use memory;
    uint64_t samples, foreign_samples;
    bool warps_unsound;
    bool shared; /* another process ran kernels on it, so its counters are not ours alone */
};

enum gp_activity { GP_IN_RANGE, GP_IN_CALL, GP_IN_WAIT, GP_IN_OS, GP_ACTIVITY_COUNT };

struct gp_state_time {
    uint64_t state, ns;
};

typedef GP_LIST(struct gp_state_time) gp_state_times;

struct gp_thread_use {
    uint32_t id;
    uint64_t os_name, nvtx_name, calls, ranges;
    struct gp_track tracks[GP_ACTIVITY_COUNT];
    gp_state_times states; /* steady */
};

static inline uint64_t gp_thread_name_id(const struct gp_thread_use *thread)
{
    return thread->nvtx_name ? thread->nvtx_name : thread->os_name;
}

enum gp_step_source { GP_NO_STEPS, GP_STEPS_BY_RANGE, GP_STEPS_BY_KERNEL };

struct gp_hole {
    uint64_t from, to;
};

/* An amount of local memory that CUPTI gave as reserved for a kernel, and when it last did. */
struct gp_local_total {
    uint64_t bytes, last;
};

enum gp_clock_basis { GP_CLOCK_UNKNOWN, GP_CLOCK_SHARED, GP_CLOCK_ESTIMATED };
extern const char *const gp_clock_names[];

/* What has been added to a process's times to bring them onto the first rank's clock. Three in four
 * of the collectives agree with an estimate to within `uncertainty_ns`. */
struct gp_clock {
    enum gp_clock_basis basis;
    int64_t offset;
    uint64_t uncertainty_ns;
};

/* A graph's last traced replay before capture stopped. */
struct gp_last_replay {
    uint64_t correlation;
    uint64_t first, last; /* the starts of its operations */
    uint64_t stop;
};

struct gp_process {
    struct gp_input *input;
    struct gp_clock clock;
    long rank, world; /* -1 if there is no launcher's word on them */
    struct gp_rank *rank_row;
    GP_LIST(struct gp_meta) meta;
    GP_LIST(struct gp_notice) notices;
    GP_LIST(struct gp_name) names;
    GP_LIST(struct gp_context) contexts;
    struct gp_status status; /* the last, but `opened` is the first that survives */
    GP_LIST(struct gp_device_use *) devices;
    GP_LIST(struct gp_thread_use *) threads;
    uint64_t begin, end;            /* of what was recorded */
    GP_LIST(struct gp_hole) holes;  /* where records were lost */
    uint64_t paused_ns, pauses;     /* while capture was off */
    struct gp_hole longest_capture; /* if it ever was; by preference one with kernels */
    struct gp_track paused;
    GP_LIST(struct gp_last_replay) last_replays; /* on its own clock */
    uint64_t steady_from, steady_to;
    bool repeats; /* if not, the steady state is simply the whole run */
    enum gp_step_source step_source;
    uint64_t step_key, step_name, step_thread, step_estimate, step_count;
    uint64_t launches, last_kernel;
    GP_LIST(struct gp_local_total) local_totals;
    uint64_t in_regions_ns;
    struct gp_mean step_ns;
    struct gp_incident incident;
};

/* The processes that have one rank's number, together. */
struct gp_rank {
    long rank;
    const struct gp_process *process; /* the first of them */
    struct gp_split steady;           /* summed over its devices */
    struct gp_communication communication;

    /* Its steady time in kernels or, unless every rank has some, its own time in regions that are
     * not waits; and how far that is over the ranks' mean, as a share. */
    uint64_t working_ns;
    double against_mean;
    const struct gp_region *worst; /* where its own time is furthest over the mean, or NULL */
    double excess_ns;
};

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
extern const struct gp_label_pair gp_occupancy_flag_names[GP_OCCUPANCY_FLAGS];

/* The launches of one kernel with one shape, on one model of GPU. */
struct gp_kernel_row {
    struct gp_kernel_key {
        struct gp_shape shape;
        uint64_t model;
    } key;
    struct gp_kernel_row *merged; /* of one process's row: the whole job's */
    size_t index;                 /* in the analysis's list */
    UT_hash_handle hh;

    struct gp_shape shape;
    const struct gp_device_use *device; /* one that ran it; one with samples, if any has them */
    char *name, *full_name;
    struct gp_distribution durations;
    uint64_t steady_ns, steady_count, graph_launches;
    struct gp_place *place;
    struct gp_example example;
    bool communicates, on_shared_device, warps_unsound;
    uint64_t local_bytes; /* a thread */
    struct gp_occupancy occupancy;
    unsigned flags; /* enum gp_occupancy_flag */

    GP_LIST(struct gp_stratum) strata;
    uint64_t samples, shared_samples;
    double metrics[GP_METRIC_COUNT]; /* over a launch, as Nsight Compute would give them */
    double running[GP_METRIC_COUNT]; /* while it runs, without the cost of a launch */
    double compute, memory, achieved, error;
    const char *compute_unit, *memory_unit;
    enum gp_bound bound;
    enum gp_basis basis;
    bool borderline;  /* within `error` of another verdict */
    const char *note; /* why it is not measured, or what the measure cannot see */
    const char *clue; /* what an inferred verdict rests on */
};

/* What was launched inside a region and its children. */
struct gp_region_totals {
    uint64_t gpu_ns, steady_gpu_ns, operations;
    uint64_t borrowed_gpu_ns; /* the part that other threads launched */
    uint64_t idle_ns;         /* steady, before those operations */
    struct gp_mean dram, tensor;
};

/* How evenly a region's own time falls on the ranks. Unknown with fewer than two. */
struct gp_balance {
    const struct gp_rank *slowest;
    uint64_t slowest_ns, least_ns;
    double mean_ns;
    double excess_ns, imbalance; /* the slowest rank's over the mean; that as a share of the mean */
};

/* A region on one rank. */
struct gp_region_cell {
    uint64_t count, total_ns, own_ns, gpu_ns;
};

/* The time in which at least one of some ranges was open, summed over the processes. */
struct gp_coverage {
    uint64_t ns, open, since;
};

/* One name at one place in the tree of NVTX ranges. */
struct gp_region {
    struct gp_region *parent;
    uint64_t name, domain;
    unsigned depth;
    bool recursive; /* inside another of its name */
    bool has_children;
    size_t index; /* in the analysis's list */
    struct gp_place *place;
    struct gp_distribution durations;
    struct gp_moments steady; /* durations */
    struct gp_series trend;   /* durations, over what is selected */
    struct gp_coverage wall;
    uint64_t own_ns, open, marks;
    struct gp_region_totals totals;
    struct gp_balance balance;
    struct gp_region_cell *by_rank; /* in the order of the analysis's ranks, or NULL */
    struct gp_region *merged;       /* of one process's region: the whole job's */
    struct gp_region_name *by_name;
    UT_hash_handle hh;
};

/* All the ranges of one name. Where they nest in one another, the outermost counts. */
struct gp_region_name {
    uint64_t name, domain;
    struct gp_distribution durations;
    uint64_t covered_ns, open, marks; /* `covered_ns` is summed over threads, and `wall` is not */
    struct gp_coverage wall;
    uint64_t steady_ns, steady_count;
    struct gp_region_totals totals;
    double mfu, mbu;
    UT_hash_handle hh;
};

enum gp_call_class {
    GP_CALL_OTHER,
    GP_CALL_LAUNCH,
    GP_CALL_COPY,
    GP_CALL_SYNC,
    GP_CALL_ALLOCATION,
    GP_CALL_LOADING
};

struct gp_call_row {
    uint64_t name, failures;
    enum gp_call_class class;
    bool asynchronous, launches_kernel;
    struct gp_distribution durations;
};

enum { GP_FILLS = GP_ON_HOST + 1, GP_COPY_KINDS };

struct gp_copy_row {
    struct gp_distribution durations, sizes;
};

extern const char *const gp_copy_names[GP_COPY_KINDS];

struct gp_gap {
    const struct gp_device_use *device;
    uint64_t start, ns;
    enum gp_cost cause;
    uint64_t call, state; /* the call that sat in it or ended it; what the host was blocked in */
    struct gp_place *place;
    const struct gp_region *region;
};

struct gp_step {
    const struct gp_process *process;
    uint64_t number, start, ns;
    struct gp_split split;
};

enum { GP_LONGEST_GAPS = 10, GP_SLOWEST_STEPS = 5 };

struct gp_steps {
    struct gp_distribution times;
    struct gp_series trend; /* over the steady state */
    struct gp_split total;
    struct gp_step slowest[GP_SLOWEST_STEPS]; /* `ns` is 0 where there are fewer */
};

struct gp_trust {
    bool clean_end, snapshot;
    uint64_t paused_ns; /* summed over the processes */
    uint64_t by_cupti, in_queue, in_tables, on_disk, dropped;
    uint64_t untimed, overwritten_ns, damaged_frames, clock_steps;
    uint64_t unmatched_pops, unended_ranges, past_limits;
    uint64_t without_launch, without_kernel, without_end;
    uint64_t events, bytes;
};

struct gp_verdict {
    enum gp_class class;
    enum gp_basis basis;
    char *summary;
};

/* FLOPs and bytes that one instance of a range does, as the user declares them; 0 if not. */
struct gp_declared_work {
    const char *range;
    double flops, bytes;
};

struct gp_options {
    uint64_t from, to; /* since the trace began; UINT64_MAX for no end */
    const char *range;
    long device, stream; /* -1 for all */
    unsigned columns;
    GP_LIST(struct gp_declared_work) declared;
    double peak_flops; /* 0 to go by the GPU's name */
};

static inline bool gp_options_narrow(const struct gp_options *options)
{
    return options->from || options->to != UINT64_MAX || options->range || options->device >= 0 ||
           options->stream >= 0;
}

struct gp_analysis {
    struct gp_options options;
    struct gp_catalog *catalog;
    uint64_t begin, end; /* of the trace */
    uint64_t from, to;   /* of what is selected */
    struct gp_scale scales[GP_SCALES];
    struct gp_collectives *collectives;
    struct gp_place_book *place_book;
    struct {
        struct gp_kernel_row *kernels;
        struct gp_region *regions;
        struct gp_region_name *region_names;
        GP_LIST(struct gp_call_row *) calls; /* by name */
    } index;                                 /* these three are the analysis's alone */

    GP_LIST(struct gp_process *) processes;
    size_t active_processes; /* those that made a call, opened a range or ran something */
    GP_LIST(struct gp_rank) ranks;
    bool ranks_work_on_gpus;
    long world;
    uint64_t missing_count;
    char *missing_ranks;                     /* "2, 5-7", or NULL */
    GP_LIST(struct gp_device_use *) devices; /* those that ran something */

    struct gp_split whole, steady; /* summed over the devices */
    uint64_t steady_operations;
    struct gp_tally costs[GP_COST_COUNT];
    struct gp_example examples[GP_COST_COUNT];                 /* the largest of each */
    uint64_t bound_ns[GP_BOUND_COUNT], measured_ns, kernel_ns; /* steady kernel time */
    double dram_use, tensor_use;                               /* over the steady state */
    struct gp_communication communication;
    const struct gp_device_use *straggler; /* or NULL */
    struct gp_verdict verdict;

    GP_LIST(struct gp_kernel_row *) kernels; /* most time first, as are the lists below */
    GP_LIST(struct gp_call_row *) calls;
    struct gp_copy_row copies[GP_COPY_KINDS][2]; /* the second is of pageable memory */
    GP_LIST(struct gp_region *) regions;         /* in the order of the tree */
    GP_LIST(struct gp_region_name *) region_names;
    GP_LIST(struct gp_region *) hotspots, imbalances; /* by own time; by excess */
    uint64_t wall_ns, in_regions_ns, own_ns;          /* summed over the processes */
    struct gp_place *places;
    struct gp_gap gaps[GP_LONGEST_GAPS]; /* steady; `ns` is 0 where there are fewer */
    struct gp_steps steps;
    gp_state_times blocked; /* idle time, by what the host was blocked in */
    struct gp_trust trust;
};

const char *gp_text(const struct gp_analysis *analysis, uint64_t id);

/* NULL if there is none. */
const char *gp_process_meta(const struct gp_analysis *analysis, const struct gp_process *process,
                            const char *key);
const char *gp_process_notice(const struct gp_analysis *analysis, const struct gp_process *process,
                              const char *topic);

/* "domain:name", and "outer/inner", for the caller to free. */
char *gp_range_name(const struct gp_analysis *analysis, uint64_t domain, uint64_t name);
char *gp_region_path(const struct gp_analysis *analysis, const struct gp_region *region);

struct gp_split gp_place_idle(const struct gp_place *place);

/* How much more of each part a step had than the mean step. */
struct gp_split gp_step_excess(const struct gp_steps *steps, const struct gp_step *step);

/* "GPU 0", with the rank or the pid where there are several processes. */
struct gp_words gp_device_words(const struct gp_analysis *analysis,
                                const struct gp_device_use *device);
struct gp_words gp_process_words(const struct gp_analysis *analysis,
                                 const struct gp_process *process);

/* A time as --from and --to take it. */
struct gp_words gp_moment_words(const struct gp_analysis *analysis, uint64_t time);

/* How long a process was recorded for, within what is selected and pauses included. */
uint64_t gp_process_wall(const struct gp_analysis *analysis, const struct gp_process *process);

/* Whether its name says that it waits for other ranks, so that more of it is no fault of its own.
 */
bool gp_region_is_a_wait(const struct gp_analysis *analysis, const struct gp_region *region);

/* The region whose excess is largest among those that are not waits, or NULL. */
const struct gp_region *gp_worst_imbalance(const struct gp_analysis *analysis);

/* The share of all own time that the three largest hotspots hold. */
double gp_top_hotspots_share(const struct gp_analysis *analysis);

/* The share of the time in NCCL's kernels that has another kernel beside it, over the whole trace.
 */
double gp_hidden_communication(const struct gp_device_use *device);

bool gp_threads_were_sampled(const struct gp_analysis *analysis);

/* Whether it comes from another profiler, which does not say what it lost. */
bool gp_process_is_imported(const struct gp_analysis *analysis, const struct gp_process *process);

/* The process whose hang or fault ended the job, or NULL. */
const struct gp_process *gp_failed_process(const struct gp_analysis *analysis);

/* The steady state's length, as the mean over the devices. */
uint64_t gp_steady_span(const struct gp_analysis *analysis);

/* What a gain is a share of: that, or with no GPU work the mean process's wall time. */
uint64_t gp_gain_span(const struct gp_analysis *analysis);

#endif
