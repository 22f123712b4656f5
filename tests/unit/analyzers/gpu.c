/* The analyzers of a GPU as a whole: activity, gpu_time, copies, communication, readings, steps. */
#include "rig.h"

#include "tables/devices.h"
#include "tables/steps.h"

static void activity_counts_overlap_on_a_stream_once(void **state)
{
    START(activity);
    const struct gp_kernel_type *type = kernel_type("k", 1);
    struct gp_operation_event *beside = operation(type, 100, 400),
                              *overlapping = operation(type, 250, 350);
    beside->stream = &rig.streams[1];
    overlapping->edges.stream_free_at = 300;
    overlapping->gpu_free_at = 400;
    send_operation(beside);
    send_operation(copy(GP_UPLOAD, 1, 200, 300));
    send_operation(overlapping);
    finish();
    const struct gp_activity *row = ONLY(gp_activity);
    assert_int_equal(row->span_ns, 300);
    assert_int_equal(row->streams.count, 2);
    const struct gp_stream_row *first = row->streams.items;
    assert_int_equal(first->id, 7);
    assert_int_equal(first->operations, 2);
    assert_int_equal(first->kernels, 1);
    assert_int_equal(first->busy_ns, 150);
}

static void activity_takes_the_union_of_collectives(void **state)
{
    START(activity);
    const struct gp_kernel_type *type = kernel_type("ncclDevKernel_AllReduce_Sum_f32_RING_LL", 4);
    send_operation(operation(type, 100, 300));
    send_operation(operation(type, 200, 350));
    send_operation(operation(kernel_type("k", 1), 400, 500));
    finish();
    assert_int_equal(ONLY(gp_activity)->communication_ns, 250);
}

static void gpu_time_is_cut_to_the_phase(void **state)
{
    START(gpu_time);
    send_operation(copy(GP_UPLOAD, 1, 900, 1100));
    SEND(BUSY, 900, 1200, &(struct gp_busy_event){rig.gpu, GP_PART_COMPUTE});
    send_operation(copy(GP_UPLOAD, 1, 1200, 1300));
    SEND(BUSY, 1200, 1300, &(struct gp_busy_event){rig.gpu, GP_PART_COPIES});
    SEND_GAP(NULL, {1300, 1900, GP_IDLE_HOST}, {1900, 2500, GP_IDLE_LAUNCH});
    finish();
    const struct gp_gpu_time *row = ONLY(gp_gpu_time);
    struct gp_split expected = {{[GP_PART_COMPUTE] = 200,
                                 [GP_PART_COPIES] = 100,
                                 [GP_IDLE_HOST] = 600,
                                 [GP_IDLE_LAUNCH] = 100}};
    assert_memory_equal(&row->split, &expected, sizeof expected);
    assert_int_equal(row->copies, 1);
}

static void copies_are_summed_by_direction_and_memory_over_processes(void **state)
{
    START(copies);
    rig.job.from = 50;
    struct gp_operation_event *pageable = copy(GP_UPLOAD, 1000, 300, 390);
    pageable->work.pageable = true;
    send_operation(copy(GP_DOWNLOAD, 5, 40, 60));
    send_operation(copy(GP_UPLOAD, 64, 100, 110));
    send_operation(pageable);
    next_process();
    send_operation(copy(GP_UPLOAD, 36, 100, 130));
    finish();
    gp_copy_rows rows = ROWS(gp_copy_row);
    assert_int_equal(rows.count, 2);
    assert_false(rows.items[0]->pageable);
    assert_int_equal(rows.items[0]->bytes, 100);
    assert_int_equal(rows.items[0]->durations.total, 40);
    assert_true(rows.items[1]->pageable);
    assert_int_equal(rows.items[1]->bytes, 1000);
}

static void send_collective(uint64_t start, uint64_t end, struct gp_collective_kernel part)
{
    SEND(COLLECTIVE, start, end,
         &(struct gp_collective_event){operation(kernel_type("nccl", 1), start, end), &part});
}

static void waiting_in_a_collective_is_blamed_on_the_last_to_come(void **state)
{
    START(communication);
    const struct gp_gpu *late = gp_process_gpu(rig.job.processes.items[1], 0);
    struct gp_collective_kernel last = {.gpu = late, .is_matched = true};
    send_collective(
        1100, 1500,
        (struct gp_collective_kernel){.late = &last, .waiting_ns = 300, .is_matched = true});
    send_collective(1600, 1650, (struct gp_collective_kernel){0});
    next_process();
    send_collective(1400, 1500, last);
    finish();
    gp_communications rows = ROWS(gp_communication);
    assert_int_equal(rows.count, 2);
    assert_int_equal(rows.items[0]->kernel_ns, 450);
    assert_int_equal(rows.items[0]->matched_ns, 400);
    assert_int_equal(rows.items[0]->waiting_ns, 300);
    assert_int_equal(rows.items[0]->caused_ns, 0);
    assert_ptr_equal(rows.items[1]->gpu, late);
    assert_int_equal(rows.items[1]->waiting_ns, 0);
    assert_int_equal(rows.items[1]->caused_ns, 300);
}

static void send_reading(uint64_t ms, uint64_t watts, uint64_t mhz, uint64_t throttle)
{
    struct gp_telemetry record = {ms * GP_MS, .power_mw = watts * 1000 + 1, .sm_mhz = mhz + 1,
                                  .throttle = throttle + 1};
    SEND(READING, record.time, record.time, &(struct gp_reading_event){rig.gpu, &record});
}

static void readings_that_look_back_before_the_phase_are_left_out(void **state)
{
    START(readings);
    rig.stretch = (struct gp_stretch){GP_SECOND, 9 * GP_SECOND};
    send_reading(1100, 70, 300, 0);
    send_reading(1500, 200, 1900, 0);
    send_reading(2500, 700, 1500, 0x04);
    finish();
    const struct gp_readings *row = ONLY(gp_readings);
    assert_float_equal(gp_mean_of(row->sm_mhz), 1700, 1e-3);
    assert_float_equal(gp_mean_of(row->power_w), 700, 1e-3);
    assert_float_equal(gp_mean_of(row->power_capped), 0.5, 1e-6);
    assert_true(isnan(gp_mean_of(row->sm_active)));
}

static void send_step(uint64_t number, uint64_t start, uint64_t busy, uint64_t idle)
{
    SEND(STEP, start, start + busy + idle,
         &(struct gp_step_event){number, {{[GP_PART_COMPUTE] = busy, [GP_IDLE_HOST] = idle}}});
}

static void the_slowest_step_says_what_it_had_more_of(void **state)
{
    START(steps);
    send_step(1, 500, 100, 500);
    send_step(2, 1100, 100, 0);
    send_step(3, 1200, 100, 0);
    next_process();
    send_step(2, 1100, 100, 300);
    send_step(3, 1500, 100, 100);
    finish();
    const struct gp_steps_row *row = ONLY(gp_steps_row);
    assert_int_equal(row->times.count, 4);
    assert_int_equal(row->by_process.count, 2);
    assert_ptr_equal(row->slowest.items->process, rig.process);
    assert_int_equal(row->slowest.items->duration_ns, 400);
    assert_int_equal(row->slowest.items->excess_ns.parts[GP_IDLE_HOST], 100);
    assert_int_equal(row->slowest.items->excess_ns.parts[GP_PART_COMPUTE], 0);
}

static void no_steps_give_no_row(void **state)
{
    START(steps);
    finish();
    assert_int_equal(ROWS(gp_steps_row).count, 0);
}

int test_gpu(void)
{
    RUN(RIG_TEST(activity_counts_overlap_on_a_stream_once),
        RIG_TEST(activity_takes_the_union_of_collectives), RIG_TEST(gpu_time_is_cut_to_the_phase),
        RIG_TEST(copies_are_summed_by_direction_and_memory_over_processes),
        RIG_TEST(waiting_in_a_collective_is_blamed_on_the_last_to_come),
        RIG_TEST(readings_that_look_back_before_the_phase_are_left_out),
        RIG_TEST(the_slowest_step_says_what_it_had_more_of), RIG_TEST(no_steps_give_no_row));
}
