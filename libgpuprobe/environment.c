#include "environment.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void gp_environment_offer(const char *name, const char *value)
{
    const char *present = getenv(name);
    if (present && *present)
        return;

    /* setenv may free the array that another thread is reading, so this publishes a new one and
     * leaves the old one allocated. */
    size_t count = 0, kept = 0, length = strlen(name);
    while (environ && environ[count])
        count++;
    char **fresh = calloc(count + 2, sizeof *fresh);
    if (!fresh)
        return;
    for (size_t i = 0; i < count; i++)
        if (strncmp(environ[i], name, length) != 0 || environ[i][length] != '=')
            fresh[kept++] = environ[i];
    if (asprintf(&fresh[kept], "%s=%s", name, value) < 0) {
        free(fresh);
        return;
    }
    __atomic_store_n(&environ, fresh, __ATOMIC_RELEASE);
}
