#include "analysis/stalls/source_files.h"

#include "base/names/names.h"
#include "base/text.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_FILE = 4 << 20, MOST_FILES = 256, LONGEST_LINE = 200, DEEPEST_STACK = 32 };

/* A trace may name any path, and its report may be shared, so nothing else is ever opened. */
static const char source_names[] = "*.@(cu|cuh|c|cc|cpp|cxx|h|hh|hpp|hxx|inl|py)";

struct gp_file_text {
    char *path, *bytes;
    size_t size;
    GP_LIST(char *) lines; /* none if it could not be read */
    UT_hash_handle hh;
};

static void load(struct gp_file_text *file)
{
    struct stat status;
    if (!gp_text_matches(source_names, basename(file->path), true) || stat(file->path, &status) ||
        !S_ISREG(status.st_mode) || status.st_size > LARGEST_FILE)
        return;
    int fd = open(file->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    file->size = (size_t)status.st_size;
    file->bytes = gp_allocate(file->size + 1, 1);
    bool whole = read(fd, file->bytes, file->size) == status.st_size;
    close(fd);
    char *rest = file->bytes + (gp_text_starts(file->bytes, "\xEF\xBB\xBF") ? 3 : 0);
    while (whole && rest && *rest)
        *GP_ADD(file->lines) = strsep(&rest, "\n");
}

static const struct gp_file_text *text_at(struct gp_source_files *files, const char *path)
{
    struct gp_file_text *file;
    HASH_FIND_STR(files->read, path, file);
    if (!file && HASH_COUNT(files->read) < MOST_FILES) {
        file = GP_NEW(struct gp_file_text);
        file->path = gp_format("%s", path);
        load(file);
        HASH_ADD_KEYPTR(hh, files->read, file->path, strlen(path), file);
    }
    return file && file->lines.count ? file : NULL;
}

/* At its path, or else in the current folder. One of another size has been edited since. */
static const struct gp_file_text *find(struct gp_source_files *files, const char *path,
                                       uint64_t size)
{
    const char *paths[] = {path, basename(path)};
    for (size_t i = 0; i < GP_COUNT(paths); i++) {
        const struct gp_file_text *text = text_at(files, paths[i]);
        if (text && (!size || text->size == size))
            return text;
    }
    return NULL;
}

static bool is_name_character(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static bool names_function(const char *line, const char *name)
{
    for (const char *at = line; (at = strstr(at, name)); at++) {
        const char *after = at + strlen(name);
        if ((at == line || !is_name_character(at[-1])) && after[strspn(after, " \t")] == '(')
            return true;
    }
    return false;
}

/* The one line that defines the kernel, from 1; or 0. */
static size_t definition_in(const struct gp_file_text *text, const char *name)
{
    size_t found = 0;
    for (size_t i = 0; text && *name && i < text->lines.count; i++) {
        char *const *line = &text->lines.items[i];
        if (!names_function(*line, name) ||
            !(strstr(*line, "__global__") || (i && strstr(line[-1], "__global__"))))
            continue;
        if (found)
            return 0;
        found = i + 1;
    }
    return found;
}

static void find_embedded(struct gp_source_files *files, const struct gp_job *job,
                          const struct gp_kernel_group *kernel, const struct gp_pc_sample *place,
                          struct gp_source_file *file)
{
    char *name = gp_name_bare(kernel->short_name);
    GP_EACH_FRAME (frame, job->catalog, kernel->site ? kernel->site->python : 0, DEEPEST_STACK) {
        const struct gp_file_text *text =
            find(files, gp_catalog_raw_text(job->catalog, frame->file), 0);
        size_t line = definition_in(text, name);
        if (line && line + place->line > place->first_line) {
            *file = (struct gp_source_file){gp_text(job, frame->file),
                                            (int64_t)line - (int64_t)place->first_line, text};
            break;
        }
    }
    free(name);
}

struct gp_source_file gp_source_file_of(struct gp_source_files *files, struct gp_analysis *analysis,
                                        const struct gp_kernel_group *kernel,
                                        const struct gp_pc_sample *place)
{
    const struct gp_job *job = analysis->job;
    struct gp_source_file file = {
        gp_text(job, place->file),
        .text = find(files, gp_catalog_raw_text(job->catalog, place->file), place->file_size)};
    if (!file.text && place->first_line && place->first_line <= INT32_MAX)
        find_embedded(files, job, kernel, place, &file);
    return file;
}

char *gp_source_line(const struct gp_source_file *file, uint64_t line)
{
    if (!file->text || line - 1 >= file->text->lines.count)
        return NULL;
    char *text = gp_format("%s", "");
    const char *at = file->text->lines.items[line - 1];
    size_t length = GP_MIN(strcspn(at, "\r"), LONGEST_LINE);
    for (int i = 0; i < 3 && (at[length] & 0xC0) == 0x80; i++)
        length++; /* to the end of a character */
    for (size_t i = 0; i < length; i++)
        gp_append(&text, at[i] == '\t' ? "    " : "%c", at[i]);
    char *inert = gp_text_inert(text, strlen(text));
    free(text);
    return inert;
}

void gp_source_files_free(struct gp_source_files *files)
{
    for (struct gp_file_text *file = files->read; file; file = file->hh.next) {
        free(file->path);
        free(file->bytes);
        free(file->lines.items);
    }
    GP_HASH_FREE(files->read);
}
