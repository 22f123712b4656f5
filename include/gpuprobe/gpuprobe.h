/* Lets a program choose what gpuprobe captures. There is nothing to link (but -ldl before glibc
 * 2.34), and in a run that is not being recorded the calls do nothing.
 *
 *     GPUPROBE_CAPTURE=paused gpuprobe run -- ./app
 *
 * Any thread may call these, but not from a signal handler. Each returns 0, or a negative errno:
 * -ENODEV if the process is not being recorded. errno is kept. */
#ifndef GPUPROBE_H
#define GPUPROBE_H

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static inline int gpuprobe_call_(const char *name)
{
    int saved_errno = errno, (*function)(void) = NULL;
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *library = path && strstr(path, "gpuprobe") ? dlopen(path, RTLD_LAZY) : NULL;
    void *symbol = library ? dlsym(library, name) : NULL;
    memcpy(&function, &symbol, sizeof function);
    errno = saved_errno;
    return function ? function() : -ENODEV;
}

/* Captures the calls made from now on, and the work that they launch. */
static inline int gpuprobe_start(void)
{
    return gpuprobe_call_("gpuprobe_start");
}

/* Work that has been launched already is still recorded when it ends. */
static inline int gpuprobe_stop(void)
{
    return gpuprobe_call_("gpuprobe_stop");
}

/* Waits, for five seconds at most, until all that has finished is in the trace: as before _exit. */
static inline int gpuprobe_flush(void)
{
    return gpuprobe_call_("gpuprobe_flush");
}

#endif
