/* Which instructions of an x86-64 loop `probectl explain` watches. */
#include "client/probectl/explain/inspect.h"

#include <stdlib.h>

#include "tests/unit/unit.h"

static const struct {
    const char *code;
    size_t size;
    size_t accesses, branches; /* besides the one that closes the loop */
} cases[] = {
    {"\x48\x8b\x04\x37", 4, 1, 0},     /* mov rax, [rdi+rsi] */
    {"\x48\x8d\x04\x37", 4, 0, 0},     /* lea rax, [rdi+rsi] */
    {"\x0f\x1f\x04\x00", 4, 0, 0},     /* nop [rax+rax] */
    {"\x48\x8b\x04\x24", 4, 0, 0},     /* mov rax, [rsp] */
    {"\xe8\x00\x01\x00\x00", 5, 0, 0}, /* call, direct */
    {"\xff\x15\0\0\0\0", 6, 0, 0},     /* call [rip] */
    {"\xff\xd0", 2, 0, 1},             /* call rax */
    {"\xff\x50\x10", 3, 0, 1},         /* call [rax+16] */
    {"\xff\x14\xc5\0\0\0\0", 7, 0, 1}, /* call [rax*8] */
    {"\x03\x08\x03\x48\x04", 5, 1, 0}, /* add ecx, [rax]; add ecx, [rax+4] */
    {"\x03\x08\x58\x03\x08", 5, 2, 0}, /* add ecx, [rax]; pop rax; add ecx, [rax] */
    {"\x90\xff\xc9\x75\xfc", 5, 0, 1}, /* last: nop, and an inner loop */
};

START_TEST(only_real_accesses_and_varying_targets_are_watched)
{
    size_t size = cases[_i].size;
    bool is_nested = _i == COUNT(cases) - 1;
    const uint8_t end[] = {0xff, 0xcb, 0x75, (uint8_t)(-4 - size), 0xc3}; /* dec ebx; jnz; ret */
    uint8_t bytes[16];
    uint32_t weights[sizeof bytes] = {1};
    struct hot_function function = {.weights = weights};
    struct flow_graph *graph = &function.analysed.graph;
    size_t counts[2] = {0};

    memcpy(bytes, cases[_i].code, size);
    memcpy(bytes + size, end, sizeof end);
    ck_assert(
        loops_find(graph, block_decoder("x86_64", NULL), bytes, size + sizeof end, true, NULL));
    ck_assert_uint_eq(graph->loop_count, is_nested ? 2 : 1);

    struct hot_loop loop = {.function = &function, .loop = &graph->loops[graph->blocks[0].loop]};
    ck_assert(inspect_plan(&loop));
    for (size_t i = 0; i < loop.inspection->count; i++) {
        const struct watch *watch = &loop.inspection->watches[i];
        bool is_inner = is_nested && watch->instruction.offset < size;

        counts[watch->is_branch]++;
        ck_assert_int_eq(watch->inner_exit, is_inner ? EXIT_IF_NOT_TAKEN : EXIT_NONE);
    }
    ck_assert_uint_eq(counts[false], cases[_i].accesses);
    ck_assert_uint_eq(counts[true], cases[_i].branches + 1);
    free(loop.inspection);
    loops_free(graph);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, only_real_accesses_and_varying_targets_are_watched, 0, COUNT(cases));
}
