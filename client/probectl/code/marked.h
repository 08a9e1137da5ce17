/* Gives a block for each marked region of the input, or for the loop that it stands for. */
#pragma once

#include "client/probectl/code/input.h"

/* Call first. A compiler that peels a loop leaves copies of its markers outside it. */
bool marked_drop_copies(struct input *input, probed_error *error);

bool marked_next(struct input *input, struct input_block *block);

/* For a text that does not assemble as a whole. */
bool marked_next_alone(struct input *input, struct input_block *block);
