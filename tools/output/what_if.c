#include "output/what_if.h"

#include "rules/kernels/advice.h"

#include <inttypes.h>
#include <math.h>

static struct gp_words amount_of(enum gp_limiter resource, uint64_t value)
{
    struct gp_words words;
    snprintf(words.text, sizeof words.text, "%.28s %s", GP_NUMBER(value),
             resource == GP_BY_REGISTERS       ? "registers"
             : resource == GP_BY_SHARED_MEMORY ? "bytes"
                                               : "threads");
    return words;
}

void gp_write_what_if(const struct gp_screen *screen, const struct gp_what_if *what_if)
{
    const struct gp_shape *shape = &what_if->shape;
    const struct gp_kernel_row *recorded = what_if->recorded;
    struct gp_occupancy occupancy = gp_occupancy_of(&what_if->device, shape);
    if (occupancy.blocks)
        gp_screen_paragraph(screen, "",
                            "Occupancy %s on %s: %" PRIu64 " block%s on each SM, limited by %s.",
                            GP_SHARE(occupancy.theoretical), what_if->gpu, occupancy.blocks,
                            occupancy.blocks == 1 ? "" : "s", gp_limiter_names[occupancy.limiter]);
    else
        gp_screen_paragraph(screen, "",
                            "This launch cannot run on %s: one block exceeds the limit on %s.",
                            what_if->gpu, gp_limiter_names[occupancy.limiter]);
    if (!isnan(occupancy.waves))
        gp_screen_paragraph(
            screen, "", "%s blocks make %.2f waves of %s; the last leaves %s of the launch unused.",
            GP_NUMBER(gp_shape_blocks(shape)), occupancy.waves, GP_NUMBER(occupancy.resident),
            GP_SHARE(occupancy.tail));
    if (recorded)
        gp_screen_paragraph(screen, "",
                            "As recorded, %s had %s (achieved %s), and its bound was %s.%s",
                            recorded->short_name, GP_SHARE(recorded->occupancy.theoretical),
                            GP_SHARE(recorded->occupancy.achieved), gp_bound_names[recorded->bound],
                            recorded->bound == GP_BOUND_LATENCY || !recorded->bound
                                ? ""
                                : " More occupancy helps only a latency-bound kernel.");

    const uint64_t present[] = {gp_shape_threads(shape), shape->registers, gp_shape_shared(shape)};
    struct gp_table table = {"<Resource|Requested|Blocks per SM|<Smallest change that fits more"};
    bool cuts_registers = false;
    for (enum gp_limiter resource = 0; resource < GP_LIMITER_COUNT; resource++) {
        bool chosen = resource != GP_BY_BLOCKS_PER_SM;
        struct gp_occupancy_change change =
            chosen ? gp_occupancy_change(&what_if->device, shape, resource)
                   : (struct gp_occupancy_change){0};
        gp_table_text(&table, gp_limiter_names[resource]);
        gp_table_text(&table, chosen ? amount_of(resource, present[resource]).text : "");
        gp_table_text(&table, occupancy.limits[resource] == UINT64_MAX
                                  ? "any"
                                  : GP_NUMBER(occupancy.limits[resource]));
        gp_table_cell(&table, change.found ? "%s: %s, %" PRIu64 " on each SM" : "-",
                      amount_of(resource, change.value).text, GP_SHARE(change.result.theoretical),
                      change.result.blocks);
        cuts_registers |= change.found && resource == GP_BY_REGISTERS;
    }
    fputc('\n', screen->out);
    gp_table_print(&table, screen);
    if (cuts_registers || (recorded && shape->registers < recorded->shape.registers))
        gp_screen_paragraph(
            screen, "Warning: ", GP_SPILL_WARNING ".%s",
            recorded && recorded->local_bytes ? " This kernel uses local memory already." : "");
}

void gp_write_what_if_json(const struct gp_screen *screen, const struct gp_what_if *what_if)
{
    struct gp_occupancy occupancy = gp_occupancy_of(&what_if->device, &what_if->shape);
    gp_json json = gp_json_new(screen->out, true);
    gp_json_object(json, NULL);
    gp_json_text(json, "kernel", what_if->recorded ? what_if->recorded->name : NULL);
    gp_json_real(json, "theoretical", occupancy.theoretical);
    gp_json_whole(json, "blocks_per_sm", occupancy.blocks);
    gp_json_text(json, "limiter", gp_limiter_names[occupancy.limiter]);
    gp_json_real(json, "waves", occupancy.waves);
    gp_json_real(json, "tail", occupancy.tail);
    gp_json_array(json, "changes");
    for (enum gp_limiter resource = 0; resource < GP_BY_BLOCKS_PER_SM; resource++) {
        struct gp_occupancy_change change =
            gp_occupancy_change(&what_if->device, &what_if->shape, resource);
        if (!change.found)
            continue;
        gp_json_object(json, NULL);
        gp_json_text(json, "resource", gp_limiter_names[resource]);
        gp_json_whole(json, "value", change.value);
        gp_json_real(json, "theoretical", change.result.theoretical);
        gp_json_whole(json, "blocks_per_sm", change.result.blocks);
        gp_json_text(json, "warning", resource == GP_BY_REGISTERS ? GP_SPILL_WARNING : NULL);
        gp_json_end_object(json);
    }
    gp_json_end_array(json);
    gp_json_end_object(json);
    gp_json_free(json);
}

static void put_point(gp_json json, const char *key, uint64_t value, double theoretical)
{
    gp_json_array(json, key);
    gp_json_whole(json, NULL, value);
    gp_json_real(json, NULL, theoretical);
    gp_json_end_array(json);
}

void gp_put_what_if_curves(gp_json json, const struct gp_device *device,
                           const struct gp_shape *shape)
{
    const struct {
        uint64_t present, first, step, last;
    } axes[] = {
        [GP_BY_BLOCK_SIZE] = {gp_shape_threads(shape), 32, 32, 1024},
        [GP_BY_REGISTERS] = {shape->registers, 16, 1, 255},
        [GP_BY_SHARED_MEMORY] = {gp_shape_shared(shape), 0, 128,
                                 GP_MIN(device->shared_per_sm, 1 << 20)},
    };
    for (enum gp_limiter resource = 0; resource < GP_BY_BLOCKS_PER_SM; resource++) {
        gp_json_object(json, NULL);
        gp_json_text(json, "resource", gp_limiter_names[resource]);
        gp_json_whole(json, "present", axes[resource].present);
        gp_json_whole(json, "last", axes[resource].last);
        gp_json_array(json, "steps");
        double before = -1;
        for (uint64_t value = axes[resource].first; value <= axes[resource].last;
             value += axes[resource].step) {
            struct gp_shape changed = gp_shape_with(shape, resource, value);
            double theoretical = gp_occupancy_of(device, &changed).theoretical;
            if (!isnan(theoretical) && theoretical != before)
                put_point(json, NULL, value, before = theoretical);
        }
        gp_json_end_array(json);
        struct gp_occupancy_change change = gp_occupancy_change(device, shape, resource);
        if (change.found)
            put_point(json, "better", change.value, change.result.theoretical);
        gp_json_end_object(json);
    }
}
