/* Library kernels whose bound follows from their name and their launch. Any thread. */
#ifndef GP_ROOFLINE_KNOWN_KERNELS_H
#define GP_ROOFLINE_KNOWN_KERNELS_H

#include "tables/kernels/kernels.h"

/* A number for gp_known_kernel_bound(), or 0. The name is a demangled one. */
unsigned gp_known_kernel_named(const char *name);

/* The bound that this kernel has had at this size, and in `clue` the reason; or unknown. */
enum gp_bound gp_known_kernel_bound(unsigned known, const struct gp_kernel_row *row,
                                    const char **clue);

/* The bytes that a launch moves, if its name and its grid tell; else 0. */
struct gp_grid_bytes {
    double bytes;
    bool only_moves; /* it computes next to nothing */
} gp_known_kernel_bytes(const struct gp_kernel_row *row);

#endif
