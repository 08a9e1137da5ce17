#include "lib/predict/aliasing.h"

#include "lib/base/hash.h"

enum {
    REPETITIONS = 4,
    RECENT_STORES = 64, /* an older one has long reached the cache */
    LINE_BYTES = 64,
};

struct access {
    uint64_t address;
    unsigned bytes;
    uint8_t base; /* the register's number */
};

struct store {
    struct access access;
    uint64_t value;
    uint16_t step, repetition;
};

struct machine_state {
    uint64_t registers[REGISTERS_MAX];
    struct store stores[RECENT_STORES];
    size_t store_count;
    uint16_t repetition;
};

/* Aligned, as most pointers are. */
static uint64_t mix(uint64_t hash, uint64_t value)
{
    return hash_word(hash_word(hash, &value), &value) * LINE_BYTES;
}

static const struct store *recent_store(const struct machine_state *state, size_t age)
{
    return &state->stores[(state->store_count - 1 - age) % RECENT_STORES];
}

static uint64_t load(const struct machine_state *state, struct step *step, struct access access)
{
    step->forwarding = FORWARDING_NONE;
    for (size_t age = 0; age < size_min(state->store_count, RECENT_STORES); age++) {
        const struct store *store = recent_store(state, age);
        uint64_t offset = access.address - store->access.address;

        if (offset + access.bytes - 1 >= store->access.bytes + access.bytes - 1)
            continue;

        bool same = offset == 0 && access.bytes == store->access.bytes;
        step->store = store->step;
        step->store_distance = state->repetition - store->repetition;
        step->forwarding =
            offset >= store->access.bytes || offset + access.bytes > store->access.bytes
                ? FORWARDING_FAILS
            : same && access.base == store->access.base && !step->instruction->relative_at
                ? FORWARDING_WHOLE
                : FORWARDING_PART;
        return same ? store->value : mix(store->value, offset);
    }
    return mix(1, access.address);
}

static void store(struct machine_state *state, struct step *step, struct store stored)
{
    step->starts_line =
        state->store_count == 0 ||
        recent_store(state, 0)->access.address / LINE_BYTES != stored.access.address / LINE_BYTES;
    stored.repetition = state->repetition;
    state->stores[state->store_count++ % RECENT_STORES] = stored;
}

/* What a step has read so far. */
struct sources {
    struct access operand;
    uint64_t sum, hash;
};

static void add_source(struct sources *sources, uint64_t value)
{
    sources->sum += value;
    sources->hash = hash_word(sources->hash, &value);
}

static struct sources read_registers(const struct machine_state *state, const struct step *step)
{
    const struct instruction *instruction = step->instruction;
    struct sources sources = {.operand = {(uint64_t)instruction->displacement,
                                          size_max(1, instruction->memory_bytes), UINT8_MAX},
                              .sum = (uint64_t)instruction->immediate,
                              .hash =
                                  (uintptr_t)step->entry.costs + (uint64_t)instruction->immediate};

    if (instruction->relative_at)
        sources.operand.address += mix(2, 0) + instruction->offset + instruction->length;
    for (const struct operand *operand = instruction->operands;
         operand < instruction->operands + instruction->operand_count; operand++) {
        uint64_t value = operand->file == FILE_GENERAL ? state->registers[operand->number]
                                                       : mix(3, instruction->offset);

        if (operand->place == PLACE_ADDRESS) {
            sources.operand.address += value;
            sources.operand.base = operand->number;
        } else if (operand->place == PLACE_INDEX) {
            sources.operand.address += value * instruction->scale;
        } else if (operand->read && operand->file != FILE_MEMORY && !step->is_idiom) {
            add_source(&sources, value);
        }
    }
    return sources;
}

static void run_step(struct machine_state *state, struct step *steps, uint16_t index)
{
    struct step *step = &steps[index];
    const struct instruction *instruction = step->instruction;
    struct sources sources = read_registers(state, step);
    int pushed = instruction->flow == FLOW_NEXT ? instruction->stack_bytes : 0;
    uint64_t *stack = &state->registers[4];
    struct access top = {*stack + (pushed < 0 ? pushed : 0), pushed < 0 ? -pushed : pushed,
                         4};

    *stack += pushed;
    if (step->loads)
        add_source(&sources, load(state, step, pushed > 0 ? top : sources.operand));
    else if (!step->stores)
        add_source(&sources, sources.operand.address);

    uint64_t result = instruction->is_sum ? sources.sum : mix(sources.hash, 0);
    if (step->stores)
        store(state, step, (struct store){pushed < 0 ? top : sources.operand, result, index, 0});
    for (const struct operand *operand = instruction->operands;
         operand < instruction->operands + instruction->operand_count; operand++) {
        if (operand->written && operand->file == FILE_GENERAL) {
            state->registers[operand->number] =
                operand->place == PLACE_ADDRESS ? mix(4, sources.operand.address) : result;
            result = mix(result, 0);
        }
    }
}

void aliasing_find(struct step *steps, size_t count)
{
    struct machine_state state;
    bool loads = false;
    bool stores = false;

    for (size_t i = 0; i < count; i++) {
        loads |= steps[i].loads;
        stores |= steps[i].stores;
    }
    if (!stores)
        return;
    for (unsigned i = 0; i < REGISTERS_MAX; i++)
        state.registers[i] = mix(5, i);
    state.store_count = 0;
    for (state.repetition = 0; state.repetition < (loads ? REPETITIONS : 2); state.repetition++)
        for (size_t i = 0; i < count; i++)
            run_step(&state, steps, (uint16_t)i);
}
