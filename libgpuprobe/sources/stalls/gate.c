#include "sources/stalls/gate.h"

#include "sources/cost.h"
#include "store/clock.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

/* A call may be waiting for a thread that is held, so that one is soon let through again. */
#define HOLD_FOR_OTHERS (10 * GP_MS)
#define PATIENCE (250 * GP_MS)
#define INSISTENCE (3 * GP_SECOND)

/* The switch may itself be waiting for a kernel that needs the program's next call. */
#define LONGEST_HOLD (5 * GP_SECOND)

enum { POLL_US = 50, REST_US = 2000 };

static _Atomic enum { OPEN, PARTLY_OPEN, SHUT } gate;

/* Threads in a call, those that only wait for the GPU apart; and threads at the gate. */
static atomic_int calling, waiting_for_gpu, held;
static atomic_int captures;
static _Thread_local atomic_int *counted_in;
static _Thread_local bool keeps_gate;
static uint64_t shut_at, shut_ns;

static bool is_barred(bool begins_capture)
{
    return !keeps_gate && gate >= (begins_capture ? PARTLY_OPEN : SHUT);
}

/* Returns false if it has given up. */
static bool wait_at_gate(bool begins_capture)
{
    int cancellation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    uint64_t start = gp_now();
    bool in_time = true;
    held++;
    while (is_barred(begins_capture) && (in_time = gp_now() - start < LONGEST_HOLD))
        usleep(POLL_US);
    held--;
    gp_cost_held(start);
    pthread_setcancelstate(cancellation, NULL);
    return in_time;
}

static void count_in(atomic_int *count)
{
    if (counted_in)
        --*counted_in;
    if ((counted_in = count))
        ++*count;
}

void gp_gate_enter(const struct gp_call_kind *kind)
{
    bool begins_capture = kind->use == GP_CALL_BEGINS_CAPTURE;
    atomic_int *count = kind->synchronizes ? &waiting_for_gpu : &calling;
    /* Counted before the gate is looked at, as whoever shuts it does the reverse. */
    count_in(count);
    for (bool in_time = true; in_time && is_barred(begins_capture); count_in(count)) {
        count_in(NULL);
        in_time = wait_at_gate(begins_capture);
    }
}

void gp_gate_leave(const struct gp_call_kind *kind, bool failed)
{
    if (kind->use == GP_CALL_BEGINS_CAPTURE && !failed)
        captures++;
    for (int open = captures; kind->use == GP_CALL_ENDS_CAPTURE && open > 0;)
        if (atomic_compare_exchange_weak(&captures, &open, open - 1))
            break;
    count_in(NULL);
    if (is_barred(false))
        wait_at_gate(false);
}

static bool try_to_shut(uint64_t deadline)
{
    gate = SHUT;
    for (uint64_t none_held_at = gp_now();; usleep(POLL_US)) {
        uint64_t now = gp_now();
        if (!calling && (held || waiting_for_gpu || now > deadline))
            return !captures;
        none_held_at = held ? none_held_at : now;
        if (now - none_held_at > HOLD_FOR_OTHERS || now > deadline + HOLD_FOR_OTHERS)
            return false;
    }
}

bool gp_gate_shut(bool insists)
{
    keeps_gate = true;
    uint64_t start = gp_now();
    bool quiet = false;
    while ((insists || !captures) && gp_now() - start < (insists ? INSISTENCE : PATIENCE) &&
           !(quiet = try_to_shut(gp_now() + PATIENCE))) {
        gate = insists ? PARTLY_OPEN : OPEN;
        usleep(REST_US);
    }
    gate = quiet || insists ? SHUT : OPEN;
    shut_at = gp_now();
    return gate == SHUT;
}

void gp_gate_open_partly(void)
{
    shut_ns += gate == SHUT ? gp_now() - shut_at : 0;
    gate = PARTLY_OPEN;
}

uint64_t gp_gate_open(void)
{
    gp_gate_open_partly();
    gate = OPEN;
    uint64_t ns = shut_ns;
    shut_ns = 0;
    return ns;
}
