#include "lib/probes/instructions/uses.h"

#include <ctype.h>
#include <stdlib.h>

#include "lib/base/hash.h"

enum { SLOTS = 4 * CHUNK_KERNELS, WIDE_BYTES = 64 };

enum { READS = 1, WRITES = 2 }; /* of memory */

struct experiment {
    uint64_t key; /* 0 in a free slot */
    const struct timed_kernel *kernel;
    unsigned filler_count;
};

struct uses {
    const struct core *core;
    const struct model *model;
    struct chunk *chunk;
    size_t count;
    struct experiment experiments[SLOTS];
};

/* What decides which forms share an experiment. */
struct traits {
    uint64_t mnemonic;
    unsigned files; /* a bit for each that its operands are in, the address and mask aside */
    unsigned access;
    bool has_latency;
    uint32_t latency, rthroughput;
    enum width width;
};

struct uses *uses_create(const struct core *core, const struct model *model, struct chunk *chunk)
{
    struct uses *uses = malloc(sizeof *uses);

    if (uses) {
        uses->core = core;
        uses->model = model;
        uses->chunk = chunk;
    }
    return uses;
}

void uses_begin(struct uses *uses)
{
    uses->count = 0;
    memset(uses->experiments, 0, sizeof uses->experiments);
}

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
        if (operand->file == FILE_MEMORY)
            traits.access = (operand->read ? READS : 0) | (operand->written ? WRITES : 0);
        else if (operand->place != PLACE_ADDRESS && operand->place != PLACE_MASK)
            traits.files |= 1U << operand->file;
    }
    return traits;
}

static bool is_memory(enum resource resource)
{
    return resource >= RESOURCE_LOAD;
}

/* An operation on vectors needs the same units whether a source is a register or in memory. */
static uint64_t key_of(const struct uses *uses, struct traits traits, const struct isa_form *form,
                       enum resource resource)
{
    bool operates =
        traits.files >> FILE_VECTOR & 1 && traits.has_latency && !(traits.access & WRITES);

    if (operates && is_memory(resource)) {
        traits.mnemonic = form->sample.memory_bytes;
    } else if (operates && resource != RESOURCE_ISSUE) {
        uint32_t load = uses->model->rthroughputs[traits.width][RESOURCE_VECTOR_LOAD];

        traits.access = 0;
        traits.rthroughput = (uint32_t)size_max(traits.rthroughput, load);
    }

    uint64_t small = resource | traits.files << 8 | traits.access << 16 | traits.width << 20 |
                     (traits.has_latency ? 1U << 21 : 0);
    return fnv_u64(fnv_u64(traits.mnemonic, small),
                   (uint64_t)traits.latency << 32 | traits.rthroughput) |
           1;
}

static enum width filler_width(const struct uses *uses, struct traits traits,
                               enum resource resource)
{
    return uses->core->rates.cycles[traits.width][resource] > 0 ? traits.width : WIDTH_NARROW;
}

/* Stores share address units with loads, and a move between register files may use any path. */
static bool may_use_memory_unit(struct traits traits, enum resource resource)
{
    unsigned crossing = 1U << FILE_GENERAL | 1U << FILE_VECTOR;
    unsigned wanted = resource == RESOURCE_LOAD          ? READS | WRITES
                      : resource == RESOURCE_VECTOR_LOAD ? READS
                                                         : WRITES;

    return traits.access & wanted || (traits.files & crossing) == crossing;
}

/* A branch's kernel rests on flags and distances that fillers would change. */
static unsigned count_fillers(const struct uses *uses, struct traits traits,
                              const struct isa_form *form, enum resource resource)
{
    enum width width = filler_width(uses, traits, resource);

    if (!uses->model->rthroughputs[width][resource] || form->sample.flow != FLOW_NEXT ||
        (is_memory(resource) && !may_use_memory_unit(traits, resource)) ||
        (resource == RESOURCE_DIVIDE && !(form->data_dependent && traits.files >> FILE_VECTOR & 1)))
        return 0;
    return fit_filler_count(uses->core->rates.cycles[width][resource],
                            cost_cycles(traits.rthroughput), resource);
}

static struct experiment *find_experiment(struct uses *uses, uint64_t key)
{
    size_t slot = key % SLOTS;

    while (uses->experiments[slot].key && uses->experiments[slot].key != key)
        slot = (slot + 1) % SLOTS;
    return &uses->experiments[slot];
}

bool uses_add(struct uses *uses, const struct isa_form *form, const struct form_entry *entry)
{
    struct traits traits = describe(form, entry);

    if (!chunk_has_room(uses->chunk, RESOURCE_COUNT) || uses->count > SLOTS / 2)
        return false;
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        enum width width = filler_width(uses, traits, resource);
        struct filler filler = uses->core->fillers[width][resource];
        uint64_t key = key_of(uses, traits, form, resource);
        struct experiment *experiment = find_experiment(uses, key);

        filler.count = count_fillers(uses, traits, form, resource);
        if (filler.count == 0 || experiment->key)
            continue;

        double least_cycles = (filler.count + (resource == RESOURCE_ISSUE)) *
                              uses->core->rates.cycles[width][resource];
        *experiment = (struct experiment){
            key, chunk_add_mix(uses->chunk, form, &filler, least_cycles), filler.count};
        uses->count++;
    }
    return true;
}

static double fit(const struct uses *uses, enum resource resource, double filler_cycles,
                  const struct experiment *experiment, double rthroughput)
{
    double slot_cycles = cost_cycles(uses->model->rthroughputs[WIDTH_NARROW][RESOURCE_ISSUE]);
    unsigned count = experiment ? experiment->filler_count : 0;
    double cycles = experiment ? experiment->kernel->cycles.value : 0;

    if (resource == RESOURCE_ISSUE && slot_cycles > 0)
        return fit_issue_use(slot_cycles, filler_cycles, count, cycles, rthroughput);
    return experiment ? fit_use(filler_cycles, count, cycles, rthroughput, resource) : 0;
}

bool uses_take(struct uses *uses, const struct isa_form *form, struct form_entry *entry,
               struct cost costs[COSTS_MAX])
{
    struct traits traits = describe(form, entry);
    size_t count = 0;

    for (size_t i = 0; i < entry->cost_count && count < COSTS_MAX - RESOURCE_COUNT; i++)
        if (entry->costs[i].kind != COST_USE)
            costs[count++] = entry->costs[i];
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        const struct experiment *experiment =
            count_fillers(uses, traits, form, resource)
                ? find_experiment(uses, key_of(uses, traits, form, resource))
                : NULL;
        double rate = uses->core->rates.cycles[filler_width(uses, traits, resource)][resource];
        double use = fit(uses, resource, rate, experiment, cost_cycles(traits.rthroughput));
        struct cost fresh = {.kind = COST_USE,
                             .from = (uint8_t)resource,
                             .value = cost_thousandths(use),
                             .error = cost_thousandths(fmin(use, rate) / 4)};
        const struct cost *old = form_cost_like(entry, &fresh);

        if (experiment && experiment->kernel->cycles.noisy)
            return false;
        if (old && costs_agree(old, &fresh))
            fresh = (struct cost){COST_USE, fresh.from, 0, false, old->value, old->error};
        if (use > 0 || resource == RESOURCE_ISSUE)
            costs[count++] = fresh;
    }
    entry->costs = costs;
    entry->cost_count = count;
    return true;
}
