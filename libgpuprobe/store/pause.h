/* When capture was off. Whoever switches it notes that here, and the writer records it. */
#ifndef GP_PAUSE_H
#define GP_PAUSE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Odd while capture is off. */
extern _Atomic uint64_t gp_pause_switches;

/* Any thread. */
static inline bool gp_paused(void)
{
    return atomic_load_explicit(&gp_pause_switches, memory_order_relaxed) & 1;
}

/* One thread at a time. There is no room only if the writer has fallen thousands behind. */
bool gp_pause_has_room(void);
void gp_pause_switch(uint64_t time);

/* The writer thread alone may call the rest. */

/* How many switches there had been at a recent time. */
uint64_t gp_pause_switches_at(uint64_t time);

static inline bool gp_pause_covers(uint64_t time)
{
    return gp_pause_switches_at(time) & 1;
}

/* Takes the next stretch of a pause that has not been recorded. One that is still going on is given
 * only if `until_now`. */
bool gp_pause_take(uint64_t *start, uint64_t *end, bool until_now);

/* In a forked child. */
void gp_pause_forget(void);

#endif
