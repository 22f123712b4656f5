#include "sources/stalls/stalls.h"

#include "settings.h"
#include "sources/counters/telemetry.h"
#include "sources/cupti/attachment.h"
#include "sources/driver.h"
#include "sources/stalls/access_widths.h"
#include "sources/stalls/cubins.h"
#include "sources/stalls/gate.h"
#include "sources/stalls/pc_records.h"
#include "sources/stalls/pc_sampling.h"
#include "store/clock.h"
#include "store/writer.h"

#include <stdatomic.h>
#include <unistd.h>

#define RELEASE_DEADLINE (2 * GP_SECOND)
#define FLUSH_PATIENCE (100 * GP_MS)

/* After a burst, the program runs for this many times as long as it was held. */
enum { REST = 50 };

static struct device {
    _Atomic(CUcontext) context; /* the oldest that is known */
    atomic_bool sampling;
    bool failed;
    uint64_t rests_until;
} devices[GP_MAX_DEVICES];

static bool has_samples;

static const char *obstacle(void)
{
    return !gp_samples_pcs()
               ? "that needs GPUPROBE_STALLS=on, which pauses the program now and then"
           : !gp_settings.counters ? "they take turns with the counters, which are off"
           : !gp_cupti.has_counters || !gp_cupti.has_pc_sampling
               ? "this CUPTI cannot sample them; CUDA 12.6 and later can"
           : gp_attachment_is_late() ? "they are not sampled where CUPTI is attached only "
                                       "when capture begins. Set GPUPROBE_DETACH=off"
                                     : NULL;
}

static void explain(const char *why)
{
    if (!has_samples)
        gp_post_notice("stalls", false, "%s.", why);
}

void gp_stalls_start(void)
{
    explain(obstacle() ? obstacle()
                       : "they are sampled once the counters have covered the busiest kernels, and "
                         "the run ended before that. Run it for longer");
}

void gp_stalls_context(uint32_t id, CUcontext context, bool created)
{
    struct device *device = &devices[id];
    CUcontext expected = created ? NULL : context;
    if (!atomic_compare_exchange_strong(&device->context, &expected, created ? context : NULL) ||
        created)
        return;
    for (uint64_t deadline = gp_now() + RELEASE_DEADLINE; device->sampling && gp_now() < deadline;)
        usleep(1000);
}

void gp_stalls_module(const CUpti_ModuleResourceData *module, bool loaded)
{
    if (!module || !gp_settings.stalls || !gp_settings.counters || (loaded && !module->pCubin))
        return;
    struct gp_span cubin = {(const uint8_t *)module->pCubin, module->cubinSize};
    if (loaded)
        gp_access_widths_read(cubin);
    if (obstacle())
        return;
    if (loaded)
        gp_cubins_loaded(module->moduleId, cubin);
    else
        gp_cubins_unloaded(module->moduleId);
}

bool gp_stalls_are_possible(uint32_t id)
{
    if (obstacle() || devices[id].failed || !devices[id].context ||
        gp_now() < devices[id].rests_until)
        return false;
    /* If the other one took the counters as we began, CUPTI would stop tracing this process. */
    if (gp_telemetry_processes(id) > 1) {
        explain("another process was using the GPU");
        return false;
    }
    return true;
}

/* CUPTI's own thread takes both locks too as it is flushed, so that is put off throughout. */
static CUptiResult burst_if_quiet(struct device *device, struct gp_pc *pc, void (*wait)(void *),
                                  void *context)
{
    if (!gp_attachment_acquire(FLUSH_PATIENCE))
        return CUPTI_SUCCESS;
    CUptiResult result = CUPTI_SUCCESS;
    if (gp_gate_shut(false))
        result = gp_pc_burst(pc, wait, context);
    else
        explain("the program was capturing a graph, or its CUDA calls could not be paused");
    uint64_t held_ns = gp_gate_open();
    gp_attachment_release();
    if (gp_settings.stalls != GP_STALLS_STRESS)
        device->rests_until = gp_now() + REST * held_ns;
    return result;
}

void gp_stalls_burst(uint32_t id, void (*wait)(void *), void *context)
{
    struct device *device = &devices[id];
    /* Said before the context is looked at, as a thread that destroys it does the reverse. */
    device->sampling = true;
    struct gp_pc pc = {device->context};
    CUptiResult result = pc.context ? burst_if_quiet(device, &pc, wait, context) : CUPTI_SUCCESS;
    device->sampling = false;
    if (gp_pc_records_post(id, gp_now()) && !has_samples) {
        has_samples = true;
        gp_post_notice("stalls", false, "%s", "");
    }
    gp_cubins_sweep();
    device->failed = result;
    if (result && !has_samples)
        gp_post_notice("stalls-refused", false, "stalls were not sampled: %s failed with %s.",
                       pc.step, gp_cupti_error(result));
}
