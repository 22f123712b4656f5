/* The table of kernels: one row for each name and launch shape. */
#include "analysis/pass.h"

#include "analysis/bounds.h"
#include "base/names.h"

#include <strings.h>

enum { MAX_ROWS = 50000 };

struct gp_kernel_entry {
    struct {
        struct gp_shape shape;
        uint64_t model;
    } key;
    struct gp_kernel_row *row;
    UT_hash_handle hh;
};

static struct gp_kernel_row *new_row(struct gp_pass *pass, const struct gp_device_use *device,
                                     const struct gp_shape *shape)
{
    struct gp_kernel_row *row = *GP_ADD(pass->analysis->kernels) = GP_NEW(struct gp_kernel_row);
    row->shape = *shape;
    row->device = device;
    row->full_name = gp_name_demangle(gp_text(pass->analysis, shape->name), true);
    char *plain =
        gp_name_demangle(shape->name ? gp_text(pass->analysis, shape->name) : "(no name)", false);
    row->name = gp_name_shorten(plain);
    free(plain);
    row->communicates = !strncasecmp(row->name, "nccl", 4);
    row->occupancy = gp_occupancy_of(&device->limits, shape);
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
    struct gp_analysis *analysis = pass->analysis;
    const struct gp_shape *shape = gp_catalog_get(analysis->catalog, GP_KIND_shape, id);
    struct gp_kernel_entry wanted = {.key = {*shape, device->use->limits.name}}, *entry;
    /* These are the driver's answers, not the launch's shape. */
    wanted.key.shape.shared_executed = wanted.key.shape.max_clusters =
        wanted.key.shape.local_total = 0;
    HASH_FIND(hh, pass->kernel_entries, &wanted.key, sizeof wanted.key, entry);
    if (!entry && analysis->kernels.count >= MAX_ROWS) {
        analysis->trust.past_limits++;
        memset(&wanted.key, 0, sizeof wanted.key);
        wanted.key.shape.name =
            gp_catalog_add_text(analysis->catalog, GP_OVERFLOW_TEXT, strlen(GP_OVERFLOW_TEXT));
        shape = &wanted.key.shape;
        HASH_FIND(hh, pass->kernel_entries, &wanted.key, sizeof wanted.key, entry);
    }
    if (!entry) {
        *(entry = GP_NEW(struct gp_kernel_entry)) = wanted;
        entry->row = new_row(pass, device->use, shape);
        entry->row->local_bytes = local_bytes_of(device->use, shape, kernel->start);
        HASH_ADD(hh, pass->kernel_entries, key, sizeof entry->key, entry);
    }
    return *slot = entry->row;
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

void gp_kernels_end(struct gp_pass *pass)
{
    struct gp_analysis *analysis = pass->analysis;
    GP_HASH_FREE(pass->kernel_entries);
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
        analysis->kernel_ns += (*row)->steady_ns;
        gp_samples_conclude(*row);
    }
    gp_bounds_conclude(analysis);
}
