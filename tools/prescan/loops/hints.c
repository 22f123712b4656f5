#include "prescan/loops/hints.h"

#include "base/memory.h"
#include "base/names/kernel_traits.h"
#include "base/names/name_words.h"
#include "base/names/names.h"
#include "input/range_names.h"

#include <pthread.h>

/* The patterns are those of base/names/name_words.h. The last row has no hint. */
struct hint_words {
    gp_hints hint;
    const char *pattern, *unless;
};

static const struct hint_words kernel_words[] = {
    {GP_HINT_MATRIX, " lm head | qkv | mlp | linear | dense "},
    {GP_HINT_BACKWARD, " backward | bwd | bprop | wgrad | bn bw "},
    {GP_HINT_EMBEDDING, " embed | embedding | index select | vectorized gather | gather fusion ",
     " rotary | backward "},
    /* A top-k is not enough: a mixture of experts has one in every layer. */
    {GP_HINT_TOKEN_CHOICE, " arg max | argmax | multinomial | top p | sampling "},
    {GP_HINT_CACHE, " cat array | index copy | cache | kvcache | dynamic update slice "},
    {GP_SAYS_DECODE, " batch decode | flash decod| flex decoding | paged attention "},
    {GP_HINT_SETUP, " fill | distribution | init | initialize | initialise | random | memset "},
    {0}};

/* In the name of a range or of a function. One that may log, save or evaluate tells of none. */
static const struct hint_words code_words[] = {
    {GP_SAYS_TRAIN, " train | training | fit "},
    {GP_SAYS_EVAL, " eval | evaluate | evaluation | val | validate | validation | test step ",
     " jaxpr | frame | save "},
    {GP_SAYS_PREFILL, " prefill "},
    {GP_SAYS_GENERATE, " generate | generation | decode | decoding "},
    {GP_SAYS_TUNING, " autotune| do bench | benchmark all configs | benchmark gpu "},
    {GP_SAYS_SAVE, " save | savez | save checkpoint | write checkpoint ",
     " for backward | log | evaluate "},
    {0}};

static const struct hint_words range_words[] = {
    {GP_NAMES_A_STEP, " step | timestep | iter | iteration | batch | minibatch ",
     " norm | optimizer "},
    {GP_NAMES_AN_EPOCH, " epoch "},
    {GP_HINT_BACKWARD, " backward | bwd "},
    {GP_HINT_UPDATE, "^ optimizer ", " zero grad "},
    {GP_SAYS_DECODE, " decode | decoding ", " vae | image | jpeg | video | audio "},
    {GP_SAYS_SAVE, " checkpoint | ckpt ", " load | activation | gradient | function "},
    {0}};

/* XLA's ranges name the function that was jitted, and the transformations that it came through. */
static const struct hint_words library_words[] = {
    {GP_HINT_BACKWARD, " transpose jvp ", "^ xla pass |^ xla compile "},
    {GP_SAYS_TUNING, "^ xla compile |^ xla autotun"},
    {GP_SAYS_TRAIN, " jit train | jit training | jit grad | jit value and grad "},
    {GP_SAYS_EVAL, " jit eval | jit evaluate | jit validation "},
    {GP_SAYS_GENERATE, " jit generate | jit decode "},
    {GP_SAYS_UPDATE, " jit update "},
    {0}};

static gp_hints hints_in(const char *name, const struct hint_words *table)
{
    gp_hints hints = 0;
    char *words = gp_name_words(name, strlen(name));
    for (; table->hint; table++)
        if (gp_name_words_match(words, table->pattern) &&
            !(table->unless && gp_name_words_match(words, table->unless)))
            hints |= table->hint;
    free(words);
    return hints;
}

static gp_hints of_kernel(const struct gp_catalog *catalog, uint64_t unused, uint64_t text)
{
    (void)unused;
    const char *name = gp_catalog_raw_text(catalog, text);
    static const gp_hints of_family[GP_FAMILY_COUNT] = {
        [GP_FAMILY_MATRIX_PRODUCT] = GP_HINT_MATRIX,
        [GP_FAMILY_CONVOLUTION] = GP_HINT_MATRIX,
        [GP_FAMILY_ATTENTION] = GP_HINT_ATTENTION,
        [GP_FAMILY_NORMALISATION] = GP_HINT_NORMALISATION,
        [GP_FAMILY_CAST_OR_COPY] = GP_HINT_SETUP,
        [GP_FAMILY_REDUCTION] = GP_HINT_REDUCTION,
        [GP_FAMILY_OPTIMIZER] = GP_HINT_UPDATE};
    if (gp_kernel_adds_up_parts(name))
        return 0;
    enum gp_family family = gp_kernel_family(name);
    char *plain = gp_name_demangle(name, false);
    gp_hints hints = hints_in(plain, kernel_words);
    free(plain);
    /* "linear" is also in the names of kernels that interpolate, and so on. */
    return of_family[family] | (family ? hints & ~(gp_hints)GP_HINT_MATRIX : hints);
}

static gp_hints of_range(const struct gp_catalog *catalog, uint64_t domain, uint64_t text)
{
    const char *name = gp_catalog_raw_text(catalog, text);
    switch (gp_range_author_of(gp_catalog_raw_text(catalog, domain), name)) {
    case GP_USERS_RANGE:
        return hints_in(name, code_words) | hints_in(name, range_words);
    case GP_AUTOGRAD_RANGE:
        return GP_HINT_BACKWARD;
    default:
        return hints_in(name, library_words);
    }
}

static gp_hints of_frame(const struct gp_catalog *catalog, uint64_t unused, uint64_t id)
{
    (void)unused;
    const struct gp_site *frame = gp_catalog_get(catalog, GP_KIND_site, id);
    const char *file = gp_catalog_raw_text(catalog, frame->file),
               *function = gp_catalog_raw_text(catalog, frame->function);
    /* This counts only in a stack with no Python, as autograd's threads have. */
    if (strstr(gp_catalog_raw_text(catalog, frame->module), "/libtorch_python"))
        return GP_HINT_BACKWARD;
    if (strstr(file, "/torch/optim/"))
        return strstr(function, "zero_grad") ? 0 : GP_HINT_UPDATE;
    if (strstr(file, "/torch/nn/modules/") && strstr(function, "_call_impl"))
        return GP_HINT_IN_MODULE;
    return hints_in(function, code_words);
}

struct cached {
    uint32_t domain;
    gp_hints hints;
    bool known;
};

typedef GP_LIST(struct cached) cached_by_id;

struct gp_hint_cache {
    pthread_mutex_t lock;
    const struct gp_catalog *catalog;
    cached_by_id kernels, ranges, frames;
};

struct gp_hint_cache *gp_hint_cache_new(const struct gp_catalog *catalog)
{
    struct gp_hint_cache *cache = GP_NEW(struct gp_hint_cache);
    pthread_mutex_init(&cache->lock, NULL);
    cache->catalog = catalog;
    return cache;
}

void gp_hint_cache_free(struct gp_hint_cache *cache)
{
    free(cache->kernels.items);
    free(cache->ranges.items);
    free(cache->frames.items);
    free(cache);
}

static gp_hints look_up(struct gp_hint_cache *cache, cached_by_id *list, uint64_t domain,
                        uint64_t id,
                        gp_hints (*find)(const struct gp_catalog *, uint64_t, uint64_t))
{
    pthread_mutex_lock(&cache->lock);
    struct cached *entry = GP_AT(*list, id);
    if (!entry->known || entry->domain != domain)
        *entry = (struct cached){(uint32_t)domain, find(cache->catalog, domain, id), true};
    gp_hints hints = entry->hints;
    pthread_mutex_unlock(&cache->lock);
    return hints;
}

gp_hints gp_hints_of_kernel(struct gp_hint_cache *cache, uint64_t name)
{
    return look_up(cache, &cache->kernels, 0, name, of_kernel);
}

gp_hints gp_hints_of_range(struct gp_hint_cache *cache, uint64_t domain, uint64_t name)
{
    return look_up(cache, &cache->ranges, domain, name, of_range);
}

gp_hints gp_hints_of_frame(struct gp_hint_cache *cache, uint64_t frame)
{
    return look_up(cache, &cache->frames, 0, frame, of_frame);
}
