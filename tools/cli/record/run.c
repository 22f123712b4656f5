/* gpuprobe run: records a command, stands in for it towards signals, and reports at the end. */
#include "base/error.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/record/afterwards.h"

#include <gpuprobe/settings.h>

#include <argp.h>
#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { NO_REPORT = 256, FIRST_SETTING, CANNOT_RUN = 126, NOT_FOUND = 127 };

#define KEY(NAME, ...) SETTING_##NAME,
enum { GP_SETTINGS(KEY) SETTING_COUNT };

#define VARIABLE(NAME, ...) "GPUPROBE_" #NAME,
static const char *const variables[] = {GP_SETTINGS(VARIABLE)};

#define FLAG(NAME, field, type, flag, argument, fallback, help)                                  \
    {flag, SETTING_##NAME == SETTING_OUTPUT ? 'o' : FIRST_SETTING + SETTING_##NAME, argument, 0, \
     sizeof(fallback) > 1 ? help " (default " fallback ")" : help},
static const struct argp_option flags[] = {
    GP_SETTINGS(FLAG){"no-report", NO_REPORT, 0, 0, "Only record; do not print the report"}, {0}};

struct request {
    char **command;
    bool no_report;
};

static error_t parse(int key, char *text, struct argp_state *state)
{
    struct request *request = state->input;
    if (key == 'o' || (key >= FIRST_SETTING && key < FIRST_SETTING + SETTING_COUNT)) {
        setenv(variables[key == 'o' ? SETTING_OUTPUT : key - FIRST_SETTING], text, true);
    } else if (key == NO_REPORT) {
        request->no_report = true;
    } else if (key == ARGP_KEY_ARG) {
        request->command = state->argv + state->next - 1;
        state->next = state->argc;
    } else if (key == ARGP_KEY_NO_ARGS) {
        argp_error(state, "name the command to record, as in `gpuprobe run -- python train.py`");
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

/* The driver and NVTX load the recorder themselves. LD_PRELOAD would split a path with spaces. */
static bool inject(const char *run)
{
    static const char *const ways[] = {"CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH"};
    char *library = gp_recorder_path();
    bool ok = library;
    for (size_t i = 0; ok && i < GP_COUNT(ways); i++) {
        const char *present = getenv(ways[i]);
        if (present && *present && !strstr(basename(present), "libgpuprobe"))
            ok = gp_error("%s is set to %s, which may be another profiler; unset it first.",
                          ways[i], present);
        setenv(ways[i], library, true);
    }
    setenv(GP_RUN_VARIABLE, run, true);
    free(library);
    return ok;
}

/* Makes the output's path absolute, so that it holds wherever the command goes. Returns a pattern
 * for glob() that takes in every file that the run may write. */
static char *anchor_output(void)
{
    const char *set = getenv(variables[SETTING_OUTPUT]), *home = getenv("HOME");
    size_t length = set ? gp_setting_trim(&set) : 0;
    char *given = length ? gp_format("%.*s", (int)length, set) : gp_format("trace.zst");
    char *here = get_current_dir_name(), *path = NULL, *pattern = gp_format("%s", "");
    bool tilde = home && !strncmp(given, "~/", 2);
    for (const char *at = tilde ? home : *given == '/' || !here ? "" : here; *at; at++)
        gp_append(&path, *at == '%' ? "%%%c" : "%c", *at);
    gp_append(&path, "%s%s", path ? "/" : "", tilde ? given + 2 : given);
    setenv(variables[SETTING_OUTPUT], path, true);

    struct stat file;
    if (*basename(path) && !stat(path, &file) && S_ISDIR(file.st_mode))
        gp_append(&path, "/");
    for (const char *at = path, *name = basename(path); at < name; at++) {
        if (*at == '%' && at[1] && strchr("phr%", at[1]))
            gp_append(&pattern, *++at == '%' ? "%%" : "*");
        else
            gp_append(&pattern, strchr("*?[\\", *at) ? "\\%c" : "%c", *at);
    }
    gp_append(&pattern, "*");
    free(given);
    free(here);
    free(path);
    return pattern;
}

static void note_commit(void)
{
    char commit[80];
    FILE *git = getenv(variables[SETTING_COMMIT])
                    ? NULL
                    : popen("git rev-parse -q --verify HEAD 2>/dev/null </dev/null",
                            "re"); /* NOLINT(cert-env33-c) */
    if (!git)
        return;
    if (fscanf(git, "%79[0-9a-f]", commit) == 1)
        setenv(variables[SETTING_COMMIT], commit, false);
    pclose(git);
}

/* Returns the command's wait status. */
static int supervise(char **command)
{
    static const int passed_on[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                    SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD};
    sigset_t awaited, before;
    sigemptyset(&awaited);
    for (size_t i = 0; i < GP_COUNT(passed_on); i++)
        sigaddset(&awaited, passed_on[i]);
    sigprocmask(SIG_BLOCK, &awaited, &before);
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);

    pid_t child = fork();
    if (child <= 0) {
        if (!child) {
            prctl(PR_SET_PDEATHSIG, SIGKILL); /* the one signal that cannot be passed on */
            signal(SIGCHLD, on_child);
            sigprocmask(SIG_SETMASK, &before, NULL);
            execvp(command[0], command);
        }
        int error = errno;
        gp_error("cannot run %s: %s.", command[0], strerror(error));
        _exit(error == ENOENT ? NOT_FOUND : CANNOT_RUN);
    }
    int status = 0;
    for (siginfo_t signal_info; waitpid(child, &status, WNOHANG) == 0;) {
        int number = sigwaitinfo(&awaited, &signal_info);
        /* The terminal sends its keys' signals to the command as well, which must not get two. */
        bool from_keys =
            (number == SIGINT || number == SIGQUIT) && signal_info.si_code == SI_KERNEL;
        if (number > 0 && number != SIGCHLD && !from_keys)
            kill(child, number);
    }
    while (sigtimedwait(&awaited, NULL, &(struct timespec){0}) > 0)
        ;
    sigprocmask(SIG_SETMASK, &before, NULL);
    return status;
}

/* Whoever waits for us sees the same death, without a core file of ours. */
static void die_by(int number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
}

int gp_command_run(int argc, char **argv)
{
    static const struct argp argp = {
        flags, parse, "-- COMMAND [ARGUMENT...]",
        "Records a command, prints the report to standard error, and exits as the command did."
        "\vEach option is also a variable: --ring-size is GPUPROBE_RING_SIZE."};
    struct request request = {0};
    argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &request);
    uint64_t now = gp_clock_ns(CLOCK_REALTIME);
    char run[GP_RUN_ID_SIZE + 1];
    snprintf(run, sizeof run, "%x%08x-%d", (unsigned)(now / GP_SECOND), (unsigned)(now % GP_SECOND),
             (int)getpid());
    if (!inject(run))
        return GP_EXIT_BAD_INPUT;

    note_commit();
    char *pattern = anchor_output();
    struct gp_run_traces traces = {pattern, run, now};
    struct gp_keeper keeper = {.open = gp_run_traces_open, .context = &traces};
    /* As with the recorder's own settings, a bad value does not cost the job its run. */
    if (!gp_keep_rule_parse(&keeper.rule, getenv(variables[SETTING_KEEP_SLOW]),
                            getenv(variables[SETTING_KEEP_SLOW_COUNT])))
        gp_error("no slow step will be kept.");
    if (keeper.rule.factor > 0)
        gp_keeper_start(&keeper);
    int status = supervise(request.command);
    signal(SIGPIPE, SIG_IGN);
    gp_keeper_stop(&keeper);
    if (!request.no_report && !(WIFEXITED(status) && (WEXITSTATUS(status) == NOT_FOUND ||
                                                      WEXITSTATUS(status) == CANNOT_RUN)))
        gp_report_run(pattern, run, now);
    free(pattern);
    if (WIFSIGNALED(status))
        die_by(WTERMSIG(status));
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
