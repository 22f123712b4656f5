/* The index of substrings, against a plain search. */
#include "unit.h"

#include "base/containers/substrings.h"

#include <stdbool.h>

enum { LENGTH = 120, ROUNDS = 60 };

/* How many tokens match, going back from the two places. */
static uint32_t run_before(const uint32_t *a, size_t in_a, const uint32_t *b, size_t in_b)
{
    uint32_t length = 0;
    while (length <= in_a && length <= in_b && a[in_a - length] == b[in_b - length])
        length++;
    return length;
}

static bool ends_at(const struct gp_substrings *index, uint32_t state, uint32_t of_place)
{
    while (of_place && of_place != state)
        of_place = index->states.items[of_place].shorter;
    return of_place == state;
}

static void it_finds_the_longest_match_and_all_its_places(void **state)
{
    for (int round = 0; round < ROUNDS; round++) {
        uint32_t known[LENGTH], states[LENGTH], other[LENGTH], kinds = 1 + (uint32_t)round % 4;
        struct gp_substrings index = {0};
        struct gp_substring_match match = {0};
        for (size_t i = 0; i < LENGTH; i++)
            states[i] = gp_substrings_add(&index, known[i] = (uint32_t)random_below(kinds));
        for (size_t at = 0; at < LENGTH; at++) {
            gp_substrings_follow(&index, &match, other[at] = (uint32_t)random_below(kinds + 1));
            uint32_t longest = 0;
            for (size_t i = 0; i < LENGTH; i++)
                longest = GP_MAX(longest, run_before(known, i, other, at));
            assert_int_equal(match.length, longest);
            for (size_t i = 0; i < LENGTH; i++)
                assert_int_equal(ends_at(&index, match.state, states[i]),
                                 run_before(known, i, other, at) == longest);
        }
        gp_substrings_free(&index);
    }
}

int main(void)
{
    RUN(TEST(it_finds_the_longest_match_and_all_its_places));
}
