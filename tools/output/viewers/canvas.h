/* What a viewer's format is given to write. Everything runs on the caller's thread, and lasts for
 * the call unless it says so. */
#ifndef GP_CANVAS_H
#define GP_CANVAS_H

#include "tables/kernels/kernels.h"

enum gp_track_kind {
    GP_THREAD_TRACK, /* a thread's pushed ranges, which nest. It comes before the thread's others */
    GP_CALL_TRACK,
    GP_BESIDE_THREAD,
    GP_STREAM_TRACK,
    GP_BESIDE_DEVICE,
    GP_COUNTER_TRACK, /* of a device */
    GP_JOB_TRACK,
};

/* No two slices on one track overlap in part, since viewers drop those. It lasts until the next
 * process begins. */
struct gp_track {
    uint64_t id; /* from 1 in each scene */
    enum gp_track_kind kind;
    uint64_t owner, stream; /* the thread or the device */
    uint64_t thread_track;  /* the id of the owner's, if that is a thread */
    bool spare;             /* it takes what overlaps on the first track of its name */
    const char *name;
    uint64_t until;
};

struct gp_argument {
    const char *name;
    struct gp_value value;
};

struct gp_slice {
    const struct gp_track *track;
    const char *category, *name; /* the category is torch.profiler's */
    uint64_t start, end;         /* since the trace began */
    const struct gp_argument *arguments;
    size_t argument_count;

    /* Of calls and operations. An arrow is numbered from 1, and goes from a call to the first
     * operation that it launched, if there is one. */
    struct gp_value correlation;
    uint64_t arrow;
    const struct gp_track *launch_track;
    uint64_t launch_start;
    const struct gp_operation_event *operation;
    const struct gp_kernel_row *kernel;
};

/* Any of the functions may be NULL. A slice is begun and later ended, in the order of time on each
 * track; `end` is not known as a range begins. */
struct gp_canvas {
    void *context;
    bool torch_names; /* in full, and for calls without a version */
    void (*process)(void *context, const struct gp_process *process, const char *name);
    void (*track)(void *context, const struct gp_track *track);
    void (*begin)(void *context, const struct gp_slice *slice);
    void (*end)(void *context, const struct gp_slice *slice);
    void (*mark)(void *context, const struct gp_slice *slice);
    void (*level)(void *context, const struct gp_track *track, uint64_t time, double value);
};

#endif
