/* What the unit tests share. Each file is a program of its own, and defines add_tests(). */
#pragma once

#include <check.h>
#include <stdlib.h>
#include <string.h>

#include "lib/profile/draft.h"

void add_tests(TCase *tests);

/* A clean, measured figure. The result may be adjusted until the next one is put. */
struct figure *put(struct draft *draft, const char *key, double value, double error);

#define assert_near(actual, expected, fraction) \
    ck_assert_double_eq_tol(actual, expected, (expected) * (fraction))
#define assert_contains(text, part) \
    ck_assert_msg(strstr(text, part), "\"%s\" lacks \"%s\"", text, part)
