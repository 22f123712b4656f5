#include "analysis/phases.h"

#include "model/host/numbering.h"

static size_t add_up_splits(struct gp_analysis *analysis, struct gp_phase_row *rows)
{
    gp_activitys activities = GP_ROWS_OF(&analysis->tables, gp_activity);
    size_t devices = 0;
    GP_EACH (activity, activities)
        devices += (*activity)->operations > 0;
    for (enum gp_phase phase = 0; phase < GP_PHASE_COUNT; phase++) {
        gp_gpu_times times = GP_ROWS_OF(&analysis->phases[phase], gp_gpu_time);
        GP_EACH (time, times)
            gp_split_add(&rows[phase].split_ns, &(*time)->split);
        rows[phase].busy = gp_busy_share(&rows[phase].split_ns);
        rows[phase].span_ns = devices ? GP_OBSERVED(&rows[phase].split_ns) / devices : 0;
    }
    return devices;
}

static void add_requests(struct gp_distribution *requests, const struct gp_process *process)
{
    for (size_t i = 0; !process->pause_times.count && i + 1 < process->spans.count; i++) {
        const struct gp_phase_span *span = &process->spans.items[i];
        if (span->phase == GP_PREFILL_PHASE && span[1].phase == GP_DECODE_PHASE)
            gp_distribution_add(requests, span[1].to - span->from);
    }
}

/* Start-up and wind-down are mostly the host's, before the first operation and after the last. */
static void add_processes(const struct gp_job *job, struct gp_phase_row *rows, bool has_devices)
{
    struct gp_mean wall_ns[GP_PHASE_COUNT] = {0};
    bool has_kernels = false, whole = !gp_options_narrow(&job->options);
    GP_EACH (process, job->processes)
        has_kernels |= (*process)->last_kernel != 0;
    GP_EACH (each, job->processes) {
        const struct gp_process *process = *each;
        if (has_kernels && !process->last_kernel)
            continue;
        whole &= !process->pause_times.count && !process->losses.count;
        add_requests(&rows[GP_DECODE_PHASE].requests, process);
        for (enum gp_phase phase = 0; phase < GP_PHASE_COUNT; phase++) {
            const struct gp_process_phase *own = &process->phases[phase];
            struct gp_phase_row *row = &rows[phase];
            gp_mean_add(&wall_ns[phase], (double)own->ns, 1);
            row->stretches = GP_MAX(row->stretches, own->spans);
            row->last_ns = GP_MAX(row->last_ns, own->extent.to);
            if (own->ns && (!row->first_ns || own->extent.from < row->first_ns))
                row->first_ns = own->extent.from;
        }
    }
    for (enum gp_phase phase = 0; phase < GP_PHASE_COUNT; phase++)
        if (!has_devices || (whole && !gp_phase_recurs(phase) && phase != job->main_phase))
            rows[phase].span_ns = gp_round_down(gp_mean_of(wall_ns[phase]));
}

static int by_first_time(const void *a, const void *b)
{
    const struct gp_phase_row *x = *(struct gp_phase_row *const *)a,
                              *y = *(struct gp_phase_row *const *)b;
    return gp_phase_recurs(x->phase) && gp_phase_recurs(y->phase) && x->first_ns != y->first_ns
               ? GP_ORDER(x->first_ns, y->first_ns)
               : GP_ORDER(x->phase, y->phase);
}

static void name_step(struct gp_analysis *analysis, struct gp_phase_row *row)
{
    gp_steps_rows steps = GP_ROWS_OF(&analysis->phases[row->phase], gp_steps_row);
    if (!steps.count)
        return;
    struct gp_known_stack *known = NULL;
    steps.items[0]->site =
        gp_call_site_of(analysis->model.sites, &known, &steps.items[0]->marker->stack);
    gp_known_stacks_free(&known);
    if (steps.items[0]->source == GP_STEPS_BY_RANGE)
        steps.items[0]->name = gp_range_shown_name(analysis->model.numbering, steps.items[0]->name);
    row->steps = steps.items[0];
}

void gp_phases_join(struct gp_analysis *analysis)
{
    const struct gp_job *job = analysis->job;
    struct gp_phase_row *rows =
        gp_pool_keep(&analysis->pool, gp_allocate(GP_PHASE_COUNT, sizeof *rows));
    add_processes(job, rows, add_up_splits(analysis, rows));
    gp_pool_keep(&analysis->pool, rows[GP_DECODE_PHASE].requests.values.items);
    uint64_t all_ns = 0;
    for (enum gp_phase phase = 0; phase < GP_PHASE_COUNT; phase++) {
        struct gp_phase_row *row = &rows[phase];
        if (!job->has_phase[phase] || (!row->span_ns && phase != job->focus))
            continue;
        row->phase = phase;
        row->name = gp_phase_names[phase];
        row->kind = gp_phase_kind(phase);
        row->main = phase == job->main_phase;
        name_step(analysis, row);
        all_ns += row->span_ns;
        *GP_ADD(analysis->phase_rows) = row;
    }
    GP_EACH (row, analysis->phase_rows)
        (*row)->share = gp_ratio((*row)->span_ns, all_ns);
    GP_SORT(analysis->phase_rows, by_first_time);
    gp_pool_keep(&analysis->pool, analysis->phase_rows.items);
    GP_ADD_TABLE(&analysis->tables, gp_phase_row, analysis->phase_rows);
}

struct gp_phase_row *gp_phase_row_of(const struct gp_analysis *analysis, enum gp_phase phase)
{
    GP_EACH (row, analysis->phase_rows)
        if ((*row)->phase == phase)
            return *row;
    return NULL;
}

struct gp_tally gp_recurring_phases(const struct gp_analysis *analysis)
{
    struct gp_tally all = {0};
    GP_EACH (row, analysis->phase_rows) {
        all.ns += gp_phase_recurs((*row)->phase) ? (*row)->span_ns : 0;
        all.count += gp_phase_recurs((*row)->phase);
    }
    return all;
}
