/* The longest gaps, each with its main cause and the call in its longest piece. */
#include "analyzers/analyzer.h"
#include "base/containers/top_list.h"
#include "tables/costs.h"

enum { LONGEST = 10 };

struct gaps {
    gp_gap_row_list longest;
    gp_gap_rows rows;
};

static void *create(const struct gp_job *job)
{
    (void)job;
    return GP_NEW(struct gaps);
}

static void take(void *state, const struct gp_event *event, const struct gp_stretch *stretch)
{
    struct gaps *gaps = state;
    const struct gp_gap_event *gap = event->gap;
    uint64_t ns = gp_stretch_part(stretch, event->start, event->end), longest_ns = 0;
    if (!GP_IS_AMONG_LARGEST(gaps->longest, LONGEST, ns, duration_ns) || !gap->next ||
        gap->pieces->cause == GP_PART_UNOBSERVED)
        return;
    struct gp_split split = {0};
    const struct gp_gap_piece *longest = gap->pieces;
    GP_EACH_PIECE (piece, gap) {
        uint64_t piece_ns = gp_stretch_part(stretch, piece->start, piece->end);
        split.parts[piece->cause] += piece_ns;
        longest = piece_ns > longest_ns ? piece : longest;
        longest_ns = GP_MAX(longest_ns, piece_ns);
    }
    struct gp_gap_row row = {gap->gpu,
                             event->start,
                             ns,
                             gp_split_largest(&split, GP_FIRST_IDLE, GP_IDLE_END),
                             longest->call ? longest->call->name : 0,
                             longest->state,
                             gap->next->work.context->range,
                             longest->context->site};
    GP_KEEP_LARGEST(gaps->longest, LONGEST, row, duration_ns);
}

static void merge(void *state, void *part)
{
    GP_EACH (gap, ((struct gaps *)part)->longest)
        GP_KEEP_LARGEST(((struct gaps *)state)->longest, LONGEST, *gap, duration_ns);
}

static void finish(void *state, gp_result_tables *tables)
{
    struct gaps *gaps = state;
    GP_EACH (gap, gaps->longest)
        *GP_ADD(gaps->rows) = gap;
    GP_ADD_TABLE(tables, gp_gap_row, gaps->rows);
}

static void destroy(void *state)
{
    struct gaps *gaps = state;
    free(gaps->longest.items);
    free(gaps->rows.items);
    free(gaps);
}

const struct gp_analyzer gp_longest_gaps_analyzer = {GP_ON(GAP), true,   create, take,
                                                     merge,      finish, destroy};
