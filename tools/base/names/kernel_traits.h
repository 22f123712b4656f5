/* What a kernel's name tells beyond its family: who made it, and in what type it works. Any thread.
 */
#ifndef GP_KERNEL_TRAITS_H
#define GP_KERNEL_TRAITS_H

#include "base/names/kernel_families.h"

#include <stdbool.h>

enum gp_trait {
    GP_TRAIT_EAGER = 1 << 0, /* one simple operator of PyTorch's or CuPy's, which fusion removes */
    GP_TRAIT_OF_CUPY = 1 << 1,
    GP_TRAIT_INDUCTOR = 1 << 2, /* made by torch.compile */
    GP_TRAIT_XLA = 1 << 3,
    GP_TRAIT_PRODUCT = 1 << 4, /* of matrices, or a convolution */
    GP_TRAIT_SOFTMAX = 1 << 5,
    GP_TRAIT_LOG_SOFTMAX = 1 << 6,
    GP_TRAIT_FOREACH = 1 << 7, /* one arithmetic operator on a list of tensors */
    GP_TRAIT_UPDATE = 1 << 8,  /* addcdiv, with which Adam and its like update the weights */
    GP_TRAIT_FUSED_OPTIMIZER = 1 << 9,
    GP_TRAIT_MISALIGNED =
        1 << 10,               /* a tensor-core kernel for rows that are no multiple of 16 bytes */
    GP_TRAIT_LAYOUT = 1 << 11, /* cuDNN's conversion between NCHW and NHWC */
    GP_TRAIT_NARROW = 1 << 12, /* it has a type of 16 bits or fewer */
    GP_TRAIT_FP64 = 1 << 13,
    GP_TRAIT_TF32 = 1 << 14,
    GP_TRAIT_BARRIER = 1 << 15, /* it scatters or sums over the batch, and so ends a fused kernel */
    GP_TRAIT_STRIDED = 1 << 16, /* it works out an address for each element */
    GP_TRAIT_LIGHT = 1 << 17,   /* it has too few instructions to be bound by them */
    GP_TRAIT_FILL = 1 << 18,
    GP_TRAIT_EMBEDDING_GRADIENT = 1 << 19, /* a dense one */
    GP_TRAIT_WELL_FED = 1 << 20, /* its caches are little busier than its tensor cores or DRAM */
    GP_TRAIT_BLOCK_PER_CHANNEL = 1 << 21, /* cuDNN's batch norm for training in NCHW */
};

/* A set of those. The name is a demangled one. This is slow, so ask once for each name. */
unsigned gp_kernel_traits(const char *name, enum gp_family family);

/* At some sizes only, a library splits a product or an attention, and adds up the parts in a second
 * kernel. Steps that do the same work can therefore differ by such kernels. */
bool gp_kernel_adds_up_parts(const char *name);

#endif
