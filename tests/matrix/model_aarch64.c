/* Apple AMX, as any of the generations M1 to M4. */
#include <signal.h>
#include <string.h>
#include <ucontext.h>

#include "tests/matrix/model.h"

enum type { I8, I16, I32, F16, BF16, F32, F64 };
enum { ROW = 64, RING = 512, Z_ROWS = 64 };

static const unsigned bytes_of[] = {1, 2, 4, 2, 2, 4, 8};
static unsigned generation;

static _Thread_local struct {
    bool on;
    uint8_t x[RING], y[RING], z[Z_ROWS * ROW];
} amx;

/* What a computing instruction asks for. */
struct work {
    enum type input, sum;
    unsigned x_lanes, y_lanes; /* no Y lanes for a vector instruction */
    unsigned row, repeats;
    bool skip_x, skip_y, skip_z, add_inputs;
};

union element {
    uint8_t i8;
    uint16_t i16;
    uint32_t i32;
    __fp16 f16;
    float f32;
    double f64;
};

static unsigned field(uint64_t operand, unsigned first, unsigned count)
{
    return (unsigned)(operand >> first) & ((1U << count) - 1);
}

static double get(enum type type, const uint8_t *at)
{
    union element element = {.f64 = 0};

    memcpy(&element, at, bytes_of[type]);
    if (type == BF16)
        element.i32 <<= 16;
    return type <= I32   ? element.i32
           : type == F16 ? element.f16
           : type == F64 ? element.f64
                         : element.f32;
}

static void set(enum type type, uint8_t *at, double value)
{
    union element element = {.f64 = value};

    if (type <= I32)
        element.i32 = (uint32_t)(uint64_t)value;
    else if (type == F16)
        element.f16 = (__fp16)value;
    else if (type != F64)
        element.f32 = (float)value;
    if (type == BF16)
        element.i32 >>= 16;
    memcpy(at, &element, bytes_of[type]);
}

/* fma64, fma32, mac16 and fma16. */
static struct work decode_classic(unsigned op, uint64_t operand)
{
    enum type own = op == 10 ? F64 : op == 12 ? F32 : op == 14 ? I16 : F16;
    bool vector = field(operand, 63, 1);
    struct work work = {.input = own,
                        .sum = own,
                        .x_lanes = ROW / bytes_of[own],
                        .row = field(operand, 20, 6),
                        .repeats = 1,
                        .skip_z = field(operand, 27, 1),
                        .skip_y = field(operand, 28, 1),
                        .skip_x = field(operand, 29, 1)};

    model_require(field(operand, 60, 1) == field(operand, 61, 1), "X and Y are equally narrow");
    model_require(field(operand, 32, 28) == 0, "every lane is enabled, and nothing is shifted");
    if (field(operand, 60, 1) && (own == F32 || own == I16))
        work.input = own == F32 ? F16 : I8;
    if (field(operand, 62, 1) && !vector && bytes_of[own] == 2)
        work.sum = own == F16 ? F32 : I32;
    work.y_lanes = vector ? 0 : work.x_lanes;
    return work;
}

static void decode_float_width(unsigned width, struct work *work)
{
    enum type half = width < 2 && generation >= 2 ? BF16 : F16;

    model_require(width <= 4 || width == 7, "a known width");
    work->input = width == 7 ? F64 : width == 4 ? F32 : half;
    work->sum = width == 3 || (width == 1 && generation >= 2) ? F32 : work->input;
}

/* vecint, vecfp, matint and matfp. */
static struct work decode_general(unsigned op, uint64_t operand)
{
    unsigned width = field(operand, 42, 4);
    unsigned alu = field(operand, 47, 6);
    bool vector = op < 20;
    struct work work = {.row = field(operand, 20,
                                     vector     ? 6
                                     : op == 21 ? 3
                                                : 2),
                        .repeats = 1,
                        .add_inputs = op == 18 && alu == 2};

    model_require(field(operand, 53, 11) == 0 && field(operand, 27, 4) == 0 &&
                      field(operand, 32, 10) == 0,
                  "no reserved, shuffle or enable bit");
    model_require(vector || field(operand, 20, 6) == work.row,
                  "the row spills into no other field");
    model_require(alu == 0 || work.add_inputs || (op == 20 && alu == 8),
                  "an ALU code that is no silent no-op");
    if (op & 1) {
        decode_float_width(width, &work);
    } else {
        work.input = (vector ? width >= 10 : alu == 8) ? I8 : I16;
        work.sum = width == (work.input == I8 ? 10 : 3) ? I32 : I16;
    }
    work.x_lanes = ROW / bytes_of[work.input];
    /* A byte outer product uses only as much of Y as Z has room for. */
    work.y_lanes = vector ? 0 : work.input == I8 ? Z_ROWS / bytes_of[work.sum] : work.x_lanes;
    if (vector && generation >= 2 && field(operand, 31, 1)) {
        work.repeats = field(operand, 25, 1) ? 4 : 2;
        work.row %= Z_ROWS / work.repeats;
    }
    return work;
}

static void compute_cell(const struct work *work, const uint8_t *x_at, const uint8_t *y_at,
                         uint8_t *z_at)
{
    double x = work->skip_x ? 1 : get(work->input, x_at);
    double y = work->skip_y ? 1 : get(work->input, y_at);

    set(work->sum, z_at,
        (work->add_inputs ? x + y : x * y) + (work->skip_z ? 0 : get(work->sum, z_at)));
}

static void compute(struct work work, uint64_t operand)
{
    unsigned lane_bytes = ROW / work.x_lanes;
    unsigned cells = work.x_lanes * (work.y_lanes ? work.y_lanes : 1);
    unsigned rows = cells * bytes_of[work.sum] / ROW;
    /* An outer product's rows are spread evenly over Z; a vector's are adjacent and aligned. */
    unsigned stride = work.y_lanes ? Z_ROWS / rows : 1;
    unsigned first = work.y_lanes ? work.row % stride : work.row / rows * rows;
    unsigned x_offset = field(operand, 10, 9);

    if (generation >= 4 && work.repeats > 1)
        x_offset = x_offset / ROW * ROW;
    for (unsigned repeat = 0; repeat < work.repeats; repeat++) {
        for (unsigned cell = 0; cell < cells; cell++) {
            unsigned byte = cell * bytes_of[work.sum];
            unsigned row = first + repeat * Z_ROWS / work.repeats + byte / ROW * stride;
            unsigned y_lane = work.y_lanes ? cell / work.x_lanes : cell;

            compute_cell(
                &work, &amx.x[(x_offset + repeat * ROW + cell % work.x_lanes * lane_bytes) % RING],
                &amx.y[(field(operand, 0, 9) + repeat * ROW + y_lane * lane_bytes) % RING],
                &amx.z[row * ROW + byte % ROW]);
        }
    }
    tally.instructions++;
    tally.ops +=
        (uint64_t)cells * work.repeats * (work.skip_x || work.skip_y || work.skip_z ? 1 : 2);
    tally.rows |= UINT64_C(1) << work.row;
}

static void transfer(unsigned op, uint64_t operand)
{
    uint8_t *memory = (uint8_t *)(operand << 8 >> 8); /* NOLINT(performance-no-int-to-ptr) */
    bool several = field(operand, 62, 1);
    unsigned count = !several ? 1 : generation >= 2 && field(operand, 60, 1) ? 4 : 2;
    unsigned step = several && generation >= 3 && field(operand, 61, 1) ? 8 / count : 1;

    model_require(memory != NULL, "an address");
    model_require(!several || (op < 2 && (uintptr_t)memory % 128 == 0), "a pair is aligned");
    for (size_t i = 0; i < count; i++) {
        uint8_t *row =
            op >= 4 ? amx.z + field(operand, 56, 6) * ROW
                    : (op & 1 ? amx.y : amx.x) + (field(operand, 56, 3) + i * step) % 8 * ROW;

        if (op < 2 || op == 4)
            memcpy(row, memory + i * ROW, ROW);
        else
            memcpy(memory + i * ROW, row, ROW);
    }
}

static void on_illegal(int number, siginfo_t *info, void *context)
{
    mcontext_t *cpu = &((ucontext_t *)context)->uc_mcontext;
    uint32_t word = *(const uint32_t *)info->si_addr;
    unsigned op = field(word, 5, 5);
    unsigned r = field(word, 0, 5);
    uint64_t operand = r == 31 ? 0 : cpu->regs[r];

    (void)number;
    model_require(word >> 10 == 0x00201000 >> 10, "an AMX word");
    model_require(amx.on == !(op == 17 && r == 0), "set comes first, and only once");
    if (op == 17) {
        memset(&amx, 0, sizeof amx);
        amx.on = r == 0;
        tally.open += amx.on ? 1 : -1;
    } else if (op <= 5) {
        transfer(op, operand);
    } else if (op == 10 || op == 12 || op == 14 || op == 15) {
        compute(decode_classic(op, operand), operand);
    } else {
        model_require(op >= 18 && op <= 21, "an instruction that the model has");
        compute(decode_general(op, operand), operand);
    }
    cpu->pc += sizeof word;
}

void model_install(unsigned as_generation)
{
    generation = as_generation;
    sigaction(SIGILL, &(struct sigaction){.sa_sigaction = on_illegal, .sa_flags = SA_SIGINFO},
              NULL);
}
