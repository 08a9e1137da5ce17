#include "loops.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static struct data {
    _Alignas(64) float x[LENGTH_MAX];
    float out[LENGTH_MAX];
} data;

/*
 * A real JIT would build its IR with LLVM's builder. This text is in LLVM 14's syntax, which later
 * releases also read. The body gets the element in %x and the running %value, and gives %next.
 */
/* clang-format off */
#define LOOP(name, first, body, last) \
    "define void @" name "(float* noalias %data, i64 %length) {\n" \
    "entry:\n" \
    "  %out = getelementptr inbounds float, float* %data, i64 4096\n" \
    "  %empty = icmp eq i64 %length, 0\n" \
    "  br i1 %empty, label %done, label %loop\n" \
    "loop:\n" \
    "  %i = phi i64 [0, %entry], [%after, %loop]\n" \
    "  %value = phi float [" first ", %entry], [%next, %loop]\n" \
    "  %at = getelementptr inbounds float, float* %data, i64 %i\n" \
    "  %x = load float, float* %at\n" \
    body \
    "  %after = add nuw i64 %i, 1\n" \
    "  %more = icmp ult i64 %after, %length\n" \
    "  br i1 %more, label %loop, label %done, !llvm.loop !0\n" \
    "done:\n" \
    "  %result = phi float [" first ", %entry], [%next, %loop]\n" \
    last \
    "  ret void\n" \
    "}\n" \
    "declare float @llvm.fmuladd.f32(float, float, float)\n" \
    "!0 = distinct !{!0}\n"

#define FMA(result, a, b, c) \
    "  " result " = call float @llvm.fmuladd.f32(float " a ", float " b ", float " c ")\n"

/* 1 - x/2 + x^2/4 ... - x^7/128, with the fewest operations, each waiting for the last. */
#define HORNER(x) \
    FMA("%p6", x, "-0.0078125", "0.015625") FMA("%p5", x, "%p6", "-0.03125") \
    FMA("%p4", x, "%p5", "0.0625") FMA("%p3", x, "%p4", "-0.125") FMA("%p2", x, "%p3", "0.25") \
    FMA("%p1", x, "%p2", "-0.5") FMA("%next", x, "%p1", "1.0")

/* The same as a tree: two multiplies more, and a path of three steps for seven. */
#define ESTRIN(x) \
    "  %x2 = fmul float " x ", " x "\n" \
    "  %x4 = fmul float %x2, %x2\n" \
    FMA("%a", x, "-0.5", "1.0") FMA("%b", x, "-0.125", "0.25") \
    FMA("%c", x, "-0.03125", "0.0625") FMA("%d", x, "-0.0078125", "0.015625") \
    FMA("%low", "%x2", "%b", "%a") FMA("%high", "%x2", "%d", "%c") \
    FMA("%next", "%x4", "%high", "%low")

#define ADD_SQUARE "  %square = fmul fast float %x, %x\n  %next = fadd fast float %value, %square\n"
#define STORE_EACH \
    "  %to = getelementptr inbounds float, float* %out, i64 %i\n  store float %next, float* %to\n"
#define STORE_LAST "  store float %result, float* %out\n"
/* clang-format on */

_Static_assert(LENGTH_MAX == 4096, "the IR has the offset of `out`");

static float polynomial(float x)
{
    float sum = 0;

    for (int i = 0; i < 8; i++)
        sum = 1 - sum * x / 2;
    return sum;
}

static void sum_squares(void *context, uint64_t length)
{
    struct data *d = context;

    for (uint64_t i = 0; i < length; i++)
        d->out[0] += d->x[i] * d->x[i];
}

static void array(void *context, uint64_t length)
{
    struct data *d = context;

    for (uint64_t i = 0; i < length; i++)
        d->out[i] = polynomial(d->x[i]);
}

static void chain(void *context, uint64_t length)
{
    struct data *d = context;

    d->out[0] = 1;
    for (uint64_t i = 0; i < length; i++)
        d->out[0] = polynomial(d->out[0]);
}

static const struct {
    struct loop loop;
    loop_fn *plain;
} loops[LOOP_COUNT] = {
    {{.name = "sum_squares",
      .forms = {{"sum", LOOP("sum_squares", "0.0", ADD_SQUARE, STORE_LAST)}}},
     sum_squares},
    {{.name = "array",
      .forms = {{"Horner", LOOP("array", "0.0", HORNER("%x") STORE_EACH, "")},
                {"Estrin", LOOP("array", "0.0", ESTRIN("%x") STORE_EACH, "")}}},
     array},
    {{.name = "chain",
      .forms = {{"Horner", LOOP("chain", "1.0", HORNER("%value"), STORE_LAST)},
                {"Estrin", LOOP("chain", "1.0", ESTRIN("%value"), STORE_LAST)}}},
     chain},
};

struct loop loops_get(unsigned index, uint64_t length)
{
    struct loop loop = loops[index].loop;

    /* Eighths, whose squares sum exactly in any order. */
    for (unsigned i = 0; i < LENGTH_MAX; i++)
        data.x[i] = (float)(1 + i % 7) / 8;
    loop.element_bits = 32;
    loop.length = length;
    loop.data = &data;
    return loop;
}

/* Past two iterations of the widest variant, with every remainder. */
bool loops_check(unsigned index, loop_fn *function)
{
    static const float TOLERANCE = 1e-5F; /* the two forms round differently */
    static struct data want;

    for (unsigned length = 0; length < LENGTH_MAX / 4; length++) {
        memset(data.out, 0, sizeof data.out);
        want = data;
        loops[index].plain(&want, length);
        function(&data, length);
        for (unsigned i = 0; i < LENGTH_MAX; i++) {
            if (!(fabsf(data.out[i] - want.out[i]) <= TOLERANCE)) {
                fprintf(stderr, "%s of %u gives %.9g, but C gives %.9g\n", loops[index].loop.name,
                        length, data.out[i], want.out[i]);
                return false;
            }
        }
    }
    return true;
}
