/* Charges copies between host and device that have no kernel beside them, by what would mend them.
 */
#include "analyzers/analyzer.h"
#include "tables/costs.h"

static gp_cost cost_of(const struct gp_gpu_operation *copy)
{
    return copy->bytes <= GP_TINY_COPY ? GP_COST_TINY_COPY
           : copy->pageable            ? GP_COST_PAGEABLE
                                       : GP_COST_SERIAL_COPY;
}

/* How much of it is exposed is known only later, since a kernel may yet start beside it. */
static void take_copy(struct gp_ledger *ledger, const struct gp_event *event,
                      const struct gp_stretch *stretch)
{
    const struct gp_operation_event *operation = event->operation;
    const struct gp_gpu_operation *copy = &operation->work;
    if (!gp_copy_crosses_the_bus(copy->copy_kind) || !gp_stretch_holds(stretch, copy->start))
        return;
    uint64_t overhead = 0;
    if (operation->gap && cost_of(copy) != GP_COST_SERIAL_COPY)
        GP_EACH_PIECE (piece, operation->gap)
            if (piece->cause == GP_IDLE_LAUNCH || piece->cause == GP_IDLE_SYNC)
                overhead += gp_stretch_part(stretch, piece->start, piece->end);
    gp_ledger_add(ledger, event, cost_of(copy), copy->context->line,
                  (struct gp_tally){overhead, 1});
}

static void take_busy(struct gp_ledger *ledger, const struct gp_event *event,
                      const struct gp_stretch *stretch)
{
    const struct gp_busy_event *busy = event->busy;
    const struct gp_node *line = busy->copy->context->line;
    uint64_t ns = gp_stretch_part(stretch, event->start, GP_MIN(event->end, busy->copies_until));
    if (busy->part == GP_PART_COMPUTE)
        gp_ledger_charge(ledger, event, GP_COST_HIDDEN_COPY, line, ns);
    if (busy->part != GP_PART_COPIES || !gp_copy_crosses_the_bus(busy->copy->copy_kind))
        return;
    gp_ledger_add(ledger, event, cost_of(busy->copy), line, (struct gp_tally){ns});
    if (cost_of(busy->copy) == GP_COST_PAGEABLE && busy->copy->copy_kind == GP_DOWNLOAD)
        gp_ledger_charge(ledger, event, GP_COST_PAGEABLE_DOWNLOAD, line, ns);
}

static void take(void *ledger, const struct gp_event *event, const struct gp_stretch *stretch)
{
    if (event->kind == GP_EVENT_COPYING)
        take_busy(ledger, event, stretch);
    else
        take_copy(ledger, event, stretch);
}

const struct gp_analyzer gp_copy_costs_analyzer = {GP_ON(COPYING) | GP_ON(COPY),
                                                   true,
                                                   gp_ledger_create,
                                                   take,
                                                   gp_ledger_merge,
                                                   gp_ledger_finish,
                                                   gp_ledger_destroy};
