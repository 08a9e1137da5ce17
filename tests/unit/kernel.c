/* The shape of the throughput kernels of this architecture's forms. Nothing is run. */
#include <math.h>
#include <stdlib.h>

#include "lib/isa/kernel.h"
#include "tests/unit/unit.h"

static struct data data;
static uint8_t bytes[64 * KIB];

static struct code generate(const struct isa_form *form, struct recipe recipe,
                            struct generated *generated)
{
    struct code code = {.bytes = bytes, .capacity = sizeof bytes};

    ck_assert_msg(kernel_generate(&code, &data, form, recipe, generated, NULL), "%s", form->name);
    return code;
}

/* Skips a test on an architecture that has no such form. */
static void with_form(const char *name, void (*check)(const struct isa_form *form))
{
    size_t count;
    struct isa_form *forms = isa_list(&count);

    ck_assert_ptr_nonnull(forms);
    for (const struct isa_form *form = forms; form < forms + count; form++)
        if (strcmp(form->name, name) == 0)
            check(form);
    free(forms);
}

static void check_cuts(const struct isa_form *form)
{
    struct recipe recipes[RECIPES_MAX];
    size_t count = kernel_recipes(form, recipes);
    double fewest = 1;
    double most = 0;

    for (size_t i = 0; i < count; i++) {
        struct generated generated;

        if (recipes[i].kind != KERNEL_THROUGHPUT)
            continue;
        generate(form, recipes[i], &generated);
        fewest = fmin(fewest, generated.extras);
        most = fmax(most, generated.extras);
    }
    ck_assert_double_lt(fewest, 0.125);
    ck_assert_double_eq(most, 0.5);
}

START_TEST(a_chain_through_a_fixed_register_is_cut_both_often_and_seldom)
{
    with_form(_i ? "adc r64, r64" : "add rax, imm32", check_cuts);
}
END_TEST

static void check_slots(const struct isa_form *form)
{
    struct generated generated;
    struct code code = generate(form, (struct recipe){.kind = KERNEL_THROUGHPUT}, &generated);
    struct instruction next;
    uint64_t words = 0;

    for (size_t at = 0; at < code.size; at += next.length) {
        ck_assert(isa_decode(bytes + at, code.size - at, &next));
        if (strcmp(next.form, form->name) == 0)
            words |= UINT64_C(1) << next.displacement / sizeof(uint32_t) % 64;
    }
    ck_assert_uint_eq(words & (words + 1), 0);
    ck_assert_int_ge(__builtin_popcountll(words), form->sample.memory_bytes < 4 ? 24 : 12);
}

START_TEST(stores_go_to_neighbouring_words_and_narrow_ones_to_more_of_them)
{
    static const char *const names[] = {"mov m8, r8", "mov m16, r16", "mov m32, r32"};

    with_form(names[_i], check_slots);
}
END_TEST

static void check_opcode(const struct isa_form *form)
{
    ck_assert_mem_eq(form->bytes, "\x0f\x1f", 2);
}

START_TEST(a_long_no_op_is_the_one_that_compilers_use)
{
    with_form("nop m32", check_opcode);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_chain_through_a_fixed_register_is_cut_both_often_and_seldom, 0, 2);
    tcase_add_loop_test(tests, stores_go_to_neighbouring_words_and_narrow_ones_to_more_of_them, 0,
                        3);
    tcase_add_test(tests, a_long_no_op_is_the_one_that_compilers_use);
}
