/* Resolved events: records that the model has joined with their launch, stream, context and phase.
 * Analyzers, the timeline and the exports see a job only through these.
 *
 * They come roughly in the order of time (input/reader.h), on the job's common clock. An event
 * lasts for the call that is given it. Streams, threads and call types last until their process
 * ends; GPUs, kernel types, sites and nodes last as long as the job. */
#ifndef GP_EVENTS_H
#define GP_EVENTS_H

#include "model/context_tree.h"
#include "model/kernel_types.h"
#include "model/time_split.h"
#include "prescan/communication/collectives.h"

/* An unbroken stretch of one phase. A process's stretches lie in one array, and cover all time. */
struct gp_stretch {
    uint64_t from, to;
    enum gp_phase phase;
};

static inline bool gp_stretch_holds(const struct gp_stretch *stretch, uint64_t time)
{
    return time >= stretch->from && time < stretch->to;
}

static inline uint64_t gp_stretch_part(const struct gp_stretch *stretch, uint64_t start,
                                       uint64_t end)
{
    return gp_overlap(start, end, stretch->from, stretch->to);
}

/* The host */

/* Threads past the limit share one id and one name. Each keeps its own `tid`. */
struct gp_host_thread {
    gp_thread_id id;
    uint32_t tid;
    uint64_t name; /* NVTX's, or else the system's */
};

/* The `tid` of the row that a thread is shown in. */
static inline uint32_t gp_thread_row_tid(const struct gp_host_thread *thread)
{
    return thread->id.n == GP_MAX_THREADS ? 0 : thread->tid;
}

enum gp_call_class {
    GP_CALL_OTHER,
    GP_CALL_LAUNCH,
    GP_CALL_COPY,
    GP_CALL_ASYNC_COPY,
    GP_CALL_SYNC,
    GP_CALL_ALLOCATION,
    GP_CALL_LOADING,
    GP_CALL_CLASSES
};

struct gp_call_type {
    uint64_t name;
    enum gp_call_class class;
    bool asynchronous, launches_kernel;
    bool launches_graph, ends_capture;
    bool polls; /* a long call of this type stands for a loop of them */
    bool waits_for_all_streams;
    bool of_driver; /* and not of the runtime */
    bool frees;
};

struct gp_call_event {
    uint64_t start, end;
    const struct gp_host_thread *thread;
    const struct gp_call_type *type;
    const struct gp_node *context;
    uint64_t number; /* from 1 in each process */
    uint64_t range;  /* the `number` of the range that was open, or 0 */
    uint32_t correlation, result;
    uint16_t lent_levels; /* how many of its context's outer ranges are another thread's */
    bool borrowed;        /* all of them are */
};

/* A call has named an event or a stream. */
struct gp_dependency_event {
    const struct gp_call_event *call;
    const struct gp_dependency *record;
};

/* A range or a mark, cut to the selected time. */
struct gp_range_event {
    const struct gp_host_thread *thread;
    const struct gp_node *node;
    const struct gp_nvtx *record; /* that opened it; its name still has its numbers */
    uint64_t start, end;          /* `end` is 0 as it opens */
    uint64_t number, parent;      /* from 1 in each process; `parent` is 0 at the top */
    uint64_t own_ns;              /* in which it was the innermost, pauses apart */
    bool pushed;                  /* if not, it may overlap its neighbours without nesting */
    bool left_open;
    bool borrowed;  /* its parent is another thread's */
    unsigned level; /* how many of its own thread's ranges it lies in */
};

/* The process has come to a range's node for the first time, or to a stack for it. */
struct gp_new_range_event {
    const struct gp_node *node;
    const struct gp_call_site *site;
};

/* A thread was seen running, or blocked in the system call whose name is the text `state`. */
struct gp_thread_state_event {
    const struct gp_host_thread *thread;
    uint64_t state;
    bool blocked;
};

/* The GPU */

struct gp_gpu_stream {
    gp_stream_id id;
    const struct gp_gpu *gpu;
    struct gp_stream key;
    uint64_t name;
    bool is_default;
    bool in_later_context; /* the GPU has an earlier one, as it has for any green context */
    uint64_t sms;          /* of a green context, if the trace says; otherwise 0 */
};

/* A kind of copy is an enum gp_direction, or this. */
enum { GP_FILLS = GP_ON_HOST + 1, GP_COPY_KINDS };

static inline bool gp_copy_crosses_the_bus(unsigned copy_kind)
{
    return copy_kind == GP_UPLOAD || copy_kind == GP_DOWNLOAD;
}

/* A kernel, copy or fill, as much of it as other events refer to. */
struct gp_gpu_operation {
    uint64_t start, end;
    const struct gp_node *context; /* a kernel with no stack has the line of its latest launch */
    const struct gp_kernel_type *kernel; /* or NULL, and then: */
    uint64_t bytes;
    unsigned copy_kind;
    bool pageable;
    bool alone;        /* it started on an idle GPU, and no other stream has been seen to join it */
    uint64_t early_ns; /* it started this long before the kernel ahead of it ended, and waited */
};

/* From here on, its time is its own. */
static inline uint64_t gp_own_start(const struct gp_gpu_operation *work)
{
    return work->start + work->early_ns;
}

/* The dependency edges at an operation. Each is NULL if the trace shows none. */
struct gp_edges {
    const struct gp_call_event *launch;      /* it could not start before this call */
    const struct gp_gpu_operation *previous; /* nor before this one, ahead of it on its stream */
    uint64_t stream_free_at;                 /* when all those ahead of it had ended */
    const struct gp_call_event *waiter;      /* this call could not return before it had run */
};

/* How an operation's source is known. */
enum gp_evidence {
    GP_NO_EVIDENCE,
    GP_BY_OWN_LAUNCH,   /* its launch has a stack or an operator on record */
    GP_BY_REPETITION,   /* it repeats an operation that was inspected */
    GP_BY_CAPTURE,      /* it is a graph's node, and the call that captured it is on record */
    GP_BY_OTHER_LAUNCH, /* other launches of the same kernel, with a stack or an operator */
    GP_BY_KERNEL_NAME,  /* its name tells its operators, as those of torch.compile do */
    GP_EVIDENCES
};

/* The module, line and operator that an operation is for. */
struct gp_source {
    const struct gp_node *node; /* the root if nothing is known */
    enum gp_evidence evidence;
    bool begins_call; /* it is the one operation that counts its operator's call */
};

struct gp_operation_event {
    struct gp_gpu_operation work;
    const struct gp_operation *record; /* the start of a struct gp_kernel, gp_copy or gp_fill */
    const struct gp_shape *shape;      /* of a kernel */
    const struct gp_gpu_stream *stream;
    uint64_t from, to;    /* its part of the selected time */
    uint64_t gpu_free_at; /* when all that started before it on the GPU had ended */
    struct gp_edges edges;
    const struct gp_gap_event *gap; /* that it ends, or NULL */
    struct gp_source source;
};

/* Where its own part of the selected time begins. */
static inline uint64_t gp_own_from(const struct gp_operation_event *operation)
{
    return GP_MIN(GP_MAX(operation->from, gp_own_start(&operation->work)), operation->to);
}

/* A kernel that communicates, and what is known of its part in the collective. */
struct gp_collective_event {
    const struct gp_operation_event *kernel;
    const struct gp_collective_kernel *part;
};

/* A stretch of one busy part. These and the gaps cover a GPU's span exactly. */
struct gp_busy_event {
    const struct gp_gpu *gpu;
    enum gp_part part;
    uint64_t copies_until;               /* copies run beside it up to this time */
    const struct gp_gpu_operation *copy; /* the one of those that ends last */
};

struct gp_gap_piece {
    uint64_t start, end;
    enum gp_part cause;
    const struct gp_node *context;
    const struct gp_call_type *call; /* that it lies in or that follows it, or NULL */
    uint64_t state;                  /* what the host was blocked in, or 0 */
};

/* A time in which nothing is known to have run on a GPU, in pieces that have one cause each. */
struct gp_gap_event {
    const struct gp_gpu *gpu;
    const struct gp_gap_piece *pieces;
    size_t piece_count;
    uint64_t starved_until;                /* the next operation had not reached the GPU yet */
    const struct gp_operation_event *next; /* NULL at the end of a live window */
    bool has_unseen_work; /* counters or NVML show a busy GPU, so it is not observed */
};

#define GP_EACH_PIECE(piece, gap)                          \
    for (const struct gp_gap_piece *piece = (gap)->pieces; \
         piece < (gap)->pieces + (gap)->piece_count; piece++)

/* A sample of a thread that fed the GPU, taken while the GPU was idle. */
struct gp_host_sample_event {
    uint64_t python; /* as a site of the catalog */
    const struct gp_call_site *site;
    uint64_t ns; /* that it stands for */
    enum gp_part cause;
};

/* From the end of the step before it to its own, with all of it observed. */
struct gp_step_event {
    uint64_t number;
    struct gp_split split;
};

/* A counter sample, and what ran in it. */
struct gp_sample_event {
    const struct gp_gpu *gpu;
    const struct gp_sample *record;
    const struct gp_gpu_operation *latest; /* to end, of those that have started; zeros if none */
    uint64_t overlap_ns;                   /* of the sample and that one */
    bool alone;                            /* nothing else ran in the sample */
    const struct gp_gpu_operation *beside; /* another that ran at the same time as it, or NULL */
};

/* A sample of the later counter passes, which lies wholly inside one kernel that ran alone. */
struct gp_detail_sample_event {
    const struct gp_detail_sample *record;
    const struct gp_kernel_type *kernel;
};

struct gp_reading_event {
    const struct gp_gpu *gpu;
    const struct gp_telemetry *record;
};

/* Memory */

struct gp_memory_change {
    const struct gp_node *holder; /* the line that allocated the block; NULL for no change */
    uint64_t bytes;
    bool whole_block;
};

/* One record can both free and allocate: an address comes again if its release was lost. */
struct gp_allocation_event {
    const struct gp_gpu *gpu; /* NULL unless it is of device memory */
    const struct gp_allocation *record;
    struct gp_memory_change freed, allocated;
    uint64_t python; /* the stack that allocated, as a site of the catalog */
    bool caching_allocator;
    uint64_t live_bytes; /* of the process on that GPU, afterwards */
};

struct gp_failed_allocation_event {
    const struct gp_gpu *gpu;
    const struct gp_call_site *site;
    uint64_t bytes;    /* 0 if unknown */
    uint64_t launches; /* that the process had made by then */
    bool by_pages;     /* it asked for pages to map, which need not lie together */
};

struct gp_migration_event {
    const struct gp_gpu *gpu;
    const struct gp_migration *record;
};

enum gp_tensor_kind {
    GP_WEIGHTS,
    GP_GRADIENTS,
    GP_OPTIMIZER_STATE,
    GP_ACTIVATIONS,
    GP_OTHER_TENSORS,
    GP_TENSOR_KINDS
};

struct gp_tensor_origin {
    const struct gp_call_site *site; /* or NULL, as is `module` */
    const struct gp_node *module;
    uint64_t python;
    enum gp_tensor_kind kind;
};

/* A record of PyTorch's caching allocator. A snapshot comes before its rows of live tensors. */
struct gp_tensors_event {
    const struct gp_gpu *gpu;
    enum gp_kind kind;
    union {
        const struct gp_tensor_level *level;
        const struct gp_tensor_snapshot *snapshot;
        const struct gp_tensors *live, *growth;
    };
    struct gp_tensor_origin origin; /* of a failure, only the site */
    bool at_limit;                  /* it failed although the card had room */
};

/* Hangs and faults */

/* What a thread was in: a CUDA call, a state of the OS, or both. */
struct gp_thread_activity {
    uint32_t tid;
    bool returned;
    uint64_t call, since, state;
    const struct gp_call_site *site;
};

/* CUPTI was forced to give up its records. */
struct gp_stall_event {
    const struct gp_stall *record;
    const struct gp_call_site *site;          /* of the call that returned a fault */
    uint64_t paused_until;                    /* the end of the latest pause */
    const struct gp_kernel_type *last_kernel; /* to finish, or NULL */
    uint64_t last_end, last_stream;
    const struct gp_thread_activity *threads;
    size_t thread_count;
};

/* An operation that came without its times. */
struct gp_untimed_event {
    const struct gp_untimed *record;
    const struct gp_stream *stream;
    const struct gp_call_event *launch; /* or NULL */
    const struct gp_call_site *site;
    bool site_is_borrowed; /* from another launch of the kernel */
    uint64_t stream_free_at;
};

/* Sums that fit the recorder's own estimates of its cost to the launches and nodes they are of. */
struct gp_recording_costs {
    double launch_ns, launch_weight, node_ns, node_weight;
    double callback_ns, callback_weight; /* the measured part of a launch's, inspections apart */
};

/* Where a process's main thread was when its trace broke off. Zeros for what is not known. */
struct gp_whereabouts {
    uint64_t call, state;
    const struct gp_node *range;
    const struct gp_call_site *site;
};

/* What the model met in a process, and what it could not join. */
struct gp_model_counts {
    uint64_t events, launches, untimed, unmatched_pops, unended_ranges;
    uint64_t without_launch, without_kernel, without_end;
    uint64_t estimated;     /* operations, of replays that were timed whole */
    uint64_t without_nodes; /* such replays, of a graph whose nodes are not known */
    uint64_t unseen_ns;     /* in which counters or NVML saw work, and the trace has nothing */
    uint64_t unfinished_launches, unfinished_ns; /* see gp_stalls_end() */
    uint64_t kernels;                            /* timed or not */
    struct gp_recording_costs recording;
    struct gp_whereabouts where;
    bool found_range; /* the one that the options name */
};

/* Those marked "any" also come from outside what is selected. */
enum gp_event_kind {
    GP_EVENT_PROCESS_BEGIN,
    GP_EVENT_PROCESS_END,    /* counts */
    GP_EVENT_THREAD,         /* thread, when it is first seen; any */
    GP_EVENT_CALL,           /* call */
    GP_EVENT_WAITING_CALL,   /* call, once more if it synchronises or allocates */
    GP_EVENT_SYNC,           /* call, of a synchronisation that succeeded; any */
    GP_EVENT_NEW_RANGE,      /* new_range; any */
    GP_EVENT_RANGE_OPEN,     /* range */
    GP_EVENT_RANGE_CLOSE,    /* range, for each that was opened */
    GP_EVENT_MARK,           /* range */
    GP_EVENT_THREAD_STATE,   /* thread_state */
    GP_EVENT_KERNEL,         /* operation */
    GP_EVENT_COPY,           /* operation, of a copy or a fill */
    GP_EVENT_COLLECTIVE,     /* collective, after its kernel */
    GP_EVENT_BUSY,           /* busy */
    GP_EVENT_COPYING,        /* busy, once more if a copy runs in it */
    GP_EVENT_UNOBSERVED_GAP, /* gap, once more if some of it may not have been observed */
    GP_EVENT_GAP,            /* gap, before the operation that ends it */
    GP_EVENT_HOST_SAMPLE,    /* host_sample, after its gap */
    GP_EVENT_STEP,           /* step */
    GP_EVENT_SAMPLE,         /* sample; any */
    GP_EVENT_DETAIL_SAMPLE,  /* detail_sample; any */
    GP_EVENT_PC_SAMPLE,      /* pc_sample; any */
    GP_EVENT_READING,        /* reading; any */
    GP_EVENT_ALLOCATION,     /* allocation; any */
    GP_EVENT_FAILED_ALLOCATION,
    GP_EVENT_MIGRATION,
    GP_EVENT_TENSORS, /* tensors; any */
    GP_EVENT_PAUSE,   /* any */
    GP_EVENT_STALL,
    GP_EVENT_UNTIMED,    /* any */
    GP_EVENT_DEPENDENCY, /* dependency, after its call; any */
    GP_EVENT_OVERHEAD,   /* overhead, on a thread of the program's; any */
    GP_EVENT_KINDS
};

#define GP_ON(kind) (UINT64_C(1) << GP_EVENT_##kind)
#define GP_ON_OPERATIONS (GP_ON(KERNEL) | GP_ON(COPY))

struct gp_event {
    enum gp_event_kind kind;
    const struct gp_process *process;
    uint64_t start, end;
    const struct gp_stretch *stretch; /* that holds `start` */
    uint64_t now;                     /* the time of the record that gave rise to it */
    union {
        const void *any;
        const struct gp_model_counts *counts;
        const struct gp_host_thread *thread;
        const struct gp_call_event *call;
        const struct gp_new_range_event *new_range;
        const struct gp_range_event *range;
        const struct gp_thread_state_event *thread_state;
        const struct gp_operation_event *operation;
        const struct gp_collective_event *collective;
        const struct gp_busy_event *busy;
        const struct gp_gap_event *gap;
        const struct gp_host_sample_event *host_sample;
        const struct gp_step_event *step;
        const struct gp_sample_event *sample;
        const struct gp_detail_sample_event *detail_sample;
        const struct gp_pc_sample *pc_sample;
        const struct gp_reading_event *reading;
        const struct gp_allocation_event *allocation;
        const struct gp_failed_allocation_event *failed_allocation;
        const struct gp_migration_event *migration;
        const struct gp_tensors_event *tensors;
        const struct gp_stall_event *stall;
        const struct gp_untimed_event *untimed;
        const struct gp_dependency_event *dependency;
        const struct gp_overhead *overhead;
    };
};

/* Takes the events of the kinds that it names, a GP_ON() each. */
struct gp_event_sink {
    uint64_t kinds;
    void (*take)(void *context, const struct gp_event *event);
    void *context;
};

#endif
