#include "analysis/analysis.h"

#include "analysis/efficiency.h"
#include "analysis/pass.h"
#include "analysis/verdict.h"
#include "base/error.h"

/* With at least this many steps, the steady state can afford to begin on one. */
enum { STEPS_TO_ALIGN = 6 };

static void consume(void *context, enum gp_kind kind, const void *record)
{
    struct gp_pass *pass = context;
    pass->analysis->trust.events += kind != GP_KIND_sample;
    switch (kind) {
    case GP_KIND_kernel:
    case GP_KIND_copy:
    case GP_KIND_fill:
        gp_devices_operation(pass, kind, record);
        break;
    case GP_KIND_call:
        gp_host_call(pass, record);
        break;
    case GP_KIND_nvtx:
        gp_regions_event(pass, record);
        break;
    case GP_KIND_sample:
        gp_samples_add(pass, record);
        break;
    case GP_KIND_stack:
        gp_host_stack(pass, record);
        break;
    case GP_KIND_overhead:
        gp_host_overhead(pass, record);
        break;
    case GP_KIND_thread_state:
        gp_host_state(pass, record);
        break;
    case GP_KIND_allocation:
        gp_memory_allocation(pass, record);
        break;
    case GP_KIND_migration:
        gp_memory_migration(pass, record);
        break;
    case GP_KIND_telemetry:
        gp_readings_add(pass, record);
        break;
    case GP_KIND_untimed:
        pass->analysis->trust.untimed++;
        break;
    default:
        break;
    }
}

static void add_trust(struct gp_trust *trust, const struct gp_process *process)
{
    const struct gp_status *status = &process->status;
    trust->clean_end &= status->clean_end != 0;
    trust->by_cupti += status->lost_by_cupti;
    trust->in_queue += status->lost_in_queue;
    trust->in_tables += status->lost_in_tables;
    trust->on_disk += status->lost_on_disk;
    trust->dropped = trust->by_cupti + trust->in_queue + trust->in_tables + trust->on_disk;
    trust->clock_steps += status->clock_steps;
    trust->damaged_frames += process->input->damaged;
    trust->bytes += process->input->bytes;
    if (process->input->wrapped && status->opened > status->started)
        trust->overwritten_ns = GP_MAX(trust->overwritten_ns, status->opened - status->started);
}

static bool walk_process(struct gp_pass *pass, struct gp_process *process)
{
    struct gp_analysis *analysis = pass->analysis;
    bool aligned =
        process->repeats && process->step_count >= STEPS_TO_ALIGN && !analysis->options.range;
    pass->walk = (struct gp_walk){process, pass->walk.number + 1,
                                  aligned ? UINT64_MAX : process->steady_from, process->steady_to};
    bool ok = gp_input_read(process->input, analysis->catalog, gp_kinds_with_role(GP_EVENT),
                            consume, pass);
    gp_regions_end_process(pass);
    gp_devices_end_process(pass);
    gp_host_end_process(pass);
    add_trust(&analysis->trust, process);
    return ok;
}

static int by_rank(const void *a, const void *b)
{
    const struct gp_process *x = *(struct gp_process *const *)a,
                            *y = *(struct gp_process *const *)b;
    return x->rank != y->rank ? GP_ORDER(x->rank, y->rank) : GP_ORDER(x->input, y->input);
}

static bool survey(struct gp_analysis *analysis, gp_inputs *inputs)
{
    const struct gp_options *options = &analysis->options;
    GP_EACH (input, *inputs) {
        struct gp_process *process = *GP_ADD(analysis->processes) = GP_NEW(struct gp_process);
        process->input = input;
        if (!gp_survey_state(analysis, process))
            return false;
        if (process->begin && (!analysis->begin || process->begin < analysis->begin))
            analysis->begin = process->begin;
        analysis->end = GP_MAX(analysis->end, process->end);
    }
    GP_SORT(analysis->processes, by_rank);
    if (options->from > analysis->end - analysis->begin)
        return gp_error("--from %s is past the end of the trace, which lasts %s.",
                        GP_TIME(options->from), GP_TIME(analysis->end - analysis->begin));
    analysis->from = analysis->begin + options->from;
    analysis->to = options->to == UINT64_MAX ? UINT64_MAX : analysis->begin + options->to;
    GP_EACH (process, analysis->processes)
        if (!gp_survey_rhythm(analysis, *process))
            return false;
    return true;
}

static int by_total(const void *a, const void *b)
{
    const struct gp_call_row *x = *(struct gp_call_row *const *)a,
                             *y = *(struct gp_call_row *const *)b;
    return x->durations.total != y->durations.total
               ? GP_ORDER(y->durations.total, x->durations.total)
               : GP_ORDER(x->name, y->name);
}

static void end_pass(struct gp_pass *pass)
{
    struct gp_analysis *analysis = pass->analysis;
    gp_kernels_end(pass);
    gp_regions_end(pass);
    gp_places_end(pass);
    GP_EACH (row, pass->call_of_name) {
        if (*row && (*row)->durations.count)
            *GP_ADD(analysis->calls) = *row;
        else
            free(*row);
    }
    GP_SORT(analysis->calls, by_total);
    analysis->trust.past_limits += gp_catalog_overflow(analysis->catalog);
    free(pass->call_of_name.items);
    free(pass->launches);
}

bool gp_analysis_run(struct gp_analysis *analysis, gp_inputs *inputs,
                     const struct gp_options *options)
{
    *analysis = (struct gp_analysis){*options, gp_catalog_new(), .trust.clean_end = true};
    if (!survey(analysis, inputs))
        return false;
    gp_timeline_plan(analysis);

    struct gp_pass pass = {analysis, gp_allocate(GP_LAUNCH_SLOTS, sizeof(struct gp_launch))};
    bool ok = true;
    GP_EACH (process, analysis->processes)
        ok = ok && walk_process(&pass, *process);
    end_pass(&pass);
    if (ok && options->range && !pass.range_found)
        return gp_error("there is no range named \"%s\"; `--view ranges` lists them.",
                        options->range);
    gp_verdict_conclude(analysis);
    return ok && gp_efficiency_conclude(analysis);
}

static void free_device(struct gp_device_use *device)
{
    GP_EACH (stream, device->streams) {
        gp_track_free(&(*stream)->track);
        free(*stream);
    }
    gp_track_free(&device->track);
    free(device->streams.items);
    free(device->memory.at_peak.items);
    free(device->memory.highest);
    free(device);
}

static void free_process(struct gp_process *process)
{
    GP_EACH (device, process->devices)
        if (*device)
            free_device(*device);
    GP_EACH (thread, process->threads) {
        for (int i = 0; i < GP_ACTIVITY_COUNT; i++)
            gp_track_free(&(*thread)->tracks[i]);
        free((*thread)->states.items);
        free(*thread);
    }
    void *lists[] = {process->devices.items, process->threads.items,     process->meta.items,
                     process->notices.items, process->names.items,       process->contexts.items,
                     process->holes.items,   process->local_totals.items};
    for (size_t i = 0; i < GP_COUNT(lists); i++)
        free(lists[i]);
    free(process);
}

/* Frees a list of rows that each have `durations`. */
#define FREE_ROWS(list)                               \
    do {                                              \
        GP_EACH (row, list) {                         \
            gp_distribution_free(&(*row)->durations); \
            free(*row);                               \
        }                                             \
        free((list).items);                           \
    } while (0)

void gp_analysis_free(struct gp_analysis *analysis)
{
    GP_EACH (process, analysis->processes)
        free_process(*process);
    GP_EACH (row, analysis->kernels) {
        free((*row)->name);
        free((*row)->full_name);
        free((*row)->strata.items);
    }
    FREE_ROWS(analysis->kernels);
    FREE_ROWS(analysis->calls);
    FREE_ROWS(analysis->regions);
    FREE_ROWS(analysis->region_names);
    for (int kind = 0; kind < GP_COPY_KINDS; kind++) {
        for (int pageable = 0; pageable < 2; pageable++) {
            gp_distribution_free(&analysis->copies[kind][pageable].durations);
            gp_distribution_free(&analysis->copies[kind][pageable].sizes);
        }
    }
    gp_distribution_free(&analysis->steps.times);
    gp_places_free(analysis);
    gp_catalog_free(analysis->catalog);
    free(analysis->processes.items);
    free(analysis->devices.items);
    free(analysis->blocked.items);
    free(analysis->verdict.summary);
}
