/* Readings as lines of CSV: what --record writes, and what one run hands on to the next. */
#pragma once

#include <stdio.h>

#include "lib/timing/reading.h"

#define RECORDING_HEADER "ms,cpu,key,ns,cycle0,cycle1,nop0,nop1,window0,window1,dense0,dense1\n"

enum { RECORDING_KEY_SIZE = 128 };

/* The key may hold commas, and no quotation mark. */
void recording_write(FILE *out, const char *key, const struct reading *reading);

/* Reads the next line that is a reading, and moves *text past it. False at the end. */
bool recording_read(const char **text, char key[RECORDING_KEY_SIZE], struct reading *reading);
