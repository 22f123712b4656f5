#include "rules/ranks/straggler_words.h"

#include "base/names/names.h"

static bool is_mostly_matched(const struct gp_communication *all)
{
    return all->matched_ns >= all->kernel_ns / 4 * 3;
}

bool gp_waiting_is_partial(const struct gp_analysis *analysis)
{
    return !is_mostly_matched(&analysis->communication->steady) || analysis->job->missing_count;
}

void gp_append_match_caveat(const struct gp_analysis *analysis, char **text)
{
    const struct gp_communication *all = &analysis->communication->steady;
    const struct gp_job *job = analysis->job;
    if (!is_mostly_matched(all))
        gp_append(text,
                  " Only %s of the time in collectives is matched across ranks. In the rest, "
                  "another rank may be the late one.",
                  GP_SHARE(gp_ratio(all->matched_ns, all->kernel_ns)));
    if (job->missing_count)
        gp_append(text, " Only %zu of %s ranks have a trace. One of the others may be even later.",
                  job->ranks.count, GP_NUMBER(job->ranks.count + job->missing_count));
}

const char *gp_late_cause_words(enum gp_late_cause cause)
{
    static const char *const words[] = {
        [GP_LATE_INPUT] = "it waits for its input",
        [GP_LATE_BLOCKED] = "its host is blocked",
        [GP_LATE_HOST] = "its host computes while its GPU is idle",
        [GP_LATE_COMPILING] = "it compiles or loads kernels",
        [GP_LATE_COPIES] = "its copies take longer",
        [GP_LATE_PHASE] = "it spends longer in another phase",
        [GP_LATE_LARGER_BATCH] = "its kernels have larger inputs, as from a longer batch",
        [GP_LATE_MORE_KERNELS] = "it runs more kernels",
        [GP_LATE_THROTTLED] = "its GPU runs at a lower clock",
        [GP_LATE_SLOWER_GPU] = "its kernels take longer with the same launch shapes"};
    return words[cause];
}

static struct gp_words per_step(const struct gp_analysis *analysis, uint64_t ns)
{
    const struct gp_distribution *steps = &analysis->steps->times;
    return gp_time_words(steps->count && analysis->steady->span_ns
                             ? gp_ratio(ns, analysis->steady->span_ns) * gp_distribution_mean(steps)
                             : (double)ns);
}

static void append_work(const struct gp_analysis *analysis, char **text)
{
    const struct gp_job *job = analysis->job;
    const struct gp_lateness *lateness = &analysis->communication->lateness;
    const struct gp_work_item *own = &lateness->own_work, *peers = &lateness->peers_work;
    if (!own->name)
        return;
    char *name = own->is_operator ? gp_format("%s", gp_text(job, own->name))
                                  : gp_name_brief(gp_text(job, own->name));
    gp_append(text, " The largest difference is in %.100s: %s against %s", name,
              per_step(analysis, own->ns).text, per_step(analysis, peers->ns).text);
    if (own->shapes && peers->shapes && own->shapes != peers->shapes)
        gp_append(text, ", with inputs %.80s against %.80s", gp_text(job, own->shapes),
                  gp_text(job, peers->shapes));
    gp_append(text, ".");
    free(name);
}

static void append_clocks(const struct gp_analysis *analysis, char **text)
{
    const struct gp_communication_row *all = analysis->communication;
    const struct gp_readings *own = &gp_device_row_of(analysis, all->straggler)->readings,
                             *peers = &gp_device_row_of(analysis, all->lateness.peer)->readings;
    gp_append(text, " Its SMs run at %.0f MHz against %.0f%s.", gp_mean_of(own->sm_mhz),
              gp_mean_of(peers->sm_mhz),
              gp_mean_of(own->hot) >= GP_THROTTLED_OFTEN            ? ", because it is hot"
              : gp_mean_of(own->power_capped) >= GP_THROTTLED_OFTEN ? ", at its power limit"
                                                                    : "");
}

void gp_append_lateness(const struct gp_analysis *analysis, char **text)
{
    const struct gp_communication_row *all = analysis->communication;
    const struct gp_lateness *lateness = &all->lateness;
    if (!all->cause) {
        gp_append(text, " The trace does not show why it is late.");
        return;
    }
    gp_append(text, " It is late because %s", gp_late_cause_words(all->cause));
    if (all->cause == GP_LATE_PHASE)
        gp_append(text, ", %s", gp_phase_names[lateness->phase]);
    if (all->cause == GP_LATE_BLOCKED && lateness->subject)
        gp_append(text, " in %s", gp_text(analysis->job, lateness->subject));
    gp_append(text, ": %s%s, against %s on %s.", per_step(analysis, lateness->own_ns).text,
              analysis->steps->times.count ? " per step" : "",
              per_step(analysis, lateness->peers_ns).text,
              gp_gpu_words(analysis, lateness->peer).text);
    if (all->cause == GP_LATE_THROTTLED)
        append_clocks(analysis, text);
    else
        append_work(analysis, text);
}
