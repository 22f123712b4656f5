/* Copies of the program's GPU code, kept in memory so that PC samples can be given their lines.
 * The driver lends a cubin only while it loads it. None of it goes into the trace. */
#ifndef GP_CUBINS_H
#define GP_CUBINS_H

#include "sources/elf.h"

/* On the host thread that loads or unloads a module. */
void gp_cubins_loaded(uint32_t module, struct gp_span cubin);
void gp_cubins_unloaded(uint32_t module);

/* Counter thread. Empty if it was not kept. It lasts until gp_cubins_sweep(). */
struct gp_span gp_cubins_find(uint64_t crc);

/* Counter thread: frees those that have been unloaded. */
void gp_cubins_sweep(void);

#endif
