/* The table of kernels: one row for each name and launch shape. */
#include "analysis/pass.h"

#include "analysis/bounds.h"
#include "base/names.h"

enum { MAX_ROWS = 50000 };

static struct gp_kernel_row *find(const struct gp_analysis *analysis,
                                  const struct gp_kernel_key *key)
{
    struct gp_kernel_row *row;
    HASH_FIND(hh, analysis->index.kernels, key, sizeof *key, row);
    return row;
}

static struct gp_kernel_key overflow_key(const struct gp_analysis *analysis)
{
    return (struct gp_kernel_key){
        {gp_catalog_add_text(analysis->catalog, GP_OVERFLOW_TEXT, strlen(GP_OVERFLOW_TEXT))}};
}

/* The row with the key of `model`, which it is made from if there is none. */
static struct gp_kernel_row *row_like(struct gp_analysis *analysis,
                                      const struct gp_kernel_row *model)
{
    struct gp_kernel_key key = model->key;
    struct gp_kernel_row *row = find(analysis, &key);
    bool overflows = !row && analysis->kernels.count >= MAX_ROWS;
    if (overflows) {
        analysis->trust.past_limits++;
        key = overflow_key(analysis);
        row = find(analysis, &key);
    }
    if (row)
        return row;
    row = *GP_ADD(analysis->kernels) = GP_NEW(struct gp_kernel_row);
    row->key = key;
    row->shape = overflows ? key.shape : model->shape;
    row->device = model->device;
    row->local_bytes = overflows ? 0 : model->local_bytes;
    row->communicates =
        gp_name_communicates(gp_catalog_raw_text(analysis->catalog, key.shape.name));
    HASH_ADD(hh, analysis->index.kernels, key, sizeof key, row);
    return row;
}

/* CUPTI says 0 for a thread's local memory, but the total that it reserves grows by that much for
 * every thread that the GPU can hold. The total without any rises as modules are loaded, and never
 * falls, so it is no more than the least that any later kernel had. */
static uint64_t local_bytes_of(const struct gp_device_use *device, const struct gp_shape *shape,
                               uint64_t time)
{
    uint64_t threads = device->limits.sms * device->limits.threads_per_sm,
             least = shape->local_total;
    GP_EACH (total, device->process->local_totals)
        if (total->last >= time)
            least = GP_MIN(least, total->bytes);
    uint64_t derived = threads ? (shape->local_total - least) / threads : 0;
    return GP_MAX(derived, shape->local_per_thread);
}

struct gp_kernel_row *gp_kernels_row(struct gp_pass *pass, struct gp_device_state *device,
                                     const struct gp_kernel *kernel)
{
    uint64_t id = kernel->shape;
    struct gp_kernel_row **slot = GP_AT(device->row_of_shape, id);
    if (*slot)
        return *slot;
    const struct gp_shape *shape = gp_catalog_get(pass->analysis->catalog, GP_KIND_shape, id);
    struct gp_kernel_row model = {{*shape, device->use->limits.name},
                                  .shape = *shape,
                                  .device = device->use,
                                  .local_bytes = local_bytes_of(device->use, shape, kernel->start)};
    /* These are the driver's answers, not the launch's shape. */
    model.key.shape.shared_executed = model.key.shape.max_clusters = model.key.shape.local_total =
        0;
    struct gp_kernel_row *row = *slot = row_like(pass->analysis, &model);
    if (pass->finished && !(row->merged = find(pass->finished, &row->key))) {
        struct gp_kernel_key key = overflow_key(pass->finished);
        row->merged = find(pass->finished, &key);
    }
    return row;
}

void gp_kernels_fold(struct gp_analysis *whole, struct gp_analysis *part)
{
    GP_EACH (each, part->kernels) {
        struct gp_kernel_row *more = *each, *row = more->merged = row_like(whole, more);
        gp_distribution_absorb(&row->durations, &more->durations);
        gp_samples_fold(row, more);
        if (!row->steady_count && more->example.process)
            row->example = more->example;
        row->steady_ns += more->steady_ns;
        row->steady_count += more->steady_count;
        row->graph_launches += more->graph_launches;
        row->place = row->place ? row->place : more->place;
        row->device = row->device->samples ? row->device : more->device;
        row->on_shared_device |= more->on_shared_device;
        row->warps_unsound |= more->warps_unsound;
    }
}

static void describe(const struct gp_analysis *analysis, struct gp_kernel_row *row)
{
    const char *name = gp_text(analysis, row->shape.name);
    char *plain = gp_name_demangle(*name ? name : "(no name)", false);
    row->full_name = gp_name_demangle(name, true);
    row->name = gp_name_shorten(plain);
    row->occupancy = gp_occupancy_of(&row->device->limits, &row->shape);
    free(plain);
}

static int by_names(const void *a, const void *b)
{
    const struct gp_kernel_row *x = *(struct gp_kernel_row *const *)a,
                               *y = *(struct gp_kernel_row *const *)b;
    int order = strcmp(x->name, y->name);
    return order ? order : strcmp(x->full_name, y->full_name);
}

static int by_time(const void *a, const void *b)
{
    const struct gp_kernel_row *x = *(struct gp_kernel_row *const *)a,
                               *y = *(struct gp_kernel_row *const *)b;
    return x->durations.total != y->durations.total
               ? GP_ORDER(y->durations.total, x->durations.total)
               : by_names(a, b);
}

/* Where shortening made different kernels alike, each gains the word that tells it from its
 * neighbour; and a number, where more than two share a name. */
static void tell_apart(struct gp_kernel_row **rows, size_t count)
{
    size_t kinds = 1;
    for (size_t i = 1; i < count; i++)
        kinds += strcmp(rows[i - 1]->full_name, rows[i]->full_name) != 0;
    for (size_t first = 0, end = 0, kind = 1; kinds > 1 && first < count; first = end, kind++) {
        while (end < count && !strcmp(rows[first]->full_name, rows[end]->full_name))
            end++;
        char *word =
            gp_name_difference(rows[first]->full_name, rows[first ? first - 1 : end]->full_name);
        for (size_t i = first; i < end; i++)
            gp_append(&rows[i]->name, kinds > 2 || !*word ? " [%s #%zu]" : " [%s]", word, kind);
        free(word);
    }
}

void gp_kernels_end(struct gp_analysis *analysis)
{
    GP_EACH (row, analysis->kernels)
        describe(analysis, *row);
    GP_SORT(analysis->kernels, by_names);
    struct gp_kernel_row **rows = analysis->kernels.items;
    for (size_t first = 0, end = 0; first < analysis->kernels.count; first = end) {
        while (end < analysis->kernels.count && !strcmp(rows[first]->name, rows[end]->name))
            end++;
        tell_apart(rows + first, end - first);
    }
    GP_SORT(analysis->kernels, by_time);

    uint64_t steady = 0;
    GP_EACH (row, analysis->kernels)
        steady += (*row)->steady_ns;
    GP_EACH (row, analysis->kernels) {
        (*row)->steady_ns = steady ? (*row)->steady_ns : (*row)->durations.total;
        (*row)->steady_count = steady ? (*row)->steady_count : (*row)->durations.count;
        (*row)->index = (size_t)(row - analysis->kernels.items);
        analysis->kernel_ns += (*row)->steady_ns;
        gp_samples_conclude(*row);
    }
    gp_bounds_conclude(analysis);
}
