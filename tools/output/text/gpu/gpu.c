/* The views of the GPU itself: its memory, and NVML's readings. */
#include "output/text/sections.h"

#include <math.h>

enum { HOLDERS = 8 };

static void print_by_nvml(const struct gp_screen *screen, const struct gp_memory_use *memory)
{
    char *text = gp_format("According to NVML, the peak was %s of %s for all processes",
                           GP_SIZE(memory->device_peak_bytes), GP_SIZE(memory->capacity_bytes));
    if (memory->process_peak_bytes)
        gp_append(&text, ", and %s for this one", GP_SIZE(memory->process_peak_bytes));
    if (memory->failures)
        gp_append(&text, ". Failed allocations: %s", GP_NUMBER(memory->failures));
    gp_screen_paragraph(screen, "  ",
                        "%s. The trace does not have all allocations, so it cannot show which "
                        "lines held the memory.",
                        text);
    free(text);
}

static void print_migrations(const struct gp_screen *screen, const struct gp_memory_use *memory)
{
    if (memory->migrations[0].count || memory->migrations[1].count)
        gp_screen_paragraph(
            screen, "  ",
            "Unified memory moved %s to the GPU in %s migrations (%s), and %s back in %s (%s).",
            GP_SIZE(memory->migrated_bytes[0]), GP_NUMBER(memory->migrations[0].count),
            GP_TIME(memory->migrations[0].ns), GP_SIZE(memory->migrated_bytes[1]),
            GP_NUMBER(memory->migrations[1].count), GP_TIME(memory->migrations[1].ns));
}

/* Where tensors are known, the lines at which their allocator grew would only mislead. */
static void print_holders(const struct gp_report *report, const struct gp_memory_use *memory)
{
    struct gp_table table = {memory->tensors.gpu
                                 ? "Outside PyTorch|Share|Blocks|~Range|~Allocated at"
                                 : "Live at peak|Share|Blocks|~Range|~Allocated at"};
    size_t room = GP_MIN(report->top, HOLDERS);
    GP_EACH (holder, memory->at_peak) {
        if (!room || (memory->tensors.gpu && (!holder->site || holder->site->caching_allocator)))
            continue;
        room--;
        char *path = gp_range_path(report->analysis->job, holder->region);
        gp_table_text(&table, GP_SIZE(holder->bytes));
        gp_table_text(&table, GP_SHARE(gp_ratio(holder->bytes, gp_memory_held(memory))));
        gp_table_text(&table, GP_NUMBER(holder->count));
        gp_table_text(&table, path);
        gp_table_text(&table, holder->site ? holder->site->text : "-");
        free(path);
    }
    gp_table_print(&table, &report->screen);
}

static void print_with_tensors(const struct gp_report *report, const struct gp_device_row *device)
{
    const struct gp_memory_use *memory = &device->memory;
    const struct gp_tensor_memory *tensors = &memory->tensors;
    char *text =
        gp_format("Tensors took at most %s, and PyTorch reserved at most %s%s",
                  GP_SIZE(tensors->peak_allocated_bytes), GP_SIZE(tensors->peak_reserved_bytes),
                  tensors->expandable_segments ? " in expandable segments" : "");
    if (memory->capacity_bytes)
        gp_append(&text, ", of the GPU's %s", GP_SIZE(memory->capacity_bytes));
    if (memory->device_peak_bytes)
        gp_append(&text, ". Including the driver and other processes, %s was in use",
                  GP_SIZE(memory->device_peak_bytes));
    if (memory->steady.allocations)
        gp_append(&text, ". CUDA allocations in the steady state: %s, for %s in total",
                  GP_NUMBER(memory->steady.allocations), GP_SIZE(memory->steady.bytes));
    if (memory->failures && !memory->tensor_failed_last)
        gp_append(&text, ". Allocations that CUDA refused: %s", GP_NUMBER(memory->failures));
    gp_screen_paragraph(&report->screen, "  ", "%s.", text);
    free(text);
    gp_print_memory_line(report, device);
    print_holders(report, memory);
    gp_print_tensors(report, tensors);
}

static void print_memory(const struct gp_report *report, const struct gp_device_row *device)
{
    const struct gp_analysis *analysis = report->analysis;
    const struct gp_screen *screen = &report->screen;
    const struct gp_memory_use *memory = &device->memory;
    gp_screen_heading(screen, "Memory of %s", gp_gpu_words(analysis, device->gpu).text);
    print_migrations(screen, memory);
    if (memory->tensors.gpu) {
        print_with_tensors(report, device);
        return;
    }
    if (!memory->known && memory->device_peak_bytes) {
        print_by_nvml(screen, memory);
        return;
    }
    if (!memory->known) {
        gp_screen_paragraph(screen, "  ", "Not known: the trace has no allocations.");
        return;
    }
    char *text = gp_format("Peak %s", GP_SIZE(memory->peak_bytes));
    if (memory->capacity_bytes)
        gp_append(&text, " of %s (%s)", GP_SIZE(memory->capacity_bytes),
                  GP_SHARE(gp_ratio(memory->peak_bytes, memory->capacity_bytes)));
    if (memory->peak_bytes)
        gp_append(&text, " at %s", gp_moment_words(analysis->job, memory->peak_time).text);
    if (memory->device_peak_bytes)
        gp_append(&text, "; %s including the driver and other processes",
                  GP_SIZE(memory->device_peak_bytes));
    gp_append(
        &text,
        ". Allocations in the steady state: %s, for %s in total. Growth in its second half: %s",
        GP_NUMBER(memory->steady.allocations), GP_SIZE(memory->steady.bytes),
        GP_SIZE(memory->steady.growth));
    if (memory->steady.growth && !isnan(memory->growth_bytes_per_step))
        gp_append(&text, " (%s per step)", GP_SIZE(memory->growth_bytes_per_step));
    gp_append(&text, ".%s%s",
              memory->caching_allocator
                  ? " These figures are what the caching allocator reserved, not what tensors used."
                  : "",
              device->process->input->wrapped
                  ? " What was allocated in the overwritten part of the trace is missing."
                  : "");
    gp_screen_paragraph(screen, "  ", "%s", text);
    free(text);
    if (memory->peak_bytes)
        gp_print_memory_line(report, device);
    if (memory->failures)
        gp_screen_paragraph(
            screen, "  ", "Failed allocations: %s. The last asked for %s at %s, from %s.",
            GP_NUMBER(memory->failures),
            memory->last_failure.bytes ? GP_SIZE(memory->last_failure.bytes) : "an unknown size",
            gp_moment_words(analysis->job, memory->last_failure.time).text,
            memory->last_failure.site ? memory->last_failure.site->text : "an unknown place");
    print_holders(report, memory);
}

void gp_view_memory(const struct gp_report *report)
{
    GP_EACH_SHOWN (process, report->analysis->processes, report)
        GP_EACH (device, (*process)->devices)
            if (*device && ((*device)->activity.operations || (*device)->memory.allocations ||
                            (*device)->memory.failures || (*device)->memory.tensors.gpu))
                print_memory(report, *device);
}

static const char *throttle_of(const struct gp_readings *readings)
{
    return gp_mean_of(readings->hot) >= GP_THROTTLED_OFTEN            ? "heat"
           : gp_mean_of(readings->slowed) >= GP_THROTTLED_OFTEN       ? "a hardware slowdown"
           : gp_mean_of(readings->power_capped) >= GP_THROTTLED_OFTEN ? "the power limit"
                                                                      : NULL;
}

static void add_share(char **text, const char *name, double share)
{
    if (!isnan(share))
        gp_append(text, "%s%s %s", *text ? ", " : "", name, GP_SHARE(share));
}

void gp_print_utilisation(const struct gp_report *report)
{
    const struct gp_analysis *analysis = report->analysis;
    char *text = NULL;
    bool whole =
        analysis->devices.count == 1 && gp_options_take_whole_gpus(&analysis->job->options);
    const struct gp_readings *readings =
        whole ? &analysis->devices.items[0]->readings : &(struct gp_readings){0};
    add_share(&text, "GPU-Util", gp_mean_of(readings->utilisation));
    add_share(&text, "SM active", gp_mean_of(readings->sm_active));
    add_share(&text, "DRAM", analysis->steady->dram_use);
    add_share(&text, "tensor cores", analysis->steady->tensor_use);
    add_share(&text, analysis->steady->mfu_estimated ? "estimated MFU" : "MFU",
              analysis->steady->mfu);
    if (readings->power_w.weight > 0 && readings->limit_w.weight > 0)
        gp_append(&text, "%s%.0f of %.0f W", text ? ", " : "", gp_mean_of(readings->power_w),
                  gp_mean_of(readings->limit_w));
    if (throttle_of(readings) &&
        gp_mean_of(readings->sm_mhz) < 0.95 * gp_mean_of(readings->max_sm_mhz))
        gp_append(&text, "%sclock limited to %.0f of %.0f MHz by %s", text ? "; " : "",
                  gp_mean_of(readings->sm_mhz), gp_mean_of(readings->max_sm_mhz),
                  throttle_of(readings));
    if (text)
        gp_screen_paragraph(&report->screen, "  ", "%s", text);
    free(text);
}

void gp_view_gpu(const struct gp_report *report)
{
    const struct gp_analysis *analysis = report->analysis;
    struct gp_table table = {
        "<Device|GPU-Util|SM active|Occupancy|Tensor|DRAM|Watts|?SM MHz|?<Throttled by"};
    GP_EACH_SHOWN (device, analysis->devices, report) {
        const struct gp_readings *readings = &(*device)->readings;
        const struct gp_mean shares[] = {readings->utilisation, readings->sm_active,
                                         readings->occupancy, readings->tensor, readings->dram};
        gp_table_text(&table, gp_gpu_words(analysis, (*device)->gpu).text);
        for (size_t i = 0; i < GP_COUNT(shares); i++)
            gp_table_text(&table, GP_SHARE(gp_mean_of(shares[i])));
        gp_table_cell(&table, readings->power_w.weight > 0 ? "%.0f/%.0f" : "-",
                      gp_mean_of(readings->power_w), gp_mean_of(readings->limit_w));
        gp_table_cell(&table, readings->sm_mhz.weight > 0 ? "%.0f/%.0f" : "-",
                      gp_mean_of(readings->sm_mhz), gp_mean_of(readings->max_sm_mhz));
        gp_table_text(&table, throttle_of(readings));
    }
    gp_screen_heading(&report->screen, "NVML's readings of each whole GPU, in the steady state");
    gp_table_print(&table, &report->screen);
    gp_print_rest(report, analysis->devices.count);
}
