#include "input/kineto/collectives.h"

#include "base/names/communication_kernels.h"
#include "base/text.h"

#include <strings.h>

static const struct {
    const char *pattern;
    uint64_t bytes;
} types[] = {{"@(Byte|Char|Bool|Float8*|Float4*|QInt8|QUInt8)", 1},
             {"@(Short|Half|BFloat16|UInt16)", 2},
             {"@(Int|Float|UInt32|ComplexHalf)", 4},
             {"@(Long|Double|UInt64|ComplexFloat)", 8},
             {"ComplexDouble", 16}};

static const char *text_or_empty(const struct gp_kineto_object *from, enum gp_kineto_field field)
{
    return from->present >> field & 1 ? from->texts[field].items : "";
}

static uint64_t number_in(const struct gp_kineto_object *from, enum gp_kineto_field field)
{
    return (uint64_t)GP_MAX(from->numbers[field], 0);
}

/* All that a member gives or gets, as nccl-tests counts it. An uneven all-to-all counts its sends.
 */
static uint64_t bytes_of(const struct gp_kineto_object *kernel, enum gp_collective_kind kind)
{
    uint64_t in = number_in(kernel, GP_K_ELEMENTS_IN), out = number_in(kernel, GP_K_ELEMENTS_OUT);
    for (size_t i = 0; i < GP_COUNT(types); i++)
        if (gp_text_matches(types[i].pattern, text_or_empty(kernel, GP_K_ELEMENT_TYPE), false))
            return (kind == GP_ALL_TO_ALL ? in : GP_MAX(in, out)) * types[i].bytes;
    return 0;
}

/* Groups that were split from one may share a name, so their ranks count too. */
static uint64_t communicator_of(struct gp_kineto_events *events,
                                const struct gp_kineto_object *kernel, uint64_t device)
{
    const char *name = text_or_empty(kernel, GP_K_GROUP),
               *use = text_or_empty(kernel, GP_K_GROUP_USE),
               *ranks = text_or_empty(kernel, GP_K_GROUP_RANKS);
    uint64_t size = number_in(kernel, GP_K_GROUP_SIZE), id = 0;
    if (*name)
        id =
            (uint64_t)gp_hash_key(name, strlen(name)) << 32 | gp_hash_key(ranks, strlen(ranks)) | 1;
    for (size_t i = 0; i < events->group_count; i++)
        if (events->groups[i] == id + size)
            return id;
    if (events->group_count == GP_COUNT(events->groups))
        return id;
    events->groups[events->group_count++] = id + size;
    char *label = *use && strcmp(use, "undefined") != 0 ? gp_format("%.40s (%.40s)", name, use)
                                                        : gp_format("%.40s", name);
    /* Its rank in the group is not given. */
    gp_import_state(
        events->process, GP_KIND_communicator,
        &(struct gp_communicator){id, size, device, size,
                                  .name = gp_import_label(events->import, label, strlen(label))});
    free(label);
    return id;
}

void gp_kineto_collective(struct gp_kineto_events *events, const struct gp_kineto_object *kernel)
{
    const char *name = text_or_empty(kernel, GP_K_COLLECTIVE);
    uint64_t correlation = number_in(kernel, GP_K_CORRELATION),
             start = number_in(kernel, GP_K_START);
    if (!*name || !correlation || !start ||
        strcasecmp(text_or_empty(kernel, GP_K_CATEGORY), "kernel") != 0)
        return;
    enum gp_collective_kind kind = gp_communication_of_call(name);
    /* A group numbers its sends and receives together, so two peers' numbers differ. */
    bool is_numbered = kernel->present >> GP_K_GROUP_SEQUENCE & 1 && !gp_is_point_to_point(kind) &&
                       kind != GP_OTHER_COLLECTIVE && *text_or_empty(kernel, GP_K_GROUP);
    struct gp_collective row = {start - 1, /* so that it comes before its kernel */
                                .name =
                                    gp_import_text(events->import, GP_OF_CALL, name, strlen(name)),
                                communicator_of(events, kernel, number_in(kernel, GP_K_DEVICE)),
                                is_numbered ? number_in(kernel, GP_K_GROUP_SEQUENCE) + 1 : 0,
                                bytes_of(kernel, kind),
                                .correlation = correlation};
    gp_import_event(events->process, GP_KIND_collective, &row);
}
