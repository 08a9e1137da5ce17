/*
 * All elements of an operand are equal, so it does not matter which of them a thread holds, nor
 * how they are laid out in shared memory.
 */
#include "lib/probes/gpu/api/cuda/tensor.h"

#include <limits.h>

#include "lib/base/text.h"
#include "lib/probes/gpu/api/cuda/ptx.h"

enum { WARP = 32, WARP_GROUP = 128 };

/* Where each begins. */
enum { REGISTER_A = 0, REGISTER_B = 4, REGISTER_TILES = 6 };

struct elements {
    const char *input, *sum; /* PTX types */
    unsigned input_bits;
    uint64_t one, two;       /* a register full of them */
    const char *wgmma_flags; /* where the type has them: negate neither, and do not transpose */
};

/* clang-format off */
static const struct elements f16  = {"f16",  "f32", 16, 0x3c003c00, 0x40004000, ", 1, 1, 0"};
static const struct elements bf16 = {"bf16", "f32", 16, 0x3f803f80, 0x40004000, ", 1, 1, 0"};
static const struct elements tf32 = {"tf32", "f32", 32, 0x3f800000, 0x40000000, ", 1, 1"};
static const struct elements i8   = {"s8",   "s32", 8,  0x01010101, 0x02020202, ""};
static const struct elements f64  = {"f64",  "f64", 64, 0x3ff0000000000000, 0x4000000000000000, ""};

/* A warp waits for each mma, so it needs chains. Volta's warp works as four teams of eight. */
#define MMA(type, m, n, k, team) {type, "mma.sync.m" #m "n" #n "k" #k, m, n, k, team, 8, 4, 256}

/* These queue up, and one tile takes half of a thread's registers. */
#define WGMMA(type, k) {type, "wgmma.m64n256k" #k, 64, 256, k, WARP_GROUP, 1, 8, WARP_GROUP}

static const struct tensor {
    struct matrix_form form;
    const struct elements *elements;
    unsigned first_capability, last_capability;
    const char *version, *target;
} tensors[] = {
    {WGMMA("bf16_f32", 16),            &bf16, 90, 90,       "8.0", "sm_90a"},
    {WGMMA("f16_f32", 16),             &f16,  90, 90,       "8.0", "sm_90a"},
    {WGMMA("tf32_f32", 8),             &tf32, 90, 90,       "8.0", "sm_90a"},
    {WGMMA("i8_i32", 32),              &i8,   90, 90,       "8.0", "sm_90a"},
    {MMA("f64_f64", 16, 8, 8, WARP),   &f64,  90, 90,       "7.8", "sm_90"},
    {MMA("bf16_f32", 16, 8, 16, WARP), &bf16, 80, UINT_MAX, "7.0", "sm_80"},
    {MMA("f16_f32", 16, 8, 16, WARP),  &f16,  80, UINT_MAX, "7.0", "sm_80"},
    {MMA("tf32_f32", 16, 8, 8, WARP),  &tf32, 80, UINT_MAX, "7.0", "sm_80"},
    {MMA("i8_i32", 16, 8, 32, WARP),   &i8,   80, UINT_MAX, "7.0", "sm_80"},
    {MMA("f64_f64", 8, 8, 4, WARP),    &f64,  80, UINT_MAX, "7.0", "sm_80"},
    {MMA("f16_f32", 16, 8, 8, WARP),   &f16,  75, 75,       "6.5", "sm_75"},
    {MMA("i8_i32", 8, 8, 16, WARP),    &i8,   75, 75,       "6.5", "sm_75"},
    {MMA("f16_f32", 8, 8, 4, 8),       &f16,  70, 72,       "6.4", "sm_70"},
};
/* clang-format on */

const struct matrix_form *tensor_form(unsigned capability, size_t index)
{
    for (const struct tensor *tensor = tensors; tensor < tensors + COUNT(tensors); tensor++)
        if (capability >= tensor->first_capability && capability <= tensor->last_capability &&
            index-- == 0)
            return &tensor->form;
    return NULL;
}

static unsigned register_bits(const struct tensor *tensor)
{
    return tensor->elements->input_bits == 64 ? 64 : 32;
}

static char bank(const struct tensor *tensor)
{
    return register_bits(tensor) == 64 ? 'd' : 'r';
}

static bool is_wgmma(const struct tensor *tensor)
{
    return tensor->form.team == WARP_GROUP;
}

/* In each thread. */
static unsigned tile_registers(const struct matrix_form *form)
{
    return form->m * form->n / form->team;
}

/* Of A or B, in the whole team. */
static unsigned operand_registers(const struct tensor *tensor, unsigned side)
{
    return side * tensor->form.k * tensor->elements->input_bits / register_bits(tensor);
}

struct list {
    char text[1024];
};

static struct list list(const struct tensor *tensor, unsigned first, unsigned count)
{
    struct list list = {""};

    for (unsigned i = 0; i < count; i++)
        text_append(list.text, sizeof list.text, "%s%%%c%u", i ? ", " : "", bank(tensor),
                    first + i);
    return list;
}

/* wgmma reads B from shared memory, through a descriptor that this leaves in %address. */
static void print_shared_operand(struct ptx *ptx, const struct tensor *tensor)
{
    /* Without swizzling, B is blocks of 128 bytes: two along k, for every eight columns. */
    enum { BLOCK_BYTES = 128, UNIT_SHIFT = 4, ADDRESS_MASK = 0x3ffff };
    unsigned long long strides = (unsigned long long)(BLOCK_BYTES >> UNIT_SHIFT) << 16 |
                                 (unsigned long long)(2 * BLOCK_BYTES >> UNIT_SHIFT) << 32;

    ptx_fill(ptx, operand_registers(tensor, tensor->form.n));
    ptx_line(ptx, "mov.b32 %%word, %%r%d", REGISTER_B);
    ptx_fill_end(ptx);
    ptx_line(ptx, "fence.proxy.async"); /* a barrier alone does not order stores before wgmma */
    ptx_line(ptx, "bar.sync 0");
    ptx_line(ptx, "mov.u64 %%address, group_table");
    ptx_line(ptx, "and.b64 %%address, %%address, 0x%x", ADDRESS_MASK);
    ptx_line(ptx, "shr.u64 %%address, %%address, %d", UNIT_SHIFT);
    ptx_line(ptx, "or.b64 %%address, %%address, 0x%llx", strides);
}

static void print_start(struct ptx *ptx, const struct tensor *tensor)
{
    const struct elements *elements = tensor->elements;
    unsigned per_tile = tile_registers(&tensor->form);

    ptx_line(ptx, "setp.ne.u32 %%test, %%argument%d, 1", ARGUMENT_CONSTANTS);
    ptx_line(ptx, "selp.b%u %%%c%d, 0x%llx, 0x%llx, %%test", register_bits(tensor), bank(tensor),
             REGISTER_A, (unsigned long long)elements->two, (unsigned long long)elements->one);
    ptx_line(ptx, "mov.b%u %%%c%d, 0x%llx", register_bits(tensor), bank(tensor), REGISTER_B,
             (unsigned long long)elements->one);
    /*
     * Multiples of a zero that the compiler cannot see make the registers differ. If it knew them
     * equal, it would keep one and copy it in the loop, or merge the halves of an instruction.
     */
    ptx_line(ptx, "shr.u32 %%index, %%argument%d, 2", ARGUMENT_CONSTANTS);
    for (unsigned i = 0; i < REGISTER_TILES; i++)
        ptx_line(ptx, "mad.%s.u32 %%%c%u, %%index, %u, %%%c%d",
                 register_bits(tensor) == 64 ? "wide" : "lo", bank(tensor), i, i + 1, bank(tensor),
                 i < REGISTER_B ? REGISTER_A : REGISTER_B);
    for (unsigned i = 0; i < tensor->form.chains * per_tile; i++) {
        ptx_line(ptx, "mad.lo.u32 %%word, %%index, %u, %u", i + 1, i / per_tile);
        ptx_line(ptx, "cvt%s.%s.u32 %%%c%u, %%word", elements->sum[0] == 'f' ? ".rn" : "",
                 elements->sum, bank(tensor), REGISTER_TILES + i);
    }
}

static void print_step(struct ptx *ptx, const struct tensor *tensor, unsigned chain)
{
    const struct matrix_form *form = &tensor->form;
    const char *input = tensor->elements->input;
    const char *sum = tensor->elements->sum;
    unsigned per_tile = tile_registers(form);
    struct list tile = list(tensor, REGISTER_TILES + chain * per_tile, per_tile);
    struct list a = list(tensor, REGISTER_A, operand_registers(tensor, form->m) / form->team);
    struct list b = list(tensor, REGISTER_B, operand_registers(tensor, form->n) / form->team);

    if (is_wgmma(tensor))
        ptx_line(ptx, "wgmma.mma_async.sync.aligned.m%un%uk%u.%s.%s.%s {%s}, {%s}, %%address, 1%s",
                 form->m, form->n, form->k, sum, input, input, tile.text, a.text,
                 tensor->elements->wgmma_flags);
    else
        ptx_line(ptx, "mma.sync.aligned.m%un%uk%u.row.col.%s.%s.%s.%s {%s}, {%s}, {%s}, {%s}",
                 form->m, form->n, form->k, sum, input, input, sum, tile.text, a.text, b.text,
                 tile.text);
}

/* A tile's mean stands for its one element, so that every element reaches the output. */
static void print_output(struct ptx *ptx, const struct tensor *tensor)
{
    const char *sum = tensor->elements->sum;
    unsigned per_tile = tile_registers(&tensor->form);

    ptx_line(ptx, "mov.b32 %%word, 0");
    for (unsigned i = 0; i < tensor->form.chains * per_tile; i++) {
        ptx_line(ptx, "cvt%s.u32.%s %%index, %%%c%u", sum[0] == 'f' ? ".rzi" : "", sum,
                 bank(tensor), REGISTER_TILES + i);
        ptx_line(ptx, "add.u32 %%word, %%word, %%index");
    }
    ptx_line(ptx, "shr.u32 %%word, %%word, %d", __builtin_ctz(per_tile));
    ptx_address(ptx, SPACE_OUTPUT, "%thread", sizeof(uint32_t));
    ptx_line(ptx, "st.global.b32 [%%address], %%word");
}

char *tensor_print(const struct matrix_form *form, probed_error *error)
{
    const struct tensor *tensor = CONTAINER_OF(form, const struct tensor, form);
    struct ptx_header header = {.version = tensor->version,
                                .target = tensor->target,
                                .shared_words =
                                    is_wgmma(tensor) ? operand_registers(tensor, form->n) : 0,
                                .registers = REGISTER_TILES + form->chains * tile_registers(form)};
    struct ptx ptx;

    if (!ptx_begin(&ptx, &header, error))
        return NULL;
    print_start(&ptx, tensor);
    if (is_wgmma(tensor))
        print_shared_operand(&ptx, tensor);
    ptx_loop(&ptx);
    if (is_wgmma(tensor))
        ptx_line(&ptx, "wgmma.fence.sync.aligned");
    for (unsigned i = 0; i < form->steps * form->chains; i++)
        print_step(&ptx, tensor, i % form->chains);
    if (is_wgmma(tensor)) {
        /* While one group waits here, the others on its multiprocessor keep the cores busy. */
        ptx_line(&ptx, "wgmma.commit_group.sync.aligned");
        ptx_line(&ptx, "wgmma.wait_group.sync.aligned 0");
    }
    ptx_loop_end(&ptx);
    print_output(&ptx, tensor);
    return ptx_end(&ptx, error);
}
