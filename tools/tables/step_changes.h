/* Changes that the simulator can make to a step. A finding lists those that its fix would make. */
#ifndef GP_TABLES_STEP_CHANGES_H
#define GP_TABLES_STEP_CHANGES_H

#include "model/events.h"

/* The two ends of a prediction's range, and the prediction. */
enum gp_outlook { GP_AT_WORST, GP_LIKELY, GP_AT_BEST, GP_OUTLOOKS };

/* What a change takes time from. */
enum gp_target {
    GP_TARGET_KERNELS,         /* those that it selects; collectives only by `kernel` */
    GP_TARGET_COPIES,          /* all copies and fills */
    GP_TARGET_PAGEABLE_COPIES, /* they are pinned: the time over a pinned copy's, and the wait */
    GP_TARGET_SERIAL_COPIES,   /* large copies run a step ahead, beside the kernels */
    GP_TARGET_TINY_COPIES,     /* each run of them becomes one copy */
    GP_TARGET_LAUNCHES,        /* they, and the framework's code between them, become a graph */
    GP_TARGET_DISPATCH,    /* the host's time in launches, and in the framework's code between */
    GP_TARGET_DOWNLOADS,   /* large copies to the host, and the host's waits for them */
    GP_TARGET_SYNCS,       /* the host does not wait there */
    GP_TARGET_ALLOCATIONS, /* and frees, with their waits */
    GP_TARGET_COMPILING,   /* loads of GPU code, and the host's work round each */
    GP_TARGET_INPUT,       /* the host's work before an upload, and its time blocked */
    GP_TARGET_BLOCKED,     /* the host's time blocked in the OS */
    GP_TARGET_HOST_WORK,   /* its computation, dispatch and compiling apart */
    GP_TARGET_HOST,        /* all of its time */
    GP_TARGET_STRAGGLERS,  /* collectives do not wait for late ranks */
    GP_TARGET_NETWORK,     /* the time in which collectives move data */
};

/* clang-format off */
/* A graph leaves out some of a step's code, such as sampling a token or logging. */
#define GP_SAVED_BY_A_GRAPH {0.6, 0.92, 1}
#define GP_SAVED_BY_PINNING {0.85, 1, 1}
#define GP_SAVED_BY_OVERLAPPING {0.7, 0.98, 1}
/* clang-format on */

struct gp_step_change {
    enum gp_target target;
    double saved[GP_OUTLOOKS]; /* the share of its time that goes; negative if it grows */

    /* Each of these that is set narrows GP_TARGET_KERNELS. */
    const struct gp_kernel_type *kernel;
    unsigned traits; /* it has all of them */
    uint64_t operator_name;
    const struct gp_node *module; /* or a module that it calls */
    bool recomputed;              /* its source's use says so */

    bool fuses;      /* the same share goes from the host's time to launch those kernels */
    bool compiles;   /* with `fuses`: less goes there, since compiled code has its own overhead */
    bool in_modules; /* GP_TARGET_LAUNCHES takes only the work of PyTorch's modules */
    const struct gp_call_site *site; /* if set, it narrows GP_TARGET_SYNCS */
};

typedef GP_LIST(struct gp_step_change) gp_step_changes;

#endif
