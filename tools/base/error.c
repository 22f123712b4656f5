#include "base/error.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

bool gp_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = gp_vformat(format, arguments);
    va_end(arguments);
    char *inert = gp_text_inert(message, strlen(message));
    fprintf(stderr, "gpuprobe: %s\n", inert);
    free(inert);
    free(message);
    return false;
}
