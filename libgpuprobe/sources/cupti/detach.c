#include "sources/cupti/detach.h"

#include "sources/cost.h"
#include "sources/counters/bursts.h"
#include "sources/cupti/buffers.h"
#include "sources/cupti/callers.h"
#include "sources/cupti/correlations.h"
#include "sources/cupti/watchdog.h"
#include "store/clock.h"
#include "store/writer.h"

#include <stdatomic.h>
#include <unistd.h>

/* At the end of a synchronisation the GPU is likely to be idle, so at first we wait for one. */
#define WAIT_FOR_SYNC (10 * GP_MS)

/* How long the host is held for the GPU to finish. It grows with each failure, and the host then
 * runs for several times as long before the next try. */
#define FIRST_PATIENCE (20 * GP_MS)
#define LAST_PATIENCE (1280 * GP_MS)
enum { PATIENCE_GROWTH = 4, REST = 10 };

/* The same for the other threads to reach the end of a call. We give up after so many failures in a
 * row, but not before threads that were only used at the start have ceased to count. */
#define GATHERING (5 * GP_MS)
#define GATHERING_DEADLINE (3 * GP_SECOND)
enum { GATHERINGS = 20 };

#define UNSEEN_CAPTURE (100 * GP_MS)
#define TEARDOWN_DEADLINE (2 * GP_SECOND)

/* Until it is detached, CUPTI traces as if capture were on. */
enum { MOST_CALLS_WAITING = 1000000 };

enum phase { UNWANTED, WANTED, HOLDING, FINALIZING };
enum outcome { QUIET, INTERRUPTED, GPU_BUSY, CALLER_AWAY };

pthread_mutex_t gp_detach_lock = PTHREAD_MUTEX_INITIALIZER;

static void (*announce)(void);
static _Atomic enum phase phase;
static atomic_bool wanted, saw_capture_call;
static _Atomic uint64_t wanted_at, calls_when_wanted, not_before;
static const char *_Atomic obstacle;
static _Atomic uint64_t entries, exits;
static atomic_int captures, held;

/* These belong to the thread that holds the others. */
static uint64_t patience = FIRST_PATIENCE, failing_since;
static unsigned failed_gatherings;

void gp_detach_prepare(void (*detached)(void))
{
    announce = detached;
    gp_callers_watch(true);
    entries = exits = 0;
    captures = 0;
    saw_capture_call = false;
}

void gp_detach_want(bool on)
{
    wanted_at = gp_now();
    calls_when_wanted = entries;
    wanted = on;
    atomic_compare_exchange_strong(&phase, &(enum phase){on ? UNWANTED : WANTED},
                                   on ? WANTED : UNWANTED);
}

const char *gp_detach_obstacle(void)
{
    if (!obstacle && wanted && entries - calls_when_wanted > MOST_CALLS_WAITING)
        obstacle = "the program made a million calls, and none of them was a safe point to detach";
    return obstacle;
}

void gp_detach_note_graph_node(void)
{
    if (!saw_capture_call)
        not_before = gp_now() + UNSEEN_CAPTURE;
}

void gp_detach_enter(const struct gp_call_kind *kind)
{
    gp_callers_note(kind->replays);
    if (kind->use == GP_CALL_BEGINS_CAPTURE)
        captures++;
    entries++;
}

static void follow_captures(const struct gp_call_kind *kind, const CUpti_CallbackData *call,
                            bool entered)
{
    bool failed = call->functionReturnValue && *(const int *)call->functionReturnValue;
    bool begins = kind->use == GP_CALL_BEGINS_CAPTURE;
    if (!begins && kind->use != GP_CALL_ENDS_CAPTURE)
        return;
    saw_capture_call = true;
    if (begins && !failed && !entered)
        captures++;
    else if (!begins || (failed && entered))
        for (int open = captures; open > 0;)
            if (atomic_compare_exchange_weak(&captures, &open, open - 1))
                break;
}

/* A flush can make a record of its own, so there is none once all has come back. Kernels' names
 * belong to CUPTI, so the writer must have read the buffers too. */
static bool has_drained(bool called_since_flush)
{
    if (called_since_flush || gp_buffers_oldest_loan(0))
        gp_cupti.cuptiActivityFlushAll(0);
    gp_writer_wake();
    return !gp_buffers_oldest_loan(0) && gp_buffers_are_read();
}

static enum outcome await_quiet(uint64_t start)
{
    for (uint64_t outside_since = start, flushed_after = 0;; usleep(50)) {
        uint64_t calls = entries, now = gp_now();
        bool in_calls = calls != exits, gathered = gp_callers_are_held();
        if (!wanted || captures)
            return INTERRUPTED;
        if (!in_calls && gathered) {
            if (has_drained(flushed_after != calls) && entries == calls)
                return QUIET;
            flushed_after = calls;
        }
        if (in_calls || gathered)
            outside_since = now;
        if (now - outside_since > GATHERING)
            return CALLER_AWAY;
        if (now - start > patience)
            return GPU_BUSY;
    }
}

static void back_off(enum outcome outcome, uint64_t start)
{
    uint64_t now = gp_now();
    not_before = now + (now - start) * REST;
    if (outcome == CALLER_AWAY && !failed_gatherings++)
        failing_since = start;
    if (outcome == CALLER_AWAY && failed_gatherings >= GATHERINGS &&
        now - failing_since > GATHERING_DEADLINE)
        obstacle = "several threads call CUDA, and they could not all be paused at once";
    else if (outcome == GPU_BUSY && patience == LAST_PATIENCE)
        obstacle = "the GPU's work did not finish within a second";
    else if (outcome == GPU_BUSY)
        patience *= PATIENCE_GROWTH;
}

static void finalize(uint32_t correlation)
{
    gp_buffers_accept(false);
    phase = FINALIZING;
    gp_cupti.cuptiFinalize();
    gp_callers_watch(false);
    for (uint64_t deadline = gp_now() + TEARDOWN_DEADLINE; held && gp_now() < deadline;)
        usleep(50);
    failed_gatherings = 0;
    wanted = false;
    gp_correlations_restart(correlation);
    announce();
}

static bool is_a_good_moment(const struct gp_call_kind *kind)
{
    uint64_t now = gp_now();
    return !captures && !obstacle && now >= not_before && !held &&
           gp_callers_include_this_thread() &&
           (kind->use == GP_CALL_BLOCKS || now - wanted_at > WAIT_FOR_SYNC) && gp_counters_rest() &&
           !gp_watchdog_has_fault();
}

static void lead(uint32_t correlation)
{
    if (pthread_mutex_trylock(&gp_detach_lock))
        return;
    if (atomic_compare_exchange_strong(&phase, &(enum phase){WANTED}, HOLDING)) {
        uint64_t start = gp_now();
        gp_callers_hold();
        enum outcome outcome = await_quiet(start);
        gp_callers_note(false);
        if (outcome == QUIET)
            finalize(correlation);
        else
            back_off(outcome, start);
        gp_cost_held(start);
        phase = UNWANTED;
        if (wanted)
            phase = WANTED;
    }
    pthread_mutex_unlock(&gp_detach_lock);
}

static void follow(void)
{
    held++;
    gp_callers_hold();
    while (phase == HOLDING)
        usleep(20);
    if (phase == FINALIZING)
        gp_cupti.cuptiFinalize();
    gp_callers_note(false);
    held--;
}

void gp_detach_leave(const struct gp_call_kind *kind, const CUpti_CallbackData *call, bool entered)
{
    follow_captures(kind, call, entered);
    gp_callers_note(kind->replays);
    exits += entered;
    if (phase == UNWANTED)
        return;
    int cancellation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    if (phase >= HOLDING)
        follow();
    else if (entered && is_a_good_moment(kind))
        lead(call->correlationId);
    pthread_setcancelstate(cancellation, NULL);
}
