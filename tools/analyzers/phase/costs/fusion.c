/* Charges what fusion could save: of simple kernels that follow one another on a stream, of
 * attention that is made of such kernels, and of an optimizer that makes a pass for each operator.
 */
#include "analyzers/analyzer.h"
#include "base/names/kernel_traits.h"
#include "hardware/calibration.h"
#include "tables/costs.h"

/* No compiler puts more than about this many operators in one kernel. */
enum { LONGEST_CHAIN = 32 };

/* Adam reads or writes a tensor of the weights' size 20 times, and 7 times when it is fused. */
enum { PASSES_FOR_ONE = 3 };

/* A log-softmax has casts of its own size round it. The rest of a long chain is not the loss. */
enum { PASSES_IN_A_LOSS = 3 };

struct link {
    const struct gp_node *context;
    uint64_t ns, gap_ns;
    unsigned traits;
    uint64_t name; /* 0 for a copy */
};

struct chain {
    struct link links[LONGEST_CHAIN];
    size_t count;
    unsigned traits;     /* of all its links */
    uint64_t product_ns; /* of the matrix product just before it, or 0 */
    bool after_foreach;
    const struct gp_gpu *gpu;
    uint64_t start;
};

struct fusion {
    struct gp_ledger ledger;
    GP_INDEXED(struct chain) chains; /* by stream */
};

static void *create(const struct gp_job *job)
{
    (void)job;
    return GP_NEW(struct fusion);
}

static void charge(struct fusion *fusion, const struct chain *chain, gp_cost cost,
                   const struct gp_node *node, uint64_t ns)
{
    struct gp_event event = {.process = chain->gpu->process, .now = chain->start};
    gp_ledger_charge(&fusion->ledger, &event, cost, node, ns);
}

/* A brief kernel moves next to nothing, so all of its time may go. */
static void charge_optimizer(struct fusion *fusion, const struct chain *chain,
                             const struct link *link)
{
    bool streams = (double)link->ns >= gp_calibration_of(&chain->gpu->limits)->streaming_ns;
    uint64_t ns = link->ns - (streams ? link->ns / PASSES_FOR_ONE : 0) + link->gap_ns;
    charge(fusion, chain, GP_COST_OPTIMIZER, link->context, ns);
    charge(fusion, chain, GP_COST_OPTIMIZER_GAPS, link->context, link->gap_ns);
}

static const struct gp_node *context_with(const struct chain *chain, unsigned trait)
{
    const struct link *link = chain->links;
    while (!(link->traits & trait))
        link++;
    return link->context;
}

/* One kernel is left. At best it takes half as long as the longest, since what lay between the
 * kernels may have been twice as wide as what goes in and out. Small neighbours cannot show that.
 */
static void charge_chain(struct fusion *fusion, const struct chain *chain, uint64_t total,
                         uint64_t longest)
{
    uint64_t others = total - longest, saved = others + GP_MIN(longest / 2, others);
    uint64_t loss_ns = 0;
    for (const struct link *link = chain->links; link < chain->links + chain->count; link++)
        loss_ns += link->traits & GP_TRAIT_LOG_SOFTMAX ? link->ns : 0;
    if (loss_ns)
        charge(fusion, chain, GP_COST_UNFUSED_LOSS, context_with(chain, GP_TRAIT_LOG_SOFTMAX),
               GP_MIN(saved, PASSES_IN_A_LOSS * loss_ns));
    for (const struct link *link = chain->links; saved && link < chain->links + chain->count;
         link++)
        charge(fusion, chain, GP_COST_UNFUSED, link->context,
               gp_round_down((double)saved * gp_ratio(link->ns, total)));
}

/* `product_ns` is the time of the matrix product that ends it, or 0. */
static void end_chain(struct fusion *fusion, struct chain *chain, uint64_t product_ns)
{
    uint64_t total = 0, longest = 0;
    bool varies = false; /* one kernel over and over is a loop, and most often over other tensors */
    for (size_t i = 0; i < chain->count; i++) {
        total += chain->links[i].ns;
        varies |= chain->links[i].name != chain->links[0].name;
        longest = GP_MAX(longest, chain->links[i].ns);
    }
    if (chain->traits & GP_TRAIT_UPDATE) {
        chain->links[0].gap_ns = 0;
        for (size_t i = 0; i < chain->count; i++)
            charge_optimizer(fusion, chain, &chain->links[i]);
    } else if (chain->traits & GP_TRAIT_EAGER) {
        if (varies)
            charge_chain(fusion, chain, total, longest);
        /* Fused attention never stores the scores, which is most of what both products do. */
        if (chain->traits & GP_TRAIT_SOFTMAX && chain->product_ns && product_ns)
            charge(fusion, chain, GP_COST_UNFUSED_ATTENTION, context_with(chain, GP_TRAIT_SOFTMAX),
                   chain->product_ns + total + product_ns);
    }
    chain->count = chain->traits = 0;
    chain->product_ns = product_ns;
}

static void take(void *state, const struct gp_event *event, const struct gp_stretch *stretch)
{
    struct fusion *fusion = state;
    const struct gp_operation_event *operation = event->operation;
    const struct gp_gpu_operation *work = &operation->work;
    if (!work->kernel && work->copy_kind == GP_FILLS)
        return;
    struct chain *chain = GP_ROW_AT(fusion->chains, operation->stream->id.n);
    uint64_t from = GP_MAX(gp_own_from(operation), operation->gpu_free_at);
    /* An operator's node has the forward line, also in a backward pass. */
    const struct gp_node *source = operation->source.node;
    struct link link = {source && source->use.name && source->site ? source : work->context,
                        gp_stretch_part(stretch, from, operation->to),
                        operation->gap ? gp_stretch_part(stretch, operation->gpu_free_at, from) : 0,
                        work->kernel ? work->kernel->traits : 0,
                        work->kernel ? work->kernel->key.shape.name : 0};
    /* An optimizer other than Adam may have no kernel whose name gives it away. */
    if (source && source->use.pass == GP_OPTIMIZER_PASS && link.traits & GP_TRAIT_EAGER)
        link.traits |= GP_TRAIT_UPDATE;
    bool joins = work->kernel ? link.traits & GP_TRAIT_EAGER : work->copy_kind == GP_ON_DEVICE;
    if (!joins || chain->count == LONGEST_CHAIN || chain->traits & GP_TRAIT_BARRIER)
        end_chain(fusion, chain, link.traits & GP_TRAIT_PRODUCT ? link.ns : 0);
    chain->gpu = operation->stream->gpu;
    chain->start = chain->count ? chain->start : work->start;
    if (joins) {
        chain->links[chain->count++] = link;
        chain->traits |= link.traits;
    } else if (link.traits & GP_TRAIT_FOREACH) {
        link.gap_ns = chain->after_foreach ? link.gap_ns : 0;
        charge_optimizer(fusion, chain, &link);
    }
    chain->after_foreach = link.traits & GP_TRAIT_FOREACH;
}

static void merge(void *state, void *part)
{
    GP_EACH (chain, ((struct fusion *)part)->chains.rows)
        end_chain(part, *chain, 0);
    gp_ledger_merge(state, part);
}

static void destroy(void *state)
{
    struct fusion *fusion = state;
    GP_INDEXED_FREE(fusion->chains);
    gp_ledger_destroy(state);
}

const struct gp_analyzer gp_fusion_costs_analyzer = {GP_ON_OPERATIONS, true,   create, take, merge,
                                                     gp_ledger_finish, destroy};
