#include "model/host/numbering.h"

#include "base/text.h"
#include "input/range_names.h"

/* How many values a number must take before it is a count. */
enum {
    OF_A_COUNTER = 3,           /* "step 0" to "step 2", once each */
    OF_A_RECURRING_COUNTER = 5, /* "batch 0" to "batch 4" in each of fewer epochs */
    OF_A_LONG_COUNTER = 64,     /* however often each recurs */
    OF_A_SEQUENCE = 10,         /* "image 0" to "image 9", once each */
    OF_A_RECURRING_SEQUENCE = 512,
    OF_ANY_NUMBER = 1024, /* once each; no model has so many layers */
};

/* The names that differ only in their numbers. */
struct family {
    char *pattern;
    uint64_t names, uses;
    struct values {
        uint64_t distinct, least, most;
    } of[GP_NUMBERS_IN_A_NAME];
    UT_hash_handle hh;
};

struct seen_value {
    uint64_t key[3]; /* the family, the place in the name, and the value */
    UT_hash_handle hh;
};

struct census {
    struct family *families;
    struct seen_value *values;
};

struct gp_range_numbering {
    struct gp_catalog *catalog;
    GP_LIST(uint32_t) shown; /* by name; 0 for one that keeps its numbers */
};

static struct gp_numbered_name numbers_in(const struct gp_catalog *catalog, uint64_t id)
{
    const char *text = gp_catalog_raw_text(catalog, id);
    return gp_range_name_numbers(text, gp_range_name_without_call(text, strlen(text)));
}

static struct family *family_of(struct census *census, const struct gp_numbered_name *name)
{
    char *pattern = NULL;
    size_t at = 0;
    for (size_t i = 0; i < name->count; at = name->numbers[i++].end)
        gp_append(&pattern, "%.*s0", (int)(name->numbers[i].start - at), name->text + at);
    gp_append(&pattern, "%.*s", (int)(name->size - at), name->text + at);
    struct family *family;
    HASH_FIND_STR(census->families, pattern, family);
    if (family) {
        free(pattern);
        return family;
    }
    (family = GP_NEW(struct family))->pattern = pattern;
    HASH_ADD_STR(census->families, pattern, family);
    return family;
}

static void count_value(struct census *census, struct family *family, size_t place, uint64_t value)
{
    struct seen_value wanted = {{(uintptr_t)family, place, value}}, *seen;
    HASH_FIND(hh, census->values, wanted.key, sizeof wanted.key, seen);
    if (seen)
        return;
    *(seen = GP_NEW(struct seen_value)) = wanted;
    HASH_ADD(hh, census->values, key, sizeof seen->key, seen);
    struct values *values = &family->of[place];
    values->least = values->distinct++ ? GP_MIN(values->least, value) : value;
    values->most = GP_MAX(values->most, value);
}

static bool is_a_count(const struct family *family, const struct values *values,
                       enum gp_number_kind kind)
{
    uint64_t distinct = values->distinct, turns = family->uses / family->names;
    bool once = turns < 2, in_a_row = (values->most - values->least) / 2 < distinct;
    if (kind == GP_COUNTER_NUMBER)
        return once ? distinct >= OF_A_COUNTER
                    : distinct >= OF_A_LONG_COUNTER ||
                          (distinct >= OF_A_RECURRING_COUNTER && distinct > turns);
    if (kind == GP_SPACED_NUMBER && in_a_row)
        return distinct >= (once ? OF_A_SEQUENCE : OF_A_RECURRING_SEQUENCE);
    return once && distinct >= OF_ANY_NUMBER;
}

/* A bit for each number that is to go. What varies along with a count goes with it, as the epoch
 * and the loss do in "epoch 1 step 7 loss 0.532". */
static unsigned counts_in(const struct family *family, const struct gp_numbered_name *name)
{
    unsigned counts = 0;
    uint64_t longest = 0;
    for (size_t i = 0; i < name->count; i++) {
        if (is_a_count(family, &family->of[i], name->numbers[i].kind)) {
            counts |= 1u << i;
            longest = GP_MAX(longest, family->of[i].distinct);
        }
    }
    for (size_t i = 0; longest && i < name->count; i++) {
        enum gp_number_kind kind = name->numbers[i].kind;
        uint64_t distinct = family->of[i].distinct;
        if (kind == GP_COUNTER_NUMBER ? distinct > 1
                                      : kind != GP_PART_NUMBER && distinct >= OF_A_SEQUENCE &&
                                            distinct >= longest / 2 && family->names <= 2 * longest)
            counts |= 1u << i;
    }
    return counts;
}

/* Ranks have the same steps, so a name recurs only if it does in one process. */
static uint64_t uses_of(const struct gp_job *job, size_t name)
{
    uint64_t uses = 0;
    GP_EACH (process, job->processes)
        if (name < (*process)->range_uses.count)
            uses = GP_MAX(uses, (*process)->range_uses.items[name]);
    return uses;
}

static void free_census(struct census *census)
{
    for (struct family *family = census->families; family; family = family->hh.next)
        free(family->pattern);
    GP_HASH_FREE(census->families);
    GP_HASH_FREE(census->values);
}

static uint32_t add_without(struct gp_catalog *catalog, const struct gp_numbered_name *name,
                            unsigned numbers)
{
    char *text = gp_range_name_without_numbers(name, numbers);
    uint32_t id = gp_catalog_add_text(catalog, text, strlen(text));
    free(text);
    return id;
}

struct gp_range_numbering *gp_range_numbering_new(const struct gp_job *job)
{
    struct gp_range_numbering *numbering = GP_NEW(struct gp_range_numbering);
    struct census census = {0};
    GP_LIST(struct family *) families = {0}; /* by name */
    size_t names = 0;
    numbering->catalog = job->catalog;
    GP_EACH (process, job->processes)
        names = GP_MAX(names, (*process)->range_uses.count);
    for (size_t id = 1; id < names; id++) {
        uint64_t uses = uses_of(job, id);
        struct gp_numbered_name name = numbers_in(job->catalog, uses ? id : 0);
        if (!name.count)
            continue;
        struct family *family = *GP_AT(families, id) = family_of(&census, &name);
        family->names++;
        family->uses += uses;
        for (size_t i = 0; i < name.count; i++)
            count_value(&census, family, i, name.numbers[i].value);
    }
    for (size_t id = 1; id < families.count; id++) {
        if (!families.items[id])
            continue;
        struct gp_numbered_name name = numbers_in(job->catalog, id);
        unsigned counts = counts_in(families.items[id], &name);
        if (counts)
            *GP_AT(numbering->shown, id) = add_without(job->catalog, &name, counts);
    }
    free(families.items);
    free_census(&census);
    return numbering;
}

void gp_range_numbering_free(struct gp_range_numbering *numbering)
{
    free(numbering->shown.items);
    free(numbering);
}

uint64_t gp_range_shown_name(const struct gp_range_numbering *numbering, uint64_t name)
{
    if (name < numbering->shown.count && numbering->shown.items[name])
        return numbering->shown.items[name];
    const char *text = gp_catalog_raw_text(numbering->catalog, name);
    struct gp_numbered_name numbered = numbers_in(numbering->catalog, name);
    /* torch.profiler's is a count even in a trace of one step. */
    if (numbered.count && gp_text_starts(text, "ProfilerStep#"))
        return add_without(numbering->catalog, &numbered, 1);
    return text[numbered.size] ? gp_catalog_add_text(numbering->catalog, text, numbered.size)
                               : name;
}
