#include "lib/isa/block.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"

const struct decoder *block_decoder(const char *arch, probed_error *error)
{
    static const struct decoder *const decoders[] = {&x86_decoder, &aarch64_decoder};
    char shown[FORM_SIZE];

    for (size_t i = 0; i < COUNT(decoders); i++)
        if (decoders[i]->decode && text_equal(decoders[i]->arch, arch))
            return decoders[i];
    text_clean(shown, sizeof shown, arch, strlen(arch));
    error_set(error, PROBED_ERROR_UNAVAILABLE, "this build cannot decode code for \"%s\"", shown);
    return NULL;
}

bool block_decoder_differs(const char *arch, uint32_t version)
{
    const struct decoder *decoder = block_decoder(arch, NULL);

    return decoder && version != 0 && version != decoder->version();
}

static bool is_direct_branch(const struct instruction *instruction)
{
    return instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP;
}

static bool decode_all(struct block *block, const struct decoder *decoder, probed_error *error)
{
    for (size_t at = 0; at < block->size; at += block->instructions[block->count++].length) {
        struct instruction *instruction = &block->instructions[block->count];

        if (block->count == BLOCK_INSTRUCTIONS_MAX)
            return FAIL(error, PROBED_ERROR_LIMIT, "a block has at most %d instructions",
                        BLOCK_INSTRUCTIONS_MAX);
        if (!decoder->decode(block->bytes + at, block->size - at, instruction))
            return FAIL(error, PROBED_ERROR_BAD_PARAMS,
                        "no known %s instruction starts at byte %zu", decoder->arch, at);
        instruction->offset = (unsigned)at;
        block->is_loop = is_direct_branch(instruction) && instruction->target == -(int64_t)at;
    }
    return true;
}

bool block_decode(struct block *block, const struct decoder *decoder, const uint8_t *bytes,
                  size_t size, probed_error *error)
{
    *block = (struct block){.decoder = decoder, .bytes = bytes, .size = size};
    if (size == 0)
        return FAIL(error, PROBED_ERROR_BAD_PARAMS, "the block has no instructions");
    if (size > BLOCK_BYTES_MAX)
        return FAIL(error, PROBED_ERROR_LIMIT, "a block has at most %d bytes", BLOCK_BYTES_MAX);
    block->instructions =
        malloc(size_min(size, BLOCK_INSTRUCTIONS_MAX) * sizeof *block->instructions);
    if (!block->instructions)
        return FAIL_MEMORY(error);
    if (!decode_all(block, decoder, error)) {
        block_free(block);
        return false;
    }
    return true;
}

void block_free(struct block *block)
{
    free(block->instructions);
    block->instructions = NULL;
}

static int by_offset(const void *offset, const void *instruction)
{
    int64_t difference =
        *(const int64_t *)offset - ((const struct instruction *)instruction)->offset;

    return (difference > 0) - (difference < 0);
}

size_t block_target(const struct block *block, size_t index)
{
    const struct instruction *branch = &block->instructions[index];
    int64_t offset = branch->offset + branch->target;

    if (!is_direct_branch(branch))
        return SIZE_MAX;
    if (offset == (int64_t)block->size)
        return block->count;

    const struct instruction *found =
        bsearch(&offset, block->instructions, block->count, sizeof *branch, by_offset);
    return found ? (size_t)(found - block->instructions) : SIZE_MAX;
}

size_t block_next(const struct block *block, size_t index)
{
    size_t target = block->instructions[index].flow == FLOW_JUMP ? block_target(block, index) : 0;

    return target > index && target != SIZE_MAX ? target : index + 1;
}

bool block_has_inner_loop(const struct block *block)
{
    for (size_t i = 0; i < block->count; i++) {
        size_t target = block_target(block, i);

        if (target <= i && !(target == 0 && block->is_loop))
            return true;
    }
    return false;
}
