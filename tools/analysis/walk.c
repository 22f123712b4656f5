/* The main pass over one process: sends each event to the part of the analysis that measures it. */
#include "analysis/pass.h"

#include "analysis/reading.h"
#include "analysis/release.h"
#include "base/progress.h"

/* With at least this many steps, the steady state can afford to begin on one. */
enum { STEPS_TO_ALIGN = 6 };

static void consume(void *context, enum gp_kind kind, const void *record)
{
    struct gp_pass *pass = context;
    pass->analysis->trust.events += kind != GP_KIND_sample;
    pass->walk.now = *(const uint64_t *)record;
    if (pass->observer.record && gp_is_selected(pass, pass->walk.now))
        pass->observer.record(pass->observer.context, kind, record);
    switch (kind) {
    case GP_KIND_kernel:
        gp_pauses_kernel(pass, ((const struct gp_operation *)record)->correlation);
        gp_devices_operation(pass, kind, record);
        break;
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
    case GP_KIND_pause:
        gp_pauses_add(pass, record);
        break;
    case GP_KIND_stall:
        gp_incident_stall(pass, record);
        break;
    case GP_KIND_untimed:
        pass->analysis->trust.untimed++;
        gp_pauses_kernel(pass, ((const struct gp_untimed *)record)->correlation);
        gp_incident_untimed(pass, record);
        break;
    default:
        break;
    }
}

struct gp_pass *gp_pass_walk(const struct gp_analysis *blank, const struct gp_analysis *whole,
                             struct gp_process *process, const struct gp_observer *observer)
{
    struct gp_pass *pass = GP_NEW(struct gp_pass);
    bool aligned =
        process->repeats && process->step_count >= STEPS_TO_ALIGN && !blank->options.range;
    pass->part = (struct gp_analysis){blank->options,
                                      blank->catalog,
                                      blank->begin,
                                      blank->end,
                                      blank->from,
                                      blank->to,
                                      {blank->scales[GP_OVERVIEW], blank->scales[GP_CLOSE_UP]},
                                      blank->collectives,
                                      blank->place_book};
    pass->analysis = &pass->part;
    pass->finished = observer ? whole : NULL;
    pass->observer = observer ? *observer : pass->observer;
    pass->launches = gp_reserve(GP_LAUNCH_SLOTS * sizeof(struct gp_launch));
    pass->walk =
        (struct gp_walk){process, aligned ? UINT64_MAX : process->steady_from, process->steady_to};
    pass->failed = !gp_process_read(process, blank->catalog, gp_kinds_with_role(GP_EVENT),
                                    process->clock.offset, blank->from, blank->to, consume, pass);
    gp_regions_end_process(pass);
    gp_devices_end_process(pass);
    gp_incident_end_process(pass);
    gp_pauses_end_process(pass);
    gp_host_end_process(pass);
    gp_places_end_process(pass);
    gp_unreserve(pass->launches, GP_LAUNCH_SLOTS * sizeof(struct gp_launch));
    return pass;
}

void gp_pass_free(struct gp_pass *pass)
{
    gp_measures_release(&pass->part);
    free(pass->place_costs.items);
    free(pass->waited_for.items);
    free(pass);
}

/* A second walk must not add to what the first one measured, so it gets a process of its own. */
static bool replay_process(const struct gp_analysis *analysis, const struct gp_process *process,
                           const struct gp_observer *observer)
{
    struct gp_process again = *process, own = {0};
    again.devices = own.devices;
    again.threads = own.threads;
    again.incident = own.incident;
    again.paused = own.paused;
    GP_EACH (device, process->devices) {
        if (*device) {
            struct gp_device_use *use = gp_process_device(&again, (*device)->limits.id);
            use->limits = (*device)->limits;
            use->sampler = (*device)->sampler;
        }
    }
    if (observer->process_begun)
        observer->process_begun(observer->context, process);
    struct gp_pass *pass = gp_pass_walk(analysis, analysis, &again, observer);
    bool ok = !pass->failed;
    if (observer->process_ended)
        observer->process_ended(observer->context, process);
    gp_pass_free(pass);
    own.devices = again.devices;
    own.threads = again.threads;
    own.incident = again.incident;
    own.paused = again.paused;
    gp_process_release(&own);
    return ok;
}

bool gp_analysis_replay(const struct gp_analysis *analysis, const struct gp_observer *observer)
{
    bool ok = true;
    gp_reading_begin(analysis, "Writing");
    GP_EACH (process, analysis->processes)
        ok = ok && replay_process(analysis, *process, observer);
    gp_progress_end();
    return ok;
}
