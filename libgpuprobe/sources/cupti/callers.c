#include "sources/cupti/callers.h"

#include "sources/attribution/pytorch.h"
#include "store/clock.h"

#include <stdatomic.h>

#define REMEMBERED GP_SECOND

/* Slots share cache lines, so a busy thread does not write to its own at every call. */
#define PRECISION GP_MS

enum { SLOTS = 256 };

/* Each is the time until which a thread counts. After that, or while it is held, the slot is free.
 */
static _Atomic uint64_t slots[SLOTS];

/* The same for all the threads that found no slot. They are never taken to be held. */
static _Atomic uint64_t others;

static _Atomic uint64_t unwatched;

static _Thread_local struct {
    _Atomic uint64_t *slot;
    uint64_t until;
    bool replays;
} mine;

static uint64_t watched_time(void)
{
    return gp_now() - unwatched;
}

void gp_callers_watch(bool on)
{
    static uint64_t stopped_at;
    if (on && stopped_at)
        unwatched += gp_now() - stopped_at;
    stopped_at = on ? 0 : gp_now();
}

/* Fails if the thread has no slot, or another has taken it since it expired. */
static bool renew(uint64_t until)
{
    return mine.slot && atomic_compare_exchange_strong(mine.slot, &mine.until, until);
}

static _Atomic uint64_t *take_slot(uint64_t now, uint64_t until)
{
    for (_Atomic uint64_t *slot = slots; slot < slots + SLOTS; slot++) {
        uint64_t old = *slot;
        if (old < now && atomic_compare_exchange_strong(slot, &old, until))
            return slot;
    }
    for (uint64_t old = others; old < until && !atomic_compare_exchange_weak(&others, &old, until);)
        continue;
    return NULL;
}

/* Autograd's threads work only while the thread that called them waits, so holding that is enough.
 */
bool gp_callers_include_this_thread(void)
{
    return mine.replays || !gp_pytorch_runs_backward();
}

void gp_callers_note(bool replays)
{
    mine.replays |= replays;
    if (!gp_callers_include_this_thread())
        return;
    uint64_t now = watched_time(), until = mine.replays ? UINT64_MAX : now + REMEMBERED;
    if (mine.slot && until - mine.until < PRECISION)
        return;
    if (!renew(until))
        mine.slot = take_slot(now, until);
    mine.until = until;
}

void gp_callers_hold(void)
{
    renew(0);
    mine.slot = NULL;
}

bool gp_callers_are_held(void)
{
    uint64_t now = watched_time();
    for (int i = 0; i < SLOTS; i++)
        if (slots[i] >= now)
            return false;
    return others < now;
}
