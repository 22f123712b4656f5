#include "model/attribution/operators.h"

#include "base/text.h"
#include "input/range_names.h"
#include "model/attribution/labels.h"
#include "model/call_sites.h"
#include "model/host/threads.h"

enum { FORWARD_SLOTS = 1 << 17, MAX_OPEN = 256, MAX_UNPLACED = 256, MAX_FRAMES = 256 };

enum role { UNSEEN, PLAIN, ATEN, BACKWARD, ACCUMULATES, OPTIMIZER, ANNOTATION, BOOKKEEPING };
enum optimizer_frame { NOT_SEARCHED, NO_OPTIMIZER, IN_OPTIMIZER, CALLED_BY_OPTIMIZER };

struct gp_forward_call {
    uint64_t sequence;
    const struct gp_node *place;  /* NULL if it is not known */
    const struct gp_node *origin; /* of the backward function that made this call, if one did */
    uint32_t tid, outermost;
    bool is_done;   /* its backward function has run */
    bool is_shared; /* each thread counts by itself, and two of them have this number in use */
};

#define FORWARD_BYTES (sizeof(struct gp_forward_call) * FORWARD_SLOTS * 2)

static enum role role_of(const struct gp_tracker *tracker, struct gp_operators *operators,
                         uint64_t name)
{
    uint8_t *role = GP_AT(operators->roles, name);
    if (*role)
        return *role;
    const char *text = gp_text(tracker->job, name);
    return *role = gp_text_ends(text, "::AccumulateGrad")                        ? ACCUMULATES
                   : gp_range_author_of("", text) == GP_AUTOGRAD_RANGE           ? BACKWARD
                   : gp_text_starts(text, GP_OPTIMIZER_STEP)                     ? OPTIMIZER
                   : !strcmp(text, "record_param_comms")                         ? BOOKKEEPING
                   : gp_text_starts(text, "aten::")                              ? ATEN
                   : gp_text_matches("@(Optimizer.|ProfilerStep)*", text, false) ? ANNOTATION
                                                                                 : PLAIN;
}

/* A backward pass makes forward calls too, as when it recomputes activations. Its thread counts by
 * itself, so those are kept apart. */
static struct gp_forward_call *slot_of(struct gp_operators *operators, uint64_t sequence,
                                       bool in_backward)
{
    if (!operators->forward_calls)
        operators->forward_calls = gp_reserve(FORWARD_BYTES);
    return &operators->forward_calls[sequence % FORWARD_SLOTS * 2 + in_backward];
}

/* The number of the outermost of ATen's operators that are open, or 0. One line has called that,
 * and so all those inside it. */
static uint32_t outermost_of(const struct gp_operators *operators,
                             const struct gp_thread_operators *own)
{
    GP_EACH (open, own->open)
        if (operators->roles.items[open->record.name] == ATEN)
            return open->number;
    return 0;
}

/* Operators that need no gradient carry the next one's number, so the last with a number owns it.
 */
static void begin_forward(struct gp_operators *operators, struct gp_thread_tracker *thread,
                          const struct gp_open_operator *open)
{
    struct gp_thread_operators *own = &thread->operators;
    uint64_t sequence = open->record.sequence;
    struct gp_forward_call *call = slot_of(operators, sequence, open->is_backward);
    bool is_shared = call->sequence == sequence && !call->is_done &&
                     (call->is_shared || call->tid != thread->thread.tid);
    *call = (struct gp_forward_call){sequence,
                                     NULL,
                                     open->forward,
                                     thread->thread.tid,
                                     outermost_of(operators, own),
                                     .is_shared = is_shared};
    if (call->outermost && call->outermost == operators->placed_outermost)
        call->place = own->latest;
    else if (own->unplaced.count < MAX_UNPLACED)
        *GP_ADD(own->unplaced) = sequence * 2 + open->is_backward;
}

/* A pass inside another is of recomputed activations. Any other is of the forward pass, or else of
 * a gradient that is itself differentiated. Calls for such a gradient have no Python stack. */
static void begin_backward(struct gp_operators *operators, struct gp_thread_operators *own,
                           struct gp_open_operator *open, bool is_nested)
{
    uint64_t sequence = open->record.sequence;
    struct gp_forward_call *call = slot_of(operators, sequence, is_nested),
                           *second = slot_of(operators, sequence, true);
    bool found = call->sequence == sequence;
    const struct gp_node *place = found && !call->is_shared ? call->place : NULL;
    if (!is_nested && second->sequence == sequence && !second->is_done && !second->place) {
        bool is_ambiguous = found && !call->is_done;
        place = is_ambiguous ? NULL : second->origin;
        found = !is_ambiguous;
        call = second;
    }
    call->is_done |= found;
    own->producer = open->forward = place;
    open->lacks_forward = !found;
    /* After the function, the engine adds up the gradients that it made. */
    struct gp_open_operator *engine =
        own->open.count ? &own->open.items[own->open.count - 1] : NULL;
    if (engine && engine->is_backward && !engine->record.sequence) {
        engine->forward = place;
        engine->lacks_forward = !found;
    }
}

/* Whether a backward function that begins now lies in another one's call of the engine. */
static bool is_nested_pass(const struct gp_thread_operators *own, uint64_t sequence)
{
    GP_EACH (open, own->open)
        if (open->is_backward && open->record.sequence && open->record.sequence != sequence)
            return true;
    return false;
}

/* Autograd's engine names the function that it runs, but only that has the sequence number. A
 * custom function may have any name. */
static bool is_evaluated_by(const struct gp_tracker *tracker, const struct gp_operator *function,
                            const struct gp_operator *outer)
{
    const char *name = gp_text(tracker->job, outer->name);
    return gp_text_starts(name, "autograd::engine::") &&
           gp_text_ends(name, gp_text(tracker->job, function->name));
}

void gp_operators_take(struct gp_tracker *tracker, struct gp_operators *operators,
                       const struct gp_operator *record)
{
    struct gp_thread_tracker *thread = gp_threads_get(tracker, record->thread);
    struct gp_thread_operators *own = &thread->operators;
    while (own->open.count && own->open.items[own->open.count - 1].record.depth >= record->depth)
        own->open.count--;
    if (!record->name || own->open.count == MAX_OPEN)
        return;
    struct gp_open_operator open = {0};
    if (own->open.count)
        open = own->open.items[own->open.count - 1];
    bool repeats_outer = open.is_backward && open.record.sequence == record->sequence;
    enum role role = role_of(tracker, operators, record->name);
    /* It lies inside every collective, whose own name says more. */
    if (role == BOOKKEEPING && open.number)
        return;
    if (role == PLAIN && open.is_backward && is_evaluated_by(tracker, record, &open.record))
        role = BACKWARD;
    open.record = *record;
    open.number = role == OPTIMIZER || role == ANNOTATION ? 0 : ++operators->count;
    open.is_optimizer |= role == OPTIMIZER;
    open.is_backward |= role == BACKWARD || role == ACCUMULATES;
    /* Autograd adds a gradient to its parameter straight after the function that made it. */
    if (role == ACCUMULATES)
        open.forward = own->producer;
    else if (role == BACKWARD && record->sequence && !repeats_outer)
        begin_backward(operators, own, &open, is_nested_pass(own, record->sequence));
    *GP_ADD(own->open) = open;
    if (role != ACCUMULATES && role != BACKWARD && record->sequence && !repeats_outer)
        begin_forward(operators, thread, &open);
}

static void set_place(struct gp_forward_call *call, const struct gp_thread_tracker *thread,
                      uint64_t sequence, const struct gp_node *place)
{
    if (call->sequence == sequence && call->tid == thread->thread.tid && !call->place)
        call->place = place;
}

/* A view that has no stack gets what the launches on both sides of it have in common. */
const struct gp_node *gp_operators_place(struct gp_tracker *tracker, struct gp_operators *operators,
                                         struct gp_thread_tracker *thread,
                                         const struct gp_node *place)
{
    struct gp_thread_operators *own = &thread->operators;
    const struct gp_node *forward =
        own->open.count ? own->open.items[own->open.count - 1].forward : NULL;
    if (place && forward)
        place = gp_label_within(tracker, place, forward);
    uint32_t outermost = operators->placed_outermost = outermost_of(operators, own);
    GP_EACH (open, own->open)
        if (open->record.sequence && place && operators->roles.items[open->record.name] != BACKWARD)
            set_place(slot_of(operators, open->record.sequence, open->is_backward), thread,
                      open->record.sequence, place);
    const struct gp_node *between = own->unplaced.count && own->latest && place
                                        ? gp_label_between(tracker, own->latest, place)
                                        : NULL;
    GP_EACH (each, own->unplaced) {
        struct gp_forward_call *call = slot_of(operators, *each / 2, *each % 2);
        set_place(call, thread, *each / 2,
                  outermost && call->outermost == outermost ? place : between);
    }
    own->unplaced.count = 0;
    return own->latest = place;
}

/* An optimizer may call the whole forward pass in a closure, as Lightning has it do. PyTorch wraps
 * the step of one that is not its own. */
static enum optimizer_frame optimizer_frame_of(const struct gp_tracker *tracker,
                                               struct gp_operators *operators, uint64_t id)
{
    uint8_t *known = GP_AT(operators->optimizer_frames, id);
    if (*known)
        return *known;
    bool left_torch = false, in_closure = false;
    GP_EACH_FRAME (frame, tracker->job->catalog, id, MAX_FRAMES) {
        const char *file = gp_text(tracker->job, frame->file);
        if (strstr(file, "/torch/optim/")) {
            bool is_custom_step = gp_text_ends(file, "/optimizer.py") && !in_closure;
            return *known = left_torch && !is_custom_step ? CALLED_BY_OPTIMIZER : IN_OPTIMIZER;
        }
        in_closure |= strstr(gp_text(tracker->job, frame->function), "closure") != NULL;
        left_torch |= !gp_is_file_of_pytorch(file) && !strstr(file, "optim");
    }
    return *known = NO_OPTIMIZER;
}

static enum gp_pass pass_of(const struct gp_tracker *tracker, struct gp_operators *operators,
                            const struct gp_thread_operators *own,
                            const struct gp_label_parts *parts)
{
    const struct gp_open_operator *inner =
        own->open.count ? &own->open.items[own->open.count - 1] : NULL;
    if (inner && inner->is_backward)
        return GP_BACKWARD_PASS;
    if (parts->module)
        return GP_FORWARD_PASS;
    enum optimizer_frame frame = optimizer_frame_of(tracker, operators, parts->python);
    if (frame == IN_OPTIMIZER)
        return GP_OPTIMIZER_PASS;
    bool has_sequence = false;
    GP_EACH (open, own->open)
        has_sequence |= open->record.sequence != 0;
    if (inner && inner->is_optimizer && frame == NO_OPTIMIZER)
        return GP_OPTIMIZER_PASS;
    return has_sequence ? GP_FORWARD_PASS : GP_OTHER_PASS;
}

struct gp_launch_label gp_operators_label(struct gp_tracker *tracker,
                                          struct gp_operators *operators,
                                          struct gp_thread_tracker *thread,
                                          const struct gp_node *place)
{
    const struct gp_thread_operators *own = &thread->operators;
    const struct gp_open_operator inner =
        own->open.count ? own->open.items[own->open.count - 1] : (struct gp_open_operator){0};
    place = gp_operators_place(tracker, operators, thread, place);
    /* A backward pass calls modules itself to recompute activations. */
    bool recomputes = place && place->module;
    struct gp_label_parts parts =
        gp_label_parts_of(inner.forward && !recomputes ? inner.forward : place);
    /* If those are all PyTorch's own, this thread's stack has no line of the user's. */
    if (recomputes && !parts.site && inner.forward) {
        parts.site = inner.forward->site;
        parts.python = inner.forward->python;
    }
    if (inner.number)
        parts.use =
            (struct gp_operator_use){(uint32_t)inner.record.name, (uint32_t)inner.record.shapes,
                                     (uint32_t)inner.record.types};
    parts.use.pass = (uint16_t)pass_of(tracker, operators, own, &parts);
    parts.use.recomputed = recomputes && inner.is_backward;
    const struct gp_node *node = gp_label_node(tracker, parts);
    return (struct gp_launch_label){node, inner.number,
                                    inner.lacks_forward && !recomputes ? GP_LACKS_FORWARD_CALL
                                    : gp_label_lacks_path(node)        ? GP_LACKS_MODULE_PATH
                                                                       : GP_LACKS_NOTHING};
}

void gp_operators_free(struct gp_operators *operators)
{
    gp_unreserve(operators->forward_calls, FORWARD_BYTES);
    free(operators->roles.items);
    free(operators->optimizer_frames.items);
}
