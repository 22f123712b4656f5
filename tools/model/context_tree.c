#include "model/context_tree.h"

#include <pthread.h>

/* From this depth, a range inside others of its name shares the node of the nearest of them. */
enum { DEEP_RECURSION = 64 };

struct key {
    const struct gp_node *parent;
    uint64_t kind, what, domain; /* `what` is a name, a site's id or a Python frame */
};

struct gp_known_node {
    struct key key;
    const struct gp_node *node;
    UT_hash_handle hh;
};

struct gp_context_tree {
    pthread_mutex_t lock;
    struct gp_catalog *catalog;
    uint64_t overflow_name;
    GP_LIST(struct gp_node *) nodes; /* the root first */
    const struct gp_node *root;
    size_t counts[GP_NODE_KINDS]; /* by kind */
    struct gp_known_node *by_key, *by_name;
};

static const struct gp_node *find(const struct gp_known_node *table, const struct key *key)
{
    const struct gp_known_node *known;
    HASH_FIND(hh, table, key, sizeof *key, known);
    return known ? known->node : NULL;
}

static void note(struct gp_known_node **table, const struct key *key, const struct gp_node *node)
{
    struct gp_known_node *known = GP_NEW(struct gp_known_node);
    *known = (struct gp_known_node){*key, node};
    HASH_ADD(hh, *table, key, sizeof *key, known);
}

struct gp_context_tree *gp_context_tree_new(const struct gp_job *job)
{
    struct gp_context_tree *tree = GP_NEW(struct gp_context_tree);
    pthread_mutex_init(&tree->lock, NULL);
    tree->catalog = job->catalog;
    tree->overflow_name =
        gp_catalog_add_text(job->catalog, GP_OVERFLOW_TEXT, strlen(GP_OVERFLOW_TEXT));
    struct gp_node *root = *GP_ADD(tree->nodes) = GP_NEW(struct gp_node);
    tree->root = root->line = root;
    return tree;
}

void gp_context_tree_free(struct gp_context_tree *tree)
{
    GP_HASH_FREE(tree->by_key);
    GP_HASH_FREE(tree->by_name);
    GP_FREE_ALL(tree->nodes);
    free(tree);
}

const struct gp_node *gp_context_root(const struct gp_context_tree *tree)
{
    return tree->root;
}

static void name_range(struct gp_context_tree *tree, struct gp_node *node, const struct key *key)
{
    const struct key name = {.what = key->what, .domain = key->domain};
    const struct gp_node *namesake = find(tree->by_name, &name), *outer = gp_outer_range(node);
    if (!namesake)
        note(&tree->by_name, &name, namesake = node);
    node->range = node;
    node->name = key->what;
    node->domain = key->domain;
    node->name_id = namesake->id;
    node->depth = outer ? outer->depth + 1 : 0;
    for (; outer; outer = gp_outer_range(outer))
        node->recursive |= outer->name_id.n == node->name_id.n;
}

/* Past the limit on regions there is as much room again for the names that are known, so that their
 * totals stay whole. A range always has room for the one child that stands for the rest. */
static bool has_room(const struct gp_context_tree *tree, const struct key *key)
{
    size_t count = tree->counts[key->kind];
    if (key->kind == GP_MODULE_NODE || key->kind == GP_OPERATOR_NODE)
        return count < GP_MAX_SOURCES;
    if (key->kind != GP_RANGE_NODE)
        return count < GP_MAX_LINES_IN_REGIONS;
    if (key->what == tree->overflow_name && !key->domain)
        return true;
    const struct key name = {.what = key->what, .domain = key->domain};
    return key->parent->depth + 1 < GP_MAX_REGION_DEPTH &&
           (count < GP_MAX_REGIONS ||
            (count < 2 * (size_t)GP_MAX_REGIONS && find(tree->by_name, &name)));
}

static void name_module(struct gp_node *node, const struct key *key)
{
    node->depth = node->module ? node->module->depth + 1 : 0;
    node->module = node;
    node->module_class = (uint32_t)key->what;
    node->module_path = (uint32_t)key->domain;
}

static void name_operator(struct gp_node *node, const struct key *key)
{
    node->line = node->parent->line;
    node->site = node->parent->site;
    node->python = node->parent->python;
    node->use = (struct gp_operator_use){(uint32_t)key->what, (uint32_t)(key->domain >> 32),
                                         (uint32_t)key->domain, (uint16_t)(key->what >> 32),
                                         (uint16_t)(key->what >> 48)};
}

static bool calls_module(const struct gp_catalog *catalog, uint64_t python)
{
    for (const struct gp_site *frame; python; python = frame->caller) {
        frame = gp_catalog_get(catalog, GP_KIND_site, python);
        if (strstr(gp_catalog_raw_text(catalog, frame->file), "/torch/nn/modules/"))
            return true;
    }
    return false;
}

static const struct gp_node *add(struct gp_context_tree *tree, const struct key *key,
                                 const struct gp_call_site *site)
{
    struct gp_node *node = GP_NEW(struct gp_node);
    bool is_stack = key->kind == GP_STACK_NODE;
    *node =
        (struct gp_node){(enum gp_node_kind)key->kind, {(uint32_t)tree->nodes.count}, key->parent,
                         key->parent->range,           is_stack ? key->parent : node, site,
                         is_stack ? key->what : 0};
    node->module = key->parent->module;
    node->in_module = key->parent->in_module || key->kind == GP_MODULE_NODE ||
                      calls_module(tree->catalog, node->python);
    if (key->kind == GP_RANGE_NODE)
        name_range(tree, node, key);
    else if (key->kind == GP_MODULE_NODE)
        name_module(node, key);
    else if (key->kind == GP_OPERATOR_NODE)
        name_operator(node, key);
    tree->counts[key->kind]++;
    note(&tree->by_key, key, *GP_ADD(tree->nodes) = node);
    return node;
}

/* NULL if it is new and does not fit. */
static const struct gp_node *child(struct gp_tree_cursor *cursor, struct key key,
                                   const struct gp_call_site *site)
{
    struct gp_context_tree *tree = cursor->tree;
    const struct gp_node *node = find(cursor->known, &key);
    if (node)
        return node;
    pthread_mutex_lock(&tree->lock);
    if (!(node = find(tree->by_key, &key)) && has_room(tree, &key))
        node = add(tree, &key, site);
    pthread_mutex_unlock(&tree->lock);
    if (node)
        note(&cursor->known, &key, node);
    return node;
}

/* Ranges that are pushed and never popped would otherwise use up the depth. */
static const struct gp_node *deep_namesake(const struct gp_node *outer, uint64_t name,
                                           uint64_t domain)
{
    for (; outer->depth >= DEEP_RECURSION; outer = gp_outer_range(outer))
        if (outer->recursive && outer->name == name && outer->domain == domain)
            return outer;
    return NULL;
}

const struct gp_node *gp_context_range(struct gp_tree_cursor *cursor, const struct gp_node *outer,
                                       uint64_t name, uint64_t domain)
{
    const struct gp_context_tree *tree = cursor->tree;
    const struct gp_node *node = deep_namesake(outer, name, domain);
    if (!node && (name != tree->overflow_name || domain))
        node = child(cursor, (struct key){outer, GP_RANGE_NODE, name, domain}, NULL);
    if (node)
        return node;
    if (name != tree->overflow_name || domain)
        gp_limit_met(tree->catalog, outer->depth + 1 < GP_MAX_REGION_DEPTH ? GP_LIMIT_REGIONS
                                                                           : GP_LIMIT_REGION_DEPTH);
    return outer->name == tree->overflow_name && !outer->domain
               ? outer
               : child(cursor, (struct key){outer, GP_RANGE_NODE, tree->overflow_name}, NULL);
}

const struct gp_node *gp_context_call(struct gp_tree_cursor *cursor, const struct gp_node *outer,
                                      const struct gp_call_site *site, uint64_t python)
{
    const struct gp_node *line =
        site ? child(cursor, (struct key){outer, GP_LINE_NODE, site->id.n}, site) : NULL;
    const struct gp_node *stack =
        line && python ? child(cursor, (struct key){line, GP_STACK_NODE, python}, site) : NULL;
    if (site && (!line || (python && !stack)))
        gp_limit_met(cursor->tree->catalog, GP_LIMIT_LINES_IN_REGIONS);
    return stack ? stack : line ? line : outer;
}

static const struct gp_node *child_or_outer(struct gp_tree_cursor *cursor, struct key key)
{
    const struct gp_node *node = child(cursor, key, NULL);
    if (!node)
        gp_limit_met(cursor->tree->catalog, GP_LIMIT_SOURCES);
    return node ? node : key.parent;
}

const struct gp_node *gp_context_module(struct gp_tree_cursor *cursor, const struct gp_node *outer,
                                        uint64_t class, uint64_t path)
{
    return child_or_outer(cursor, (struct key){outer, GP_MODULE_NODE, class, path});
}

const struct gp_node *gp_context_operator(struct gp_tree_cursor *cursor,
                                          const struct gp_node *outer, struct gp_operator_use use)
{
    uint64_t role = (uint64_t)use.recomputed << 16 | use.pass;
    return child_or_outer(cursor, (struct key){outer, GP_OPERATOR_NODE, role << 32 | use.name,
                                               (uint64_t)use.shapes << 32 | use.types});
}

char *gp_module_path(const struct gp_job *job, const struct gp_node *module)
{
    if (!module)
        return NULL;
    if (module->module_path)
        return gp_format("%s", gp_text(job, module->module_path));
    char *path = gp_module_path(job, gp_outer_module(module));
    gp_append(&path, "%s%s", path ? "/" : "", gp_text(job, module->module_class));
    return path;
}

void gp_tree_cursor_free(struct gp_tree_cursor *cursor)
{
    GP_HASH_FREE(cursor->known);
}

char *gp_range_name(const struct gp_job *job, const struct gp_node *range)
{
    return gp_format("%s%s%s", gp_text(job, range->domain), range->domain ? ":" : "",
                     range->name ? gp_text(job, range->name) : "(no name)");
}

char *gp_range_path(const struct gp_job *job, const struct gp_node *range)
{
    if (!range)
        return NULL;
    char *path = gp_range_path(job, gp_outer_range(range)), *name = gp_range_name(job, range);
    gp_append(&path, "%s%s", path ? "/" : "", name);
    free(name);
    return path;
}
