#include "lib/isa/block.h"
#include "lib/learn/columns.h"
#include "lib/learn/plan.h"

/* Each block stands between two symbols, in a section that is never run where it is. */
#define BLOCK(symbol, text)                                          \
    extern const uint8_t symbol##_start[] __asm__(#symbol "_start"); \
    extern const uint8_t symbol##_end[] __asm__(#symbol "_end");     \
    __asm__(".text\n.p2align 2\n" #symbol "_start:\n8:\n" text "\n9:\n" #symbol "_end:\n");
#define BOTH(id, trial, baseline) BLOCK(trial_##id, trial) BLOCK(baseline_##id, baseline)
#define EXPANDED(...) BOTH(__VA_ARGS__)

#define PARAMETER(id, name, rule, x86, aarch64) EXPANDED(id, x86 aarch64)
#include "lib/table/parameters.def"

static const struct {
    const uint8_t *start, *end;
} blocks[PARAMETER_COUNT][2] = {
#define PARAMETER(id, ...) \
    {{trial_##id##_start, trial_##id##_end}, {baseline_##id##_start, baseline_##id##_end}},
#include "lib/table/parameters.def"
};

static bool chip_has(const struct form_table *table, const uint8_t *code, size_t size)
{
    struct instruction instruction;
    struct form_entry entry;

    for (size_t at = 0; at < size; at += instruction.length)
        if (!isa_decode(code + at, size - at, &instruction) ||
            (form_table_find(table, instruction.form, &entry) && entry.cost_count == 0))
            return false;
    return size > 0;
}

size_t plan_trials(const struct form_table *table, struct observation observations[TRIALS_MAX])
{
    size_t count = 0;

    for (enum parameter parameter = 0; parameter < PARAMETER_COUNT; parameter++) {
        for (size_t i = 0; i < 2; i++) {
            const uint8_t *code = blocks[parameter][i].start;
            size_t size = (size_t)(blocks[parameter][i].end - code);

            if (!chip_has(table, code, size))
                break;
            observations[count++] =
                (struct observation){.name = parameter_names[parameter],
                                     .code = code,
                                     .size = (uint16_t)size,
                                     .kind = i ? EXPERIMENT_BASELINE : EXPERIMENT_TRIAL};
        }
    }
    return count;
}
