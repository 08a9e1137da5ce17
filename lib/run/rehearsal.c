#include "lib/run/rehearsal.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <sys/mman.h>

#include "lib/host/sandbox.h"
#include "lib/run/footprint.h"

#define CODE_BYTES (64 * KIB)

enum {
    /* The short run then still fills any core's instruction window. */
    LONG_INSTRUCTIONS = 4096,
    SHORT_FRACTION = 4,
    TRIPS_FEWEST = 4,
    TRIPS_AMPLE = 16,

    /* A loop's exit is mispredicted in both runs alike if its trips vary by so many. */
    JITTER_MAX = 4,

    /* Copies hide the loop's branch. A core forwards stores quickly from only a few places. */
    COPIED_INSTRUCTIONS = 96,
    STORING_COPIES_MAX = 8,

    PLACEMENTS_TRIED = 12,
    PAGES_TOUCHED_MAX = 96,
};

/* Longer runs would not fit in an idle moment. */
static const double LONG_RUN_NS = 2000;

/* Normal numbers near 1 with full mantissas, whether they are read as floats or as doubles. */
static const uint64_t VECTOR_VALUE = 0x3fefffff3f7fffff;

struct trial {
    struct rehearsal *rehearsal;
    const struct block *block;
    struct prepared_block *prepared;
    uint8_t *touched[PAGES_TOUCHED_MAX];
    size_t touched_count;
};

void rehearsal_run(struct prepared_block *prepared, size_t trips)
{
    const struct variable *variables = prepared->trace.variables;

    for (const struct variable *each = variables; each < variables + prepared->trace.variable_count;
         each++)
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        memcpy((void *)each->address, &each->value, each->bytes);
    *prepared->counter = (uint64_t)-prepared->counter_step * trips;
    guard_run(&prepared->call, 1);
}

/* Of several, the first with the least 4K aliasing, which no program means to have. */
static void place(const struct trial *trial, struct placement placement)
{
    struct traced *traced = trial->rehearsal->traced;
    size_t fewest = SIZE_MAX;
    uint64_t first = placement.seed * PLACEMENTS_TRIED;
    uint64_t best = first;

    placement.base = trial->rehearsal->pages.base;
    for (placement.seed = first; placement.seed < first + PLACEMENTS_TRIED; placement.seed++) {
        trace_block(trial->block, &placement, &trial->prepared->trace, traced);

        size_t aliases = footprint_false_aliases(traced, trial->block->count);
        if (aliases == 0)
            return;
        best = aliases < fewest ? placement.seed : best;
        fewest = size_min(fewest, aliases);
    }
    placement.seed = best;
    trace_block(trial->block, &placement, &trial->prepared->trace, traced);
}

static bool lay_out(const struct trial *trial, bool is_trial, probed_error *error)
{
    struct code code = {.bytes = trial->prepared->mapping, .capacity = CODE_BYTES};

    if (!os_code_make_writable(code.bytes, CODE_BYTES, error))
        return false;
    layout_write(&trial->rehearsal->layout, is_trial, &code);
    return (!code.failed ||
            FAIL(error, PROBED_ERROR_LIMIT, "the block leaves no room for a loop")) &&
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
        uint8_t *start = is_page ? trial->touched[i] : trial->rehearsal->layout.relative;
        size_t size = !start ? 0 : is_page ? pages->page_bytes : LAYOUT_RELATIVE_BYTES;

        for (size_t at = 0; at < size; at += LINE_BYTES) {
            if (!pages_line_is_dirty(pages, start + at))
                continue;
            pages_fill(pages, start + at, LINE_BYTES);
            if (prepared->dirty_count < REHEARSAL_LINES_MAX)
                prepared->dirty_lines[prepared->dirty_count++] = start + at;
        }
    }
}

static double run_once(struct trial *trial, size_t trips)
{
    uint64_t start = tick_now(trial->rehearsal->tick);

    trial->prepared->call.signal = 0;
    rehearsal_run(trial->prepared, trips);

    double ns = tick_ns_since(trial->rehearsal->tick, start);
    isa_clean_up();
    if (trial->prepared->depends_on_memory)
        clean(trial);
    return ns;
}

static bool add_page(struct trial *trial, uintptr_t address, probed_error *error)
{
    if (trial->touched_count >= PAGES_TOUCHED_MAX)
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
static bool recover(struct trial *trial, probed_error *error)
{
    const struct guarded_kernel *call = &trial->prepared->call;
    struct layout *layout = &trial->rehearsal->layout;
    size_t offset = call->address - (uintptr_t)trial->prepared->mapping;
    size_t index = offset < CODE_BYTES ? layout_instruction_at(layout, offset) : SIZE_MAX;
    const char *cause = guard_describe(call->signal);

    if (call->signal == SIGSEGV || call->signal == SIGBUS)
        return add_page(trial, call->address, error);
    if (index == SIZE_MAX)
        return FAIL(error, call->signal == SIGPROF ? PROBED_ERROR_TIMEOUT : PROBED_ERROR_BAD_PARAMS,
                    "%s", cause);

    const struct instruction *instruction = &trial->block->instructions[index];
    if (instruction->flow != FLOW_BRANCH || layout->changes[index] == BRANCH_DROPPED)
        return FAIL(error, PROBED_ERROR_BAD_PARAMS, "%s at byte %u", strchr(cause, ' ') + 1,
                    instruction->offset);
    trial->prepared->added_slots += ++layout->changes[index] == BRANCH_DROPPED;
    return lay_out(trial, true, error);
}

/* Each try maps a page or changes a branch, so there is an end to them. */
static bool try_trips(struct trial *trial, size_t trips, probed_error *error)
{
    do
        run_once(trial, trips);
    while (trial->prepared->call.signal && recover(trial, error));
    return !trial->prepared->call.signal;
}

static bool try_runs(struct trial *trial, size_t most, probed_error *error)
{
    struct prepared_block *prepared = trial->prepared;
    size_t fewest = most / SHORT_FRACTION;

    prepared->jitter = size_min(JITTER_MAX, fewest / 2);
    prepared->trips[RUN_LONG] = most - prepared->jitter;
    prepared->trips[RUN_SHORT] = fewest;
    return try_trips(trial, most, error) && try_trips(trial, fewest - prepared->jitter, error) &&
           try_trips(trial, fewest + prepared->jitter, error);
}

/* Interruptions only add time. */
static double least_ns(struct trial *trial, size_t trips)
{
    return fmin(run_once(trial, trips), fmin(run_once(trial, trips), run_once(trial, trips)));
}

static void close_pages(struct trial *trial)
{
    clean(trial);
    while (trial->touched_count > 0)
        pages_close(&trial->rehearsal->pages, trial->touched[--trial->touched_count]);
}

static bool open_range(struct trial *trial, uintptr_t start, unsigned bytes, probed_error *error)
{
    for (size_t end = 0; end < 2; end++) {
        uintptr_t address = start + end * (bytes - 1);
        bool is_open = false;

        for (size_t page = 0; page < trial->touched_count; page++)
            is_open |=
                address - (uintptr_t)trial->touched[page] < trial->rehearsal->pages.page_bytes;
        if (!is_open && !add_page(trial, address, error))
            return false;
    }
    return true;
}

/* With an empty mask such an access does not fault on a missing page, but takes very long. */
static void open_masked(struct trial *trial, size_t repetitions)
{
    for (size_t i = 0; i < trial->block->count; i++) {
        const struct instruction *instruction = &trial->block->instructions[i];
        const struct traced *traced = &trial->rehearsal->traced[i];
        const struct access *access = traced->load.bytes ? &traced->load : &traced->store;

        if (!instruction->is_masked || instruction->relative_at || !access->regular)
            continue;
        for (size_t each = 0; each < repetitions; each++)
            open_range(trial, access_address(access, each), access->bytes, NULL);
    }
}

/* Opens the pages that no fault would. */
static bool open_ahead(struct trial *trial, size_t trips, probed_error *error)
{
    const struct trace *trace = &trial->prepared->trace;

    for (size_t i = 0; i < trace->variable_count; i++)
        if (!open_range(trial, trace->variables[i].address, trace->variables[i].bytes, error))
            return false;
    open_masked(trial, trips * trial->prepared->copies);
    return true;
}

static bool find_trips(struct trial *trial, size_t most, probed_error *error)
{
    if (!lay_out(trial, true, error) || !open_ahead(trial, most, error) ||
        !try_trips(trial, TRIPS_FEWEST, error))
        return false;

    double trip_ns = least_ns(trial, TRIPS_FEWEST) / TRIPS_FEWEST;
    if (trip_ns * TRIPS_AMPLE > LONG_RUN_NS) /* otherwise that was mostly the cost of a call */
        most = size_min(
            most, (size_t)fmin(TRIPS_AMPLE, TRIPS_AMPLE * LONG_RUN_NS / trip_ns / TRIPS_FEWEST));
    for (most = size_max(most, TRIPS_FEWEST); most > TRIPS_FEWEST;
         most = size_max(most / 2, TRIPS_FEWEST)) {
        if (try_runs(trial, most, NULL)) {
            double share = LONG_RUN_NS / least_ns(trial, most);

            return share >= 1 || most <= TRIPS_AMPLE ||
                   try_runs(trial, size_max(TRIPS_AMPLE, (size_t)(share * (double)most)), error);
        }
        close_pages(trial);
        if (!open_ahead(trial, most, error))
            return false;
    }
    return try_runs(trial, TRIPS_FEWEST, error);
}

static size_t mapping_bytes(const struct rehearsal *rehearsal)
{
    return CODE_BYTES + 2 * rehearsal->pages.page_bytes;
}

static size_t count_copies(const struct trial *trial, size_t repetitions)
{
    const struct block *block = trial->block;
    size_t copies = block->is_loop ? 1 : (COPIED_INSTRUCTIONS + block->count - 1) / block->count;

    for (size_t i = 0; i < block->count; i++)
        if (trial->rehearsal->traced[i].store.bytes)
            copies = size_min(copies, STORING_COPIES_MAX);
    return size_max(1, size_min(copies, repetitions / TRIPS_AMPLE));
}

static void plan_layout(const struct trial *trial, const struct setup *setup, size_t repetitions)
{
    const struct block *block = trial->block;
    struct layout *layout = &trial->rehearsal->layout;
    uint8_t *near = trial->prepared->mapping + CODE_BYTES;

    *layout = (struct layout){.block = block,
                              .copies = count_copies(trial, repetitions),
                              .line_offset = setup->line_offset,
                              .zeroes_vectors = setup->zeroes_vectors,
                              .counter = layout_choose_counter(block, !setup->holds_addresses),
                              .saved_stack = &trial->rehearsal->saved_stack,
                              .memory_counter =
                                  (uint64_t *)(void *)(near + trial->rehearsal->pages.page_bytes)};
    for (const struct instruction *each = block->instructions;
         each < block->instructions + block->count; each++) {
        layout->registers = (unsigned)size_max(
            layout->registers, isa_block_registers(block->bytes + each->offset, each->length));
        layout->relative = each->relative_at ? near : layout->relative;
    }
    if (layout->relative)
        pages_fill(&trial->rehearsal->pages, near, LAYOUT_RELATIVE_BYTES);
}

static void plan_call(const struct trial *trial, const struct setup *setup)
{
    static _Alignas(LINE_BYTES) uint64_t vectors[2][LINE_BYTES / sizeof(uint64_t)];
    const struct layout *layout = &trial->rehearsal->layout;
    struct prepared_block *prepared = trial->prepared;
    uint64_t *registers = prepared->trace.registers;

    for (size_t i = 0; i < COUNT(vectors[0]); i++)
        vectors[setup->holds_addresses][i] =
            setup->holds_addresses ? trial->rehearsal->pages.base : VECTOR_VALUE;
    prepared->call.call = (struct kernel_call){prepared->mapping, registers,
                                               vectors[setup->holds_addresses], layout->registers};
    prepared->counter = layout->counter.number < REGISTERS_MAX ? &registers[layout->counter.number]
                                                               : layout->memory_counter;
    prepared->counter_step = layout->counter.step;
    prepared->copies = layout->copies;
    prepared->added_slots = layout->counter.added_slots;
    prepared->depends_on_memory = prepared->trace.index_bytes || setup->holds_addresses;
    for (size_t i = 0; i < layout->counter.kept; i++)
        prepared->depends_on_memory |= trial->block->instructions[i].flow == FLOW_BRANCH ||
                                       trial->block->instructions[i].divides;
}

bool rehearsal_prepare(struct rehearsal *rehearsal, const struct block *block,
                       const struct setup *setup, struct prepared_block *prepared,
                       probed_error *error)
{
    struct trial trial = {.rehearsal = rehearsal, .block = block, .prepared = prepared};

    memset(prepared, 0, offsetof(struct prepared_block, dirty_lines));
    if (!layout_check(block, error) ||
        !(prepared->mapping = os_code_map(mapping_bytes(rehearsal), error)))
        return false;
    place(&trial, setup->placement);

    size_t repetitions = footprint_repetitions(
        rehearsal->traced, block->count, size_max(TRIPS_AMPLE, LONG_INSTRUCTIONS / block->count));
    plan_layout(&trial, setup, repetitions);
    plan_call(&trial, setup);

    bool ok =
        find_trips(&trial, repetitions / prepared->copies, error) && lay_out(&trial, false, error);
    for (size_t run = RUN_COUNT; ok && run-- > 0;)
        prepared->run_ns[run] = least_ns(&trial, prepared->trips[run]);
    if (ok) { /* last, so that the lines to restore are those of the longest run */
        prepared->call.signal = 0;
        rehearsal_run(prepared, prepared->trips[RUN_LONG] + prepared->jitter);
        isa_clean_up();
    }
    close_pages(&trial);
    return ok;
}

void rehearsal_release(const struct rehearsal *rehearsal, struct prepared_block *prepared)
{
    if (prepared->mapping)
        munmap(prepared->mapping, mapping_bytes(rehearsal));
    prepared->mapping = NULL;
}
