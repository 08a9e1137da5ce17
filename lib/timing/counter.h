/* A source of ticks. counter/ has the hardware's, one file per architecture. */
#pragma once

#include <stdint.h>

struct counter {
    const char *name;
    uint64_t (*read)(void); /* earlier instructions finish before it, and later ones start after */
};

/* NULL if there is none that runs at a constant rate. */
const struct counter *counter_hardware(void);
