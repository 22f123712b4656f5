/* The CUDA calls that are traced. Tracing only these, and not every call, halves CUPTI's cost. */
#ifndef GP_CALLS_H
#define GP_CALLS_H

#include "sources/cupti/api.h"

#include <gpuprobe/records.h>

enum gp_call_use {
    GP_CALL_IGNORED,
    GP_CALL_STARTS, /* cudaProfilerStart and Stop, which are watched but not traced */
    GP_CALL_STOPS,
    GP_CALL_CHANGES_CONTEXT, /* may make or destroy one; likewise */
    GP_CALL_BEGINS_CAPTURE,  /* a stream capture; likewise */
    GP_CALL_ENDS_CAPTURE,    /* recorded, since it explains launches that have no kernel */
    GP_CALL_POLLS,  /* asks whether work has finished; recorded only as a run of such calls */
    GP_CALL_ORDERS, /* queues no work of its own, and does not wait. From here on, all are traced */
    GP_CALL_QUEUES, /* hands work to the GPU and returns */
    GP_CALL_COPIES, /* the same, but blocks if the host's memory is pageable */
    GP_CALL_BLOCKS, /* waits, frees or loads */
    GP_CALL_ALLOCATES, /* with the size as its second argument */
};

struct gp_call_kind {
    char name[48]; /* without the version and stream suffixes */
    enum gp_call_use use;
    bool launches, replays, may_transfer, instantiates, updates_graph;
    bool may_load;     /* a module, as a kernel's first launch does */
    bool awaits_gpu;   /* it is long when the GPU is behind */
    bool synchronizes; /* and does nothing else */
    bool per_thread;   /* its default stream is the thread's own */
    enum gp_dependency_action dependency;
};

/* Calls with a higher id than this are not traced. */
#define GP_CALL_IDS 1024

/* Once, with CUPTI attached: asks it for the name of every call. */
void gp_calls_classify(void);

/* Any thread afterwards. `domain` is the runtime's or the driver's. Never NULL. */
const struct gp_call_kind *gp_call_kind(CUpti_CallbackDomain domain, uint32_t id);

/* A number for each kind, below 2 * GP_CALL_IDS. */
size_t gp_call_index(const struct gp_call_kind *kind);

#endif
