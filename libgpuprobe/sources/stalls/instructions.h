/* Reads a kernel's machine code: which instructions access memory, and which one a stalled warp
 * waits for. `code` is its .text section, and may be empty. */
#ifndef GP_INSTRUCTIONS_H
#define GP_INSTRUCTIONS_H

#include "sources/elf.h"

#include <gpuprobe/records.h>

struct gp_instruction {
    enum gp_access access;
    unsigned width; /* the bytes of each thread, or 0 if that is not known */
};

struct gp_instruction gp_instruction_at(struct gp_span code, uint64_t offset);

/* The largest width of its global and local accesses. It is 0 if that of any is not known, or if
 * it calls a function that is elsewhere. */
unsigned gp_instructions_widest_access(struct gp_span code);

/* A warp is sampled at the instruction that it cannot issue. This gives the offset of the load or
 * the barrier that holds it up, or else `offset`. `reason` is CUPTI's name for the stall. */
uint64_t gp_instruction_waited_for(struct gp_span code, uint64_t offset, const char *reason);

#endif
