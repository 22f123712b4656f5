#include "model/attribution/labels.h"

#include "base/names/module_paths.h"
#include "base/text.h"

enum { MAX_MODULE_DEPTH = 128 };

const struct gp_node *gp_label_node(struct gp_tracker *tracker, struct gp_label_parts parts)
{
    const struct gp_node *node = gp_context_call(
        &tracker->tree, parts.module ? parts.module : tracker->root, parts.site, parts.python);
    return parts.use.name || parts.use.pass ? gp_context_operator(&tracker->tree, node, parts.use)
                                            : node;
}

static const struct gp_node *module_around(const struct gp_node *a, const struct gp_node *b)
{
    while (a && b && a != b) {
        if (a->depth >= b->depth)
            a = gp_outer_module(a);
        else
            b = gp_outer_module(b);
    }
    return a == b ? a : NULL;
}

/* Of two modules at one depth. `outer` is what their callers have in common. */
static const struct gp_node *either_within(struct gp_tracker *tracker, const struct gp_node *outer,
                                           const struct gp_node *a, const struct gp_node *b)
{
    if ((outer ? outer->depth + 1 : 0) != a->depth || a->module_class != b->module_class)
        return outer;
    struct gp_catalog *catalog = tracker->job->catalog;
    char *path = gp_path_in_common(gp_catalog_raw_text(catalog, a->module_path),
                                   gp_catalog_raw_text(catalog, b->module_path));
    if (!path)
        return outer;
    uint32_t text = gp_catalog_add_text(catalog, path, strlen(path));
    free(path);
    return gp_context_module(&tracker->tree, outer ? outer : tracker->root, a->module_class, text)
        ->module;
}

/* As module_around(), but it goes on into modules that differ only in their numbers. */
static const struct gp_node *either_module(struct gp_tracker *tracker, const struct gp_node *a,
                                           const struct gp_node *b)
{
    if (!a || !b || a == b)
        return a == b ? a : NULL;
    if (a->depth != b->depth)
        return a->depth > b->depth ? either_module(tracker, gp_outer_module(a), b)
                                   : either_module(tracker, a, gp_outer_module(b));
    struct gp_module_pair *known =
        &tracker->module_pairs[((size_t)a->id.n * 401 + b->id.n) % GP_COUNT(tracker->module_pairs)];
    if (known->a != a || known->b != b) {
        const struct gp_node *outer =
            either_module(tracker, gp_outer_module(a), gp_outer_module(b));
        *known = (struct gp_module_pair){a, b, either_within(tracker, outer, a, b)};
    }
    return known->either;
}

static const struct gp_node *shared_in(struct gp_tracker *tracker, const struct gp_node *module,
                                       const struct gp_node *a, const struct gp_node *b)
{
    struct gp_label_parts parts = {module};
    if (a->site == b->site) {
        parts.site = a->site;
        parts.python = a->python == b->python ? a->python : 0;
    }
    if (a->use.name == b->use.name) {
        parts.use.name = a->use.name;
        parts.use.shapes = a->use.shapes == b->use.shapes ? a->use.shapes : 0;
        parts.use.types = a->use.types == b->use.types ? a->use.types : 0;
    }
    parts.use.pass = a->use.pass == b->use.pass ? a->use.pass : GP_OTHER_PASS;
    parts.use.recomputed = a->use.recomputed & b->use.recomputed;
    return gp_label_node(tracker, parts);
}

const struct gp_node *gp_label_in_common(struct gp_tracker *tracker, const struct gp_node *a,
                                         const struct gp_node *b)
{
    if (!a || !b || a == b)
        return a ? a : b;
    return shared_in(tracker, either_module(tracker, a->module, b->module), a, b);
}

const struct gp_node *gp_label_between(struct gp_tracker *tracker, const struct gp_node *before,
                                       const struct gp_node *after)
{
    return before == after
               ? before
               : shared_in(tracker, module_around(before->module, after->module), before, after);
}

static const struct gp_node *any_layer(struct gp_tracker *tracker, const struct gp_node *module)
{
    if (!module)
        return tracker->root;
    struct gp_catalog *catalog = tracker->job->catalog;
    char *path = gp_path_without_numbers(gp_catalog_raw_text(catalog, module->module_path));
    uint32_t text = gp_catalog_add_text(catalog, path, strlen(path));
    free(path);
    return gp_context_module(&tracker->tree, any_layer(tracker, gp_outer_module(module)),
                             module->module_class, text);
}

const struct gp_node *gp_label_in_any_layer(struct gp_tracker *tracker, const struct gp_node *node)
{
    struct gp_label_parts parts = gp_label_parts_of(node);
    parts.module = any_layer(tracker, node->module)->module;
    return gp_label_node(tracker, parts);
}

static bool holds(const struct gp_job *job, const struct gp_node *module, const char *path)
{
    const char *own = gp_text(job, module->module_path);
    return *own ? gp_text_starts(path, own) && path[strlen(own)] == '.' : !gp_outer_module(module);
}

static const struct gp_node *moved_into(struct gp_tracker *tracker, const struct gp_node *module,
                                        const struct gp_node *outer)
{
    return module ? gp_context_module(&tracker->tree,
                                      moved_into(tracker, gp_outer_module(module), outer),
                                      module->module_class, module->module_path)
                  : outer;
}

const struct gp_node *gp_label_within(struct gp_tracker *tracker, const struct gp_node *place,
                                      const struct gp_node *forward)
{
    const struct gp_node *part = place->module, *outer = forward->module;
    while (part && gp_outer_module(part))
        part = gp_outer_module(part);
    if (!part || !part->module_path)
        return place;
    while (outer && !holds(tracker->job, outer, gp_text(tracker->job, part->module_path)))
        outer = gp_outer_module(outer);
    if (!outer)
        return place;
    struct gp_label_parts parts = gp_label_parts_of(place);
    parts.module = moved_into(tracker, place->module, outer)->module;
    return gp_label_node(tracker, parts);
}

const struct gp_node *gp_label_module(struct gp_tracker *tracker, uint64_t frame)
{
    const struct gp_site *frames[MAX_MODULE_DEPTH];
    size_t count = 0;
    for (; frame && count < MAX_MODULE_DEPTH; frame = frames[count++]->caller)
        frames[count] = gp_catalog_get(tracker->job->catalog, GP_KIND_site, frame);
    const struct gp_node *node = tracker->root;
    while (count--)
        node =
            gp_context_module(&tracker->tree, node, frames[count]->function, frames[count]->file);
    return node->module;
}
