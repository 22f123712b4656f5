#include "model/attribution/usual_operators.h"

#include "model/attribution/labels.h"

/* Many operators fetch a value or a size. Only copy_ moves more between the host and a GPU. */
enum { LARGEST_VALUE_BYTES = 64 };

struct gp_usual_operator {
    struct key {
        uint64_t kind, name, tid, line; /* `kind` is 0 if it tells nothing of the operator */
    } key;
    uint32_t name; /* 0 if there were several */
    uint16_t pass;
    bool begins_call;
    UT_hash_handle hh;
};

static struct key key_of(const struct gp_catalog *catalog, enum gp_kind kind,
                         const struct gp_operation *record, uint64_t tid)
{
    if (kind == GP_KIND_kernel) {
        const struct gp_shape *shape =
            gp_catalog_get(catalog, GP_KIND_shape, ((const struct gp_kernel *)record)->shape);
        return (struct key){kind, shape->name, tid};
    }
    const struct gp_copy *copy = (const struct gp_copy *)record;
    return kind == GP_KIND_copy && copy->bytes > LARGEST_VALUE_BYTES &&
                   (copy->direction == GP_UPLOAD || copy->direction == GP_DOWNLOAD)
               ? (struct key){kind, 0, tid}
               : (struct key){0};
}

/* Of the innermost line of Python, whatever called it. */
static struct key key_of_line(const struct gp_catalog *catalog, uint64_t python, uint64_t tid)
{
    const struct gp_site *frame = gp_catalog_get(catalog, GP_KIND_site, python);
    return python ? (struct key){GP_KIND_site, frame->file, tid, frame->line} : (struct key){0};
}

static struct gp_usual_operator *find(const struct gp_usual_operators *usual, struct key key)
{
    struct gp_usual_operator *found;
    HASH_FIND(hh, usual->table, &key, sizeof key, found);
    return found;
}

static void learn(struct gp_usual_operators *usual, struct key key,
                  const struct gp_launch_label *label)
{
    struct gp_operator_use use = label->node->use;
    struct gp_usual_operator *known = find(usual, key);
    if (!known && key.kind && HASH_COUNT(usual->table) < GP_MAX_INSPECTED) {
        known = GP_NEW(struct gp_usual_operator);
        *known = (struct gp_usual_operator){key, use.name, use.pass};
        HASH_ADD(hh, usual->table, key, sizeof key, known);
    }
    if (known) {
        known->name = known->name == use.name ? use.name : 0;
        known->pass = known->pass == use.pass ? use.pass : GP_OTHER_PASS;
        known->begins_call |= label->call != usual->latest_call;
    }
}

void gp_usual_operators_learn(const struct gp_tracker *tracker, struct gp_usual_operators *usual,
                              enum gp_kind kind, const struct gp_operation *record, uint64_t tid,
                              const struct gp_launch_label *label)
{
    const struct gp_catalog *catalog = tracker->job->catalog;
    struct key key = key_of(catalog, kind, record, tid);
    if (!key.kind || !label->node->use.name)
        return;
    learn(usual, key, label);
    if (kind == GP_KIND_kernel && label->node->use.pass != GP_BACKWARD_PASS)
        learn(usual, key_of_line(catalog, label->node->python, tid), label);
    usual->latest_call = label->call;
}

/* New weights are filled before the model is first called, and so before it is inspected. */
static uint32_t random_fill_of(struct gp_catalog *catalog, uint64_t kernel)
{
    const char *name = gp_catalog_raw_text(catalog, kernel);
    if (!strstr(name, "distribution_elementwise_grid_stride_kernel") || strstr(name, "log_normal"))
        return 0;
    const char *fill = strstr(name, "normal_kernel")    ? "aten::normal_"
                       : strstr(name, "uniform_kernel") ? "aten::uniform_"
                                                        : NULL;
    return fill ? gp_catalog_add_text(catalog, fill, strlen(fill)) : 0;
}

struct gp_source gp_with_usual_operator(struct gp_tracker *tracker,
                                        const struct gp_usual_operators *usual, enum gp_kind kind,
                                        const struct gp_operation *record, uint64_t tid,
                                        struct gp_source source)
{
    if (!usual->table)
        return source;
    struct key key = key_of(tracker->job->catalog, kind, record, tid);
    const struct gp_usual_operator *known = find(usual, key);
    struct gp_label_parts parts = gp_label_parts_of(source.node);
    if (kind == GP_KIND_kernel && !(known && known->name)) {
        const struct gp_usual_operator *of_line =
            find(usual, key_of_line(tracker->job->catalog, parts.python, tid));
        known = of_line ? of_line : known;
    }
    parts.use.name = known ? known->name : random_fill_of(tracker->job->catalog, key.name);
    if (!parts.use.name)
        return source;
    /* Every part of a program makes copies, so those of the step tell nothing of the pass. */
    parts.use.pass = known && kind == GP_KIND_kernel ? known->pass : GP_OTHER_PASS;
    if (!parts.use.pass && parts.module)
        parts.use.pass = GP_FORWARD_PASS;
    return (struct gp_source){gp_label_node(tracker, parts),
                              known ? GP_BY_OTHER_LAUNCH : GP_BY_KERNEL_NAME,
                              !known || known->begins_call};
}

void gp_usual_operators_free(struct gp_usual_operators *usual)
{
    GP_HASH_FREE(usual->table);
}
