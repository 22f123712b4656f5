#include "sources/host/python.h"

#include "sources/host/python_walk.h"
#include "store/writer.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

/* clang-format off */
static const struct gp_python_layout layouts[] = {
    { 9, 24, -1, 24, 32, 104,  0, 104, 112,   0, 48, 72, 176, 360, 40, 120},
    {10, 24, -1, 24, 32,  96,  0, 104, 112,   0, 48, 72, 176, 352, 40, 120},
    {11, 56,  8, 48, 32,  56, 69, 112, 120, 184, 48, 72, 152,  72, 72, 136},
    {12, 56,  0,  8,  0,  56, 70, 112, 120, 192, 40, 56, 136,  72, 68, 136},
    {13, 72, -1,  8,  0,  56, 70, 112, 120, 200, 40, 56, 152,  72, 68, 136},
    {14, 72, -1,  8,  0,  56, 74, 112, 120, 208, 40, 56, 152,  80, 68, 136},
};
/* clang-format on */

static const struct gp_python_layout *_Atomic known_layout;
static const void *code_type;
static int (*is_initialized)(void);
static const char *(*this_thread_state)(void);
static int (*line_at)(const void *code, int offset);

void gp_python_probe(void)
{
    const char *(*version)(void) = (const char *(*)(void))dlsym(RTLD_DEFAULT, "Py_GetVersion");
    if (!version)
        return;
    int minor = -1;
    char release[32] = "";
    sscanf(version(), "%31s", release);
    gp_post_meta("python", "%s", release);
    /* Debug, reference-tracing and free-threaded builds lay out their objects differently, and a
     * pre-release ("3.14.0a1") may. */
    if (strspn(release, "0123456789.+") == strlen(release) &&
        !dlsym(RTLD_DEFAULT, "_Py_NegativeRefcount") && !dlsym(RTLD_DEFAULT, "_Py_DecRefShared"))
        sscanf(release, "3.%d", &minor);
    if (minor < 13 && dlsym(RTLD_DEFAULT, "_Py_ForgetReference"))
        minor = -1;

    code_type = dlsym(RTLD_DEFAULT, "PyCode_Type");
    is_initialized = (int (*)(void))dlsym(RTLD_DEFAULT, "Py_IsInitialized");
    this_thread_state = (const char *(*)(void))dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
    line_at = (int (*)(const void *, int))dlsym(RTLD_DEFAULT, "PyCode_Addr2Line");
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++)
        if (layouts[i].minor == minor && sizeof(void *) == 8 && code_type && is_initialized &&
            this_thread_state && line_at)
            known_layout = &layouts[i];
    if (!known_layout)
        gp_post_notice("python", false,
                       "call sites have no Python lines: the frames of this build of Python %s "
                       "cannot be read safely.",
                       release);
}

const struct gp_python_layout *gp_python_layout(void)
{
    return known_layout;
}

const void *gp_python_code_type(void)
{
    return code_type;
}

const void *gp_python_thread_state(void)
{
    /* Once Python has begun to shut down it frees the frames of threads that still run. */
    return known_layout && is_initialized() ? this_thread_state() : NULL;
}

size_t gp_python_frames(struct gp_python_frame *frames, size_t room)
{
    size_t count = 0;
    for (struct gp_python_walk walk = gp_python_begin_walk();
         count < room && gp_python_step(&walk);) {
        int line = line_at(walk.code, gp_python_position_of(&walk));
        frames[count++] = (struct gp_python_frame){gp_python_text_at(&walk, walk.layout->file),
                                                   gp_python_text_at(&walk, walk.layout->function),
                                                   line > 0 ? (uint32_t)line : 0};
    }
    return count;
}

size_t gp_python_first_arguments(const char *file_ending, const char *function,
                                 const void **objects, size_t room)
{
    size_t count = 0, length = strlen(function), ending_length = strlen(file_ending);
    for (struct gp_python_walk walk = gp_python_begin_walk();
         count < room && gp_python_step(&walk);) {
        struct gp_python_text name = gp_python_text_at(&walk, walk.layout->function);
        if (name.length == length && gp_python_ends_with(name, function, length) &&
            gp_python_ends_with(gp_python_text_at(&walk, walk.layout->file), file_ending,
                                ending_length) &&
            (objects[count] = gp_python_reference_at(walk.frame, walk.layout->locals)))
            count++;
    }
    return count;
}
