/* gpuprobe top: a running job, on the terminal. */
#include "output/live/top.h"
#include "base/error.h"
#include "cli/commands.h"
#include "cli/live/top_terminal.h"
#include "cli/live/watch.h"

#include <argp.h>
#include <errno.h>
#include <unistd.h>

enum { INTERVAL = 256, WINDOW, ONCE };

static const struct argp_option flags[] = {
    {"interval", INTERVAL, "TIME", 0, "Look this often (default 1s)"},
    {"window", WINDOW, "TIME", 0,
     "Calculate the figures over the last TIME (default 5s); a step time needs several steps in "
     "it"},
    {"once", ONCE, 0, 0, "Print one look and exit, as it does when not on a terminal"},
    {0},
};

struct request {
    struct gp_watch watch;
    uint64_t interval;
    bool once;
};

static error_t parse(int key, char *text, struct argp_state *state)
{
    struct request *request = state->input;
    switch (key) {
    case INTERVAL:
        return gp_watch_take_time("--interval", text, &request->interval) ? 0 : EINVAL;
    case WINDOW:
        return gp_watch_take_time("--window", text, &request->watch.window) ? 0 : EINVAL;
    case ONCE:
        request->once = true;
        return 0;
    case ARGP_KEY_ARGS:
        request->watch.paths = state->argv + state->next;
        request->watch.path_count = state->argc - state->next;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static bool print_once(struct gp_watch *watch)
{
    bool ok = gp_watch_look(watch) && watch->processes.count;
    if (watch->message)
        gp_error("%s", watch->message);
    struct gp_screen screen = gp_screen_of(stdout);
    if (ok)
        gp_write_top(&screen, &(struct gp_top_view){&watch->processes, .now = watch->now});
    return ok;
}

static void draw(const struct gp_watch *watch, size_t chosen)
{
    char *lines = NULL;
    size_t size;
    struct gp_screen screen = gp_screen_of(stdout);
    if (!(screen.out = open_memstream(&lines, &size)))
        gp_out_of_memory();
    gp_write_top(&screen, &(struct gp_top_view){&watch->processes, chosen, watch->now,
                                                watch->message, gp_terminal_height()});
    fclose(screen.out);
    gp_terminal_show(lines);
    free(lines);
}

/* Returns false once the user has had enough. */
static bool show_until_due(const struct gp_watch *watch, size_t *chosen, int rest)
{
    size_t last = watch->processes.count - !!watch->processes.count;
    *chosen = GP_MIN(*chosen, last);
    for (;;) {
        draw(watch, *chosen);
        enum gp_key key = gp_terminal_wait(&rest);
        if (key == GP_KEY_TIMEOUT || key == GP_KEY_QUIT)
            return key == GP_KEY_TIMEOUT;
        *chosen += key == GP_KEY_DOWN && *chosen < last;
        *chosen -= key == GP_KEY_UP && *chosen;
    }
}

static bool show_live(struct gp_watch *watch, uint64_t interval)
{
    size_t chosen = 0;
    bool ok = gp_watch_look(watch);
    if (ok)
        gp_terminal_take();
    while (ok && show_until_due(watch, &chosen, gp_watch_rest(watch, interval)))
        ok = gp_watch_look(watch);
    gp_terminal_give_back();
    return ok || gp_error("%s", watch->message);
}

int gp_command_top(int argc, char **argv)
{
    static const struct argp argp = {flags, parse, "[TRACE_OR_FOLDER...]",
                                     "Shows what bounds each rank of a job while it is recorded. "
                                     "With no trace named, it watches the current folder."};
    static char *here[] = {"."};
    struct request request = {{here, 1, -1}, GP_SECOND};
    if (argp_parse(&argp, argc, argv, 0, NULL, &request))
        return GP_EXIT_BAD_INPUT;
    const char *type = getenv("TERM");
    bool live = !request.once && isatty(STDOUT_FILENO) && !(type && !strcmp(type, "dumb"));
    bool ok = live ? show_live(&request.watch, request.interval) : print_once(&request.watch);
    gp_watch_free(&request.watch);
    return ok ? GP_EXIT_DONE : GP_EXIT_BAD_INPUT;
}
