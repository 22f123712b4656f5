#include "analysis/sources/host_functions.h"

#include "analysis/sources/order.h"
#include "model/host/host_activity.h"

#include <math.h>

void gp_sample_scales(const struct gp_analysis *analysis, double scales[GP_PART_COUNT])
{
    gp_stack_times times = GP_ROWS_OF(gp_phase_tables(analysis), gp_stack_time);
    struct gp_split sampled = {0};
    GP_EACH (time, times)
        sampled.parts[(*time)->key.cause] += (*time)->ns;
    for (int part = 0; part < GP_PART_COUNT; part++)
        scales[part] = fmin(1, gp_ratio(analysis->steady->split.parts[part], sampled.parts[part]));
}

struct gp_sampled_input gp_sampled_input_of(const struct gp_analysis *analysis)
{
    gp_stack_times times = GP_ROWS_OF(gp_phase_tables(analysis), gp_stack_time);
    double scales[GP_PART_COUNT];
    gp_sample_scales(analysis, scales);
    struct gp_sampled_input input = {0};
    GP_LIST(uint64_t) by_site = {0};
    uint64_t most = 0;
    GP_EACH (each, times) {
        const struct gp_stack_time *time = *each;
        bool runs = time->key.cause == GP_IDLE_HOST;
        if ((!runs && time->key.cause != GP_IDLE_BLOCKED) ||
            !gp_input_function_in(analysis->job, time->key.python))
            continue;
        uint64_t ns = gp_round_down((double)time->ns * scales[time->key.cause]);
        if (runs && gp_is_in_multiprocessing(analysis->job, time->key.python)) {
            input.receiving_ns += ns;
            continue;
        }
        *(runs ? &input.running_ns : &input.blocked_ns) += ns;
        if (!time->site || time->site->of_library)
            continue;
        uint64_t at_site = *GP_AT(by_site, time->site->id.n) += ns;
        input.site = at_site > most ? time->site : input.site;
        most = GP_MAX(most, at_site);
    }
    free(by_site.items);
    return input;
}

static int by_function(const void *a, const void *b)
{
    const struct gp_host_row *x = *(struct gp_host_row *const *)a,
                             *y = *(struct gp_host_row *const *)b;
    return GP_THEN(
        GP_THEN(gp_order_texts(x->function, y->function), gp_order_texts(x->file, y->file)),
        gp_order_sites(x->site, y->site));
}

static int by_time(const void *a, const void *b)
{
    return GP_THEN(GP_ORDER((*(struct gp_host_row *const *)b)->idle_ns,
                            (*(struct gp_host_row *const *)a)->idle_ns),
                   by_function(a, b));
}

void gp_host_functions_join(struct gp_analysis *analysis)
{
    const struct gp_job *job = analysis->job;
    gp_stack_times times = GP_ROWS_OF(gp_phase_tables(analysis), gp_stack_time);
    double scales[GP_PART_COUNT];
    gp_sample_scales(analysis, scales);
    gp_host_rows rows = {0};
    GP_EACH (each, times) {
        const struct gp_stack_time *time = *each;
        const struct gp_site *frame = gp_catalog_get(job->catalog, GP_KIND_site, time->key.python);
        struct gp_host_row *row = *GP_ADD(rows) = GP_NEW(struct gp_host_row);
        *row = (struct gp_host_row){gp_text(job, frame->function), gp_text(job, frame->file),
                                    time->site && time->site->of_library ? NULL : time->site,
                                    gp_round_down((double)time->ns * scales[time->key.cause]),
                                    time->samples};
    }
    GP_SORT(rows, by_function);
    struct gp_host_row *last = NULL;
    GP_EACH (row, rows) {
        if (last && !by_function(&last, row)) {
            last->idle_ns += (*row)->idle_ns;
            last->samples += (*row)->samples;
            free(*row);
        } else {
            last = *GP_ADD(analysis->host_functions) = *row;
        }
        last->share = gp_ratio(last->idle_ns, GP_IDLE(&analysis->steady->split));
    }
    free(rows.items);
    GP_SORT(analysis->host_functions, by_time);
    GP_KEEP_TABLE(analysis, gp_host_row, analysis->host_functions);
}
