#include "analysis/results.h"

const char *const gp_basis_names[] = {NULL, "measured", "computed", "declared", "inferred"};
const char *const gp_bound_names[] = {"unknown",  "compute", "memory-bandwidth",
                                      "balanced", "latency", "communication"};
const char *const gp_class_names[] = {"unknown",          "overhead",        "host",
                                      "transfer",         "communication",   "compute",
                                      "memory-bandwidth", "memory-capacity", "latency"};
const char *const gp_copy_names[] = {
    "copy", "host to device", "device to host", "device to device", "peer to peer", "host to host",
    "fill"};

const struct gp_label_pair gp_part_names[] = {
    {"compute", "kernels"},
    {"communication", "exposed communication"},
    {"copies", "exposed copies"},
    {"launch", "launch overhead"},
    {"sync", "host in a sync or blocking copy"},
    {"allocation", "allocation and free"},
    {"loading", "module loading and JIT"},
    {"host", "host computation"},
    {"blocked", "host blocked in the OS"},
    {"profiler", "the profiler"},
    {"queued", "queued work not starting"},
    {"unknown", "no launch on record"},
    {"unobserved", "not observed"},
};

const struct gp_label_pair gp_occupancy_flag_names[] = {
    {"few-blocks", "too few blocks"},
    {"small-blocks", "blocks too small"},
    {"registers", "held down by registers"},
    {"shared-memory", "held down by shared memory"},
    {"tail-wave", "a tail wave"},
    {"underachieved", "achieved far under theoretical"},
    {"local-memory", "local memory or register spills"},
};

uint64_t gp_split_sum(const struct gp_split *split, int first, int end)
{
    uint64_t sum = 0;
    for (int part = first; part < end; part++)
        sum += split->parts[part];
    return sum;
}

enum gp_cost gp_split_largest(const struct gp_split *split, int first, int end)
{
    int largest = first;
    for (int part = first; part < end; part++)
        if (split->parts[part] > split->parts[largest])
            largest = part;
    return (enum gp_cost)largest;
}

const char *gp_text(const struct gp_analysis *analysis, uint64_t id)
{
    return gp_catalog_text(analysis->catalog, id);
}

const char *gp_process_meta(const struct gp_analysis *analysis, const struct gp_process *process,
                            const char *key)
{
    GP_EACH (meta, process->meta)
        if (!strcmp(gp_text(analysis, meta->key), key))
            return gp_text(analysis, meta->value);
    return NULL;
}

const char *gp_process_notice(const struct gp_analysis *analysis, const struct gp_process *process,
                              const char *topic)
{
    GP_EACH (notice, process->notices)
        if (notice->text && !strcmp(gp_text(analysis, notice->topic), topic))
            return gp_text(analysis, notice->text);
    return NULL;
}

char *gp_range_name(const struct gp_analysis *analysis, uint64_t domain, uint64_t name)
{
    return gp_format("%s%s%s", gp_text(analysis, domain), domain ? ":" : "",
                     name ? gp_text(analysis, name) : "(no name)");
}

char *gp_region_path(const struct gp_analysis *analysis, const struct gp_region *region)
{
    char *path = region->parent ? gp_region_path(analysis, region->parent) : NULL;
    char *name = gp_range_name(analysis, region->domain, region->name);
    gp_append(&path, "%s%s", path ? "/" : "", name);
    free(name);
    return path;
}

uint64_t gp_steady_span(const struct gp_analysis *analysis)
{
    return analysis->devices.count ? GP_OBSERVED(&analysis->steady) / analysis->devices.count : 0;
}

struct gp_split gp_place_idle(const struct gp_place *place)
{
    struct gp_split split = {0};
    for (int part = GP_FIRST_IDLE; part < GP_IDLE_END; part++)
        split.parts[part] = place->costs[part].ns;
    return split;
}

struct gp_split gp_step_excess(const struct gp_steps *steps, const struct gp_step *step)
{
    struct gp_split excess = step->split;
    for (int part = 0; part < GP_PART_COUNT; part++)
        excess.parts[part] -=
            GP_MIN(excess.parts[part], steps->total.parts[part] / steps->times.count);
    return excess;
}
