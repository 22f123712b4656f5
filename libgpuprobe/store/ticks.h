/* A cheaper clock for the hottest path: the CPU's own counter, which the writer turns into the
 * trace's time afterwards. Where the kernel does not itself rely on that counter, ticks are simply
 * the trace's time. */
#ifndef GP_TICKS_H
#define GP_TICKS_H

#include "store/clock.h"

#include <stdbool.h>

extern bool gp_ticks_are_raw;

/* After gp_clock_start(), and before any other thread uses these. */
void gp_ticks_start(void);

/* Any thread. */
static inline uint64_t gp_ticks(void)
{
#ifdef __x86_64__
    if (gp_ticks_are_raw)
        return __builtin_ia32_rdtsc();
#endif
    return gp_now();
}

/* The writer thread: the time of a recent reading. A later reading never gives an earlier time. */
uint64_t gp_ticks_time(uint64_t ticks);

#endif
