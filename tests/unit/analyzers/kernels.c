/* The analyzers of kernels: kernels, kernel_time, counters. */
#include "rig.h"

#include "tables/devices.h"
#include "tables/kernels/kernels.h"

static void kernels_have_a_row_for_each_shape_and_the_longest_first(void **state)
{
    START(kernels);
    send_operation(operation(kernel_type("_Z5scalePf", 1), 0, 100));
    send_operation(operation(kernel_type("_Z5scalePf", 2), 100, 170));
    next_process();
    send_operation(operation(kernel_type("_Z5scalePf", 2), 0, 50));
    finish();
    gp_kernel_rows rows = ROWS(gp_kernel_row);
    assert_int_equal(rows.count, 2);
    assert_string_equal(rows.items[0]->name, "scale(float*)");
    assert_string_equal(rows.items[0]->short_name, "scale");
    assert_int_equal(rows.items[0]->shape.grid_x, 2);
    assert_int_equal(rows.items[0]->durations.total, 120);
    assert_int_equal(rows.items[1]->id, 1);
}

static void kernels_with_one_short_name_are_told_apart(void **state)
{
    START(kernels);
    send_operation(operation(kernel_type("_Z5scalePf", 1), 0, 20));
    send_operation(operation(kernel_type("_Z5scalePd", 1), 20, 30));
    finish();
    gp_kernel_rows rows = ROWS(gp_kernel_row);
    assert_string_equal(rows.items[0]->short_name, "scale [float]");
    assert_string_equal(rows.items[1]->short_name, "scale [double]");
}

static void a_launch_counts_where_it_starts_and_its_time_where_it_lies(void **state)
{
    START(kernel_time);
    const struct gp_kernel_type *type = kernel_type("k", 1);
    send_operation(operation(type, 900, 1100));
    send_operation(operation(type, 1900, 2300));
    next_process();
    send_operation(operation(type, 1000, 1050));
    finish();
    const struct gp_kernel_time *row = ONLY(gp_kernel_time);
    assert_int_equal(row->ns, 250);
    assert_int_equal(row->count, 2);
    assert_int_equal(row->first.time_ns, 1900);
}

/* Samples of 100 us at 80% of the DRAM's peak, one after another from the start of the launch. */
static void run_sampled(const struct gp_kernel_type *type, uint64_t start, uint64_t ns,
                        unsigned samples, const struct gp_gpu_operation *beside)
{
    struct gp_operation_event *kernel = operation(type, start, start + ns);
    rig.gpu->sampler.metrics = 1 << GP_METRIC_dram;
    send_operation(kernel);
    for (unsigned i = 1; i <= samples; i++) {
        struct gp_sample record = {start + i * GP_US * 100, 100 * GP_US, .dram = 800};
        SEND(SAMPLE, record.end - record.duration, record.end,
             &(struct gp_sample_event){rig.gpu, &record, &kernel->work, record.duration, !beside,
                                       beside});
    }
}

static void samples_inside_a_kernel_give_its_counters(void **state)
{
    START(counters);
    run_sampled(kernel_type("k", 1), 0, GP_MS, 10, NULL);
    finish();
    const struct gp_kernel_counters *row = ONLY(gp_kernel_counters);
    assert_int_equal(row->samples, 10);
    assert_float_equal(row->while_running.of[GP_METRIC_dram], 0.8, 1e-6);
    assert_true(row->of_launch.of[GP_METRIC_dram] < 0.8);
    assert_true(isnan(row->while_running.of[GP_METRIC_sm]));
    assert_int_equal(ONLY(gp_sampling)->samples, 10);
}

static void samples_shared_with_a_copy_say_nothing_of_a_kernel(void **state)
{
    START(counters);
    run_sampled(kernel_type("k", 1), 0, GP_MS, 10, &copy(GP_UPLOAD, 1, 0, GP_MS)->work);
    finish();
    assert_int_equal(ONLY(gp_kernel_counters)->shared_samples, 10);
    assert_true(isnan(ONLY(gp_kernel_counters)->while_running.of[GP_METRIC_dram]));
}

static void samples_of_short_launches_do_not_stand_for_long_ones(void **state)
{
    START(counters);
    run_sampled(kernel_type("k", 1), 0, GP_MS, 10, NULL);
    run_sampled(kernel_type("k", 1), GP_MS, 20 * GP_MS, 0, NULL);
    finish();
    assert_int_equal(ONLY(gp_kernel_counters)->samples, 0);
}

static const struct gp_kernel_counters *counters_of(const struct gp_kernel_type *type)
{
    gp_kernel_counterss rows = ROWS(gp_kernel_counters);
    GP_EACH (row, rows)
        if ((*row)->type == type)
            return *row;
    abort();
}

static void a_shape_without_samples_takes_those_of_similar_ones(void **state)
{
    START(counters);
    const struct gp_kernel_type *sampled = kernel_type("k", 1000), *near = kernel_type("k", 1100),
                                *more_waves = kernel_type("k", 8000);
    run_sampled(sampled, 0, GP_MS, 10, NULL);
    run_sampled(near, GP_MS, 1200 * GP_US, 0, NULL);
    run_sampled(more_waves, 3 * GP_MS, 8 * GP_MS, 0, NULL);
    finish();
    assert_float_equal(counters_of(sampled)->pooled_share, 0, 1e-6);
    assert_float_equal(counters_of(near)->pooled_share, 1, 1e-6);
    assert_int_equal(counters_of(near)->samples, 10);
    assert_true(counters_of(near)->error > counters_of(sampled)->error);
    assert_true(fabs(counters_of(more_waves)->while_running.of[GP_METRIC_dram] - 0.8) < 1e-6);
}

static void samples_are_not_pooled_over_launches_that_differ(void **state)
{
    START(counters);
    const struct gp_kernel_type *other_kernel = kernel_type("other", 1000),
                                *slower_blocks = kernel_type("k", 600),
                                *longer = kernel_type("k", 1001), *tiny = kernel_type("k", 10);
    run_sampled(kernel_type("k", 1000), 0, GP_MS, 10, NULL);
    run_sampled(other_kernel, GP_MS, GP_MS, 0, NULL);
    run_sampled(slower_blocks, 2 * GP_MS, GP_MS, 0, NULL);
    run_sampled(longer, 3 * GP_MS, 3 * GP_MS, 0, NULL);
    run_sampled(tiny, 6 * GP_MS, 10 * GP_US, 0, NULL);
    finish();
    assert_int_equal(counters_of(other_kernel)->samples, 0);
    assert_int_equal(counters_of(slower_blocks)->samples, 0);
    assert_int_equal(counters_of(longer)->samples, 0);
    assert_int_equal(counters_of(tiny)->samples, 0);
}

static void shapes_with_one_sample_each_are_measured_together(void **state)
{
    START(counters);
    for (uint64_t i = 0; i < 3; i++)
        run_sampled(kernel_type("k", 1000 + i), i * GP_MS, 150 * GP_US, 1, NULL);
    finish();
    assert_int_equal(counters_of(kernel_type("k", 1001))->samples, 3);
}

int test_kernels(void)
{
    RUN(RIG_TEST(kernels_have_a_row_for_each_shape_and_the_longest_first),
        RIG_TEST(kernels_with_one_short_name_are_told_apart),
        RIG_TEST(a_launch_counts_where_it_starts_and_its_time_where_it_lies),
        RIG_TEST(samples_inside_a_kernel_give_its_counters),
        RIG_TEST(samples_shared_with_a_copy_say_nothing_of_a_kernel),
        RIG_TEST(samples_of_short_launches_do_not_stand_for_long_ones),
        RIG_TEST(a_shape_without_samples_takes_those_of_similar_ones),
        RIG_TEST(samples_are_not_pooled_over_launches_that_differ),
        RIG_TEST(shapes_with_one_sample_each_are_measured_together));
}
