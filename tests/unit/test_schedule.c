#include "unit.h"

#include "sources/attribution/schedule.h"
#include "store/clock.h"

enum { FORWARD = 100, BACKWARD = 200, ONCE = 300, GRAPH = 400, OTHER = 1000, MOST = 256 };

static struct job {
    struct gp_schedule schedule;
    struct gp_scheduled_launch next;
    uint64_t now, launches, inspected, count;
    struct window {
        uint64_t from, to, time;
    } windows[MOST];
} job;

static void begin_job(void)
{
    memset(&job, 0, sizeof job);
    job.now = 1000 * GP_SECOND;
}

static void launch(uint64_t kernel, uint64_t ns)
{
    job.now += ns;
    job.launches++;
    job.inspected += job.schedule.open;
    job.next.kernel_before = job.next.kernel;
    job.next.kernel = kernel;
    job.next.time = job.now;
    job.next.is_replay = kernel == GRAPH;
    job.next.is_backward = job.next.has_operators && kernel >= BACKWARD && kernel < ONCE;
    job.next.in_model = job.next.has_operators && kernel >= FORWARD && kernel < BACKWARD;
    bool wanted = gp_schedule_launch(&job.schedule, job.next);
    job.next.after_optimizer = false;
    if (wanted && !job.schedule.open && !job.next.is_backward) {
        assert_true(job.count < MOST);
        job.windows[job.count] = (struct window){job.launches, .time = job.now};
        gp_schedule_begin(&job.schedule);
    } else if (!wanted && job.schedule.open) {
        job.windows[job.count++].to = job.launches;
        gp_schedule_end(&job.schedule, job.now);
    }
}

static void pass(uint64_t first_kernel, int layers, uint64_t ns)
{
    for (int layer = 0; layer < layers; layer++)
        for (uint64_t i = 0; i < 10; i++)
            launch(first_kernel + i, ns);
}

/* Returns how many launches a step has. */
static uint64_t train(int steps, int layers, uint64_t ns)
{
    for (int step = 0; step < steps; step++) {
        launch(ONCE, ns);
        pass(FORWARD, layers, ns);
        launch(ONCE + 1, ns);
        pass(BACKWARD, layers, ns);
        job.next.after_optimizer = true;
    }
    return 20 * (uint64_t)layers + 2;
}

static uint64_t length_of(size_t window)
{
    return job.windows[window].to - job.windows[window].from;
}

static void a_steady_job_is_inspected_once_a_minute(void **state)
{
    begin_job();
    uint64_t step = train(5000, 24, 20 * GP_US);
    assert_int_equal(job.count, 1);
    assert_true(job.windows[0].from > 3 * step);
    assert_in_range(length_of(0), 2 * step, 4 * step);
    train(5000, 24, 20 * GP_US);
    assert_int_equal(job.count, 2);
    assert_in_range(length_of(1), 2 * step, 4 * step);
}

/* At first its layers look like steps. */
static void a_job_with_slow_steps_gets_two_whole_ones(void **state)
{
    begin_job();
    uint64_t step = train(100, 80, 250 * GP_US);
    assert_in_range(job.count, 1, 4);
    assert_in_range(length_of(job.count - 1), 2 * step, 3 * step);
    assert_true(job.inspected < 3 * step);
}

static void a_new_phase_is_inspected_and_an_old_one_is_not(void **state)
{
    begin_job();
    for (int epoch = 0; epoch < 10; epoch++) {
        train(200, 24, 20 * GP_US);
        assert_int_equal(job.count, epoch ? 2 : 1);
        for (int step = 0; step < 50; step++) {
            launch(ONCE, 20 * GP_US);
            pass(FORWARD, 24, 20 * GP_US);
        }
        assert_int_equal(job.count, 2);
    }
    assert_in_range(length_of(1), 2 * 241, 4 * 482);
}

static void new_kernels_without_end_get_few_inspections(void **state)
{
    begin_job();
    for (uint64_t step = 0; step < 6000; step++) {
        train(1, 24, 20 * GP_US);
        launch(OTHER + step, 20 * GP_US);
        launch(ONCE + 2, 20 * GP_US);
        launch(2 * OTHER * OTHER + step / 8, 20 * GP_US);
    }
    assert_in_range(job.count, 1, 15);
    assert_true(job.inspected < job.launches / 50);
}

static void work_that_never_repeats_is_not_inspected(void **state)
{
    begin_job();
    for (uint64_t i = 0; i < 100000; i++)
        launch(OTHER + i, 100 * GP_US);
    assert_int_equal(job.inspected, 0);
}

static void training_with_operators_is_inspected_as_it_warms_up(void **state)
{
    const uint64_t spacings[] = {20 * GP_US, 3 * GP_MS};
    for (int i = 0; i < 2; i++) {
        begin_job();
        job.next.has_operators = true;
        for (int weight = 0; weight < 300; weight++)
            launch(OTHER, 20 * GP_US);
        uint64_t step = train(10, 80, spacings[i]);
        assert_int_equal(job.count, 2);
        assert_true(length_of(0) < 40);
        assert_int_equal(job.windows[1].from, 300 + 2);
        assert_int_equal(job.windows[1].to, 300 + 2 * step + 1);
        train((int)(60 * GP_SECOND / (step * spacings[i])), 80, spacings[i]);
        assert_int_equal(job.count, 3);
        assert_in_range(length_of(2), step, 2 * step + 1);
    }
}

static void inference_gets_whole_calls_of_its_model(void **state)
{
    begin_job();
    job.next.has_operators = true;
    for (int step = 0; step < 1000; step++) {
        launch(ONCE, 20 * GP_US);
        pass(FORWARD, 80, 20 * GP_US);
    }
    assert_int_equal(job.count, 1);
    assert_int_equal(job.windows[0].from, 1);
    assert_in_range(length_of(0), 3 * 801, 4 * 801);
}

static void a_model_is_called_again_if_its_thread_has_left_it(void **state)
{
    begin_job();
    job.next.has_operators = true;
    for (int step = 0; step < 100; step++) {
        job.next.left_model = true;
        launch(FORWARD + 50, 20 * GP_US);
        job.next.left_model = false;
        pass(FORWARD, 8, 20 * GP_US);
    }
    assert_int_equal(job.count, 1);
    assert_in_range(length_of(0), 3 * 81, 4 * 81);
}

/* It times each kernel that it has built, and clears the cache before each launch. */
static void tune(uint64_t first_kernel, uint64_t clearing)
{
    for (uint64_t kernel = first_kernel; kernel < first_kernel + 10; kernel++) {
        job.now += 300 * GP_MS;
        for (int i = 0; i < 300; i++) {
            launch(clearing, 20 * GP_US);
            launch(kernel, 20 * GP_US);
        }
    }
}

static void a_compilers_tuning_does_not_stand_for_the_steps_of_training(void **state)
{
    begin_job();
    job.next.has_operators = true;
    tune(OTHER, OTHER + 50);
    tune(BACKWARD, BACKWARD + 50);
    job.next.after_optimizer = true;
    uint64_t tuned = job.launches, step = train(20, 8, 100 * GP_US);
    assert_false(job.schedule.open);
    assert_true(job.windows[job.count - 1].from <= tuned + step + 1);
    assert_true(job.windows[job.count - 1].to > tuned + step);
    assert_true(job.windows[job.count - 1].to <= tuned + 3 * step + 1);
}

/* Most of its pairs are in layers, and so come back at uneven distances. */
static void new_work_after_much_tuning_is_soon_inspected(void **state)
{
    begin_job();
    for (uint64_t round = 0; round < 4; round++)
        tune(OTHER + 100 * round, OTHER + 50);
    uint64_t tuned = job.launches, began = job.now;
    for (int step = 0; step < 300; step++) {
        launch(ONCE, 200 * GP_US);
        pass(FORWARD, 2, 200 * GP_US);
        launch(ONCE + 1, 200 * GP_US);
        pass(FORWARD, 3, 200 * GP_US);
    }
    assert_true(job.windows[job.count - 1].from > tuned);
    assert_true(job.windows[job.count - 1].time < began + 2 * GP_SECOND);
}

static void a_loop_of_one_long_kernel_keeps_most_of_its_steps(void **state)
{
    begin_job();
    job.next.has_operators = true;
    for (int step = 0; step < 50; step++)
        launch(OTHER, 50 * GP_MS);
    assert_in_range(job.inspected, 2, 5);
}

static void replays_are_hardly_inspected(void **state)
{
    for (int has_operators = 0; has_operators < 2; has_operators++) {
        begin_job();
        job.next.has_operators = has_operators;
        train(1, 24, 20 * GP_US);
        uint64_t before = job.inspected;
        for (int step = 0; step < 10000; step++)
            launch(GRAPH, 12 * GP_MS);
        assert_true(job.inspected - before <= 6);
    }
}

/* The kernel of a layer's product depends on the batch's size. */
static void varying_shapes_leave_most_steps_alone(void **state)
{
    begin_job();
    job.next.has_operators = true;
    uint64_t dice = 1;
    for (int step = 0; step < 300; step++) {
        dice = dice * 6364136223846793005 + 1;
        launch(ONCE, 400 * GP_US);
        for (int layer = 0; layer < 24; layer++) {
            pass(FORWARD, 1, 400 * GP_US);
            launch(FORWARD + 10 + (dice >> 58), 400 * GP_US);
        }
        pass(BACKWARD, 24, 400 * GP_US);
        job.next.after_optimizer = true;
    }
    assert_true(job.inspected < job.launches / 25);
}

int main(void)
{
    RUN(TEST(training_with_operators_is_inspected_as_it_warms_up),
        TEST(inference_gets_whole_calls_of_its_model), TEST(replays_are_hardly_inspected),
        TEST(a_loop_of_one_long_kernel_keeps_most_of_its_steps),
        TEST(a_model_is_called_again_if_its_thread_has_left_it),
        TEST(a_compilers_tuning_does_not_stand_for_the_steps_of_training),
        TEST(new_work_after_much_tuning_is_soon_inspected),
        TEST(varying_shapes_leave_most_steps_alone), TEST(a_steady_job_is_inspected_once_a_minute),
        TEST(a_job_with_slow_steps_gets_two_whole_ones),
        TEST(a_new_phase_is_inspected_and_an_old_one_is_not),
        TEST(new_kernels_without_end_get_few_inspections),
        TEST(work_that_never_repeats_is_not_inspected));
}
