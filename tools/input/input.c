#include "input/input.h"

#include "base/error.h"
#include "base/memory.h"
#include "input/files/formats.h"
#include "input/files/mistakes.h"
#include "input/kineto/kineto.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* An export can be made again, so it needs none of the care that a trace gets. */
bool gp_input_recognised(const char *path)
{
    return gp_input_content(path) < GP_OWN_EXPORT;
}

static bool open_as_found(struct gp_input *input, int fd)
{
    struct stat file;
    if (fstat(fd, &file) || !S_ISREG(file.st_mode))
        return gp_error("%s: not a regular file; a trace cannot be read from a pipe or a device.",
                        input->path);
    if (!(input->bytes = (uint64_t)file.st_size))
        return gp_error("%s: the file is empty.", input->path);
    input->format = gp_input_format_of(fd);
    /* Whatever is compressed may be JSON, as far as its start shows. */
    const char *mistake =
        !input->format || input->format == &gp_kineto_format ? gp_input_mistake(fd) : NULL;
    if (mistake)
        return gp_error("%s: %s.", input->path, mistake);
    if (gp_input_is_joined_sqlite(fd))
        return gp_error("%s: it is several traces joined into one file. Name each trace's own "
                        "file, or their folder.",
                        input->path);
    if (!input->format)
        return gp_input_refuse(input->path, NULL);
    return input->format->open(input, fd);
}

bool gp_input_open(struct gp_input *input, const char *path)
{
    *input = (struct gp_input){0};
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 && !strcmp(path, "-"))
        return gp_error("-: a trace cannot be read from standard input, because it is read more "
                        "than once. Save it to a file, and name that.");
    if (fd < 0)
        return gp_error("%s: %s.", path, strerror(errno));
    input->path = gp_format("%s", path);
    bool ok = open_as_found(input, fd);
    close(fd);
    if (!ok)
        gp_input_close(input);
    return ok;
}

bool gp_input_read(struct gp_input *input, struct gp_catalog *catalog, uint64_t kinds,
                   gp_consumer *consume, void *context)
{
    return input->format->read(input, catalog, kinds, consume, context);
}

void gp_input_close(struct gp_input *input)
{
    if (input->state)
        input->format->close(input);
    free(input->path);
    *input = (struct gp_input){0};
}
