/* Text from traces, made safe to show and measured in columns. Needs a UTF-8 LC_CTYPE. */
#ifndef GP_TEXT_H
#define GP_TEXT_H

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

/* Valid UTF-8 for the caller to free, with invalid bytes, controls and direction overrides written
 * as \xNN, so that they are inert and two different names still differ. */
char *gp_text_inert(const char *text, size_t size);

/* Whether text fits one of fnmatch's extended patterns. Only its first 512 bytes count, since the
 * time grows with the square of the length. NULL fits none. */
bool gp_text_matches(const char *pattern, const char *text, bool any_case);

static inline bool gp_text_starts(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

static inline bool gp_text_ends(const char *text, const char *end)
{
    size_t length = strlen(text);
    return length >= strlen(end) && !strcmp(text + length - strlen(end), end);
}

/* The rest take inert text. */

int gp_text_width(const char *text);

/* Prints at most `width` columns, with an ellipsis in the middle of what is longer. A call site
 * loses its function first. Returns how many it printed. */
int gp_text_print_cut(FILE *out, const char *text, int width);

/* Prints from column `at`, wrapping at spaces to `width`, with later lines indented to `at`. */
void gp_text_print_wrapped(FILE *out, const char *text, int at, int width);

#endif
