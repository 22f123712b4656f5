#include "prescan/job.h"

#include "base/containers/search.h"
#include "prescan/whole_replays.h"

#include <stdio.h>

struct gp_gpu *gp_process_gpu(struct gp_process *process, uint64_t id)
{
    id = gp_device_slot(id);
    struct gp_gpu **slot = GP_AT(process->gpus, id);
    if (!*slot) {
        *slot = GP_NEW(struct gp_gpu);
        (*slot)->process = process;
        (*slot)->limits.id = id;
    }
    return *slot;
}

const char *gp_process_meta(const struct gp_job *job, const struct gp_process *process,
                            const char *key)
{
    GP_EACH (meta, process->meta)
        if (!strcmp(gp_text(job, meta->key), key))
            return gp_text(job, meta->value);
    return NULL;
}

const char *gp_process_notice(const struct gp_job *job, const struct gp_process *process,
                              const char *topic)
{
    GP_EACH (notice, process->notices)
        if (notice->text && !strcmp(gp_text(job, notice->topic), topic))
            return gp_text(job, notice->text);
    return NULL;
}

bool gp_process_is_imported(const struct gp_job *job, const struct gp_process *process)
{
    return gp_process_meta(job, process, "source");
}

bool gp_process_attached_late(const struct gp_job *job, const struct gp_process *process)
{
    return gp_process_meta(job, process, "detach");
}

uint64_t gp_process_held(const struct gp_process *process, uint64_t thread, uint64_t start,
                         uint64_t end)
{
    uint64_t ns = 0;
    GP_EACH (hold, process->holds)
        ns += hold->thread == thread ? gp_overlap(start, end, hold->start, hold->end) : 0;
    return GP_MIN(ns, end - start);
}

bool gp_process_is_inspected(const struct gp_process *process, uint64_t start, uint64_t end)
{
    size_t next = GP_COUNT_LEADING(each, process->inspections, each->to <= start);
    return next < process->inspections.count && process->inspections.items[next].from < end;
}

static uint64_t inspected_ns(const struct gp_process *process, uint64_t from, uint64_t to)
{
    uint64_t ns = 0;
    if (from < to && gp_process_is_inspected(process, from, to))
        GP_EACH (each, process->inspections)
            ns += gp_overlap(from, to, each->from, each->to);
    return ns;
}

double gp_inspected_share(const struct gp_job *job)
{
    double most = 0;
    GP_EACH (each, job->processes) {
        const struct gp_process *process = *each;
        uint64_t ns = 0;
        GP_EACH (span, process->spans)
            if (span->phase == job->focus)
                ns +=
                    inspected_ns(process, GP_MAX(span->from, job->from), GP_MIN(span->to, job->to));
        if (ns && process->phases[job->focus].ns)
            most = GP_MAX(most, GP_MIN(1, gp_ratio(ns, process->phases[job->focus].ns)));
    }
    return most;
}

uint64_t gp_process_wall(const struct gp_job *job, const struct gp_process *process)
{
    return gp_overlap(process->begin, process->end, job->from, job->to);
}

struct gp_interval gp_longest_stretch(const struct gp_process *process, enum gp_phase phase)
{
    struct gp_interval within = process->pause_times.count
                                    ? process->longest_capture
                                    : (struct gp_interval){process->begin, process->end},
                       longest = within;
    uint64_t most = 0;
    GP_EACH (span, process->spans) {
        uint64_t ns = gp_overlap(span->from, span->to, within.from, within.to);
        if (span->phase != phase || ns <= most)
            continue;
        most = ns;
        longest =
            (struct gp_interval){GP_MAX(span->from, within.from), GP_MIN(span->to, within.to)};
    }
    return longest;
}

struct gp_words gp_moment_words(const struct gp_job *job, uint64_t time)
{
    struct gp_words words;
    snprintf(words.text, sizeof words.text, "%.6fs", (double)(int64_t)(time - job->begin) / 1e9);
    return words;
}

static void free_collectives(struct gp_collectives *collectives)
{
    if (!collectives)
        return;
    free(collectives->communicators.items);
    free(collectives->kernels.items);
    free(collectives->calls.items);
    free(collectives);
}

void gp_job_clear_groups(struct gp_job *job)
{
    for (struct gp_group *group = job->groups; group; group = group->hh.next) {
        free(group->members.items);
        free(group->by_rank.items);
        free(group->name);
        free(group->ranks);
    }
    GP_HASH_FREE(job->groups);
}

void gp_process_clear(struct gp_process *process)
{
    GP_FREE_ALL(process->gpus);
    free(process->range_uses.items);
    free(process->unended_ranges.items);
    free_collectives(process->collectives);
    gp_whole_replays_free(process->sampled_graphs);
    void *lists[] = {
        process->meta.items,         process->notices.items,       process->names.items,
        process->contexts.items,     process->losses.items,        process->last_replays.items,
        process->local_totals.items, process->marked_losses.items, process->holds.items,
        process->inspections.items,  process->spans.items,         process->step_times.items,
        process->pause_times.items};
    for (size_t i = 0; i < GP_COUNT(lists); i++)
        free(lists[i]);
}

void gp_job_free(struct gp_job *job)
{
    GP_EACH (process, job->processes)
        gp_process_clear(*process);
    GP_FREE_ALL(job->processes);
    free(job->ranks.items);
    free(job->missing_ranks);
    gp_job_clear_groups(job);
    gp_catalog_free(job->catalog);
}
