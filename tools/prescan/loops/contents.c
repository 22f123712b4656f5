#include "prescan/loops/contents.h"

struct gp_contents gp_contents_of(struct gp_slice slice)
{
    struct gp_contents contents = {.all = UINT32_MAX, slice.count};
    GP_EACH (kernel, slice) {
        contents.any |= kernel->hints;
        contents.all &= kernel->hints;
        contents.neural += (kernel->hints & GP_NEURAL_HINTS) != 0;
        contents.matrix += (kernel->hints & GP_HINT_MATRIX) != 0;
        contents.kernel_ns += kernel->ns;
    }
    return contents;
}

void gp_contents_add(struct gp_contents *contents, const struct gp_contents *more)
{
    contents->any |= more->any;
    contents->all = contents->count ? contents->all & more->all : more->all;
    contents->count += more->count;
    contents->neural += more->neural;
    contents->matrix += more->matrix;
    contents->kernel_ns += more->kernel_ns;
}

uint64_t gp_batches_in(struct gp_slice slice)
{
    uint64_t batches = 0;
    bool forward = false;
    GP_EACH (kernel, slice) {
        bool backward = kernel->hints & GP_HINT_BACKWARD;
        batches += forward && backward;
        forward = !backward && (forward || kernel->hints & GP_HINT_MATRIX);
    }
    return batches;
}

uint32_t *gp_count_names(const struct gp_kernel_sequence *sequence, struct gp_slice slice)
{
    uint32_t *counts = gp_allocate(sequence->name_count, sizeof *counts);
    GP_EACH (kernel, slice)
        counts[kernel->name]++;
    return counts;
}

uint32_t *gp_count_variants(const struct gp_kernel_sequence *sequence, struct gp_slice slice)
{
    uint32_t *counts = gp_allocate(sequence->variants.count, sizeof *counts);
    GP_EACH (kernel, slice)
        counts[kernel->variant]++;
    return counts;
}

static double in_common(uint32_t *counts, struct gp_slice slice, size_t most, bool by_variant)
{
    size_t shared = 0;
    GP_EACH (kernel, slice) {
        uint32_t *count = &counts[by_variant ? kernel->variant : kernel->name];
        shared += *count > 0;
        *count -= *count > 0;
    }
    free(counts);
    return gp_ratio(shared, most);
}

double gp_names_in_common(const struct gp_kernel_sequence *sequence, struct gp_slice a,
                          struct gp_slice b)
{
    return in_common(gp_count_names(sequence, a), b, GP_MAX(a.count, b.count), false);
}

double gp_variants_in_common(const struct gp_kernel_sequence *sequence, struct gp_slice a,
                             struct gp_slice b)
{
    return in_common(gp_count_variants(sequence, a), b, GP_MAX(a.count, b.count), true);
}

static size_t slot_of_three(struct gp_slice slice, size_t at, size_t slots)
{
    uint64_t key = 0;
    for (size_t i = 0; i < 3; i++)
        key = key << 16 | slice.items[(at + i) % slice.count].name;
    return gp_hash_key(&key, sizeof key) % slots;
}

double gp_order_in_common(struct gp_slice a, struct gp_slice b)
{
    size_t slots = 16 * a.count + 1, shared = 0;
    bool *seen = gp_allocate(slots, sizeof *seen);
    for (size_t at = 0; at < a.count; at++)
        seen[slot_of_three(a, at, slots)] = true;
    for (size_t at = 0; at < b.count; at++)
        shared += seen[slot_of_three(b, at, slots)];
    free(seen);
    return gp_ratio(shared, b.count);
}

bool gp_hints_show_a_token(gp_hints hints)
{
    const gp_hints keeps_a_cache = GP_HINT_TOKEN_CHOICE | GP_HINT_CACHE | GP_HINT_ATTENTION;
    return !(hints & GP_HINT_BACKWARD) && hints & GP_HINT_MATRIX && hints & GP_HINT_EMBEDDING &&
           (hints & (GP_SAYS_GENERATE | GP_SAYS_DECODE) ||
            ((hints & keeps_a_cache) == keeps_a_cache && !(hints & GP_AFTER_UPLOAD)));
}
