#include "input/reader_limits.h"

#include "base/memory.h"
#include "base/units.h"

#define FACTS(NAME, name, ...) {#name, __VA_ARGS__},
const struct gp_limit_facts gp_limits[] = {GP_READER_LIMITS(FACTS)};

char *gp_limit_message(enum gp_limit limit, uint64_t count)
{
    const struct gp_limit_facts *facts = &gp_limits[limit];
    char *text = gp_format("The trace exceeds the reader's limit of %s %s. %s",
                           GP_NUMBER(facts->value), facts->of, facts->past_it);
    if (facts->counted)
        gp_append(&text, " (%s: %s)", facts->counted, GP_NUMBER(count));
    gp_append(&text, ".");
    return text;
}
