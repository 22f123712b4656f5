/* A prefill has either other kernels than a token, and is left over just before the first; or the
 * same kernels in other shapes, which take longer. */
#include "prescan/phases/prefill.h"

#include "base/statistics/distribution.h"

/* A prefill has at most so many times a token's kernels. A compiled token has far fewer. */
enum { LONGEST_PREFILL = 16 };

static void learn_usual_shapes(struct gp_loop *tokens, const struct gp_kernel_sequence *sequence,
                               struct gp_slice block)
{
    struct seen {
        size_t iterations, latest;
    } *variants = gp_allocate(sequence->variants.count, sizeof *variants);
    struct gp_distribution times = {0};
    for (size_t from = 0, to; from < block.count; from = to) {
        struct gp_slice token = gp_slice_of(block, from, to = gp_end_of_iteration(block, from));
        if (token.items->loop != tokens->number)
            continue;
        gp_distribution_add(&times, gp_contents_of(token).kernel_ns);
        GP_EACH (kernel, token) {
            variants[kernel->variant].iterations += variants[kernel->variant].latest != to;
            variants[kernel->variant].latest = to;
        }
    }
    for (size_t i = 0; i < sequence->variants.count; i++)
        *GP_AT(tokens->usual_variants, i) = variants[i].iterations * 2 > times.count;
    tokens->contents.kernel_ns = times.count ? (uint64_t)gp_distribution_quantile(&times, 0.5) : 0;
    gp_distribution_free(&times);
    free(variants);
}

static double usual_share(const struct gp_loop *tokens, struct gp_slice slice)
{
    size_t usual = 0;
    GP_EACH (kernel, slice)
        usual += kernel->variant < tokens->usual_variants.count &&
                 tokens->usual_variants.items[kernel->variant];
    return gp_ratio(usual, slice.count);
}

/* Where the size of the batch changes, tokens have other shapes too, but then several in a row. */
static bool is_prefill(const struct gp_loop *tokens, const struct gp_kernel_sequence *sequence,
                       struct gp_slice pass, struct gp_slice next)
{
    struct gp_contents contents = gp_contents_of(pass);
    if (contents.all & GP_SAYS_PREFILL)
        return true;
    return next.count && usual_share(tokens, pass) < 0.5 &&
           contents.kernel_ns > tokens->contents.kernel_ns &&
           gp_variants_in_common(sequence, pass, next) < 0.5;
}

/* What comes before the first request also holds the setting up of the model. */
static struct gp_slice from_last_embedding(const struct gp_loop *tokens, struct gp_slice slice)
{
    size_t matrix = 0, most = GP_MIN(slice.count, LONGEST_PREFILL * tokens->length);
    for (size_t at = slice.count; at-- > slice.count - most;) {
        matrix += (slice.items[at].hints & GP_HINT_MATRIX) != 0;
        if (slice.items[at].hints & GP_HINT_EMBEDDING && matrix * 2 >= tokens->contents.matrix)
            return gp_slice_of(slice, at, slice.count);
    }
    return (struct gp_slice){0};
}

static struct gp_slice prefill_in(const struct gp_loop *tokens, struct gp_slice left_over,
                                  bool after_a_token)
{
    struct gp_contents contents = gp_contents_of(left_over);
    if (!contents.matrix || contents.matrix * 2 < tokens->contents.matrix)
        return (struct gp_slice){0};
    return after_a_token && !(contents.any & GP_HINT_BACKWARD) &&
                   left_over.count <= LONGEST_PREFILL * tokens->length
               ? left_over
               : from_last_embedding(tokens, left_over);
}

/* A prefill that has more kernels than a token is claimed only in part. */
static size_t past_a_remainder(const struct gp_loop *tokens, struct gp_slice block, size_t at)
{
    if (at == block.count || block.items[at].loop)
        return at;
    size_t end = gp_end_of_iteration(block, at);
    return end - at < tokens->length && block.items[end].loop == tokens->number ? end : at;
}

void gp_prefills_claim(struct gp_loop *tokens, const struct gp_kernel_sequence *sequence,
                       struct gp_slice block)
{
    if (!tokens->usual_variants.count)
        learn_usual_shapes(tokens, sequence, block);
    size_t left_over = SIZE_MAX; /* where the unclaimed kernels just before `from` begin */
    for (size_t from = 0, to; from < block.count; from = to) {
        struct gp_slice pass = gp_slice_of(block, from, to = gp_end_of_iteration(block, from)),
                        next = {0};
        bool is_token = pass.items->loop == tokens->number;
        size_t end = is_token ? past_a_remainder(tokens, block, to) : to;
        if (is_token && block.items[end].loop == tokens->number)
            next = gp_slice_of(block, end, gp_end_of_iteration(block, end));
        bool after_a_token =
            left_over != SIZE_MAX && left_over && block.items[left_over - 1].loop == tokens->number;
        if (is_token && is_prefill(tokens, sequence, pass, next)) {
            bool with_its_setup = after_a_token && from - left_over <= tokens->length;
            gp_give_to_loop(gp_slice_of(block, with_its_setup ? left_over : from, to = end),
                            tokens->prefill->number, true);
        } else if (is_token && left_over != SIZE_MAX) {
            gp_give_to_loop(prefill_in(tokens, gp_slice_of(block, left_over, from), after_a_token),
                            tokens->prefill->number, true);
        }
        left_over = pass.items->loop ? SIZE_MAX : from;
    }
}
