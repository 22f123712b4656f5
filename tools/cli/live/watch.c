#include "cli/live/watch.h"

#include "analysis/analysis.h"
#include "base/error.h"
#include "input/import/import.h"
#include "rules/rules.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

/* A recorder with anything to say writes twice a second. */
#define SILENCE (5 * GP_SECOND)
#define LAST_WRITE GP_SECOND

#define USUAL_WINDOW (5 * GP_SECOND)

/* Always-on captures about every ten seconds, so the usual window would often hold nothing. */
#define WINDOW_WITH_PAUSES (30 * GP_SECOND)

/* Which process a trace is of, and how far it had got. */
struct gp_sighting {
    char *path, run[GP_RUN_ID_SIZE + 1];
    uint64_t pid, last, bytes, modified;
};

struct finding {
    struct gp_live_metrics metrics;
    struct gp_sighting sighting;
};

/* The recorder holds a lock on its trace. Another host's lock may not show here, and a program can
 * lose its own by closing descriptors, so the file must also have gone quiet. */
static bool has_died(const struct gp_watch *watch, const char *path, const char *host)
{
    struct utsname system;
    struct flock lock = {.l_type = F_WRLCK};
    struct stat file;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    bool died = !uname(&system) && !strcmp(system.nodename, host) && !fcntl(fd, F_GETLK, &lock) &&
                lock.l_type == F_UNLCK && !fstat(fd, &file) &&
                gp_timespec_ns(file.st_mtim) + LAST_WRITE < watch->now;
    close(fd);
    return died;
}

static uint64_t modified_at(const char *path)
{
    struct stat file;
    return stat(path, &file) ? 0 : gp_timespec_ns(file.st_mtim);
}

static bool analyse_window(struct gp_analysis *analysis, struct gp_input *input, uint64_t window,
                           long device)
{
    struct gp_options options = GP_DEFAULT_OPTIONS;
    uint64_t length = input->last - input->first;
    options.from = length - GP_MIN(length, window);
    options.device = device;
    options.live_window = true;
    return gp_analysis_run(analysis, &(gp_inputs){input, 1}, &options, GP_NO_TIMELINE);
}

static bool measure_latest(const struct gp_watch *watch, struct gp_input *input,
                           struct gp_live_metrics *metrics)
{
    struct gp_analysis analysis;
    bool ok = analyse_window(&analysis, input, watch->window ? watch->window : USUAL_WINDOW,
                             watch->device);
    if (ok && !watch->window && analysis.trust->paused_ns > USUAL_WINDOW / 2) {
        gp_analysis_free(&analysis);
        ok = analyse_window(&analysis, input, WINDOW_WITH_PAUSES, watch->device);
    }
    if (ok) {
        gp_rules_run(&analysis);
        *metrics = gp_live_metrics_of(&analysis, analysis.processes.items[0]);
    }
    gp_analysis_free(&analysis);
    return ok;
}

/* A trace that has not changed keeps its figures, so ranks that are done cost nothing. One that
 * has was heard from now, whatever the clock of its host says. */
static bool examine(struct gp_watch *watch, struct gp_input *input, struct finding *finding)
{
    struct gp_sighting *seen = &finding->sighting, *before = NULL;
    *seen = (struct gp_sighting){.pid = input->pid,
                                 .last = input->last,
                                 .bytes = input->bytes,
                                 .modified = modified_at(input->path)};
    memcpy(seen->run, input->run, sizeof seen->run);
    GP_EACH (sighting, watch->sightings)
        if (sighting->pid == seen->pid && !strcmp(sighting->run, seen->run) &&
            !strcmp(sighting->path, input->path))
            before = sighting;
    struct gp_live_metrics *metrics = &finding->metrics,
                           *kept = before ? &watch->processes.items[before - watch->sightings.items]
                                          : NULL;
    bool changed = !before || before->last != seen->last || before->bytes != seen->bytes ||
                   before->modified != seen->modified;
    if (!changed) {
        *metrics = *kept;
        *kept = (struct gp_live_metrics){0};
    } else if (measure_latest(watch, input, metrics)) {
        metrics->heard = !kept ? GP_MIN(metrics->heard, watch->now)
                         : kept->status.closed != metrics->status.closed ? watch->now
                                                                         : kept->heard;
    } else {
        return false;
    }
    seen->path = gp_format("%s", input->path);
    metrics->life = metrics->status.clean_end                     ? GP_ENDED
                    : has_died(watch, input->path, metrics->host) ? GP_DIED
                    : metrics->heard + SILENCE < watch->now       ? GP_SILENT
                                                                  : GP_RUNNING;
    return true;
}

static int by_rank(const void *a, const void *b)
{
    const struct gp_live_metrics *x = &((const struct finding *)a)->metrics,
                                 *y = &((const struct finding *)b)->metrics;
    return x->rank != y->rank ? GP_ORDER(x->rank, y->rank)
                              : GP_ORDER(x->status.started, y->status.started);
}

static void forget(struct gp_watch *watch)
{
    GP_EACH (metrics, watch->processes)
        gp_live_metrics_free(metrics);
    GP_EACH (sighting, watch->sightings)
        free(sighting->path);
    watch->processes.count = watch->sightings.count = 0;
}

static void examine_all(struct gp_watch *watch, const gp_inputs *inputs)
{
    GP_LIST(struct finding) found = {0};
    GP_EACH (input, *inputs) {
        struct finding finding;
        if (examine(watch, input, &finding))
            *GP_ADD(found) = finding;
    }
    GP_SORT(found, by_rank);
    forget(watch);
    GP_EACH (finding, found) {
        *GP_ADD(watch->processes) = finding->metrics;
        *GP_ADD(watch->sightings) = finding->sighting;
    }
    free(found.items);
}

bool gp_watch_look(struct gp_watch *watch)
{
    uint64_t began = gp_clock_ns(CLOCK_MONOTONIC);
    watch->now = gp_clock_ns(CLOCK_REALTIME);

    /* What the readers say would otherwise be said at every look, and over the screen. */
    gp_error_listen(true);
    gp_inputs inputs = {.watched = true};
    const struct gp_input *foreign = NULL;
    for (int i = 0; i < watch->path_count; i++)
        gp_files_add(&inputs, watch->paths[i]);
    GP_EACH (input, inputs)
        foreign = gp_is_import(input) ? input : foreign;
    if (!foreign)
        examine_all(watch, &inputs);
    free(watch->message);
    watch->message = gp_error_heard();
    if (foreign) {
        free(watch->message);
        watch->message = gp_format("%s is another profiler's trace, which does not grow; "
                                   "gpuprobe-dump reads it.",
                                   foreign->path);
    }
    gp_files_close(&inputs);
    watch->took = gp_clock_ns(CLOCK_MONOTONIC) - began;
    return !foreign;
}

int gp_watch_rest(const struct gp_watch *watch, uint64_t interval)
{
    return (int)(GP_MAX(interval - GP_MIN(interval, watch->took), watch->took) / GP_MS);
}

void gp_watch_free(struct gp_watch *watch)
{
    forget(watch);
    free(watch->processes.items);
    free(watch->sightings.items);
    free(watch->message);
}

bool gp_watch_take_time(const char *flag, const char *text, uint64_t *ns)
{
    return (gp_parse_time(text, ns) && *ns >= 10 * GP_MS && *ns <= 86400 * GP_SECOND) ||
           gp_error("%s %s: give a time from 10ms to 24h, such as 5s.", flag, text);
}
