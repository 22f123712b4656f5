#include "base/names/module_paths.h"

#include "base/memory.h"

#include <string.h>
#include <strings.h>

static bool is_number(const char *part, size_t length)
{
    return (length == 1 && *part == '*') || (length && strspn(part, "0123456789") == length);
}

static void add_part(char **path, const char *part, size_t length)
{
    gp_append(path, "%s%.*s", *path ? "." : "", (int)length, part);
}

char *gp_path_without_numbers(const char *path)
{
    char *pattern = NULL;
    do {
        size_t length = strcspn(path, ".");
        bool numbered = is_number(path, length);
        add_part(&pattern, numbered ? "*" : path, numbered ? 1 : length);
        path += length;
    } while (*path++);
    return pattern;
}

char *gp_path_in_common(const char *a, const char *b)
{
    char *path = NULL;
    for (;; a++, b++) {
        size_t of_a = strcspn(a, "."), of_b = strcspn(b, ".");
        bool same = of_a == of_b && !memcmp(a, b, of_a);
        if (a[of_a] != b[of_b] || !(same || (is_number(a, of_a) && is_number(b, of_b)))) {
            free(path);
            return NULL;
        }
        add_part(&path, same ? a : "*", same ? of_a : 1);
        a += of_a;
        b += of_b;
        if (!*a)
            return path;
    }
}

bool gp_path_is_pattern(const char *path)
{
    return strchr(path, '*') != NULL;
}

bool gp_path_fits(const char *path, const char *pattern)
{
    for (;; path++, pattern++) {
        size_t own = strcspn(path, "."), wanted = strcspn(pattern, ".");
        bool fits = wanted == 1 && *pattern == '*'
                        ? is_number(path, own)
                        : own == wanted && !strncasecmp(path, pattern, own);
        path += own;
        pattern += wanted;
        if (!fits || !*path || !*pattern)
            return fits && *path == *pattern;
    }
}
