#include "prescan/runs.h"

#include "base/units.h"
#include "input/description.h"
#include "input/import/import.h"

/* Other profilers record a short window of each rank, and those need not meet. */
#define IMPORTS_APART (60 * GP_SECOND)

struct member {
    struct gp_input input;
    struct gp_import_rank rank;
    size_t run;
};

/* One that cannot be read has no rank, and fails again when its run is analysed. */
static struct gp_import_rank rank_of(struct gp_input *input)
{
    if (gp_is_import(input))
        return gp_import_rank_of(input);
    struct gp_description description = gp_description_of(input);
    struct gp_import_rank rank = {gp_described_number(&description, "rank"),
                                  gp_described_number(&description, "world_size")};
    gp_description_free(&description);
    return rank;
}

static bool are_kin(const struct gp_input *a, const struct gp_input *b)
{
    return !strcmp(a->path, b->path) || (*a->run && !strcmp(a->run, b->run));
}

static bool are_peers(const struct member *earlier, const struct member *later)
{
    bool imported = gp_is_import(&later->input);
    return later->rank.rank >= 0 && earlier->rank.rank >= 0 &&
           later->rank.world == earlier->rank.world && imported == gp_is_import(&earlier->input) &&
           later->input.first <= earlier->input.last + (imported ? IMPORTS_APART : 0);
}

/* `runs` if it begins a new one. */
static size_t run_of(const struct member *members, const struct member *member, size_t runs)
{
    size_t run = runs;
    bool *has_rank = gp_allocate(runs + 1, sizeof *has_rank);
    for (const struct member *other = members; other < member; other++)
        has_rank[other->run] |= other->rank.rank == member->rank.rank;
    for (const struct member *other = members; other < member; other++) {
        if (are_kin(&other->input, &member->input)) {
            run = other->run;
            break;
        }
        if (!has_rank[other->run] && are_peers(other, member))
            run = other->run;
    }
    free(has_rank);
    return run;
}

static int earliest_first(const void *a, const void *b)
{
    const struct gp_input *x = a, *y = b;
    return x->first != y->first ? GP_ORDER(x->first, y->first) : strverscmp(x->path, y->path);
}

gp_runs gp_runs_of(gp_inputs *inputs)
{
    gp_runs runs = {0};
    struct member *members = gp_allocate(inputs->count + 1, sizeof *members);
    GP_SORT(*inputs, earliest_first);
    for (size_t i = 0; i < inputs->count; i++) {
        members[i] = (struct member){inputs->items[i], rank_of(&inputs->items[i])};
        members[i].run = run_of(members, &members[i], runs.count);
        gp_inputs *run = GP_AT(runs, members[i].run);
        *GP_ADD(*run) = inputs->items[i];
    }
    inputs->count = 0;
    free(members);
    return runs;
}
