#include <ctype.h>

#include "lib/base/hash.h"
#include "lib/learn/plan.h"
#include "lib/timing/cycles.h"

enum { WIDE_BYTES = 64 };

enum { READS = 1, WRITES = 2 }; /* of memory */

/* What decides which forms share an experiment. */
struct traits {
    uint64_t mnemonic;
    unsigned files; /* a bit for each that its operands are in, the address and mask aside */
    unsigned written_files;
    unsigned access;
    bool has_latency;
    uint32_t latency, rthroughput;
    enum width width;
};

/* Digits only order the operands, as in vfmadd231ps, or give a width. */
static uint64_t hash_mnemonic(const char *name)
{
    uint64_t hash = FNV_START;

    for (; *name && *name != ' '; name++)
        hash = isdigit((unsigned char)*name) ? hash : fnv_byte(hash, (uint8_t)*name);
    return hash;
}

static struct traits describe(const struct isa_form *form, const struct form_entry *entry)
{
    const struct instruction *sample = &form->sample;
    const struct cost *latency = form_cost(entry, COST_LATENCY);
    struct traits traits = {.mnemonic = hash_mnemonic(sample->form),
                            .has_latency = latency,
                            .latency = latency ? latency->value : 0,
                            .rthroughput = form_cost(entry, COST_RTHROUGHPUT)->value,
                            .width = form->vector_bytes >= WIDE_BYTES ? WIDTH_WIDE : WIDTH_NARROW};

    for (const struct operand *operand = sample->operands;
         operand < sample->operands + sample->operand_count; operand++) {
        traits.written_files |= operand->written << operand->file;
        if (operand->file == FILE_MEMORY)
            traits.access = (operand->read ? READS : 0) | (operand->written ? WRITES : 0);
        else if (operand->place != PLACE_ADDRESS && operand->place != PLACE_MASK)
            traits.files |= 1U << operand->file;
    }
    return traits;
}

static bool is_memory(enum resource resource)
{
    return resource_works[resource] >= WORK_LOAD;
}

/* An operation on vectors needs the same units whether a source is a register or in memory. */
static uint64_t key_of(const struct rates *rates, struct traits traits, const struct isa_form *form,
                       enum resource resource)
{
    bool operates =
        traits.files >> FILE_VECTOR & 1 && traits.has_latency && !(traits.access & WRITES);

    if (operates && is_memory(resource)) {
        traits.mnemonic = form->sample.memory_bytes;
    } else if (operates && resource != RESOURCE_ISSUE) {
        uint32_t load =
            cost_thousandths(cycles_tidy(rates->cycles[traits.width][RESOURCE_VECTOR_LOAD]));

        traits.access = 0;
        traits.rthroughput = (uint32_t)size_max(traits.rthroughput, load);
    }

    uint64_t small = resource | traits.files << 8 | traits.written_files << 24 |
                     traits.access << 16 | traits.width << 20 | (traits.has_latency ? 1U << 21 : 0);
    return fnv_u64(fnv_u64(traits.mnemonic, small),
                   (uint64_t)traits.latency << 32 | traits.rthroughput);
}

/* Stores share address units with loads, and a move between register files may use any path. */
static bool may_use_memory_unit(struct traits traits, enum resource resource)
{
    unsigned crossing = 1U << FILE_GENERAL | 1U << FILE_VECTOR;
    unsigned wanted = resource_works[resource] == WORK_LOAD          ? READS | WRITES
                      : resource_works[resource] == WORK_VECTOR_LOAD ? READS
                                                                     : WRITES;

    return traits.access & wanted || (traits.files & crossing) == crossing;
}

/* A branch's kernel rests on flags and distances that fillers would change. */
static bool may_use(struct traits traits, const struct isa_form *form, enum resource resource)
{
    bool has_vectors = traits.files >> FILE_VECTOR & 1;

    if (form->sample.flow != FLOW_NEXT)
        return false;
    if (is_memory(resource))
        return may_use_memory_unit(traits, resource);
    if (resource_works[resource] == WORK_FLOAT_DIVIDE)
        return form->data_dependent && has_vectors;
    return resource_works[resource] != WORK_CONVERT || has_vectors;
}

size_t plan_mixes(const struct isa_form *form, const struct form_entry *entry,
                  const struct fillers *fillers, const struct rates *rates,
                  struct observation observations[RESOURCE_COUNT],
                  struct kernel_plan plans[RESOURCE_COUNT])
{
    struct traits traits = describe(form, entry);
    size_t count = 0;

    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        enum width width = rates->cycles[traits.width][resource] > 0 ? traits.width : WIDTH_NARROW;
        const struct filler *filler = &fillers->each[width][resource];
        double rate = rates->cycles[width][resource];
        unsigned filler_count = learn_filler_count(rate, cost_cycles(traits.rthroughput), resource);

        /* A filler that is wider than a form's encoding allows would time a change of mode. */
        if (filler_count == 0 || !may_use(traits, form, resource) ||
            (filler->is_wide && form->sample.upper_bits != UPPER_ZEROED))
            continue;
        observations[count] = (struct observation){.name = form->name,
                                                   .kind = EXPERIMENT_MIX,
                                                   .resource = resource,
                                                   .width = width,
                                                   .filler_count = (uint8_t)filler_count};
        plans[count++] = (struct kernel_plan){
            form, filler, fnv_u64(key_of(rates, traits, form, resource), filler_count) | 1,
            (float)((filler_count + (resource == RESOURCE_ISSUE)) * rate), form->vector_bytes};
    }
    return count;
}
