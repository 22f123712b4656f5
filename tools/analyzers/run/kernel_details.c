/* Gives each kernel the samples of the later counter passes in which it alone ran. */
#include "analyzers/analyzer.h"
#include "tables/kernels/stalls.h"

struct details {
    GP_INDEXED(struct gp_kernel_details) kernels;
};

static void *create(const struct gp_job *job)
{
    (void)job;
    return GP_NEW(struct details);
}

static void add(struct details *details, const struct gp_kernel_details *more)
{
    struct gp_kernel_details *row = GP_ROW_AT(details->kernels, more->type->id.n);
    row->type = more->type;
    for (int i = 0; i < GP_DETAIL_COUNT; i++) {
        row->of[i].total += more->of[i].total;
        row->of[i].ns += more->of[i].ns;
        row->of[i].samples += more->of[i].samples;
    }
}

static void take(void *state, const struct gp_event *event, const struct gp_stretch *stretch)
{
    (void)stretch;
    const struct gp_detail_sample *sample = event->detail_sample->record;
    struct gp_kernel_details more = {event->detail_sample->kernel};
    for (int i = 0; i < GP_DETAIL_COUNT; i++) {
        double weight = i < GP_DETAIL_instructions ? (double)sample->duration : 1;
        if (sample->measured >> i & 1)
            more.of[i] = (struct gp_detail_sum){(double)gp_sample_details(sample)[i] * weight,
                                                sample->duration, 1};
    }
    add(state, &more);
}

static void merge(void *state, void *part)
{
    GP_EACH (more, ((struct details *)part)->kernels.rows)
        add(state, *more);
}

static void finish(void *state, gp_result_tables *tables)
{
    GP_ADD_TABLE(tables, gp_kernel_details, ((struct details *)state)->kernels.rows);
}

static void destroy(void *state)
{
    GP_INDEXED_FREE(((struct details *)state)->kernels);
    free(state);
}

const struct gp_analyzer gp_kernel_details_analyzer = {
    GP_ON(DETAIL_SAMPLE), false, create, take, merge, finish, destroy};
