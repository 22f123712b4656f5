/* The work of matrix products, convolutions and attention. */
#include "analysis/roofline/formula.h"
#include "base/memory.h"

typedef const struct gp_input_tensor tensor;

static struct gp_work multiplied(tensor *main, double flops, double bytes)
{
    /* A complex or integer product has other counts and other peaks. */
    return (struct gp_work){main->arithmetic ? flops : NAN, bytes, main->arithmetic, true};
}

/* [batch..., m, k] by [batch..., k, n], either of which may be a vector. */
static struct gp_work product(const struct gp_operator_call *call)
{
    tensor *a = &call->in[call->formula->first], *b = a + 1;
    double k = gp_size_from_end(a, 1), n = b->rank > 1 ? gp_size_from_end(b, 1) : 1;
    if (!a->rank || !b->rank || gp_size_from_end(b, GP_MIN(b->rank, 2)) != k)
        return GP_UNKNOWN_WORK;
    double outputs = gp_size_from_end(a, 2) * n;
    for (size_t place = 3; place <= GP_MAX(a->rank, b->rank); place++)
        outputs *= fmax(gp_size_from_end(a, place), gp_size_from_end(b, place));
    /* A later input is the result's own tensor. With 8-bit inputs that has 16 bits as a rule. */
    struct gp_operator_call factors = {.in = call->in, .count = call->formula->first + 2};
    return multiplied(a, 2 * outputs * k, gp_input_bytes(&factors) + outputs * fmax(a->width, 2));
}

/* The rows of [m, k] are shared out among the matrices of [groups, k, n], as among a layer's
 * experts. A weight's gradient is the other way round: [m, k] by [k, n] gives a matrix for each
 * group of k. */
static struct gp_work grouped_product(const struct gp_operator_call *call)
{
    tensor *a = call->in, *b = a + 1, *offsets = b + 1;
    if (a->rank != 2 || b->rank < 2 || gp_size_from_end(b, 2) != a->sizes[1])
        return GP_UNKNOWN_WORK;
    double outputs = a->sizes[0] * gp_size_from_end(b, 1);
    return multiplied(a, 2 * outputs * a->sizes[1],
                      gp_tensor_bytes(a) + gp_tensor_bytes(b) +
                          outputs * a->width * (b->rank == 2 ? offsets->elements : 1));
}

static double positions(tensor *image)
{
    return image->elements / image->sizes[1];
}

static bool are_images(tensor *a, tensor *b)
{
    return a->rank > 2 && a->rank == b->rank && a->elements > 0 && b->elements > 0;
}

static struct gp_work convolution(const struct gp_operator_call *call)
{
    tensor *input = call->in, *weight = input + 1, *output = call->output;
    if (!are_images(input, weight))
        return multiplied(input, NAN, NAN);
    double applied =
        input->sizes[0] * gp_window_positions(call, weight->sizes + 2, input->rank - 2);
    if (isnan(applied) && output && are_images(input, output))
        applied = positions(output);
    return multiplied(input, 2 * applied * weight->elements,
                      gp_input_bytes(call) + applied * weight->sizes[0] * input->width);
}

static struct gp_work transposed_convolution(const struct gp_operator_call *call)
{
    tensor *input = call->in, *weight = input + 1;
    return are_images(input, weight)
               ? multiplied(input, 2 * positions(input) * weight->elements, NAN)
               : GP_UNKNOWN_WORK;
}

/* A weight's first size is the output's channels, or the input's if it is transposed. A mask says
 * which of the two gradients are wanted, and each reads the other's tensor. */
static struct gp_work convolution_backward(const struct gp_operator_call *call)
{
    tensor *gradient = call->in, *input = gradient + 1, *weight = gradient + 2;
    tensor *mask = &call->in[call->formula->flag];
    if (!are_images(gradient, input) || !are_images(input, weight))
        return GP_UNKNOWN_WORK;
    double applied = gradient->sizes[1] == input->sizes[1]
                         ? fmin(positions(gradient), positions(input))
                         : positions(weight->sizes[0] == gradient->sizes[1] ? gradient : input);
    double wanted = mask->option_count ? (mask->options[0] > 0) + (mask->options[1] > 0) : 2;
    struct gp_work work = multiplied(
        input, 2 * wanted * applied * weight->elements,
        gp_tensor_bytes(gradient) + wanted * (gp_tensor_bytes(input) + gp_tensor_bytes(weight)));
    work.at_most = !mask->option_count;
    work.two_products = wanted > 1;
    return work;
}

/* The backward pass has the scores to compute again, and four products for the gradients. A causal
 * mask leaves the lower triangle. With more keys than queries, that depends on its alignment. */
static struct gp_work attention(const struct gp_operator_call *call, size_t sequence_place)
{
    tensor *query = &call->in[call->formula->first], *key = query + 1, *value = query + 2;
    tensor *causal = &call->in[call->formula->flag];
    if (query->rank != 4 || key->rank != 4 || value->rank != 4 || !(query->elements > 0))
        return GP_UNKNOWN_WORK;
    bool backward = call->formula->first;
    double head = query->sizes[3], value_head = value->sizes[3], rows = query->elements / head;
    double keys = gp_size_from_end(key, sequence_place);
    bool triangle = causal->options[0] > 0 && gp_size_from_end(query, sequence_place) == keys;
    double scores = rows * (triangle ? (keys + 1) / 2 : keys);
    double moved = gp_tensor_bytes(query) + gp_tensor_bytes(key) + gp_tensor_bytes(value) +
                   rows * value_head * query->width;
    struct gp_work work =
        multiplied(query, 2 * scores * (backward ? 3 * head + 2 * value_head : head + value_head),
                   backward ? 2 * moved : moved);
    work.at_most = !causal->option_count || (causal->options[0] > 0 && !triangle);
    return work;
}

static struct gp_work attention_by_head(const struct gp_operator_call *call)
{
    return attention(call, 2);
}

/* [batch, sequence, heads, size]. Packed sequences come with their offsets, as an "int" tensor. */
static struct gp_work attention_by_token(const struct gp_operator_call *call)
{
    for (size_t i = 0; i < call->count; i++)
        if (call->in[i].rank == 1 && call->in[i].width == 4 && !call->in[i].arithmetic)
            return GP_UNKNOWN_WORK;
    return attention(call, 3);
}

const struct gp_formula gp_product_formulas[] = {
    {product, " mm bmm mv dot matmul _scaled_mm "},
    {product, " addmm baddbmm addmv _addmm_activation ", .first = 1},
    {grouped_product, " _grouped_mm "},
    {convolution, " cudnn_convolution ", .stride = 3, .padding = 2, .dilation = 4, true},
    {convolution, " cudnn_convolution_relu ", .stride = 3, .padding = 4, .dilation = 5},
    {convolution, " cudnn_convolution_add_relu ", .stride = 5, .padding = 6, .dilation = 7},
    {convolution, " _conv_depthwise2d conv_depthwise3d ", .stride = 4, .padding = 5, .dilation = 6,
     true},
    {transposed_convolution, " cudnn_convolution_transpose "},
    {convolution_backward, " convolution_backward ", .flag = 10},
    {attention_by_head, " _scaled_dot_product_flash_attention ", .flag = 4},
    {attention_by_head,
     " _scaled_dot_product_efficient_attention _scaled_dot_product_cudnn_attention ", .flag = 6},
    {attention_by_head, " _cudnn_attention_forward ", .flag = 10},
    {attention_by_head,
     " _scaled_dot_product_flash_attention_backward "
     "_scaled_dot_product_efficient_attention_backward ",
     .first = 1, .flag = 11},
    {attention_by_head, " _cudnn_attention_backward _scaled_dot_product_cudnn_attention_backward ",
     .first = 1, .flag = 14},
    {attention_by_token, " _flash_attention_forward ", .flag = 8},
    {attention_by_token, " _efficient_attention_forward ", .flag = 9},
    {attention_by_token, " _flash_attention_backward ", .first = 1, .flag = 11},
    {attention_by_token, " _efficient_attention_backward ", .first = 1, .flag = 14},
    {0},
};
