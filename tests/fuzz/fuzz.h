/* What the libFuzzer targets share. scripts/fuzz builds and runs them. */
#pragma once

#include "lib/base/file.h"
#include "lib/profile/profile.h"
#include "lib/table/form_table.h"
#include "proto/value.h"
#include "proto/writer.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

/* The path of a name in the program's own directory. */
void fuzz_beside(const char *program, const char *name, char out[PATH_SIZE]);

/* Writable, aligned, and with no slack in which an overrun could hide. Release it with free(). */
void *fuzz_copy(const void *data, size_t size);

/* Whether it is UTF-8 without control characters, other than those in `allowed`. */
bool fuzz_is_printable(const char *text, size_t size, const char *allowed);

void require_clear_error(const probed_error *error);

/* The bytes are exactly one message, which is decoded. */
void require_one_message(const struct writer *bytes, struct message *message);

/* The reverse of profile_build(). */
void fuzz_draft_of(const struct profile *profile, struct draft *draft);

/* The draft makes a profile that the file reader accepts. Release it with free(). */
struct profile *require_profile(const struct draft *draft);

/* Adds those figures, gaps and notes of a small made-up machine whose keys match the glob. */
void sample_add(struct draft *draft, const char *glob);

/* The instruction table of the same machine. Release it with free(). */
struct form_table *sample_forms(void);
