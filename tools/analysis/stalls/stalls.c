#include "analysis/stalls/stalls.h"

#include "analysis/stalls/hot_lines.h"
#include "analysis/stalls/traffic.h"
#include "analysis/stalls/waste.h"
#include "base/containers/search.h"

/* With fewer samples, a share can be off by over five points. */
enum { FEWEST_SAMPLES = 100 };

/* By the texts and not their numbers, which differ from run to run. */
static int by_kernel_and_place(const void *a, const void *b, void *job)
{
    const struct gp_pc_sample *x = &(*(struct gp_pc_sum *const *)a)->key,
                              *y = &(*(struct gp_pc_sum *const *)b)->key;
    if (x->function != y->function)
        return GP_ORDER(x->function, y->function);
    if (x->file != y->file)
        return strcmp(gp_text(job, x->file), gp_text(job, y->file));
    return x->line != y->line ? GP_ORDER(x->line, y->line) : GP_ORDER(y->first_line, x->first_line);
}

static gp_pc_sums sums_of(gp_pc_sums all, uint64_t function)
{
    size_t low = GP_COUNT_LEADING(sum, all, (*sum)->key.function < function),
           high = GP_COUNT_LEADING(sum, all, (*sum)->key.function <= function);
    return (gp_pc_sums){high > low ? all.items + low : NULL, high - low};
}

static void join_group(struct gp_analysis *analysis, struct gp_kernel_group *group, gp_pc_sums sums,
                       struct gp_source_files *files)
{
    uint64_t total = 0;
    GP_EACH (sum, sums)
        total += (*sum)->count;
    if (total < FEWEST_SAMPLES)
        return;
    group->stall_samples = total;
    group->stalls = gp_stall_shares(analysis->job, sums, total);
    gp_pool_keep(&analysis->pool, group->stalls.items);
    gp_hot_lines_join(analysis, group, sums, files);
    GP_EACH (row, group->rows) {
        (*row)->stalls = group->stalls;
        (*row)->lines = group->lines;
    }
}

void gp_kernel_stalls_join(struct gp_analysis *analysis)
{
    gp_pc_sums all = GP_ROWS_OF(&analysis->tables, gp_pc_sum);
    GP_SORT_WITH(all, by_kernel_and_place, analysis->job);
    struct gp_source_files files = {0};
    GP_EACH (group, analysis->kernel_groups)
        join_group(analysis, *group, sums_of(all, (*group)->rows.items[0]->shape.name), &files);
    gp_source_files_free(&files);

    GP_EACH (row, analysis->kernels)
        (*row)->traffic = gp_traffic_of(*row, NULL, (gp_pc_sums){0}, analysis->job);
    gp_kernel_detailss details = GP_ROWS_OF(&analysis->tables, gp_kernel_details);
    GP_EACH (each, details) {
        /* It has no row if all of its launches lie outside the selected time. */
        struct gp_kernel_row *row =
            (struct gp_kernel_row *)gp_kernel_row_of(analysis, (*each)->type->id);
        if (!row || row->counters->gpu_was_shared)
            continue;
        row->traffic = gp_traffic_of(row, *each, sums_of(all, row->shape.name), analysis->job);
        gp_waste_judge(analysis->job, row);
    }
}
