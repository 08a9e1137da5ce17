/*
 * Traces and times calls of x86-64 functions, for stopwatch.py. It is the truth that probed is
 * judged by, so it must share no code with lib/.
 */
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
    double cycle_ticks[2], nop_ticks[2], memory_ticks[2]; /* before and after the calls */
    double short_ticks, long_ticks;                       /* for one call */
};

size_t stopwatch_trace(const struct call *call, uint64_t *addresses, size_t capacity);
void stopwatch_sample(const struct call *shorter, const struct call *longer, struct sample *samples,
                      size_t count);

/* Long against the counter's steps of up to 10 ns, and short against the gaps between interrupts.
 */
enum { BATCH_TICKS = 25000, ADD_TRIPS = 200, NOP_TRIPS = 400, CALIBRATION_LENGTH = 94 };

enum { SWEPT_BYTES = 24 * 1024, LINE_BYTES = 64, SWEEPS = 16 };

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

/* It adds a register, since recent Intel cores add a constant in no time. */
static double cycle_ticks(void)
{
    uint64_t sum = 1;
    uint64_t trips = ADD_TRIPS;
    uint64_t start = now_ticks();

    __asm__ volatile(".p2align 6\n1: .rept %c2\n add %1, %0\n .endr\n dec %1\n jnz 1b"
                     : "+r"(sum), "+r"(trips)
                     : "i"(CALIBRATION_LENGTH));
    return ticks_since(start) / (ADD_TRIPS * CALIBRATION_LENGTH);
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

static void sweep(void)
{
    static _Alignas(LINE_BYTES) char data[SWEPT_BYTES];

    for (char *line = data; line < data + SWEPT_BYTES; line += 4 * LINE_BYTES)
        __asm__ volatile(".irp at, 0, 64, 128, 192\n movaps \\at(%0), %%xmm0\n"
                         "movaps %%xmm0, \\at(%0)\n .endr"
                         :
                         : "r"(line)
                         : "xmm0", "memory");
}

/* A core may slow its loads and stores for milliseconds, while adds and nops run at full speed. */
static double memory_ticks(void)
{
    sweep();

    uint64_t start = now_ticks();

    for (int i = 0; i < SWEEPS; i++)
        sweep();
    return ticks_since(start) * LINE_BYTES / (SWEEPS * SWEPT_BYTES);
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
        /* Or the next call would hide this one's last stores and the end of its dependency chain.
         */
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

    for (struct sample *sample = samples; sample < samples + count; sample++) {
        sample->cycle_ticks[0] = cycle_ticks();
        sample->nop_ticks[0] = nop_ticks();
        sample->memory_ticks[0] = memory_ticks();
        sample->short_ticks = warm_call_ticks(shorter, repeats);
        sample->long_ticks = warm_call_ticks(longer, repeats);
        sample->memory_ticks[1] = memory_ticks();
        sample->nop_ticks[1] = nop_ticks();
        sample->cycle_ticks[1] = cycle_ticks();
    }
}
