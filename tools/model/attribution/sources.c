#include "model/attribution/sources.h"

#include "base/text.h"
#include "model/attribution/labels.h"
#include "model/attribution/repeats.h"
#include "model/attribution/usual_operators.h"
#include "model/host/threads.h"

#include <ctype.h>

enum { COUNTED_SLOTS = 1 << 10 };

struct graph_node {
    uint64_t id;
    struct gp_source source;
    UT_hash_handle hh;
};

struct known_place {
    struct place_key {
        const struct gp_call_site *site;
        uint64_t python, modules;
    } key;
    const struct gp_node *node;
    UT_hash_handle hh;
};

struct kernel {
    bool is_known;
    uint32_t fused; /* what torch.compile made it of, as a text; or 0 */
    uint32_t tid;   /* of its latest launch that had a stack, and that one's source: */
    const struct gp_node *latest;
    const struct gp_node *inspected;       /* what its inspected launches have in common */
    const struct gp_node *guess;           /* from one of those two, once it is needed */
    const struct gp_node *unnamed, *named; /* its latest source, before and after `fused` */
};

struct gp_sources {
    struct gp_launch_label *labels; /* beside the launches; only the node until the call comes */
    struct gp_operators operators;
    struct gp_repeats *repeats; /* NULL if nothing was inspected */
    struct gp_usual_operators usual;
    struct graph_node *nodes;
    struct known_place *places;
    GP_LIST(struct kernel) kernels;  /* by type */
    uint32_t counted[COUNTED_SLOTS]; /* operators' calls, by their low bits */
    uint32_t captured_call;
};

struct gp_sources *gp_sources_new(void)
{
    struct gp_sources *sources = GP_NEW(struct gp_sources);
    sources->labels = gp_reserve(GP_LAUNCH_SLOTS * sizeof *sources->labels);
    return sources;
}

void gp_sources_free(struct gp_sources *sources)
{
    gp_unreserve(sources->labels, GP_LAUNCH_SLOTS * sizeof *sources->labels);
    gp_operators_free(&sources->operators);
    gp_repeats_free(sources->repeats);
    gp_usual_operators_free(&sources->usual);
    GP_HASH_FREE(sources->nodes);
    GP_HASH_FREE(sources->places);
    free(sources->kernels.items);
    free(sources);
}

static struct gp_launch_label *label_of(const struct gp_tracker *tracker,
                                        const struct gp_launch *launch)
{
    return &tracker->sources->labels[launch - tracker->calls.launches];
}

static const struct gp_node *place_of(struct gp_tracker *tracker, const struct gp_call_site *site,
                                      const struct gp_stack *stack)
{
    struct gp_sources *sources = tracker->sources;
    struct known_place wanted = {{site, stack->python, stack->modules}}, *known;
    HASH_FIND(hh, sources->places, &wanted.key, sizeof wanted.key, known);
    if (known)
        return known->node;
    if (stack->python)
        site = gp_model_site_of(tracker->sites, &tracker->known_stacks, stack);
    wanted.node = gp_label_node(
        tracker, (struct gp_label_parts){gp_label_module(tracker, stack->modules),
                                         site && !site->of_library ? site : NULL, stack->python});
    if (HASH_COUNT(sources->places) < GP_MAX_STACKS) {
        *(known = GP_NEW(struct known_place)) = wanted;
        HASH_ADD(hh, sources->places, key, sizeof known->key, known);
    }
    return wanted.node;
}

void gp_sources_take_stack(struct gp_tracker *tracker, struct gp_launch *launch,
                           const struct gp_stack *stack)
{
    if (launch->has_label || (!launch->site && !stack->modules))
        return;
    launch->has_place = true;
    *label_of(tracker, launch) = (struct gp_launch_label){place_of(tracker, launch->site, stack)};
}

void gp_sources_take_operator(struct gp_tracker *tracker, const struct gp_operator *record)
{
    struct gp_operators *operators = &tracker->sources->operators;
    if (record->python) {
        const struct gp_stack stack = {.python = record->python, .modules = record->modules};
        const struct gp_call_site *site =
            gp_call_site_of(tracker->sites, &tracker->known_stacks, &stack);
        gp_operators_place(tracker, operators, gp_threads_get(tracker, record->thread),
                           place_of(tracker, site, &stack));
    }
    gp_operators_take(tracker, operators, record);
}

static bool is_inspected(const struct gp_tracker *tracker, const struct gp_launch *launch)
{
    return gp_process_is_inspected(tracker->process, launch->call.start, launch->call.start + 1);
}

/* An operator that is open as an inspection ends may get no record of its own end. */
static void forget_unended(const struct gp_tracker *tracker, const struct gp_launch *launch)
{
    struct gp_thread_operators *own = &gp_thread_of(launch)->operators;
    uint64_t began = own->open.count ? own->open.items->record.time : 0;
    if (gp_process_is_inspected(tracker->process, began, began + 1) &&
        !is_inspected(tracker, launch))
        own->open.count = 0;
}

void gp_sources_label(struct gp_tracker *tracker, struct gp_launch *launch)
{
    struct gp_launch_label *label = label_of(tracker, launch);
    enum gp_call_class class = launch->call.type->class;
    if (class != GP_CALL_LAUNCH && class != GP_CALL_COPY && class != GP_CALL_ASYNC_COPY)
        return;
    forget_unended(tracker, launch);
    if (!launch->has_place && !gp_thread_of(launch)->operators.open.count)
        return;
    *label = gp_operators_label(tracker, &tracker->sources->operators, gp_thread_of(launch),
                                launch->has_place ? label->node : NULL);
    launch->has_label = true;
}

/* NULL if it has neither a stack nor an operator. */
static const struct gp_launch_label *own_label(const struct gp_tracker *tracker,
                                               const struct gp_launch *launch)
{
    return launch && (launch->has_label || launch->has_place) ? label_of(tracker, launch) : NULL;
}

static struct graph_node *find_node(const struct gp_sources *sources, uint64_t id)
{
    struct graph_node *node;
    HASH_FIND(hh, sources->nodes, &id, sizeof id, node);
    return node;
}

void gp_sources_take_node(struct gp_tracker *tracker, const struct gp_captured_node *record)
{
    struct gp_sources *sources = tracker->sources;
    const struct graph_node *original =
        record->original ? find_node(sources, record->original) : NULL;
    const struct gp_launch_label *label =
        record->original ? NULL : own_label(tracker, gp_find_launch(tracker, record->correlation));
    if (!original && (!label || label->node == tracker->root))
        return;
    struct graph_node *node = find_node(sources, record->node);
    if (!node && HASH_COUNT(sources->nodes) == GP_MAX_GRAPH_NODES) {
        gp_limit_met(tracker->job->catalog, GP_LIMIT_GRAPH_NODES);
        return;
    }
    if (!node) {
        (node = GP_NEW(struct graph_node))->id = record->node;
        HASH_ADD(hh, sources->nodes, id, sizeof node->id, node);
    }
    node->source = original ? original->source
                            : (struct gp_source){label->node, GP_BY_CAPTURE,
                                                 label->call != sources->captured_call};
    sources->captured_call = original ? sources->captured_call : label->call;
}

void gp_sources_learn(struct gp_tracker *tracker, enum gp_kind kind,
                      const struct gp_operation *record)
{
    struct gp_sources *sources = tracker->sources;
    if (record->graph)
        return;
    const struct gp_launch *launch = gp_find_call(tracker, record->correlation);
    if (!sources->repeats)
        sources->repeats = gp_repeats_new();
    const struct gp_launch_label *label =
        launch && is_inspected(tracker, launch) ? own_label(tracker, launch) : NULL;
    gp_repeats_learn(tracker, sources->repeats, kind, record, label);
    if (label)
        gp_usual_operators_learn(tracker, &sources->usual, kind, record, launch->call.thread->tid,
                                 label);
}

void gp_sources_end_learning(struct gp_tracker *tracker)
{
    struct gp_sources *sources = tracker->sources;
    if (sources->repeats)
        gp_repeats_end_learning(tracker, sources->repeats);
    gp_operators_free(&sources->operators);
    sources->operators = (struct gp_operators){0};
    sources->captured_call = 0;
}

/* It names a kernel as in "triton_poi_fused_add_gelu_7". */
static uint32_t fused_operators(struct gp_catalog *catalog, const char *name)
{
    const char *start = gp_text_starts(name, "triton_") ? strstr(name, "_fused_") : NULL;
    if (!start)
        return 0;
    start += strlen("_fused_");
    size_t size = strlen(start);
    while (size && isdigit((unsigned char)start[size - 1]))
        size--;
    size = size && start[size - 1] == '_' ? size - 1 : size ? strlen(start) : 0;
    char *text = gp_format("torch.compile%s%.*s", size ? ": " : "", (int)size, start);
    uint32_t id = gp_catalog_add_text(catalog, text, strlen(text));
    free(text);
    return id;
}

static struct kernel *kernel_of(struct gp_tracker *tracker, const struct gp_kernel_type *type)
{
    struct gp_catalog *catalog = tracker->job->catalog;
    struct kernel *kernel = GP_AT(tracker->sources->kernels, type->id.n);
    if (!kernel->is_known)
        *kernel = (struct kernel){
            true, fused_operators(catalog, gp_catalog_raw_text(catalog, type->key.shape.name))};
    return kernel;
}

/* The shapes of the operator around it are the kernel's only if that is named for the kernel. */
static struct gp_source name_fused(struct gp_tracker *tracker, struct kernel *kernel,
                                   struct gp_source source)
{
    if (kernel->unnamed != source.node) {
        struct gp_label_parts parts = gp_label_parts_of(source.node);
        if (!gp_text_starts(gp_text(tracker->job, parts.use.name), "triton_"))
            parts.use.shapes = parts.use.types = 0;
        parts.use.name = kernel->fused;
        kernel->unnamed = source.node;
        kernel->named = gp_label_node(tracker, parts);
    }
    return (struct gp_source){kernel->named, source.evidence ? source.evidence : GP_BY_KERNEL_NAME,
                              true};
}

static struct gp_source own_source(struct gp_sources *sources, const struct gp_launch_label *label)
{
    uint32_t *counted = &sources->counted[label->call % COUNTED_SLOTS];
    struct gp_source source = {label->node, GP_BY_OWN_LAUNCH, *counted != label->call};
    *counted = label->call;
    return source;
}

/* Whether a launch's own label says at least as much as that of the launch that it repeats. A stack
 * from outside an inspection has no operator. */
static bool says_more(const struct gp_tracker *tracker, const struct gp_launch *launch,
                      const struct gp_node *repeated)
{
    const struct gp_launch_label *own = label_of(tracker, launch);
    if (own->lack == GP_LACKS_FORWARD_CALL || (own->lack && !gp_label_lacks_path(repeated)))
        return !repeated->site && !repeated->module;
    return own->call || is_inspected(tracker, launch);
}

/* Another launch of a kernel may tell its line, but not its layer or its inputs. */
static const struct gp_node *guess_for(struct gp_tracker *tracker, struct kernel *kernel)
{
    const struct gp_node *other = kernel->latest ? kernel->latest : kernel->inspected;
    if (!kernel->guess && other) {
        struct gp_label_parts parts = gp_label_parts_of(other);
        parts.use = (struct gp_operator_use){0};
        kernel->guess = gp_label_in_any_layer(tracker, gp_label_node(tracker, parts));
    }
    return kernel->guess;
}

/* A backward pass runs on a thread of its own, and has kernels in common with the forward. */
static void remember_launch(struct gp_tracker *tracker, struct kernel *kernel,
                            const struct gp_launch_label *own, uint32_t tid)
{
    if (!own->call) {
        kernel->guess = kernel->latest == own->node ? kernel->guess : NULL;
        kernel->latest = own->node;
        kernel->tid = tid;
    } else if (!kernel->latest && own->node->use.pass != GP_BACKWARD_PASS) {
        kernel->guess = NULL;
        kernel->inspected = gp_label_in_common(tracker, kernel->inspected, own->node);
        kernel->tid = tid;
    }
}

struct gp_source gp_source_of(struct gp_tracker *tracker, enum gp_kind kind,
                              const struct gp_operation_event *event,
                              const struct gp_launch *launch)
{
    struct gp_sources *sources = tracker->sources;
    const struct gp_operation *record = event->record;
    struct kernel *kernel = event->work.kernel ? kernel_of(tracker, event->work.kernel) : NULL;
    const struct gp_launch_label *own = own_label(tracker, launch);
    const struct graph_node *node = record->graph ? find_node(sources, record->node) : NULL;
    struct gp_source source = {0};
    if (node)
        source = node->source;
    else if (sources->repeats && !record->graph)
        source = gp_repeats_follow(tracker, sources->repeats, kind, record);
    if (source.node == tracker->root)
        source.node = NULL;

    if (own && (!source.node || (!node && says_more(tracker, launch, source.node))))
        source = own_source(sources, own);
    if (kernel && own && !node && own->node != tracker->root)
        remember_launch(tracker, kernel, own, launch->call.thread->tid);
    if (!source.node && kernel && launch && kernel->tid == launch->call.thread->tid)
        source = (struct gp_source){guess_for(tracker, kernel), GP_BY_OTHER_LAUNCH};
    if (!source.node || source.node == tracker->root)
        source = (struct gp_source){tracker->root};
    if (kernel && kernel->fused)
        return name_fused(tracker, kernel, source);
    /* An inspected launch that has no operator is in none, and so is one that repeats it. */
    if (gp_label_parts_of(source.node).use.name || source.evidence == GP_BY_REPETITION ||
        record->graph || !launch || is_inspected(tracker, launch))
        return source;
    return gp_with_usual_operator(tracker, &sources->usual, kind, record, launch->call.thread->tid,
                                  source);
}
