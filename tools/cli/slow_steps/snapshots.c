#include "cli/slow_steps/snapshots.h"

#include "base/error.h"
#include "base/units.h"
#include "input/ring/live.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREFIX "slow-step-"

/* A folder has its mark from the moment that it has its name, so no step is kept twice. */
#define MARK_FILE ".mark"

#define AROUND (2 * GP_SECOND)

enum { ATTEMPTS = 100 };

struct census {
    uint64_t highest, of_job;
    char *folder; /* that has the step, or NULL */
};

static bool read_mark(const char *folder, struct gp_slow_mark *mark)
{
    char *path = gp_format("%s/" MARK_FILE, folder);
    FILE *file = fopen(path, "re");
    bool ok = file && fread(mark, sizeof *mark, 1, file) == 1;
    if (file)
        fclose(file);
    free(path);
    return ok;
}

/* Where a launcher starts a `gpuprobe run` for each rank, each has a run id of its own. */
static bool is_of_job(const struct gp_slow_mark *kept, const struct gp_slow_mark *mark,
                      uint64_t started)
{
    return kept->end > started && (!memcmp(kept->run, mark->run, sizeof kept->run) ||
                                   (mark->world > 1 && kept->world == mark->world));
}

/* Ranks see a step's edges at different moments, and one may see the delay a step later. */
static bool is_same_incident(const struct gp_slow_mark *kept, const struct gp_slow_mark *mark)
{
    return kept->start <= mark->end + mark->median_ns && mark->start <= kept->end + mark->median_ns;
}

static struct census take_census(const char *parent, struct gp_slow_mark *mark, uint64_t started)
{
    struct census census = {0};
    DIR *all = opendir(parent);
    for (struct dirent *entry; all && !census.folder && (entry = readdir(all));) {
        uint64_t number;
        struct gp_slow_mark kept;
        if (strncmp(entry->d_name, PREFIX, strlen(PREFIX)) != 0 ||
            !gp_parse_count(entry->d_name + strlen(PREFIX), &number))
            continue;
        census.highest = GP_MAX(census.highest, number);
        char *folder = gp_format("%s%s", parent, entry->d_name);
        bool ours = read_mark(folder, &kept) && is_of_job(&kept, mark, started);
        census.of_job += ours;
        if (ours && is_same_incident(&kept, mark)) {
            census.folder = folder;
            *mark = kept;
        } else {
            free(folder);
        }
    }
    if (all)
        closedir(all);
    return census;
}

/* Returns 0 or an errno. Of two keepers that want one name, the rename lets only one have it. */
static int make_folder(const char *parent, const char *folder, const struct gp_slow_mark *mark)
{
    char *partial = gp_format("%s." PREFIX "%d-%" PRIx64, parent, (int)getpid(),
                              gp_clock_ns(CLOCK_REALTIME)),
         *path = gp_format("%s/" MARK_FILE, partial);
    FILE *file = mkdir(partial, 0777) ? NULL : fopen(path, "we");
    bool ok = file && fwrite(mark, sizeof *mark, 1, file) == 1;
    ok = file && !fclose(file) && ok && !rename(partial, folder);
    int error = ok ? 0 : errno;
    if (!ok) {
        unlink(path);
        rmdir(partial);
    }
    free(path);
    free(partial);
    return error;
}

char *gp_snapshot_folder(const char *trace, struct gp_slow_mark *mark, uint64_t started,
                         uint64_t most, bool *is_new)
{
    int length = (int)(basename(trace) - trace), error = EEXIST;
    char *parent = length ? gp_format("%.*s", length, trace) : gp_format("./"), *folder = NULL;
    *is_new = false;
    for (int i = 0; i < ATTEMPTS && (error == EEXIST || error == ENOTEMPTY); i++) {
        struct census census = take_census(parent, mark, started);
        error = 0;
        if ((folder = census.folder) || census.of_job >= most)
            break;
        folder = gp_format("%s" PREFIX "%" PRIu64, parent, census.highest + 1);
        if ((*is_new = !(error = make_folder(parent, folder, mark))))
            break;
        free(folder);
        folder = NULL;
    }
    if (error)
        gp_error("cannot keep a slow step in %s: %s.", parent, strerror(error));
    free(parent);
    return folder;
}

/* Closes `out`, and returns whether the file is to grow more. */
static bool copy_frames(struct gp_snapshot_file *file, const struct gp_input *input, FILE *out)
{
    bool is_whole = gp_ring_copy_more(input, &file->next_frame, file->until, out);
    bool written = !ferror(out);
    written &= !fclose(out);
    return (written || gp_error("cannot write %s: %s.", file->path, strerror(errno))) && !is_whole;
}

static void forget(struct gp_snapshot_file *file)
{
    free(file->path);
    free(file->trace);
}

void gp_snapshot_add(gp_snapshot_files *growing, const char *folder, const struct gp_input *input,
                     const struct gp_slow_mark *mark)
{
    uint64_t from = GP_MIN(mark->normal_from, mark->start - GP_MIN(mark->start, AROUND));
    if (input->last < from)
        return;
    struct gp_snapshot_file file = {gp_format("%s/%s", folder, basename(input->path)),
                                    gp_format("%s", input->path), input->pid,
                                    gp_ring_frame_at(input, from), mark->end + AROUND};
    FILE *out = fopen(file.path, "wxe");
    if (out)
        gp_ring_begin_marked_copy(input, mark, out);
    else if (errno != EEXIST)
        gp_error("cannot write %s: %s.", file.path, strerror(errno));
    if (out && copy_frames(&file, input, out))
        *GP_ADD(*growing) = file;
    else
        forget(&file);
}

void gp_snapshots_grow(gp_snapshot_files *growing, bool at_end)
{
    size_t left = 0;
    GP_EACH (file, *growing) {
        struct gp_input input = {0};
        bool is_same = !access(file->path, W_OK) && !access(file->trace, R_OK) &&
                       gp_input_open(&input, file->trace) && input.pid == file->pid;
        FILE *out = is_same ? fopen(file->path, "ae") : NULL;
        if (out && copy_frames(file, &input, out) && !at_end)
            growing->items[left++] = *file;
        else
            forget(file);
        gp_input_close(&input);
    }
    growing->count = left;
}
