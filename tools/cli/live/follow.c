#include "cli/live/follow.h"

#include "base/error.h"
#include "base/text.h"
#include "cli/destination.h"
#include "output/live/prometheus.h"

#include <signal.h>
#include <unistd.h>

#define DEFAULT_INTERVAL (5 * GP_SECOND)

char *gp_trace_label(const char *path)
{
    char *here = *path == '/' ? NULL : getcwd(NULL, 0);
    char *full = gp_format("%s%s%s", here ? here : "", here && here[1] ? "/" : "", path);
    char *label = gp_text_inert(full, strlen(full));
    free(here);
    free(full);
    return label;
}

static bool publish(const char *output, const char *trace, const gp_live_metrics_list *processes,
                    uint64_t now)
{
    struct gp_destination destination;
    if (!gp_destination_open(&destination, output))
        return false;
    gp_write_gauges(destination.out, trace, processes, now);
    return gp_destination_close(&destination, true);
}

static void say_if_new(char **said, const char *message)
{
    if (message && (!*said || strcmp(*said, message) != 0))
        gp_error("%s", message);
    free(*said);
    *said = message ? gp_format("%s", message) : NULL;
}

/* Those that are ignored, as under nohup, stay so. */
static sigset_t block_endings(void)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < GP_COUNT(endings); i++) {
        struct sigaction action;
        if (!sigaction(endings[i], NULL, &action) && action.sa_handler != SIG_IGN)
            sigaddset(&set, endings[i]);
    }
    sigprocmask(SIG_BLOCK, &set, NULL);
    return set;
}

static bool keep_gauges_current(struct gp_watch *watch, uint64_t interval, const char *trace,
                                const char *output, sigset_t endings)
{
    char *said = NULL;
    bool ok, published = false;
    for (;;) {
        ok = gp_watch_look(watch);
        say_if_new(&said, watch->message);
        if (!ok || !(ok = published = publish(output, trace, &watch->processes, watch->now)))
            break;
        int rest = gp_watch_rest(watch, interval ? interval : DEFAULT_INTERVAL);
        if (sigtimedwait(&endings, NULL, &(struct timespec){rest / 1000, rest % 1000 * 1000000L}) >
            0)
            break;
    }
    /* The collector serves a file for ever, so it must not be left with figures in it. */
    if (published)
        ok &= publish(output, trace, &(gp_live_metrics_list){0}, watch->now);
    free(said);
    return ok;
}

static void open_traces(void *context, gp_inputs *inputs, enum gp_wanted_traces wanted)
{
    (void)wanted;
    const struct gp_watch *watch = context;
    for (int i = 0; i < watch->path_count; i++)
        gp_files_add(inputs, watch->paths[i]);
}

bool gp_follow(struct gp_watch *watch, const struct gp_following *following)
{
    sigset_t endings = block_endings();
    struct gp_keeper keeper = {following->rule, following->asks_traces, open_traces, watch};
    if (keeper.rule.factor > 0 || keeper.asks_traces)
        gp_keeper_start(&keeper);
    bool ok = true;
    if (following->output) {
        ok = keep_gauges_current(watch, following->interval, following->trace, following->output,
                                 endings);
    } else {
        gp_error("watching %s for slow steps, until interrupted.", following->trace);
        while (sigwaitinfo(&endings, NULL) < 0)
            ;
    }
    gp_keeper_stop(&keeper);
    gp_watch_free(watch);
    return ok;
}
