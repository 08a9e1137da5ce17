#include "lib/run/rehearsal.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <sys/mman.h>

#include "lib/host/sandbox.h"

#define CODE_BYTES (128 * KIB)

enum {
    /* The long run fits in most micro-op caches, and a loop's in the quickest branch predictor. */
    LONG_INSTRUCTIONS = 1024,
    LONG_BYTES = 8192,
    LOOP_COPIES = 128,
    SHORT_FRACTION = 6,
    AMPLE_COPIES = 16,

    PAGES_TOUCHED_MAX = 96,
    GROWTH_BYTES = 20 * KIB, /* that further copies may add to the first two's memory */
};

/* The first values of the registers. */
enum seed {
    SEED_POINTERS,
    SEED_STRIDES,  /* small numbers where a register may be a step or an index */
    SEED_REVERSED, /* pointers in the opposite order, and in the vector registers too */
    SEED_COUNT,
};

/* Longer runs would not fit in an idle moment. */
static const double LONG_RUN_NS = 1500;

/* Normal numbers near 1 with full mantissas, whether they are read as floats or as doubles. */
static const uint64_t VECTOR_VALUE = 0x3fefffff3f7fffff;

struct trial {
    struct rehearsal *rehearsal;
    const struct block *block;
    struct prepared_block *prepared;
    uint8_t *touched[PAGES_TOUCHED_MAX];
    size_t touched_count, touched_max;
    bool hung;
};

/* A bit for each general register that the block changes, or uses as a base. */
static uint32_t find_pointers(const struct block *block)
{
    uint32_t found = 1U << STACK_POINTER;

    for (const struct instruction *each = block->instructions;
         each < block->instructions + block->count; each++)
        for (const struct operand *operand = each->operands;
             operand < each->operands + each->operand_count; operand++)
            if (operand->file == FILE_GENERAL &&
                (operand->written ||
                 (operand->place == PLACE_ADDRESS && instruction_operand(each, PLACE_MEMORY))))
                found |= UINT32_C(1) << operand->number;
    return found;
}

/*
 * Each register points to its own page, and to its own part of a page, so that none seem to alias.
 * The third is far below the rest: as rdx it holds the upper half of a dividend.
 */
static void seed(struct trial *trial, enum seed kind)
{
    static _Alignas(64) uint64_t vectors[SEED_COUNT][8];
    struct rehearsal *rehearsal = trial->rehearsal;
    uint64_t *values = rehearsal->copies.values;
    uint64_t base = rehearsal->pages.base;
    uint32_t pointers = kind == SEED_STRIDES ? find_pointers(trial->block) : UINT32_MAX;
    bool reversed = kind == SEED_REVERSED;

    for (size_t i = 0; i < REGISTERS_MAX; i++) {
        size_t rank = reversed ? REGISTERS_MAX - i : i + 1;

        values[i] = pointers >> i & 1 ? (i == 2 ? base / 4 : base) + rank * (256 * KIB + 4 * KIB) +
                                            i * 7 % 16 * 256 + 128
                                      : (3 + i % 4 * 2) * PAGES_LINE_BYTES;
    }
    values[STACK_POINTER] += reversed * sizeof(uint64_t); /* as at the start of a function */
    for (size_t i = 0; i < COUNT(vectors[0]); i++)
        vectors[kind][i] = reversed ? base : VECTOR_VALUE;
    for (size_t run = 0; run < RUN_COUNT; run++)
        trial->prepared->calls[run].call.pattern = vectors[kind];
    memset(rehearsal->copies.reversed, 0, sizeof rehearsal->copies.reversed);
}

static bool lay_out(struct trial *trial, size_t count, bool is_trial, probed_error *error)
{
    struct prepared_block *prepared = trial->prepared;
    struct code code = {.bytes = prepared->mapping, .capacity = CODE_BYTES};

    if (!os_code_make_writable(code.bytes, CODE_BYTES, error))
        return false;
    prepared->copies[RUN_LONG] = count;
    prepared->copies[RUN_SHORT] = size_max(1, count / SHORT_FRACTION);
    for (size_t run = is_trial ? 1 : RUN_COUNT; run-- > 0;)
        prepared->calls[run].call.code =
            copies_lay_out(&trial->rehearsal->copies, prepared->copies[run], is_trial, &code);
    return (!code.failed || FAIL(error, PROBED_ERROR_LIMIT, "the block is too large")) &&
           os_code_make_executable(code.bytes, CODE_BYTES, error);
}

/* Restores memory, and notes the lines that needed it. */
static void clean(struct trial *trial)
{
    const struct pages *pages = &trial->rehearsal->pages;
    struct prepared_block *prepared = trial->prepared;

    prepared->dirty_count = 0;
    for (size_t i = 0; i <= trial->touched_count; i++) {
        bool is_page = i < trial->touched_count;
        uint8_t *start = is_page ? trial->touched[i] : trial->rehearsal->copies.relative;
        size_t size = !start ? 0 : is_page ? pages->page_bytes : COPIES_RELATIVE_BYTES;

        for (size_t at = 0; at < size; at += PAGES_LINE_BYTES) {
            if (!pages_line_is_dirty(pages, start + at))
                continue;
            pages_fill(pages, start + at, PAGES_LINE_BYTES);
            if (prepared->dirty_count < REHEARSAL_LINES_MAX)
                prepared->dirty_lines[prepared->dirty_count++] = start + at;
        }
    }
}

static double run_once(struct trial *trial, size_t run)
{
    struct guarded_kernel *call = &trial->prepared->calls[run];
    uint64_t start = tick_now(trial->rehearsal->tick);

    call->signal = 0;
    guard_run(call, 1);

    double ns = tick_ns_since(trial->rehearsal->tick, start);
    isa_clean_up();
    clean(trial);
    return ns;
}

static bool add_page(struct trial *trial, uintptr_t address, probed_error *error)
{
    if (trial->touched_count >= trial->touched_max)
        return FAIL(error, PROBED_ERROR_LIMIT, "it touches more memory than fits in L1");

    uint8_t *page = pages_open(&trial->rehearsal->pages, address);
    if (page) {
        trial->touched[trial->touched_count++] = page;
        return true;
    }
    if (address == 0) /* which is all that the system says of a general protection fault */
        return FAIL(error, PROBED_ERROR_BAD_PARAMS,
                    "a protection fault, from a privileged instruction or from a null, unaligned "
                    "or impossible address");
    return FAIL(error, PROBED_ERROR_BAD_PARAMS,
                "a memory fault at 0x%" PRIxPTR ", where no page can be mapped", address);
}

/* Makes the next run get further than the one that trapped, or says why it cannot. */
static bool recover(struct trial *trial, size_t count, probed_error *error)
{
    const struct guarded_kernel *call = &trial->prepared->calls[RUN_LONG];
    struct copies *copies = &trial->rehearsal->copies;
    size_t offset = call->address - (uintptr_t)trial->prepared->mapping;
    size_t place = offset < CODE_BYTES ? copies_place_at(copies, count, offset) : SIZE_MAX;
    const char *cause = guard_describe(call->signal);

    trial->hung = call->signal == SIGPROF;
    if (call->signal == SIGSEGV || call->signal == SIGBUS)
        return add_page(trial, call->address, error);
    if (place == SIZE_MAX)
        return FAIL(error, PROBED_ERROR_BAD_PARAMS, "%s", cause);

    const struct instruction *instruction =
        &trial->block->instructions[place % trial->block->count];
    if (instruction->flow != FLOW_BRANCH)
        return FAIL(error, PROBED_ERROR_BAD_PARAMS, "%s at byte %u", strchr(cause, ' ') + 1,
                    instruction->offset);
    return (copies_reverse(copies, place) ||
            FAIL(error, PROBED_ERROR_BAD_PARAMS, "the loop cannot be kept going at byte %u",
                 instruction->offset)) &&
           lay_out(trial, count, true, error);
}

static bool try_copies(struct trial *trial, size_t count, probed_error *error)
{
    if (!lay_out(trial, count, true, error))
        return false;

    /* A branch on a random number would be reversed for ever. */
    for (size_t tries = 0; tries < PAGES_TOUCHED_MAX + count * trial->block->count; tries++) {
        run_once(trial, RUN_LONG);
        if (!trial->prepared->calls[RUN_LONG].signal)
            return true;
        if (!recover(trial, count, error))
            return false;
    }
    return FAIL(error, PROBED_ERROR_BAD_PARAMS, "its branches go differently each time");
}

/* Interruptions only add time. */
static double least_ns(struct trial *trial, size_t run)
{
    return fmin(run_once(trial, run), fmin(run_once(trial, run), run_once(trial, run)));
}

static size_t most_copies(const struct block *block)
{
    size_t most = size_min(LONG_INSTRUCTIONS / block->count, LONG_BYTES / block->size);

    return size_max(2, block->is_loop ? size_min(most, LOOP_COPIES) : most);
}

static void close_pages(struct trial *trial)
{
    while (trial->touched_count > 0)
        pages_close(&trial->rehearsal->pages, trial->touched[--trial->touched_count]);
}

/* Returns how many copies can run, or 0. */
static size_t grow(struct trial *trial, enum seed kind, probed_error *error)
{
    size_t most = most_copies(trial->block);
    size_t growth = size_max(2, GROWTH_BYTES / trial->rehearsal->pages.page_bytes);
    size_t count = 2;

    close_pages(trial);
    seed(trial, kind);
    trial->touched_max = PAGES_TOUCHED_MAX - growth;
    if (!try_copies(trial, count, error))
        return 0;
    trial->touched_max = trial->touched_count + growth;
    while (count < most &&
           least_ns(trial, RUN_LONG) < LONG_RUN_NS * (count < AMPLE_COPIES ? 4 : 1) &&
           try_copies(trial, size_min(2 * count, most), NULL))
        count = size_min(2 * count, most);
    return count;
}

/* Other first values may suit a block that soon faults. The first failure is the one to report. */
static size_t find_copies(struct trial *trial, probed_error *error)
{
    size_t ample = size_min(AMPLE_COPIES, most_copies(trial->block));
    size_t most = 0;
    enum seed best = SEED_POINTERS;

    for (enum seed kind = 0; kind < SEED_COUNT; kind++) {
        size_t count = grow(trial, kind, kind == SEED_POINTERS ? error : NULL);

        if (count >= ample || (trial->hung && most == 0))
            return count;
        best = count > most ? kind : best;
        most = size_max(most, count);
    }
    return most > 0 ? grow(trial, best, error) : 0;
}

static size_t mapping_bytes(const struct rehearsal *rehearsal)
{
    return CODE_BYTES + rehearsal->pages.page_bytes;
}

static void describe(struct trial *trial)
{
    const struct block *block = trial->block;
    struct copies *copies = &trial->rehearsal->copies;
    struct guarded_kernel *calls = trial->prepared->calls;

    copies->block = block;
    copies->saved_stack = &trial->rehearsal->saved_stack;
    copies->relative = NULL;
    for (const struct instruction *each = block->instructions;
         each < block->instructions + block->count; each++) {
        calls[RUN_LONG].call.registers = calls[RUN_SHORT].call.registers =
            (unsigned)size_max(calls[RUN_LONG].call.registers,
                               isa_block_registers(block->bytes + each->offset, each->length));
        if (each->relative_at)
            copies->relative = trial->prepared->mapping + CODE_BYTES;
    }
    if (copies->relative)
        pages_fill(&trial->rehearsal->pages, copies->relative, COPIES_RELATIVE_BYTES);
}

bool rehearsal_prepare(struct rehearsal *rehearsal, const struct block *block,
                       struct prepared_block *prepared, probed_error *error)
{
    struct trial trial = {.rehearsal = rehearsal, .block = block, .prepared = prepared};

    memset(prepared, 0, offsetof(struct prepared_block, dirty_lines));
    if (!copies_check(block, error) ||
        !(prepared->mapping = os_code_map(mapping_bytes(rehearsal), error)))
        return false;
    describe(&trial);

    size_t count = find_copies(&trial, error);
    bool ok = count > 0 && lay_out(&trial, count, false, error);
    for (size_t run = RUN_COUNT; ok && run-- > 0;)
        prepared->run_ns[run] = least_ns(&trial, run);
    close_pages(&trial);
    return ok;
}

void rehearsal_release(const struct rehearsal *rehearsal, struct prepared_block *prepared)
{
    if (prepared->mapping)
        munmap(prepared->mapping, mapping_bytes(rehearsal));
    prepared->mapping = NULL;
}
