/* The source line of each of a kernel's instructions, from its cubin's DWARF line table.
 *
 * CUPTI's own look-up gives the innermost line, so it puts an atomicAdd in one of CUDA's headers
 * and a tl.sum in Triton. This follows inlined calls out to the user's line. Counter thread. */
#ifndef GP_KERNEL_LINES_H
#define GP_KERNEL_LINES_H

#include "sources/elf.h"
#include "store/intern.h"

/* Zeroed is empty. */
struct gp_kernel_lines {
    struct gp_bytes folders, files, rows;
};

struct gp_kernel_line {
    const char *folder, *file; /* in the cubin; NULL if the line is not known */
    uint64_t file_size;        /* when it was compiled, or 0 */
    uint32_t line;
};

/* Replaces what `lines` held. It is left empty if the function has no line information. */
void gp_kernel_lines_read(struct gp_kernel_lines *lines, struct gp_span cubin,
                          const char *function);

struct gp_kernel_line gp_kernel_lines_at(const struct gp_kernel_lines *lines, uint64_t offset);

void gp_kernel_lines_free(struct gp_kernel_lines *lines);

#endif
