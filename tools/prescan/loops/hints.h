/* What names and call stacks suggest about a kernel's place in a job. Names match by whole words.
 * Any thread. */
#ifndef GP_HINTS_H
#define GP_HINTS_H

#include "input/catalog.h"

enum gp_hint {
    /* What it computes. */
    GP_HINT_MATRIX = 1 << 0, /* a matrix product or a convolution */
    GP_HINT_ATTENTION = 1 << 1,
    GP_HINT_NORMALISATION = 1 << 2,
    GP_HINT_REDUCTION = 1 << 3,
    GP_HINT_EMBEDDING = 1 << 4,
    GP_HINT_TOKEN_CHOICE = 1 << 5,
    GP_HINT_CACHE = 1 << 6, /* it may append to a cache of keys and values */
    GP_HINT_SETUP = 1 << 7, /* it fills, casts or copies, as the setting up of a model does */
    GP_HINT_BACKWARD = 1 << 8,
    GP_HINT_UPDATE = 1 << 9, /* an optimizer's */

    /* Where it is launched from. */
    GP_HINT_IN_MODULE = 1 << 10, /* the call of a PyTorch module */
    GP_HINT_OUT_OF_MODULE = 1 << 11,
    GP_HINT_HAS_STACK = 1 << 12,

    /* Words in the ranges or functions around its launch. */
    GP_SAYS_TRAIN = 1 << 13,
    GP_SAYS_EVAL = 1 << 14,
    GP_SAYS_PREFILL = 1 << 15,
    GP_SAYS_DECODE = 1 << 16,   /* of tokens, for sure */
    GP_SAYS_GENERATE = 1 << 17, /* of tokens or of anything else */
    GP_SAYS_TUNING = 1 << 18,
    GP_SAYS_SAVE = 1 << 19,
    GP_SAYS_UPDATE = 1 << 20, /* JAX's usual name for a training step, and others' too */

    /* What happened between the kernel before it and this one. */
    GP_AFTER_UPLOAD = 1 << 21,
    GP_AFTER_DOWNLOAD = 1 << 22,
    GP_AFTER_SAVE = 1 << 23, /* data was downloaded in order to be written to a file */
    GP_AFTER_PAUSE = 1 << 24,

    GP_HINT_ENDS_UPDATE = 1 << 25, /* the last of an optimizer's, after a backward pass */
    GP_HINT_FIRST_USE = 1 << 26,
    GP_HINT_PARTIAL = 1 << 27, /* it begins an iteration that is not all on record */

    GP_HINT_RESUMES = 1 << 28, /* among the kernels of no loop, the first after a loop's */

    /* Of a range's own name. */
    GP_NAMES_A_STEP = 1 << 29,
    GP_NAMES_AN_EPOCH = 1 << 30,
};

typedef uint32_t gp_hints;
struct gp_hint_cache;

enum {
    GP_NEURAL_HINTS = GP_HINT_MATRIX | GP_HINT_ATTENTION | GP_HINT_NORMALISATION,
    GP_TRANSFER_HINTS = GP_AFTER_UPLOAD | GP_AFTER_DOWNLOAD,
    GP_WORD_HINTS = GP_SAYS_TRAIN | GP_SAYS_EVAL | GP_SAYS_PREFILL | GP_SAYS_DECODE |
                    GP_SAYS_GENERATE | GP_SAYS_TUNING | GP_SAYS_SAVE | GP_SAYS_UPDATE,
};

/* Finding hints is slow and ranks have the same names, so all of a job's processes share them.
 * Names and frames are those of the catalog. */
struct gp_hint_cache *gp_hint_cache_new(const struct gp_catalog *catalog);
void gp_hint_cache_free(struct gp_hint_cache *cache);

gp_hints gp_hints_of_kernel(struct gp_hint_cache *cache, uint64_t name);
gp_hints gp_hints_of_range(struct gp_hint_cache *cache, uint64_t domain, uint64_t name);
gp_hints gp_hints_of_frame(struct gp_hint_cache *cache, uint64_t frame);

#endif
