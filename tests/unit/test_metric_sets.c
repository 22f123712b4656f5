/* Every chip's set must fit one pass. This runs NVIDIA's real CUPTI, whose host half needs no GPU.
 */
#include "unit.h"

#include <stdio.h>

#include "settings.h"
#include "sources/counters/pm_sampling.h"

static const char *const chips[] = {"TU102", "TU104", "TU106", "TU116", "TU117", "GA100", "GA102",
                                    "GA103", "GA104", "GA106", "GA107", "AD102", "AD103", "AD104",
                                    "AD106", "AD107", "GH100", "GB100", "GB102", "GB110", "GB202",
                                    "GB203", "GB205", "GB206", "GB207", "GA10B", "GB10B", "GB20B"};

static void fits(const char *chip, bool generic)
{
    struct gp_pm pm = {0};
    snprintf(pm.chip, sizeof pm.chip, "%s", chip);
    CUptiResult result = gp_pm_prepare(&pm, generic);
    if (result)
        fail_msg("%s, set %s: %s gave %s", chip, pm.set->name, pm.step, gp_cupti_error(result));
    free(pm.config);
}

static void every_chip_fits_one_pass(void **state)
{
    for (size_t i = 0; i < sizeof chips / sizeof *chips; i++) {
        fits(chips[i], false);
        assert_string_not_equal(gp_metric_set_for(chips[i], false)->name, "generic");
    }
}

static void the_later_passes_fit_every_chip_too(void **state)
{
    for (size_t i = 0; i < 2 * sizeof chips / sizeof *chips; i++) {
        struct gp_pm pm = {0};
        snprintf(pm.chip, sizeof pm.chip, "%s", chips[i / 2]);
        CUptiResult result = gp_pm_prepare_set(&pm, gp_detail_set_for(pm.chip, i % 2));
        if (result)
            fail_msg("%s, set %s: %s gave %s", pm.chip, pm.set->name, pm.step,
                     gp_cupti_error(result));
        free(pm.config);
    }
}

static void the_generic_set_fits_hopper_and_the_a100(void **state)
{
    fits("GH100", true);
    fits("GA100", true);
}

static void only_hopper_counts_as_checked(void **state)
{
    for (size_t i = 0; i < sizeof chips / sizeof *chips; i++)
        assert_int_equal(gp_metric_set_checked(gp_metric_set_for(chips[i], false), chips[i]),
                         !strcmp(chips[i], "GH100"));
    assert_string_equal(gp_metric_set_for("GX999", false)->name, "generic");
    assert_false(gp_metric_set_checked(gp_metric_set_for("GX999", false), "GX999"));
}

static void cupti_12_8_has_a_set_for_the_common_chips(void **state)
{
    static const char *const common[] = {"GA100", "AD102", "GB100", "GB202", "GH100"};
    assert_int_equal(gp_cupti.version, GP_CUPTI_12_8);
    for (size_t i = 0; i < sizeof common / sizeof *common; i++)
        fits(common[i], false);
    uint64_t fields = 0;
    for (unsigned pass = 0; pass < 2; pass++) {
        struct gp_pm pm = {.chip = "GH100"};
        assert_int_equal(gp_pm_prepare_set(&pm, gp_detail_set_for(pm.chip, pass)), CUPTI_SUCCESS);
        fields |= gp_pm_fields(&pm);
        free(pm.config);
    }
    assert_int_equal(~fields & ((1 << GP_DETAIL_COUNT) - 1),
                     1 << GP_DETAIL_local_sectors | 1 << GP_DETAIL_conflicts);
}

/* An argument is the path of CUPTI 12.8. */
int main(int argc, char **argv)
{
    gp_settings.cupti = argc > 1 ? argv[1] : "";
    if (!gp_cupti_load())
        return 1;
    gp_cupti_load_counter_libraries();
    if (argc > 1) {
        RUN(TEST(cupti_12_8_has_a_set_for_the_common_chips));
    }
    RUN(TEST(every_chip_fits_one_pass), TEST(the_later_passes_fit_every_chip_too),
        TEST(the_generic_set_fits_hopper_and_the_a100), TEST(only_hopper_counts_as_checked));
}
