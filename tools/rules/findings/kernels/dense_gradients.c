/* Each step clears and updates the whole of large embedding tables. */
#include "rules/kernels/busy_kernels.h"

/* Adam moves a weight's bytes 20 times, and clearing its gradient moves them once. So with this
 * much clearing, the tables may be most of the weights. */
#define CLEARING (1 / 25.0)
#define MOST 0.5

/* The share of those kernels' time that goes. The rest is for the rows that a batch uses. */
#define LIKELY 0.9

static bool covers_tables(const struct gp_kernel_row *row)
{
    return row->group->family == GP_FAMILY_OPTIMIZER || row->group->traits & GP_TRAIT_FILL;
}

/* The largest tensor that is cleared is the gradient of the largest table. */
static void name_table(const struct gp_analysis *analysis, struct gp_finding *finding)
{
    GP_EACH (kernel, analysis->steady_kernels) {
        if (!((*kernel)->group->traits & GP_TRAIT_FILL))
            continue;
        const struct gp_operator_row *row = gp_operator_of(analysis, *kernel);
        if (row && row->module && row->pass == GP_BACKWARD_PASS) {
            gp_append(&finding->evidence, " The largest gradient that is cleared is of %s.",
                      row->module);
            finding->site = gp_rule_users_line(row->site);
        }
        return;
    }
}

void gp_rule_dense_gradients(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    struct gp_kernel_set set = {0};
    GP_EACH (row, analysis->steady_kernels)
        if (covers_tables(*row))
            gp_kernel_set_add(&set, *row, 1);
    uint64_t all = analysis->steady->kernel_ns, fills = gp_time_with(analysis, GP_TRAIT_FILL),
             updates = set.ns - fills;
    if (!gp_time_with(analysis, GP_TRAIT_EMBEDDING_GRADIENT) || !(gp_ratio(updates, all) >= MOST) ||
        gp_ratio(fills, updates) < CLEARING)
        return;
    struct gp_finding *finding =
        gp_kernel_set_propose(analysis, findings, "wasted-memory-traffic",
                              "Each step probably updates whole embedding tables", &set);
    if (!finding)
        return;
    finding->evidence = gp_format(
        "The optimizer takes %s of kernel time and clearing tensors takes %s, in a job that trains "
        "embeddings. A dense gradient covers every row, though a batch may use few of them.",
        GP_SHARE(gp_ratio(updates, all)), GP_SHARE(gp_ratio(fills, all)));
    name_table(analysis, finding);
    GP_EACH (row, analysis->steady_kernels)
        if (covers_tables(*row))
            gp_expect_of_kernel(finding, *row, LIKELY, 1);
    finding->advice = gp_format("Pass sparse=True to the large nn.Embedding and nn.EmbeddingBag "
                                "modules. Update those with SGD, Adagrad or SparseAdam.");
}
