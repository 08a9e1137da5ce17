/* Fills a block with a part of the input. */
#pragma once

#include "client/probectl/code/input.h"

void input_append_code(struct input_block *block, const uint8_t *bytes, size_t size);
void input_take_all(const struct program *program, struct input_block *block);

/* The loop is one of the function that the input's walk has analysed. */
void input_take_loop(const struct input *input, const struct loop *loop, struct input_block *block);

/* A range of its statements. */
struct source_text input_source(const struct input *input, size_t first, size_t end);
