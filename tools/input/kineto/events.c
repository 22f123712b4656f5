#include "input/kineto/events.h"

#include "base/units.h"
#include "input/architectures.h"
#include "input/import/cupti_terms.h"
#include "input/kineto/operator_options.h"
#include "input/range_names.h"

#include <strings.h>

/* c10::DeviceType's number for it. */
enum { CUDA = 1 };

typedef const struct gp_kineto_object object;

static bool has(object *from, enum gp_kineto_field field)
{
    return from->present >> field & 1;
}

static uint64_t count_of(object *from, enum gp_kineto_field field)
{
    return (uint64_t)GP_MAX(from->numbers[field], 0);
}

static const char *text_of(object *from, enum gp_kineto_field field)
{
    return has(from, field) ? from->texts[field].items : "";
}

static size_t size_of(object *from, enum gp_kineto_field field)
{
    return has(from, field) ? from->texts[field].count : 0;
}

/* What follows `prefix`, or NULL if the text does not start with it. */
static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

/* A time that is missing or negative becomes one that is too great to be used. */
static uint64_t start_of(object *event)
{
    return has(event, GP_K_START) ? (uint64_t)event->numbers[GP_K_START] : UINT64_MAX;
}

static uint64_t end_of(object *event)
{
    uint64_t end = start_of(event) + (uint64_t)event->numbers[GP_K_DURATION];
    return has(event, GP_K_DURATION) && end != GP_UNENDED ? end : UINT64_MAX;
}

static uint64_t thread_of(object *event)
{
    return (uint32_t)event->numbers[GP_K_TID];
}

static uint64_t name_of(struct gp_kineto_events *events, object *event, enum gp_text_use use)
{
    return gp_import_text(events->import, use, text_of(event, GP_K_NAME),
                          size_of(event, GP_K_NAME));
}

/* The GPU's events have the device for a pid, and the stream for a tid. */
static uint64_t device_of(object *event)
{
    return count_of(event, has(event, GP_K_DEVICE) ? GP_K_DEVICE : GP_K_PID);
}

/* Fills in what the record begins with. */
static void add_operation(struct gp_kineto_events *events, object *event, enum gp_kind kind,
                          void *record)
{
    struct gp_stream stream = {device_of(event), count_of(event, GP_K_CONTEXT),
                               count_of(event, has(event, GP_K_STREAM) ? GP_K_STREAM : GP_K_TID)};
    struct gp_operation operation = {start_of(event),
                                     end_of(event),
                                     gp_import_define(events->import, GP_KIND_stream, &stream),
                                     count_of(event, GP_K_CORRELATION),
                                     count_of(event, GP_K_GRAPH),
                                     count_of(event, GP_K_NODE)};
    gp_import_event(events->process, kind, memcpy(record, &operation, sizeof operation));
    events->of_cuda++;
}

static void take_kernel(struct gp_kineto_events *events, object *event)
{
    /* The trace has only the sum of static and dynamic shared memory, which is all that occupancy
     * needs. Its own figure for that is 0 above 48 KiB, and is not read. */
    struct gp_shape shape = {
        name_of(events, event, GP_OF_KERNEL),          .grid_x = count_of(event, GP_K_GRID),
        .grid_y = count_of(event, GP_K_GRID + 1),      .grid_z = count_of(event, GP_K_GRID + 2),
        .block_x = count_of(event, GP_K_BLOCK),        .block_y = count_of(event, GP_K_BLOCK + 1),
        .block_z = count_of(event, GP_K_BLOCK + 2),    .registers = count_of(event, GP_K_REGISTERS),
        .dynamic_shared = count_of(event, GP_K_SHARED)};
    struct gp_kernel kernel = {.shape = gp_import_define(events->import, GP_KIND_shape, &shape)};
    add_operation(events, event, GP_KIND_kernel, &kernel);

    if (device_of(event) < GP_COUNT(events->pids_of_devices) && has(event, GP_K_PID)) {
        int64_t *known = &events->pids_of_devices[device_of(event)];
        int64_t pid = (int64_t)(uint32_t)event->numbers[GP_K_PID] + 1;
        events->merged |= *known && *known != pid;
        *known = pid;
    }
}

/* Named as in "Memcpy HtoD (Pageable -> Device)". */
static void take_copy(struct gp_kineto_events *events, object *event)
{
    const char *name = text_of(event, GP_K_NAME), *way = after(name, "Memcpy ");
    const char *from = strchr(name, '('), *to = strstr(name, "-> ");
    struct gp_copy copy = {.bytes = count_of(event, GP_K_BYTES),
                           .direction = gp_direction_named(way ? way : ""),
                           .from_memory = gp_memory_named(from ? from + 1 : ""),
                           .to_memory = gp_memory_named(to ? to + 3 : ""),
                           .from_device = count_of(event, GP_K_FROM_DEVICE),
                           .to_device = count_of(event, GP_K_TO_DEVICE)};
    add_operation(events, event, GP_KIND_copy, &copy);
}

static void take_fill(struct gp_kineto_events *events, object *event)
{
    struct gp_fill fill = {.bytes = count_of(event, GP_K_BYTES)};
    add_operation(events, event, GP_KIND_fill, &fill);
}

static void take_call(struct gp_kineto_events *events, object *event)
{
    uint64_t correlation = count_of(event, GP_K_CORRELATION);
    struct gp_call call = {start_of(event), end_of(event), thread_of(event),
                           name_of(events, event, GP_OF_CALL),
                           correlation ? correlation : GP_UNCORRELATED};
    gp_import_event(events->process, GP_KIND_call, &call);
    events->of_cuda++;
    if (has(event, GP_K_PID)) {
        events->merged |= events->caller && events->caller != event->numbers[GP_K_PID];
        events->caller = event->numbers[GP_K_PID];
    }
}

/* An event's record has no row of its own. Each wait names the call that made it, and so that
 * call's correlation stands for the event. */
static void take_sync(struct gp_kineto_events *events, object *event)
{
    const char *name = text_of(event, GP_K_NAME);
    struct gp_dependency wait = {end_of(event), .correlation = count_of(event, GP_K_CORRELATION),
                                 .event = count_of(event, GP_K_AWAITED_RECORD)};
    wait.action = !strcmp(name, "Stream Sync")         ? GP_HOST_AWAITS_STREAM
                  : !wait.event                        ? GP_NO_DEPENDENCY
                  : !strcmp(name, "Stream Wait Event") ? GP_STREAM_AWAITS_EVENT
                  : !strcmp(name, "Event Sync")        ? GP_HOST_AWAITS_EVENT
                                                       : GP_NO_DEPENDENCY;
    wait.stream = wait.action == GP_HOST_AWAITS_EVENT ? 0 : count_of(event, GP_K_STREAM);
    if (wait.action && wait.event)
        gp_import_event(events->process, GP_KIND_dependency,
                        &(struct gp_dependency){wait.time, 0, wait.event, GP_EVENT_RECORDED,
                                                wait.event, count_of(event, GP_K_AWAITED_STREAM)});
    if (wait.action)
        gp_import_event(events->process, GP_KIND_dependency, &wait);
}

static uint64_t range_name_of(struct gp_kineto_events *events, object *event)
{
    events->pid = GP_MAX(events->pid, event->numbers[GP_K_PID]);
    return gp_import_range_name(events->import, text_of(event, GP_K_NAME),
                                size_of(event, GP_K_NAME));
}

static uint64_t types_of(struct gp_kineto_events *events, object *event)
{
    char *merged = gp_types_with_options(text_of(event, GP_K_NAME), text_of(event, GP_K_TYPES),
                                         text_of(event, GP_K_VALUES));
    uint64_t types = merged ? gp_import_shapes(events->import, merged, strlen(merged))
                            : gp_import_shapes(events->import, text_of(event, GP_K_TYPES),
                                               size_of(event, GP_K_TYPES));
    free(merged);
    return types;
}

static void take_operator(struct gp_kineto_events *events, object *event)
{
    bool has_sequence = has(event, GP_K_SEQUENCE) && event->numbers[GP_K_SEQUENCE] >= 0;
    struct gp_operator_row row = {
        start_of(event),
        end_of(event),
        thread_of(event),
        .name = range_name_of(events, event),
        gp_import_shapes(events->import, text_of(event, GP_K_SHAPES), size_of(event, GP_K_SHAPES)),
        types_of(events, event),
        has_sequence ? count_of(event, GP_K_SEQUENCE) + 1 : 0};
    gp_import_event(events->process, GP_OPERATOR_RANGE_ROW, &row);
}

/* PyTorch marks its optimizers and collectives as a user would. */
static void take_annotation(struct gp_kineto_events *events, object *event)
{
    const char *name = text_of(event, GP_K_NAME);
    if (after(name, GP_OPTIMIZER_STEP) || after(name, "nccl:")) {
        take_operator(events, event);
        return;
    }
    struct gp_range_row range = {start_of(event), end_of(event), thread_of(event),
                                 .name = range_name_of(events, event)};
    gp_import_event(events->process, GP_NESTED_RANGE, &range);
}

/* `instance` is a class and a number, as in "Linear_0". */
static void take_module(struct gp_kineto_events *events, object *event, const char *instance)
{
    const char *number = strrchr(instance, '_');
    size_t size = strlen(instance), class_size = number ? (size_t)(number - instance) : size;
    struct gp_module_range_row row = {
        start_of(event),
        end_of(event),
        thread_of(event),
        .name = range_name_of(events, event),
        gp_import_text(events->import, GP_OF_RANGE, instance, class_size),
        gp_import_text(events->import, GP_OF_RANGE, instance, size)};
    gp_import_event(events->process, GP_MODULE_RANGE_ROW, &row);
}

/* Named "nn.Module: Linear_0", "<built-in method …>" or "model.py(88): forward". Paths are relative
 * to Python's search path, so PyTorch's own frames cannot be told from the user's later on. */
static void take_python(struct gp_kineto_events *events, object *event)
{
    const char *name = text_of(event, GP_K_NAME), *close = strstr(name, "): ");
    const char *open = close ? memrchr(name, '(', (size_t)(close - name)) : NULL;
    int64_t line;
    events->frames++;
    if (after(name, "nn.Module: ")) {
        take_module(events, event, after(name, "nn.Module: "));
    } else if (open && !after(name, "torch/") &&
               gp_json_scaled(open + 1, (size_t)(close - open - 1), 0, &line)) {
        struct gp_frame_row frame = {
            start_of(event),
            end_of(event),
            thread_of(event),
            gp_import_text(events->import, GP_OF_RANGE, name, (size_t)(open - name)),
            gp_import_text(events->import, GP_OF_RANGE, close + 3, strlen(close + 3)),
            (uint64_t)line & INT32_MAX};
        gp_import_event(events->process, GP_PYTHON_FRAME, &frame);
    }
}

static void take_overhead(struct gp_kineto_events *events, object *event)
{
    struct gp_overhead overhead = {start_of(event), end_of(event), thread_of(event),
                                   gp_overhead_named(text_of(event, GP_K_NAME))};
    gp_import_event(events->process, GP_KIND_overhead, &overhead);
}

/* Tensors come from PyTorch's cache. What it holds of the device's memory is what our recorder
 * would have seen allocated. */
static void take_instant(struct gp_kineto_events *events, object *event)
{
    const char *name = text_of(event, GP_K_NAME);
    if (event->numbers[GP_K_DEVICE_TYPE] != CUDA)
        return;
    if (!strcmp(name, "[OutOfMemory]")) {
        events->failures++;
        events->last_failure_bytes = count_of(event, GP_K_BYTES);
    } else if (!strcmp(name, "[memory]") && has(event, GP_K_RESERVED)) {
        struct gp_memory_level level = {start_of(event), count_of(event, GP_K_DEVICE),
                                        count_of(event, GP_K_RESERVED)};
        gp_import_event(events->process, GP_MEMORY_LEVEL, &level);
    }
}

/* Named as in "thread 4037 (python3)". */
static void take_thread_name(struct gp_kineto_events *events, object *event)
{
    const char *given = after(text_of(event, GP_K_GIVEN_NAME), "thread ");
    const char *open = given ? strchr(given, '(') : NULL, *close = open ? strrchr(open, ')') : NULL;
    if (close && !strcmp(text_of(event, GP_K_NAME), "thread_name"))
        gp_import_state(events->process, GP_KIND_name,
                        &(struct gp_name){GP_THREAD_BY_OS, thread_of(event),
                                          .name = gp_import_label(events->import, open + 1,
                                                                  (size_t)(close - open - 1))});
}

/* Older versions' names follow the present ones. The ranges that PyTorch projects on to the GPU
 * and its arrows say nothing that the calls do not. */
static const struct category {
    const char *name;
    void (*take)(struct gp_kineto_events *events, object *event);
} categories[] = {
    {"cpu_op", take_operator},   {"python_function", take_python},
    {"cuda_runtime", take_call}, {"kernel", take_kernel},
    {"cuda_driver", take_call},  {"gpu_memcpy", take_copy},
    {"gpu_memset", take_fill},   {"user_annotation", take_annotation},
    {"overhead", take_overhead}, {"Operator", take_operator},
    {"Runtime", take_call},      {"Memcpy", take_copy},
    {"Memset", take_fill},       {"cuda_sync", take_sync},
};

static const struct category *category_of(object *event)
{
    for (size_t i = 0; i < GP_COUNT(categories) && !strcmp(text_of(event, GP_K_PHASE), "X"); i++)
        if (!strcasecmp(text_of(event, GP_K_CATEGORY), categories[i].name))
            return &categories[i];
    return NULL;
}

bool gp_kineto_is_known(object *event)
{
    return category_of(event);
}

void gp_kineto_event(struct gp_kineto_events *events, object *event)
{
    const struct category *category = category_of(event);
    const char *phase = text_of(event, GP_K_PHASE);
    events->known += category != NULL;
    if (has(event, GP_K_SERIAL)) {
        uint64_t serial = count_of(event, GP_K_SERIAL);
        events->first_serial = events->serials++ ? GP_MIN(events->first_serial, serial) : serial;
        events->last_serial = GP_MAX(events->last_serial, serial);
    }
    if (category)
        category->take(events, event);
    else if (!strcasecmp(phase, "i"))
        take_instant(events, event);
    else if (!strcmp(phase, "M"))
        take_thread_name(events, event);
}

void gp_kineto_device(struct gp_kineto_events *events, object *from)
{
    const char *name = text_of(from, GP_K_NAME);
    struct gp_device device = {count_of(from, GP_K_DEVICE),
                               gp_import_label(events->import, name, size_of(from, GP_K_NAME)),
                               .major = count_of(from, GP_K_MAJOR),
                               .minor = count_of(from, GP_K_MINOR),
                               .sms = count_of(from, GP_K_SMS),
                               .memory = count_of(from, GP_K_BYTES)};
    /* AMD's GPUs come with numbers that look like NVIDIA's compute capabilities. */
    if (count_of(from, GP_K_WARP) <= 32 && !strstr(name, "AMD") && !strstr(name, "Radeon"))
        gp_architecture_limits(&device);
    if (has(from, GP_K_DEVICE))
        gp_import_state(events->process, GP_KIND_device, &device);
}

void gp_kineto_conclude(const struct gp_kineto_events *events)
{
    struct gp_import_process *process = events->process;
    gp_import_set_pid(process, (uint32_t)(events->caller ? events->caller : events->pid));
    if (!events->of_cuda)
        gp_import_say(process, GP_KIND_notice, "tracing",
                      "the trace has no CUDA activity; torch.profiler needs ProfilerActivity.CUDA, "
                      "and a CUPTI that works.");
    if (events->serials < (events->last_serial - events->first_serial) / 2)
        gp_import_say(process, GP_KIND_notice, "thinned",
                      "most of PyTorch's events have been removed from the file. If kernels were "
                      "removed too, the idle time is overstated.");
    if (events->broken)
        gp_import_say(process, GP_KIND_notice, "broken",
                      "events left out because they are not valid JSON: %s.",
                      GP_NUMBER(events->broken));
    if (events->frames)
        gp_import_say(process, GP_KIND_notice, "stacks",
                      "torch.profiler traced every Python call (with_stack), which slows the host "
                      "and can add idle time.");
    if (events->failures)
        gp_import_say(process, GP_KIND_notice, "memory",
                      "PyTorch ran out of GPU memory %s time%s. The last request was for %s.",
                      GP_NUMBER(events->failures), events->failures == 1 ? "" : "s",
                      GP_SIZE(events->last_failure_bytes));
}
