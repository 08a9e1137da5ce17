/*
 * Objective-C messages from C. objc_msgSend() must be called with each method's exact prototype:
 * arm64 passes variadic arguments differently. So there is a function for each signature in use.
 *
 * None returns a struct, for which x86-64 has another entry point. A message to NULL returns 0.
 */
#pragma once

#include "lib/base/error.h"

typedef struct objc_object *objc_id;
typedef struct objc_selector *objc_selector;

struct objc {
    objc_id (*get_class)(const char *name);
    objc_selector (*selector)(const char *name);
    void (*send)(void);
    void *(*push_pool)(void);
    void (*pop_pool)(void *pool);
};

/* Laid out as MTLSize and NSOperatingSystemVersion are. */
struct objc_triple {
    unsigned long first, second, third;
};

/* Loads the runtime and Foundation. */
bool objc_load(struct objc *objc, probed_error *error);

/* The string lasts as long as the current pool. */
objc_id objc_string(const struct objc *objc, const char *text);

/* The text of a property that is a string, or "". It lasts as long as the current pool. */
const char *objc_text(const struct objc *objc, objc_id object, const char *property);

bool objc_responds(const struct objc *objc, objc_id object, const char *selector);

#define OBJC_MESSAGE const struct objc *objc, objc_id receiver, const char *selector

/* Named for the result, and then for the arguments. */
void send_void(OBJC_MESSAGE);
void send_void_bool(OBJC_MESSAGE, bool flag);
void send_void_number(OBJC_MESSAGE, unsigned long number);
void send_void_object(OBJC_MESSAGE, objc_id object);
void send_void_binding(OBJC_MESSAGE, const void *what, unsigned long bytes, unsigned long index);
void send_void_triples(OBJC_MESSAGE, struct objc_triple first, struct objc_triple second);
void send_void_ranges(OBJC_MESSAGE, objc_id from, unsigned long from_offset, objc_id to,
                      unsigned long to_offset, unsigned long bytes);
bool send_bool(OBJC_MESSAGE);
bool send_bool_number(OBJC_MESSAGE, long number);
bool send_bool_triple(OBJC_MESSAGE, struct objc_triple triple);
unsigned long send_number(OBJC_MESSAGE);
double send_double(OBJC_MESSAGE);
void *send_pointer(OBJC_MESSAGE);
objc_id send_object(OBJC_MESSAGE);
objc_id send_object_number(OBJC_MESSAGE, unsigned long number);
objc_id send_object_numbers(OBJC_MESSAGE, unsigned long first, unsigned long second);
objc_id send_object_object(OBJC_MESSAGE, objc_id object);
objc_id send_object_object_error(OBJC_MESSAGE, objc_id object, objc_id *failure);
objc_id send_object_objects_error(OBJC_MESSAGE, objc_id first, objc_id second, objc_id *failure);
