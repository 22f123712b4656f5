#include "analysis/roofline/similar_calls.h"

/* Durations are similar within this factor. */
#define SIMILAR 2.0

struct judged_call {
    double ns;
    enum gp_bound bound;
    double flops_per_second, compute_use, total_ns; /* of a product */
};

/* One kernel at one place in the model. Its name alone would not do: a convolution's kernel has
 * different bounds in different layers. */
struct gp_similar_calls {
    struct place {
        const char *name;
        const struct gp_node *module;
        const struct gp_call_site *site;
        const struct gp_kernel_group *kernel;
        uint64_t pass;
    } place;
    GP_LIST(struct judged_call) judged;
    UT_hash_handle hh;
};

static struct place place_of(const struct gp_analysis *analysis, const struct gp_operator_row *row,
                             const struct gp_operator_kernel *kernel)
{
    return (struct place){row->name, row->module_node, row->site,
                          gp_kernel_row_of(analysis, kernel->type->id)->group, row->pass};
}

static struct gp_similar_calls *find(const struct gp_similar_calls *calls, struct place place)
{
    struct gp_similar_calls *found;
    HASH_FIND(hh, calls, &place, sizeof place, found);
    return found;
}

static void add(struct gp_similar_calls **calls, struct place place, struct judged_call call)
{
    struct gp_similar_calls *found = find(*calls, place);
    if (!found) {
        (found = GP_NEW(struct gp_similar_calls))->place = place;
        HASH_ADD(hh, *calls, place, sizeof place, found);
    }
    *GP_ADD(found->judged) = call;
}

static bool is_similar(const struct judged_call *call, double ns)
{
    return call->ns <= ns * SIMILAR && ns <= call->ns * SIMILAR;
}

void gp_similar_calls_add(struct gp_similar_calls **calls, const struct gp_analysis *analysis,
                          const struct gp_operator_row *row,
                          const struct gp_operator_kernel *kernel, enum gp_bound bound)
{
    /* A call that tries several algorithms repeats its kernel, so its rate says nothing. */
    if (kernel->count <= row->count)
        add(calls, place_of(analysis, row, kernel),
            (struct judged_call){gp_ratio(kernel->ns, kernel->count), bound});
}

enum gp_bound gp_similar_calls_bound(const struct gp_similar_calls *calls,
                                     const struct gp_analysis *analysis,
                                     const struct gp_operator_row *row,
                                     const struct gp_operator_kernel *kernel)
{
    const struct gp_similar_calls *found = find(calls, place_of(analysis, row, kernel));
    if (!found)
        return GP_BOUND_UNKNOWN;
    double ns = gp_ratio(kernel->ns, kernel->count);
    const struct judged_call *first = NULL;
    GP_EACH (call, found->judged) {
        if (!is_similar(call, ns))
            continue;
        if (first && call->bound != first->bound)
            return GP_BOUND_UNKNOWN;
        first = call;
    }
    return first ? first->bound : GP_BOUND_UNKNOWN;
}

static struct place line_of(const struct gp_operator_row *row)
{
    return (struct place){row->name, .site = row->site, .pass = row->pass};
}

void gp_similar_calls_add_product(struct gp_similar_calls **calls,
                                  const struct gp_operator_row *row)
{
    add(calls, line_of(row),
        (struct judged_call){gp_ratio(row->gpu_ns, row->count), GP_BOUND_UNKNOWN,
                             row->flops_per_second, row->compute_use, (double)row->gpu_ns});
}

struct gp_product_rate gp_similar_calls_rate(const struct gp_similar_calls *calls,
                                             const struct gp_operator_row *row)
{
    struct gp_product_rate rate = {0};
    const struct gp_similar_calls *found = find(calls, line_of(row));
    if (!found)
        return rate;
    GP_EACH (call, found->judged) {
        if (!is_similar(call, gp_ratio(row->gpu_ns, row->count)))
            continue;
        gp_mean_add(&rate.flops_per_second, call->flops_per_second, call->total_ns);
        gp_mean_add(&rate.compute_use, call->compute_use, call->total_ns);
    }
    return rate;
}

void gp_similar_calls_free(struct gp_similar_calls *calls)
{
    for (struct gp_similar_calls *each = calls; each; each = each->hh.next)
        free(each->judged.items);
    GP_HASH_FREE(calls);
}
