/* gpuprobe list-runs, for `gpuprobe export` alone. It takes the paths of one folder's files on
 * standard input, each ended by a zero byte, and says as JSON which runs they hold. A file is given
 * by its place in that list, since its name need not be text. With `--named`, a file that is no
 * trace is a mistake; otherwise it is passed over. */
#include "base/error.h"
#include "base/text.h"
#include "cli/fleet/commands.h"
#include "input/description.h"
#include "input/files/formats.h"
#include "input/import/import.h"
#include "output/json/writer.h"
#include "prescan/runs.h"

#include <inttypes.h>

typedef GP_LIST(char *) paths;

/* These never change in a recording, so a snapshot has the same as the whole trace. */
static const char *const identity_keys[] = {"host", "rank", "labels", "commit"};

/* Another profiler's trace has nothing that tells its recording from all others. */
static void put_recording(gp_json json, struct gp_input *input)
{
    char *words = NULL;
    if (!gp_is_import(input)) {
        struct gp_description description = gp_description_of(input);
        words = gp_text_inert(input->run, strlen(input->run));
        gp_append(&words, " %" PRIu32 " %" PRIu64, input->pid, description.started);
        for (size_t i = 0; i < GP_COUNT(identity_keys); i++)
            gp_append(&words, " %s", gp_described(&description, identity_keys[i]));
        gp_description_free(&description);
    }
    gp_json_text(json, "recording", words);
    free(words);
}

static void put_run(gp_json json, const gp_inputs *run, const paths *files)
{
    gp_json_array(json, NULL);
    GP_EACH (input, *run) {
        gp_json_object(json, NULL);
        GP_EACH (path, *files)
            if (!strcmp(*path, input->path))
                gp_json_whole(json, "file", (uint64_t)(path - files->items));
        gp_json_whole(json, "first_ns", input->first);
        gp_json_whole(json, "last_ns", input->last);
        put_recording(json, input);
        gp_json_end_object(json);
    }
    gp_json_end_array(json);
}

static void open_files(gp_json json, gp_inputs *inputs, const paths *files, bool named)
{
    gp_json_array(json, "unreadable");
    GP_EACH (path, *files) {
        if (!named && !gp_input_may_be_a_trace(*path))
            continue;
        gp_error_listen(true);
        bool ok = gp_files_add(inputs, *path);
        char *reason = gp_error_heard();
        if (!ok) {
            gp_json_object(json, NULL);
            gp_json_whole(json, "file", (uint64_t)(path - files->items));
            gp_json_text(json, "reason", reason ? reason : "it cannot be read.");
            gp_json_end_object(json);
        } else if (reason) {
            gp_error("%s", reason);
        }
        free(reason);
    }
    gp_json_end_array(json);
}

int gp_command_list_runs(int argc, char **argv)
{
    paths files = {0};
    char *line = NULL;
    for (size_t size = 0; getdelim(&line, &size, '\0', stdin) > 0;)
        *GP_ADD(files) = gp_format("%s", line);
    free(line);

    gp_inputs inputs = {0};
    gp_json json = gp_json_new(stdout, false);
    gp_json_object(json, NULL);
    open_files(json, &inputs, &files, argc > 1 && !strcmp(argv[1], "--named"));
    gp_runs runs = gp_runs_of(&inputs);
    gp_json_array(json, "runs");
    GP_EACH (run, runs) {
        put_run(json, run, &files);
        gp_files_close(run);
    }
    gp_json_end_array(json);
    gp_json_end_object(json);
    gp_json_free(json);
    free(runs.items);
    gp_files_close(&inputs);
    GP_FREE_ALL(files);
    return GP_EXIT_DONE;
}
