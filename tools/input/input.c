#include "input/input.h"

#include "base/error.h"
#include "base/memory.h"
#include "input/ring.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct gp_input_format *const formats[] = {&gp_ring_format};

static const struct gp_input_format *format_of(int fd)
{
    char start[256];
    ssize_t size = pread(fd, start, sizeof start, 0);
    for (size_t i = 0; size > 0 && i < GP_COUNT(formats); i++)
        if (formats[i]->recognises(start, (size_t)size))
            return formats[i];
    return NULL;
}

bool gp_input_recognised(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool known = fd >= 0 && format_of(fd);
    if (fd >= 0)
        close(fd);
    return known;
}

static bool open_as_found(struct gp_input *input, int fd)
{
    struct stat file;
    if (fstat(fd, &file) || !S_ISREG(file.st_mode))
        return gp_error("%s: not a regular file; a trace cannot be read from a pipe or a device.",
                        input->path);
    if (!(input->bytes = (uint64_t)file.st_size))
        return gp_error("%s: the file is empty.", input->path);
    if (!(input->format = format_of(fd)))
        return gp_error("%s: not a gpuprobe trace. Record one with `gpuprobe run -- COMMAND`.",
                        input->path);
    return input->format->open(input, fd);
}

bool gp_input_open(struct gp_input *input, const char *path)
{
    *input = (struct gp_input){0};
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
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
