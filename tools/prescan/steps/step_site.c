/* The loop lies in the innermost function that nearly all of its stacks pass through. The line is
 * the one there that most of them share. */
#include "prescan/steps/step_site.h"

enum { MOST_FRAMES = 256 };

static uint64_t caller_of(const struct gp_kernel_sequence *sequence, uint64_t frame)
{
    return ((const struct gp_site *)gp_catalog_get(sequence->catalog, GP_KIND_site, frame))->caller;
}

struct frame_votes {
    uint32_t stacks;
    uint64_t busiest_callee;
};

struct gp_stack gp_step_site(const struct gp_kernel_sequence *sequence, struct gp_slice block,
                             uint8_t loop)
{
    GP_LIST(struct frame_votes) votes = {0}; /* by frame; 0 calls the outermost ones */
    struct gp_stack site = {0};
    GP_EACH (stack, sequence->stacks) {
        const struct gp_sequenced *kernel = &block.items[stack->position];
        if (kernel->loop != loop || kernel->hints & GP_HINT_BACKWARD)
            continue;
        site.native = site.native ? site.native : stack->native;
        uint64_t frame = stack->python;
        for (int depth = 0; frame && depth < MOST_FRAMES; depth++) {
            uint64_t caller = caller_of(sequence, frame);
            uint32_t own = ++GP_AT(votes, frame)->stacks;
            uint64_t rival = GP_AT(votes, caller)->busiest_callee;
            if (!rival || own > votes.items[rival].stacks)
                votes.items[caller].busiest_callee = frame;
            frame = caller;
        }
    }
    /* A stack that was cut short has another outermost frame, and has no say. */
    uint32_t stacks = votes.count ? votes.items[votes.items->busiest_callee].stacks : 0;
    for (int depth = 0; stacks && depth < MOST_FRAMES; depth++) {
        uint64_t callee = votes.items[site.python].busiest_callee;
        site.python = callee ? callee : site.python;
        if (!callee || votes.items[callee].stacks * 10 < stacks * 9)
            break;
    }
    free(votes.items);
    return site;
}
