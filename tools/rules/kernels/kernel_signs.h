/* What a kernel's counters and name say of whether its work is useful. A busy L1 cache or issue
 * unit is no sign of that: wasted accesses and slow arithmetic keep those busy too. */
#ifndef GP_KERNEL_SIGNS_H
#define GP_KERNEL_SIGNS_H

#include "analysis/results.h"

/* The most of a kernel's time that tensor cores save, at up to 16 times the FP32 units' peak. */
#define GP_BY_TENSOR_CORES (1 - 1 / 16.0)

/* "tensor cores" or "DRAM", if that is near its peak; otherwise NULL. The FP32 and FP64 units do
 * not count, since a narrower type or the tensor cores may be many times as fast. */
const char *gp_useful_peak(const struct gp_kernel_row *row);

/* A matrix product or convolution that does. It is one of the next two. */
bool gp_leaves_tensor_cores_idle(const struct gp_kernel_row *row);

/* One in FP32 that leaves them idle. */
bool gp_is_slow_product(const struct gp_kernel_row *row);

/* One in a 16-bit type that leaves them idle, as a library's kernel for unusual shapes may. */
bool gp_is_fallback_product(const struct gp_kernel_row *row);

/* One that takes FP32 to the tensor cores. */
bool gp_is_tf32_product(const struct gp_kernel_row *row);

/* The caches are its limit while it moves and computes little, as with uncoalesced access. */
bool gp_wastes_traffic(const struct gp_kernel_row *row);

/* From Hopper on, a fast matrix kernel has some warps that only fetch and others that only
 * multiply, and each kind waits for the other. */
bool gp_is_warp_specialised(const struct gp_kernel_row *row);

/* It is called bound by latency, on a chip whose counters do not include DRAM. */
bool gp_latency_may_be_dram(const struct gp_kernel_row *row);

#endif
