#include "tests/unit/unit.h"

#include "lib/base/text.h"

struct figure *put(struct draft *draft, const char *key, double value, double error)
{
    struct figure figure = {.value = value, .error = error, .origin = ORIGIN_MEASURED};

    text_copy(figure.key, sizeof figure.key, key);
    draft_put_figure(draft, &figure);
    return draft_figure(draft, key);
}

int main(int argc, char **argv)
{
    Suite *suite = suite_create(argc > 0 ? argv[0] : "unit");
    TCase *tests = tcase_create("all");

    tcase_set_timeout(tests, 0); /* meson has one, and no test here depends on time */
    add_tests(tests);
    suite_add_tcase(suite, tests);

    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
