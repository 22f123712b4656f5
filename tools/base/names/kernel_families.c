#include "base/names/kernel_families.h"

#include "base/memory.h"
#include "base/names/communication_kernels.h"
#include "base/names/name_words.h"
#include "base/names/names.h"

const char *const gp_family_names[] = {
    "other",       "matrix product", "convolution", "attention", "normalisation",
    "elementwise", "cast or copy",   "reduction",   "optimizer", "communication"};

/* The patterns are those of base/names/name_words.h. */
struct rule {
    enum gp_family family;
    const char *function; /* the name before its template arguments, with its namespaces */
    const char *anywhere; /* if set, this must match too, and may do so in the template arguments */
};

/* These run whatever their template arguments say. */
#define CUTLASS " cutlass |^ kernel $| device kernel $| xmma | cudnn "
#define ATEN_LOOP " elementwise kernel "
#define MULTI_TENSOR " multi tensor apply "
#define INDUCTOR_REDUCTION "^ triton red |^ triton per "

#define ATTENTION                                                                            \
    " attention | attn | fmha | sdpa | flash fwd | flash bwd | flash fprop | flash bprop | " \
    "flash mla | mha "
#define CONVOLUTION " conv | convolution | convolve | fprop | dgrad | wgrad | winograd | scudnn "
#define PRODUCT \
    " gemm | sgemm | dgemm | hgemm | cgemm | zgemm | igemm | gemmk | gemv| matmul | mat mul "
#define NORMALISATION                                                                       \
    " layer norm | layernorm | rms norm | rmsnorm | batch norm | batchnorm | group norm | " \
    "groupnorm | instance norm | weight norm | softmax | soft max "

/* The first rule that matches decides. */
static const struct rule rules[] = {
    /* torch.compile lists the operators that a kernel came from, after the kind of its loop. */
    {GP_FAMILY_CAST_OR_COPY, "^ triton poi fused to copy $|^ triton poi fused clone $|"
                             "^ triton poi fused copy $|^ triton poi fused cat $"},
    {GP_FAMILY_ELEMENTWISE, "^ triton poi "},
    {GP_FAMILY_NORMALISATION, INDUCTOR_REDUCTION, NORMALISATION},
    {GP_FAMILY_REDUCTION, INDUCTOR_REDUCTION "|^ triton spl "},
    {GP_FAMILY_ATTENTION, "^ triton tem ", " flex attention | flex decoding "},
    {GP_FAMILY_MATRIX_PRODUCT, "^ triton tem |^ triton mm |^ triton bmm ", " mm | bmm | addmm "},
    {GP_FAMILY_OPTIMIZER, "^ triton for "},

    /* ATen and apex. */
    {GP_FAMILY_CAST_OR_COPY, MULTI_TENSOR, " copy "},
    {GP_FAMILY_REDUCTION, MULTI_TENSOR, " lp norm functor | l norm functor | max norm functor "},
    {GP_FAMILY_OPTIMIZER, MULTI_TENSOR},
    {GP_FAMILY_NORMALISATION, ATEN_LOOP, " batch norm | group norm "},
    {GP_FAMILY_CAST_OR_COPY, ATEN_LOOP,
     " copy kernel | index kernel impl | index put kernel | flip kernel | tensor assign "},
    {GP_FAMILY_OTHER, " scatter gather elementwise "},
    {GP_FAMILY_ELEMENTWISE, ATEN_LOOP "| elementwise grid stride "},

    /* Helpers that have the name of the work that they serve. */
    {GP_FAMILY_OTHER,
     " init device workspace | compute offsets | find long segments | init kernel "},
    {GP_FAMILY_CAST_OR_COPY, " nchw to nhwc | nhwc to nchw | add padding | tensor transform | "
                             "convert tensor | reshape and cache "},
    {GP_FAMILY_MATRIX_PRODUCT, " split kreduce | split k reduce "},

    {GP_FAMILY_OPTIMIZER,
     " adam | adamw | adagrad | adafactor | rmsprop | sgd | lamb | optimizer "},
    {GP_FAMILY_ATTENTION, ATTENTION "| compute dot do o | convert dq to | batch prefill with | "
                                    "batch decode with "},
    {GP_FAMILY_ATTENTION, CUTLASS, ATTENTION},
    {GP_FAMILY_CONVOLUTION, CONVOLUTION},
    {GP_FAMILY_CONVOLUTION, CUTLASS, CONVOLUTION},
    {GP_FAMILY_MATRIX_PRODUCT, PRODUCT "|^ nvjet | marlin |^ fused moe kernel "},
    {GP_FAMILY_MATRIX_PRODUCT, CUTLASS, PRODUCT "| reduce split k "},
    {GP_FAMILY_NORMALISATION, NORMALISATION "| bn fw | bn bw | rowwise moments | gamma beta "},

    /* XLA names a fusion by the kind of its loop and by its last operation. */
    {GP_FAMILY_REDUCTION, "^ loop reduce |^ input reduce |^ wrapped reduce "},
    {GP_FAMILY_CAST_OR_COPY, "^ wrapped ", " convert | slice | concatenate | gather | pad "},
    {GP_FAMILY_CAST_OR_COPY, "^ input concatenate fusion |^ input slice fusion "},
    {GP_FAMILY_ELEMENTWISE, "^ loop ", " fusion $"},
    {GP_FAMILY_ELEMENTWISE, "^ wrapped ",
     " add | subtract | multiply | divide | broadcast | compare | select | iota | exponential "},

    /* CuPy names an elementwise kernel by its operation and its types. */
    {GP_FAMILY_REDUCTION, "^ cupy ",
     "^ cupy sum |^ cupy prod |^ cupy mean |^ cupy var |^ cupy max |^ cupy min |^ cupy argmax |"
     "^ cupy argmin |^ cupy all |^ cupy any |^ cupy nansum |^ cupy count nonzero | cub | scan "},
    {GP_FAMILY_CAST_OR_COPY, "^ cupy copy |^ cupy take |^ cupy concatenate "},
    {GP_FAMILY_ELEMENTWISE, "^ cupy ", " float | int | uint | bool | complex |^ cupy fill $"},

    /* CUB and Thrust. */
    {GP_FAMILY_OTHER, " sort "},
    {GP_FAMILY_REDUCTION, " kernel agent ", " reduce agent | scan agent "},
    {GP_FAMILY_CAST_OR_COPY, " kernel agent | for each ", " uninitialized copy "},
    {GP_FAMILY_ELEMENTWISE, " kernel agent | for each ", " transform | fill | tabulate "},
    {GP_FAMILY_ELEMENTWISE, " cub ", " transform kernel "},

    /* Words that mean the same in any library. */
    {GP_FAMILY_REDUCTION, " reduce | reduction | device scan | kernel scan | max pool | avg pool | "
                          "average pool | pooling | lpnorm | nrm kernel | dot kernel | asum "},
    {GP_FAMILY_CAST_OR_COPY, " copy | memcpy | cast | transpose | permute | index select | "
                             "vectorized gather | quantize | dequantize "},
    {GP_FAMILY_ELEMENTWISE, " elementwise | pointwise | dropout | gelu | silu | relu | swiglu | "
                            "act and mul | rotary | axpy | saxpy | scal kernel | triu tril "},
};

enum gp_family gp_kernel_family(const char *name)
{
    if (gp_communication_of_kernel(name))
        return GP_FAMILY_COMMUNICATION;
    char *demangled = gp_name_demangle(name, false);
    const char *plain = gp_name_without_return_type(demangled);
    char *function = gp_name_words(plain, gp_name_function_length(plain)),
         *all = gp_name_words(plain, strlen(plain));
    const struct rule *rule = rules, *end = rules + GP_COUNT(rules);
    while (rule < end && !(gp_name_words_match(function, rule->function) &&
                           (!rule->anywhere || gp_name_words_match(all, rule->anywhere))))
        rule++;
    free(all);
    free(function);
    free(demangled);
    return rule < end ? rule->family : GP_FAMILY_OTHER;
}
