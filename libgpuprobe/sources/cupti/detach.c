#include "sources/cupti/detach.h"

#include "sources/cost.h"
#include "sources/counters/bursts.h"
#include "sources/cupti/buffers.h"
#include "sources/cupti/correlations.h"
#include "sources/cupti/watchdog.h"
#include "sources/host/threads.h"
#include "store/clock.h"
#include "store/writer.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

/* At the end of a synchronisation the GPU is likely to be idle, so at first we wait for one. */
#define WAIT_FOR_SYNC (10 * GP_MS)

/* How long the host is held for the GPU to finish. It grows with each failure, and the host then
 * runs for several times as long before the next try. */
#define FIRST_PATIENCE (20 * GP_MS)
#define LAST_PATIENCE (1280 * GP_MS)
enum { PATIENCE_GROWTH = 4, REST = 10 };

/* The same for threads that replay graphs to reach the end of a call. */
#define GATHERING (5 * GP_MS)

/* After so many tries in a row that the program's threads have spoilt, CUPTI stays attached. */
enum { TRIES = 20 };

#define UNSEEN_CAPTURE (100 * GP_MS)
#define TEARDOWN_DEADLINE (2 * GP_SECOND)

/* Until it is detached, CUPTI traces as if capture were on. */
enum { MOST_CALLS_WAITING = 1000000 };

enum phase { UNWANTED, WANTED, HOLDING, FINALIZING };
enum outcome { QUIET, INTERRUPTED, GPU_BUSY, REPLAYER_AWAY, PREEMPTED };

pthread_mutex_t gp_detach_lock = PTHREAD_MUTEX_INITIALIZER;

static void (*announce)(void);
static _Atomic enum phase phase;
static atomic_bool wanted, saw_capture_call;
static _Atomic uint64_t wanted_at, calls_when_wanted, not_before;
static const char *_Atomic obstacle;
static _Atomic uint64_t entries, exits;
static atomic_int captures, held;

/* Threads that have ever replayed a graph, ended ones too, since others may be taking their place.
 */
static atomic_int replayers, held_replayers;
static _Thread_local bool is_replayer, is_known;

/* The ids of threads that have begun to end, and may not be gone yet. */
enum { MOST_ENDING = 256 };
static _Atomic pid_t ending[MOST_ENDING];

/* These two belong to the thread that holds the others. */
static uint64_t patience = FIRST_PATIENCE;
static unsigned failed_tries;

void gp_detach_prepare(void (*detached)(void))
{
    announce = detached;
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

/* Frees the slot if its thread is gone. On a busy host, ending can take any time. */
static bool is_free(_Atomic pid_t *slot)
{
    pid_t thread = *slot;
    int saved_errno = errno;
    if (thread && syscall(SYS_tgkill, getpid(), thread, 0) && errno == ESRCH)
        atomic_compare_exchange_strong(slot, &thread, 0);
    errno = saved_errno;
    return !*slot;
}

static bool a_thread_is_ending(void)
{
    for (size_t i = 0; i < MOST_ENDING; i++)
        if (!is_free(&ending[i]))
            return true;
    return false;
}

static _Atomic pid_t *note_ending(void)
{
    pid_t thread = (pid_t)syscall(SYS_gettid);
    for (size_t i = 0; i < MOST_ENDING; i++)
        if (is_free(&ending[i]) && atomic_compare_exchange_strong(&ending[i], &(pid_t){0}, thread))
            return &ending[i];
    obstacle = "too many threads were ending at once";
    return NULL;
}

static void on_thread_end(void *pid)
{
    if ((pid_t)(intptr_t)pid != getpid())
        return;
    /* The slot is taken before the phase is read, and whoever detaches does the opposite. */
    for (uint64_t deadline = gp_now() + TEARDOWN_DEADLINE;;) {
        _Atomic pid_t *slot = note_ending();
        if (phase < HOLDING || gp_now() >= deadline)
            return;
        if (slot)
            *slot = 0;
        while (phase >= HOLDING && gp_now() < deadline)
            usleep(50);
    }
}

/* What C++ runs for a thread_local object. These run before the destructors of pthread keys, and
 * the newest first, so ours runs before CUPTI's. */
/* NOLINTBEGIN(clang-diagnostic-reserved-identifier) */
extern void *__dso_handle;
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *library);
/* NOLINTEND(clang-diagnostic-reserved-identifier) */

void gp_detach_enter(const struct gp_call_kind *kind)
{
    if (!is_known) {
        is_known = true;
        __cxa_thread_atexit_impl(on_thread_end, (void *)(intptr_t)getpid(), &__dso_handle);
    }
    if (kind->replays && !is_replayer) {
        is_replayer = true;
        replayers++;
    }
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
        bool in_calls = calls != exits, gathered = held_replayers == replayers;
        if (!wanted || captures)
            return INTERRUPTED;
        bool preempted = false;
        if (!in_calls && gathered) {
            bool drained = has_drained(flushed_after != calls) && !a_thread_is_ending();
            /* The counts miss a thread that is in CUPTI's own code, round our callbacks. */
            preempted = drained && gp_threads_any_preempted();
            if (drained && !preempted && entries == calls)
                return QUIET;
            flushed_after = calls;
        }
        if (in_calls || gathered)
            outside_since = now;
        if (now - outside_since > GATHERING)
            return REPLAYER_AWAY;
        if (now - start > patience)
            return preempted ? PREEMPTED : GPU_BUSY;
    }
}

static void back_off(enum outcome outcome, uint64_t start)
{
    uint64_t now = gp_now();
    not_before = now + (now - start) * REST;
    if (outcome == REPLAYER_AWAY && ++failed_tries == TRIES)
        obstacle = "several threads replay graphs, and they could not all be paused at once";
    else if (outcome == PREEMPTED && ++failed_tries == TRIES)
        obstacle = "some of the program's threads were always waiting for a CPU or a disk";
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
    for (uint64_t deadline = gp_now() + TEARDOWN_DEADLINE; held && gp_now() < deadline;)
        usleep(50);
    failed_tries = 0;
    wanted = false;
    gp_correlations_restart(correlation);
    announce();
}

static bool is_a_good_moment(const struct gp_call_kind *kind)
{
    uint64_t now = gp_now();
    return !captures && !obstacle && now >= not_before && (is_replayer || !replayers) &&
           (kind->use == GP_CALL_BLOCKS || now - wanted_at > WAIT_FOR_SYNC) && gp_counters_rest() &&
           !gp_watchdog_has_fault();
}

static void lead(uint32_t correlation)
{
    if (pthread_mutex_trylock(&gp_detach_lock))
        return;
    if (atomic_compare_exchange_strong(&phase, &(enum phase){WANTED}, HOLDING)) {
        uint64_t start = gp_now();
        held_replayers += is_replayer;
        enum outcome outcome = await_quiet(start);
        held_replayers -= is_replayer;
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
    held_replayers += is_replayer;
    while (phase == HOLDING)
        usleep(20);
    if (phase == FINALIZING)
        gp_cupti.cuptiFinalize();
    held_replayers -= is_replayer;
    held--;
}

void gp_detach_leave(const struct gp_call_kind *kind, const CUpti_CallbackData *call, bool entered)
{
    follow_captures(kind, call, entered);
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
