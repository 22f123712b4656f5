/* What the model remembers while it goes through one process. Only the files of this folder see it.
 */
#ifndef GP_MODEL_STATE_H
#define GP_MODEL_STATE_H

#include "hardware/calibration.h"
#include "model/events.h"
#include "model/host/numbering.h"
#include "prescan/steps/step_times.h"

/* Launches are remembered by the low bits of their correlation id. */
#define GP_LAUNCH_SLOTS GP_MAX_PENDING_CALLS

/* A call, its stack, and what was going on when it was made. */
struct gp_launch {
    struct gp_call_event call; /* its thread is NULL while only its stack has come */
    const struct gp_call_site *site;
    uint64_t bytes;
    uint32_t python, capture;
    uint32_t selection; /* which instance of --range it lies in, or 0 */
    bool claimed, touched;
    bool in_pause;             /* made while capture was being switched */
    bool served;               /* an operation of its has been seen */
    bool has_place, has_label; /* model/attribution/ knows its stack; and its operator */
};

struct gp_host_span {
    uint64_t start, end;
    uint64_t what; /* a correlation id, a cause or a state, by the history that it is in */
    const struct gp_call_type *type;
};

/* Spans in the order of their starts, kept while a gap that is still open may need them. */
struct gp_history {
    GP_LIST(struct gp_host_span) spans;
    size_t first;
    uint64_t forgotten_until; /* the end of the last span that went for lack of room */
};

struct gp_open_range_state {
    struct gp_nvtx record;
    const struct gp_node *node;
    uint64_t number, parent, own_ns;
    unsigned level;
    uint16_t lent_levels;
    bool is_librarys, never_ends;
    bool is_users;          /* and not inside another thread's */
    bool selected, counted; /* it is the one that --range names; it is that or lies inside it */
    bool announced;         /* its opening has been sent, and so its closing must be */
};

struct gp_open_operator {
    struct gp_operator record;
    uint32_t number; /* from 1 in each process */
    bool is_backward, is_optimizer;
    bool lacks_forward;            /* a backward function whose forward call is not on record */
    const struct gp_node *forward; /* that call's module and line, or NULL */
};

struct gp_thread_operators {
    GP_LIST(struct gp_open_operator) open;
    GP_LIST(uint64_t) unplaced;     /* sequence numbers that have come since the latest launch */
    const struct gp_node *latest;   /* the module and line of that launch */
    const struct gp_node *producer; /* those of the latest backward function */
};

struct gp_thread_tracker {
    struct gp_host_thread thread;
    struct gp_history calls, overheads;
    GP_LIST(struct gp_open_range_state) pushed;
    struct gp_started_range *started, *outliving; /* the second have lost their parents */
    size_t open_ranges, users_ranges;
    size_t place;          /* among the threads that have one open */
    bool has_users_ranges; /* now or earlier */
    uint64_t ranges_changed, paused_at_change;
    GP_LIST(struct gp_stack) range_stacks; /* for ranges that are about to open */
    struct gp_stack entered;               /* the latest stack of a call */
    struct gp_thread_operators operators;
    bool has_samples; /* of its Python stack */
    unsigned selected_depth;
    bool has_selected;
    uint64_t device; /* that it last allocated on */
    uint64_t state, state_since;
    bool blocked;
    bool met_lately; /* since the search for one to reuse last passed it */
    UT_hash_handle hh;
};

struct gp_known_shape {
    const struct gp_shape *shape;
    const struct gp_kernel_type *type;
};

struct gp_gap_samples {
    uint64_t count, active;
};

/* The signs of work on a GPU that the trace lacks. */
struct gp_unseen_work {
    uint64_t since;       /* the latest reading, if it shows work long after the last operation */
    uint64_t sampled_gap; /* when the gap began that `in_gap` is of */
    struct gp_gap_samples in_gap, pending;
    uint64_t busy_ns, busy_at_reading, read_at;      /* the union of all operations so far */
    double by_samples, by_readings, by_last_reading; /* the share of the gaps' time that had work */
    bool was_active, has_samples, by_utilisation;
    bool is_alone; /* NVML lists no other process */
};

struct gp_gpu_tracker {
    const struct gp_gpu *gpu;
    const struct gp_calibration *calibration;
    bool begun;      /* its time is being accounted for */
    uint64_t cursor; /* up to here */
    uint64_t until[GP_FIRST_IDLE], free_at;
    uint64_t blind_until; /* an operation whose end is not known may run until then */
    uint32_t selection, capture;
    struct gp_stream_tracker *other_streams, *last_used_stream;
    struct gp_gpu_operation copy;           /* that ends last */
    struct gp_gpu_operation latest, before; /* the two operations that end last */
    GP_LIST(struct gp_gpu_operation) early; /* kernels that still wait, from their own starts */
    GP_LIST(struct gp_known_shape) shapes;  /* by the catalog's number */
    struct gp_block *blocks;                /* of memory, by address */
    uint64_t live_bytes;
    struct gp_unseen_work unseen;
    struct gp_interval quiet; /* NVML's latest readings, for as long as they saw no kernel run */
};

struct gp_stream_tracker {
    struct gp_gpu_stream stream;
    struct gp_gpu_tracker *gpu;
    struct gp_gpu_operation latest; /* its context is NULL before the first */
    uint64_t latest_correlation, latest_node;
    uint64_t free_at;
};

/* The site of a kernel's latest launch that had a stack, and that line in the latest range. */
struct gp_kernel_origin {
    const struct gp_call_site *site;
    const struct gp_node *line;
};

struct gp_tracker {
    const struct gp_job *job;
    struct gp_process *process;
    struct gp_call_sites *sites;
    struct gp_known_stack *known_stacks;
    struct gp_kernel_types *kernel_types;
    struct gp_tree_cursor tree;
    const struct gp_node *root;
    struct gp_event_sink sink;
    struct gp_model_counts counts;
    uint64_t now;

    GP_LIST(struct gp_stretch) stretches;
    const struct gp_stretch *stretch; /* of the latest event */

    struct {
        struct gp_thread_tracker *table, *recent;
        GP_LIST(struct gp_thread_tracker *) others; /* past the limit */
        size_t next_to_reuse;
        struct gp_host_thread as_one;         /* what those are shown as */
        struct gp_history blocked;            /* when every thread that feeds the GPU was */
        struct gp_thread_state latest_change; /* of a thread into a wait */
        unsigned sampled, running;
    } threads;

    struct {
        struct gp_launch *launches;
        GP_LIST(struct gp_call_type *)
        types; /* two for each name: the second is of polls that waited */
        uint64_t count;
        uint32_t latest_tid;
    } calls;

    struct {
        GP_LIST(struct gp_thread_tracker *) threads; /* that have one open */
        GP_LIST(struct gp_range_name_facts) names;
        GP_LIST(bool) met; /* by node */
        const struct gp_range_numbering *numbering;
        struct gp_started_range *started;  /* by id */
        GP_LIST(uint32_t) started_by_name; /* how many of those, by `name_id` */
        const struct gp_thread_tracker *lender;
        uint64_t count, pushed;
        uint64_t left_out; /* past a limit, and not yet ended */
        bool announcing, lender_is_known;
        uint32_t selection, selected;
    } ranges;

    GP_LIST(struct gp_gpu_tracker *) gpus;             /* by id */
    GP_LIST(struct gp_stream_tracker *) streams;       /* in the order of their ids */
    GP_LIST(struct gp_stream_tracker *) known_streams; /* by the catalog's number */
    GP_LIST(struct gp_gap_piece) pieces;               /* of the latest gap */
    GP_LIST(struct gp_kernel_origin) origins;          /* by kernel type */
    struct gp_sources *sources;
    struct gp_module_pair {
        const struct gp_node *a, *b, *either;
    } module_pairs[1024]; /* the latest that labels.c compared, by a hash of their ids */
    struct gp_known_origin *tensor_origins;
    struct gp_history host_samples; /* `what` is the thread, then the stack in the lower half */
    bool graph_branches[1024];      /* by a graph's id: its kernels were seen to run side by side */

    struct {
        const struct gp_kernel_type *type;
        uint64_t end, stream;
    } last_kernel;

    struct {
        const struct gp_phase_span *span;
        struct gp_step_cursor cursor; /* its `to` is UINT64_MAX after the last step */
        uint32_t capture;             /* of one that is timed on the host */
        struct gp_step_event current;
    } steps;

    struct {
        struct gp_pause pause; /* the latest */
        uint32_t pauses;
        uint64_t paused_before;
        struct gp_capture {
            uint32_t number;
            bool has_kernels;
            uint64_t launches;
        } latest[64]; /* by gp_capture_at() */
        struct gp_unanswered {
            uint32_t capture, tid;
            uint64_t launches, since;     /* since the GPU was last seen to run one */
            uint64_t awaited, awaited_at; /* those that a synchronisation saw finish, and when */
            uint64_t earlier, earlier_at; /* the same, of the one before */
        } unanswered;
    } captures;
};

static inline bool gp_is_wanted(const struct gp_tracker *tracker, enum gp_event_kind kind)
{
    return tracker->sink.kinds >> kind & 1;
}

static inline void gp_emit(struct gp_tracker *tracker, enum gp_event_kind kind, uint64_t start,
                           uint64_t end, const void *what)
{
    if (!gp_is_wanted(tracker, kind))
        return;
    const struct gp_stretch *stretch = tracker->stretch;
    while (start < stretch->from)
        stretch--;
    while (start >= stretch->to)
        stretch++;
    tracker->stretch = stretch;
    tracker->sink.take(
        tracker->sink.context,
        &(struct gp_event){kind, tracker->process, start, end, stretch, tracker->now, {what}});
}

/* The table is far larger than the cache, and ids mostly rise by one. */
static inline void gp_prefetch_launch_after(const struct gp_tracker *tracker, uint64_t correlation)
{
    const struct gp_launch *soon = &tracker->calls.launches[(correlation + 8) % GP_LAUNCH_SLOTS];
    __builtin_prefetch(soon, 1);
    __builtin_prefetch(&soon->touched, 1);
}

/* NULL if neither the call nor its stack is on record. */
static inline struct gp_launch *gp_find_launch(const struct gp_tracker *tracker,
                                               uint64_t correlation)
{
    struct gp_launch *launch = &tracker->calls.launches[correlation % GP_LAUNCH_SLOTS];
    return launch->call.correlation == (uint32_t)correlation && launch->claimed ? launch : NULL;
}

/* NULL unless the call itself is. */
static inline struct gp_launch *gp_find_call(const struct gp_tracker *tracker, uint64_t correlation)
{
    struct gp_launch *launch = gp_find_launch(tracker, correlation);
    return launch && launch->call.thread ? launch : NULL;
}

static inline const struct gp_node *gp_launch_context(struct gp_tracker *tracker,
                                                      const struct gp_launch *launch)
{
    return launch->call.thread
               ? launch->call.context
               : gp_context_call(&tracker->tree, tracker->root, launch->site, launch->python);
}

static inline struct gp_thread_tracker *gp_thread_of(const struct gp_launch *launch)
{
    return (struct gp_thread_tracker *)launch->call.thread;
}

#endif
