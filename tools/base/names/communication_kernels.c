#include "base/names/communication_kernels.h"

#include "base/memory.h"
#include "base/names/name_words.h"
#include "base/names/names.h"

#include <fnmatch.h>

const char *const gp_collective_kind_names[] = {
    NULL,     "other",  "all_reduce", "all_gather", "reduce_scatter", "all_to_all", "broadcast",
    "reduce", "gather", "scatter",    "send",       "recv",           "send_recv"};

/* The patterns are those of base/names/name_words.h. They see a kernel's name with its namespaces,
 * and without its template arguments. */

/* NCCL and its kin, NVSHMEM, DeepEP, vLLM and SGLang, PyTorch's symmetric memory and Transformer
 * Engine. */
#define LIBRARIES                                                                          \
    "^ nccl|^ rccl| msccl| nvshmem| deep ep | cross device reduce | multimem | symmetric " \
    "memory barrier | userbuffers | kuserbuffers "

/* These mean the same in any library, as in TensorRT-LLM, FlashInfer and XLA. */
#define OPERATIONS \
    " all reduce | allreduce | all gather | allgather | all to all | alltoall | reduce scatter "

/* These compute, though they are named for the collective beside them. */
#define NEIGHBOURS                                                                          \
    "^ triton poi |^ triton red |^ triton per |^ triton tem |^ triton for |^ triton spl | " \
    "gemm | matmul | dispatch layout "

/* The first that matches decides. */
static const struct {
    enum gp_collective_kind kind;
    const char *pattern;
} kinds[] = {
    {GP_REDUCE_SCATTER, " reduce scatter | reducescatter "},
    {GP_ALL_REDUCE, " all reduce | allreduce | cross device reduce "},
    {GP_ALL_GATHER, " all gather | allgather "},
    {GP_ALL_TO_ALL, " all to all| allto all| alltoall| dispatch | combine "},
    {GP_SEND_RECV, " send recv | sendrecv "},
    {GP_BROADCAST, " broadcast | bcast "},
    {GP_REDUCE, " reduce "},
    {GP_GATHER, " gather "},
    {GP_SCATTER, " scatter "},
    {GP_SEND, " send "},
    {GP_RECV, " recv "},
};

static enum gp_collective_kind kind_in(const char *words)
{
    for (size_t i = 0; i < GP_COUNT(kinds); i++)
        if (gp_name_words_match(words, kinds[i].pattern))
            return kinds[i].kind;
    return GP_OTHER_COLLECTIVE;
}

static bool is_named_by_user(const char *name)
{
    const char *list = getenv(GP_COMMUNICATION_VARIABLE);
    bool found = false;
    while (list && !found && *(list += strspn(list, ", \t\r\n"))) {
        size_t length = strcspn(list, ", \t\r\n");
        char *pattern = gp_format("*%.*s*", (int)length, list);
        /* Plain wildcards, since an extended pattern such as "+(*)x" can take exponential time. */
        found = !fnmatch(pattern, name, FNM_CASEFOLD);
        free(pattern);
        list += length;
    }
    return found;
}

enum gp_collective_kind gp_communication_of_kernel(const char *name)
{
    char *demangled = gp_name_demangle(name, false);
    const char *plain = gp_name_without_return_type(demangled);
    char *words = gp_name_words(plain, gp_name_function_length(plain));
    bool is_known = gp_name_words_match(words, LIBRARIES "|" OPERATIONS) &&
                    !gp_name_words_match(words, NEIGHBOURS);
    enum gp_collective_kind kind =
        is_known || is_named_by_user(plain) ? kind_in(words) : GP_NO_COMMUNICATION;
    free(words);
    free(demangled);
    return kind;
}

enum gp_collective_kind gp_communication_of_call(const char *name)
{
    char *words = gp_name_words(name, strlen(name));
    enum gp_collective_kind kind = kind_in(words);
    free(words);
    return kind;
}
