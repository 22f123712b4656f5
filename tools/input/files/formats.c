#include "input/files/formats.h"

#include "base/memory.h"
#include "input/kineto/kineto.h"
#include "input/nsys/nsys.h"
#include "input/ring/ring.h"

#include <fcntl.h>
#include <fnmatch.h>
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

bool gp_input_may_be_a_trace(const char *path)
{
    enum gp_content content = gp_input_content(path);
    return content < GP_OWN_EXPORT ||
           (content == GP_NO_TRACE && !fnmatch("!(*.tar).zst", basename(path), FNM_EXTMATCH));
}

const struct gp_input_format *gp_input_format_of(int fd)
{
    const struct format *format = format_of(fd);
    return format ? format->reader : NULL;
}
