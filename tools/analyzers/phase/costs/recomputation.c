/* Charges the forward work that a backward pass does again, as under activation checkpointing. */
#include "analyzers/analyzer.h"
#include "tables/costs.h"

/* The wait for an operation's launch goes with it. */
static void take(void *ledger, const struct gp_event *event, const struct gp_stretch *stretch)
{
    const struct gp_operation_event *operation = event->operation;
    const struct gp_node *source = operation->source.node;
    if (!source || !source->use.recomputed)
        return;
    uint64_t from = operation->gap ? operation->gpu_free_at
                                   : GP_MAX(gp_own_from(operation), operation->gpu_free_at);
    gp_ledger_charge(ledger, event, GP_COST_RECOMPUTATION, source,
                     gp_stretch_part(stretch, from, operation->to));
}

const struct gp_analyzer gp_recomputation_costs_analyzer = {
    GP_ON_OPERATIONS, true, gp_ledger_create, take, gp_ledger_merge, gp_ledger_finish,
    gp_ledger_destroy};
