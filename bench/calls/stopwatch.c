/*
 * Traces and times calls of x86-64 functions, for stopwatch.py. It is the truth that probed is
 * judged by, so it must share no code with lib/.
 */
#include <math.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>
#include <x86intrin.h>

/* The ABI passes six integers or pointers in registers, where a function ignores the extra ones. */
struct call {
    void (*function)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);
    uint64_t arguments[6]; /* the first is the length */
    uint64_t trip_length;  /* how much of it one trip of the loop handles */
};

struct sample {
    double cycle_ticks[2], nop_ticks[2]; /* before and after the calls */
    double short_ticks, long_ticks;      /* for one call */
};

size_t stopwatch_trace(const struct call *call, uint64_t *addresses, size_t capacity);
void stopwatch_sample(const struct call *shorter, const struct call *longer, struct sample *samples,
                      size_t count);

/* Long against the counter's steps of up to 10 ns, and short against spells of interference. */
enum { BATCH_TICKS = 12000, ADD_TRIPS = 100, NOP_TRIPS = 200, CALIBRATION_LENGTH = 94 };

enum { OVERHEAD_READS = 8 };

enum { TRAP_FLAG = 0x100 };

/* A signal handler takes no argument of ours. */
static struct {
    uint64_t *addresses;
    volatile size_t count;
    size_t capacity;
} trace;

static void run(const struct call *call, uint64_t trips_left_out)
{
    const uint64_t *a = call->arguments;

    call->function(a[0] - trips_left_out * call->trip_length, a[1], a[2], a[3], a[4], a[5]);
}

static void record_step(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    if (trace.count < trace.capacity)
        trace.addresses[trace.count] = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    trace.count++;
}

/* Returns the number of instructions that ran, which may exceed the capacity. */
size_t stopwatch_trace(const struct call *call, uint64_t *addresses, size_t capacity)
{
    struct sigaction action = {.sa_sigaction = record_step, .sa_flags = SA_SIGINFO};
    struct sigaction previous;

    trace.addresses = addresses;
    trace.capacity = capacity;
    trace.count = 0;
    sigaction(SIGTRAP, &action, &previous);
    __writeeflags(__readeflags() | TRAP_FLAG);
    run(call, 0);
    __writeeflags(__readeflags() & ~(uint64_t)TRAP_FLAG);
    sigaction(SIGTRAP, &previous, NULL);
    return trace.count;
}

static uint64_t now_ticks(void)
{
    _mm_lfence();
    uint64_t ticks = __rdtsc();
    _mm_lfence();
    return ticks;
}

static double ticks_since(uint64_t start)
{
    return (double)(now_ticks() - start);
}

/* The least of several, since an interrupt in a single one would make other times negative. */
static double overhead_ticks(void)
{
    double least = ticks_since(now_ticks());

    for (int i = 1; i < OVERHEAD_READS; i++)
        least = fmin(least, ticks_since(now_ticks()));
    return least;
}

/* It adds a register, since recent Intel cores add a constant in no time. */
static double cycle_ticks(double overhead)
{
    uint64_t sum = 1;
    uint64_t trips = ADD_TRIPS;
    uint64_t start = now_ticks();

    __asm__ volatile(".p2align 6\n1: .rept %c2\n add %1, %0\n .endr\n dec %1\n jnz 1b"
                     : "+r"(sum), "+r"(trips)
                     : "i"(CALIBRATION_LENGTH));
    return (ticks_since(start) - overhead) / (ADD_TRIPS * CALIBRATION_LENGTH);
}

/* Nops fill the core's whole width, so any work on the sibling thread slows them. */
static double nop_ticks(void)
{
    uint64_t trips = NOP_TRIPS;
    uint64_t start = now_ticks();

    __asm__ volatile(".p2align 6\n1: .rept %c1\n nopl (%%rax)\n .endr\n dec %0\n jnz 1b"
                     : "+r"(trips)
                     : "i"(CALIBRATION_LENGTH));
    return ticks_since(start) / (NOP_TRIPS * CALIBRATION_LENGTH);
}

/*
 * The exit of a loop is predicted at some fixed lengths and not at others. Leaving out 0 to 3 trips
 * at random makes it cost the same at all of them.
 */
static double batch_ticks(const struct call *call, size_t repeats, uint64_t random)
{
    uint64_t start = now_ticks();

    for (size_t i = 0; i < repeats; i++) {
        random = random * 6364136223846793005 + 1442695040888963407;
        run(call, random >> 62);
        /* Or the next call would hide this one's last stores and the end of its chain. */
        _mm_mfence();
        _mm_lfence();
    }
    return ticks_since(start) / (double)repeats;
}

static double warm_call_ticks(const struct call *call, size_t repeats)
{
    batch_ticks(call, repeats / 2 + 1, 1);
    return batch_ticks(call, repeats, 2);
}

void stopwatch_sample(const struct call *shorter, const struct call *longer, struct sample *samples,
                      size_t count)
{
    size_t repeats = (size_t)(BATCH_TICKS / warm_call_ticks(longer, 2)) + 1;
    double overhead = overhead_ticks();
    double cycle = cycle_ticks(overhead);
    double nop = nop_ticks();

    for (struct sample *sample = samples; sample < samples + count; sample++) {
        sample->cycle_ticks[0] = cycle;
        sample->nop_ticks[0] = nop;
        sample->short_ticks = warm_call_ticks(shorter, repeats);
        sample->long_ticks = warm_call_ticks(longer, repeats);
        sample->cycle_ticks[1] = cycle = cycle_ticks(overhead);
        sample->nop_ticks[1] = nop = nop_ticks();
    }
}
