#include "output_path.h"

#include "store/claim.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

static bool append(char path[PATH_MAX], const char *text)
{
    size_t length = strlen(path);
    return (size_t)snprintf(path + length, PATH_MAX - length, "%s", text) < PATH_MAX - length;
}

int gp_output_path(char path[PATH_MAX], const char *pattern, const char *folder,
                   struct gp_launch_rank rank)
{
    struct utsname system;
    uname(&system);
    char pid[16], number[32];
    snprintf(pid, sizeof pid, "%d", (int)getpid());
    snprintf(number, sizeof number, "%ld", rank.rank < 0 ? 0 : rank.rank);

    /* No shell expands the tilde in an env file or after `--output=`. */
    const char *home = getenv("HOME");
    if (home && *home == '/' && !strncmp(pattern, "~/", 2)) {
        folder = home;
        pattern += 2;
    }
    *path = '\0';
    bool fits = *pattern == '/' || (append(path, folder) && append(path, folder[1] ? "/" : ""));
    bool has_rank = false;
    for (; fits && *pattern; pattern++) {
        const char *piece = (char[]){*pattern, '\0'};
        if (*pattern == '%' && pattern[1] && strchr("phr%", pattern[1])) {
            char code = *++pattern;
            piece = code == 'p' ? pid : code == 'h' ? system.nodename : code == 'r' ? number : "%";
            has_rank |= code == 'r';
        }
        fits = append(path, piece);
    }

    struct stat file;
    if (fits && path[strlen(path) - 1] == '/')
        fits = append(path, "trace.zst");
    else if (fits && !stat(path, &file) && S_ISDIR(file.st_mode))
        fits = append(path, "/trace.zst");
    if (!fits)
        return -ENAMETOOLONG;
    if (has_rank || rank.rank < 0 || rank.world == 1)
        return 0;
    snprintf(number, sizeof number, ".rank%ld", rank.rank);
    return gp_claim_suffix(path, number);
}
