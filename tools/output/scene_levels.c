/* The counter lanes of each GPU. A viewer draws a level until the next, so only changes are given.
 */
#include "output/stage.h"

static const struct {
    enum gp_metric metric;
    const char *topic;
} sampled[] = {
    {GP_METRIC_sm, "sampled SM throughput (%)"},
    {GP_METRIC_dram, "sampled DRAM (%)"},
    {GP_METRIC_l2, "sampled L2 (%)"},
    {GP_METRIC_active, "sampled SM active (%)"},
    {GP_METRIC_warps, "sampled warp slots (%)"},
    {GP_METRIC_tensor, "sampled tensor (%)"},
};

#define READING(field, topic, divisor)                       \
    {                                                        \
        offsetof(struct gp_telemetry, field), topic, divisor \
    }
static const struct {
    size_t offset;
    const char *topic;
    double divisor;
} readings[] = {
    READING(utilisation, "GPU-Util (%)", 10),
    READING(sm_active, "SM active (%)", 10),
    READING(occupancy, "occupancy (%)", 10),
    READING(tensor, "tensor (%)", 10),
    READING(dram, "DRAM (%)", 10),
    READING(power_mw, "power (W)", 1000),
    READING(sm_mhz, "SM clock (MHz)", 1),
    READING(memory_used, "memory in use (bytes)", 1),
};

/* The latest value is held back, since another may come for the same moment. */
struct level {
    const struct gp_lane *lane;
    uint64_t time;
    double held, drawn;
};

enum { FIRST_READING = GP_COUNT(sampled), ALLOCATED = FIRST_READING + GP_COUNT(readings), LEVELS };

struct gp_device_levels {
    uint64_t device, burst_start, burst_end;
    struct level levels[LEVELS];
};

/* NULL for a device that is not selected. */
static struct gp_device_levels *levels_of(struct gp_stage *stage, uint64_t device)
{
    long wanted = stage->analysis->options.device;
    if (device >= stage->process->devices.count || !stage->process->devices.items[device] ||
        (wanted >= 0 && (uint64_t)wanted != device))
        return NULL;
    struct gp_device_levels **slot = GP_AT(stage->levels, device);
    if (!*slot)
        (*slot = GP_NEW(struct gp_device_levels))->device = device;
    return *slot;
}

static void draw_held(const struct gp_stage *stage, struct level *level)
{
    if (level->lane && level->held != level->drawn && stage->canvas->level)
        stage->canvas->level(stage->canvas->context, level->lane, gp_stage_time(stage, level->time),
                             level->held);
    level->drawn = level->held;
}

static void set(struct gp_stage *stage, struct gp_device_levels *device, size_t index,
                const char *topic, uint64_t time, double value)
{
    struct level *level = &device->levels[index];
    if (!level->lane) {
        struct gp_lane_set *lanes =
            gp_stage_device_set(stage, GP_COUNTER_LANE, device->device, topic, 0);
        *level = (struct level){gp_stage_lane(stage, lanes, 0, 0), .drawn = NAN};
    } else if (time != level->time) {
        draw_held(stage, level);
    }
    level->time = time;
    level->held = value;
}

/* A counter lane cannot say "unknown", so a lane of its own shows when the samples hold. */
static void end_burst(struct gp_stage *stage, struct gp_device_levels *device)
{
    if (!device->burst_end)
        return;
    for (size_t i = 0; i < GP_COUNT(sampled); i++)
        if (device->levels[i].lane)
            set(stage, device, i, sampled[i].topic, device->burst_end, 0);
    gp_stage_draw(
        stage, gp_stage_device_set(stage, GP_BESIDE_DEVICE, device->device, "sampled", 0),
        (struct gp_slice){
            .category = "Trace", "counters sampled", device->burst_start, device->burst_end});
}

void gp_levels_sample(struct gp_stage *stage, const struct gp_sample *sample)
{
    struct gp_device_levels *device = levels_of(stage, sample->device);
    if (!device || sample->duration > sample->end)
        return;
    const struct gp_device_use *use = stage->process->devices.items[sample->device];
    uint64_t start = sample->end - sample->duration;
    if (start > device->burst_end + sample->duration / 2) {
        end_burst(stage, device);
        device->burst_start = start;
    }
    device->burst_end = sample->end;
    for (size_t i = 0; i < GP_COUNT(sampled); i++) {
        enum gp_metric metric = sampled[i].metric;
        if (use->sampler.metrics >> metric & 1 &&
            !(metric == GP_METRIC_warps && use->warps_unsound))
            set(stage, device, i, sampled[i].topic, start,
                (double)gp_sample_metrics(sample)[metric] / 10);
    }
}

void gp_levels_reading(struct gp_stage *stage, const struct gp_telemetry *reading)
{
    struct gp_device_levels *device = levels_of(stage, reading->device);
    for (size_t i = 0; device && i < GP_COUNT(readings); i++) {
        uint64_t stored = ((const uint64_t *)reading)[readings[i].offset / sizeof stored];
        if (stored)
            set(stage, device, FIRST_READING + i, readings[i].topic, reading->time,
                (double)(stored - 1) / readings[i].divisor);
    }
}

void gp_levels_memory(struct gp_stage *stage, uint64_t id, uint64_t time, uint64_t bytes)
{
    struct gp_device_levels *device = levels_of(stage, id);
    if (device)
        set(stage, device, ALLOCATED, "memory allocated (bytes)", time, (double)bytes);
}

void gp_levels_end_process(struct gp_stage *stage)
{
    GP_EACH (device, stage->levels) {
        if (!*device)
            continue;
        end_burst(stage, *device);
        for (size_t i = 0; i < LEVELS; i++)
            draw_held(stage, &(*device)->levels[i]);
        free(*device);
    }
    free(stage->levels.items);
    memset(&stage->levels, 0, sizeof stage->levels);
}
