#include "analysis/sources/modules.h"

#include "analysis/sources/order.h"
#include "base/containers/tree_order.h"
#include "base/names/module_paths.h"
#include "base/text.h"

/* With more of a group's time in no known layer, its largest layer is not known. */
#define MOST_UNPLACED 0.05

typedef GP_INDEXED(struct gp_module_row) modules;

struct keyed_group {
    struct gp_module_group group;
    char *path, *key;
    uint64_t unplaced_ns;
    UT_hash_handle hh;
};

static void name_row(struct gp_module_row *row)
{
    const char *rest = row->caller && gp_text_starts(row->path, row->caller->path)
                           ? row->path + strlen(row->caller->path)
                           : "";
    row->name = (*rest == '.' || *rest == '/') && rest[1] ? rest + 1 : row->path;
}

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
    name_row(row);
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

/* Its caller's group is `outer`. */
static struct keyed_group *group_of(struct gp_analysis *analysis, struct keyed_group **table,
                                    const struct gp_module_row *row,
                                    const struct gp_module_row *outer)
{
    char *key = gp_path_without_numbers(row->path);
    gp_append(&key, "\n%s\n%p", row->class, (const void *)outer);
    struct keyed_group *keyed;
    HASH_FIND_STR(*table, key, keyed);
    if (keyed) {
        free(key);
        return keyed;
    }
    keyed = GP_NEW(struct keyed_group);
    *keyed = (struct keyed_group){
        {{.class = row->class, .depth = row->depth, .caller = outer, .node = row->node}},
        gp_format("%s", row->path),
        key};
    HASH_ADD_KEYPTR(hh, *table, key, strlen(key), keyed);
    *GP_ADD(analysis->module_groups) = &keyed->group;
    return keyed;
}

static void add_to_group(struct keyed_group *keyed, const struct gp_module_row *row)
{
    struct gp_module_group *group = &keyed->group;
    char *path = gp_path_in_common(keyed->path, row->path);
    free(keyed->path);
    keyed->path = path;
    group->sum.gpu_ns += row->gpu_ns;
    group->sum.forward_ns += row->forward_ns;
    group->sum.backward_ns += row->backward_ns;
    group->sum.own_ns += row->own_ns;
    if (gp_path_is_pattern(row->path)) {
        keyed->unplaced_ns += row->gpu_ns;
        return;
    }
    group->modules++;
    if (row->gpu_ns > group->largest_ns) {
        group->largest = row->path;
        group->largest_ns = row->gpu_ns;
    }
}

static void make_groups(struct gp_analysis *analysis)
{
    struct keyed_group *table = NULL;
    GP_EACH (each, analysis->modules) {
        struct gp_module_row *row = *each;
        struct keyed_group *keyed =
            group_of(analysis, &table, row, row->caller ? &row->caller->group->sum : NULL);
        add_to_group(keyed, row);
        row->group = &keyed->group;
    }
    for (struct keyed_group *keyed = table; keyed; keyed = keyed->hh.next) {
        struct gp_module_row *sum = &keyed->group.sum;
        sum->path = gp_pool_keep(&analysis->pool, keyed->path);
        sum->share = gp_ratio(sum->gpu_ns, analysis->source_ns);
        if (gp_ratio(keyed->unplaced_ns, sum->gpu_ns) > MOST_UNPLACED)
            keyed->group.largest = NULL;
        name_row(sum);
        free(keyed->key);
    }
    HASH_CLEAR(hh, table);
    GP_SORT(analysis->module_groups, by_tree); /* a group begins with its sum */
    GP_KEEP_TABLE(analysis, gp_module_group, analysis->module_groups);
}

void gp_modules_join(struct gp_analysis *analysis, gp_source_times times)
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
    make_groups(analysis);
    analysis->modules_by_node =
        (gp_module_rows){gp_pool_keep(&analysis->pool, all.by_id.items), all.by_id.count};
}
