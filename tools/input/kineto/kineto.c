#include "input/kineto/kineto.h"

#include "base/error.h"
#include "input/kineto/collectives.h"

/* A trace shows what it is within this much of its JSON. */
enum { TELLING_BYTES = 4 << 20 };

enum place {
    EVENTS = GP_K_FIELDS,
    EVENT,
    ARGS,
    DEVICES,
    DEVICE,
    GRID,
    BLOCK,
    SHAPES, /* a list of inputs; each is a list of sizes, or of tensors with theirs */
    IN_SHAPES,
    IN_INPUT,
    IN_TENSOR,
    TYPES,
    TYPE,
    VALUES,
    VALUE,
    DISTRIBUTED,
    SCHEMA,
    EPOCH,
    RANK,
    WORLD,
    OWN_MARK,
    FIRST_META,
    HOST = FIRST_META,
    DRIVER,
    CUPTI,
    NCCL,
};

static const char *const meta_keys[] = {"host", "cuda_driver", "cupti", "nccl"};

/* clang-format off */
static const struct gp_json_path paths[] = {
    {GP_JSON_FILE, NULL, EVENT}, {GP_JSON_FILE, "traceEvents", EVENTS},
    {GP_JSON_FILE, "deviceProperties", DEVICES}, {GP_JSON_FILE, "computeProperties", DEVICES},
    {GP_JSON_FILE, "distributedInfo", DISTRIBUTED}, {GP_JSON_FILE, "schemaVersion", SCHEMA},
    {GP_JSON_FILE, "baseTimeNanoseconds", EPOCH}, {GP_JSON_FILE, "host_name", HOST},
    {GP_JSON_FILE, "cuda_driver_version", DRIVER}, {GP_JSON_FILE, "cupti_version", CUPTI},
    {GP_JSON_FILE, "gpuprobe", OWN_MARK},

    {DISTRIBUTED, "rank", RANK}, {DISTRIBUTED, "world_size", WORLD},
    {DISTRIBUTED, "nccl_version", NCCL},

    {DEVICES, NULL, DEVICE}, {DEVICE, "id", GP_K_DEVICE}, {DEVICE, "name", GP_K_NAME},
    {DEVICE, "totalGlobalMem", GP_K_BYTES}, {DEVICE, "numSms", GP_K_SMS},
    {DEVICE, "computeMajor", GP_K_MAJOR}, {DEVICE, "computeMinor", GP_K_MINOR},
    {DEVICE, "warpSize", GP_K_WARP},

    {EVENTS, NULL, EVENT}, {EVENT, "ph", GP_K_PHASE}, {EVENT, "cat", GP_K_CATEGORY},
    {EVENT, "name", GP_K_NAME}, {EVENT, "ts", GP_K_START}, {EVENT, "dur", GP_K_DURATION},
    {EVENT, "pid", GP_K_PID}, {EVENT, "tid", GP_K_TID}, {EVENT, "args", ARGS},

    {ARGS, "correlation", GP_K_CORRELATION}, {ARGS, "stream", GP_K_STREAM},
    {ARGS, "device", GP_K_DEVICE}, {ARGS, "inDevice", GP_K_DEVICE},
    {ARGS, "context", GP_K_CONTEXT}, {ARGS, "inContext", GP_K_CONTEXT},
    {ARGS, "grid", GRID}, {GRID, NULL, GP_K_GRID}, {ARGS, "block", BLOCK}, {BLOCK, NULL, GP_K_BLOCK},
    {ARGS, "registers per thread", GP_K_REGISTERS}, {ARGS, "shared memory", GP_K_SHARED},
    {ARGS, "graph id", GP_K_GRAPH}, {ARGS, "graph node id", GP_K_NODE},
    {ARGS, "bytes", GP_K_BYTES}, {ARGS, "name", GP_K_GIVEN_NAME},
    {ARGS, "fromDevice", GP_K_FROM_DEVICE}, {ARGS, "toDevice", GP_K_TO_DEVICE},
    {ARGS, "wait_on_stream", GP_K_AWAITED_STREAM},
    {ARGS, "wait_on_cuda_event_record_corr_id", GP_K_AWAITED_RECORD},
    {ARGS, "Ev Idx", GP_K_SERIAL}, {ARGS, "Sequence number", GP_K_SEQUENCE},
    {ARGS, "Input Dims", SHAPES}, {ARGS, "Input dims", SHAPES}, {SHAPES, NULL, IN_SHAPES},
    {IN_SHAPES, NULL, IN_INPUT}, {IN_INPUT, NULL, IN_TENSOR},
    {ARGS, "Input type", TYPES}, {TYPES, NULL, TYPE},
    {ARGS, "Concrete Inputs", VALUES}, {VALUES, NULL, VALUE},
    {ARGS, "Bytes", GP_K_BYTES}, {ARGS, "Total Reserved", GP_K_RESERVED},
    {ARGS, "Device Id", GP_K_DEVICE}, {ARGS, "Device Type", GP_K_DEVICE_TYPE},
    {ARGS, "Collective name", GP_K_COLLECTIVE}, {ARGS, "dtype", GP_K_ELEMENT_TYPE},
    {ARGS, "In msg nelems", GP_K_ELEMENTS_IN}, {ARGS, "Out msg nelems", GP_K_ELEMENTS_OUT},
    {ARGS, "Process Group Name", GP_K_GROUP}, {ARGS, "Process Group Description", GP_K_GROUP_USE},
    {ARGS, "Process Group Ranks", GP_K_GROUP_RANKS}, {ARGS, "Group size", GP_K_GROUP_SIZE},
    {ARGS, "Seq", GP_K_GROUP_SEQUENCE},
};
/* clang-format on */

struct parse {
    struct gp_kineto_events events; /* with no import, the file is only being looked at */
    struct gp_kineto_object object;
    int64_t epoch, rank, world;
    unsigned brackets; /* that are open in the shapes so far */
    bool has_schema, has_events, is_ours;
};

/* An id may be text: "25738" and "stream 7" in older traces, or anything in a merged one. */
static int64_t id_of(const char *text, size_t size)
{
    static const char prefix[] = "stream ";
    size_t skipped =
        size > strlen(prefix) && !memcmp(text, prefix, strlen(prefix)) ? strlen(prefix) : 0;
    int64_t id;
    return gp_json_scaled(text + skipped, size - skipped, 0, &id) ? id
                                                                  : gp_hash_key(text, size) >> 1;
}

static void set_field(struct gp_kineto_object *object, unsigned field, const char *text,
                      size_t size)
{
    if (field <= GP_K_GIVEN_NAME) {
        struct gp_kineto_text *kept = &object->texts[field];
        *GP_AT(*kept, size) = '\0';
        memcpy(kept->items, text, kept->count = size);
    } else if (field == GP_K_PID || field == GP_K_TID) {
        object->numbers[field] = id_of(text, size);
    } else if (!gp_json_scaled(text, size, field <= GP_K_DURATION ? 3 : 0,
                               &object->numbers[field])) {
        return;
    }
    object->present |= UINT64_C(1) << field;
}

static void extend_field(struct gp_kineto_object *object, unsigned field, const char *text,
                         size_t size)
{
    struct gp_kineto_text *kept = &object->texts[field];
    size_t at = object->present >> field & 1 ? kept->count : 0;
    if (at > GP_MAX_SHAPES_TEXT)
        return;
    *GP_AT(*kept, at + size) = '\0';
    memcpy(kept->items + at, text, size);
    kept->count = at + size;
    object->present |= UINT64_C(1) << field;
}

static void add_to_shapes(struct parse *parse, const char *text, size_t size)
{
    const struct gp_kineto_text *kept = &parse->object.texts[GP_K_SHAPES];
    if (parse->brackets && kept->items[kept->count - 1] != '[')
        extend_field(&parse->object, GP_K_SHAPES, ", ", 2);
    extend_field(&parse->object, GP_K_SHAPES, text, size);
}

/* The walk tells of a list only by its items and its end. */
static void open_brackets(struct parse *parse, unsigned count)
{
    for (; parse->brackets < count; parse->brackets++)
        add_to_shapes(parse, "[", 1);
}

static bool take_value(void *context, unsigned place, size_t index, const char *text, size_t size)
{
    struct parse *parse = context;
    if (place == GP_K_GRID || place == GP_K_BLOCK)
        place = index < 3 ? place + (unsigned)index : GP_JSON_UNWANTED;
    if (place >= IN_SHAPES && place <= IN_TENSOR) {
        open_brackets(parse, place - SHAPES);
        add_to_shapes(parse, text, size);
    } else if (place == TYPE) {
        extend_field(&parse->object, GP_K_TYPES, ",", index > 0);
        extend_field(&parse->object, GP_K_TYPES, text, size);
    } else if (place == VALUE) {
        extend_field(&parse->object, GP_K_VALUES, ";", index > 0);
        extend_field(&parse->object, GP_K_VALUES, text, size);
    }
    if (place >= GP_K_PHASE && place < GP_K_FIELDS)
        set_field(&parse->object, place, text, size);
    else if (place == EPOCH || place == RANK || place == WORLD)
        gp_json_scaled(text, size, 0,
                       place == EPOCH  ? &parse->epoch
                       : place == RANK ? &parse->rank
                                       : &parse->world);
    else if (place >= FIRST_META)
        gp_import_say(parse->events.process, GP_KIND_meta, meta_keys[place - FIRST_META], "%.*s",
                      (int)size, text);
    parse->has_schema |= place == SCHEMA;
    parse->is_ours |= place == OWN_MARK;
    return true;
}

static void forget(struct gp_kineto_object *object)
{
    object->present = 0;
    memset(object->numbers, 0, sizeof object->numbers);
}

/* PyTorch has written names with their quotes and line ends unescaped, above all those of Python's
 * functions. It starts each event on a new line, so one such need not cost the whole trace. */
static void take_broken(void *context)
{
    struct parse *parse = context;
    forget(&parse->object);
    parse->brackets = 0;
    parse->events.broken++;
}

static bool take_end(void *context, unsigned place)
{
    struct parse *parse = context;
    parse->has_events |= place == EVENTS;
    parse->is_ours |= place == OWN_MARK;
    if (place >= SHAPES && place <= IN_INPUT) {
        open_brackets(parse, place - SHAPES + 1);
        extend_field(&parse->object, GP_K_SHAPES, "]", 1);
        parse->brackets--;
    }
    if (place != EVENT && place != DEVICE)
        return true;
    if (!parse->events.import)
        parse->events.known += place == EVENT && gp_kineto_is_known(&parse->object);
    else if (place == EVENT)
        gp_kineto_event(&parse->events, &parse->object);
    else
        gp_kineto_device(&parse->events, &parse->object);
    if (parse->events.import && place == EVENT)
        gp_kineto_collective(&parse->events, &parse->object);
    forget(&parse->object);
    parse->brackets = 0;
    return parse->events.import ? !parse->events.merged : !parse->events.known;
}

static enum gp_json_outcome walk(struct parse *parse, int fd, uint64_t limit, char **fault)
{
    struct gp_json_reader reader = {paths,    GP_COUNT(paths), parse,   take_value,
                                    take_end, EVENTS,          "\n  {", take_broken};
    enum gp_json_outcome outcome = gp_json_walk(fd, &reader, limit, fault);
    for (size_t i = 0; i < GP_COUNT(parse->object.texts); i++)
        free(parse->object.texts[i].items);
    return outcome;
}

/* Other tools write `traceEvents` too, but neither these categories nor a schema's version. */
static bool is_trace(const struct parse *parse)
{
    return parse->events.known || (parse->has_schema && parse->has_events);
}

enum gp_content gp_kineto_content(const char *path, int fd)
{
    (void)path;
    struct parse parse = {0};
    char *fault;
    walk(&parse, fd, TELLING_BYTES, &fault);
    free(fault);
    return !is_trace(&parse) ? GP_NO_TRACE : parse.is_ours ? GP_OWN_EXPORT : GP_TORCH_TRACE;
}

static void describe(const struct parse *parse, const char *path, bool whole)
{
    struct gp_import_process *process = parse->events.process;
    gp_import_say(process, GP_KIND_meta, "source", "torch.profiler");
    gp_import_say(process, GP_KIND_meta, "python", "(version unknown)");
    gp_import_say(process, GP_KIND_notice, "counters",
                  "torch.profiler's traces have no counters; `gpuprobe run` samples them.");
    gp_import_set_rank(process, parse->rank, parse->world);
    gp_kineto_conclude(&parse->events);
    if (whole)
        return;
    gp_error("%s: the file is cut short; reading the part that is there.", path);
    gp_import_say(process, GP_KIND_notice, "file",
                  "the file is cut short, and its events are not in order of time, so work may be "
                  "missing anywhere, and the idle time may be overstated.");
}

static bool open_trace(struct gp_input *input, int fd)
{
    struct gp_import *import = gp_import_new();
    struct parse parse = {{import, gp_import_process(import, 0, 0)}, .rank = -1, .world = -1};
    char *fault;
    enum gp_json_outcome outcome = walk(&parse, fd, UINT64_MAX, &fault);
    bool whole = outcome == GP_JSON_WHOLE, ok = false;
    if (fault) {
        gp_error("%s: %s.", input->path, fault);
    } else if (parse.events.merged) {
        gp_error("%s: it holds the CUDA work of several processes, whose launches cannot be told "
                 "apart. Give each rank's own file, or their folder.",
                 input->path);
    } else if (is_trace(&parse)) {
        describe(&parse, input->path, whole);
        ok = gp_import_finish(import, input, (uint64_t)parse.epoch, whole);
    } else if (outcome != GP_JSON_CUT_SHORT) {
        gp_input_refuse(input->path, whole ? "it is JSON" : NULL);
    } else {
        gp_error("%s: the file is cut short before any event of torch.profiler's.", input->path);
    }
    free(fault);
    gp_import_free(import);
    return ok;
}

const struct gp_input_format gp_kineto_format = {gp_json_may_start, open_trace, gp_import_read,
                                                 gp_import_close};
