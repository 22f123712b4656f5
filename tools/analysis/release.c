#include "analysis/release.h"

#include "analysis/pass.h"

static void free_device(struct gp_device_use *device)
{
    GP_EACH (stream, device->streams) {
        gp_track_free(&(*stream)->track);
        gp_track_free(&(*stream)->collectives);
        free(*stream);
    }
    gp_track_free(&device->track);
    gp_track_free(&device->unobserved);
    free(device->streams.items);
    free(device->memory.at_peak.items);
    free(device->memory.highest);
    free(device);
}

void gp_process_release(struct gp_process *process)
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
    GP_EACH (kernel, process->incident.unfinished)
        free(kernel->name);
    gp_track_free(&process->paused);
    void *lists[] = {process->devices.items,       process->threads.items,
                     process->meta.items,          process->notices.items,
                     process->names.items,         process->contexts.items,
                     process->holes.items,         process->last_replays.items,
                     process->local_totals.items,  process->incident.unfinished.items,
                     process->incident.waits.items};
    for (size_t i = 0; i < GP_COUNT(lists); i++)
        free(lists[i]);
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

void gp_measures_release(struct gp_analysis *analysis)
{
    HASH_CLEAR(hh, analysis->index.kernels);
    HASH_CLEAR(hh, analysis->index.regions);
    HASH_CLEAR(hh, analysis->index.region_names);
    free(analysis->index.calls.items);
    GP_EACH (row, analysis->kernels) {
        free((*row)->name);
        free((*row)->full_name);
        free((*row)->strata.items);
    }
    GP_EACH (region, analysis->regions)
        free((*region)->by_rank);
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
    free(analysis->devices.items);
    free(analysis->blocked.items);
    free(analysis->hotspots.items);
    free(analysis->imbalances.items);
}
