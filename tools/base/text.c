#include "base/text.h"

#include "base/memory.h"

#include <fnmatch.h>
#include <wchar.h>

static bool is_harmful(wchar_t point)
{
    return point < 0x20 || (point >= 0x7f && point < 0xa0) ||
           (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069) ||
           point > 0x10ffff;
}

char *gp_text_inert(const char *text, size_t size)
{
    char *result = gp_allocate(4 * size + 1, 1), *out = result;
    for (const char *end = text + size; text < end;) {
        wchar_t point = (unsigned char)*text;
        size_t length =
            point < 0x80 ? 1 : mbrtowc(&point, text, (size_t)(end - text), &(mbstate_t){0});
        if (length > 4 || is_harmful(point)) {
            out += snprintf(out, 5, "\\x%02x", (unsigned char)*text++);
        } else {
            out = mempcpy(out, text, length);
            text += length;
        }
    }
    char *fitted = realloc(result, (size_t)(out - result) + 1);
    return fitted ? fitted : result;
}

bool gp_text_matches(const char *pattern, const char *text, bool any_case)
{
    char head[513] = "";
    if (text)
        memcpy(head, text, strnlen(text, sizeof head - 1));
    return text && !fnmatch(pattern, head, FNM_EXTMATCH | (any_case ? FNM_CASEFOLD : 0));
}

/* Steps over one character and returns its width. */
static int step(const char **text)
{
    wchar_t point;
    size_t length = mbrtowc(&point, *text, 4, &(mbstate_t){0});
    int width = length > 4 ? 1 : wcwidth(point);
    *text += length > 4 ? 1 : length;
    return width < 0 ? 1 : width;
}

static int width_of(const char *text, size_t size)
{
    int width = 0;
    for (const char *end = text + size; text < end;)
        width += step(&text);
    return width;
}

int gp_text_width(const char *text)
{
    return width_of(text, strlen(text));
}

enum { WORDS_TAIL = 8 };

/* A long word, such as a name of cuBLAS's, has the tile size in its middle and little after it. */
static int head_width(const char *text, int width)
{
    return strpbrk(text, "</( ") ? width * 3 / 5 : GP_MAX(width * 3 / 5, width - WORDS_TAIL);
}

/* Where "train.py:88 (step)" has its function, which matters less than its line. Or NULL. */
static const char *function_of_site(const char *text)
{
    const char *colon = strrchr(text, ':');
    size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;
    return digits && gp_text_starts(colon + 1 + digits, " (") && gp_text_ends(text, ")")
               ? colon + 1 + digits
               : NULL;
}

static int print_cut(FILE *out, const char *text, int width)
{
    int left = gp_text_width(text), printed = 0;
    if (left > width) {
        const char *head = text;
        for (int room = head_width(text, width); printed + 1 < room;)
            printed += step(&text);
        fprintf(out, "%.*s…", (int)(text - head), head);
        for (left -= printed++; *text && printed + left > width;)
            left -= step(&text);
    }
    fputs(text, out);
    return printed + left;
}

int gp_text_print_cut(FILE *out, const char *text, int width)
{
    const char *function = gp_text_width(text) > width ? function_of_site(text) : NULL;
    if (!function)
        return print_cut(out, text, width);
    char *line = gp_format("%.*s", (int)(function - text), text);
    int printed = print_cut(out, line, width);
    free(line);
    return printed;
}

void gp_text_print_wrapped(FILE *out, const char *text, int at, int width)
{
    for (int column = at; *text; text += strspn(text, " ")) {
        size_t size = strcspn(text, " ");
        int word = width_of(text, size);
        if (column > at && column + 1 + word > width) {
            fprintf(out, "\n%*s", at, "");
            column = at;
        } else if (column > at) {
            fputc(' ', out);
            column++;
        }
        char *copy = gp_format("%.*s", (int)size, text);
        column += gp_text_print_cut(out, copy, GP_MAX(width - at, 8));
        free(copy);
        text += size;
    }
    fputc('\n', out);
}
