#include "store/pause.h"

#include "store/clock.h"

enum { REMEMBERED = 8192 };

_Atomic uint64_t gp_pause_switches;
static _Atomic uint64_t times[REMEMBERED], taken;
static uint64_t recorded_until;

bool gp_pause_has_room(void)
{
    return gp_pause_switches - taken < REMEMBERED / 2;
}

void gp_pause_switch(uint64_t time)
{
    times[gp_pause_switches % REMEMBERED] = time;
    gp_pause_switches++;
}

uint64_t gp_pause_switches_at(uint64_t time)
{
    uint64_t count = gp_pause_switches, before = count;
    while (before && count - before < REMEMBERED / 2 && times[(before - 1) % REMEMBERED] > time)
        before--;
    return before;
}

bool gp_pause_take(uint64_t *start, uint64_t *end, bool until_now)
{
    uint64_t now = gp_now(), left = gp_pause_switches - taken;
    if (!left || (left == 1 && !until_now))
        return false;
    *start = times[taken % REMEMBERED];
    *start = *start > recorded_until ? *start : recorded_until;
    *end = left == 1 ? now : times[(taken + 1) % REMEMBERED];
    recorded_until = *end = *end > *start ? *end : *start;
    taken += left == 1 ? 0 : 2;
    return true;
}

void gp_pause_forget(void)
{
    gp_pause_switches = taken = recorded_until = 0;
}
