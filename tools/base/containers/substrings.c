#include "base/containers/substrings.h"

/* Edges count from 1. */
static struct gp_substring_edge *edge_of(const struct gp_substrings *index, uint32_t state,
                                         uint32_t token)
{
    for (uint32_t at = index->states.items[state].first_edge; at;) {
        struct gp_substring_edge *edge = &index->edges.items[at - 1];
        if (edge->token == token)
            return edge;
        at = edge->next;
    }
    return NULL;
}

static void add_edge(struct gp_substrings *index, uint32_t from, uint32_t token, uint32_t to)
{
    uint32_t *first = &index->states.items[from].first_edge;
    *GP_ADD(index->edges) = (struct gp_substring_edge){token, to, *first};
    *first = (uint32_t)index->edges.count;
}

static uint32_t add_state(struct gp_substrings *index, uint32_t longest, uint32_t shorter)
{
    *GP_ADD(index->states) = (struct gp_substring_state){longest, shorter};
    return (uint32_t)index->states.count - 1;
}

/* The shorter substrings of `whole`, which `from` leads to, now end at one more place. */
static uint32_t split(struct gp_substrings *index, uint32_t from, uint32_t token, uint32_t whole)
{
    uint32_t part =
        add_state(index, index->states.items[from].longest + 1, index->states.items[whole].shorter);
    index->states.items[whole].shorter = part;
    for (uint32_t at = index->states.items[whole].first_edge; at;) {
        struct gp_substring_edge edge = index->edges.items[at - 1];
        add_edge(index, part, edge.token, edge.to);
        at = edge.next;
    }
    for (struct gp_substring_edge *edge; (edge = edge_of(index, from, token)) && edge->to == whole;
         from = index->states.items[from].shorter)
        edge->to = part;
    return part;
}

uint32_t gp_substrings_add(struct gp_substrings *index, uint32_t token)
{
    if (!index->states.count)
        add_state(index, 0, 0);
    uint32_t from = index->last;
    uint32_t state = index->last = add_state(index, index->states.items[from].longest + 1, 0);
    const struct gp_substring_edge *edge;
    for (; !(edge = edge_of(index, from, token)); from = index->states.items[from].shorter) {
        add_edge(index, from, token, state);
        if (!from)
            return state;
    }
    uint32_t shorter = edge->to;
    if (index->states.items[shorter].longest != index->states.items[from].longest + 1)
        shorter = split(index, from, token, shorter);
    index->states.items[state].shorter = shorter;
    return state;
}

static int longest_first(const void *a, const void *b, void *states)
{
    const struct gp_substring_state *all = states;
    return GP_ORDER(all[*(const uint32_t *)b].longest, all[*(const uint32_t *)a].longest);
}

uint32_t *gp_substrings_longest_first(const struct gp_substrings *index)
{
    uint32_t *order = gp_allocate(index->states.count + 1, sizeof *order);
    for (uint32_t state = 0; state < index->states.count; state++)
        order[state] = state;
    qsort_r(order, index->states.count, sizeof *order, longest_first, index->states.items);
    return order;
}

void gp_substrings_follow(const struct gp_substrings *index, struct gp_substring_match *match,
                          uint32_t token)
{
    while (index->states.count) {
        const struct gp_substring_edge *edge = edge_of(index, match->state, token);
        if (edge)
            *match = (struct gp_substring_match){edge->to, match->length + 1};
        if (edge || !match->state)
            return;
        match->state = index->states.items[match->state].shorter;
        match->length = index->states.items[match->state].longest;
    }
}

void gp_substrings_free(struct gp_substrings *index)
{
    free(index->states.items);
    free(index->edges.items);
}
