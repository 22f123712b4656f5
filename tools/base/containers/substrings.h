/* An index of all the substrings of a sequence of tokens: a suffix automaton. As another sequence
 * goes by, it gives the longest end of that one which is also in the first. One thread. */
#ifndef GP_SUBSTRINGS_H
#define GP_SUBSTRINGS_H

#include "base/memory.h"

#include <stdint.h>

/* It stands for the substrings that end at the same places. Those places are its own, if
 * gp_substrings_add() returned it, and those of all the states whose `shorter` it is. */
struct gp_substring_state {
    uint32_t longest, shorter, first_edge;
};

/* Zeroed is empty. State 0 is that of the empty string. */
struct gp_substrings {
    GP_LIST(struct gp_substring_state) states;
    GP_LIST(struct gp_substring_edge) edges;
    uint32_t last;
};

struct gp_substring_edge {
    uint32_t token, to, next;
};

/* Zeroed matches nothing yet. */
struct gp_substring_match {
    uint32_t state, length;
};

/* Appends a token, and returns the state that ends at it. */
uint32_t gp_substrings_add(struct gp_substrings *index, uint32_t token);

/* All the states, each before its `shorter`. For the caller to free. */
uint32_t *gp_substrings_longest_first(const struct gp_substrings *index);

void gp_substrings_follow(const struct gp_substrings *index, struct gp_substring_match *match,
                          uint32_t token);
void gp_substrings_free(struct gp_substrings *index);

#endif
