/* Tells from its name whether a kernel communicates with other GPUs, and how. Any thread. */
#ifndef GP_COMMUNICATION_KERNELS_H
#define GP_COMMUNICATION_KERNELS_H

#include <stdbool.h>

enum gp_collective_kind {
    GP_NO_COMMUNICATION,
    GP_OTHER_COLLECTIVE,
    GP_ALL_REDUCE,
    GP_ALL_GATHER,
    GP_REDUCE_SCATTER,
    GP_ALL_TO_ALL,
    GP_BROADCAST, /* from here on, a member may finish before another has begun */
    GP_REDUCE,
    GP_GATHER,
    GP_SCATTER,
    GP_SEND,
    GP_RECV,
    GP_SEND_RECV,
    GP_COLLECTIVE_KINDS
};

extern const char *const gp_collective_kind_names[GP_COLLECTIVE_KINDS];

/* The user's own patterns, parted by commas. They are read at each call. */
#define GP_COMMUNICATION_VARIABLE "GPUPROBE_COMMUNICATION"

/* The name may be mangled. */
enum gp_collective_kind gp_communication_of_kernel(const char *name);

/* Of a library's call, such as "ncclAllGather" or "_allgather_base". */
enum gp_collective_kind gp_communication_of_call(const char *name);

static inline bool gp_ends_together(enum gp_collective_kind kind)
{
    return kind < GP_BROADCAST;
}

static inline bool gp_is_point_to_point(enum gp_collective_kind kind)
{
    return kind >= GP_SEND;
}

#endif
