#include "input/files.h"

#include "base/error.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

static bool add_file(gp_inputs *inputs, const char *path)
{
    struct gp_input input;
    if (!gp_input_open(&input, path))
        return false;
    GP_EACH (other, *inputs) {
        if (other->pid == input.pid && other->first == input.first && other->last == input.last &&
            other->bytes == input.bytes && !strcmp(other->run, input.run)) {
            gp_input_close(&input);
            return true;
        }
    }
    *GP_ADD(*inputs) = input;
    return true;
}

static int latest_first(const void *a, const void *b)
{
    return GP_ORDER(((const struct gp_input *)b)->last, ((const struct gp_input *)a)->last);
}

static int by_path(const void *a, const void *b)
{
    return strverscmp(((const struct gp_input *)a)->path, ((const struct gp_input *)b)->path);
}

/* A run is the trace that ended last, with those that share a run id or a moment with one of it. */
static size_t keep_newest_run(struct gp_input *inputs, size_t count)
{
    qsort(inputs, count, sizeof *inputs, latest_first);
    size_t kept = 0;
    uint64_t began = UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        bool belongs = !kept || inputs[i].last >= began;
        for (size_t k = 0; !belongs && k < kept; k++)
            belongs = !strcmp(inputs[k].run, inputs[i].run);
        if (belongs) {
            began = inputs[i].first ? GP_MIN(began, inputs[i].first) : began;
            inputs[kept++] = inputs[i];
        } else {
            gp_input_close(&inputs[i]);
        }
    }
    qsort(inputs, kept, sizeof *inputs, by_path);
    return kept;
}

static bool add_folder(gp_inputs *inputs, const char *folder)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, NULL);
    if (count < 0)
        return gp_error("%s: %s.", folder, strerror(errno));
    size_t before = inputs->count;
    bool ok = true, found = false;
    for (int i = 0; i < count; i++) {
        char *path = gp_format("%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/",
                               entries[i]->d_name);
        if (ok && !strstr(entries[i]->d_name, GP_ASIDE_MARK) && gp_input_recognised(path))
            found = ok = add_file(inputs, path);
        free(path);
        free(entries[i]);
    }
    free(entries);
    if (!ok || !found)
        return ok && gp_error("%s: there is no trace in this folder.", folder);

    size_t added = inputs->count - before, kept = keep_newest_run(inputs->items + before, added);
    inputs->count = before + kept;
    if (kept < added)
        gp_error("%s: left out %zu trace%s of earlier runs; name the files to read them.", folder,
                 added - kept, added - kept == 1 ? "" : "s");
    return true;
}

bool gp_files_add(gp_inputs *inputs, const char *path)
{
    struct stat file;
    return !stat(path, &file) && S_ISDIR(file.st_mode) ? add_folder(inputs, path)
                                                       : add_file(inputs, path);
}

void gp_files_close(gp_inputs *inputs)
{
    GP_EACH (input, *inputs)
        gp_input_close(input);
    free(inputs->items);
    *inputs = (gp_inputs){0};
}
