#include "prescan/loops/kernel_sequence.h"

enum { LAUNCH_SLOTS = 1 << 15, MOST_STACKS = 8192, MOST_FRAMES = 256 };
enum { MATRIX_NAME, ATTENTION_NAME, FIRST_NAME };

/* A download may be a checkpoint from these sizes on: in code that is named for saving, and
 * anywhere that a write follows it. */
enum { LEAST_SAVED_BYTES = 1 << 12, LEAST_WRITTEN_BYTES = 1 << 20 };

/* What a kernel's stacks say of its other launches too, if they all agree. */
enum {
    LASTING_HINTS = GP_HINT_IN_MODULE | GP_HINT_OUT_OF_MODULE | GP_HINT_UPDATE | GP_SAYS_GENERATE
};

struct launch {
    uint32_t correlation, thread, marks, native, python;
    gp_hints hints;
};

struct known_hints {
    gp_hints hints;
    bool known;
    uint16_t name;
};

struct gp_sequence_state {
    struct launch *launches;                  /* by the low bits of the correlation id */
    GP_LIST(struct known_hints) names, sites; /* by the catalog's ids */
    struct gp_lane *lane;                     /* the latest */
    uint64_t kernels_end, copies_end, paused_until;
    bool has_python;

    /* Since the latest kernel. */
    gp_hints since;
    uint64_t downloaded;
    bool says_save;
};

void gp_kernel_sequence_begin(struct gp_kernel_sequence *sequence, const struct gp_job *job)
{
    *sequence = (struct gp_kernel_sequence){job->catalog, job->hints, .name_count = FIRST_NAME,
                                            .state = GP_NEW(struct gp_sequence_state)};
    sequence->state->launches = gp_allocate(LAUNCH_SLOTS, sizeof(struct launch));
}

void gp_kernel_sequence_free(struct gp_kernel_sequence *sequence)
{
    struct gp_sequence_state *state = sequence->state;
    free(state->launches);
    free(state->names.items);
    free(state->sites.items);
    free(state);
    for (size_t i = 0; i < sequence->lane_count; i++)
        free(sequence->lanes[i].variant_of_shape.items);
    free(sequence->kernels.items);
    free(sequence->variants.items);
    free(sequence->stacks.items);
}

static struct launch *claim_launch(struct gp_sequence_state *state, uint64_t correlation)
{
    struct launch *launch = &state->launches[correlation % LAUNCH_SLOTS];
    if (launch->correlation != (uint32_t)correlation)
        *launch = (struct launch){(uint32_t)correlation};
    return launch;
}

static const struct launch *find_launch(const struct gp_sequence_state *state, uint64_t correlation)
{
    static const struct launch unknown;
    const struct launch *launch = &state->launches[correlation % LAUNCH_SLOTS];
    return launch->correlation == (uint32_t)correlation ? launch : &unknown;
}

void gp_kernel_sequence_call(struct gp_kernel_sequence *sequence, const struct gp_call *call,
                             gp_hints in_ranges, uint32_t marks)
{
    struct launch *launch = claim_launch(sequence->state, call->correlation);
    launch->thread = (uint32_t)call->thread;
    launch->marks = marks;
    launch->hints |= in_ranges;
}

static gp_hints hints_of_stack(struct gp_kernel_sequence *sequence, uint64_t id)
{
    gp_hints hints = 0;
    for (int depth = 0; id && depth < MOST_FRAMES; depth++) {
        const struct gp_site *frame = gp_catalog_get(sequence->catalog, GP_KIND_site, id);
        struct known_hints *site = GP_AT(sequence->state->sites, id);
        if (!site->known)
            *site = (struct known_hints){gp_hints_of_frame(sequence->hints, id), true};
        /* An optimizer may call the whole forward pass, as Lightning has it do. */
        hints |= depth ? site->hints & ~(gp_hints)GP_HINT_UPDATE : site->hints;
        id = frame->caller;
    }
    return hints;
}

void gp_kernel_sequence_stack(struct gp_kernel_sequence *sequence, const struct gp_stack *stack)
{
    if (!stack->name || (!stack->native && !stack->python))
        return;
    struct launch *launch = claim_launch(sequence->state, stack->correlation);
    /* A stack with no Python tells something only where others have it. */
    sequence->state->has_python |= stack->python != 0;
    gp_hints hints = stack->python                 ? hints_of_stack(sequence, stack->python)
                     : sequence->state->has_python ? hints_of_stack(sequence, stack->native)
                                                   : 0;
    if (stack->python && !(hints & GP_HINT_IN_MODULE))
        hints |= GP_HINT_OUT_OF_MODULE;
    launch->hints |= hints | GP_HINT_HAS_STACK;
    launch->native = (uint32_t)stack->native;
    launch->python = (uint32_t)stack->python;
}

void gp_kernel_sequence_copy(struct gp_kernel_sequence *sequence, const struct gp_copy *copy)
{
    struct gp_sequence_state *state = sequence->state;
    if (!sequence->first_operation)
        sequence->first_operation = copy->start;
    state->copies_end = GP_MAX(state->copies_end, copy->end);
    if (copy->direction == GP_UPLOAD)
        state->since |= GP_AFTER_UPLOAD;
    if (copy->direction != GP_DOWNLOAD)
        return;
    state->downloaded += copy->bytes;
    state->since |= GP_AFTER_DOWNLOAD;
    state->says_save |= (find_launch(state, copy->correlation)->hints & GP_SAYS_SAVE) != 0;
    if (state->says_save && state->downloaded >= LEAST_SAVED_BYTES)
        state->since |= GP_AFTER_SAVE;
}

void gp_kernel_sequence_thread_state(struct gp_kernel_sequence *sequence,
                                     const struct gp_thread_state *state)
{
    if (sequence->state->downloaded >= LEAST_WRITTEN_BYTES &&
        !strcmp(gp_catalog_raw_text(sequence->catalog, state->state), "write"))
        sequence->state->since |= GP_AFTER_SAVE;
}

void gp_kernel_sequence_pause(struct gp_kernel_sequence *sequence, const struct gp_pause *pause)
{
    sequence->state->paused_until = pause->end;
}

/* Those past the limit share the last. */
static struct gp_lane *lane_of(struct gp_kernel_sequence *sequence, uint64_t thread,
                               uint64_t device)
{
    struct gp_lane *lane = sequence->state->lane, *end = sequence->lanes + sequence->lane_count;
    if (lane && (lane->thread == thread || !thread) && lane->device == device)
        return lane;
    for (lane = sequence->lanes; lane < end; lane++)
        if (lane->thread == thread && lane->device == device)
            return sequence->state->lane = lane;
    if (sequence->lane_count < GP_LANES)
        sequence->lanes[sequence->lane_count++] = (struct gp_lane){thread, device};
    return sequence->state->lane = &sequence->lanes[sequence->lane_count - 1];
}

/* Returns whether the kernel's name is new. */
static bool add_variant(struct gp_kernel_sequence *sequence, const struct gp_lane *lane,
                        uint64_t text)
{
    struct known_hints *name = GP_AT(sequence->state->names, text);
    bool is_new = !name->known;
    if (is_new) {
        gp_hints hints = gp_hints_of_kernel(sequence->hints, text);
        sequence->name_count += sequence->name_count <= UINT16_MAX;
        *name = (struct known_hints){hints, true,
                                     (uint16_t)(hints & GP_HINT_BACKWARD ? sequence->name_count - 1
                                                : hints & GP_HINT_MATRIX ? MATRIX_NAME
                                                : hints & GP_HINT_ATTENTION
                                                    ? ATTENTION_NAME
                                                    : sequence->name_count - 1)};
    }
    *GP_ADD(sequence->variants) = (struct gp_variant){
        text, name->hints, .lane = (uint8_t)(lane - sequence->lanes), name->name};
    return is_new;
}

static void note_stack(struct gp_kernel_sequence *sequence, struct gp_variant *variant,
                       const struct launch *launch)
{
    variant->in_every_stack =
        launch->hints & (variant->has_stack ? variant->in_every_stack : LASTING_HINTS);
    variant->has_stack = true;
    const struct gp_sequenced_stack *last =
        sequence->stacks.count ? &sequence->stacks.items[sequence->stacks.count - 1] : NULL;
    if (sequence->stacks.count < MOST_STACKS &&
        (!last || last->native != launch->native || last->python != launch->python))
        *GP_ADD(sequence->stacks) =
            (struct gp_sequenced_stack){sequence->kernels.count, launch->native, launch->python};
}

uint32_t gp_kernel_sequence_kernel(struct gp_kernel_sequence *sequence,
                                   const struct gp_kernel *kernel, const struct gp_shape *shape,
                                   uint64_t device)
{
    struct gp_sequence_state *state = sequence->state;
    const struct launch *launch = find_launch(state, kernel->correlation);
    struct gp_lane *lane = lane_of(sequence, launch->thread, device);
    gp_hints hints = launch->hints | state->since;
    uint32_t *number = GP_AT(lane->variant_of_shape, kernel->shape);
    if (!*number) {
        hints |= add_variant(sequence, lane, shape->name) ? GP_HINT_FIRST_USE : 0;
        *number = (uint32_t)sequence->variants.count;
    }
    struct gp_variant *variant = &sequence->variants.items[*number - 1];
    if (hints & GP_HINT_HAS_STACK)
        note_stack(sequence, variant, launch);
    if (state->paused_until && kernel->start >= state->paused_until) {
        hints |= GP_AFTER_PAUSE;
        state->paused_until = 0;
    }
    if (!sequence->first_operation)
        sequence->first_operation = kernel->start;
    hints |= variant->hints;
    lane->kernels++;
    lane->goes_backward |= (hints & GP_HINT_BACKWARD) != 0;
    *GP_ADD(sequence->kernels) = (struct gp_sequenced){
        kernel->start,
        state->kernels_end ? GP_MIN(state->kernels_end, kernel->start) : sequence->first_operation,
        (uint32_t)GP_MIN(kernel->end - kernel->start, UINT32_MAX),
        hints,
        *number - 1,
        variant->name};
    state->kernels_end = GP_MAX(state->kernels_end, kernel->end);
    state->since = 0;
    state->downloaded = 0;
    state->says_save = false;
    return launch->marks;
}

/* PyTorch runs a backward pass on a thread of its own, and so all that it launches is backward. */
static void find_backward_lanes(struct gp_kernel_sequence *sequence)
{
    uint64_t forward = 0, backward = 0;
    for (size_t i = 0; i < sequence->lane_count; i++)
        *(sequence->lanes[i].goes_backward ? &backward : &forward) += sequence->lanes[i].kernels;
    sequence->has_backward_lane = backward && forward >= backward / 8 + 1;
}

static void mark_ends_of_updates(struct gp_slice block)
{
    struct gp_sequenced *update = NULL;
    bool after_backward = false;
    GP_EACH (kernel, block) {
        gp_hints hints = kernel->hints;
        if (hints & GP_HINT_UPDATE && !(hints & GP_HINT_BACKWARD)) {
            update = after_backward ? kernel : NULL;
        } else if (update && hints & (GP_HINT_MATRIX | GP_HINT_EMBEDDING | GP_HINT_BACKWARD)) {
            update->hints |= GP_HINT_ENDS_UPDATE;
            update = NULL;
            after_backward = false;
        }
        after_backward |= (hints & GP_HINT_BACKWARD) != 0;
    }
    if (update)
        update->hints |= GP_HINT_ENDS_UPDATE;
}

struct gp_slice gp_kernel_sequence_block(struct gp_kernel_sequence *sequence)
{
    const struct gp_sequence_state *state = sequence->state;
    *GP_ADD(sequence->kernels) = (struct gp_sequenced){
        GP_MAX(state->kernels_end, state->copies_end), state->kernels_end, .hints = state->since};
    struct gp_slice block = {sequence->kernels.items, --sequence->kernels.count};
    find_backward_lanes(sequence);
    GP_EACH (kernel, block) {
        const struct gp_variant *variant = &sequence->variants.items[kernel->variant];
        kernel->hints = (kernel->hints & ~(gp_hints)GP_HINT_ENDS_UPDATE) | variant->in_every_stack;
        if (sequence->has_backward_lane && sequence->lanes[variant->lane].goes_backward)
            kernel->hints |= GP_HINT_BACKWARD;
        kernel->loop = 0;
        kernel->begins = false;
    }
    mark_ends_of_updates(block);
    return block;
}

void gp_kernel_sequence_drop(struct gp_kernel_sequence *sequence, size_t count)
{
    GP_DROP_FIRST(sequence->kernels, count);
    size_t kept = 0;
    GP_EACH (stack, sequence->stacks) {
        if (stack->position < count)
            continue;
        stack->position -= count;
        sequence->stacks.items[kept++] = *stack;
    }
    sequence->stacks.count = kept;
}
