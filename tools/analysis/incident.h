/* A part of results.h: what a process was doing when its GPU hung or faulted. */
#ifndef GP_INCIDENT_H
#define GP_INCIDENT_H

#include "base/memory.h"

#include <gpuprobe/records.h>

#include <stdbool.h>

/* Untimed operations belong to a stall that came at most this long before them. */
#define GP_FLUSH_TAKES UINT64_C(5000000000)

/* Launches of one kernel on one stream that CUPTI gave up without their times. */
struct gp_unfinished {
    struct gp_stream stream;
    uint64_t shape;
    char *name;
    uint64_t count;
    uint64_t correlation, node, newest; /* of the first of them; the correlation of the last */
    uint64_t launched;                  /* 0 if the launch is not on record */
    uint32_t thread;
    struct gp_place *place;
    bool place_is_borrowed; /* from another launch of the kernel */
    struct gp_region *region;

    /* It cannot have begun before `earliest`, and was not done at `given_up`. `finished_by` is when
     * it is known to have been done, or 0. */
    uint64_t earliest, given_up, finished_by;
    bool leads; /* nothing unfinished was ahead of it on its stream */
};

/* What a thread was in: a CUDA call, a state of the OS, or both. */
struct gp_wait {
    uint32_t thread;
    uint64_t call, correlation, since, state;
    struct gp_place *place;
    bool returned;
};

enum gp_incident_kind { GP_NO_INCIDENT, GP_LONG_KERNEL, GP_HANG, GP_FAULT };

struct gp_incident {
    enum gp_incident_kind kind;
    uint64_t time;
    uint64_t error, call; /* a fault's code, and the call that returned it */
    struct gp_place *place;
    bool paused;                         /* at some time since the last synchronisation */
    struct gp_kernel_row *last_finished; /* or NULL */
    uint64_t last_end, last_stream;
    GP_LIST(struct gp_unfinished) unfinished; /* the likeliest culprit first */
    GP_LIST(struct gp_wait) waits;
};

extern const char *const gp_incident_names[];

/* "an illegal memory access (700)", for the caller to free. */
char *gp_fault_words(uint64_t error);

#endif
