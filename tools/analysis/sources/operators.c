#include "analysis/sources/operators.h"

#include "analysis/roofline/inputs.h"
#include "analysis/sources/order.h"

struct keyed_row {
    struct gp_operator_row row;
    struct key {
        const struct gp_node *module;
        const struct gp_call_site *site;
        struct gp_operator_use use;
    } key;
    UT_hash_handle hh;
};

static const char *dtype_of(const char *types)
{
    const char *first = NULL;
    for (size_t size; types && *(types += strspn(types, ", ")); types += size) {
        size = strcspn(types, ",");
        const struct gp_dtype *dtype = gp_dtype_named(types, size);
        if (dtype && dtype->is_floating)
            return dtype->name;
        if (dtype && !first)
            first = dtype->name;
    }
    return first;
}

static struct gp_operator_row *row_of(const struct gp_job *job, struct keyed_row **table,
                                      gp_operator_rows *rows, const struct gp_node *node)
{
    const struct key key = {node->module, node->site, node->use};
    struct keyed_row *keyed;
    HASH_FIND(hh, *table, &key, sizeof key, keyed);
    if (keyed)
        return &keyed->row;
    (keyed = GP_NEW(struct keyed_row))->key = key;
    HASH_ADD(hh, *table, key, sizeof key, keyed);
    const char *types = gp_text_or_null(job, key.use.types);
    keyed->row = (struct gp_operator_row){gp_text(job, key.use.name),
                                          gp_text_or_null(job, key.use.shapes),
                                          dtype_of(types),
                                          key.use.pass,
                                          .site = key.site,
                                          .recomputed = key.use.recomputed,
                                          .types = types,
                                          key.module};
    return *GP_ADD(*rows) = &keyed->row;
}

static void add_time(struct gp_operator_row *row, struct gp_source_time *time)
{
    row->count += time->calls;
    row->gpu_ns += time->ns;
    row->elapsed_ns += time->ns - time->overlap_ns;
    *GP_ADD(row->times) = time;
    if (time->first.process &&
        (!row->example.process || time->first.time_ns < row->example.time_ns))
        row->example = time->first;
    if (!time->key.type)
        return;
    struct gp_operator_kernel *kernel = NULL;
    GP_EACH (each, row->kernels)
        kernel = each->type == time->key.type ? each : kernel;
    kernel = kernel ? kernel : GP_ADD(row->kernels);
    *kernel = (struct gp_operator_kernel){time->key.type, kernel->ns + time->ns,
                                          kernel->count + time->count};
}

static int kernels_by_time(const void *a, const void *b, void *analysis)
{
    const struct gp_operator_kernel *x = a, *y = b;
    return GP_THEN(GP_ORDER(y->ns, x->ns), GP_ORDER(gp_kernel_row_of(analysis, x->type->id)->id,
                                                    gp_kernel_row_of(analysis, y->type->id)->id));
}

static int order_of_groups(const struct gp_operator_row *x, const struct gp_operator_row *y)
{
    return GP_THEN(GP_THEN(gp_order_texts(x->name, y->name), GP_ORDER(x->pass, y->pass)),
                   gp_order_sites(x->site, y->site));
}

static int order_of_inputs(const struct gp_operator_row *x, const struct gp_operator_row *y)
{
    return GP_THEN(gp_order_texts(x->input_shapes, y->input_shapes),
                   gp_order_texts(x->types, y->types));
}

static int by_time(const void *a, const void *b)
{
    const struct gp_operator_row *x = *(struct gp_operator_row *const *)a,
                                 *y = *(struct gp_operator_row *const *)b;
    return GP_THEN(GP_THEN(GP_ORDER(y->gpu_ns, x->gpu_ns), order_of_groups(x, y)),
                   GP_THEN(gp_order_texts(x->module, y->module), order_of_inputs(x, y)));
}

static int by_group(const void *a, const void *b)
{
    const struct gp_operator_row *x = *(struct gp_operator_row *const *)a,
                                 *y = *(struct gp_operator_row *const *)b;
    return GP_THEN(GP_THEN(order_of_groups(x, y), order_of_inputs(x, y)), by_time(a, b));
}

static int inputs_by_time(const void *a, const void *b)
{
    const struct gp_operator_inputs *x = a, *y = b;
    return GP_THEN(GP_ORDER(y->gpu_ns, x->gpu_ns), order_of_inputs(x->largest, y->largest));
}

static void list_inputs(struct gp_operator_group *group)
{
    struct gp_operator_inputs *inputs = NULL;
    GP_EACH (each, group->rows) {
        const struct gp_operator_row *row = *each;
        if (!inputs || order_of_inputs(inputs->largest, row))
            *(inputs = GP_ADD(group->inputs)) =
                (struct gp_operator_inputs){row->input_shapes, row->dtype, .largest = row};
        inputs->count += row->count;
        inputs->gpu_ns += row->gpu_ns;
        inputs->modules += row->module != NULL;
    }
    GP_SORT(group->inputs, inputs_by_time);
}

static int groups_by_time(const void *a, const void *b)
{
    const struct gp_operator_group *x = *(struct gp_operator_group *const *)a,
                                   *y = *(struct gp_operator_group *const *)b;
    return GP_THEN(GP_ORDER(y->gpu_ns, x->gpu_ns), order_of_groups(*x->rows.items, *y->rows.items));
}

static void make_groups(struct gp_analysis *analysis)
{
    gp_operator_rows rows = {0};
    GP_EACH (row, analysis->operators)
        *GP_ADD(rows) = *row;
    GP_SORT(rows, by_group);
    gp_pool_keep(&analysis->pool, rows.items);
    struct gp_operator_group *group = NULL;
    GP_EACH (each, rows) {
        const struct gp_operator_row *row = *each;
        const char *class =
            row->module_node ? gp_text(analysis->job, row->module_node->module_class) : NULL;
        if (!group || order_of_groups(*group->rows.items, row)) {
            group = *GP_ADD(analysis->operator_groups) = GP_NEW(struct gp_operator_group);
            *group =
                (struct gp_operator_group){row->name, row->pass, row->site, class, .rows = {each}};
        }
        group->module_class = group->module_class == class ? class : NULL;
        group->count += row->count;
        group->gpu_ns += row->gpu_ns;
        group->elapsed_ns += row->elapsed_ns;
        group->share = gp_ratio(group->gpu_ns, analysis->source_ns);
        group->rows.count++;
    }
    GP_EACH (each, analysis->operator_groups) {
        list_inputs(*each);
        gp_pool_keep(&analysis->pool, (*each)->inputs.items);
    }
    GP_SORT(analysis->operator_groups, groups_by_time);
    GP_KEEP_TABLE(analysis, gp_operator_group, analysis->operator_groups);
}

gp_operator_rows gp_operators_of(struct gp_analysis *analysis, gp_source_times times)
{
    gp_operator_rows rows = {0};
    struct keyed_row *table = NULL;
    GP_EACH (time, times)
        if ((*time)->key.node->use.name && (*time)->ns)
            add_time(row_of(analysis->job, &table, &rows, (*time)->key.node), *time);
    HASH_CLEAR(hh, table);
    GP_EACH (each, rows) {
        struct gp_operator_row *row = *each;
        GP_SORT_WITH(row->kernels, kernels_by_time, analysis);
        gp_pool_keep(&analysis->pool, row->kernels.items);
        gp_pool_keep(&analysis->pool, row->times.items);
    }
    return rows;
}

void gp_operators_join(struct gp_analysis *analysis, gp_source_times times)
{
    analysis->operators = gp_operators_of(analysis, times);
    GP_EACH (each, analysis->operators) {
        struct gp_operator_row *row = *each;
        row->module =
            row->module_node ? analysis->modules_by_node.items[row->module_node->id.n]->path : NULL;
        row->share = gp_ratio(row->gpu_ns, analysis->source_ns);
    }
    GP_SORT(analysis->operators, by_time);
    GP_KEEP_TABLE(analysis, gp_operator_row, analysis->operators);
    make_groups(analysis);
}
