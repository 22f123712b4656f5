/* The trace's clock: the wall time at which the recorder started, plus monotonic time since. */
#ifndef GP_CLOCK_H
#define GP_CLOCK_H

#include <stdint.h>
#include <time.h>

#define GP_US UINT64_C(1000)
#define GP_MS UINT64_C(1000000)
#define GP_SECOND UINT64_C(1000000000)

extern uint64_t gp_clock_base;

static inline uint64_t gp_clock_read(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * GP_SECOND + (uint64_t)now.tv_nsec;
}

/* Any thread, once gp_clock_start() has run. */
static inline uint64_t gp_now(void)
{
    return gp_clock_read(CLOCK_MONOTONIC) + gp_clock_base;
}

void gp_clock_start(void);

/* The writer thread alone may call the rest. */

/* Looks for a step in the wall clock, and returns how many there have been. */
uint64_t gp_clock_check(void);

/* Brings a recent wall-clock time, such as CUPTI gives, onto the trace's clock. */
uint64_t gp_clock_from_wall(uint64_t wall);

#endif
