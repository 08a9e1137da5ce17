#include "lib/probes/gpu/api/metal/objc.h"

#include "lib/probes/gpu/library.h"

/* BOOL is this on x86-64 and bool on arm64. Both pass 0 and 1 alike. */
typedef signed char objc_bool;

/* objc_msgSend(), as a method with this result and these further parameters. */
#define METHOD(result, ...) ((result(*)(objc_id, objc_selector, ##__VA_ARGS__))objc->send)
#define TARGET receiver, objc->selector(selector)

static const struct driver_symbol symbols[] = {
    {"objc_getClass", offsetof(struct objc, get_class), NULL},
    {"sel_registerName", offsetof(struct objc, selector), NULL},
    {"objc_msgSend", offsetof(struct objc, send), NULL},
    {"objc_autoreleasePoolPush", offsetof(struct objc, push_pool), NULL},
    {"objc_autoreleasePoolPop", offsetof(struct objc, pop_pool), NULL},
};

bool objc_load(struct objc *objc, probed_error *error)
{
    static const char *const runtime[] = {"/usr/lib/libobjc.A.dylib", NULL};
    static const char *const foundation[] = {
        "/System/Library/Frameworks/Foundation.framework/Foundation", NULL};
    void *library = library_open(runtime, error);

    return library && library_open(foundation, error) &&
           library_bind(library, symbols, COUNT(symbols), objc, error);
}

objc_id objc_string(const struct objc *objc, const char *text)
{
    return METHOD(objc_id, const char *)(objc->get_class("NSString"),
                                         objc->selector("stringWithUTF8String:"), text);
}

const char *objc_text(const struct objc *objc, objc_id object, const char *property)
{
    const char *text = send_pointer(objc, send_object(objc, object, property), "UTF8String");

    return text ? text : "";
}

bool objc_responds(const struct objc *objc, objc_id object, const char *selector)
{
    return METHOD(objc_bool, objc_selector)(object, objc->selector("respondsToSelector:"),
                                            objc->selector(selector));
}

void send_void(OBJC_MESSAGE)
{
    METHOD(void)(TARGET);
}

void send_void_bool(OBJC_MESSAGE, bool flag)
{
    METHOD(void, objc_bool)(TARGET, (objc_bool)flag);
}

void send_void_number(OBJC_MESSAGE, unsigned long number)
{
    METHOD(void, unsigned long)(TARGET, number);
}

void send_void_object(OBJC_MESSAGE, objc_id object)
{
    METHOD(void, objc_id)(TARGET, object);
}

void send_void_binding(OBJC_MESSAGE, const void *what, unsigned long bytes, unsigned long index)
{
    METHOD(void, const void *, unsigned long, unsigned long)(TARGET, what, bytes, index);
}

void send_void_triples(OBJC_MESSAGE, struct objc_triple first, struct objc_triple second)
{
    METHOD(void, struct objc_triple, struct objc_triple)(TARGET, first, second);
}

void send_void_ranges(OBJC_MESSAGE, objc_id from, unsigned long from_offset, objc_id to,
                      unsigned long to_offset, unsigned long bytes)
{
    METHOD(void, objc_id, unsigned long, objc_id, unsigned long, unsigned long)
    (TARGET, from, from_offset, to, to_offset, bytes);
}

bool send_bool(OBJC_MESSAGE)
{
    return METHOD(objc_bool)(TARGET);
}

bool send_bool_number(OBJC_MESSAGE, long number)
{
    return METHOD(objc_bool, long)(TARGET, number);
}

bool send_bool_triple(OBJC_MESSAGE, struct objc_triple triple)
{
    return METHOD(objc_bool, struct objc_triple)(TARGET, triple);
}

unsigned long send_number(OBJC_MESSAGE)
{
    return METHOD(unsigned long)(TARGET);
}

double send_double(OBJC_MESSAGE)
{
    return METHOD(double)(TARGET);
}

void *send_pointer(OBJC_MESSAGE)
{
    return METHOD(void *)(TARGET);
}

objc_id send_object(OBJC_MESSAGE)
{
    return METHOD(objc_id)(TARGET);
}

objc_id send_object_number(OBJC_MESSAGE, unsigned long number)
{
    return METHOD(objc_id, unsigned long)(TARGET, number);
}

objc_id send_object_numbers(OBJC_MESSAGE, unsigned long first, unsigned long second)
{
    return METHOD(objc_id, unsigned long, unsigned long)(TARGET, first, second);
}

objc_id send_object_object(OBJC_MESSAGE, objc_id object)
{
    return METHOD(objc_id, objc_id)(TARGET, object);
}

objc_id send_object_object_error(OBJC_MESSAGE, objc_id object, objc_id *failure)
{
    return METHOD(objc_id, objc_id, objc_id *)(TARGET, object, failure);
}

objc_id send_object_objects_error(OBJC_MESSAGE, objc_id first, objc_id second, objc_id *failure)
{
    return METHOD(objc_id, objc_id, objc_id, objc_id *)(TARGET, first, second, failure);
}
