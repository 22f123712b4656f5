#include "analysis/sources/flame.h"

#include "analysis/sources/host_functions.h"
#include "analysis/sources/order.h"
#include "analysis/sources/sources.h"
#include "base/text.h"

enum { MAX_FRAMES = 128 };

const char *const gp_frame_kind_names[] = {"group",  "module", "line", "operator",
                                           "kernel", "copy",   "cause"};

typedef struct gp_flame_frame frame;

struct builder {
    const struct gp_analysis *analysis;
    struct gp_flame flame;
    bool full_names;
    GP_LIST(char) key;
    GP_LIST(frame *) by_node;
};

static frame *child(struct builder *builder, frame *parent, enum gp_frame_kind kind,
                    const char *name)
{
    const uint64_t head[] = {(uintptr_t)parent, kind};
    size_t size = sizeof head + strlen(name) + 1;
    (void)GP_AT(builder->key, size);
    memcpy(builder->key.items, head, sizeof head);
    memcpy(builder->key.items + sizeof head, name, size - sizeof head);
    frame *found;
    HASH_FIND(hh, builder->flame.table, builder->key.items, size, found);
    if (found)
        return found;
    found = gp_allocate(1, sizeof *found + size);
    *found = (frame){found->key + sizeof head, kind, parent && parent->is_idle, parent};
    memcpy(found->key, builder->key.items, size);
    HASH_ADD_KEYPTR(hh, builder->flame.table, found->key, size, found);
    if (parent)
        *GP_ADD(parent->children) = found;
    return found;
}

static frame *child_owning(struct builder *builder, frame *parent, enum gp_frame_kind kind,
                           char *name)
{
    frame *found = child(builder, parent, kind, name);
    free(name);
    return found;
}

static void charge(frame *at, unsigned shade, uint64_t ns, struct gp_example example)
{
    at->own_ns += ns;
    for (; at; at = at->parent) {
        at->ns += ns;
        at->ns_by_shade[shade] += ns;
        if (example.process && ns > at->example_ns) {
            at->example = example;
            at->example_ns = ns;
        }
    }
}

static frame *add_modules(struct builder *builder, frame *at, const struct gp_module_row *module)
{
    if (module->caller)
        at = add_modules(builder, at, module->caller);
    return child_owning(builder, at, GP_FRAME_MODULE,
                        strstr(module->name, module->class)
                            ? gp_format("%s", module->name)
                            : gp_format("%s (%s)", module->name, module->class));
}

/* With a site, only the frames that lead to it, and none of PyTorch's own. */
static frame *add_python(struct builder *builder, frame *at, uint64_t id,
                         const struct gp_call_site *site)
{
    const struct gp_job *job = builder->analysis->job;
    const struct gp_site *frames[MAX_FRAMES];
    size_t count = 0;
    bool past_site = !site;
    GP_EACH_FRAME (each, job->catalog, id, 4 * MAX_FRAMES) {
        if (count == MAX_FRAMES)
            break;
        const char *file = gp_text(job, each->file);
        if (past_site && !gp_text_starts(file, "<frozen ") &&
            !(site && gp_is_file_of_pytorch(file)))
            frames[count++] = each;
        past_site =
            past_site || (site->file && (int)each->line == site->line && !strcmp(file, site->file));
    }
    while (count--)
        at = child_owning(builder, at, GP_FRAME_LINE,
                          gp_format("%s:%d (%s)", basename(gp_text(job, frames[count]->file)),
                                    (int)frames[count]->line,
                                    gp_text(job, frames[count]->function)));
    return at;
}

static frame *frame_of(struct builder *builder, const struct gp_node *node)
{
    frame **known = GP_AT(builder->by_node, node->id.n), *at = builder->flame.root;
    if (*known)
        return *known;
    if (node->use.pass)
        at = child(builder, at, GP_FRAME_GROUP, gp_pass_names[node->use.pass]);
    else if (!node->site && !node->module && !node->use.name)
        at = child(builder, at, GP_FRAME_GROUP, "(no source)");
    if (node->module)
        at = add_modules(builder, at, builder->analysis->modules_by_node.items[node->module->id.n]);
    else if (node->site)
        at = add_python(builder, at, node->python, node->site);
    if (node->site)
        at = child(builder, at, GP_FRAME_LINE, node->site->text);
    if (node->use.name)
        at = child(builder, at, GP_FRAME_OPERATOR, gp_text(builder->analysis->job, node->use.name));
    return *known = at;
}

/* `bound` is its operator's, for a kernel that has none of its own. */
static void add_work(struct builder *builder, const struct gp_source_time *time,
                     enum gp_bound bound)
{
    const struct gp_source_key *key = &time->key;
    frame *at = frame_of(builder, key->node);
    if (key->type) {
        const struct gp_kernel_row *row = gp_kernel_row_of(builder->analysis, key->type->id);
        charge(
            child(builder, at, GP_FRAME_KERNEL, builder->full_names ? row->name : row->short_name),
            row->bound ? row->bound : bound, time->ns, time->first);
    } else if (key->copy_kind < GP_COPY_KINDS) {
        charge(child(builder, at, GP_FRAME_COPY, gp_copy_names[key->copy_kind]),
               GP_FIRST_PART_SHADE + GP_PART_COPIES, time->ns, time->first);
    } else {
        charge(at, bound, time->ns, time->first);
    }
}

static void add_idle(struct builder *builder)
{
    const struct gp_analysis *analysis = builder->analysis;
    const struct gp_split *split = &analysis->steady->split;
    gp_stack_times stacks = GP_ROWS_OF(gp_phase_tables(analysis), gp_stack_time);
    double scales[GP_PART_COUNT];
    gp_sample_scales(analysis, scales);
    for (unsigned cause = GP_FIRST_IDLE; cause < GP_IDLE_END; cause++) {
        uint64_t left = split->parts[cause];
        if (!left)
            continue;
        frame *idle = child(builder, builder->flame.root, GP_FRAME_GROUP, "idle");
        idle->is_idle = true;
        idle = child(builder, idle, GP_FRAME_CAUSE, gp_part_words[cause]);
        GP_EACH (each, stacks) {
            const struct gp_stack_time *stack = *each;
            uint64_t ns = GP_MIN(gp_round_down((double)stack->ns * scales[cause]), left);
            if (stack->key.cause != cause || !ns)
                continue;
            charge(add_python(builder, idle, stack->key.python, NULL), GP_FIRST_PART_SHADE + cause,
                   ns, stack->first);
            left -= ns;
        }
        charge(idle, GP_FIRST_PART_SHADE + cause, left, analysis->costs[cause].example);
    }
}

static int by_time(const void *a, const void *b)
{
    const frame *x = *(frame *const *)a, *y = *(frame *const *)b;
    return GP_THEN(GP_THEN(GP_ORDER(x->is_idle, y->is_idle), GP_ORDER(y->ns, x->ns)),
                   GP_THEN(strcmp(x->name, y->name), GP_ORDER(x->kind, y->kind)));
}

struct gp_flame gp_flame_of(const struct gp_analysis *analysis, bool full_names)
{
    struct builder builder = {analysis, .full_names = full_names};
    builder.flame.root = child(&builder, NULL, GP_FRAME_GROUP, "all");
    GP_EACH (row, analysis->operators)
        GP_EACH (time, (*row)->times)
            add_work(&builder, *time, (*row)->bound);
    gp_source_times times = gp_source_times_of(analysis);
    GP_EACH (time, times)
        if (!(*time)->key.node->use.name && (*time)->ns)
            add_work(&builder, *time, GP_BOUND_UNKNOWN);
    add_idle(&builder);
    for (frame *each = builder.flame.table; each; each = each->hh.next)
        GP_SORT(each->children, by_time);
    free(builder.key.items);
    free(builder.by_node.items);
    return builder.flame;
}

void gp_flame_free(struct gp_flame *flame)
{
    for (frame *each = flame->table; each; each = each->hh.next)
        free(each->children.items);
    GP_HASH_FREE(flame->table);
}
