/* A cell of a table or an argument of an event, for the formats to write each in its own way. */
#ifndef GP_VALUE_H
#define GP_VALUE_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

/* A flag is a whole of 0 or 1. */
enum gp_value_type { GP_NO_VALUE, GP_WHOLE_VALUE, GP_REAL_VALUE, GP_TEXT_VALUE, GP_FLAG_VALUE };

struct gp_value {
    enum gp_value_type type;
    uint8_t decimals; /* how many a real is written with; 0 for as many as it needs */
    bool owned;       /* its text is for gp_value_free() to free */
    union {
        int64_t whole;
        double real;
        const char *text; /* inert */
    };
};

#define GP_NOTHING ((struct gp_value){GP_NO_VALUE})

static inline struct gp_value gp_maybe(bool known, uint64_t whole)
{
    return (struct gp_value){known ? GP_WHOLE_VALUE : GP_NO_VALUE, .whole = (int64_t)whole};
}

static inline struct gp_value gp_whole(uint64_t whole)
{
    return gp_maybe(true, whole);
}

static inline struct gp_value gp_flag(bool flag)
{
    return (struct gp_value){GP_FLAG_VALUE, .whole = flag};
}

/* NaN and NULL are no value. */

static inline struct gp_value gp_real(double real)
{
    return (struct gp_value){isfinite(real) ? GP_REAL_VALUE : GP_NO_VALUE, .real = real};
}

static inline struct gp_value gp_string(const char *text)
{
    return (struct gp_value){text ? GP_TEXT_VALUE : GP_NO_VALUE, .text = text};
}

static inline struct gp_value gp_owned_string(char *text)
{
    return (struct gp_value){text ? GP_TEXT_VALUE : GP_NO_VALUE, .owned = true, .text = text};
}

static inline void gp_value_free(struct gp_value value)
{
    if (value.owned)
        free((char *)value.text);
}

#endif
