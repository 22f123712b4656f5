#include "cli/catalogue.h"

#include "analysis/analysis.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/destination.h"
#include "input/files/formats.h"
#include "output/html/index.h"
#include "output/report.h"
#include "prescan/runs.h"
#include "rules/rules.h"

#include <argp.h>
#include <ctype.h>
#include <errno.h>
#include <fts.h>
#include <sys/stat.h>

enum { LONGEST_STEM = 100 };

struct catalogue {
    char *folder, *output;
    struct gp_html_index index;
    GP_LIST(char *) links;
    size_t unreadable;
    bool failed; /* to write */
};

/* Ends gp_error_listen(), and unless `ok` lists `name` as unreadable for the reason that was given.
 */
static void note_outcome(struct catalogue *catalogue, const char *name, bool ok)
{
    char *reason = gp_error_heard();
    if (!ok) {
        char *inert = gp_text_inert(name, strlen(name));
        gp_html_index_add_unreadable(&catalogue->index, inert, reason ? reason : "");
        catalogue->unreadable++;
        free(inert);
    }
    free(reason);
}

static const char *name_of(const struct catalogue *catalogue, const char *path)
{
    const char *name = path + GP_MIN(strlen(catalogue->folder), strlen(path));
    return name + strspn(name, "/");
}

/* Only characters that mean the same in a link and on any file system. */
static char *new_link(struct catalogue *catalogue, const char *name)
{
    char *stem = gp_format("%s", name + strlen(name) - strnlen(name, LONGEST_STEM)), *link = NULL;
    for (char *c = stem; *c; c++)
        *c = isalnum((unsigned char)*c) || *c == '_' || (*c == '.' && c > stem) ? *c : '-';
    for (int tries = 1; !link; tries++) {
        link =
            tries == 1 ? gp_format("run-%s.html", stem) : gp_format("run-%s-%d.html", stem, tries);
        bool taken = false;
        GP_EACH (other, catalogue->links)
            taken |= !strcasecmp(*other, link);
        if (taken) {
            free(link);
            link = NULL;
        }
    }
    free(stem);
    return link;
}

static bool open_page(struct gp_destination *page, const struct catalogue *catalogue,
                      const char *link)
{
    char *path = gp_format("%s/%s", catalogue->output, link);
    bool ok = gp_input_recognised(path)
                  ? gp_error("%s is a trace, and a page would replace it; give another -o.", path)
                  : gp_destination_open(page, path);
    free(path);
    return ok;
}

static void add_run(struct catalogue *catalogue, const char *name, gp_inputs *inputs)
{
    char *link = new_link(catalogue, name), *inert = gp_text_inert(name, strlen(name));
    struct gp_destination page = {0};
    bool kept = false;
    if (!(catalogue->failed |= !open_page(&page, catalogue, link))) {
        struct gp_analysis analysis;
        gp_error_listen(false);
        struct gp_report report = {&analysis, {page.out}};
        bool read = gp_analysis_run(&analysis, inputs, &GP_DEFAULT_OPTIONS, gp_html_needs(&report));
        if (read)
            gp_rules_run(&analysis);
        read = read && gp_write_html(&report);
        note_outcome(catalogue, name, read);
        if ((kept = gp_destination_close(&page, read)))
            gp_html_index_add(&catalogue->index, inert, link, &analysis);
        catalogue->failed |= read && !kept;
        gp_analysis_free(&analysis);
    }
    if (kept)
        *GP_ADD(catalogue->links) = link;
    else
        free(link);
    free(inert);
}

/* A folder that holds one run gives it its name. Otherwise the first of its files does. */
static void add_runs(struct catalogue *catalogue, const char *folder, gp_inputs *inputs)
{
    gp_runs runs = gp_runs_of(inputs);
    GP_EACH (run, runs) {
        const char *first = run->items[0].path;
        GP_EACH (input, *run)
            first = strverscmp(input->path, first) < 0 ? input->path : first;
        bool by_folder = runs.count == 1 && *name_of(catalogue, folder);
        if (!catalogue->failed)
            add_run(catalogue, name_of(catalogue, by_folder ? folder : first), run);
        gp_files_close(run);
    }
    free(runs.items);
}

static void add_folder(struct catalogue *catalogue, FTS *walk, const FTSENT *found)
{
    char *folder = gp_format("%s", found->fts_path); /* which fts_children() writes over */
    gp_inputs inputs = {0};
    for (const FTSENT *entry = fts_children(walk, 0); entry; entry = entry->fts_link) {
        char *path = gp_format("%s/%s", folder, entry->fts_name);
        if (entry->fts_info == FTS_F && gp_input_may_be_a_trace(path)) {
            gp_error_listen(false);
            note_outcome(catalogue, name_of(catalogue, path), gp_files_add(&inputs, path));
        }
        free(path);
    }
    add_runs(catalogue, folder, &inputs);
    gp_files_close(&inputs);
    free(folder);
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strverscmp((*a)->fts_name, (*b)->fts_name);
}

static void add_all(struct catalogue *catalogue)
{
    FTS *walk = fts_open((char *[]){catalogue->folder, NULL}, FTS_LOGICAL, by_name);
    if (!walk)
        gp_out_of_memory();
    for (const FTSENT *entry; !catalogue->failed && (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_D) {
            add_folder(catalogue, walk, entry);
        } else if (entry->fts_info == FTS_DNR) {
            gp_error_listen(false);
            note_outcome(catalogue, name_of(catalogue, entry->fts_path),
                         gp_error("%s: %s.", entry->fts_path, strerror(entry->fts_errno)));
        }
    }
    fts_close(walk);
}

static bool write_catalogue(struct catalogue *catalogue)
{
    struct stat folder;
    if (stat(catalogue->folder, &folder))
        return gp_error("%s: %s.", catalogue->folder, strerror(errno));
    if (!S_ISDIR(folder.st_mode))
        return gp_error("%s is not a folder; for one trace, use `gpuprobe-dump -o report.html`.",
                        catalogue->folder);
    bool made = !mkdir(catalogue->output, 0777);
    if (!made && errno != EEXIST)
        return gp_error("cannot make %s: %s; give another -o.", catalogue->output, strerror(errno));
    struct gp_destination page = {0};
    if (!open_page(&page, catalogue, "index.html"))
        return false;
    char *name = gp_text_inert(catalogue->folder, strlen(catalogue->folder));
    catalogue->index = gp_html_index_begin(page.out, name);
    free(name);
    add_all(catalogue);
    gp_html_index_end(&catalogue->index);
    bool any = catalogue->failed || catalogue->links.count || catalogue->unreadable ||
               gp_error("%s: there is no trace in this folder or below it.", catalogue->folder);
    if (!gp_destination_close(&page, any && !catalogue->failed)) {
        if (made)
            remove(catalogue->output); /* only if it is empty */
        return false;
    }
    name = gp_text_inert(catalogue->output, strlen(catalogue->output));
    printf("%s/index.html lists %zu run%s", name, catalogue->links.count,
           catalogue->links.count == 1 ? "" : "s");
    if (catalogue->unreadable)
        printf(", and %zu that cannot be read", catalogue->unreadable);
    puts(".");
    free(name);
    return true;
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    struct catalogue *catalogue = state->input;
    if (key == 'o') {
        free(catalogue->output);
        catalogue->output = gp_format("%s", text);
    } else if (key == ARGP_KEY_ARG && !state->arg_num) {
        for (size_t length = strlen(text); length > 1 && text[length - 1] == '/';)
            text[--length] = '\0';
        catalogue->folder = text;
    } else if (key == ARGP_KEY_ARG || key == ARGP_KEY_NO_ARGS) {
        gp_error("name one folder of runs: gpuprobe catalogue FOLDER.");
        return EINVAL;
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

int gp_command_catalogue(int argc, char **argv)
{
    static const struct argp_option flags[] = {
        {"output", 'o', "FOLDER", 0, "Write the pages here (default: catalogue, inside FOLDER)"},
        {0},
    };
    static const struct argp argp = {
        flags, parse, "FOLDER",
        "Writes an HTML report for each run in a folder or below it, and a page that lists them."};
    struct catalogue catalogue = {0};
    bool ok = !argp_parse(&argp, argc, argv, 0, NULL, &catalogue);
    if (ok && !catalogue.output)
        catalogue.output = gp_format("%s/catalogue", catalogue.folder);
    ok = ok && write_catalogue(&catalogue);
    GP_EACH (link, catalogue.links)
        free(*link);
    free(catalogue.links.items);
    free(catalogue.output);
    return ok ? GP_EXIT_DONE : GP_EXIT_BAD_INPUT;
}
