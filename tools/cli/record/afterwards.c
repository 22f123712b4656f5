#include "cli/record/afterwards.h"

#include "base/error.h"
#include "base/units.h"
#include "cli/commands.h"
#include "input/description.h"
#include "input/files/formats.h"
#include "input/ring/live.h"

#include <gpuprobe/launchers.h>

#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PATIENCE_MS = 5000, LOOK_MS = 100, REST_PER_LISTING = 100 };

/* For a file server whose clock is behind. */
#define SKEW (3600 * GP_SECOND)

struct search {
    const char *pattern, *run;
    uint64_t started;
    long world; /* if the launcher started one of us for each rank, each with a run id of its own */
};

static bool is_a_fellow_rank(const struct search *search, struct gp_input *input)
{
    if (search->world < 2 || input->last < search->started ||
        gp_name_is_aside(basename(input->path)))
        return false;
    struct gp_description description = gp_description_of(input);
    bool agrees = gp_described_number(&description, "world_size") == search->world;
    gp_description_free(&description);
    return agrees;
}

/* Returns whether all the ranks that are to be waited for have ended. */
static bool find_traces(const struct search *search, gp_inputs *inputs)
{
    glob_t found = {0};
    bool ended = true;
    glob(search->pattern, GLOB_PERIOD, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        struct gp_input input;
        struct stat file;
        if (stat(path, &file) || !S_ISREG(file.st_mode) ||
            (uint64_t)file.st_mtime * GP_SECOND + SKEW < search->started ||
            gp_input_content(path) != GP_RECORDING)
            continue;
        bool open = gp_ring_is_being_written(path);
        if (!gp_input_open(&input, path))
            continue;
        if (!strcmp(input.run, search->run) || is_a_fellow_rank(search, &input)) {
            *GP_ADD(*inputs) = input;
            ended &= !open;
        } else {
            gp_input_close(&input);
        }
    }
    globfree(&found);
    return search->world < 2 || (ended && (long)inputs->count >= search->world);
}

static void open_known(const struct gp_run_traces *traces, gp_inputs *inputs)
{
    GP_EACH (path, traces->known) {
        struct gp_input input;
        if (!gp_input_open(&input, *path))
            continue;
        if (!strcmp(input.run, traces->run))
            *GP_ADD(*inputs) = input;
        else
            gp_input_close(&input);
    }
}

/* The folder may hold thousands of other traces, so it is listed only as often as that is cheap. */
void gp_run_traces_open(void *context, gp_inputs *inputs, enum gp_wanted_traces wanted)
{
    struct gp_run_traces *traces = context;
    struct gp_launch_rank rank = gp_launcher_rank();
    uint64_t began = gp_clock_ns(CLOCK_MONOTONIC);
    if (wanted == GP_KNOWN_TRACES && began < traces->listing_due) {
        open_known(traces, inputs);
        return;
    }
    find_traces(&(struct search){traces->pattern, traces->run, traces->started,
                                 wanted == GP_ALL_RANKS && rank.rank >= 0 ? rank.world : 0},
                inputs);
    if (wanted == GP_ALL_RANKS)
        return;
    GP_EACH (path, traces->known)
        free(*path);
    traces->known.count = 0;
    GP_EACH (input, *inputs)
        *GP_ADD(traces->known) = gp_format("%s", input->path);
    traces->listing_due = began + REST_PER_LISTING * (gp_clock_ns(CLOCK_MONOTONIC) - began);
}

void gp_report_run(const char *pattern, const char *run, uint64_t started)
{
    struct gp_launch_rank rank = gp_launcher_rank();
    struct search search = {pattern, run, started, rank.rank < 0 ? 0 : rank.world};
    gp_inputs inputs = {0};
    if (search.world > 1 && rank.rank)
        return;
    for (int waited = 0; !find_traces(&search, &inputs) && waited < PATIENCE_MS;
         waited += LOOK_MS) {
        gp_files_close(&inputs);
        usleep(LOOK_MS * 1000);
    }
    if (!inputs.count) {
        gp_error("no trace was written. Did the command use CUDA or NVTX? `gpuprobe doctor` checks "
                 "the setup.");
        return;
    }
    const struct gp_input *first = inputs.items;
    GP_EACH (input, inputs)
        first =
            strlen(input->path) < strlen(first->path) ? input : first; /* a child's has its pid */
    /* Standard output stays the command's own. */
    fputc('\n', stderr);
    gp_dump_summary(stderr, &inputs);
    gp_error("the trace is %s%s", first->path,
             inputs.count > 1 ? ", and the other processes' traces are in the same folder" : "");
    gp_files_close(&inputs);
}
