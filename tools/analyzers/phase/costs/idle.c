/* Charges each piece of idle time to its cause and its context. */
#include "analyzers/analyzer.h"
#include "tables/costs.h"

struct gap {
    uint64_t launch_ns, sync_ns, allocation_ns;
    const struct gp_node *allocation; /* the latest such call in it, or NULL */
};

static void charge_piece(struct gp_ledger *ledger, const struct gp_event *event, struct gap *gap,
                         const struct gp_gap_piece *piece, uint64_t ns)
{
    enum gp_part cause = piece->cause;
    gp_ledger_charge(ledger, event, cause, piece->context, ns);
    if (cause == GP_IDLE_LAUNCH) {
        gap->launch_ns += ns;
    } else if (cause == GP_IDLE_SYNC) {
        gap->sync_ns += ns;
    } else if (cause == GP_IDLE_ALLOCATION) {
        gap->allocation_ns += ns;
        gap->allocation = piece->context->line;
    }
    if (piece->state)
        gp_state_time_add(&ledger->blocked, piece->state, ns);
}

static void take(void *ledger, const struct gp_event *event, const struct gp_stretch *stretch)
{
    const struct gp_operation_event *next = event->gap->next;
    struct gap gap = {0};
    GP_EACH_PIECE (piece, event->gap)
        if (piece->cause != GP_PART_UNOBSERVED)
            charge_piece(ledger, event, &gap, piece,
                         gp_stretch_part(stretch, piece->start, piece->end));
    if (event->gap->has_unseen_work)
        gp_ledger_charge(ledger, event, GP_COST_UNSEEN, event->gap->pieces->context,
                         gp_stretch_part(stretch, event->start, event->end));
    if (!next)
        return;
    /* A quick allocation from a pool does not answer for a long gap. */
    if (gap.allocation_ns < (gap.launch_ns + gap.sync_ns) / 10)
        gap.allocation = NULL;
    const struct gp_node *line = next->work.context->line;
    gp_ledger_charge(ledger, event, GP_COST_STARVED, line,
                     gp_stretch_part(stretch, event->start, event->gap->starved_until));
    if (next->work.kernel && !next->record->graph) {
        gp_ledger_charge(ledger, event, GP_COST_EAGER_LAUNCH, line, gap.launch_ns);
        if (gap.allocation || gap.sync_ns)
            gp_ledger_charge(ledger, event, GP_COST_INDUCED_LAUNCH, line, gap.launch_ns);
    }
    if (gap.allocation)
        gp_ledger_charge(ledger, event, GP_COST_ALLOCATION_GAPS, gap.allocation,
                         gap.launch_ns + gap.sync_ns + gap.allocation_ns);
}

const struct gp_analyzer gp_idle_costs_analyzer = {
    GP_ON(GAP), true, gp_ledger_create, take, gp_ledger_merge, gp_ledger_finish, gp_ledger_destroy};
