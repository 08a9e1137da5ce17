/* A block: machine code whose cost is wanted when it is repeated back to back. */
#pragma once

#include "lib/base/error.h"
#include "lib/isa/instruction.h"

/* Two copies of the largest still fit in a core's instruction cache. */
enum { BLOCK_INSTRUCTIONS_MAX = 1024, BLOCK_BYTES_MAX = 16384 };

struct block {
    const struct decoder *decoder;
    const uint8_t *bytes; /* the caller's */
    size_t size;
    struct instruction *instructions;
    size_t count;
    bool is_loop; /* it ends in a branch to its own start */
};

/* NULL if this build has none for that architecture. */
const struct decoder *block_decoder(const char *arch, probed_error *error);

/* Whether forms that were named by that version, if it is not 0, may have other names now. */
bool block_decoder_differs(const char *arch, uint32_t version);

/* Release the block with block_free(), unless this fails. */
bool block_decode(struct block *block, const struct decoder *decoder, const uint8_t *bytes,
                  size_t size, probed_error *error);
void block_free(struct block *block);

/* The instruction that a branch leads to, `count` for the block's end, or else SIZE_MAX. */
size_t block_target(const struct block *block, size_t index);

/* The instruction that runs next if no conditional branch is taken, or `count`. */
size_t block_next(const struct block *block, size_t index);

/* Whether a branch leads backwards, other than to the start of a block that is a loop. */
bool block_has_inner_loop(const struct block *block);
