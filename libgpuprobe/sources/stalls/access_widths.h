/* How wide each kernel's memory accesses are, read from its machine code as that is loaded. The
 * counters give the sectors that an access touches, and this bounds the bytes that it uses. */
#ifndef GP_ACCESS_WIDTHS_H
#define GP_ACCESS_WIDTHS_H

#include "sources/elf.h"

/* On the host thread that loads a module. It keeps no part of the cubin. */
void gp_access_widths_read(struct gp_span cubin);

/* Writer thread: the most bytes that one of the kernel's instructions moves for a thread, or 0 if
 * that is not known. `name` is CUPTI's copy, whose address tells kernels apart. */
unsigned gp_access_width_of(const char *name);

#endif
