/* The whole analysis as JSON (docs/json.md). Keys are only ever added. */
#include "output/json_parts.h"
#include "output/report.h"
#include "output/trust.h"
#include "rules/advice.h"

#include <math.h>

enum { SCHEMA = 1 };

static void put_trust(const struct gp_json_writer *w)
{
    gp_json json = w->json;
    const struct gp_trust *trust = &w->analysis->trust;
    gp_json_object(json, "trust");
    gp_json_bool(json, "clean_end", trust->clean_end);
    gp_json_bool(json, "snapshot", trust->snapshot);
    gp_json_real(json, "captured_share", 1 - gp_ratio(trust->paused_ns, w->analysis->wall_ns));
    gp_json_whole(json, "missing_rank_count", w->analysis->missing_count);
    gp_json_text(json, "missing_ranks", w->analysis->missing_ranks);
#define PUT(field) gp_json_whole(json, #field, trust->field)
    PUT(dropped), PUT(untimed), PUT(overwritten_ns), PUT(damaged_frames), PUT(clock_steps),
        PUT(unmatched_pops);
    PUT(unended_ranges), PUT(without_launch), PUT(without_kernel), PUT(without_end),
        PUT(past_limits), PUT(paused_ns), PUT(events), PUT(bytes);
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

static void put_memory(const struct gp_json_writer *w, const struct gp_memory_use *memory)
{
    static const char *const shortages[] = {NULL, "full", "fragmented"};
    gp_json json = w->json;
    gp_json_object(json, "memory");
    gp_json_maybe(json, "capacity_bytes", memory->capacity, memory->capacity);
    gp_json_maybe(json, "peak_bytes", memory->known, memory->peak);
    gp_json_maybe(json, "device_peak_bytes", memory->device_peak, memory->device_peak);
    gp_json_bool(json, "caching_allocator", memory->caching_allocator);
    gp_json_maybe(json, "steady_allocations", memory->known, memory->steady_allocations);
    gp_json_real(json, "growth_bytes_per_step", memory->known ? memory->growth_per_step : NAN);
    gp_json_whole(json, "migrated_in_bytes", memory->migrated_bytes[0]);
    gp_json_whole(json, "migrated_out_bytes", memory->migrated_bytes[1]);
    gp_json_whole(json, "failures", memory->failures);
    if (memory->failures) {
        gp_json_object(json, "last_failure");
        gp_json_maybe(json, "bytes", memory->last_failure.bytes, memory->last_failure.bytes);
        gp_json_text(json, "shortage", shortages[memory->last_failure.shortage]);
        gp_put_site(w, memory->last_failure.place, true);
        gp_json_end_object(json);
    } else {
        gp_json_null(json, "last_failure");
    }
    gp_json_array(json, "at_peak");
    GP_EACH (holder, memory->at_peak) {
        gp_json_object(json, NULL);
        gp_json_whole(json, "bytes", holder->bytes);
        gp_json_whole(json, "count", holder->count);
        gp_put_path(w, "region", holder->region);
        gp_put_site(w, holder->place, false);
        gp_json_end_object(json);
    }
    gp_json_end_array(json);
    gp_json_end_object(json);
}

static void put_device(const struct gp_json_writer *w, const struct gp_device_use *device)
{
    gp_json json = w->json;
    gp_put_id(w, "name", device->limits.name);
    gp_put_id(w, "uuid", device->limits.uuid);
    gp_put_process_key(json, device->process);
    gp_json_whole(json, "id", device->limits.id);
    gp_json_whole(json, "span_ns", device->last - device->first);
    gp_json_whole(json, "busy_ns", GP_BUSY(&device->whole));
    gp_json_whole(json, "communication_ns", device->communication_ns);
    gp_json_object(json, "communication");
    gp_json_real(json, "hidden", gp_hidden_communication(device));
    gp_put_communication(json, &device->communication);
    gp_json_end_object(json);
    gp_put_split(json, "split_ns", &device->whole);
    gp_put_split(json, "steady_split_ns", &device->steady);
    gp_json_array(json, "streams");
    GP_EACH (stream, device->streams) {
        gp_json_object(json, NULL);
        gp_json_whole(json, "id", (*stream)->key.id);
        gp_json_whole(json, "context", (*stream)->key.context);
        gp_put_id(w, "name", (*stream)->name);
        gp_json_whole(json, "operations", (*stream)->operations);
        gp_json_whole(json, "busy_ns", (*stream)->busy_ns);
        gp_json_end_object(json);
    }
    gp_json_end_array(json);

    gp_json_object(json, "counters");
    gp_put_id(w, "set", device->sampler.set);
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

static void put_kernel(const struct gp_json_writer *w, const struct gp_kernel_row *row)
{
    gp_json json = w->json;
    bool measured = row->basis == GP_MEASURED;
    gp_json_text(json, "name", row->full_name);
    gp_json_text(json, "short_name", row->name);
    gp_put_id(w, "mangled_name", row->shape.name);
    gp_put_statistics(json, &row->durations);
    gp_json_whole(json, "steady_ns", row->steady_ns);
    gp_json_whole(json, "graph_launches", row->graph_launches);
    const struct gp_shape *s = &row->shape;
    gp_json_wholes(json, "grid", (uint64_t[]){s->grid_x, s->grid_y, s->grid_z}, 3);
    gp_json_wholes(json, "block", (uint64_t[]){s->block_x, s->block_y, s->block_z}, 3);
    gp_json_wholes(json, "cluster", (uint64_t[]){s->cluster_x, s->cluster_y, s->cluster_z}, 3);
    gp_json_whole(json, "registers", s->registers);
    gp_json_whole(json, "shared_bytes", gp_shape_shared(s));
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
    gp_put_owned(w, "advice", gp_kernel_advice(row));
    gp_json_object(json, "metrics");
#define PUT(name, coding) gp_json_real(json, #name, row->metrics[GP_METRIC_##name]);
    GP_METRICS(PUT)
#undef PUT
    gp_json_end_object(json);
    put_occupancy(json, row);
    gp_put_site(w, row->place, false);
}

static void put_call(const struct gp_json_writer *w, const struct gp_call_row *row)
{
    gp_put_id(w, "name", row->name);
    gp_put_statistics(w->json, &row->durations);
    gp_json_whole(w->json, "failures", row->failures);
}

static void put_process(const struct gp_json_writer *w, const struct gp_process *process)
{
    gp_json json = w->json;
    gp_put_process_key(json, process);
    gp_put_moment(w, "begin_ns", process->begin);
    gp_put_moment(w, "end_ns", process->end);
    gp_put_moment(w, "steady_from_ns", GP_MAX(process->steady_from, process->begin));
    gp_put_moment(w, "steady_to_ns", GP_MIN(process->steady_to, process->end));
    gp_json_object(json, "clock");
    gp_json_text(json, "basis", gp_clock_names[process->clock.basis]);
    gp_json_real(json, "offset_ns", process->clock.basis ? (double)-process->clock.offset : NAN);
    gp_json_maybe(json, "uncertainty_ns", process->clock.basis, process->clock.uncertainty_ns);
    gp_json_end_object(json);
    gp_json_object(json, "meta");
    GP_EACH (meta, process->meta)
        gp_put_id(w, gp_text(w->analysis, meta->key), meta->value);
    gp_json_end_object(json);
    gp_json_array(json, "threads");
    GP_EACH (thread, process->threads) {
        gp_json_object(json, NULL);
        gp_json_whole(json, "id", (*thread)->id);
        gp_put_id(w, "name", gp_thread_name_id(*thread));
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

static void put_copies(const struct gp_json_writer *w)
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
        gp_put_statistics(w->json, &row->durations);
        gp_json_end_object(w->json);
    }
    gp_json_end_array(w->json);
}

static void put_idle(const struct gp_json_writer *w)
{
    gp_json json = w->json;
    gp_json_array(json, "gaps");
    for (const struct gp_gap *gap = w->analysis->gaps;
         gap < w->analysis->gaps + GP_LONGEST_GAPS && gap->ns; gap++) {
        gp_json_object(json, NULL);
        gp_put_process_key(json, gap->device->process);
        gp_json_whole(json, "device", gap->device->limits.id);
        gp_put_moment(w, "start_ns", gap->start);
        gp_json_whole(json, "duration_ns", gap->ns);
        gp_json_text(json, "cause", gp_part_names[gap->cause].key);
        gp_put_id(w, "call", gap->call);
        gp_put_id(w, "blocked_in", gap->state);
        gp_put_path(w, "region", gap->region);
        gp_put_site(w, gap->place, false);
        gp_json_end_object(json);
    }
    gp_json_end_array(json);
    gp_json_array(json, "idle_sites");
    for (const struct gp_place *place = w->analysis->places; place; place = place->hh.next) {
        struct gp_split split = gp_place_idle(place);
        if (!GP_IDLE(&split))
            continue;
        gp_json_object(json, NULL);
        gp_put_site(w, place, false);
        gp_json_whole(json, "idle_ns", GP_IDLE(&split));
        gp_json_text(json, "cause",
                     gp_part_names[gp_split_largest(&split, GP_FIRST_IDLE, GP_IDLE_END)].key);
        gp_json_end_object(json);
    }
    gp_json_end_array(json);
}

static void put_steps(const struct gp_json_writer *w)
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
    gp_put_id(w, "name", process->step_name);
    gp_put_statistics(json, &steps->times);
    gp_json_array(json, "slowest");
    for (const struct gp_step *step = steps->slowest;
         step < steps->slowest + GP_SLOWEST_STEPS && step->ns; step++) {
        struct gp_split excess = gp_step_excess(steps, step);
        gp_json_object(json, NULL);
        gp_put_process_key(json, step->process);
        gp_json_whole(json, "number", step->number);
        gp_put_moment(w, "start_ns", step->start);
        gp_json_whole(json, "duration_ns", step->ns);
        gp_put_split(json, "excess_ns", &excess);
        gp_json_end_object(json);
    }
    gp_json_end_array(json);
    gp_json_end_object(json);
}

bool gp_write_json(const struct gp_report *report)
{
    const struct gp_analysis *analysis = report->analysis;
    const struct gp_json_writer w = {gp_json_new(report->screen.out, true), analysis};
    gp_json_object(w.json, NULL);
    gp_json_whole(w.json, "schema", SCHEMA);
    put_trust(&w);
    gp_put_verdict(&w);
    gp_put_incidents(&w);
    gp_json_array(w.json, "findings");
    GP_EACH (finding, *report->findings)
        gp_put_finding(&w, finding);
    gp_json_end_array(w.json);
    gp_json_object(w.json, "steady");
    gp_json_whole(w.json, "span_ns", gp_steady_span(analysis));
    gp_json_real(w.json, "busy",
                 gp_ratio(GP_BUSY(&analysis->steady), GP_OBSERVED(&analysis->steady)));
    gp_json_real(w.json, "dram_use", analysis->dram_use);
    gp_json_real(w.json, "tensor_use", analysis->tensor_use);
    gp_json_end_object(w.json);
    put_steps(&w);
    GP_PUT_LIST(&w, "devices", analysis->devices, put_device);
    GP_PUT_LIST(&w, "kernels", analysis->kernels, put_kernel);
    GP_PUT_LIST(&w, "calls", analysis->calls, put_call);
    put_copies(&w);
    gp_put_regions(&w);
    gp_put_ranks(&w);
    put_idle(&w);
    GP_PUT_LIST(&w, "processes", analysis->processes, put_process);
    gp_json_end_object(w.json);
    gp_json_free(w.json);
    return true;
}
