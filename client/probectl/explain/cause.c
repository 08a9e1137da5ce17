#include "client/probectl/explain/cause.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "client/probectl/format.h"
#include "lib/base/text.h"
#include "lib/isa/trace.h"

const char *const cause_names[CAUSE_COUNT] = {"unknown", "core", "memory", "branches"};
const char *const level_names[LEVEL_COUNT] = {"l1d", "l2", "l3", "mem"};
static const char *const level_words[LEVEL_COUNT] = {"L1", "L2", "L3", "main memory"};

/* Cores keep 10 to 24 misses under way, and real loops reach about half of that. */
static const double PARALLEL_MISSES = 8;

/* Prefetchers follow shorter strides. */
enum { STREAM_STRIDE_MOST = 4 * LINE_BYTES };

/* A core's own work hides transfers for only about this share of its time. */
static const double OVERLAP = 0.75;

/* A cause must add this share of the prediction. */
static const double EXCESS_LEAST = 0.35;

/* A program on the core's other thread can slow a loop by up to this much. */
static const double SHARED_CORE_FACTOR = 2;

/* Of a loop that was seen to be slow, a cause must explain this share of the excess. */
static const double EXPLAINED_LEAST = 0.15;

void chip_costs_read(struct chip_costs *chip, const struct profile *profile, const char *kind)
{
    chip->ghz = profile_value(profile, format("%s.clock.current", kind).chars, 0);
    chip->mispredict = profile_value(profile, format("%s.mispredict.penalty", kind).chars, 0);
    chip->curve_count = curve_collect(profile, kind, chip->curve);
    for (enum level level = 0; level < LEVEL_MEMORY; level++)
        chip->usable_bytes[level] = profile_value(
            profile, format("%s.%s.usable", kind, level_names[level]).chars,
            profile_value(profile, format("%s.%s.size", kind, level_names[level]).chars, 0));
}

static enum level level_of(const struct chip_costs *chip, double bytes)
{
    enum level level = 0;

    while (level < LEVEL_MEMORY && bytes > chip->usable_bytes[level])
        level++;
    return level;
}

static struct curve_point curve_at(const struct chip_costs *chip, double bytes)
{
    struct curve_point point = chip->curve[0];

    for (size_t i = 1; i < chip->curve_count && chip->curve[i - 1].bytes < bytes; i++) {
        point.latency_ns = chip->curve[i].latency_ns;
        point.bandwidth = chip->curve[i].bandwidth > 0 ? chip->curve[i].bandwidth : point.bandwidth;
    }
    return point;
}

static double find_working_set(const struct loop_facts *loop)
{
    double total = 0;

    for (size_t i = 0; i < loop->access_count; i++) {
        const struct extent *own = &loop->accesses[i].extent;
        uint64_t middle = own->low / 2 + own->high / 2;
        bool is_covered = false;

        for (size_t k = 0; k < loop->access_count; k++) {
            const struct extent *other = &loop->accesses[k].extent;

            is_covered |= middle >= other->low && middle < other->high &&
                          (other->bytes > own->bytes || (other->bytes == own->bytes && k < i));
        }
        total += is_covered ? 0 : own->bytes;
    }
    return total;
}

static bool is_stream(const struct access_facts *access)
{
    return access->walk.new_lines < 1.0 / 2 ||
           (access->walk.stride && llabs(access->walk.stride) <= STREAM_STRIDE_MOST);
}

struct memory_cost {
    double excess; /* in cycles, over the prediction */
    const struct access_facts *worst;
    enum level level;
};

/* Waiting for a chained load adds to the prediction. Other traffic overlaps with it. */
static struct memory_cost weigh_memory(const struct chip_costs *chip, const struct loop_facts *loop,
                                       double working_set)
{
    struct memory_cost cost = {0};
    double waits = 0;
    double traffic = 0;
    double most = 0;

    for (const struct access_facts *access = loop->accesses;
         chip->curve_count > 0 && access < loop->accesses + loop->access_count; access++) {
        double bytes = 2 * access->extent.bytes <= chip->usable_bytes[LEVEL_L1] ? 0 : working_set;
        struct curve_point point = curve_at(chip, bytes);
        bool is_waited_for = access->is_chained && !is_stream(access);
        double line_ns =
            point.bandwidth > 0 ? (1 + access->stores / 2.0) * LINE_BYTES / point.bandwidth : 0;

        if (level_of(chip, bytes) == LEVEL_L1)
            continue;
        if (is_waited_for)
            line_ns = point.latency_ns - chip->curve->latency_ns;
        else if (!is_stream(access))
            line_ns = fmax(line_ns, point.latency_ns / PARALLEL_MISSES);

        double cycles = access->walk.new_lines * line_ns * chip->ghz;
        *(is_waited_for ? &waits : &traffic) += cycles;
        if (cycles > most)
            cost = (struct memory_cost){.worst = access, .level = level_of(chip, bytes)};
        most = fmax(most, cycles);
    }
    /* Other programs may have taken the shared cache. */
    if (cost.level == LEVEL_L3 && waits > 0 &&
        loop->iteration_ns >
            cost.worst->walk.new_lines * chip->curve[chip->curve_count - 1].latency_ns * 2 / 3)
        cost.level = LEVEL_MEMORY;
    cost.excess = waits + fmax(0, traffic - OVERLAP * loop->cycles);
    return cost;
}

static enum cause choose_by_measurement(const struct loop_facts *loop, double measured,
                                        const struct memory_cost *memory, double branches)
{
    double excess = measured - loop->cycles;

    if (excess <= fmax(loop->error, EXCESS_LEAST * loop->cycles))
        return CAUSE_CORE;
    if (fmax(memory->excess, branches) >= EXPLAINED_LEAST * excess)
        return memory->excess > branches ? CAUSE_MEMORY : CAUSE_BRANCHES;
    if (measured <= SHARED_CORE_FACTOR * loop->cycles + loop->error)
        return CAUSE_CORE;
    if (loop->is_incomplete)
        return CAUSE_UNKNOWN;
    if (loop->has_unseen_branches)
        return memory->worst || loop->has_unseen_accesses ? CAUSE_UNKNOWN : CAUSE_BRANCHES;

    /* Misses in the TLB and conflicts in a cache are not estimated, but a stream has few. */
    return memory->worst && (!is_stream(memory->worst) || memory->level > LEVEL_L2) ? CAUSE_MEMORY
                                                                                    : CAUSE_UNKNOWN;
}

static enum cause choose_by_estimate(const struct loop_facts *loop,
                                     const struct memory_cost *memory, double branches)
{
    enum { UNPREDICTED_CYCLES = 10 }; /* a guess for a loop with no prediction */

    if (fmax(memory->excess, branches) >=
        EXCESS_LEAST * (loop->cycles > 0 ? loop->cycles : UNPREDICTED_CYCLES))
        return memory->excess > branches ? CAUSE_MEMORY : CAUSE_BRANCHES;
    return loop->cycles <= 0 || loop->is_incomplete || loop->has_unseen_accesses ||
                   loop->has_unseen_branches
               ? CAUSE_UNKNOWN
               : CAUSE_CORE;
}

static struct text describe_memory(const struct memory_cost *memory, double working_set)
{
    const struct access_facts *access = memory->worst;

    assert(access);

    struct text manner =
        is_stream(access)    ? format("streams through")
        : access->is_chained ? format("chases pointers through")
        : access->walk.stride
            ? format("takes strides of %" PRId64 " bytes through", access->walk.stride)
            : format("jumps about in");

    return format("it %s %s, which has to come from %s", manner.chars,
                  format_bytes(working_set).chars, level_words[memory->level]);
}

static struct text describe_doubt(const struct chip_costs *chip, const struct loop_facts *loop)
{
    if (loop->cycles <= 0)
        return format("its cost could not be predicted: %s", loop->limit);
    return format("%s", loop->is_incomplete ? "the prediction leaves out a call or an instruction"
                        : chip->curve_count == 0    ? "the profile has no memory figures"
                        : loop->has_unseen_accesses ? "not all of its addresses could be seen"
                        : loop->has_unseen_branches ? "its branches could not be watched"
                                                    : "neither memory nor branches explain that");
}

static struct text describe(const struct chip_costs *chip, const struct loop_facts *loop,
                            const struct memory_cost *memory, const struct diagnosis *diagnosis)
{
    switch (diagnosis->cause) {
    case CAUSE_MEMORY:
        return describe_memory(memory, diagnosis->working_set);
    case CAUSE_BRANCHES:
        return loop->mispredictions > 0
                   ? format("its branches follow no pattern: about %.2g are mispredicted in each "
                            "iteration, at %.0f cycles each",
                            loop->mispredictions, chip->mispredict)
                   : format("its data fits in L1, which leaves its branches");
    case CAUSE_CORE:
        return format("%sthe limit is %s",
                      diagnosis->measured > 0
                          ? ""
                          : "the caches keep up with it and its branches cost little, so ",
                      loop->limit);
    default:
        return describe_doubt(chip, loop);
    }
}

void cause_diagnose(const struct chip_costs *chip, const struct loop_facts *given,
                    struct diagnosis *diagnosis)
{
    struct loop_facts loop = *given;
    double working_set = find_working_set(&loop);
    struct memory_cost memory = weigh_memory(chip, &loop, working_set);
    double branches = loop.mispredictions * chip->mispredict;
    double measured = loop.cycles > 0 ? loop.iteration_ns * chip->ghz : 0;
    char *text = diagnosis->evidence;

    loop.has_unseen_accesses |= chip->curve_count == 0 && loop.access_count > 0;
    loop.has_unseen_branches |= chip->mispredict <= 0 && loop.mispredictions > 0;
    *diagnosis = (struct diagnosis){
        .cause = measured > 0 ? choose_by_measurement(&loop, measured, &memory, branches)
                              : choose_by_estimate(&loop, &memory, branches),
        .level = memory.level,
        .working_set = working_set,
        .measured = measured};
    if (measured > 0)
        text_format(text, sizeof diagnosis->evidence,
                    "an iteration took %.3g cycles where %.3g were predicted, and ", measured,
                    loop.cycles);
    text_append(text, sizeof diagnosis->evidence, "%s.",
                describe(chip, &loop, &memory, diagnosis).chars);
    *text = (char)(*text - 'a' + 'A');
}
