/* Which kernels a form needs. */
#include "lib/isa/period.h"

bool kernel_starts_at_register(const struct isa_form *form, struct recipe recipe)
{
    enum place place = form->sample.operands[recipe.from].place;
    bool of_address = place == PLACE_ADDRESS || place == PLACE_INDEX;

    /* Without a memory operand, as in lea, an address is plain arithmetic. */
    return recipe.kind == KERNEL_LATENCY &&
           (of_address ? !instruction_operand(&form->sample, PLACE_MEMORY)
                       : place != PLACE_MASK && place != PLACE_FLAGS && place != PLACE_MEMORY);
}

static bool has_path(const struct isa_form *form, unsigned from, unsigned to)
{
    const struct operand *input = &form->sample.operands[from];
    const struct operand *output = &form->sample.operands[to];

    if (form->opaque || !input->read || !output->written || (form->consumed >> from & 1) ||
        (form->consumed >> to & 1))
        return false;

    /* A store that moves its base leaves nothing at a known address to load again. */
    const struct operand *base = instruction_operand(&form->sample, PLACE_ADDRESS);
    if (output->file == FILE_MEMORY && base && base->written)
        return false;

    /* The time from a store to a load is the store's path. An updated base has only its own. */
    return from == to || (input->file != FILE_MEMORY && output->place != PLACE_ADDRESS);
}

/* Whether it has two sources and a destination, all free to be the same register. */
static bool could_be_idiom(const struct isa_form *form)
{
    const struct instruction *sample = &form->sample;
    unsigned sources = 0;
    bool written = false;

    for (unsigned i = 0; i < sample->operand_count; i++) {
        const struct operand *operand = &sample->operands[i];

        if (operand->file == FILE_FLAGS)
            continue;
        if (operand->fixed || operand->span > 1 || operand->place > PLACE_OP6 ||
            operand->file != sample->operands[0].file)
            return false;
        sources += operand->read;
        written |= operand->written;
    }
    return sources == 2 && written && !form->opaque && !form->data_dependent;
}

static bool needs_cuts(const struct isa_form *form)
{
    for (unsigned i = 0; i < form->sample.operand_count; i++)
        if (kernel_must_cut(&form->sample.operands[i]) && !(form->consumed >> i & 1))
            return !form->opaque;
    return false;
}

size_t kernel_recipes(const struct isa_form *form, struct recipe recipes[RECIPES_MAX])
{
    /* Short chains overlap better, and long ones spend less on cuts. The best differs by core. */
    static const uint8_t other_cuts[] = {2, PERIOD_MAX};
    unsigned operands = form->sample.operand_count;
    size_t count = 0;

    for (unsigned simple = 0; simple <= form->data_dependent; simple++) {
        recipes[count++] = (struct recipe){KERNEL_THROUGHPUT, .simple_data = simple};
        for (size_t i = 0; !form->data_dependent && needs_cuts(form) && i < COUNT(other_cuts); i++)
            recipes[count++] = (struct recipe){KERNEL_THROUGHPUT, .copies_to_a_cut = other_cuts[i]};
        for (unsigned i = 0; i < operands * operands && count + 2 < RECIPES_MAX; i++) {
            struct recipe path = {KERNEL_LATENCY, i / operands, i % operands,
                                  .simple_data = simple};

            if (has_path(form, path.from, path.to) &&
                (!simple || kernel_starts_at_register(form, path)))
                recipes[count++] = path;
        }
    }
    if (could_be_idiom(form))
        recipes[count++] = (struct recipe){.kind = KERNEL_SAME_SOURCES};
    return count;
}
