#include "tables/tensors.h"

#include "base/names/module_paths.h"

static void add(struct gp_tensor_sum *sum, const struct gp_tensor_sum *more)
{
    sum->bytes += more->bytes;
    sum->count += more->count;
    for (enum gp_tensor_kind kind = 0; kind < GP_TENSOR_KINDS; kind++)
        sum->kinds.of[kind] += more->kinds.of[kind];
    for (enum gp_tensor_kind kind = 0; kind < GP_TENSOR_KINDS; kind++)
        sum->kind = sum->kinds.of[kind] > sum->kinds.of[sum->kind] ? kind : sum->kind;
}

static struct gp_tensor_sum sum_of(const struct gp_live_tensors *live)
{
    struct gp_tensor_sum sum = {live->bytes, live->count, live->origin.kind};
    sum.kinds.of[sum.kind] = live->bytes;
    return sum;
}

static int by_line(const void *a, const void *b)
{
    const struct gp_tensor_line *x = a, *y = b;
    if (x->site && y->site)
        return strcmp(x->site->text, y->site->text)
                   ?: strcmp(x->site->file ?: "", y->site->file ?: "");
    return x->site || y->site ? !x->site - !y->site
                              : (x->sum.kind != GP_GRADIENTS) - (y->sum.kind != GP_GRADIENTS);
}

static int largest_line_first(const void *a, const void *b)
{
    const struct gp_tensor_line *x = a, *y = b;
    return x->sum.bytes != y->sum.bytes ? GP_ORDER(y->sum.bytes, x->sum.bytes) : by_line(a, b);
}

static void sum_lines(const struct gp_job *job, struct gp_tensor_moment *moment)
{
    gp_tensor_line_list each = {0};
    GP_EACH (live, moment->live) {
        const struct gp_node *module = live->origin.module;
        *GP_ADD(each) = (struct gp_tensor_line){
            live->origin.site, module ? gp_text(job, module->module_class) : NULL, sum_of(live)};
    }
    GP_SORT(each, by_line);
    GP_EACH (line, each) {
        if (line == each.items || by_line(line - 1, line))
            *GP_ADD(moment->lines) = (struct gp_tensor_line){line->site, line->module_class};
        struct gp_tensor_line *row = &moment->lines.items[moment->lines.count - 1];
        row->module_class = row->module_class == line->module_class ? row->module_class : NULL;
        add(&row->sum, &line->sum);
    }
    free(each.items);
    GP_SORT(moment->lines, largest_line_first);
}

static int by_module(const void *a, const void *b)
{
    const struct gp_tensor_module *x = a, *y = b;
    int order = strverscmp(x->path, y->path);
    return order ? order : strcmp(x->class, y->class);
}

static int largest_module_first(const void *a, const void *b)
{
    const struct gp_tensor_module *x = a, *y = b;
    return x->sum.bytes != y->sum.bytes ? GP_ORDER(y->sum.bytes, x->sum.bytes) : by_module(a, b);
}

/* A module under the name that it shares with those that it is to be added to. */
struct member {
    struct gp_tensor_module row;
    const char *own_path;
};

typedef GP_LIST(struct member) members;

/* Frees `all`. */
static gp_tensor_module_list merge_alike(members all)
{
    gp_tensor_module_list merged = {0};
    GP_SORT(all, by_module);
    for (size_t first = 0, next = 0; first < all.count; first = next) {
        const struct member *head = &all.items[first];
        struct gp_tensor_module *row = GP_ADD(merged);
        for (; next < all.count && !by_module(head, &all.items[next]); next++)
            add(&row->sum, &all.items[next].row.sum);
        row->modules = head->own_path ? next - first : 1;
        row->path =
            gp_format("%s", head->own_path && row->modules == 1 ? head->own_path : head->row.path);
        row->class = head->row.class;
    }
    GP_EACH (member, all)
        free(member->row.path);
    free(all.items);
    GP_SORT(merged, largest_module_first);
    return merged;
}

static void sum_modules(const struct gp_job *job, struct gp_tensor_moment *moment)
{
    members origins = {0}, modules = {0};
    GP_EACH (live, moment->live) {
        const struct gp_node *module = live->origin.module;
        if (module)
            GP_ADD(origins)->row = (struct gp_tensor_module){
                gp_module_path(job, module), gp_text(job, module->module_class), 1, sum_of(live)};
    }
    moment->modules = merge_alike(origins);
    GP_EACH (module, moment->modules)
        *GP_ADD(modules) = (struct member){
            {gp_path_without_numbers(module->path), module->class, 1, module->sum}, module->path};
    moment->module_groups = merge_alike(modules);
}

void gp_tensor_moment_sum(const struct gp_job *job, struct gp_tensor_moment *moment)
{
    GP_EACH (live, moment->live)
        moment->kinds.of[live->origin.kind] += live->bytes;
    sum_lines(job, moment);
    sum_modules(job, moment);
}

void gp_tensor_moment_free(struct gp_tensor_moment *moment)
{
    GP_EACH (module, moment->modules)
        free(module->path);
    GP_EACH (group, moment->module_groups)
        free(group->path);
    free(moment->modules.items);
    free(moment->module_groups.items);
    free(moment->lines.items);
    free(moment->live.items);
}

const char *gp_tensor_line_words(const struct gp_tensor_line *line)
{
    return line->site                       ? line->site->text
           : line->sum.kind == GP_GRADIENTS ? "(the backward pass)"
                                            : "(no line, as for small tensors)";
}

char *gp_tensor_kinds_words(const struct gp_tensor_moment *moment)
{
    struct gp_bytes_by_kind left = moment->kinds;
    char *text = NULL;
    for (int rank = 0; rank < GP_TENSOR_KINDS; rank++) {
        enum gp_tensor_kind most = 0;
        for (enum gp_tensor_kind kind = 0; kind < GP_TENSOR_KINDS; kind++)
            most = left.of[kind] > left.of[most] ? kind : most;
        if (left.of[most])
            gp_append(&text, "%s%s %s (%s)", text ? ", " : "", gp_tensor_kind_words[most],
                      GP_SIZE(left.of[most]),
                      GP_SHARE(gp_ratio(left.of[most], moment->allocated_bytes)));
        left.of[most] = 0;
    }
    return text ? text : gp_format("none");
}

char *gp_tensor_failure_words(const struct gp_tensor_memory *tensors)
{
    const struct gp_tensor_failure *failure = &tensors->at_failure;
    const struct gp_tensor_moment *moment = &failure->moment;
    char *text = gp_format("A tensor of %s did not fit%s%s. ", GP_SIZE(failure->requested_bytes),
                           failure->site ? " at " : "", failure->site ? failure->site->text : "");
    gp_append(
        &text,
        "Tensors took %s of the %s that PyTorch had reserved, and %s of GPU memory was free. ",
        GP_SIZE(moment->allocated_bytes), GP_SIZE(moment->reserved_bytes),
        GP_SIZE(failure->device_free_bytes));
    if (failure->shortage == GP_SHORTAGE_FRAGMENTED)
        gp_append(&text,
                  "So the memory was fragmented: %s was reserved and unused, but no free block was "
                  "large enough.",
                  GP_SIZE(moment->reserved_bytes - moment->allocated_bytes));
    else if (failure->at_limit)
        gp_append(&text, "So the program reached its own limit (per_process_memory_fraction).");
    else
        gp_append(&text, "So GPU memory was full, and fragmentation is not the cause.");
    return text;
}
