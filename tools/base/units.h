/* Quantities as people read and type them. */
#ifndef GP_UNITS_H
#define GP_UNITS_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define GP_US UINT64_C(1000)
#define GP_MS UINT64_C(1000000)
#define GP_SECOND UINT64_C(1000000000)

/* Returned by value, so the text lasts until the end of the expression that uses it. */
struct gp_words {
    char text[48];
};

struct gp_words gp_time_words(double ns);
struct gp_words gp_size_words(double bytes);
struct gp_words gp_share_words(double share);  /* "-" for NaN */
struct gp_words gp_change_words(double share); /* "+4.5%" */
struct gp_words gp_count_words(uint64_t count);

#define GP_TIME(ns) (gp_time_words((double)(ns)).text)
#define GP_SIZE(bytes) (gp_size_words((double)(bytes)).text)
#define GP_SHARE(share) (gp_share_words(share).text)
#define GP_CHANGE(share) (gp_change_words(share).text)
#define GP_NUMBER(count) (gp_count_words(count).text)

/* NaN, which stands for "unknown" everywhere, if `whole` is 0. */
static inline double gp_ratio(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : __builtin_nan("");
}

/* Gives 0 for NaN. A plain cast is undefined for a figure out of range, which a damaged
 * trace can lead to. */
static inline uint64_t gp_round_down(double value)
{
    return value >= 0x1p64 ? UINT64_MAX : value > 0 ? (uint64_t)value : 0;
}

/* The length of what two intervals have in common. */
static inline uint64_t gp_overlap(uint64_t start, uint64_t end, uint64_t from, uint64_t to)
{
    start = start > from ? start : from;
    end = end < to ? end : to;
    return end > start ? end - start : 0;
}

/* "1.5s", "200 ms", "30us"; a bare number is seconds. */
bool gp_parse_time(const char *text, uint64_t *ns);

/* "48K", "64MiB": powers of 1,024 if `binary`, else of 1,000, as in "6.2T" or "6.2e12". */
bool gp_parse_amount(const char *text, bool binary, double *amount);

/* "2x", "0.5 ×" or "3". */
bool gp_parse_factor(const char *text, double *factor);
bool gp_parse_count(const char *text, uint64_t *count);

static inline uint64_t gp_timespec_ns(struct timespec time)
{
    return (uint64_t)time.tv_sec * GP_SECOND + (uint64_t)time.tv_nsec;
}

static inline uint64_t gp_clock_ns(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return gp_timespec_ns(time);
}

#endif
