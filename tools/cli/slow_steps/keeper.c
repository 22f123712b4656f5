#include "cli/slow_steps/keeper.h"

#include "analysis/slow_step/search.h"
#include "base/error.h"
#include "base/units.h"
#include "cli/slow_steps/snapshots.h"
#include "input/description.h"
#include "input/import/import.h"
#include "input/ring/live.h"

#include <gpuprobe/settings.h>

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <strings.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* A look only opens the traces. It is followed by a search of those that are due. */
#define SHORTEST_REST (100 * GP_MS)
#define USUAL_SEARCH_PERIOD (5 * GP_SECOND)
#define LONGEST_VAIN_SEARCH (10 * GP_SECOND)

enum { SEARCHES_IN_A_RING = 8, STEPS_IN_A_PERIOD = 16, REST_PER_WORK = 20 };

/* Of all the rings. Their oldest frames may be overwritten between a search and the copy. */
enum { HELD_BYTES = 16 << 20 };

/* What is remembered of one process from look to look. */
struct watched {
    char *path, run[GP_RUN_ID_SIZE + 1];
    uint32_t pid;
    uint64_t started;
    long world;
    struct gp_keep_rule rule; /* it loses its factor once no more can be kept */
    struct gp_slow_search search;
    uint64_t searched_frames, due;
    bool is_judged_whole;
};

struct keeping {
    const struct gp_keeper *keeper;
    GP_LIST(struct watched) watched;
    gp_snapshot_files growing;
    gp_inputs inputs; /* during a look */
    bool is_holding;
    bool has_news; /* it has made a snapshot, and has not said that it will make no more */
};

static char *trimmed(const char *text)
{
    size_t length = text ? gp_setting_trim(&text) : 0;
    return gp_format("%.*s", (int)length, length ? text : "");
}

static bool parse_factor(const char *text, double *factor)
{
    static const char *const nothing[] = {"", "off", "0", "no", "false", "none"};
    for (size_t i = 0; i < GP_COUNT(nothing); i++)
        if (!strcasecmp(text, nothing[i]))
            return true;
    return (gp_parse_factor(text, factor) && *factor > 1) ||
           gp_error("GPUPROBE_KEEP_SLOW (--keep-slow) is \"%s\"; give a multiple of the median "
                    "step that is over 1, such as 3x or 1.5x, or off.",
                    text);
}

static bool parse_most(const char *text, uint64_t *most)
{
    *most = UINT64_MAX;
    return !strcasecmp(text, "all") || gp_parse_count(*text ? text : GP_USUAL_SLOW_COUNT, most) ||
           gp_error("GPUPROBE_KEEP_SLOW_COUNT (--keep-slow-count) is \"%s\"; give a whole number, "
                    "or all.",
                    text);
}

bool gp_keep_rule_parse(struct gp_keep_rule *rule, const char *factor, const char *most)
{
    char *texts[] = {trimmed(factor), trimmed(most)};
    *rule = (struct gp_keep_rule){0};
    bool ok = parse_factor(texts[0], &rule->factor) && parse_most(texts[1], &rule->most);
    rule->factor = ok ? rule->factor : 0;
    free(texts[0]);
    free(texts[1]);
    return ok;
}

/* NULL until it has written a frame. */
static struct watched *watched_of(struct keeping *keeping, struct gp_input *input)
{
    GP_EACH (watched, keeping->watched)
        if (watched->pid == input->pid && !strcmp(watched->path, input->path) &&
            !strncmp(watched->run, input->run, sizeof watched->run))
            return watched;
    if (!input->last || gp_is_import(input) || input->slow.end)
        return NULL;
    struct gp_description description = gp_description_of(input);
    struct watched *watched = GP_ADD(keeping->watched);
    *watched = (struct watched){
        gp_format("%s", input->path), .pid = input->pid, .started = description.started,
        .world = gp_described_number(&description, "world_size"), .rule = keeping->keeper->rule};
    memcpy(watched->run, input->run, sizeof watched->run);
    if (keeping->keeper->asks_traces)
        gp_keep_rule_parse(&watched->rule, gp_described(&description, "keep_slow"),
                           gp_described(&description, "keep_slow_count"));
    gp_description_free(&description);
    return watched;
}

static void open_quietly(const struct gp_keeper *keeper, gp_inputs *inputs,
                         enum gp_wanted_traces wanted)
{
    gp_error_listen(true);
    *inputs = (gp_inputs){.watched = true};
    keeper->open(keeper->context, inputs, wanted);
    free(gp_error_heard());
}

static void keep_others(struct keeping *keeping, const struct watched *finder,
                        const gp_inputs *inputs, struct gp_slow_mark mark)
{
    GP_EACH (input, *inputs) {
        bool is_new;
        char *folder = gp_is_import(input) || !strcmp(input->path, finder->path)
                           ? NULL
                           : gp_snapshot_folder(input->path, &mark, finder->started,
                                                finder->rule.most, &is_new);
        if (folder)
            gp_snapshot_add(&keeping->growing, folder, input, &mark);
        free(folder);
    }
}

/* Those that are open already come first, since they have held on to their oldest frames. */
static void keep_other_ranks(struct keeping *keeping, const struct watched *finder,
                             struct gp_slow_mark mark)
{
    gp_inputs all;
    keep_others(keeping, finder, &keeping->inputs, mark);
    open_quietly(keeping->keeper, &all, GP_ALL_RANKS);
    keep_others(keeping, finder, &all, mark);
    gp_files_close(&all);
}

/* Returns whether it, or another keeper, has kept the step. */
static bool keep(struct keeping *keeping, const struct watched *watched,
                 const struct gp_input *input, struct gp_slow_mark mark)
{
    bool is_new;
    mark.world = (uint32_t)GP_MAX(watched->world, 0);
    memcpy(mark.run, input->run, sizeof mark.run);
    char *folder =
        gp_snapshot_folder(input->path, &mark, watched->started, watched->rule.most, &is_new);
    if (!folder && keeping->has_news)
        gp_error("there are more slow steps, which are not kept; see GPUPROBE_KEEP_SLOW_COUNT.");
    keeping->has_news = folder && (is_new || keeping->has_news);
    if (!folder)
        return false;
    struct gp_slow_mark own = mark;
    own.found_here = is_new;
    gp_snapshot_add(&keeping->growing, folder, input, &own);
    if (is_new) {
        keep_other_ranks(keeping, watched, mark);
        gp_error("a step took %s, %.1f times the median. `gpuprobe-dump %s` says why.",
                 GP_TIME(mark.end - mark.start), gp_ratio(mark.end - mark.start, mark.median_ns),
                 folder);
    }
    free(folder);
    return true;
}

static void search(struct keeping *keeping, struct watched *watched, struct gp_input *input)
{
    struct gp_slow_search *state = &watched->search;
    uint64_t began = gp_clock_ns(CLOCK_MONOTONIC), judged_until = state->judged_until;
    gp_error_listen(true);
    gp_slow_marks marks =
        gp_slow_steps_in(input, state, watched->rule.factor, watched->is_judged_whole);
    free(gp_error_heard());
    uint64_t took = gp_clock_ns(CLOCK_MONOTONIC) - began;
    watched->due = began + GP_MAX(GP_MAX(USUAL_SEARCH_PERIOD, STEPS_IN_A_PERIOD * state->step_ns),
                                  state->judged_until > judged_until ? took : REST_PER_WORK * took);
    /* A job with no steps would be read from its beginning for ever. */
    if (state->judged_until == judged_until && took > LONGEST_VAIN_SEARCH)
        state->read_from = GP_MAX(state->read_from, input->first) / 2 + input->last / 2;
    GP_EACH (mark, marks)
        if (watched->rule.factor > 0 && !keep(keeping, watched, input, *mark))
            watched->rule.factor = 0;
    free(marks.items);
}

/* The ring sets the pace, whatever its size and the job's rate of events. A trace that has not
 * grown since its last search has ended or hangs, so its last step will get no more. */
static void search_if_due(struct keeping *keeping, struct gp_input *input, bool at_end)
{
    struct watched *watched = watched_of(keeping, input);
    if (!watched || watched->rule.factor <= 0)
        return;
    uint64_t frames = gp_ring_frame_at(input, UINT64_MAX),
             fresh = frames - GP_MIN(frames, watched->searched_frames),
             in_ring = frames - gp_ring_frame_at(input, 0);
    bool is_due = at_end || gp_clock_ns(CLOCK_MONOTONIC) >= watched->due;
    if (fresh ? !is_due && fresh < in_ring / SEARCHES_IN_A_RING
              : !is_due || watched->is_judged_whole)
        return;
    watched->is_judged_whole = at_end || !fresh;
    watched->searched_frames = frames;
    if (!keeping->is_holding)
        GP_EACH (each, keeping->inputs)
            if (!gp_is_import(each))
                gp_ring_hold_oldest(each, HELD_BYTES / keeping->inputs.count);
    keeping->is_holding = true;
    search(keeping, watched, input);
}

/* Returns how long to rest. */
static uint64_t look(struct keeping *keeping, bool at_end)
{
    uint64_t began = gp_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    open_quietly(keeping->keeper, &keeping->inputs, at_end ? GP_ALL_OWN_TRACES : GP_KNOWN_TRACES);
    uint64_t took = gp_clock_ns(CLOCK_THREAD_CPUTIME_ID) - began;
    gp_snapshots_grow(&keeping->growing, false);
    GP_EACH (input, keeping->inputs)
        search_if_due(keeping, input, at_end);
    gp_files_close(&keeping->inputs);
    keeping->is_holding = false;
    bool is_needed =
        keeping->growing.count || (!keeping->watched.count && !keeping->keeper->asks_traces);
    GP_EACH (watched, keeping->watched)
        is_needed |= watched->rule.factor > 0;
    return GP_MIN(GP_MAX(is_needed ? SHORTEST_REST : GP_SECOND, REST_PER_WORK * took),
                  USUAL_SEARCH_PERIOD);
}

/* A signal for the whole job must leave it time for a last look, so only the lifeline ends it. */
static _Noreturn void keep_watch(const struct gp_keeper *keeper, int lifeline)
{
    static const int ignored[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                  SIGUSR2, SIGALRM, SIGPIPE, SIGXFSZ};
    for (size_t i = 0; i < GP_COUNT(ignored); i++)
        signal(ignored[i], SIG_IGN);
    prctl(PR_SET_NAME, "gpuprobe-keep");
    struct keeping keeping = {keeper};
    uint64_t rest = SHORTEST_REST;
    while (poll(&(struct pollfd){lifeline, POLLIN}, 1, (int)(rest / GP_MS)) <= 0)
        rest = look(&keeping, false);
    look(&keeping, true);
    gp_snapshots_grow(&keeping.growing, true);
    _exit(GP_EXIT_DONE);
}

void gp_keeper_start(struct gp_keeper *keeper)
{
    int ends[2] = {-1, -1};
    keeper->pid = pipe2(ends, O_CLOEXEC) ? -1 : fork();
    if (!keeper->pid) {
        close(ends[1]);
        keep_watch(keeper, ends[0]);
    }
    if (keeper->pid < 0)
        gp_error("cannot watch for slow steps: %s.", strerror(errno));
    close(ends[0]);
    keeper->lifeline = ends[1];
}

void gp_keeper_stop(struct gp_keeper *keeper)
{
    int status = 0;
    if (!keeper->pid)
        return;
    close(keeper->lifeline);
    if (keeper->pid > 0 && waitpid(keeper->pid, &status, 0) > 0 && status)
        gp_error("the watch for slow steps ended early, so some may not have been kept.");
}
