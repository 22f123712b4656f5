/* Charges the time in which the host waits: for the GPU, or for memory. */
#include "analyzers/analyzer.h"
#include "tables/costs.h"

/* A pool hands out memory that it holds in a few microseconds. */
#define POOL_GROWS (40 * GP_US)

static void take_pool_call(struct gp_ledger *ledger, const struct gp_event *event, uint64_t ns)
{
    if (event->call->type->frees)
        gp_ledger_charge(ledger, event, GP_COST_POOL_FREES, event->call->context, ns);
    else if (ns >= POOL_GROWS)
        gp_ledger_charge(ledger, event, GP_COST_POOL_GROWTH, event->call->context, ns);
}

static void take(void *ledger, const struct gp_event *event, const struct gp_stretch *stretch)
{
    if (event->kind == GP_EVENT_COPY) {
        const struct gp_call_event *waiter = event->operation->edges.waiter;
        if (waiter)
            gp_ledger_charge(ledger, event, GP_COST_SYNC_WAIT, waiter->context,
                             gp_stretch_part(stretch, waiter->start, event->operation->work.start));
        return;
    }
    enum gp_call_class class = event->call->type->class;
    if (class != GP_CALL_SYNC && class != GP_CALL_ALLOCATION)
        return;
    uint64_t held =
        class == GP_CALL_SYNC
            ? 0
            : gp_process_held(event->process, event->call->thread->tid, event->start, event->end);
    uint64_t ns = gp_stretch_part(stretch, event->start + held, event->end);
    gp_ledger_charge(ledger, event,
                     class == GP_CALL_SYNC ? GP_COST_SYNC_WAIT : GP_COST_ALLOCATION_CALLS,
                     event->call->context, ns);
    if (class == GP_CALL_ALLOCATION && event->call->type->asynchronous)
        take_pool_call(ledger, event, ns);
}

const struct gp_analyzer gp_host_waits_analyzer = {GP_ON(WAITING_CALL) | GP_ON(COPY),
                                                   true,
                                                   gp_ledger_create,
                                                   take,
                                                   gp_ledger_merge,
                                                   gp_ledger_finish,
                                                   gp_ledger_destroy};
