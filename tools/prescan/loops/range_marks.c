#include "prescan/loops/range_marks.h"

#include "input/range_names.h"

#include <ctype.h>

enum { MOST_RANGES = 4096, OPEN_SLOTS = 1024, MOST_UNPLACED = 1 << 18 };

/* What a range says of the kernels inside it. */
enum { INHERITED_HINTS = GP_WORD_HINTS | GP_HINT_BACKWARD | GP_HINT_UPDATE };

struct name_facts {
    struct gp_marked_range *range; /* NULL unless it is the user's */
    uint64_t domain;
    gp_hints inherited;
    bool known;
};

/* It is taken to close when another needs its slot. */
struct open_range {
    uint64_t key;
    struct gp_marked_range *range;
    gp_hints inherited;
};

struct gp_range_marks_state {
    struct gp_marked_range *by_key;
    GP_LIST(struct name_facts) names; /* by the catalog's ids */
    struct open_range open[OPEN_SLOTS];
    uint32_t open_with_hint[32];
};

uint64_t gp_step_key(const char *name)
{
    uint64_t hash = UINT64_C(14695981039346656037);
    for (; *name; name++)
        if (!isdigit((unsigned char)*name))
            hash = (hash ^ (unsigned char)*name) * UINT64_C(1099511628211);
    return hash | 1;
}

void gp_range_marks_begin(struct gp_range_marks *marks, const struct gp_job *job)
{
    *marks = (struct gp_range_marks){job->catalog, job->hints,
                                     .state = GP_NEW(struct gp_range_marks_state)};
}

void gp_range_marks_free(struct gp_range_marks *marks)
{
    HASH_CLEAR(hh, marks->state->by_key);
    GP_FREE_ALL(marks->ranges);
    free(marks->marks.items);
    free(marks->state->names.items);
    free(marks->state);
}

static const struct name_facts *facts_of(struct gp_range_marks *marks, const struct gp_nvtx *event)
{
    struct name_facts *facts = GP_AT(marks->state->names, event->name);
    if (facts->known && facts->domain == event->domain)
        return facts;
    const char *name = gp_catalog_raw_text(marks->catalog, event->name),
               *domain = gp_catalog_raw_text(marks->catalog, event->domain);
    uint64_t key = gp_step_key(name);
    bool is_users = gp_range_author_of(domain, name) == GP_USERS_RANGE;
    struct gp_marked_range *range = NULL;
    if (is_users)
        HASH_FIND(hh, marks->state->by_key, &key, sizeof key, range);
    gp_hints hints =
        range ? range->hints : gp_hints_of_range(marks->hints, event->domain, event->name);
    if (is_users && !range && marks->ranges.count < MOST_RANGES) {
        range = *GP_ADD(marks->ranges) = GP_NEW(struct gp_marked_range);
        *range = (struct gp_marked_range){key, event->name, hints, (uint32_t)marks->ranges.count,
                                          key == gp_step_key("ProfilerStep#")};
        HASH_ADD(hh, marks->state->by_key, key, sizeof key, range);
    }
    *facts = (struct name_facts){range, event->domain, hints & INHERITED_HINTS, true};
    return facts;
}

static void count_hints(struct gp_range_marks *marks, gp_hints hints, bool opens)
{
    for (; hints; hints &= hints - 1) {
        gp_hints hint = hints & -hints;
        uint32_t *count = &marks->state->open_with_hint[__builtin_ctz(hint)];
        *count = opens ? *count + 1 : *count - 1;
        marks->in_ranges = *count ? marks->in_ranges | hint : marks->in_ranges & ~hint;
    }
}

static void add_mark(struct gp_range_marks *marks, const struct gp_marked_range *range,
                     uint64_t time, bool opens)
{
    size_t count = marks->marks.count;
    /* One with no CUDA call in it launched nothing. */
    if (!opens && count > marks->called && marks->marks.items[count - 1].range == range->number)
        marks->marks.count--;
    else if (count - marks->placed < MOST_UNPLACED)
        *GP_ADD(marks->marks) = (struct gp_range_mark){time, 0, (uint16_t)range->number, opens};
}

static void close_range(struct gp_range_marks *marks, struct open_range *open, uint64_t time)
{
    count_hints(marks, open->inherited, false);
    if (open->range && open->range->open == open) {
        open->range->open = NULL;
        add_mark(marks, open->range, time, false);
    }
    *open = (struct open_range){0};
}

static void open_range(struct gp_range_marks *marks, struct open_range *open,
                       const struct gp_nvtx *event)
{
    struct gp_marked_range *range = open->range;
    uint64_t depth = event->action == GP_PUSH ? event->id : 0;
    if (!range->count) {
        range->thread = event->thread;
        range->depth = depth;
        range->first = event->time;
        range->paused_at_first = marks->paused_ns;
    }
    bool recurs = range->thread == event->thread && (depth <= range->depth || !range->open);
    if (recurs) {
        range->count++;
        range->last = event->time;
        range->paused_at_last = marks->paused_ns;
    }
    if (recurs || !range->open) {
        range->open = open;
        add_mark(marks, range, event->time, true);
    }
}

void gp_range_marks_take(struct gp_range_marks *marks, const struct gp_nvtx *event)
{
    bool pushed = event->action == GP_PUSH || event->action == GP_POP;
    uint64_t key = (event->id << 1 | 1) ^ (pushed ? event->thread << 40 ^ event->domain << 20 : 0);
    struct open_range *open =
        &marks->state->open[(key * UINT64_C(0x9e3779b97f4a7c15) >> 32) % OPEN_SLOTS];
    if (event->action == GP_POP || event->action == GP_RANGE_END) {
        if (open->key == key)
            close_range(marks, open, event->time);
        return;
    }
    const struct name_facts *facts = event->action == GP_MARK ? NULL : facts_of(marks, event);
    if (!facts || (!facts->range && !facts->inherited))
        return;
    close_range(marks, open, event->time);
    *open = (struct open_range){key, facts->range, facts->inherited};
    count_hints(marks, open->inherited, true);
    if (open->range)
        open_range(marks, open, event);
}

void gp_range_marks_drop(struct gp_range_marks *marks, size_t position)
{
    size_t count = 0;
    while (count < marks->placed && marks->marks.items[count].position < position)
        count++;
    marks->dropped += (uint32_t)count;
    marks->placed -= count;
    marks->called -= GP_MIN(marks->called, count);
    marks->marks.count -= count;
    for (size_t i = 0; i < marks->marks.count; i++) {
        marks->marks.items[i] = marks->marks.items[i + count];
        marks->marks.items[i].position -= (uint32_t)position;
    }
}
