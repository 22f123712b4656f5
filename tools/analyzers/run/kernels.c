/* Kernels' durations, names and call sites: for each name and launch shape, and for each name. */
#include "tables/kernels/kernels.h"
#include "analyzers/analyzer.h"
#include "base/names/kernel_traits.h"
#include "base/names/names.h"

enum { SITES_SHOWN = 5 };

/* Demangling is slow, so it is done once for all the shapes of a kernel. */
struct names {
    char *full, *brief;
    enum gp_family family;
    unsigned traits;
    struct gp_kernel_group *group; /* different mangled names can have one full name */
};

struct kernels {
    const struct gp_job *job;
    GP_INDEXED(struct gp_kernel_row) by_type;
    GP_INDEXED(struct names) names;
    gp_kernel_groups groups;
};

static void *create(const struct gp_job *job)
{
    struct kernels *kernels = GP_NEW(struct kernels);
    kernels->job = job;
    return kernels;
}

/* CUPTI says 0 for a thread's local memory, but the total that it reserves grows by that much for
 * every thread that the GPU can hold. The total without any rises as modules are loaded, and never
 * falls, so it is no more than the least that any later kernel had. */
static uint64_t local_bytes_of(const struct gp_gpu *gpu, const struct gp_shape *shape,
                               uint64_t time)
{
    uint64_t threads = gpu->limits.sms * gpu->limits.threads_per_sm, least = shape->local_total;
    GP_EACH (total, gpu->process->local_totals)
        if (total->last >= time)
            least = GP_MIN(least, total->bytes);
    uint64_t derived = threads ? (shape->local_total - least) / threads : 0;
    return GP_MAX(derived, shape->local_per_thread);
}

/* The latest site is kept first, since the next launch most often has it too. */
static void add_site(gp_site_share_list *sites, const struct gp_call_site *site, uint64_t ns)
{
    size_t at = 0;
    while (at < sites->count && sites->items[at].site != site)
        at++;
    if (at == sites->count)
        GP_ADD(*sites)->site = site;
    if (at) {
        struct gp_site_share found = sites->items[at];
        sites->items[at] = sites->items[0];
        sites->items[0] = found;
    }
    sites->items[0].ns += ns;
}

static void add_sites(gp_site_share_list *sites, const gp_site_share_list *more)
{
    GP_EACH (each, *more)
        add_site(sites, each->site, each->ns);
}

static void take(void *state, const struct gp_event *event, const struct gp_stretch *stretch)
{
    (void)stretch;
    struct kernels *kernels = state;
    const struct gp_operation_event *operation = event->operation;
    const struct gp_gpu_operation *work = &operation->work;
    struct gp_kernel_row *row = GP_ROW_AT(kernels->by_type, work->kernel->id.n);
    if (!row->type) {
        row->type = work->kernel;
        row->shape = row->type->stands_for_many ? row->type->key.shape : *operation->shape;
        row->local_bytes = local_bytes_of(operation->stream->gpu, &row->shape, work->start);
    }
    if (work->context->site)
        add_site(&row->sites, work->context->site, work->end - gp_own_start(work));
    if (!gp_is_selected(kernels->job, work->start))
        return;
    gp_distribution_add(&row->durations, work->end - work->start);
    row->early_ns += work->early_ns;
    row->graph_launches += operation->record->graph != 0;
    row->last_launch = (struct gp_example){event->process, work->start, work->end - work->start};
}

static void merge(void *state, void *part)
{
    struct kernels *kernels = state;
    GP_EACH (each, ((struct kernels *)part)->by_type.rows) {
        struct gp_kernel_row *more = *each,
                             *row = GP_ROW_OR_NULL(kernels->by_type, more->type->id.n);
        if (!row) {
            GP_ROW_MOVE(kernels->by_type, more->type->id.n, each);
            continue;
        }
        gp_distribution_absorb(&row->durations, &more->durations);
        row->graph_launches += more->graph_launches;
        row->early_ns += more->early_ns;
        add_sites(&row->sites, &more->sites);
        row->last_launch = more->last_launch.process ? more->last_launch : row->last_launch;
    }
}

static int by_names(const void *a, const void *b)
{
    const struct names *x = *(struct names *const *)a, *y = *(struct names *const *)b;
    int order = strcmp(x->brief, y->brief);
    return order ? order : strcmp(x->full, y->full);
}

/* Where shortening made different kernels alike, each gains the word that tells it from its
 * neighbour; and a number, where more than two share a name. */
static void tell_apart(struct names **names, size_t count)
{
    size_t kinds = 1;
    for (size_t i = 1; i < count; i++)
        kinds += strcmp(names[i - 1]->full, names[i]->full) != 0;
    for (size_t first = 0, end = 0, kind = 1; kinds > 1 && first < count; first = end, kind++) {
        while (end < count && !strcmp(names[first]->full, names[end]->full))
            end++;
        char *word = gp_name_difference(names[first]->full, names[first ? first - 1 : end]->full);
        for (size_t i = first; i < end; i++)
            gp_append(&names[i]->brief, kinds > 2 || !*word ? " [%s #%zu]" : " [%s]", word, kind);
        free(word);
    }
}

/* The names are sorted, so those of one group lie together. */
static void make_groups(struct kernels *kernels)
{
    struct gp_kernel_group *group = NULL;
    GP_EACH (each, kernels->names.rows) {
        struct names *name = *each;
        if (!group || strcmp(group->name, name->full) != 0) {
            group = *GP_ADD(kernels->groups) = GP_NEW(struct gp_kernel_group);
            *group = (struct gp_kernel_group){name->full, name->brief, name->family,
                                              .traits = name->traits};
        }
        name->group = group;
    }
}

static void find_names(struct kernels *kernels)
{
    GP_EACH (row, kernels->by_type.rows) {
        struct names *name = GP_ROW_AT(kernels->names, (*row)->shape.name);
        if (name->full)
            continue;
        const char *mangled = gp_text(kernels->job, (*row)->shape.name);
        name->full = gp_name_demangle(mangled, true);
        char *plain = gp_name_demangle(mangled, false);
        name->brief = gp_name_brief(plain);
        name->family = (*row)->type->family;
        name->traits = (*row)->type->traits;
        free(plain);
    }
    GP_SORT(kernels->names.rows, by_names);
    struct names **names = kernels->names.rows.items;
    for (size_t first = 0, end = 0; first < kernels->names.rows.count; first = end) {
        while (end < kernels->names.rows.count && !strcmp(names[first]->brief, names[end]->brief))
            end++;
        tell_apart(names + first, end - first);
    }
}

static int most_time_first(const void *a, const void *b)
{
    const struct gp_kernel_row *x = *(struct gp_kernel_row *const *)a,
                               *y = *(struct gp_kernel_row *const *)b;
    int order = GP_ORDER(y->own_ns, x->own_ns);
    order = order ? order : strcmp(x->short_name, y->short_name);
    return order ? order : strcmp(x->name, y->name);
}

static int longest_group_first(const void *a, const void *b)
{
    const struct gp_kernel_group *x = *(struct gp_kernel_group *const *)a,
                                 *y = *(struct gp_kernel_group *const *)b;
    int order = GP_ORDER(y->total_ns, x->total_ns);
    return order ? order : GP_ORDER(x->rows.items[0]->id, y->rows.items[0]->id);
}

static int busiest_site_first(const void *a, const void *b)
{
    const struct gp_site_share *x = a, *y = b;
    return x->ns != y->ns ? GP_ORDER(y->ns, x->ns) : strcmp(x->site->key, y->site->key);
}

/* Keeps the sites with the most time, and returns the first of them or NULL. */
static const struct gp_call_site *rank_sites(gp_site_share_list *sites)
{
    uint64_t total = 0;
    GP_EACH (each, *sites)
        total += each->ns;
    GP_SORT(*sites, busiest_site_first);
    sites->count = GP_MIN(sites->count, SITES_SHOWN);
    GP_EACH (each, *sites)
        each->share = gp_ratio(each->ns, total);
    return sites->count ? sites->items[0].site : NULL;
}

static void join_group(struct gp_kernel_group *group, struct gp_kernel_row *row)
{
    row->group = group;
    *GP_ADD(group->rows) = row;
    group->shapes++;
    group->count += row->durations.count;
    group->total_ns += row->own_ns;
    group->early_ns += row->early_ns;
    add_sites(&group->sites, &row->sites);
}

static void finish(void *state, gp_result_tables *tables)
{
    struct kernels *kernels = state;
    find_names(kernels);
    make_groups(kernels);
    GP_EACH (each, kernels->by_type.rows) {
        struct gp_kernel_row *row = *each;
        const struct names *name = kernels->names.by_id.items[row->shape.name];
        row->name = name->full;
        row->short_name = name->brief;
        row->own_ns = row->durations.total - row->early_ns;
        row->shared_bytes = gp_shape_shared(&row->shape);
    }
    GP_SORT(kernels->by_type.rows, most_time_first);
    GP_EACH (each, kernels->by_type.rows) {
        struct gp_kernel_row *row = *each;
        row->id = (uint64_t)(each - kernels->by_type.rows.items);
        join_group(kernels->names.by_id.items[row->shape.name]->group, row);
        row->site = rank_sites(&row->sites);
    }
    GP_EACH (group, kernels->groups)
        (*group)->site = rank_sites(&(*group)->sites);
    GP_SORT(kernels->groups, longest_group_first);
    GP_ADD_TABLE(tables, gp_kernel_row, kernels->by_type.rows);
    GP_ADD_TABLE(tables, gp_kernel_group, kernels->groups);
}

static void destroy(void *state)
{
    struct kernels *kernels = state;
    GP_EACH (row, kernels->by_type.rows) {
        if (!*row)
            continue;
        gp_distribution_free(&(*row)->durations);
        free((*row)->sites.items);
    }
    GP_EACH (group, kernels->groups) {
        free((*group)->rows.items);
        free((*group)->sites.items);
    }
    GP_FREE_ALL(kernels->groups);
    GP_EACH (name, kernels->names.rows) {
        free((*name)->full);
        free((*name)->brief);
    }
    GP_INDEXED_FREE(kernels->by_type);
    GP_INDEXED_FREE(kernels->names);
    free(kernels);
}

const struct gp_analyzer gp_kernels_analyzer = {GP_ON(KERNEL), false,  create, take,
                                                merge,         finish, destroy};
