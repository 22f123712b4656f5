/* The recorder's settings, one to a line, and the path that they lead to. */
#include "settings.h"
#include "output_path.h"

#include <limits.h>
#include <stdlib.h>

#define VARIABLE(NAME, ...) "GPUPROBE_" #NAME,
static const char *const variables[] = {GP_SETTINGS(VARIABLE)};
enum { COUNT = sizeof variables / sizeof *variables, LONGEST = 5000 };

static void release(void *value)
{
    free(*(void **)value);
}

static void keep(void *value)
{
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Not setenv, which keeps every value that it has been given. */
    static char lines[COUNT][LONGEST + 64];
    const char *at = (const char *)data, *end = at + size;
    for (int i = 0; i < COUNT; i++) {
        const char *stop = memchr(at, '\n', (size_t)(end - at));
        size_t length = (size_t)((stop ? stop : end) - at);
        *(char *)mempcpy(stpcpy(stpcpy(lines[i], variables[i]), "="), at,
                         length < LONGEST ? length : LONGEST) = '\0';
        putenv(lines[i]);
        at += length + (stop != NULL);
    }
    gp_settings_read();
    char path[PATH_MAX];
    gp_output_path(path, gp_settings.output, "/nowhere", (struct gp_launch_rank){3, 8});
    if (gp_settings.ring_size < 1 << 20 || gp_settings.capture > GP_CAPTURE_ALWAYS_ON ||
        (gp_settings.capture == GP_CAPTURE_ALWAYS_ON && gp_settings.window > gp_settings.period))
        abort();
#define RELEASE(NAME, field, ...) \
    _Generic(gp_settings.field, gp_setting_text : release, default : keep)(&gp_settings.field);
    GP_SETTINGS(RELEASE)
    return 0;
}
