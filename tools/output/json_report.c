/* The whole analysis as JSON (docs/json.md). Keys are only ever added. */
#include "output/json.h"
#include "output/report.h"
#include "output/trust.h"
#include "rules/advice.h"

#include <math.h>

enum { SCHEMA = 1, MAX_STACK = 128 };

struct writer {
    gp_json json;
    const struct gp_analysis *analysis;
};

static void put_id(const struct writer *w, const char *key, uint64_t id)
{
    gp_json_text(w->json, key, id ? gp_text(w->analysis, id) : NULL);
}

static void put_owned(const struct writer *w, const char *key, char *text)
{
    gp_json_text(w->json, key, text);
    free(text);
}

static void put_moment(const struct writer *w, const char *key, uint64_t time)
{
    gp_json_whole(w->json, key, time - GP_MIN(time, w->analysis->begin));
}

static void put_path(const struct writer *w, const char *key, const struct gp_region *region)
{
    put_owned(w, key, region ? gp_region_path(w->analysis, region) : NULL);
}

static void put_triple(gp_json json, const char *key, const uint64_t *values)
{
    gp_json_array(json, key);
    for (int i = 0; i < 3; i++)
        gp_json_whole(json, NULL, values[i]);
    gp_json_end_array(json);
}

static void put_statistics(gp_json json, const struct gp_distribution *d)
{
    gp_json_whole(json, "count", d->count);
    gp_json_whole(json, "total_ns", d->total);
    gp_json_real(json, "mean_ns", gp_distribution_mean(d));
    gp_json_real(json, "median_ns", gp_distribution_quantile(d, 0.5));
    gp_json_real(json, "p90_ns", gp_distribution_quantile(d, 0.9));
    gp_json_real(json, "p99_ns", gp_distribution_quantile(d, 0.99));
    gp_json_maybe(json, "min_ns", d->count, d->min);
    gp_json_maybe(json, "max_ns", d->count, d->max);
    gp_json_real(json, "deviation_ns", gp_distribution_deviation(d));
    gp_json_bool(json, "exact", gp_distribution_is_exact(d));
}

static void put_split(gp_json json, const char *key, const struct gp_split *split)
{
    gp_json_object(json, key);
    for (int part = 0; part < GP_PART_COUNT; part++)
        gp_json_whole(json, gp_part_names[part].key, split->parts[part]);
    gp_json_end_object(json);
}

static void put_site(const struct writer *w, const struct gp_place *place, bool with_stack)
{
    gp_json json = w->json;
    if (!place) {
        gp_json_null(json, "site");
        return;
    }
    gp_json_object(json, "site");
    gp_json_text(json, "text", place->text);
    gp_json_text(json, "file", place->file);
    gp_json_maybe(json, "line", place->file, (uint64_t)place->line);
    gp_json_text(json, "function", place->function);
    if (with_stack) {
        gp_json_array(json, "stack");
        uint64_t id = place->python ? place->python : place->native;
        for (int depth = 0; id && depth < MAX_STACK; depth++) {
            const struct gp_site *site = gp_catalog_get(w->analysis->catalog, GP_KIND_site, id);
            put_owned(w, NULL,
                      site->file ? gp_format("%s:%d (%s)", gp_text(w->analysis, site->file),
                                             (int)site->line, gp_text(w->analysis, site->function))
                                 : gp_format("%s+0x%llx", gp_text(w->analysis, site->module),
                                             (unsigned long long)site->offset));
            id = site->caller;
        }
        gp_json_end_array(json);
    }
    gp_json_end_object(json);
}

static void put_process_key(gp_json json, const struct gp_process *process)
{
    gp_json_maybe(json, "rank", process->rank >= 0, (uint64_t)process->rank);
    gp_json_whole(json, "pid", process->input->pid);
}

static void put_trust(const struct writer *w)
{
    gp_json json = w->json;
    const struct gp_trust *trust = &w->analysis->trust;
    gp_json_object(json, "trust");
    gp_json_bool(json, "clean_end", trust->clean_end);
#define PUT(field) gp_json_whole(json, #field, trust->field)
    PUT(dropped), PUT(untimed), PUT(overwritten_ns), PUT(damaged_frames), PUT(clock_steps),
        PUT(unmatched_pops);
    PUT(unended_ranges), PUT(without_launch), PUT(past_limits), PUT(events), PUT(bytes);
    gp_json_object(json, "dropped_where");
    PUT(by_cupti), PUT(in_queue), PUT(in_tables), PUT(on_disk);
#undef PUT
    gp_json_end_object(json);
    gp_json_real(json, "measured_share",
                 gp_ratio(w->analysis->measured_ns, w->analysis->kernel_ns));
    gp_json_array(json, "caveats");
    gp_caveats caveats = gp_caveats_of(w->analysis);
    GP_EACH (caveat, caveats)
        gp_json_text(json, NULL, *caveat);
    gp_caveats_free(&caveats);
    gp_json_end_array(json);
    gp_json_end_object(json);
}

static void put_memory(const struct writer *w, const struct gp_memory_use *memory)
{
    static const char *const shortages[] = {NULL, "full", "fragmented"};
    gp_json json = w->json;
    gp_json_object(json, "memory");
    gp_json_maybe(json, "capacity_bytes", memory->capacity, memory->capacity);
    gp_json_whole(json, "peak_bytes", memory->peak);
    gp_json_maybe(json, "device_peak_bytes", memory->device_peak, memory->device_peak);
    gp_json_bool(json, "caching_allocator", memory->caching_allocator);
    gp_json_whole(json, "steady_allocations", memory->steady_allocations);
    gp_json_real(json, "growth_bytes_per_step", memory->growth_per_step);
    gp_json_whole(json, "migrated_in_bytes", memory->migrated_bytes[0]);
    gp_json_whole(json, "migrated_out_bytes", memory->migrated_bytes[1]);
    gp_json_whole(json, "failures", memory->failures);
    if (memory->failures) {
        gp_json_object(json, "last_failure");
        gp_json_maybe(json, "bytes", memory->last_failure.bytes, memory->last_failure.bytes);
        gp_json_text(json, "shortage", shortages[memory->last_failure.shortage]);
        put_site(w, memory->last_failure.place, true);
        gp_json_end_object(json);
    } else {
        gp_json_null(json, "last_failure");
    }
    gp_json_array(json, "at_peak");
    GP_EACH (holder, memory->at_peak) {
        gp_json_object(json, NULL);
        gp_json_whole(json, "bytes", holder->bytes);
        gp_json_whole(json, "count", holder->count);
        put_path(w, "region", holder->region);
        put_site(w, holder->place, false);
        gp_json_end_object(json);
    }
    gp_json_end_array(json);
    gp_json_end_object(json);
}

static void put_device(const struct writer *w, const struct gp_device_use *device)
{
    gp_json json = w->json;
    put_id(w, "name", device->limits.name);
    put_id(w, "uuid", device->limits.uuid);
    put_process_key(json, device->process);
    gp_json_whole(json, "id", device->limits.id);
    gp_json_whole(json, "span_ns", device->last - device->first);
    gp_json_whole(json, "busy_ns", GP_BUSY(&device->whole));
    gp_json_whole(json, "communication_ns", device->communication_ns);
    put_split(json, "split_ns", &device->whole);
    put_split(json, "steady_split_ns", &device->steady);
    gp_json_array(json, "streams");
    GP_EACH (stream, device->streams) {
        gp_json_object(json, NULL);
        gp_json_whole(json, "id", (*stream)->key.id);
        gp_json_whole(json, "context", (*stream)->key.context);
        put_id(w, "name", (*stream)->name);
        gp_json_whole(json, "operations", (*stream)->operations);
        gp_json_whole(json, "busy_ns", (*stream)->busy_ns);
        gp_json_end_object(json);
    }
    gp_json_end_array(json);

    gp_json_object(json, "counters");
    put_id(w, "set", device->sampler.set);
    gp_json_bool(json, "checked", device->sampler.checked);
    gp_json_whole(json, "samples", device->samples);
    gp_json_whole(json, "bursts", device->sampler.bursts);
    gp_json_bool(json, "shared", device->shared);
    gp_json_end_object(json);

    gp_json_object(json, "readings");
#define PUT(field) gp_json_real(json, #field, gp_mean_of(device->readings.field))
    PUT(utilisation), PUT(sm_active), PUT(occupancy), PUT(tensor), PUT(dram), PUT(power_w),
        PUT(limit_w);
    PUT(sm_mhz), PUT(max_sm_mhz), PUT(memory_mhz), PUT(power_capped), PUT(hot), PUT(slowed);
#undef PUT
    gp_json_end_object(json);
    put_memory(w, &device->memory);
}

static void put_occupancy(gp_json json, const struct gp_kernel_row *row)
{
    gp_json_object(json, "occupancy");
    gp_json_real(json, "theoretical", row->occupancy.theoretical);
    gp_json_real(json, "achieved", row->achieved);
    gp_json_text(json, "limiter",
                 row->occupancy.known ? gp_limiter_names[row->occupancy.limiter] : NULL);
    gp_json_maybe(json, "blocks_per_sm", row->occupancy.known, row->occupancy.blocks);
    gp_json_real(json, "waves", row->occupancy.waves);
    gp_json_real(json, "tail", row->occupancy.tail);
    gp_json_array(json, "flags");
    for (int flag = 0; flag < GP_OCCUPANCY_FLAGS; flag++)
        if (row->flags >> flag & 1)
            gp_json_text(json, NULL, gp_occupancy_flag_names[flag].key);
    gp_json_end_array(json);
    gp_json_end_object(json);
}

static void put_kernel(const struct writer *w, const struct gp_kernel_row *row)
{
    gp_json json = w->json;
    bool measured = row->basis == GP_MEASURED;
    gp_json_text(json, "name", row->full_name);
    gp_json_text(json, "short_name", row->name);
    put_id(w, "mangled_name", row->shape.name);
    put_statistics(json, &row->durations);
    gp_json_whole(json, "steady_ns", row->steady_ns);
    gp_json_whole(json, "graph_launches", row->graph_launches);
    put_triple(json, "grid",
               (const uint64_t[]){row->shape.grid_x, row->shape.grid_y, row->shape.grid_z});
    put_triple(json, "block",
               (const uint64_t[]){row->shape.block_x, row->shape.block_y, row->shape.block_z});
    put_triple(
        json, "cluster",
        (const uint64_t[]){row->shape.cluster_x, row->shape.cluster_y, row->shape.cluster_z});
    gp_json_whole(json, "registers", row->shape.registers);
    gp_json_whole(json, "shared_bytes", gp_shape_shared(&row->shape));
    gp_json_whole(json, "local_bytes", row->local_bytes);
    gp_json_text(json, "bound", gp_bound_names[row->bound]);
    gp_json_text(json, "basis", gp_basis_names[row->basis]);
    gp_json_real(json, "sm_throughput", row->compute);
    gp_json_real(json, "memory_throughput", row->memory);
    gp_json_text(json, "sm_unit", measured ? row->compute_unit : NULL);
    gp_json_text(json, "memory_unit", measured ? row->memory_unit : NULL);
    gp_json_whole(json, "samples", row->samples);
    gp_json_real(json, "error", row->error);
    gp_json_bool(json, "borderline", row->borderline);
    gp_json_text(json, "clue", row->clue);
    gp_json_text(json, "note", row->note);
    put_owned(w, "advice", gp_kernel_advice(row));
    gp_json_object(json, "metrics");
#define PUT(name, coding) gp_json_real(json, #name, row->metrics[GP_METRIC_##name]);
    GP_METRICS(PUT)
#undef PUT
    gp_json_end_object(json);
    put_occupancy(json, row);
    put_site(w, row->place, false);
}

static void put_totals(gp_json json, const struct gp_region_totals *totals)
{
    gp_json_whole(json, "gpu_ns", totals->gpu_ns);
    gp_json_whole(json, "borrowed_gpu_ns", totals->borrowed_gpu_ns);
    gp_json_whole(json, "operations", totals->operations);
    gp_json_whole(json, "idle_ns", totals->idle_ns);
    gp_json_real(json, "dram_use", gp_mean_of(totals->dram));
    gp_json_real(json, "tensor_use", gp_mean_of(totals->tensor));
}

static void put_region(const struct writer *w, const struct gp_region *region)
{
    gp_json_text(w->json, "name", gp_text(w->analysis, region->name));
    put_id(w, "domain", region->domain);
    put_path(w, "path", region);
    put_statistics(w->json, &region->durations);
    gp_json_whole(w->json, "own_ns", region->own_ns);
    put_totals(w->json, &region->totals);
    gp_json_whole(w->json, "open", region->open);
    gp_json_whole(w->json, "marks", region->marks);
    gp_json_object(w->json, "balance");
    gp_json_maybe(w->json, "slowest_rank", region->balance.slowest,
                  region->balance.slowest ? (uint64_t)region->balance.slowest->rank : 0);
    gp_json_real(w->json, "imbalance", region->balance.imbalance);
    gp_json_real(w->json, "excess_ns", round(region->balance.excess_ns));
    gp_json_end_object(w->json);
}

static void put_range(const struct writer *w, const struct gp_region_name *row)
{
    gp_json_text(w->json, "name", gp_text(w->analysis, row->name));
    put_id(w, "domain", row->domain);
    put_statistics(w->json, &row->durations);
    gp_json_whole(w->json, "covered_ns", row->covered_ns);
    put_totals(w->json, &row->totals);
    gp_json_real(w->json, "mfu", row->mfu);
    gp_json_real(w->json, "mbu", row->mbu);
}

static void put_call(const struct writer *w, const struct gp_call_row *row)
{
    put_id(w, "name", row->name);
    put_statistics(w->json, &row->durations);
    gp_json_whole(w->json, "failures", row->failures);
}

static void put_process(const struct writer *w, const struct gp_process *process)
{
    gp_json json = w->json;
    put_process_key(json, process);
    put_moment(w, "begin_ns", process->begin);
    put_moment(w, "end_ns", process->end);
    put_moment(w, "steady_from_ns", GP_MAX(process->steady_from, process->begin));
    put_moment(w, "steady_to_ns", GP_MIN(process->steady_to, process->end));
    gp_json_object(json, "meta");
    GP_EACH (meta, process->meta)
        put_id(w, gp_text(w->analysis, meta->key), meta->value);
    gp_json_end_object(json);
    gp_json_array(json, "threads");
    GP_EACH (thread, process->threads) {
        gp_json_object(json, NULL);
        gp_json_whole(json, "id", (*thread)->id);
        put_id(w, "name", (*thread)->nvtx_name ? (*thread)->nvtx_name : (*thread)->os_name);
        gp_json_whole(json, "calls", (*thread)->calls);
        gp_json_whole(json, "ranges", (*thread)->ranges);
        gp_json_object(json, "states_ns");
        GP_EACH (state, (*thread)->states)
            gp_json_whole(json, gp_text(w->analysis, state->state), state->ns);
        gp_json_end_object(json);
        gp_json_end_object(json);
    }
    gp_json_end_array(json);
}

static void put_findings(const struct writer *w, const gp_findings *findings)
{
    gp_json json = w->json;
    gp_json_array(json, "findings");
    GP_EACH (finding, *findings) {
        gp_json_object(json, NULL);
        gp_json_text(json, "id", finding->id);
        gp_json_text(json, "title", finding->title);
        gp_json_maybe(json, "gain_ns", !finding->failure, finding->gain_ns);
        gp_json_real(json, "gain_share",
                     finding->failure ? NAN
                                      : gp_ratio(finding->gain_ns, gp_steady_span(w->analysis)));
        gp_json_text(json, "basis", gp_basis_names[finding->basis]);
        gp_json_text(json, "subject", finding->subject);
        gp_json_text(json, "evidence", finding->evidence);
        gp_json_text(json, "advice", finding->advice);
        gp_json_text(json, "next", finding->next);
        put_site(w, finding->place, true);
        gp_json_end_object(json);
    }
    gp_json_end_array(json);
}

static void put_copies(const struct writer *w)
{
    gp_json_array(w->json, "copies");
    for (int i = 0; i < 2 * GP_COPY_KINDS; i++) {
        const struct gp_copy_row *row = &w->analysis->copies[i / 2][i % 2];
        if (!row->durations.count)
            continue;
        gp_json_object(w->json, NULL);
        gp_json_text(w->json, "kind", gp_copy_names[i / 2]);
        gp_json_bool(w->json, "pageable", i % 2);
        gp_json_whole(w->json, "bytes", row->sizes.total);
        put_statistics(w->json, &row->durations);
        gp_json_end_object(w->json);
    }
    gp_json_end_array(w->json);
}

static void put_idle(const struct writer *w)
{
    gp_json json = w->json;
    gp_json_array(json, "gaps");
    for (const struct gp_gap *gap = w->analysis->gaps;
         gap < w->analysis->gaps + GP_LONGEST_GAPS && gap->ns; gap++) {
        gp_json_object(json, NULL);
        put_process_key(json, gap->device->process);
        gp_json_whole(json, "device", gap->device->limits.id);
        put_moment(w, "start_ns", gap->start);
        gp_json_whole(json, "duration_ns", gap->ns);
        gp_json_text(json, "cause", gp_part_names[gap->cause].key);
        put_id(w, "call", gap->call);
        put_id(w, "blocked_in", gap->state);
        put_path(w, "region", gap->region);
        put_site(w, gap->place, false);
        gp_json_end_object(json);
    }
    gp_json_end_array(json);
    gp_json_array(json, "idle_sites");
    for (const struct gp_place *place = w->analysis->places; place; place = place->hh.next) {
        struct gp_split split = gp_place_idle(place);
        if (!GP_IDLE(&split))
            continue;
        gp_json_object(json, NULL);
        put_site(w, place, false);
        gp_json_whole(json, "idle_ns", GP_IDLE(&split));
        gp_json_text(json, "cause",
                     gp_part_names[gp_split_largest(&split, GP_FIRST_IDLE, GP_IDLE_END)].key);
        gp_json_end_object(json);
    }
    gp_json_end_array(json);
}

static void put_steps(const struct writer *w)
{
    gp_json json = w->json;
    const struct gp_steps *steps = &w->analysis->steps;
    const struct gp_process *process = steps->slowest[0].process;
    if (!process) {
        gp_json_null(json, "steps");
        return;
    }
    gp_json_object(json, "steps");
    gp_json_text(json, "source", process->step_source == GP_STEPS_BY_RANGE ? "range" : "kernel");
    put_id(w, "name", process->step_name);
    put_statistics(json, &steps->times);
    gp_json_array(json, "slowest");
    for (const struct gp_step *step = steps->slowest;
         step < steps->slowest + GP_SLOWEST_STEPS && step->ns; step++) {
        struct gp_split excess = gp_step_excess(steps, step);
        gp_json_object(json, NULL);
        put_process_key(json, step->process);
        gp_json_whole(json, "number", step->number);
        put_moment(w, "start_ns", step->start);
        gp_json_whole(json, "duration_ns", step->ns);
        put_split(json, "excess_ns", &excess);
        gp_json_end_object(json);
    }
    gp_json_end_array(json);
    gp_json_end_object(json);
}

#define PUT_LIST(w, key, list, put)          \
    do {                                     \
        gp_json_array((w)->json, key);       \
        GP_EACH (item, list) {               \
            gp_json_object((w)->json, NULL); \
            put(w, *item);                   \
            gp_json_end_object((w)->json);   \
        }                                    \
        gp_json_end_array((w)->json);        \
    } while (0)

bool gp_write_json(const struct gp_report *report)
{
    const struct gp_analysis *analysis = report->analysis;
    const struct writer w = {gp_json_new(report->screen.out, true), analysis};
    gp_json_object(w.json, NULL);
    gp_json_whole(w.json, "schema", SCHEMA);
    put_trust(&w);
    gp_json_object(w.json, "verdict");
    gp_json_text(w.json, "class", gp_class_names[analysis->verdict.class]);
    gp_json_text(w.json, "basis", gp_basis_names[analysis->verdict.basis]);
    gp_json_text(w.json, "summary", analysis->verdict.summary);
    gp_json_end_object(w.json);
    put_findings(&w, report->findings);
    gp_json_object(w.json, "steady");
    gp_json_whole(w.json, "span_ns", gp_steady_span(analysis));
    gp_json_real(w.json, "busy",
                 gp_ratio(GP_BUSY(&analysis->steady), GP_OBSERVED(&analysis->steady)));
    gp_json_real(w.json, "dram_use", analysis->dram_use);
    gp_json_real(w.json, "tensor_use", analysis->tensor_use);
    gp_json_end_object(w.json);
    put_steps(&w);
    PUT_LIST(&w, "devices", analysis->devices, put_device);
    PUT_LIST(&w, "kernels", analysis->kernels, put_kernel);
    PUT_LIST(&w, "calls", analysis->calls, put_call);
    put_copies(&w);
    PUT_LIST(&w, "regions", analysis->regions, put_region);
    PUT_LIST(&w, "ranges", analysis->region_names, put_range);
    put_idle(&w);
    PUT_LIST(&w, "processes", analysis->processes, put_process);
    gp_json_end_object(w.json);
    gp_json_free(w.json);
    return true;
}
