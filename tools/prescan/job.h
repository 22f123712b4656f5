/* What the prescan finds out about a job before anything is measured: its processes, their GPUs,
 * clocks, steps and phases. The job owns all of it. Times are nanoseconds on the job's common
 * clock.
 *
 * After the prescan, a process is changed only by the one thread that runs the model on it. */
#ifndef GP_JOB_H
#define GP_JOB_H

#include "base/units.h"
#include "input/files/files.h"
#include "prescan/communication/parts.h"
#include "prescan/options.h"
#include "prescan/phase_kinds.h"

/* Devices with a higher id share the last one's entry. */
#define GP_DEVICE_IDS GP_MAX_GPUS

/* Untimed operations belong to a stall that came at most this long before them. */
#define GP_FLUSH_TAKES (5 * GP_SECOND)

struct gp_interval {
    uint64_t from, to;
};

/* One GPU, as one process saw it. */
struct gp_gpu {
    const struct gp_process *process;
    struct gp_device limits; /* zeros but for the id, if the trace does not have them */
    struct gp_sampler sampler;
};

enum gp_clock_basis { GP_CLOCK_UNKNOWN, GP_CLOCK_SHARED, GP_CLOCK_ESTIMATED };

/* What has been added to a process's times to bring them onto the first rank's clock. Three in four
 * of the collectives agree with an estimate to within `uncertainty_ns`. */
struct gp_clock {
    enum gp_clock_basis basis;
    int64_t offset;
    uint64_t uncertainty_ns;
};

enum gp_step_source { GP_NO_STEPS, GP_STEPS_BY_RANGE, GP_STEPS_BY_KERNEL };

/* How the steps of a phase were found. */
struct gp_step_marker {
    enum gp_step_source source;
    uint64_t name; /* of the range, or of a kernel that each step has */
    uint64_t count, estimate_ns;
    uint64_t batches;      /* backward passes in a step, or 0 if that is not known */
    struct gp_stack stack; /* that leads to the user's line, or zeros */
};

struct gp_phase_span {
    uint64_t from, to;
    enum gp_phase phase;

    /* So many steps follow one another from its start. They are in the process's `step_times`. */
    size_t steps_at;
    uint64_t steps, first_step;
    bool is_inspected; /* it is steps that count as warm-up for that reason alone */
};

struct gp_process_phase {
    struct gp_interval extent; /* from its first span to its last, within what was recorded */
    uint64_t ns, spans;
    struct gp_step_marker step;
};

/* An amount of local memory that CUPTI gave as reserved for a kernel, and when it last did. */
struct gp_local_total {
    uint64_t bytes, last;
};

/* A graph's last traced replay before capture stopped. Its times are on the process's own clock. */
struct gp_last_replay {
    uint64_t correlation;
    uint64_t first, last; /* the starts of its operations */
    uint64_t stop;
};

/* The recorder held up a thread of the program, as it does when it starts on a GPU. */
struct gp_hold {
    uint64_t start, end, thread;
};

/* A pushed range that is never popped. Its time is on the process's own clock. */
struct gp_unended_range {
    uint64_t thread, domain, depth, time;
};

struct gp_process {
    struct gp_input *input;
    struct gp_clock clock;
    size_t index;     /* in the job's list */
    long rank, world; /* -1 if they are not known */
    long rank_index;  /* in the job's list of ranks, or -1 */
    GP_LIST(struct gp_meta) meta;
    GP_LIST(struct gp_notice) notices;
    GP_LIST(struct gp_name) names;
    GP_LIST(struct gp_context) contexts;
    struct gp_status status;       /* the last, but `opened` is the first that survives */
    GP_LIST(struct gp_gpu *) gpus; /* by id; NULL for one that it did not see */

    uint64_t begin, end;                   /* of what was recorded */
    GP_LIST(struct gp_interval) losses;    /* where records of calls or the GPU's work were lost */
    GP_LIST(struct gp_loss) marked_losses; /* as the recorder marked them, neighbours joined */
    GP_LIST(struct gp_hold) holds;
    GP_LIST(struct gp_interval) inspections; /* in order, and apart */
    GP_LIST(struct gp_unended_range) unended_ranges;
    GP_LIST(uint32_t) range_uses;            /* how many ranges and marks have each name */
    uint64_t paused_ns;                      /* while capture was off */
    GP_LIST(struct gp_interval) pause_times; /* in order */
    struct gp_interval longest_capture;      /* if it ever was; by preference one with kernels */
    GP_LIST(struct gp_last_replay) last_replays;
    struct gp_sampled_graphs *sampled_graphs; /* NULL unless it timed replays whole */
    bool estimating; /* the record that is being consumed has estimated times */

    GP_LIST(struct gp_phase_span) spans; /* they cover all time */
    struct gp_process_phase phases[GP_PHASE_COUNT];
    bool repeats; /* if not, no kernels recur, and all its work is one phase */

    /* A varint for each step: twice its time, and 1 more if all of it is on record. */
    GP_LIST(uint8_t) step_times;
    uint64_t step_device;
    struct {
        uint64_t key, thread;
    } host_step; /* the range that marks the steps, if there are no kernels; or zeros */

    uint64_t last_kernel;
    GP_LIST(struct gp_local_total) local_totals;
    struct gp_collectives *collectives; /* see prescan/communication/ */
};

enum gp_rank_source { GP_RANKS_BY_LAUNCHER, GP_RANKS_BY_NCCL, GP_RANKS_NUMBERED };

struct gp_job {
    struct gp_options options;
    struct gp_catalog *catalog;
    struct gp_hint_cache *hints;            /* only during the prescan */
    uint64_t begin, end;                    /* of the trace */
    uint64_t from, to;                      /* of what is selected; `to` may be UINT64_MAX */
    GP_LIST(struct gp_process *) processes; /* in the order of their ranks */

    /* The main phase has the most time of those that recur. A report is of the one in focus. */
    enum gp_phase main_phase, focus;
    bool has_phase[GP_PHASE_COUNT];

    /* The first process with each rank's number. Its children have that number too. */
    GP_LIST(const struct gp_process *) ranks;
    uint64_t missing_count;
    char *missing_ranks; /* "2, 5-7", or NULL */

    enum gp_rank_source rank_source;

    const struct gp_process
        *reference;          /* the first that has collectives, whose clock is the job's */
    struct gp_group *groups; /* its communicators, as a table by id */
    _Atomic uint64_t
        *kinds_of_kernels; /* what names say of communication; only during the prescan */
};

static inline const char *gp_text(const struct gp_job *job, uint64_t id)
{
    return gp_catalog_text(job->catalog, id);
}

static inline const char *gp_text_or_null(const struct gp_job *job, uint64_t id)
{
    return id ? gp_text(job, id) : NULL;
}

/* The end of what is selected and recorded. */
static inline uint64_t gp_selected_end(const struct gp_job *job)
{
    return GP_MIN(job->to, job->end);
}

/* A time as the outputs give it. */
static inline uint64_t gp_since_begin(const struct gp_job *job, uint64_t time)
{
    return time - GP_MIN(time, job->begin);
}

static inline bool gp_is_selected(const struct gp_job *job, uint64_t time)
{
    return time >= job->from && time < job->to;
}

/* Where a process keeps a device, whatever number the trace gives it. */
static inline size_t gp_device_slot(uint64_t id)
{
    return GP_MIN(id, GP_DEVICE_IDS - 1);
}

/* Made on first use. */
struct gp_gpu *gp_process_gpu(struct gp_process *process, uint64_t id);

/* NULL if there is none. */
const char *gp_process_meta(const struct gp_job *job, const struct gp_process *process,
                            const char *key);
const char *gp_process_notice(const struct gp_job *job, const struct gp_process *process,
                              const char *topic);

/* Whether it comes from another profiler, which does not say what it lost. */
bool gp_process_is_imported(const struct gp_job *job, const struct gp_process *process);

/* Whether CUPTI was attached only once capture began, and saw nothing of the time before. */
bool gp_process_attached_late(const struct gp_job *job, const struct gp_process *process);

/* How much of a thread's call was the recorder holding it up. */
uint64_t gp_process_held(const struct gp_process *process, uint64_t thread, uint64_t start,
                         uint64_t end);

/* Whether an inspection touches the time from `start` up to `end`. */
bool gp_process_is_inspected(const struct gp_process *process, uint64_t start, uint64_t end);

/* The share of the phase in focus that lies in inspections, in the process where that is most. It
 * is large only if the phase has no other steps. */
double gp_inspected_share(const struct gp_job *job);
#define GP_MUCH_INSPECTED 0.2

/* How long it was recorded for, within what is selected and pauses included. */
uint64_t gp_process_wall(const struct gp_job *job, const struct gp_process *process);

/* Of a phase, within what was recorded. If capture ever paused, it lies in the longest capture. */
struct gp_interval gp_longest_stretch(const struct gp_process *process, enum gp_phase phase);

/* A time as --from and --to take it. */
struct gp_words gp_moment_words(const struct gp_job *job, uint64_t time);

/* Frees what the process holds, but not the process. */
void gp_process_clear(struct gp_process *process);
void gp_job_clear_groups(struct gp_job *job);
void gp_job_free(struct gp_job *job);

#endif
