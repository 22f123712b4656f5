/* Counts what the recorder lost, and what the model could not join. */
#include "tables/trust.h"
#include "analyzers/analyzer.h"

struct process {
    const struct gp_process *process;
    struct gp_model_counts counts;
};

struct trust {
    const struct gp_job *job;
    GP_LIST(struct process) processes;
    struct gp_trust_row row, *rows[1];
};

static void *create(const struct gp_job *job)
{
    struct trust *trust = GP_NEW(struct trust);
    trust->job = job;
    return trust;
}

static void take(void *state, const struct gp_event *event, const struct gp_stretch *stretch)
{
    (void)stretch;
    *GP_ADD(((struct trust *)state)->processes) = (struct process){event->process, *event->counts};
}

static void merge(void *state, void *part)
{
    GP_MOVE_ALL(((struct trust *)state)->processes, ((struct trust *)part)->processes);
}

static void add_recorder_losses(struct gp_trust_row *row, const struct gp_process *process)
{
    const struct gp_status *status = &process->status;
    row->clean_end &= status->clean_end || status->snapshot;
    row->snapshot |= status->snapshot && !status->clean_end;
    row->dropped_where.by_cupti += status->lost_by_cupti;
    row->dropped_where.in_queue += status->lost_in_queue;
    row->dropped_where.in_tables += status->lost_in_tables;
    row->dropped_where.on_disk += status->lost_on_disk;
    row->dropped += status->lost_by_cupti + status->lost_in_queue + status->lost_in_tables +
                    status->lost_on_disk;
    row->clock_steps += status->clock_steps;
    row->damaged_frames += process->input->damaged;
    row->bytes += process->input->bytes;
    row->paused_ns += process->paused_ns;
    if (process->input->wrapped && status->opened > status->started)
        row->overwritten_ns = GP_MAX(row->overwritten_ns, status->opened - status->started);
}

static void add_marked_losses(struct gp_trust_row *row, const struct gp_job *job,
                              const struct gp_process *process)
{
    GP_EACH (loss, process->marked_losses)
        if (loss->end >= job->from && loss->start < job->to)
            *GP_ADD(row->losses) =
                (struct gp_loss_row){process,      loss->start, loss->end,
                                     loss->thread, loss->count, (enum gp_loss_cause)loss->cause};
}

static void add_counts(struct gp_trust_row *row, const struct gp_model_counts *counts)
{
    row->events += counts->events;
    row->launches += counts->launches;
    row->untimed += counts->untimed;
    row->unmatched_pops += counts->unmatched_pops;
    row->unended_ranges += counts->unended_ranges;
    row->without_launch += counts->without_launch;
    row->without_kernel += counts->without_kernel;
    row->without_end += counts->without_end;
    row->unseen_ns += counts->untimed ? 0 : counts->unseen_ns;
    row->estimated += counts->estimated;
    row->without_nodes += counts->without_nodes;
    row->kernels += counts->kernels;
    row->unfinished_launches += counts->unfinished_launches;
    row->unfinished_ns += counts->unfinished_ns;
    row->longest_unfinished_ns = GP_MAX(row->longest_unfinished_ns, counts->unfinished_ns);
    row->recording.launch_ns += counts->recording.launch_ns;
    row->recording.launch_weight += counts->recording.launch_weight;
    row->recording.node_ns += counts->recording.node_ns;
    row->recording.node_weight += counts->recording.node_weight;
    row->recording.callback_ns += counts->recording.callback_ns;
    row->recording.callback_weight += counts->recording.callback_weight;
    row->found_range |= counts->found_range;
}

static void add_limits(struct gp_trust_row *row, const struct gp_job *job)
{
    for (enum gp_limit limit = 0; limit < GP_LIMIT_COUNT; limit++) {
        const struct gp_limit_facts *facts = &gp_limits[limit];
        uint64_t count = gp_limit_times_met(job->catalog, limit);
        GP_EACH (process, job->processes)
            count += (*process)->input->limits_met[limit];
        row->past_limits += count;
        if (count)
            *GP_ADD(row->limits) =
                (struct gp_limit_row){facts->name, facts->value, facts->counted ? count : 0, limit};
    }
}

static void finish(void *state, gp_result_tables *tables)
{
    struct trust *trust = state;
    const struct gp_job *job = trust->job;
    struct gp_trust_row *row = trust->rows[0] = &trust->row;
    uint64_t recorded_ns = 0;
    bool imported = false;
    row->clean_end = true;
    GP_EACH (each, trust->processes) {
        add_recorder_losses(row, each->process);
        add_marked_losses(row, job, each->process);
        add_counts(row, &each->counts);
        recorded_ns += gp_process_wall(job, each->process);
        imported |= gp_process_is_imported(job, each->process);
    }
    add_limits(row, job);
    row->captured_share = 1 - gp_ratio(row->paused_ns, recorded_ns);
    row->missing_rank_count = job->missing_count;
    row->missing_ranks = job->missing_ranks;
    row->nothing_lost = !imported && row->clean_end && !row->dropped && !row->damaged_frames &&
                        !row->overwritten_ns && !row->without_kernel && !row->without_end &&
                        !row->without_nodes && !row->unseen_ns && !row->losses.count;
    GP_ADD_ROWS(tables, gp_trust_row, trust->rows, 1);
}

static void destroy(void *state)
{
    free(((struct trust *)state)->processes.items);
    free(((struct trust *)state)->row.losses.items);
    free(((struct trust *)state)->row.limits.items);
    free(state);
}

const struct gp_analyzer gp_trust_analyzer = {
    GP_ON(PROCESS_END), false, create, take, merge, finish, destroy};
