#include "sources/attribution/model_modules.h"

#include "sources/attribution/module_paths.h"
#include "sources/host/python_layout.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_bool naming_is_pending;
static _Thread_local struct gp_model_sighting sighting;

static size_t find_modules(const void *objects[static GP_MODEL_DEPTH])
{
    return gp_python_first_arguments("torch/nn/modules/module.py", "_wrapped_call_impl", objects,
                                     GP_MODEL_DEPTH);
}

/* A module that is outside all others and has not been named is the root of a model. */
static const void *unnamed_root(const void *const *objects, size_t count)
{
    bool nested = count > 1 && count < GP_MODEL_DEPTH;
    return nested && !gp_module_path(objects[count - 1]) ? objects[count - 1] : NULL;
}

/* Python calls this on its main thread, soon after the operator that asked for it has returned. The
 * modules that were seen then may be gone, so it looks again. */
static int name_model(void *unused)
{
    (void)unused;
    const void *objects[GP_MODEL_DEPTH];
    const void *root = unnamed_root(objects, find_modules(objects));
    if (root)
        gp_module_paths_name(root);
    naming_is_pending = false;
    return 0;
}

static bool is_main_thread(void)
{
    static _Thread_local long thread;
    if (!thread)
        thread = syscall(SYS_gettid) == getpid() ? 1 : -1;
    return thread > 0;
}

static struct gp_python_text utf8(const char *text)
{
    return (struct gp_python_text){text, (uint32_t)strlen(text), GP_PYTHON_UTF8};
}

size_t gp_model_modules(struct gp_python_frame *modules)
{
    const void *objects[GP_MODEL_DEPTH];
    size_t count = find_modules(objects);
    sighting.is_inside = count;
    sighting.was_outside |= !count;
    for (size_t i = 0; i < count; i++) {
        const char *type = *(const char *const *)((const char *)objects[i] + GP_PYTHON_TYPE);
        const char *name = *(const char *const *)(type + GP_PYTHON_TYPE_NAME);
        /* That is what `self` would be in a PyTorch that used it in a nested function. */
        if (!strcmp(name, "cell"))
            return 0;
        const char *path = gp_module_path(objects[i]);
        modules[i] = (struct gp_python_frame){utf8(path ? path : ""), utf8(name)};
    }
    if (unnamed_root(objects, count) && is_main_thread() &&
        !atomic_exchange(&naming_is_pending, true) && !gp_module_paths_ask(name_model))
        naming_is_pending = false;
    return count;
}

struct gp_model_sighting gp_model_modules_take_sighting(void)
{
    struct gp_model_sighting taken = sighting;
    sighting = (struct gp_model_sighting){0};
    return taken;
}
