/* gpuprobe ctl: starts, stops or takes a snapshot of the capture in a running job. */
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/record/recorders.h"
#include "input/ring/live.h"

#include <argp.h>
#include <errno.h>
#include <strings.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { FORCE = 256 };

static const char *const verbs[] = {"status", "start", "stop", "snapshot"};

static const struct argp_option flags[] = {
    {"output", 'o', "PATH", 0,
     "Where a snapshot goes: a new file, or a folder for several processes (default: a new folder "
     "beside the trace)"},
    {"force", FORCE, 0, 0,
     "Also put unfinished kernels in the snapshot, for a job that seems hung; their exact times "
     "are lost"},
    {0},
};

struct request {
    uint64_t pid;
    enum gp_command command;
    const char *output;
    bool force;
    char stamp[32];
};

static bool take_verb(struct request *request, const char *word)
{
    for (request->command = 0; request->command < GP_COUNT(verbs); request->command++)
        if (!strcasecmp(word, verbs[request->command]))
            return true;
    return gp_error("ctl has no command \"%s\"; give start, stop, snapshot or status.", word);
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    struct request *request = state->input;
    bool ok = true;
    if (key == 'o')
        request->output = text;
    else if (key == FORCE)
        request->force = true;
    else if (key == ARGP_KEY_ARG && state->arg_num == 0)
        ok = (gp_parse_count(text, &request->pid) && request->pid && request->pid < INT32_MAX) ||
             gp_error("\"%s\" is not a process id: gpuprobe ctl PID start|stop|snapshot|status.",
                      text);
    else if (key == ARGP_KEY_ARG && state->arg_num == 1)
        ok = take_verb(request, text);
    else if (key == ARGP_KEY_ARG || (key == ARGP_KEY_END && state->arg_num < 2))
        ok = gp_error(
            "name a process and one command: gpuprobe ctl PID start|stop|snapshot|status.");
    else if (key == ARGP_KEY_END && request->command != GP_ASK_FLUSH &&
             (request->output || request->force))
        ok = gp_error("--output and --force are for a snapshot.");
    else
        return ARGP_ERR_UNKNOWN;
    return ok ? 0 : EINVAL;
}

static void say(const struct gp_recorder *recorder, const char *what, const char *path)
{
    char *inert = gp_text_inert(path, strlen(path));
    printf("%d: %s %s\n", (int)recorder->pid, what, inert);
    free(inert);
}

/* In a folder of their own, snapshots are never read as part of the run that goes on beside them.
 */
static char *snapshot_path(const struct request *request, const char *trace, bool several)
{
    const char *output = request->output;
    if (output && *output && !several && !gp_destination_is_folder(output))
        return gp_format("%s", output);
    char *folder = output ? gp_format("%s", output)
                          : gp_format("%.*ssnapshot-%s", (int)(basename(trace) - trace), trace,
                                      request->stamp);
    mkdir(folder, 0777); /* a failure shows when the file is opened */
    gp_append(&folder, "/%s", basename(trace));
    return folder;
}

static bool keep_snapshot(const struct request *request, const struct gp_recorder *recorder,
                          const char *trace, bool several)
{
    char *path = snapshot_path(request, trace, several);
    struct gp_input input = {0};
    struct gp_destination destination;
    bool ok =
        (access(path, F_OK) || gp_error("%s exists, and a snapshot would replace it.", path)) &&
        gp_input_open(&input, recorder->trace) && gp_destination_open(&destination, path) &&
        gp_destination_close(&destination,
                             gp_ring_copy(&input, recorder->answer.frames, destination.out));
    if (ok)
        say(recorder, "the snapshot is", path);
    gp_input_close(&input);
    free(path);
    return ok;
}

static bool control(const struct request *request, struct gp_recorder *recorder, bool several)
{
    char trace[PATH_MAX] = "";
    if (!recorder->trace || readlink(recorder->trace, trace, sizeof trace - 1) < 0)
        return gp_error("process %d is no longer writing a trace.", (int)recorder->pid);
    if (!gp_recorder_ask(recorder, request->force ? GP_ASK_FORCE : request->command))
        return false;
    if (request->command == GP_ASK_FLUSH)
        return keep_snapshot(request, recorder, trace, several);
    say(recorder, recorder->answer.capturing ? "capturing into" : "paused; the trace is", trace);
    return true;
}

int gp_command_ctl(int argc, char **argv)
{
    static const struct argp argp = {
        flags, parse, "PID start|stop|snapshot|status",
        "Controls the capture in a running process of yours, and in all its children.\vA snapshot "
        "is a complete trace of the work that has finished so far. Later recording does not "
        "overwrite it."};
    struct request request = {0};
    gp_recorders recorders = {0};
    if (argp_parse(&argp, argc, argv, 0, NULL, &request))
        return GP_EXIT_BAD_INPUT;
    struct timespec now;
    struct tm parts;
    clock_gettime(CLOCK_REALTIME, &now);
    size_t length = strftime(request.stamp, sizeof request.stamp, "%Y%m%d-%H%M%S",
                             localtime_r(&now.tv_sec, &parts));
    snprintf(request.stamp + length, sizeof request.stamp - length, "-%03d",
             (int)(now.tv_nsec / 1000000));

    bool ok = gp_recorders_find(&recorders, (pid_t)request.pid);
    GP_EACH (recorder, recorders)
        ok &= control(&request, recorder, recorders.count > 1);
    gp_recorders_free(&recorders);
    return ok ? GP_EXIT_DONE : GP_EXIT_BAD_INPUT;
}
