#include "input/import/cupti_terms.h"

#include "base/memory.h"

/* In the order of CUpti_ActivityMemcpyKind. An A is a CUDA array, which is on the device. */
static const struct {
    const char *name;
    enum gp_direction direction;
} directions[] = {
    {"????", GP_ELSEWHERE}, {"HtoD", GP_UPLOAD},    {"DtoH", GP_DOWNLOAD},  {"HtoA", GP_UPLOAD},
    {"AtoH", GP_DOWNLOAD},  {"AtoA", GP_ON_DEVICE}, {"AtoD", GP_ON_DEVICE}, {"DtoA", GP_ON_DEVICE},
    {"DtoD", GP_ON_DEVICE}, {"HtoH", GP_ON_HOST},   {"PtoP", GP_PEER},
};

enum gp_direction gp_direction_numbered(uint64_t copy_kind)
{
    return directions[copy_kind < GP_COUNT(directions) ? copy_kind : 0].direction;
}

enum gp_direction gp_direction_named(const char *text)
{
    for (size_t i = 0; i < GP_COUNT(directions); i++)
        if (!strncmp(text, directions[i].name, 4))
            return directions[i].direction;
    return GP_ELSEWHERE;
}

enum gp_memory gp_memory_named(const char *text)
{
    static const struct {
        const char *name;
        enum gp_memory memory;
    } kinds[] = {{"Pageable", GP_PAGEABLE},
                 {"Pinned", GP_PINNED},
                 {"Device", GP_DEVICE_MEMORY},
                 {"Array", GP_DEVICE_MEMORY},
                 {"Managed", GP_MANAGED}};
    for (size_t i = 0; i < GP_COUNT(kinds); i++)
        if (!strncmp(text, kinds[i].name, strlen(kinds[i].name)))
            return kinds[i].memory;
    return GP_UNKNOWN_MEMORY;
}

enum gp_overhead_cause gp_overhead_named(const char *name)
{
    return strcasestr(name, "Buffer Full")                          ? GP_BY_FULL_QUEUE
           : strcasestr(name, "Load") || strcasestr(name, "Compil") ? GP_BY_LOADING
                                                                    : GP_BY_PROFILER;
}
