#include "lib/isa/period.h"

#include "lib/base/text.h"

/* A copy has at most a few helpers, and a branch its padding. */
enum { INSTRUCTIONS_MAX = PERIOD_MAX * 20 };

/* What a location holds of the last copy's outputs. */
enum { CHAIN = 1, OTHER_OUTPUT = 2 };

struct taint {
    uint8_t files[FILE_COUNT][REGISTERS_MAX];
    int64_t displacement; /* of the memory that is tainted */
};

static unsigned taint_of(const struct taint *taint, const struct instruction *instruction,
                         const struct operand *operand)
{
    if (operand->file == FILE_MEMORY && instruction->displacement != taint->displacement)
        return 0;
    return taint->files[operand->file][operand->number];
}

static void pass_through_helper(struct taint *taint, const struct instruction *helper)
{
    const struct operand *end = helper->operands + helper->operand_count;
    unsigned carried = 0;

    for (const struct operand *operand = helper->operands; operand < end; operand++)
        if (operand->read && !helper->same_sources)
            carried |= taint_of(taint, helper, operand);
    for (const struct operand *operand = helper->operands; operand < end; operand++)
        if (operand->written)
            taint->files[operand->file][operand->number] = (uint8_t)carried;
}

static void taint_outputs(struct taint *taint, const struct instruction *copy, struct recipe recipe)
{
    *taint = (struct taint){.displacement = copy->displacement};
    for (unsigned i = 0; i < copy->operand_count; i++)
        if (copy->operands[i].written)
            taint->files[copy->operands[i].file][copy->operands[i].number] |=
                i == recipe.to ? CHAIN : OTHER_OUTPUT;
}

static bool waits_as_planned(const struct taint *taint, const struct instruction *copy,
                             struct recipe recipe, probed_error *error)
{
    for (unsigned i = 0; i < copy->operand_count; i++) {
        const struct operand *operand = &copy->operands[i];
        bool chained = recipe.kind == KERNEL_LATENCY && i == recipe.from;
        /* A throughput kernel cuts such a chain only every few copies. */
        bool tolerated =
            operand->fixed && (recipe.kind == KERNEL_THROUGHPUT || operand->file == FILE_MEMORY);

        if (operand->read && taint_of(taint, copy, operand) != (chained ? CHAIN : 0) &&
            (chained || !tolerated))
            return FAIL(error, PROBED_ERROR_INTERNAL, "its kernel has a wrong dependency at %s",
                        place_names[operand->place]);
    }
    return true;
}

static bool is_the_form(const struct instruction *copy, const struct instruction *sample,
                        struct recipe recipe, probed_error *error)
{
    if (!text_equal(copy->form, sample->form) || copy->encoding != sample->encoding ||
        copy->operand_count != sample->operand_count)
        return FAIL(error, PROBED_ERROR_INTERNAL, "the encoder turns it into %s", copy->form);
    return copy->same_sources == (recipe.kind == KERNEL_SAME_SOURCES) ||
           FAIL(error, PROBED_ERROR_INTERNAL, "its kernel has the wrong sources");
}

bool period_verify(const struct period *period, const struct code *code,
                   const struct isa_form *form, struct recipe recipe, probed_error *error)
{
    struct instruction first = {0};
    struct instruction next;
    struct taint taint = {0};
    unsigned copies = 0;

    /* On into the next period, as far as its first copy. */
    for (size_t at = period->start, count = 0; count < INSTRUCTIONS_MAX; count++) {
        bool is_copy = at == period->copies[copies % period->copy_count];

        if (is_copy && copies == period->copy_count)
            return recipe.kind == KERNEL_SAME_SOURCES ||
                   waits_as_planned(&taint, &first, recipe, error);
        if (!isa_decode(code->bytes + at, period->end - at, &next))
            break;
        at = at + next.length == period->end ? period->start : at + next.length;
        if (!is_copy) {
            pass_through_helper(&taint, &next);
            continue;
        }
        if (!is_the_form(&next, &form->sample, recipe, error) ||
            (copies > 0 && !waits_as_planned(&taint, &next, recipe, error)))
            return false;
        if (copies++ == 0)
            first = next;
        taint_outputs(&taint, &next, recipe);
    }
    return FAIL(error, PROBED_ERROR_INTERNAL, "its kernel does not decode");
}
