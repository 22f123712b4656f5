#include "rules/plan/requests.h"

#include "analysis/prediction/prediction.h"
#include "base/error.h"
#include "base/names/module_paths.h"
#include "rules/plan/other_gpu.h"
#include "rules/plan/plan.h"

#include <ctype.h>
#include <strings.h>

struct resolver {
    struct gp_analysis *analysis;
    const struct gp_change_request *request;
    gp_step_changes changes;
    gp_findings fixes;
    char *words;
    bool matched;
};

static bool is_matched(const struct resolver *resolver, const struct gp_step_change *change)
{
    return gp_simulator_matches(resolver->analysis->simulator, resolver->analysis->focus, change);
}

static void add(struct resolver *resolver, struct gp_step_change change)
{
    resolver->matched = resolver->matched || is_matched(resolver, &change);
    *GP_ADD(resolver->changes) = change;
}

static void add_faster(struct resolver *resolver, struct gp_step_change change)
{
    for (enum gp_outlook outlook = 0; outlook < GP_OUTLOOKS; outlook++)
        change.saved[outlook] = 1 - 1 / resolver->request->factor;
    add(resolver, change);
}

/* A whole name takes only that kernel, and not those whose names have it in them. */
static void add_kernels(struct resolver *resolver)
{
    const char *name = resolver->request->name;
    size_t count = 0;
    for (int whole = 1; whole >= 0 && !count; whole--) {
        GP_EACH (each, resolver->analysis->steady_groups) {
            const struct gp_kernel_group *group = *each;
            if (whole
                    ? strcasecmp(group->short_name, name) != 0 && strcasecmp(group->name, name) != 0
                    : !strcasestr(group->short_name, name) && !strcasestr(group->name, name))
                continue;
            count++;
            GP_EACH (row, group->rows)
                add_faster(resolver, (struct gp_step_change){.kernel = (*row)->type});
        }
    }
    gp_append(&resolver->words,
              count > 1 ? "the %2$zu kernels with %1$s in their names" : "kernel %s", name, count);
}

static bool same_words(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, " -_");
        b += strspn(b, " -_");
        if (tolower((unsigned char)*a) != tolower((unsigned char)*b) || !*a)
            return !*a && !*b;
    }
}

static bool add_family(struct resolver *resolver)
{
    const char *name = resolver->request->name;
    enum gp_family family = 0;
    while (family < GP_FAMILY_COUNT && !same_words(gp_family_names[family], name))
        family++;
    if (family == GP_FAMILY_COUNT) {
        char *names = NULL;
        for (family = 0; family < GP_FAMILY_COUNT; family++)
            gp_append(&names, "%s%s", family ? ", " : "", gp_family_names[family]);
        gp_error("--family %s: there is no such family; choose from %s.", name, names);
        free(names);
        return false;
    }
    GP_EACH (row, resolver->analysis->steady_kernels)
        if ((*row)->group->family == family)
            add_faster(resolver, (struct gp_step_change){.kernel = (*row)->type});
    gp_append(&resolver->words, "%s kernels", gp_family_names[family]);
    return true;
}

static void add_operators(struct resolver *resolver)
{
    const char *name = resolver->request->name;
    size_t first = resolver->changes.count;
    GP_EACH (group, resolver->analysis->operator_groups) {
        const char *whole = (*group)->name, *bare = strrchr(whole, ':');
        if (strcasecmp(whole, name) != 0 && (!bare || strcasecmp(bare + 1, name) != 0))
            continue;
        struct gp_step_change change = {
            .operator_name =
                gp_catalog_add_text(resolver->analysis->job->catalog, whole, strlen(whole))};
        bool is_new = true; /* an operator has a group for each pass */
        for (size_t i = first; i < resolver->changes.count; i++)
            is_new &= resolver->changes.items[i].operator_name != change.operator_name;
        if (is_new)
            add_faster(resolver, change);
    }
    gp_append(&resolver->words, "operator %s", name);
}

static bool is_named(const struct gp_module_row *module, const char *name)
{
    return gp_path_fits(module->path, name) || (module->class && !strcasecmp(module->class, name));
}

static void add_modules(struct resolver *resolver)
{
    const char *name = resolver->request->name;
    GP_EACH (row, resolver->analysis->modules) {
        bool is_outermost = is_named(*row, name);
        for (const struct gp_module_row *outer = (*row)->caller; outer; outer = outer->caller)
            is_outermost &= !is_named(outer, name);
        if (is_outermost && (*row)->node)
            add_faster(resolver, (struct gp_step_change){.module = (*row)->node});
    }
    gp_append(&resolver->words, "module %s", name);
}

/* FILE:LINE, or FILE alone, with or without folders. */
static bool is_at(const struct gp_call_site *site, const char *place)
{
    const char *text = basename(place);
    size_t length = strlen(text);
    return !strncmp(site->text, text, length) && strchr(" :", site->text[length]);
}

static bool add_syncs(struct resolver *resolver)
{
    const char *place = resolver->request->name;
    gp_append(&resolver->words, "no synchronisation%s%s", place ? " at " : "", place ? place : "");
    if (!place) {
        add(resolver, (struct gp_step_change){GP_TARGET_SYNCS, {1, 1, 1}});
        return true;
    }
    gp_sync_sites sites =
        gp_simulator_sync_sites(resolver->analysis->simulator, resolver->analysis->focus);
    char *known = NULL;
    GP_EACH (site, sites) {
        gp_append(&known, "%s%s", known ? ", " : "", (*site)->text);
        if (is_at(*site, place))
            add(resolver, (struct gp_step_change){GP_TARGET_SYNCS, {1, 1, 1}, .site = *site});
    }
    if (!resolver->matched)
        gp_error("--no-sync=%s: the simulated steps do not wait there%s%s.", place,
                 known ? "; they wait at " : "", known ? known : "");
    free(known);
    free(sites.items);
    return resolver->matched;
}

static bool add_fix(struct resolver *resolver)
{
    const struct gp_analysis *analysis = resolver->analysis;
    const char *id = resolver->request->name;
    char *known = NULL;
    GP_EACH (finding, analysis->findings) {
        if (!gp_finding_is_simulated(analysis, *finding))
            continue;
        gp_append(&known, "%s%s", known ? ", " : "", (*finding)->id);
        if (!same_words((*finding)->id, id))
            continue;
        resolver->matched = true;
        if (!gp_fixes_include(resolver->fixes, *finding))
            *GP_ADD(resolver->fixes) = *finding;
    }
    if (!resolver->matched)
        gp_error("--fix %s: this phase has no such finding whose fix can be simulated; it has %s.",
                 id, known ? known : "none");
    gp_append(&resolver->words, "the fix for %s", id);
    free(known);
    return resolver->matched;
}

/* clang-format off */
static const struct {
    const char *flag, *missing, *words;
    struct gp_step_change change;
} kinds[GP_REQUEST_KINDS] = {
    [GP_REQUEST_KERNEL] = {"--kernel", "no kernel with that name; `--view kernels` of gpuprobe dump lists them"},
    [GP_REQUEST_OPERATOR] = {"--operator", "no operator with that name; `--view operators` of gpuprobe dump lists them"},
    [GP_REQUEST_MODULE] = {"--module", "no module with that path or class; `--view modules` of gpuprobe dump lists them"},
    [GP_REQUEST_FAMILY] = {"--family", "no kernel of that family"},
    [GP_REQUEST_GRAPH] = {"--graph", "no launch outside a CUDA graph", "a CUDA graph", {GP_TARGET_LAUNCHES, GP_SAVED_BY_A_GRAPH}},
    [GP_REQUEST_NO_SYNC] = {"--no-sync", "no synchronisation"},
    [GP_REQUEST_PINNED] = {"--pinned", "no copy of more than 64 KiB of pageable memory", "pinned memory", {GP_TARGET_PAGEABLE_COPIES, GP_SAVED_BY_PINNING}},
    [GP_REQUEST_OVERLAP] = {"--overlap-copies", "no copy of more than 64 KiB between host and GPU", "copies overlapped with kernels", {GP_TARGET_SERIAL_COPIES, GP_SAVED_BY_OVERLAPPING}},
    [GP_REQUEST_HOST] = {"--host", "no work on the host", "the host", {GP_TARGET_HOST}},
    [GP_REQUEST_NO_STRAGGLER] = {"--no-straggler", "no collective that is matched across ranks; pass the traces of all ranks", "no straggler", {GP_TARGET_STRAGGLERS, {1, 1, 1}}},
    [GP_REQUEST_NETWORK] = {"--network", "no collective", "the network", {GP_TARGET_NETWORK}},
};
/* clang-format on */

static bool resolve(struct resolver *resolver)
{
    const struct gp_change_request *request = resolver->request;
    switch (request->kind) {
    case GP_REQUEST_KERNEL:
        add_kernels(resolver);
        return true;
    case GP_REQUEST_OPERATOR:
        add_operators(resolver);
        return true;
    case GP_REQUEST_MODULE:
        add_modules(resolver);
        return true;
    case GP_REQUEST_FAMILY:
        return add_family(resolver);
    case GP_REQUEST_NO_SYNC:
        return add_syncs(resolver);
    case GP_REQUEST_FIX:
        return add_fix(resolver);
    case GP_REQUEST_GPU:
        return resolver->matched = gp_changes_for_gpu(resolver->analysis, request->name,
                                                      &resolver->changes, &resolver->words);
    default:
        (request->factor > 0 ? add_faster : add)(resolver, kinds[request->kind].change);
        gp_append(&resolver->words, "%s", kinds[request->kind].words);
        return true;
    }
}

static bool resolve_all(struct resolver *resolver, const gp_change_requests *requests)
{
    GP_EACH (request, *requests) {
        resolver->request = request;
        resolver->matched = false;
        if (resolver->words)
            gp_append(&resolver->words, "; ");
        if (!resolve(resolver))
            return false;
        if (!resolver->matched)
            return gp_error("%s%s%s: the simulated steps of %s have %s.", kinds[request->kind].flag,
                            request->name ? " " : "", request->name ? request->name : "",
                            gp_phase_names[resolver->analysis->focus],
                            kinds[request->kind].missing);
        if (request->factor > 0)
            gp_append(&resolver->words, " %g times as fast", request->factor);
    }
    return true;
}

bool gp_requests_predict(struct gp_analysis *analysis, const gp_change_requests *requests)
{
    if (!analysis->prediction)
        return gp_error("%s", gp_why_no_prediction(analysis));
    struct resolver resolver = {analysis};
    bool ok = resolve_all(&resolver, requests);
    if (ok && requests->count)
        gp_predict(analysis, resolver.fixes, resolver.changes);
    analysis->prediction->changes = gp_pool_keep(&analysis->pool, resolver.words);
    free(resolver.changes.items);
    free(resolver.fixes.items);
    return ok;
}
