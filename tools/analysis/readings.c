/* NVML's readings, averaged over the steady state. */
#include "analysis/pass.h"

/* nvmlClocksEventReason* */
enum { POWER_CAP = 0x04, HARDWARE_SLOWDOWN = 0x08, THERMAL = 0x20 | 0x40, POWER_BRAKE = 0x80 };

/* A reading is of the time just before it, and power and GPU-Util trail by up to a second. */
#define LOOKS_BACK (200 * GP_MS)
#define POWER_LOOKS_BACK GP_SECOND

static void add(struct gp_mean *mean, uint64_t stored, double scale)
{
    if (stored)
        gp_mean_add(mean, (double)(stored - 1) * scale, 1);
}

void gp_readings_add(struct gp_pass *pass, const struct gp_telemetry *reading)
{
    struct gp_device_state *device = gp_device_state(pass, reading->device);
    struct gp_readings *readings = &device->use->readings;
    gp_memory_reading(pass, device, reading);
    if (!gp_is_selected(pass, reading->time) || !gp_is_steady(pass, reading->time) ||
        !gp_is_steady(pass, reading->time - LOOKS_BACK))
        return;
    if (gp_is_steady(pass, reading->time - POWER_LOOKS_BACK))
        add(&readings->power_w, reading->power_mw, 1e-3);
    if (gp_is_steady(pass, reading->time - POWER_LOOKS_BACK / 2))
        add(&readings->utilisation, reading->utilisation, 1e-3);
    add(&readings->limit_w, reading->limit_mw, 1e-3);
    add(&readings->sm_mhz, reading->sm_mhz, 1);
    add(&readings->max_sm_mhz, reading->max_sm_mhz, 1);
    add(&readings->memory_mhz, reading->memory_mhz, 1);
    add(&readings->sm_active, reading->sm_active, 1e-3);
    add(&readings->occupancy, reading->occupancy, 1e-3);
    add(&readings->tensor, reading->tensor, 1e-3);
    add(&readings->dram, reading->dram, 1e-3);
    if (reading->throttle) {
        uint64_t reasons = reading->throttle - 1;
        gp_mean_add(&readings->power_capped, !!(reasons & POWER_CAP), 1);
        gp_mean_add(&readings->hot, !!(reasons & THERMAL), 1);
        gp_mean_add(&readings->slowed, !!(reasons & (HARDWARE_SLOWDOWN | POWER_BRAKE)), 1);
    }
    if (reading->processes)
        readings->processes = GP_MAX(readings->processes, reading->processes - 1);
}
