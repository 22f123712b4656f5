#include "unit.h"

#include "analysis/kernels/bounds.h"
#include "base/names/names.h"
#include "base/text.h"

#include <locale.h>
#include <math.h>

static void expect_and_free(char *text, const char *expected)
{
    assert_string_equal(text, expected);
    free(text);
}

static void quantiles_stay_within_their_stated_error(void **state)
{
    struct gp_distribution d = {0};
    for (uint64_t i = 1; i <= GP_EXACT_VALUES; i++)
        gp_distribution_add(&d, 1000000 - i);
    assert_true(gp_distribution_quantile(&d, 0.5) == 1000000 - (GP_EXACT_VALUES + 1) / 2.0);
    for (uint64_t i = GP_EXACT_VALUES + 1; i <= 1000000; i++)
        gp_distribution_add(&d, 1000000 - i);
    assert_false(gp_distribution_is_exact(&d));
    for (int percent = 1; percent < 100; percent++)
        assert_true(fabs(gp_distribution_quantile(&d, percent / 100.0) / (percent * 1e4) - 1) <
                    0.008);
    assert_true(fabs(gp_distribution_deviation(&d) - 1e6 / sqrt(12)) < 1);
    gp_distribution_free(&d);
}

static void the_rule_turns_at_its_thresholds(void **state)
{
    assert_int_equal(gp_bound_by_throughput(0.80, 0.79), GP_BOUND_COMPUTE);
    assert_int_equal(gp_bound_by_throughput(0.79, 0.80), GP_BOUND_BANDWIDTH);
    assert_int_equal(gp_bound_by_throughput(0.59, 0.10), GP_BOUND_LATENCY);
    assert_int_equal(gp_bound_by_throughput(0.60, 0.45), GP_BOUND_COMPUTE);
    assert_int_equal(gp_bound_by_throughput(0.70, 0.79), GP_BOUND_BALANCED);
}

static void quantities_read_and_print(void **state)
{
    uint64_t ns;
    double amount;
    assert_true(gp_parse_time("1.5", &ns) && ns == 1500000000);
    assert_true(gp_parse_time("30 µs", &ns) && ns == 30000);
    assert_false(gp_parse_time("-1s", &ns) || gp_parse_time("nan", &ns) ||
                 gp_parse_time("1,5s", &ns));
    assert_true(gp_parse_amount("48K", true, &amount) && amount == 49152);
    assert_true(gp_parse_amount("14GB", false, &amount) && amount == 14e9);
    assert_true(gp_parse_amount("1GiB", false, &amount) && amount == 1 << 30);
    assert_string_equal(GP_TIME(999600), "1.00 ms");
    assert_string_equal(GP_SHARE(0.996), "99.6%");
    assert_string_equal(GP_NUMBER(1234567), "1,234,567");
}

static void text_is_cut_by_columns(void **state)
{
    const char *wide = "漢字漢字漢字漢字abc漢字";
    for (int width = 2; width < 30; width++) {
        char *text;
        size_t size;
        FILE *out = open_memstream(&text, &size);
        int printed = gp_text_print_cut(out, wide, width);
        fclose(out);
        assert_true(printed <= width);
        assert_int_equal(printed, gp_text_width(text));
        free(text);
    }
    expect_and_free(gp_text_inert("é\xc3(\0\xed\xa0\x80", 8), "é\\xc3(\\x00\\xed\\xa0\\x80");
}

static void names_keep_what_tells_them_apart(void **state)
{
    expect_and_free(gp_name_shorten("void ns::(anonymous namespace)::scan<128, true>"),
                    "scan<128, true>");
    expect_and_free(
        gp_name_shorten(
            "at::native::elementwise_kernel<128, 2, "
            "at::native::gpu_kernel_impl<at::native::copy_kernel("
            "at::TensorIteratorBase&, bool)::{lambda(c10::Half)#1}>, std::array<char*, 2ul> >"),
        "elementwise_kernel<copy_kernel, Half>");
    expect_and_free(gp_name_difference("gemm<Shape<128, 64>>", "gemm<Shape<128, 66>>"), "64");

    /* Longer than the 1,024 characters at which demanglers usually give up. */
    char *mangled = gp_format("_Z1fI");
    for (int i = 0; i < 200; i++)
        gp_append(&mangled, "7type%03d", i);
    gp_append(&mangled, "Evv");
    char *plain = gp_name_demangle(mangled, true);
    assert_non_null(strstr(plain, "type198, type199>()"));
    free(plain);
    free(mangled);
}

int main(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    RUN(TEST(quantiles_stay_within_their_stated_error), TEST(the_rule_turns_at_its_thresholds),
        TEST(quantities_read_and_print), TEST(text_is_cut_by_columns),
        TEST(names_keep_what_tells_them_apart));
}
