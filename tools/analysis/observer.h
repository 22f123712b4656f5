/* The events behind a finished analysis, for outputs that list or draw them. */
#ifndef GP_OBSERVER_H
#define GP_OBSERVER_H

#include "analysis/results.h"

struct gp_seen_call {
    const struct gp_call *call;
    const struct gp_thread_use *thread;
    enum gp_call_class class;
    const struct gp_region *region; /* or NULL, as may `place` be */
    const struct gp_place *place;
};

struct gp_seen_operation {
    const struct gp_device_use *device;
    const struct gp_stream_use *stream;
    const struct gp_operation *operation; /* the start of a struct gp_kernel, gp_copy or gp_fill */
    const struct gp_kernel_row *kernel;   /* or NULL, and then: */
    unsigned copy_kind;
    uint64_t bytes;
    uint64_t gap_ns;                /* on its stream; UINT64_MAX for the first */
    const struct gp_region *region; /* that was open at its launch, or NULL */
    struct gp_seen_launch {
        uint64_t start, end;
        const struct gp_thread_use *thread; /* NULL if the launch is not on record */
        uint64_t range;                     /* the `number` of the range that was open, or 0 */
    } launch;
};

struct gp_seen_range {
    const struct gp_thread_use *thread;
    const struct gp_region *region;
    uint64_t number, parent; /* from 1 in each process; `parent` is 0 at the top */
    uint64_t start, end;     /* `end` is 0 as it opens */
    bool pushed;             /* if not, it may overlap its neighbours without nesting */
    uint64_t name;           /* with any number of PyTorch's, which its region's leaves out */
};

/* Any of the functions may be NULL. They run on the caller's thread, a process at a time, roughly
 * in the order of time (input.h), and only for what the options select. Times are on the job's
 * common clock. Kernel rows, regions and places are the analysis's own; devices, streams and
 * threads are stand-ins that have their ids and names, and last until `process_ended`. */
struct gp_observer {
    void *context;
    void (*process_begun)(void *context, const struct gp_process *process);
    void (*process_ended)(void *context, const struct gp_process *process);
    void (*call)(void *context, const struct gp_seen_call *seen);
    void (*operation)(void *context, const struct gp_seen_operation *seen);
    void (*range_opened)(void *context, const struct gp_seen_range *seen);
    void (*range_closed)(void *context, const struct gp_seen_range *seen);

    /* A piece of a gap on a device, with one of the idle causes or GP_PART_UNOBSERVED. */
    void (*gap)(void *context, const struct gp_device_use *device, enum gp_cost cause,
                uint64_t start, uint64_t end);

    /* A thread was blocked in the OS, in the call whose name is the text `state`. */
    void (*blocked)(void *context, const struct gp_thread_use *thread, uint64_t state,
                    uint64_t start, uint64_t end);

    /* The process's allocations on a device come to this much from now on. */
    void (*memory)(void *context, const struct gp_device_use *device, uint64_t time,
                   uint64_t bytes);

    /* Every event in the selected time as it was recorded: marks, samples, telemetry and the rest.
     */
    void (*record)(void *context, enum gp_kind kind, const void *record);
};

/* Reads the analysis's inputs again. Says why and returns false if one can no longer be read. */
bool gp_analysis_replay(const struct gp_analysis *analysis, const struct gp_observer *observer);

#endif
