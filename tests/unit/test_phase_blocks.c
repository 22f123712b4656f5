/* A run of more kernels than the detector holds at once. */
#include "unit.h"

#include "prescan/loops/hints.h"
#include "prescan/phases/detection.h"

enum { KERNEL_NS = 1000, STEP = 7, EVALUATION = 5, STEPS_IN_AN_EPOCH = 9000, BATCHES = 600 };
enum { EPOCHS = 25, THREAD = 1 };

struct run {
    struct gp_catalog *catalog;
    struct gp_phase_detector *detector;
    uint64_t now, calls;
};

static uint64_t text(const struct run *run, const char *name)
{
    return gp_catalog_add_text(run->catalog, name, strlen(name));
}

static void mark(const struct run *run, enum gp_nvtx_action action, uint64_t name)
{
    gp_phase_detector_take(run->detector, GP_KIND_nvtx,
                           &(struct gp_nvtx){run->now, action, THREAD, .name = name});
}

static void iterate(struct run *run, uint64_t range, const uint64_t *names, size_t count)
{
    if (range)
        mark(run, GP_PUSH, range);
    for (size_t i = 0; i < count; i++, run->now += KERNEL_NS) {
        gp_phase_detector_take(run->detector, GP_KIND_call,
                               &(struct gp_call){.thread = THREAD, .correlation = ++run->calls});
        struct gp_kernel kernel = {run->now, run->now + KERNEL_NS, .correlation = run->calls,
                                   .shape = names[i]};
        gp_phase_detector_kernel(run->detector, &kernel, &(struct gp_shape){names[i]}, 0);
    }
    if (range)
        mark(run, GP_POP, 0);
}

static void check_epochs(const char *range)
{
    struct gp_process process = {&(struct gp_input){0}};
    struct run run = {gp_catalog_new(), .now = GP_SECOND};
    struct gp_job job = {.catalog = run.catalog, gp_hint_cache_new(run.catalog)};
    run.detector = gp_phase_detector_new(&job, &process);
    const char *const kernels[STEP] = {"load", "gemm", "relu", "loss", "gemm", "relu_bwd", "adam"};
    uint64_t names[STEP], marked = text(&run, range);
    for (size_t i = 0; i < STEP; i++)
        names[i] = text(&run, kernels[i]);
    for (int epoch = 0; epoch < EPOCHS; epoch++) {
        for (int step = 0; step < STEPS_IN_AN_EPOCH; step++)
            iterate(&run, marked, names, STEP);
        for (int batch = 0; batch < BATCHES; batch++)
            iterate(&run, 0, names, EVALUATION);
    }
    gp_phase_detector_conclude(run.detector);

    uint64_t steps[GP_PHASE_COUNT] = {0}, ns[GP_PHASE_COUNT] = {0}, at = 0;
    GP_EACH (span, process.spans) {
        assert_int_equal(span->from, at);
        at = span->to;
        steps[span->phase] += span->steps;
        ns[span->phase] += span->to - span->from;
    }
    assert_int_equal(steps[GP_TRAIN_PHASE], EPOCHS * STEPS_IN_AN_EPOCH);
    assert_int_equal(ns[GP_TRAIN_PHASE], steps[GP_TRAIN_PHASE] * STEP * KERNEL_NS);
    assert_int_equal(steps[GP_EVAL_PHASE], EPOCHS * BATCHES);
    assert_int_equal(ns[GP_EVAL_PHASE], steps[GP_EVAL_PHASE] * EVALUATION * KERNEL_NS);
    gp_process_clear(&process);
    gp_hint_cache_free(job.hints);
    gp_catalog_free(run.catalog);
}

static void no_step_is_lost_between_blocks(void **state)
{
    check_epochs("");
}

static void nor_is_one_that_a_range_marks(void **state)
{
    check_epochs("step");
}

int main(void)
{
    RUN(TEST(no_step_is_lost_between_blocks), TEST(nor_is_one_that_a_range_marks));
}
