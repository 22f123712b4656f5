#include "model/call_sites.h"

#include "base/names/names.h"
#include "base/names/symbols.h"
#include "base/text.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

enum { MAX_INLINED = 16, MAX_DEPTH = 256 };

/* In place of a native stack, it asks for the model's line. */
#define OF_MODEL UINT64_MAX

static const char library_python[] = "@(*/site-packages/*|*/dist-packages/*|*/lib/python3*|<frozen "
                                     "*|<eval_with_key>*)";
static const char library_modules[] =
    "@(libcu@(da|dart|blas|blasLt|dnn|fft|rand|solver|sparse|tensor)[._]*|libnccl*|libtorch*|"
    "libc10*|xla_*|libtensorflow*|libonnxruntime*|libnvinfer*|"
    "libnvrtc*|libc.so*|libstdc++*|libpython*|python[0-9]*|libffi*|libnvToolsExt*)";
static const char library_sources[] = "@(/usr/include/*|*/cuda*/include/*|*/cu1?/include/*|*/"
                                      "targets/*/include/*|*.stub.c|*/nvtx3/*|*/cuda_runtime.h)";
static const char library_functions[] =
    "@(nvtx[A-Z0-9]*|cuda[A-Z]*|cu[A-Z]*|__cuda*|libcudart*|*__device_stub_*|_Z*cudaLaunchKernel*)";

struct gp_known_stack {
    uint64_t key[2];
    const struct gp_call_site *site;
    UT_hash_handle hh;
};

struct gp_call_sites {
    pthread_mutex_t lock;
    const struct gp_job *job;
    struct gp_call_site *by_key;
    struct gp_call_site overflow; /* with no site, a kernel would take that of another launch */
    struct gp_known_stack *stacks;
};

static bool matches(const char *pattern, const char *text)
{
    return gp_text_matches(pattern, text, false);
}

bool gp_is_file_of_pytorch(const char *file)
{
    return strstr(file, "-packages/torch/") ||
           matches(
               "*/torch/@(_*|functional.py|@(amp|autograd|cuda|distributed|fx|nn|optim|utils)/*)",
               file);
}

static const struct gp_site *frame_of(const struct gp_job *job, uint64_t id)
{
    return gp_catalog_get(job->catalog, GP_KIND_site, id);
}

static char *inert(const char *text)
{
    return text ? gp_text_inert(text, strlen(text)) : NULL;
}

/* How well a frame stands for the call, the best last. A backward pass has none of the user's. */
enum author { BY_EXEC, BY_LIBRARY, BY_TORCH_COMPILE, BY_USER };

static bool is_torch_compiled(const char *file)
{
    return file && strstr(file, "/torchinductor_");
}

static enum author author_of(const struct gp_job *job, const struct gp_site *frame)
{
    const char *file = gp_text(job, frame->file);
    /* That is the name of `python -c`'s program, and also of code that a library has generated. */
    if (!strcmp(file, "<string>"))
        return frame->caller && strcmp(gp_text(job, frame_of(job, frame->caller)->file), file) != 0
                   ? BY_EXEC
                   : BY_USER;
    return is_torch_compiled(file)         ? BY_TORCH_COMPILE
           : matches(library_python, file) ? BY_LIBRARY
                                           : BY_USER;
}

/* The innermost frame outside PyTorch that a module's call led to, or 0. */
static uint64_t model_frame(const struct gp_job *job, uint64_t id)
{
    uint64_t found = 0;
    for (int depth = 0; id && depth < MAX_DEPTH; depth++, id = frame_of(job, id)->caller) {
        const char *file = gp_text(job, frame_of(job, id)->file);
        if (found && strstr(file, "/torch/nn/modules/"))
            return found;
        if (!found && *file != '<' && !is_torch_compiled(file) &&
            (strstr(file, "-packages/") ? !matches("*-packages/@(torch|triton)/*", file)
                                        : !strstr(file, "/lib/python3")))
            found = id;
    }
    return 0;
}

static bool find_python(const struct gp_job *job, uint64_t id, struct gp_call_site *site)
{
    if (!id)
        return false;
    const struct gp_site *frame = frame_of(job, id), *outermost = frame;
    enum author best = BY_EXEC;
    for (int depth = 0; id && best != BY_USER && depth < MAX_DEPTH;
         depth++, id = frame_of(job, id)->caller) {
        outermost = frame_of(job, id);
        enum author author = author_of(job, outermost);
        frame = author > best ? outermost : frame;
        best = GP_MAX(best, author);
    }
    /* A backward pass calls Python to recompute activations, and to run compiled code. */
    site->of_library = best != BY_USER && gp_is_file_of_pytorch(gp_text(job, outermost->file)) &&
                       strcmp(gp_text(job, outermost->function), "<module>") != 0;
    site->file = gp_format("%s", gp_text(job, frame->file));
    site->function = gp_format("%s", gp_text(job, frame->function));
    site->line = (int)frame->line;
    return true;
}

/* nvcc launches a kernel through a stub, which it calls from a host function of the kernel's name.
 */
static bool is_users(const struct gp_symbol *frame, char **stub)
{
    bool wrapper = *stub && frame->function && strstr(*stub, frame->function) &&
                   strcmp(frame->function, "main") != 0;
    if (matches("*__device_stub_*", frame->function)) {
        free(*stub);
        *stub = gp_format("%s", frame->function);
    }
    return !wrapper && (frame->file || frame->function) &&
           !matches(library_functions, frame->function) && !matches(library_sources, frame->file);
}

static void take_frame(const struct gp_symbol *frame, struct gp_call_site *site)
{
    char *plain = gp_name_demangle(frame->function ? frame->function : "", false),
         *name = gp_name_shorten(plain);
    name[strcspn(name, "<")] = '\0';
    bool nameless = !*name || matches("@(operator*|{lambda*)", name) ||
                    strstr(plain, ")::{lambda") == plain + strcspn(plain, ")");
    site->function = inert(frame->file && nameless ? NULL : name);
    site->file = inert(frame->file);
    site->line = frame->line;
    free(name);
    free(plain);
}

/* Returns the frame whose module and offset stand for the site, when that has no line. */
static const struct gp_site *find_native(const struct gp_job *job, uint64_t id,
                                         struct gp_call_site *site)
{
    const struct gp_site *nearest = NULL, *outermost = frame_of(job, id);
    char *stub = NULL;
    for (int depth = 0; id && !site->function && !site->file && depth < MAX_DEPTH;
         depth++, id = frame_of(job, id)->caller) {
        const struct gp_site *frame = frame_of(job, id);
        const char *module = gp_catalog_raw_text(job->catalog, frame->module);
        if (!matches("@(libc.so*|libstdc++*|)", basename(module)))
            outermost = frame;
        if (!frame->module || matches(library_modules, basename(module)))
            continue;
        nearest = nearest ? nearest : frame;
        struct gp_symbol symbols[MAX_INLINED];
        int count = gp_symbols_at(module, gp_catalog_raw_text(job->catalog, frame->build_id),
                                  frame->offset, symbols, MAX_INLINED);
        for (int i = 0; i < count && !site->function && !site->file; i++) {
            if (is_users(&symbols[i], &stub)) {
                take_frame(&symbols[i], site);
                nearest = frame;
            }
        }
    }
    free(stub);
    return nearest ? nearest : outermost;
}

static bool is_of_library(const char *module)
{
    return matches(library_modules, basename(module)) || matches(library_python, module);
}

static void describe(const struct gp_job *job, const struct gp_stack *stack,
                     struct gp_call_site *site)
{
    const struct gp_site *frame = NULL;
    if (stack->native == OF_MODEL) {
        const struct gp_site *own = frame_of(job, stack->python);
        site->file = gp_format("%s", gp_text(job, own->file));
        site->function = gp_format("%s", gp_text(job, own->function));
        site->line = (int)own->line;
    } else if (!find_python(job, stack->python, site)) {
        frame = find_native(job, stack->native, site);
    }
    if (site->file)
        site->text = gp_format("%s:%d", basename(site->file), site->line);
    else if (frame)
        site->text =
            gp_format("%s+0x%" PRIx64, basename(gp_text(job, frame->module)), frame->offset);
    if (is_torch_compiled(site->file)) {
        gp_append(&site->text, " (torch.compile's code)");
    } else if (site->function) {
        gp_append(&site->text, " (%s)", site->function);
    } else if (!site->file && frame && is_of_library(gp_text(job, frame->module))) {
        site->of_library = true;
        gp_append(&site->text, " (a library's own thread%s)",
                  matches("lib@(torch|c10)*", basename(gp_text(job, frame->module)))
                      ? ", as for a backward pass"
                      : "");
    }
    site->key = gp_format("%s %s", site->file ? site->file : "", site->text);
    /* A package's line may also stand for a stack with none of the user's, and is then judged
     * apart. */
    if (stack->native == OF_MODEL)
        gp_append(&site->key, " in a model");
    site->native = stack->native == OF_MODEL ? 0 : stack->native;
    site->python = stack->python;
}

static void free_site(struct gp_call_site *site)
{
    free(site->key);
    free(site->text);
    free(site->file);
    free(site->function);
    free(site);
}

static const struct gp_call_site *resolve(struct gp_call_sites *sites, const struct gp_stack *stack)
{
    const struct gp_job *job = sites->job;
    struct gp_call_site *fresh = GP_NEW(struct gp_call_site), *site;
    describe(job, stack, fresh);
    HASH_FIND_STR(sites->by_key, fresh->key, site);
    if (!site && HASH_COUNT(sites->by_key) < GP_MAX_CALL_SITES) {
        site = fresh;
        site->id.n = HASH_COUNT(sites->by_key);
        HASH_ADD_STR(sites->by_key, key, site);
    } else {
        free_site(fresh);
    }
    if (!site) {
        gp_limit_met(job->catalog, GP_LIMIT_CALL_SITES);
        return &sites->overflow;
    }

    uint64_t id = stack->native == OF_MODEL ? 0 : stack->native;
    GP_EACH_FRAME (frame, job->catalog, id, MAX_DEPTH)
        if (matches("@(libc10_cuda*|xla_cuda*|libtensorflow*)",
                    basename(gp_text(job, frame->module))))
            site->caching_allocator = true;
    return site;
}

/* Gives NULL for a stack that is new once there are too many. `*is_new` says to fill it in. */
static struct gp_known_stack *entry_for(struct gp_known_stack **table, const struct gp_stack *stack,
                                        bool *is_new)
{
    struct gp_known_stack wanted = {.key = {stack->native, stack->python}}, *entry;
    HASH_FIND(hh, *table, wanted.key, sizeof wanted.key, entry);
    if ((*is_new = !entry && HASH_COUNT(*table) < GP_MAX_STACKS)) {
        *(entry = GP_NEW(struct gp_known_stack)) = wanted;
        HASH_ADD(hh, *table, key, sizeof entry->key, entry);
    }
    return entry;
}

const struct gp_call_site *gp_call_site_of(struct gp_call_sites *sites,
                                           struct gp_known_stack **known,
                                           const struct gp_stack *stack)
{
    if (!stack->native && !stack->python)
        return NULL;
    bool is_new;
    struct gp_known_stack *own = entry_for(known, stack, &is_new);
    if (is_new) {
        pthread_mutex_lock(&sites->lock);
        struct gp_known_stack *shared = entry_for(&sites->stacks, stack, &is_new);
        if (is_new)
            shared->site = resolve(sites, stack);
        own->site = shared ? shared->site : NULL;
        pthread_mutex_unlock(&sites->lock);
    }
    if (own && own->site)
        return own->site;
    gp_limit_met(sites->job->catalog, GP_LIMIT_STACKS);
    return &sites->overflow;
}

const struct gp_call_site *gp_model_site_of(struct gp_call_sites *sites,
                                            struct gp_known_stack **known,
                                            const struct gp_stack *stack)
{
    uint64_t frame = model_frame(sites->job, stack->python);
    bool in_package = frame && author_of(sites->job, frame_of(sites->job, frame)) != BY_USER;
    return gp_call_site_of(
        sites, known, in_package ? &(struct gp_stack){.native = OF_MODEL, .python = frame} : stack);
}

void gp_known_stacks_free(struct gp_known_stack **known)
{
    GP_HASH_FREE(*known);
}

struct gp_call_sites *gp_call_sites_new(const struct gp_job *job)
{
    struct gp_call_sites *sites = GP_NEW(struct gp_call_sites);
    pthread_mutex_init(&sites->lock, NULL);
    sites->job = job;
    sites->overflow =
        (struct gp_call_site){{GP_MAX_CALL_SITES}, GP_OVERFLOW_SITE, .key = GP_OVERFLOW_SITE};
    return sites;
}

void gp_call_sites_free(struct gp_call_sites *sites)
{
    struct gp_call_site *site = sites->by_key, *next;
    HASH_CLEAR(hh, sites->by_key);
    for (; site; site = next) {
        next = site->hh.next;
        free_site(site);
    }
    gp_known_stacks_free(&sites->stacks);
    free(sites);
}
