#include "input/input.h"

#include "base/error.h"
#include "base/memory.h"
#include "input/kineto.h"
#include "input/nsys.h"
#include "input/ring.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct format {
    const struct gp_input_format *reader;
    enum gp_content content;
    enum gp_content (*look_inside)(const char *path,
                                   int fd); /* where the start does not settle it */
} formats[] = {
    {&gp_ring_format, GP_RECORDING},
    {&gp_kineto_format, .look_inside = gp_kineto_content},
    {&gp_nsys_format, .look_inside = gp_nsys_content},
    {&gp_nsys_report_format, GP_NSYS_REPORT},
};

static const struct format *format_of(int fd)
{
    char start[256];
    ssize_t size = pread(fd, start, sizeof start, 0);
    for (size_t i = 0; size > 0 && i < GP_COUNT(formats); i++)
        if (formats[i].reader->recognises(start, (size_t)size))
            return &formats[i];
    return NULL;
}

enum gp_content gp_input_content(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return GP_NO_TRACE;
    const struct format *format = format_of(fd);
    enum gp_content content = !format               ? GP_NO_TRACE
                              : format->look_inside ? format->look_inside(path, fd)
                                                    : format->content;
    close(fd);
    return content;
}

/* An export can be made again, so it needs none of the care that a trace gets. */
bool gp_input_recognised(const char *path)
{
    return gp_input_content(path) < GP_OWN_EXPORT;
}

bool gp_input_refuse(const char *path, const char *what)
{
    return gp_error("%s: %s%snot a gpuprobe trace, torch.profiler's JSON or an SQLite export of "
                    "Nsight Systems. Record a trace with `gpuprobe run -- COMMAND`.",
                    path, what ? what : "", what ? ", but " : "");
}

static bool open_as_found(struct gp_input *input, int fd)
{
    struct stat file;
    if (fstat(fd, &file) || !S_ISREG(file.st_mode))
        return gp_error("%s: not a regular file; a trace cannot be read from a pipe or a device.",
                        input->path);
    if (!(input->bytes = (uint64_t)file.st_size))
        return gp_error("%s: the file is empty.", input->path);
    const struct format *format = format_of(fd);
    if (!format)
        return gp_input_refuse(input->path, NULL);
    input->format = format->reader;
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
