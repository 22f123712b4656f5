#include "sources/cupti/callbacks.h"

#include "settings.h"
#include "sources/attribution/attribution.h"
#include "sources/capture.h"
#include "sources/cost.h"
#include "sources/counters/contention.h"
#include "sources/counters/coverage.h"
#include "sources/cupti/correlations.h"
#include "sources/cupti/dependencies.h"
#include "sources/cupti/graphs.h"
#include "sources/cupti/records.h"
#include "sources/cupti/selection.h"
#include "sources/cupti/versions.h"
#include "sources/cupti/watchdog.h"
#include "sources/driver_lock.h"
#include "sources/host/stacks.h"
#include "sources/host/threads.h"
#include "sources/stalls/gate.h"
#include "sources/tensors/tensors.h"
#include "store/pause.h"
#include "store/queue.h"
#include "store/ticks.h"

/* Queries that come closer together than this are one wait. */
#define POLL_GAP (200 * GP_US)

/* One callback in so many is timed. It is prime, so that every place in a call gets its turn. */
enum { TIMED_EVERY = 31 };

struct call {
    const struct gp_call_kind *kind;
    uint64_t start, end; /* in ticks */
    uint32_t correlation, result;
};

/* A runtime call makes driver calls. Only the outermost call counts here, and its entry may have
 * come before its callback was enabled. */
struct thread {
    struct call call;  /* `kind` is NULL outside a call */
    struct call polls; /* `kind` is NULL unless the last query found the work unfinished */
    uint64_t polled_at;
    unsigned until_timed, context_locks;
    enum gp_graph_hold graph_hold;
    bool in_runtime, holds_selection, polled_again;
};

static _Thread_local struct thread this_thread = {.until_timed = TIMED_EVERY};
static atomic_bool late, saw_replay, has_stopped;

void gp_callbacks_begin(bool is_late)
{
    late = is_late;
}

bool gp_callbacks_note_stop(void)
{
    has_stopped = true;
    return atomic_exchange(&saw_replay, false);
}

static void receive_call(const void *message, uint32_t thread)
{
    const struct call *call = message;
    uint64_t start = gp_ticks_time(call->start);
    gp_activity_record_call(call->kind, (struct gp_call){start, gp_ticks_time(call->end), thread, 0,
                                                         call->correlation, call->result});
}

static void send_call(const struct call *call)
{
    struct call *copy = gp_queue_reserve(receive_call, sizeof *copy);
    if (copy) {
        *copy = *call;
        gp_queue_commit(copy);
    }
}

static void end_polls(struct thread *mine)
{
    if (mine->polled_again)
        send_call(&mine->polls);
    mine->polls.kind = NULL;
    mine->polled_again = false;
}

/* A loop can ask a million times a second, so the whole loop is recorded as one call. */
static void note_poll(struct thread *mine, const CUpti_CallbackData *data)
{
    uint64_t now = gp_now();
    if (mine->polls.kind && !mine->call.result)
        gp_dependencies_record(mine->call.kind, data, mine->polls.correlation);
    if (mine->polls.kind && now - mine->polled_at > POLL_GAP)
        end_polls(mine);
    mine->polled_at = now;
    mine->polled_again = mine->polls.kind;
    if (!mine->polls.kind)
        mine->polls = mine->call;
    mine->polls.end = mine->call.end;
    mine->polls.result = 0;
    if (mine->call.result != CUDA_ERROR_NOT_READY)
        end_polls(mine);
}

static void release_locks(struct thread *mine)
{
    gp_graphs_leave(mine->graph_hold);
    if (mine->holds_selection)
        gp_selection_unlock();
    mine->graph_hold = GP_GRAPH_FREE;
    mine->holds_selection = false;
}

static void note_replay(void)
{
    saw_replay = true;
    /* The fault has not been seen where we record the calls ourselves. */
    if (has_stopped && !late)
        gp_cupti_note_use(GP_USE_GRAPHS_AFTER_STOP);
}

static bool enter(struct thread *mine, const struct gp_call_kind *kind,
                  const CUpti_CallbackData *data)
{
    bool paused = gp_paused();
    if (mine->call.kind)
        release_locks(mine);
    /* Tensors must be followed from the first. */
    if (kind->use == GP_CALL_ALLOCATES && !late)
        gp_tensors_attach(kind);
    mine->call = (struct call){kind, .correlation = data->correlationId};
    gp_correlations_note(mine->call.correlation, paused);
    if (kind->use >= GP_CALL_ORDERS && mine->polls.kind)
        end_polls(mine);
    gp_contention_enter(kind);
    gp_driver_lock_yield(kind, true);
    bool ok = kind->use < GP_CALL_ORDERS || gp_selection_settle();
    mine->holds_selection = gp_selection_lock(kind);
    if (kind->replays || kind->instantiates || kind->updates_graph)
        mine->graph_hold = gp_graphs_enter(kind, data);
    if (paused)
        return ok;
    if (kind->replays)
        note_replay();
    if (kind->launches || kind->replays)
        gp_coverage_launch();
    if (kind->use >= GP_CALL_QUEUES) {
        gp_threads_feeding();
        gp_stacks_take(kind, data, mine->call.correlation);
    }
    if (gp_settings.operators)
        gp_attribution_enter(kind, data, mine->call.correlation);
    if (kind->use == GP_CALL_POLLS || kind->use == GP_CALL_ENDS_CAPTURE ||
        (late && kind->use >= GP_CALL_ORDERS))
        mine->call.start = gp_ticks();
    return ok;
}

static void leave(struct thread *mine, const CUpti_CallbackData *data, uint32_t result)
{
    const struct gp_call_kind *kind = mine->call.kind;
    if (kind->dependency && kind->use != GP_CALL_POLLS && !result && !gp_paused())
        gp_dependencies_record(kind, data, mine->call.correlation);
    if (mine->call.start) {
        mine->call.end = gp_ticks();
        mine->call.result = result;
        if (mine->call.kind->use == GP_CALL_POLLS)
            note_poll(mine, data);
        else
            send_call(&mine->call);
    }
    gp_contention_leave(mine->call.kind);
    gp_driver_lock_yield(mine->call.kind, false);
    release_locks(mine);
    if (gp_settings.operators)
        gp_attribution_leave(mine->call.kind, result);
    mine->call.kind = NULL;
}

static void guard_contexts(struct thread *mine, bool enters)
{
    if (enters) {
        mine->context_locks += gp_selection_lock_contexts();
    } else if (mine->context_locks) {
        mine->context_locks--;
        gp_selection_unlock_contexts();
    }
}

enum gp_call_outcome gp_callbacks_call(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                       const CUpti_CallbackData *data)
{
    const struct gp_call_kind *kind = gp_call_kind(domain, id);
    bool enters = data->callbackSite == CUPTI_API_ENTER;
    if (kind->use < GP_CALL_CHANGES_CONTEXT) {
        /* The first of these calls may be what starts CUDA, and then its entry is not seen. */
        if (kind->use != GP_CALL_IGNORED && !enters)
            gp_capture_set(kind->use == GP_CALL_STARTS);
        return GP_CALL_DONE;
    }
    struct thread *mine = &this_thread;
    __asm__("" : "+r"(mine)); /* or the compiler looks up the thread's storage at each use */
    if (kind->use == GP_CALL_CHANGES_CONTEXT) {
        guard_contexts(mine, enters);
        return GP_CALL_DONE;
    }
    bool runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;
    if (mine->call.kind && mine->in_runtime && !runtime)
        return GP_CALL_DONE;

    if (enters && gp_samples_pcs())
        gp_gate_enter(kind);
    uint64_t timed_from = --mine->until_timed ? 0 : gp_now();
    enum gp_call_outcome outcome = GP_CALL_DONE;
    bool entered = mine->call.kind == kind;
    uint32_t result =
        !enters && data->functionReturnValue ? *(uint32_t *)data->functionReturnValue : 0;
    if (enters) {
        mine->in_runtime = runtime;
        outcome = enter(mine, kind, data) ? outcome : GP_CALL_CANNOT_TRACE;
        gp_watchdog_enter(kind);
    } else {
        if (entered)
            leave(mine, data, result);
        if (gp_watchdog_leave(kind, data->correlationId, result, late))
            outcome = GP_CALL_FAULTED;
    }
    if (timed_from) {
        mine->until_timed = TIMED_EVERY;
        gp_cost_callback(gp_now() - timed_from, TIMED_EVERY);
    }
    if (!enters && gp_samples_pcs())
        gp_gate_leave(kind, result);
    return outcome;
}
