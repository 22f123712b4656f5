#include "sources/cupti/correlations.h"

#include <stdatomic.h>

enum { REMEMBERED = 1024, LONG_AGO = 1 << 30 };

/* The first call of each pause, and the first after it, by turns. */
static _Atomic uint32_t edges[REMEMBERED];
static _Atomic uint64_t edge_count;
static atomic_flag adding = ATOMIC_FLAG_INIT;

void gp_correlations_note(uint32_t correlation, bool paused)
{
    if ((atomic_load_explicit(&edge_count, memory_order_relaxed) & 1) == paused ||
        atomic_flag_test_and_set(&adding))
        return;
    if ((edge_count & 1) != paused) {
        edges[edge_count % REMEMBERED] = correlation;
        edge_count++;
    }
    atomic_flag_clear(&adding);
}

bool gp_correlation_was_paused(uint32_t correlation)
{
    /* Ids wrap, so an edge is forgotten once they have gone far past it. */
    static uint64_t forgotten;
    uint64_t count = edge_count, before = count;
    while (correlation && before > forgotten && count - before < REMEMBERED / 2) {
        int32_t distance = (int32_t)(correlation - edges[(before - 1) % REMEMBERED]);
        if (distance > LONG_AGO)
            forgotten = before;
        if (distance >= 0)
            break;
        before--;
    }
    return correlation && before & 1;
}
