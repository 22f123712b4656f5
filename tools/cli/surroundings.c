/* What the commands need to know of where they run. */
#include "cli/commands.h"

#include "base/error.h"
#include "base/units.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { PIPE_WIDTH = 120, NARROWEST = 40, WIDEST = 10000 };

struct gp_screen gp_screen_of(FILE *out)
{
    struct winsize size;
    bool terminal = isatty(fileno(out));
    const char *columns = getenv("COLUMNS"), *plain = getenv("NO_COLOR"), *type = getenv("TERM");
    uint64_t width;
    if (!columns || !gp_parse_count(columns, &width) || !width)
        width = terminal && !ioctl(fileno(out), TIOCGWINSZ, &size) && size.ws_col ? size.ws_col
                                                                                  : PIPE_WIDTH;
    return (struct gp_screen){out, (int)GP_MIN(GP_MAX(width, NARROWEST), WIDEST),
                              terminal && !(plain && *plain) && !(type && !strcmp(type, "dumb"))};
}

char *gp_installed_path(const char *path)
{
    char *self = realpath("/proc/self/exe", NULL);
    char *full =
        gp_format("%.*s%s", self ? (int)(basename(self) - self) : 0, self ? self : "", path);
    free(self);
    return full;
}

char *gp_recorder_path(void)
{
    char *expected = gp_installed_path("../lib/libgpuprobe.so");
    char *wheels = gp_installed_path("../libexec/libgpuprobe.so");
    bool is_wheel = access(expected, F_OK) != 0 && access(wheels, F_OK) == 0;
    char *path = realpath(is_wheel ? wheels : expected, NULL);
    free(wheels);
    if (!path)
        gp_error("%s: %s. The recorder must stay in lib/, beside this program's bin/.", expected,
                 strerror(errno));
    free(expected);
    return path;
}
