#include "model/attribution/repeats.h"

#include "base/containers/substrings.h"
#include "base/names/kernel_traits.h"
#include "model/attribution/labels.h"

#include <ctype.h>

/* A shorter run of names may be chance. */
enum { SHORTEST_RUN = 4 };

/* A kernel does the same work again if its time differs by less than one part in the second. */
enum { LAUNCHES_COMPARED = 8, SAME_TIME = 10 };

/* Libraries launch fills and completions at some sizes only, so runs leave them out. */
enum {
    NO_TOKEN,
    BREAK,
    FILL,
    COMPLETION,
    SOFTMAX,
    SOFTMAX_BACKWARD,
    COPY,
    FAMILY = COPY + GP_COPY_KINDS
};
enum { FIRST_NAME = FAMILY + GP_FAMILY_COUNT };

/* Set in a collective's token. Its stream may have one kernel a step, and its name is no chance. */
#define COLLECTIVE UINT32_C(0x80000000)

struct inspected {
    struct gp_launch_label label;
    uint32_t token;
};

/* In place of a stream's number, for a call whose kernels ran on several. */
#define SEVERAL_STREAMS UINT64_MAX

struct stream {
    uint64_t sizes;    /* a hash of the last eight launches */
    uint64_t shape;    /* of the last, if it is a kernel */
    uint64_t familiar; /* kernels in a row whose launch shapes were inspected */
    GP_LIST(struct inspected) inspected;
    struct gp_substring_match match;
    const struct gp_node *latest;
};

/* What the operations that end a run have in common, shapes apart. */
struct meaning {
    const struct gp_node *node;
    bool begins_call;
    enum gp_label_lack lack;
    bool spans_streams; /* its call does, so its own stream cannot tell where that begins */
    uint64_t sizes;     /* that it was last followed with, and what that gave: */
    const struct gp_node *sized;
};

struct state {
    struct meaning own, fill; /* the second is of a fill that comes next */
};

struct seen_sizes {
    uint64_t key;
    uint32_t shapes;            /* 0 if several were seen */
    bool is_repeated;           /* it was seen more than once */
    uint64_t ns;                /* the least that it took */
    const struct gp_node *node; /* what those launches have in common */
    UT_hash_handle hh;
};

struct gp_repeats {
    GP_LIST(struct stream) streams; /* by the catalog's number */
    GP_LIST(uint32_t) tokens_of_shapes, tokens_of_names;
    GP_LIST(bool) was_inspected;         /* by launch shape */
    GP_LIST(uint64_t) stream_of_call;    /* its number plus 1, or SEVERAL_STREAMS */
    const struct gp_node *latest_kernel; /* on any stream, collectives apart */
    bool latest_is_uncounted;
    struct gp_substrings runs;
    GP_LIST(struct state) states;
    struct seen_sizes *seen;
    size_t count;
};

struct gp_repeats *gp_repeats_new(void)
{
    return GP_NEW(struct gp_repeats);
}

void gp_repeats_free(struct gp_repeats *repeats)
{
    if (!repeats)
        return;
    GP_EACH (stream, repeats->streams)
        free(stream->inspected.items);
    free(repeats->streams.items);
    free(repeats->tokens_of_shapes.items);
    free(repeats->tokens_of_names.items);
    free(repeats->was_inspected.items);
    free(repeats->stream_of_call.items);
    free(repeats->states.items);
    gp_substrings_free(&repeats->runs);
    GP_HASH_FREE(repeats->seen);
    free(repeats);
}

/* Libraries choose among kernels by size, and the numbers in a name are mostly tile sizes. */
static uint32_t token_of_name(const char *name)
{
    if (gp_kernel_adds_up_parts(name))
        return COMPLETION;
    if (strcasestr(name, "softmax"))
        return strcasestr(name, "backward") ? SOFTMAX_BACKWARD : SOFTMAX;
    enum gp_family family = gp_kernel_family(name);
    if (family == GP_FAMILY_MATRIX_PRODUCT || family == GP_FAMILY_CONVOLUTION ||
        family == GP_FAMILY_ATTENTION)
        return FAMILY + family;
    uint32_t hash = 0;
    for (; *name; name++)
        hash = isdigit((unsigned char)*name) ? hash : hash * 31 + (unsigned char)*name;
    return family == GP_FAMILY_COMMUNICATION ? hash | COLLECTIVE
                                             : GP_MAX(hash & ~COLLECTIVE, FIRST_NAME);
}

static uint32_t token_of_kernel(const struct gp_catalog *catalog, struct gp_repeats *repeats,
                                uint64_t shape)
{
    uint32_t *token = GP_AT(repeats->tokens_of_shapes, shape);
    if (*token)
        return *token;
    uint64_t name = ((const struct gp_shape *)gp_catalog_get(catalog, GP_KIND_shape, shape))->name;
    uint32_t *of_name = GP_AT(repeats->tokens_of_names, name);
    if (!*of_name)
        *of_name = token_of_name(gp_catalog_raw_text(catalog, name));
    return *token = *of_name;
}

/* Adds the operation to the stream's sizes, and returns its token. */
static uint32_t advance(const struct gp_tracker *tracker, struct gp_repeats *repeats,
                        struct stream *stream, enum gp_kind kind, const struct gp_operation *record)
{
    uint64_t size;
    uint32_t token;
    stream->shape = 0;
    if (kind == GP_KIND_kernel) {
        size = stream->shape = ((const struct gp_kernel *)record)->shape;
        stream->familiar = *GP_AT(repeats->was_inspected, size) ? stream->familiar + 1 : 0;
        token = token_of_kernel(tracker->job->catalog, repeats, size);
    } else if (kind == GP_KIND_copy) {
        const struct gp_copy *copy = (const struct gp_copy *)record;
        size = copy->bytes;
        token = COPY + (uint32_t)GP_MIN(copy->direction, GP_ON_HOST);
    } else {
        size = ((const struct gp_fill *)record)->bytes;
        token = FILL;
    }
    uint64_t mixed = (size << 8 ^ kind) * UINT64_C(0x9e3779b97f4a7c15);
    stream->sizes = stream->sizes << 8 ^ mixed ^ mixed >> 32;
    return token;
}

static uint64_t key_of(const struct stream *stream, const struct gp_node *node)
{
    return stream->sizes + node->use.name * UINT64_C(0xc2b2ae3d27d4eb4f);
}

static uint64_t key_of_launch(const struct stream *stream, const struct gp_node *node)
{
    return key_of(&(struct stream){~stream->shape}, node);
}

static uint64_t key_of_place(const struct stream *stream, const struct gp_node *node)
{
    return key_of(stream, node) + (node->id.n + UINT64_C(1)) * UINT64_C(0x165667b19e3779f9);
}

static struct seen_sizes *find_sizes(const struct gp_repeats *repeats, uint64_t key)
{
    struct seen_sizes *seen;
    HASH_FIND(hh, repeats->seen, &key, sizeof key, seen);
    return seen;
}

/* `node` has no shapes. */
static void note_sizes(struct gp_tracker *tracker, struct gp_repeats *repeats, uint64_t key,
                       const struct gp_node *node, uint32_t shapes, uint64_t ns)
{
    struct seen_sizes *seen = find_sizes(repeats, key);
    if (seen) {
        seen->is_repeated = true;
    } else {
        *(seen = GP_NEW(struct seen_sizes)) = (struct seen_sizes){key, shapes, .ns = ns};
        HASH_ADD(hh, repeats->seen, key, sizeof key, seen);
    }
    seen->shapes = seen->shapes == shapes ? shapes : 0;
    seen->ns = GP_MIN(seen->ns, ns);
    seen->node = gp_label_in_common(tracker, seen->node, node);
}

static const struct gp_node *with_shapes(struct gp_tracker *tracker, const struct gp_node *node,
                                         uint32_t shapes)
{
    struct gp_label_parts parts = gp_label_parts_of(node);
    parts.use.shapes = shapes;
    return shapes == node->use.shapes ? node : gp_label_node(tracker, parts);
}

static void note_stream(struct gp_repeats *repeats, uint32_t call, uint64_t stream)
{
    uint64_t *known = GP_AT(repeats->stream_of_call, call);
    *known = !*known || *known == stream + 1 ? stream + 1 : SEVERAL_STREAMS;
}

void gp_repeats_learn(struct gp_tracker *tracker, struct gp_repeats *repeats, enum gp_kind kind,
                      const struct gp_operation *record, const struct gp_launch_label *label)
{
    struct stream *stream = GP_AT(repeats->streams, record->stream);
    uint32_t token = advance(tracker, repeats, stream, kind, record);
    size_t count = stream->inspected.count;
    if (label && repeats->count >= GP_MAX_INSPECTED) {
        gp_limit_met(tracker->job->catalog, GP_LIMIT_INSPECTED);
    } else if (label) {
        struct inspected inspected = {*label, token};
        inspected.label.node = with_shapes(tracker, label->node, 0);
        uint64_t ns = record->end - record->start;
        const struct gp_node *node = inspected.label.node;
        uint32_t shapes = label->node->use.shapes;
        note_sizes(tracker, repeats, key_of(stream, node), node, shapes, ns);
        note_sizes(tracker, repeats, key_of_launch(stream, node), node, shapes, ns);
        note_sizes(tracker, repeats, key_of_place(stream, node), node, shapes, ns);
        if (label->call && kind == GP_KIND_kernel && !(token & COLLECTIVE))
            note_stream(repeats, label->call, record->stream);
        *GP_AT(repeats->was_inspected, stream->shape) = true;
        *GP_ADD(stream->inspected) = inspected;
        repeats->count++;
    } else if (count && stream->inspected.items[count - 1].token != BREAK) {
        *GP_ADD(stream->inspected) = (struct inspected){.token = BREAK};
    }
}

/* A label that lacks something does not contradict one that has it. */
static void join(struct gp_tracker *tracker, struct meaning *meaning, struct meaning more)
{
    if (!more.node || (meaning->node && more.lack > meaning->lack))
        return;
    if (!meaning->node || more.lack < meaning->lack) {
        *meaning = more;
        return;
    }
    meaning->node = gp_label_in_common(tracker, meaning->node, more.node);
    meaning->begins_call |= more.begins_call;
    meaning->spans_streams |= more.spans_streams;
}

static void index_stream(struct gp_tracker *tracker, struct gp_repeats *repeats,
                         const struct stream *stream)
{
    const struct inspected *end = stream->inspected.items + stream->inspected.count;
    uint32_t state = gp_substrings_add(&repeats->runs, BREAK), call = 0;
    for (const struct inspected *at = stream->inspected.items; at < end; at++) {
        bool spans_streams = *GP_AT(repeats->stream_of_call, at->label.call) == SEVERAL_STREAMS;
        struct meaning meaning = {at->label.node, at->label.call != call && !spans_streams,
                                  at->label.lack, spans_streams};
        if (at->token == FILL) {
            /* A kernel of the same call counts it. */
            meaning.begins_call &= at + 1 == end || at[1].label.call != at->label.call;
            join(tracker, &GP_AT(repeats->states, state)->fill, meaning);
        } else if (at->token != COMPLETION) {
            state = gp_substrings_add(&repeats->runs, at->token);
            GP_AT(repeats->states, state)->own = meaning;
            call = at->label.call;
        }
    }
}

void gp_repeats_end_learning(struct gp_tracker *tracker, struct gp_repeats *repeats)
{
    GP_EACH (stream, repeats->streams) {
        if (stream->inspected.count)
            index_stream(tracker, repeats, stream);
        free(stream->inspected.items);
        *stream = (struct stream){0};
    }
    const struct gp_substrings *runs = &repeats->runs;
    (void)GP_AT(repeats->states, runs->states.count);
    uint32_t *order = gp_substrings_longest_first(runs);
    for (size_t i = 0; i < runs->states.count; i++) {
        uint32_t shorter = runs->states.items[order[i]].shorter;
        if (!shorter)
            continue;
        join(tracker, &repeats->states.items[shorter].own, repeats->states.items[order[i]].own);
        join(tracker, &repeats->states.items[shorter].fill, repeats->states.items[order[i]].fill);
    }
    free(order);
}

/* The inspected launches of this kernel, size and operator, if they took as long. */
static const struct seen_sizes *find_same_launch(const struct gp_repeats *repeats,
                                                 const struct stream *stream,
                                                 const struct gp_node *node, uint64_t ns)
{
    const struct seen_sizes *seen =
        stream->shape ? find_sizes(repeats, key_of_launch(stream, node)) : NULL;
    return seen && GP_MAX(ns, seen->ns) - GP_MIN(ns, seen->ns) <= seen->ns / SAME_TIME ? seen
                                                                                       : NULL;
}

/* Two modules can launch the same sizes for other shapes, as 1 x 5 and 5 x 1 convolutions do. One
 * call of a module does not show that its shapes stay the same. */
static uint32_t shapes_of_place(const struct gp_repeats *repeats, const struct stream *stream,
                                const struct gp_node *node)
{
    const struct seen_sizes *seen = find_sizes(repeats, key_of_place(stream, node));
    return seen && seen->is_repeated ? seen->shapes : 0;
}

static const struct gp_node *sized(struct gp_tracker *tracker, const struct gp_repeats *repeats,
                                   const struct stream *stream, struct meaning *meaning,
                                   uint32_t token, uint64_t ns)
{
    if (!meaning->sized || meaning->sizes != stream->sizes) {
        const struct seen_sizes *seen = find_sizes(repeats, key_of(stream, meaning->node));
        meaning->sizes = stream->sizes;
        /* The last layer can follow the same kernels as every other, and differ only in size. */
        bool by_size = seen && seen->node->site && !meaning->node->site;
        meaning->sized =
            seen ? with_shapes(tracker, by_size ? seen->node : meaning->node,
                               seen->shapes ?: shapes_of_place(repeats, stream, meaning->node))
                 : NULL;
    }
    const struct seen_sizes *same = (meaning->sized ?: meaning->node)->site
                                        ? NULL
                                        : find_same_launch(repeats, stream, meaning->node, ns);
    if (same && same->node->site && stream->match.length >= SHORTEST_RUN)
        return with_shapes(tracker, same->node, meaning->sized ? same->shapes : 0);
    if (meaning->sized)
        return meaning->sized;
    /* A small model's inspection can end before eight launches have run in their lasting order. */
    same = stream->familiar >= LAUNCHES_COMPARED
               ? find_same_launch(repeats, stream, meaning->node, ns)
               : NULL;
    return same ? with_shapes(tracker, meaning->node, same->shapes)
           : stream->match.length >= SHORTEST_RUN || token & COLLECTIVE ? meaning->node
                                                                        : NULL;
}

static bool is_same_call(const struct gp_node *a, const struct gp_node *b)
{
    return a && b && a->use.name == b->use.name && a->use.pass == b->use.pass &&
           a->site == b->site && a->module == b->module;
}

/* A call that spans streams begins where the label changes. If only its first kernel lacks shapes,
 * the call belongs in the row of the others, so the second counts it. */
static bool counts_call(struct gp_repeats *repeats, const struct meaning *meaning,
                        const struct gp_node *node)
{
    bool is_first = !is_same_call(repeats->latest_kernel, node);
    bool counts = is_first ? node && node->use.shapes : repeats->latest_is_uncounted;
    repeats->latest_kernel = node;
    repeats->latest_is_uncounted = meaning->spans_streams && is_first && !counts;
    return meaning->spans_streams ? counts : meaning->begins_call;
}

struct gp_source gp_repeats_follow(struct gp_tracker *tracker, struct gp_repeats *repeats,
                                   enum gp_kind kind, const struct gp_operation *record)
{
    struct stream *stream = GP_AT(repeats->streams, record->stream);
    uint32_t token = advance(tracker, repeats, stream, kind, record);
    if (token == COMPLETION)
        return (struct gp_source){stream->latest, GP_BY_REPETITION};
    if (token != FILL)
        gp_substrings_follow(&repeats->runs, &stream->match, token);
    struct state *state = &repeats->states.items[stream->match.state];
    struct meaning *meaning = token == FILL ? &state->fill : &state->own;
    const struct gp_node *node =
        meaning->node ? sized(tracker, repeats, stream, meaning, token, record->end - record->start)
                      : NULL;
    stream->latest = token == FILL ? stream->latest : node;
    bool computes = kind == GP_KIND_kernel && !(token & COLLECTIVE);
    return (struct gp_source){node, GP_BY_REPETITION,
                              computes ? counts_call(repeats, meaning, node)
                                       : meaning->begins_call};
}
