#include "choose.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "host.h"

/* The prediction sees loops but not the code around them, so the race is given a wide field. */
enum { TIMED_MAX = 10 };
static const double RACE_MS = 4, FINAL_MS = 1.5;

/* A smaller lead over LLVM's own choice may be chance. */
static const double LEAD_MIN = 0.01;

static double now_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* Where LLVM cannot follow a hint, several variants come out the same. */
static bool is_new(const struct choice *choice, LLVMMemoryBufferRef object)
{
    size_t size = LLVMGetBufferSize(object);

    for (size_t i = 0; i < choice->count; i++) {
        LLVMMemoryBufferRef other = choice->candidates[i].code.object;

        if (LLVMGetBufferSize(other) == size &&
            memcmp(LLVMGetBufferStart(other), LLVMGetBufferStart(object), size) == 0)
            return false;
    }
    return true;
}

static void compile_all(const struct advisers *advisers, const struct loop *loop,
                        struct choice *choice)
{
    struct variant variants[VARIANTS_MAX];
    size_t count = plan_variants(advisers->profile, loop, variants);

    for (size_t i = 0; i < (advisers->table ? count : 1); i++) {
        struct code code = compile(loop, variants[i]);

        if (is_new(choice, code.object))
            choice->candidates[choice->count++] = (struct candidate){.code = code};
        else
            LLVMDisposeMemoryBuffer(code.object);
    }
}

/* Of two that tie, the smaller has less to do around its loops. */
static int by_prediction(const void *a, const void *b)
{
    const struct candidate *first = a, *second = b;

    if (first->predicted_cycles != second->predicted_cycles)
        return first->predicted_cycles < second->predicted_cycles ? -1 : 1;
    return (int)LLVMGetBufferSize(first->code.object) - (int)LLVMGetBufferSize(second->code.object);
}

static void rank(const probed_table *table, const struct loop *loop, struct choice *choice)
{
    for (size_t i = 0; i < choice->count; i++)
        choice->candidates[i].predicted_cycles =
            plan_cycles(table, loop, &choice->candidates[i].code);
    qsort(choice->candidates + 1, choice->count - 1, sizeof *choice->candidates, by_prediction);
}

struct call {
    loop_fn *function;
    const struct loop *loop;
};

static void run(void *context)
{
    const struct call *call = context;

    call->function(call->loop->data, call->loop->length);
}

/* A race fails if the thread loses its core for the whole of it. */
static probed_choice run_race(probed_timer *timer, const probed_candidate *entries, size_t count,
                              double deadline_ms)
{
    probed_choice result = {0};

    for (int tries = 0; tries < 3; tries++)
        if (probed_pick_fastest(timer, entries, count, deadline_ms, &result, sizeof result, NULL))
            break;
    return result;
}

/* The winner of many is partly lucky, so the best rival then meets LLVM's own choice afresh. */
static size_t race(probed_timer *timer, const struct loop *loop, const struct choice *choice)
{
    struct call calls[TIMED_MAX];
    probed_candidate entries[TIMED_MAX];

    if (choice->timed_count < 2)
        return 0;
    for (size_t i = 0; i < choice->timed_count; i++) {
        calls[i] = (struct call){choice->candidates[i].linked.function, loop};
        entries[i] = (probed_candidate){run, &calls[i]};
    }

    size_t rival = 1 + run_race(timer, entries + 1, choice->timed_count - 1, RACE_MS).index;
    probed_choice final =
        run_race(timer, (probed_candidate[]){entries[0], entries[rival]}, 2, FINAL_MS);
    return final.index == 1 && final.lead >= LEAD_MIN ? rival : 0;
}

void choose(const struct advisers *advisers, const struct loop *loop, struct choice *choice)
{
    choice->count = 0;
    compile_all(advisers, loop, choice);

    double start_ms = now_ms();
    rank(advisers->table, loop, choice);
    choice->choosing_ms = now_ms() - start_ms;

    choice->timed_count = choice->count < TIMED_MAX ? choice->count : TIMED_MAX;
    for (size_t i = 0; i < choice->timed_count; i++)
        if (!link_open(&choice->candidates[i].linked, choice->candidates[i].code.object,
                       loop->name))
            give_up("the code does not link");

    start_ms = now_ms();
    choice->winner = &choice->candidates[race(advisers->timer, loop, choice)];
    choice->choosing_ms += now_ms() - start_ms;
}

void choice_free(struct choice *choice)
{
    for (size_t i = 0; i < choice->count; i++) {
        if (i < choice->timed_count)
            link_close(&choice->candidates[i].linked);
        LLVMDisposeMemoryBuffer(choice->candidates[i].code.object);
    }
}
