#include "machine_loops.h"

#include <llvm-c/Disassembler.h>
#include <llvm-c/Object.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"

/* The vectoriser gives this name to the next value of each counter that it makes. */
static unsigned vector_step(LLVMValueRef instruction)
{
    static const char name[] = "index.next";
    size_t length;

    if (strncmp(LLVMGetValueName2(instruction, &length), name, strlen(name)) != 0 ||
        LLVMGetInstructionOpcode(instruction) != LLVMAdd ||
        !LLVMIsAConstantInt(LLVMGetOperand(instruction, 1)))
        return 0;
    return (unsigned)LLVMConstIntGetZExtValue(LLVMGetOperand(instruction, 1));
}

/* LLVM may refuse a masked tail, and then leaves a remainder loop, which checks for itself. */
static bool has_remainder(LLVMValueRef function)
{
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block))
        for (LLVMValueRef each = LLVMGetFirstInstruction(block); each;
             each = LLVMGetNextInstruction(each))
            if (strncmp(LLVMGetValueName2(each, &(size_t){0}), "n.rnd.up", 8) == 0)
                return false;
    return true;
}

size_t machine_loops_list(LLVMValueRef function, struct variant variant,
                          struct machine_loop loops[LOOPS_MAX])
{
    bool is_masked = variant.tail == TAIL_MASKED && !has_remainder(function);
    size_t count = 0;

    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block))
        for (LLVMValueRef each = LLVMGetFirstInstruction(block); each && count < LOOPS_MAX - 1;
             each = LLVMGetNextInstruction(each))
            if (vector_step(each) > 0)
                loops[count++] = (struct machine_loop){vector_step(each), is_masked, NULL, 0};
    if (variant.width == 1 && variant.interleave > 1)
        loops[count++] = (struct machine_loop){.step = variant.interleave};
    if (!is_masked || count == 0)
        loops[count++] = (struct machine_loop){.step = 1};
    return count;
}

static void find_text(LLVMMemoryBufferRef object, struct machine_loop *text)
{
    char *message;
    LLVMBinaryRef binary = LLVMCreateBinary(object, NULL, &message);

    if (!binary)
        give_up(message);

    LLVMSectionIteratorRef section = LLVMObjectFileCopySectionIterator(binary);
    for (; !LLVMObjectFileIsSectionIteratorAtEnd(binary, section); LLVMMoveToNextSection(section)) {
        const char *name = LLVMGetSectionName(section);

        if (name && (strcmp(name, ".text") == 0 || strncmp(name, "__text", 6) == 0)) {
            text->bytes = (const uint8_t *)LLVMGetSectionContents(section);
            text->size = LLVMGetSectionSize(section);
        }
    }
    LLVMDisposeSectionIterator(section);
    LLVMDisposeBinary(binary);
}

/* The disassembler asks for a name for each branch's target. */
static const char *note_target(void *target, uint64_t value, uint64_t *type, uint64_t address,
                               const char **name)
{
    (void)address, (void)name;
    if (*type == LLVMDisassembler_ReferenceType_In_Branch)
        *(uint64_t *)target = value;
    *type = LLVMDisassembler_ReferenceType_InOut_None;
    return NULL;
}

/* A loop that does more elements at a time has more code, so they are kept by falling size. */
static void keep_if_large(struct machine_loop *loops, size_t count, const uint8_t *bytes,
                          size_t size)
{
    for (size_t i = 0; i < count; i++) {
        struct machine_loop old = loops[i];

        if (size > old.size) {
            loops[i].bytes = bytes;
            loops[i].size = size;
            bytes = old.bytes;
            size = old.size;
        }
    }
}

size_t machine_loops_locate(LLVMMemoryBufferRef object, struct machine_loop *loops, size_t count)
{
    const struct host *host = host_get();
    struct machine_loop text = {0};
    uint64_t target;
    uint64_t last_end = 0;
    char line[128];
    LLVMDisasmContextRef disassembler = LLVMCreateDisasmCPUFeatures(
        host->triple, host->cpu, host->features, &target, 0, NULL, note_target);

    find_text(object, &text);
    for (size_t at = 0, length = 1; disassembler && at < text.size && length > 0; at += length) {
        target = UINT64_MAX;
        length = LLVMDisasmInstruction(disassembler, (uint8_t *)text.bytes + at, text.size - at, at,
                                       line, sizeof line);
        if (target <= at && target >= last_end) {
            last_end = at + length;
            keep_if_large(loops, count, text.bytes + target, last_end - target);
        }
    }
    LLVMDisasmDispose(disassembler);
    while (count > 0 && loops[count - 1].size == 0)
        count--;
    return count;
}
