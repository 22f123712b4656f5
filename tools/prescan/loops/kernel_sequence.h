/* A process's kernels in the order that they started, each with its hints. They are held a block at
 * a time, and that is where loops are looked for. One thread. */
#ifndef GP_KERNEL_SEQUENCE_H
#define GP_KERNEL_SEQUENCE_H

#include "prescan/job.h"
#include "prescan/loops/hints.h"

enum { GP_LANES = 16 };

struct gp_sequenced {
    uint64_t start;
    uint64_t cut; /* where a step that begins with it begins: when the kernels before it ended */
    uint32_t ns;  /* up to 4 s */
    gp_hints hints;
    uint32_t variant;
    uint16_t name;
    uint8_t loop; /* that it belongs to, from 1 */
    bool begins;  /* an iteration of that */
};

/* Some kernels in a row. */
struct gp_slice {
    struct gp_sequenced *items;
    size_t count;
};

/* A launch shape in one lane. A lane is a thread's launches on one GPU. */
struct gp_variant {
    uint64_t text; /* the kernel's name */
    gp_hints hints, in_every_stack;
    bool has_stack;
    uint8_t lane;

    /* Libraries choose their kernel by the size of the data. So all matrix products share one
     * `name`, as do all attention kernels. */
    uint16_t name;
};

struct gp_sequenced_stack {
    size_t position;
    uint64_t native, python;
};

struct gp_kernel_sequence {
    struct gp_catalog *catalog;
    struct gp_hint_cache *hints;
    GP_LIST(struct gp_sequenced) kernels;
    GP_LIST(struct gp_variant) variants;
    GP_LIST(struct gp_sequenced_stack) stacks; /* the first few thousand of the block */
    size_t name_count;
    struct gp_lane {
        uint64_t thread, device, kernels;
        bool goes_backward;
        GP_LIST(uint32_t) variant_of_shape; /* from 1 */
    } lanes[GP_LANES];
    size_t lane_count;
    bool has_backward_lane;   /* if not, only some kernels of a backward pass are known as such */
    uint64_t first_operation; /* its start, be it a kernel or a copy */

    struct gp_sequence_state *state;
};

void gp_kernel_sequence_begin(struct gp_kernel_sequence *sequence, const struct gp_job *job);
void gp_kernel_sequence_free(struct gp_kernel_sequence *sequence);

/* `in_ranges` are the hints of the open ranges, and `marks` counts those that have opened or
 * closed.
 */
void gp_kernel_sequence_call(struct gp_kernel_sequence *sequence, const struct gp_call *call,
                             gp_hints in_ranges, uint32_t marks);
void gp_kernel_sequence_stack(struct gp_kernel_sequence *sequence, const struct gp_stack *stack);
void gp_kernel_sequence_copy(struct gp_kernel_sequence *sequence, const struct gp_copy *copy);
void gp_kernel_sequence_thread_state(struct gp_kernel_sequence *sequence,
                                     const struct gp_thread_state *state);
void gp_kernel_sequence_pause(struct gp_kernel_sequence *sequence, const struct gp_pause *pause);

/* Returns the `marks` of its launch, or 0 if that is not known. */
uint32_t gp_kernel_sequence_kernel(struct gp_kernel_sequence *sequence,
                                   const struct gp_kernel *kernel, const struct gp_shape *shape,
                                   uint64_t device);

/* Completes the hints, and returns the block. One more entry follows its last kernel, with the time
 * and the hints of what has happened since. */
struct gp_slice gp_kernel_sequence_block(struct gp_kernel_sequence *sequence);

/* Forgets the first kernels. The rest begin the next block. */
void gp_kernel_sequence_drop(struct gp_kernel_sequence *sequence, size_t count);

#endif
