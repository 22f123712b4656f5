#include "analysis/sources/changes.h"

#include "analysis/sources/order.h"
#include "base/names/module_paths.h"

#include <math.h>

#define NEGLIGIBLE 0.01

static int by_name(const void *a, const void *b)
{
    const struct gp_source_change *x = a, *y = b;
    return GP_THEN(strcmp(x->name, y->name), strcmp(x->kind, y->kind));
}

static double size_of(const struct gp_source_change *row)
{
    return fabs(row->change.ns[GP_AFTER] - row->change.ns[GP_BEFORE]);
}

static int by_size(const void *a, const void *b)
{
    return GP_THEN(GP_ORDER(size_of(b), size_of(a)), by_name(a, b));
}

/* Adds up the rows of each name, and judges them. No spread is known for a source. */
static gp_source_changes conclude(gp_source_changes rows, double noise)
{
    GP_SORT(rows, by_name);
    size_t count = 0;
    GP_EACH (row, rows) {
        struct gp_source_change *last = count ? &rows.items[count - 1] : NULL;
        if (!last || by_name(last, row)) {
            rows.items[count++] = *row;
            continue;
        }
        for (int side = 0; side < GP_SIDES; side++) {
            last->calls[side] += row->calls[side];
            last->change.ns[side] += row->change.ns[side];
        }
    }
    rows.count = count;
    double error = isnan(noise) ? NAN : 0;
    GP_EACH (row, rows)
        gp_change_judge(&row->change, (double[]){error, error}, noise);
    GP_SORT(rows, by_size);
    return rows;
}

gp_source_changes gp_operator_changes(const struct gp_analysis *const sides[GP_SIDES],
                                      const struct gp_source_scale *scale)
{
    gp_source_changes rows = {0};
    for (int side = 0; side < GP_SIDES; side++) {
        GP_EACH (group, sides[side]->operator_groups) {
            struct gp_source_change *row = GP_ADD(rows);
            *row = (struct gp_source_change){(*group)->name, gp_pass_names[(*group)->pass]};
            row->calls[side] = (double)(*group)->count / scale->units[side];
            row->change.ns[side] = (double)(*group)->gpu_ns / scale->units[side];
        }
    }
    return conclude(rows, scale->noise);
}

/* Time in a row such as "layers.*" is missing from the layers' own rows. */
static bool tells_layers_apart(const struct gp_analysis *analysis)
{
    double unplaced = 0;
    GP_EACH (module, analysis->modules)
        if (gp_path_is_pattern((*module)->path))
            unplaced += gp_ratio((*module)->own_ns, analysis->source_ns);
    return unplaced < NEGLIGIBLE;
}

static void add_module(gp_source_changes *rows, const struct gp_module_row *module, int side,
                       const struct gp_source_scale *scale)
{
    struct gp_source_change *row = GP_ADD(*rows);
    *row = (struct gp_source_change){module->path, module->class};
    row->change.ns[side] = (double)module->gpu_ns / scale->units[side];
}

gp_source_changes gp_module_changes(const struct gp_analysis *const sides[GP_SIDES],
                                    const struct gp_source_scale *scale)
{
    gp_source_changes rows = {0};
    bool by_layer = tells_layers_apart(sides[GP_BEFORE]) && tells_layers_apart(sides[GP_AFTER]);
    for (int side = 0; side < GP_SIDES; side++) {
        if (by_layer) {
            GP_EACH (module, sides[side]->modules)
                add_module(&rows, *module, side, scale);
        } else {
            GP_EACH (group, sides[side]->module_groups)
                add_module(&rows, &(*group)->sum, side, scale);
        }
    }
    return conclude(rows, scale->noise);
}
