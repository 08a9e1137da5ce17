/*
 * A stand-in for libobjc, Foundation and Metal, to preload on Linux. It compiles each kernel with
 * clang and runs it on the host. Its clock is virtual: a statement of a kernel's loop takes each
 * thread a fixed time.
 *
 *     METAL_DIR      gets the file `misuse` if the API's rules are broken
 *     METAL_CACHE    keeps compiled kernels
 *     METAL_FAULTS   words that say what goes wrong, or what kind of Mac this is
 *     METAL_VICTIM   only kernels whose source has this text go wrong
 */
#pragma once

#include "lib/base/base.h"

enum { SLOT_OUTPUT = 0, SLOT_COUNT = 8, INLINE_BYTES_MAX = 4096 };

enum stage { STAGE_NEW, STAGE_ENCODING, STAGE_ENCODED, STAGE_COMMITTED, STAGE_WAITED };

struct shader;

struct dispatch {
    const struct shader *shader;
    void *slots[SLOT_COUNT];
    uint32_t inline_words[INLINE_BYTES_MAX / 4];
    uint32_t groups, group_size;
};

/* One struct serves every class. */
struct object {
    const char *class; /* with '+' in front for the class itself */
    bool alive, autoreleased;
    struct object *older, *parent;

    char *text;
    unsigned long number; /* a length, count or language version */
    bool flag;            /* a buffer is shared; options have safe math */
    char *memory;
    const struct shader *shader;

    enum stage stage;
    struct dispatch *dispatch;
    const char *failure;
    double start_s, end_s;
};

typedef void method_fn(void);

struct method {
    const char *class, *selector;
    method_fn *function;
    const char *absent_with; /* a fault */
};

extern const struct method methods[];
extern const size_t method_count;

bool has_fault(const char *word);
bool has_opened(const char *name);
void require(bool condition, const char *rule);
void require_class(const struct object *object, const char *class);

struct object *object_new(const char *class);
struct object *object_autoreleased(const char *class);
struct object *string_new(const char *text);
void object_release(struct object *object);
bool object_responds(struct object *object, const char *command, const char *selector);

/* Called by objc_msgSend(). */
method_fn *find_method(struct object *receiver, const char *selector);

/* On failure, the compiler's log is in *log. */
const struct shader *shader_compile(const char *source, bool has_bfloat, const char **log);
bool shader_has_fault(const struct shader *shader, const char *word);
double dispatch_seconds(const struct dispatch *dispatch);

/* Runs as many of the threads as are needed to fill this range of a buffer. */
void dispatch_catch_up(struct dispatch *dispatch, char *memory, size_t offset, size_t bytes);

/* What the real libraries export. */
struct object *objc_getClass(const char *name);
const char *sel_registerName(const char *name);
void *objc_autoreleasePoolPush(void);
void objc_autoreleasePoolPop(void *pool);
struct object *MTLCopyAllDevices(void);
struct object *MTLCreateSystemDefaultDevice(void);
