/* Adds what the pass over one process measured to the analysis of the whole job. */
#include "analysis/pass.h"

static void fold_trust(struct gp_trust *trust, const struct gp_trust *part,
                       const struct gp_process *process)
{
    const struct gp_status *status = &process->status;
    trust->clean_end &= status->clean_end || status->snapshot;
    trust->snapshot |= status->snapshot && !status->clean_end;
    trust->by_cupti += status->lost_by_cupti;
    trust->in_queue += status->lost_in_queue;
    trust->in_tables += status->lost_in_tables;
    trust->on_disk += status->lost_on_disk;
    trust->dropped = trust->by_cupti + trust->in_queue + trust->in_tables + trust->on_disk;
    trust->clock_steps += status->clock_steps;
    trust->damaged_frames += process->input->damaged;
    trust->bytes += process->input->bytes;
    if (process->input->wrapped && status->opened > status->started)
        trust->overwritten_ns = GP_MAX(trust->overwritten_ns, status->opened - status->started);
    trust->untimed += part->untimed;
    trust->unmatched_pops += part->unmatched_pops;
    trust->unended_ranges += part->unended_ranges;
    trust->without_launch += part->without_launch;
    trust->without_kernel += part->without_kernel;
    trust->without_end += part->without_end;
    trust->past_limits += part->past_limits;
    trust->events += part->events;
    trust->paused_ns += process->paused_ns;
}

static void add_tallies(struct gp_tally *to, const struct gp_tally *more)
{
    for (int cost = 0; cost < GP_COST_COUNT; cost++) {
        to[cost].ns += more[cost].ns;
        to[cost].count += more[cost].count;
    }
}

static void fold_tables(struct gp_analysis *whole, struct gp_analysis *part)
{
    GP_EACH (row, part->calls) {
        struct gp_call_row *merged = gp_call_row(whole, (*row)->name);
        merged->failures += (*row)->failures;
        gp_distribution_absorb(&merged->durations, &(*row)->durations);
    }
    for (int i = 0; i < 2 * GP_COPY_KINDS; i++) {
        struct gp_copy_row *to = &whole->copies[i / 2][i % 2], *more = &part->copies[i / 2][i % 2];
        gp_distribution_absorb(&to->durations, &more->durations);
        gp_distribution_absorb(&to->sizes, &more->sizes);
    }
    GP_EACH (state, part->blocked)
        gp_state_time_add(&whole->blocked, state->state, state->ns);
}

static struct gp_region *merged(const struct gp_region *region)
{
    return region ? region->merged : NULL;
}

/* The process keeps some pointers into the part, which is about to be freed. */
static void redirect(struct gp_process *process)
{
    struct gp_incident *incident = &process->incident;
    GP_EACH (device, process->devices)
        for (size_t i = 0; *device && i < (*device)->memory.at_peak.count; i++)
            (*device)->memory.at_peak.items[i].region =
                merged((*device)->memory.at_peak.items[i].region);
    GP_EACH (kernel, incident->unfinished)
        kernel->region = merged(kernel->region);
    incident->last_finished = incident->last_finished ? incident->last_finished->merged : NULL;
}

void gp_pass_fold(struct gp_pass *pass, struct gp_analysis *whole)
{
    struct gp_analysis *part = &pass->part;
    struct gp_process *process = pass->walk.process;
    fold_trust(&whole->trust, &part->trust, process);
    fold_tables(whole, part);
    gp_kernels_fold(whole, part);
    gp_tree_fold(whole, part, process);
    gp_steps_fold(whole, part, process);
    redirect(process);

    whole->active_processes += process->threads.count || part->devices.count;
    GP_EACH (device, part->devices)
        *GP_ADD(whole->devices) = *device;
    gp_split_add(&whole->whole, &part->whole);
    gp_split_add(&whole->steady, &part->steady);
    whole->steady_operations += part->steady_operations;
    whole->wall_ns += gp_process_wall(whole, process);
    whole->in_regions_ns += process->in_regions_ns;
    add_tallies(whole->costs, part->costs);
    for (int cost = 0; cost < GP_COST_COUNT; cost++)
        if (part->examples[cost].ns > whole->examples[cost].ns)
            whole->examples[cost] = part->examples[cost];
    GP_EACH (costs, pass->place_costs) {
        if (!costs->place)
            continue;
        add_tallies(costs->place->costs, costs->costs);
        for (int cost = 0; cost < GP_COST_COUNT; cost++)
            gp_vote_cast(&costs->place->votes[cost], costs->votes[cost]);
    }
    GP_EACH (wait, pass->waited_for)
        wait->device->communication.caused_ns += wait->ns;
    for (struct gp_gap *gap = part->gaps; gap < part->gaps + GP_LONGEST_GAPS && gap->ns; gap++) {
        gap->region = merged(gap->region);
        gp_gap_keep_if_long(whole, *gap);
    }
}
