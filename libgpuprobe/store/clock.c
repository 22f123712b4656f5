#include "store/clock.h"

#include <stdlib.h>

uint64_t gp_clock_base;

/* How far the wall clock is ahead of ours, now and before its last step. */
static int64_t ahead, ahead_before;
static uint64_t steps, checked;

/* Takes the tightest of a few readings, since the thread may be preempted between two clocks. */
static uint64_t wall_less_monotonic(void)
{
    uint64_t best = UINT64_MAX, difference = 0;
    for (int i = 0; i < 3; i++) {
        uint64_t before = gp_clock_read(CLOCK_MONOTONIC);
        uint64_t wall = gp_clock_read(CLOCK_REALTIME);
        uint64_t width = gp_clock_read(CLOCK_MONOTONIC) - before;
        if (width < best) {
            best = width;
            difference = wall - before - width / 2;
        }
    }
    return difference;
}

void gp_clock_start(void)
{
    gp_clock_base = wall_less_monotonic();
    ahead = ahead_before = 0;
    steps = 0;
}

uint64_t gp_clock_check(void)
{
    int64_t now_ahead = (int64_t)(wall_less_monotonic() - gp_clock_base);
    if (llabs(now_ahead - ahead) > (int64_t)GP_MS) {
        ahead_before = ahead;
        ahead = now_ahead;
        steps++;
    }
    checked = gp_now();
    return steps;
}

uint64_t gp_clock_from_wall(uint64_t wall)
{
    if (!steps)
        return wall;
    /* The time was read either side of the step: take the reading that is nearer the present. */
    uint64_t after = wall - (uint64_t)ahead, before = wall - (uint64_t)ahead_before;
    return llabs((int64_t)(after - checked)) <= llabs((int64_t)(before - checked)) ? after : before;
}
