#include "input/files/files.h"

#include "base/error.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "base/units.h"
#include "input/files/formats.h"
#include "input/files/mistakes.h"
#include "input/import/import.h"
#include "input/ring/live.h"

#include <dirent.h>
#include <errno.h>
#include <stdatomic.h>
#include <sys/stat.h>

/* The ranks of a job may be profiled this far apart, or have clocks that are. */
#define RANKS_APART (60 * GP_SECOND)

/* Of the rings that are being written, in all. A watch reads only their latest seconds, and soon.
 */
enum { HELD_BYTES = 128 << 20, HELD_BY_A_WATCH = 4 << 20 };

/* A set of keys, each with a number. */
struct gp_seen {
    UT_hash_handle hh;
    uint64_t number;
    char key[];
};

static const struct gp_seen *find(const struct gp_seen *set, const void *key, size_t size)
{
    const struct gp_seen *found;
    HASH_FIND(hh, set, key, size, found);
    return found;
}

/* Returns whether it is new. */
static bool remember(struct gp_seen **set, const void *key, size_t size, uint64_t number)
{
    if (find(*set, key, size))
        return false;
    struct gp_seen *seen = gp_allocate(1, sizeof *seen + size);
    seen->number = number;
    HASH_ADD_KEYPTR(hh, *set, memcpy(seen->key, key, size), size, seen);
    return true;
}

/* Parts that do not overlap count nothing twice. */
static bool overlap_in_one_recording(struct gp_input *a, struct gp_input *b)
{
    return !gp_is_import(a) && !gp_is_import(b) && a->first <= b->last && b->first <= a->last &&
           gp_ring_same_recording(a, b);
}

static bool reaches_further(const struct gp_input *a, const struct gp_input *b)
{
    return a->last != b->last ? a->last > b->last : a->bytes > b->bytes;
}

static void leave_out(struct gp_input *earlier, const struct gp_input *later)
{
    gp_error("%s: left out, because %s has the same recording up to a later time.", earlier->path,
             later->path);
    gp_input_close(earlier);
}

/* Of a trace and the snapshots or earlier copies that it overlaps, the one that reaches furthest
 * stays. It takes the place of the first that it replaces. Takes the input. */
static void keep_the_later(gp_inputs *inputs, struct gp_input *input)
{
    GP_EACH (other, *inputs) {
        if (overlap_in_one_recording(other, input) && !reaches_further(input, other)) {
            leave_out(input, other);
            return;
        }
    }
    size_t kept = 0;
    bool placed = false;
    GP_EACH (other, *inputs) {
        if (!overlap_in_one_recording(other, input)) {
            inputs->items[kept++] = *other;
            continue;
        }
        leave_out(other, input);
        if (!placed)
            inputs->items[kept++] = *input;
        placed = true;
    }
    inputs->count = kept;
    if (!placed)
        *GP_ADD(*inputs) = *input;
}

/* Takes the input. */
static void add_once(gp_inputs *inputs, struct gp_input *input)
{
    struct {
        uint64_t pid, first, last, bytes;
        char run[GP_RUN_ID_SIZE];
    } key = {input->pid, input->first, input->last, gp_is_import(input) ? 0 : input->bytes};
    memcpy(key.run, input->run, strnlen(input->run, sizeof key.run));
    if (!remember(&inputs->seen, &key, sizeof key, 0))
        gp_input_close(input);
    else
        keep_the_later(inputs, input);
}

static void add_processes(gp_inputs *inputs, struct gp_input input)
{
    for (bool more = true; more;) {
        struct gp_input next = {0};
        more = gp_import_take_next(&input, &next);
        add_once(inputs, &input);
        input = next;
    }
}

struct opening {
    gp_inputs *inputs;
    const char *const *paths;
    uint64_t hold_bytes;
    atomic_bool failed;
};

static void *open_file(void *context, size_t index)
{
    struct opening *opening = context;
    struct gp_input *input = GP_NEW(struct gp_input);
    if (!opening->failed && !gp_input_open(input, opening->paths[index]))
        opening->failed = true;
    if (input->format && !gp_is_import(input))
        gp_ring_hold_oldest(input, opening->hold_bytes);
    return input;
}

static void collect_file(void *context, size_t index, void *result)
{
    (void)index;
    struct gp_input *input = result;
    if (input->format)
        add_processes(((struct opening *)context)->inputs, *input);
    free(input);
}

/* To open another profiler's file is to parse it, which is most of the work. */
static bool add_files(gp_inputs *inputs, const char *const *paths, size_t count)
{
    struct opening opening = {inputs, paths,
                              (inputs->watched ? HELD_BY_A_WATCH : HELD_BYTES) / GP_MAX(count, 1)};
    uint64_t bytes = 0;
    struct stat file;
    for (size_t i = 0; i < count; i++)
        bytes += stat(paths[i], &file) ? 0 : (uint64_t)file.st_size;
    gp_progress_begin("Importing", bytes);
    gp_parallel_run(&(struct gp_jobs){count, &opening, open_file, collect_file});
    gp_progress_end();
    return !opening.failed;
}

struct run {
    uint64_t began;
    int64_t world;
    struct gp_seen *ids, *ranks, *pids;
    bool passed; /* a rank has come again, so what follows is older */
};

/* Other profilers give a run no id, and may write a file for each of many windows of one process.
 */
static bool import_belongs(struct run *run, const struct gp_input *input)
{
    struct gp_import_rank rank = gp_import_rank_of(input);
    if (rank.rank < 0) {
        const struct gp_seen *later = find(run->pids, &input->pid, sizeof input->pid);
        return input->last >= run->began && (!later || input->last > later->number);
    }
    bool again = find(run->ranks, &rank.rank, sizeof rank.rank);
    run->passed |= again;
    return !again && (!run->ranks || rank.world == run->world) &&
           (!input->last || input->last + (run->passed ? 0 : RANKS_APART) >= run->began);
}

/* A run is the trace that ended last, with those that share a run id or a moment with one of it.
 * They come here latest first. */
static bool join(struct run *run, const struct gp_input *input)
{
    if (run->ids && !find(run->ids, input->run, strlen(input->run)) &&
        !(gp_is_import(input) ? import_belongs(run, input) : input->last >= run->began))
        return false;
    struct gp_import_rank rank = gp_import_rank_of(input);
    run->began = input->first ? GP_MIN(run->began, input->first) : run->began;
    remember(&run->ids, input->run, strlen(input->run), 0);
    remember(&run->pids, &input->pid, sizeof input->pid, input->first);
    if (rank.rank >= 0) {
        remember(&run->ranks, &rank.rank, sizeof rank.rank, 0);
        run->world = rank.world;
    }
    return true;
}

static int by_path(const void *a, const void *b)
{
    const struct gp_input *x = a, *y = b;
    int order = strverscmp(x->path, y->path);
    return order ? order : GP_ORDER(x->pid, y->pid);
}

static int latest_first(const void *a, const void *b)
{
    int order = GP_ORDER(((const struct gp_input *)b)->last, ((const struct gp_input *)a)->last);
    return order ? order : by_path(a, b);
}

/* Returns how many it left out. */
static size_t keep_newest_run(gp_inputs *inputs)
{
    GP_SORT(*inputs, latest_first);
    struct run run = {UINT64_MAX};
    size_t all = inputs->count;
    inputs->count = 0;
    for (size_t i = 0; i < all; i++) {
        if (join(&run, &inputs->items[i]))
            inputs->items[inputs->count++] = inputs->items[i];
        else
            gp_input_close(&inputs->items[i]);
    }
    GP_HASH_FREE(run.ids);
    GP_HASH_FREE(run.ranks);
    GP_HASH_FREE(run.pids);
    GP_SORT(*inputs, by_path);
    return all - inputs->count;
}

struct listing {
    GP_LIST(char *) paths; /* those of the best content so far */
    enum gp_content best;
    size_t counts[GP_NO_TRACE + 1];
};

static void clear_paths(struct listing *listing)
{
    GP_EACH (path, listing->paths)
        free(*path);
    listing->paths.count = 0;
}

/* Only a file that is named like a trace is looked into, since a folder may hold a data set. */
static bool refuse_folder(const char *folder, struct dirent **entries, int count)
{
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        char *path = gp_format("%s/%s", folder, name);
        const char *mistake =
            strstr(name, "trace") || strstr(name, ".zst.") || strstr(name, ".sqlite.")
                ? gp_input_mistake_at(path)
                : NULL;
        free(path);
        if (mistake)
            return gp_error("%s: no trace in this folder can be read. As for %s, %s.", folder, name,
                            mistake);
    }
    return gp_error("%s: there is no trace in this folder.", folder);
}

static bool list_folder(struct listing *listing, const char *folder)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, versionsort);
    if (count < 0)
        return gp_error("%s: %s.", folder, strerror(errno));
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        char *path =
            gp_format("%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name);
        enum gp_content content = gp_name_is_aside(name) ? GP_NO_TRACE : gp_input_content(path);
        listing->counts[content]++;
        if (content < listing->best) {
            listing->best = content;
            clear_paths(listing);
        }
        if (content == listing->best && content != GP_NO_TRACE)
            *GP_ADD(listing->paths) = path;
        else
            free(path);
    }
    bool ok = listing->paths.count || refuse_folder(folder, entries, count);
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    return ok;
}

static void say_left_out(const char *folder, size_t count, const char *of)
{
    if (count)
        gp_error("%s: left out %zu trace%s of %s; name the files to read them.", folder, count,
                 count == 1 ? "" : "s", of);
}

static bool add_folder(gp_inputs *inputs, const char *folder)
{
    struct listing listing = {.best = GP_NO_TRACE};
    gp_inputs found = {.watched = inputs->watched};
    bool ok = list_folder(&listing, folder) &&
              add_files(&found, (const char *const *)listing.paths.items, listing.paths.count);
    if (ok) {
        size_t others = 0;
        for (enum gp_content content = listing.best + 1; content <= GP_NSYS_EXPORT; content++)
            others += listing.counts[content];
        say_left_out(folder, others, "other profilers");
        say_left_out(folder, keep_newest_run(&found), "earlier runs");
        GP_EACH (input, found)
            add_once(inputs, input);
        found.count = 0;
    }
    gp_files_close(&found);
    clear_paths(&listing);
    free(listing.paths.items);
    return ok;
}

bool gp_files_add(gp_inputs *inputs, const char *path)
{
    struct stat file;
    return !stat(path, &file) && S_ISDIR(file.st_mode) ? add_folder(inputs, path)
                                                       : add_files(inputs, &path, 1);
}

void gp_files_close(gp_inputs *inputs)
{
    GP_EACH (input, *inputs)
        gp_input_close(input);
    free(inputs->items);
    GP_HASH_FREE(inputs->seen);
    *inputs = (gp_inputs){0};
}
