#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Three significant digits, in the largest unit that leaves at least 1. */
static struct gp_words scaled(double value, double step, const char *const *units)
{
    struct gp_words words = {"-"};
    bool whole = true;
    for (; fabs(value) >= 999.5 && units[1]; units++, whole = false)
        value /= step;
    int decimals = whole || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    if (!isnan(value))
        snprintf(words.text, sizeof words.text, "%.*f %s", decimals, value, *units);
    return words;
}

struct gp_words gp_time_words(double ns)
{
    return scaled(ns, 1000, (const char *[]){"ns", "µs", "ms", "s", NULL});
}

struct gp_words gp_size_words(double bytes)
{
    return scaled(bytes, 1024, (const char *[]){"B", "KiB", "MiB", "GiB", "TiB", NULL});
}

struct gp_words gp_share_words(double share)
{
    struct gp_words words = {"-"};
    bool near_end = (share > 0.0005 && share < 0.0995) || (share > 0.99 && share < 0.9995);
    if (!isnan(share))
        snprintf(words.text, sizeof words.text, "%.*f%%", near_end, share * 100);
    return words;
}

struct gp_words gp_change_words(double share)
{
    struct gp_words words = {"-"};
    if (fabs(share) < 1e9)
        snprintf(words.text, sizeof words.text, fabs(share) < 0.0995 ? "%+.1f%%" : "%+.0f%%",
                 share * 100);
    return words;
}

struct gp_words gp_count_words(uint64_t count)
{
    struct gp_words words = {0};
    char digits[24], *out = words.text;
    for (int length = snprintf(digits, sizeof digits, "%" PRIu64, count), i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return words;
}

/* Returns the unit after the number, or NULL if there is no sound number. */
static const char *split(const char *text, double *value)
{
    char *end;
    *value = strtod(text, &end);
    return end == text || !isfinite(*value) || *value < 0 ? NULL : end + strspn(end, " ");
}

bool gp_parse_time(const char *text, uint64_t *ns)
{
    static const struct {
        const char *name;
        double scale;
    } units[] = {{"ns", 1}, {"us", 1e3},  {"µs", 1e3}, {"μs", 1e3},   {"ms", 1e6},  {"s", 1e9},
                 {"", 1e9}, {"sec", 1e9}, {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}};
    double value;
    const char *unit = split(text, &value);
    for (size_t i = 0; unit && i < sizeof units / sizeof *units; i++) {
        if (!strcasecmp(unit, units[i].name) && value * units[i].scale < 0x1p62) {
            *ns = (uint64_t)llround(value * units[i].scale);
            return true;
        }
    }
    return false;
}

bool gp_parse_amount(const char *text, bool binary, double *amount)
{
    static const char prefixes[] = "KMGTP";
    const char *unit = split(text, amount);
    if (!unit)
        return false;
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    if (prefix) {
        bool marked = *++unit == 'i';
        *amount *= pow(binary || marked ? 1024 : 1000, (double)(prefix - prefixes + 1));
        unit += marked;
    }
    return !*unit || !strcasecmp(unit, "B");
}

bool gp_parse_factor(const char *text, double *factor)
{
    const char *end = split(text, factor);
    if (!end)
        return false;
    end += *end == 'x' || *end == 'X' ? 1 : !strncmp(end, "×", strlen("×")) ? strlen("×") : 0;
    return !end[strspn(end, " \t\r\n")];
}

bool gp_parse_count(const char *text, uint64_t *count)
{
    char *end;
    errno = 0;
    *count = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && !errno;
}
