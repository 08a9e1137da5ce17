/* Libraries, messages and ownership. Objects are never freed, so that a late use is caught. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/gpu/metal/fake.h"

static struct {
    const char *name, *path;
    bool opened;
} libraries[] = {
    {"objc", "/usr/lib/libobjc.A.dylib", false},
    {"Foundation", "/System/Library/Frameworks/Foundation.framework/Foundation", false},
    {"CoreGraphics", "/System/Library/Frameworks/CoreGraphics.framework/CoreGraphics", false},
    {"Metal", "/System/Library/Frameworks/Metal.framework/Metal", false},
};

static struct object *newest;
static unsigned pool_depth;

bool has_fault(const char *word)
{
    const char *faults = getenv("METAL_FAULTS");

    return faults && strstr(faults, word);
}

void require(bool condition, const char *rule)
{
    char path[4096];

    if (condition)
        return;
    snprintf(path, sizeof path, "%s/misuse", getenv("METAL_DIR"));
    FILE *file = fopen(path, "a");
    if (file) {
        fprintf(file, "%s\n", rule);
        fclose(file);
    }
    abort();
}

void require_class(const struct object *object, const char *class)
{
    require(object && object->alive && strcmp(object->class, class) == 0, class);
}

void *dlopen(const char *file, int mode)
{
    void *(*next)(const char *, int) = (void *(*)(const char *, int))dlsym(RTLD_NEXT, "dlopen");

    for (size_t i = 0; file && i < COUNT(libraries); i++) {
        if (strcmp(file, libraries[i].path) == 0) {
            libraries[i].opened = true;
            return next(NULL, mode); /* the global scope, which has this library */
        }
    }
    return next(file, mode);
}

bool has_opened(const char *name)
{
    for (size_t i = 0; i < COUNT(libraries); i++)
        if (strcmp(name, libraries[i].name) == 0)
            return libraries[i].opened;
    return false;
}

struct object *object_new(const char *class)
{
    struct object *object = calloc(1, sizeof *object);

    require(object, "out of memory");
    *object = (struct object){.class = class, .alive = true, .older = newest};
    return newest = object;
}

struct object *object_autoreleased(const char *class)
{
    struct object *object = object_new(class);

    require(pool_depth > 0, "an object was autoreleased outside a pool");
    object->autoreleased = true;
    return object;
}

struct object *string_new(const char *text)
{
    struct object *string = object_autoreleased("NSString");

    string->text = strdup(text);
    return string;
}

void object_release(struct object *object)
{
    require(!object->autoreleased, "an autoreleased object was released");
    object->alive = false;
}

void *objc_autoreleasePoolPush(void)
{
    pool_depth++;
    return newest ? newest : object_new("NSObject");
}

void objc_autoreleasePoolPop(void *pool)
{
    static const char *const brief[] = {"MTLCompileOptions", "MTLLibrary", "MTLFunction"};

    require(pool_depth-- > 0, "a pool was popped twice");
    for (struct object *object = newest; object != pool; object = object->older) {
        for (size_t i = 0; i < COUNT(brief); i++)
            require(!object->alive || strcmp(object->class, brief[i]) != 0, "an object leaked");
        if (object->autoreleased && object->alive) {
            object->alive = false;
            if (object->text)
                memset(object->text, '!', strlen(object->text));
        }
    }
}

struct object *objc_getClass(const char *name)
{
    if (!has_opened(strncmp(name, "NS", 2) == 0 ? "Foundation" : "Metal"))
        return NULL;
    for (size_t i = 0; i < method_count; i++)
        if (methods[i].class[0] == '+' && strcmp(methods[i].class + 1, name) == 0)
            return object_new(methods[i].class);
    return NULL;
}

const char *sel_registerName(const char *name)
{
    return name;
}

static method_fn *look_up(const struct object *object, const char *selector)
{
    for (const struct method *method = methods; method < methods + method_count; method++)
        if (strcmp(method->selector, selector) == 0 &&
            (!*method->class || strcmp(method->class, object->class) == 0) &&
            !(method->absent_with && has_fault(method->absent_with)))
            return method->function;
    return NULL;
}

bool object_responds(struct object *object, const char *command, const char *selector)
{
    (void)command;
    return look_up(object, selector);
}

static long answer_for_nil(void)
{
    return 0;
}

method_fn *find_method(struct object *receiver, const char *selector)
{
    if (!receiver)
        return (method_fn *)answer_for_nil;

    method_fn *function = look_up(receiver, selector);
    char rule[256];
    snprintf(rule, sizeof rule, "%s went to %s %s", selector, receiver->alive ? "a" : "a dead",
             receiver->class);
    require(function && receiver->alive, rule);
    require(pool_depth > 0, "a message was sent outside a pool");
    require(pool_depth <= 2, "pools were left open");
    return function;
}
