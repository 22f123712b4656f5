#include "model/tensors/kinds.h"

#include "base/text.h"

enum { MAX_DEPTH = 256 };

/* The innermost frame that fits one of these decides, since an optimizer may call the model. */
static const struct sign {
    const char *file, *function;
    enum gp_tensor_kind kind;
} signs[] = {
    {"*/nn/parallel/distributed.py", "@(_ddp_init_helper|_pre_forward)", GP_GRADIENTS},
    {"*", "@(_wrapped_call_impl|forward|*closure*|training_step)", GP_ACTIVATIONS},
    {"*/torch/@(nn/functional.py|_functorch/*)", "*", GP_ACTIVATIONS},
    {"*/optim?(izer|izers)@(/*|.py)", "*", GP_OPTIMIZER_STATE},
    {"*", "@(from_pretrained|load_state_dict)", GP_WEIGHTS},
    {"*/@(core_model_loading.py|safetensors/torch.py|torch/nn/parameter.py)", "*", GP_WEIGHTS},
};

static const struct sign *first_sign(const struct gp_job *job, uint64_t id, bool *makes_state)
{
    GP_EACH_FRAME (frame, job->catalog, id, MAX_DEPTH) {
        const char *function = gp_text(job, frame->function);
        *makes_state |= !strcmp(function, "_init_group");
        for (const struct sign *sign = signs; sign < signs + GP_COUNT(signs); sign++)
            if (gp_text_matches(sign->function, function, false) &&
                gp_text_matches(sign->file, gp_text(job, frame->file), false))
                return sign;
    }
    return NULL;
}

enum gp_tensor_kind gp_tensor_kind_of(const struct gp_job *job, const struct gp_tensors *record)
{
    bool makes_state = false;
    const struct sign *sign = first_sign(job, record->python, &makes_state);
    /* What an optimizer allocates anew in each step is its working memory. */
    if (sign && sign->kind == GP_OPTIMIZER_STATE)
        return makes_state || !record->recurs ? GP_OPTIMIZER_STATE : GP_OTHER_TENSORS;
    /* A backward pass calls a module only to compute its activations again. */
    if (record->backward)
        return record->modules ? GP_ACTIVATIONS : GP_GRADIENTS;
    /* A module that is not being called is being constructed or moved. */
    return sign ? sign->kind : record->modules ? GP_WEIGHTS : GP_OTHER_TENSORS;
}
