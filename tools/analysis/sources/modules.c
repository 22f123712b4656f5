#include "analysis/sources/modules.h"

#include "analysis/sources/order.h"
#include "base/containers/tree_order.h"
#include "base/text.h"

typedef GP_INDEXED(struct gp_module_row) modules;

static struct gp_module_row *row_of(struct gp_analysis *analysis, modules *all,
                                    const struct gp_node *node)
{
    struct gp_module_row *row = GP_ROW_AT(*all, node->id.n);
    if (row->node)
        return row;
    row->node = node;
    row->path = gp_pool_keep(&analysis->pool, gp_module_path(analysis->job, node));
    row->class = gp_text(analysis->job, node->module_class);
    row->depth = node->depth;
    row->caller = gp_outer_module(node) ? row_of(analysis, all, gp_outer_module(node)) : NULL;
    row->name = row->path;
    const char *rest = row->caller && gp_text_starts(row->path, row->caller->path)
                           ? row->path + strlen(row->caller->path)
                           : "";
    if ((*rest == '.' || *rest == '/') && rest[1])
        row->name = rest + 1;
    return row;
}

/* A module comes before those that it calls, and of those the one with the most time is first. */
static int by_tree(const void *a, const void *b)
{
    const struct gp_module_row *x = *(struct gp_module_row *const *)a,
                               *y = *(struct gp_module_row *const *)b;
    int by_depth = GP_RISE_TO_SIBLINGS(x, y, caller);
    if (x == y)
        return by_depth;
    return GP_THEN(GP_THEN(GP_ORDER(y->gpu_ns, x->gpu_ns), strverscmp(x->path, y->path)),
                   GP_THEN(strcmp(x->class, y->class), GP_ORDER(x->node->id.n, y->node->id.n)));
}

gp_module_rows gp_modules_join(struct gp_analysis *analysis, gp_source_times times)
{
    modules all = {0};
    GP_EACH (each, times) {
        const struct gp_node *node = (*each)->key.node;
        uint64_t ns = (*each)->ns;
        for (const struct gp_node *at = node->module; at && ns; at = gp_outer_module(at)) {
            struct gp_module_row *row = row_of(analysis, &all, at);
            row->gpu_ns += ns;
            row->forward_ns += node->use.pass == GP_FORWARD_PASS ? ns : 0;
            row->backward_ns += node->use.pass == GP_BACKWARD_PASS ? ns : 0;
            row->own_ns += at == node->module ? ns : 0;
            row->share = gp_ratio(row->gpu_ns, analysis->source_ns);
        }
    }
    analysis->modules = (gp_module_rows){all.rows.items, all.rows.count};
    GP_SORT(analysis->modules, by_tree);
    GP_KEEP_TABLE(analysis, gp_module_row, analysis->modules);
    return (gp_module_rows){gp_pool_keep(&analysis->pool, all.by_id.items), all.by_id.count};
}
