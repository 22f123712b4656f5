/* cmocka, with the headers that it needs first. */
#ifndef GP_UNIT_H
#define GP_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define TEST cmocka_unit_test
#define RUN(...)                                     \
    const struct CMUnitTest tests[] = {__VA_ARGS__}; \
    return cmocka_run_group_tests(tests, NULL, NULL)

/* The same numbers on every run, so that a failure can be repeated. */
static inline uint64_t random_below(uint64_t limit)
{
    static uint64_t state = 1;
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (state >> 24) % limit;
}

#endif
