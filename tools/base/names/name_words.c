#include "base/names/name_words.h"

#include "base/memory.h"

#include <ctype.h>

static bool starts_word(const unsigned char *at)
{
    return !isalpha(at[-1]) || (isupper(*at) && (islower(at[-1]) || islower(at[1])));
}

char *gp_name_words(const char *name, size_t length)
{
    char *words = gp_allocate(2 * length + sizeof "^ $", 1), *out = words;
    *out++ = '^';
    for (size_t i = 0; i < length; i++) {
        const unsigned char *at = (const unsigned char *)name + i;
        if (!isalpha(*at))
            continue;
        if (!i || starts_word(at))
            *out++ = ' ';
        *out++ = (char)tolower(*at);
    }
    memcpy(out, " $", sizeof " $");
    return words;
}

/* Nearly every alternative fails, and at its first letters. memmem() takes longer to begin. */
bool gp_name_words_match(const char *words, const char *pattern)
{
    for (const char *end;; pattern = end + 1) {
        end = strchrnul(pattern, '|');
        for (const char *at = words + 1; (at = strchr(at, pattern[1])); at++)
            if (!strncmp(at - 1, pattern, (size_t)(end - pattern)))
                return true;
        if (!*end)
            return false;
    }
}
