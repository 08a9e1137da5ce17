/* The methods, with the prototypes and the rules that Apple gives them. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/gpu/metal/fake.h"

/* Not every method has a use for its receiver, and none has for its selector. */
#define SELF \
    __attribute__((unused)) struct object *self, __attribute__((unused)) const char *command
#define GETTER(type, name, value) \
    static type name(SELF)        \
    {                             \
        return value;             \
    }

#define WORKING_SET_BYTES (4096 * MIB)
#define BUFFER_BYTES_MAX ((has_fault("small-buffers") ? 16 : 128) * MIB)
#define COPY_BYTES_PER_S 1e8

struct triple {
    unsigned long first, second, third;
};

static double clock_s = 1;
static struct dispatch last_dispatch; /* whose threads run when their results are asked for */

struct object *MTLCopyAllDevices(void)
{
    struct object *list = object_new("NSArray");

    list->number = has_fault("unlisted") || has_fault("no-device") ? 0 : 1;
    return list;
}

struct object *MTLCreateSystemDefaultDevice(void)
{
    require(has_fault("unlisted") || has_fault("no-device"), "the default may switch GPUs");
    return has_fault("no-device") || !has_opened("CoreGraphics") ? NULL : object_new("MTLDevice");
}

static struct object *array_at(SELF, unsigned long index)
{
    require(index < self->number, "an index is out of range");
    return object_new("MTLDevice");
}

static struct object *string_with(SELF, const char *text)
{
    return string_new(text);
}

static struct object *error_new(const char *text)
{
    struct object *error = object_autoreleased("NSError");

    error->text = strdup(text);
    return error;
}

static unsigned long system_version(void)
{
    return has_fault("macos-10.14") ? 1014 : has_fault("macos-13") ? 1306 : 1501;
}

static bool system_is_at_least(SELF, struct triple version)
{
    return system_version() >= version.first * 100 + version.second;
}

static bool supports_family(SELF, long family)
{
    return !has_fault("radeon") && family >= 1001 && family <= 1007;
}

static unsigned long group_size_max(void)
{
    return has_fault("small-groups") ? 96 : 1024;
}

static struct object *new_buffer(SELF, unsigned long bytes, unsigned long options)
{
    require(options == 0 || options == 32, "a buffer is shared or private");
    if (bytes == 0 || bytes > BUFFER_BYTES_MAX)
        return NULL;

    struct object *buffer = object_new("MTLBuffer");
    buffer->memory = calloc(1, bytes);
    buffer->number = bytes;
    buffer->flag = options == 0;
    return buffer;
}

static void set_math_mode(SELF, long mode)
{
    self->flag = mode == 0;
}

static void set_fast_math(SELF, bool enabled)
{
    self->flag = !enabled;
}

static void set_language(SELF, unsigned long version)
{
    require(version <= 0x30000 || system_version() >= 1400, "the language is too new");
    self->number = version;
}

static struct object *new_library(SELF, struct object *source, struct object *options,
                                  struct object **error)
{
    const char *log;

    require_class(source, "NSString");
    require_class(options, "MTLCompileOptions");
    require(options->flag, "fast math is on");

    const struct shader *shader = shader_compile(source->text, options->number >= 0x30001, &log);
    *error = error_new(shader ? "Compilation succeeded with: \n\nwarning: unused" : log);
    if (!shader)
        return NULL;

    struct object *library = object_new("MTLLibrary");
    library->shader = shader;
    return library;
}

static struct object *new_function(SELF, struct object *name)
{
    require_class(name, "NSString");
    if (strcmp(name->text, "probe") != 0)
        return NULL;

    struct object *function = object_new("MTLFunction");
    function->shader = self->shader;
    return function;
}

static struct object *new_pipeline(SELF, struct object *function, struct object **error)
{
    require_class(function, "MTLFunction");
    if (shader_has_fault(function->shader, "pipeline")) {
        *error = error_new("Compiler encountered an internal error");
        return NULL;
    }

    struct object *pipeline = object_new("MTLComputePipelineState");
    pipeline->shader = function->shader;
    return pipeline;
}

static void advance(struct object *commands, enum stage stage)
{
    require(commands->stage + 1 == stage, "a command buffer's calls are out of order");
    commands->stage = stage;
}

static struct object *new_encoder(SELF)
{
    struct object *encoder = object_autoreleased(command[0] == 'b' ? "MTLBlitCommandEncoder"
                                                                   : "MTLComputeCommandEncoder");

    advance(self, STAGE_ENCODING);
    self->start_s = self->end_s = clock_s;
    encoder->parent = self;
    if (command[0] != 'b')
        encoder->dispatch = memset(&last_dispatch, 0, sizeof last_dispatch);
    return encoder;
}

static void end_encoding(SELF)
{
    advance(self->parent, STAGE_ENCODED);
    self->alive = false;
}

static void blit(SELF, struct object *from, unsigned long from_offset, struct object *to,
                 unsigned long to_offset, unsigned long bytes)
{
    require_class(from, "MTLBuffer");
    require_class(to, "MTLBuffer");
    require((from_offset | to_offset | bytes) % 4 == 0, "a copy is not in whole words");
    require(from_offset + bytes <= from->number && to_offset + bytes <= to->number,
            "a copy is out of range");
    if (!to->flag)
        last_dispatch.shader = NULL; /* its threads must not overwrite what comes after them */
    if (last_dispatch.shader)
        dispatch_catch_up(&last_dispatch, from->memory, from_offset, bytes);
    memcpy(to->memory + to_offset, from->memory + from_offset, bytes);
    self->parent->end_s += (double)bytes / COPY_BYTES_PER_S;
}

static void set_pipeline(SELF, struct object *pipeline)
{
    require_class(pipeline, "MTLComputePipelineState");
    self->dispatch->shader = pipeline->shader;
}

static void set_buffer(SELF, struct object *buffer, unsigned long offset, unsigned long index)
{
    require_class(buffer, "MTLBuffer");
    require(index < SLOT_COUNT && offset < buffer->number, "a binding is out of range");
    self->dispatch->slots[index] = buffer->memory + offset;
}

static void set_bytes(SELF, const void *data, unsigned long bytes, unsigned long index)
{
    require(index < SLOT_COUNT && bytes <= INLINE_BYTES_MAX, "a binding is out of range");
    self->dispatch->slots[index] = memcpy(self->dispatch->inline_words, data, bytes);
}

static void dispatch_groups(SELF, struct triple groups, struct triple group)
{
    struct dispatch *dispatch = self->dispatch;

    require(dispatch->shader, "a dispatch has no pipeline");
    require(groups.first > 0 && groups.second * groups.third * group.second * group.third == 1,
            "a grid is not a line");
    require(group.first > 0 && group.first <= group_size_max(), "a group is too large");
    dispatch->groups = (uint32_t)groups.first;
    dispatch->group_size = (uint32_t)group.first;
    self->parent->end_s += dispatch_seconds(dispatch);
    if (shader_has_fault(dispatch->shader, "crash"))
        kill(getpid(), SIGKILL); /* leaves no core file */
    if (shader_has_fault(dispatch->shader, "timeout"))
        self->parent->failure = "Caused GPU Timeout Error (00000002)";
    if (shader_has_fault(dispatch->shader, "no-times"))
        self->parent->start_s = self->parent->end_s = 0;
    if (shader_has_fault(dispatch->shader, "no-start"))
        self->parent->start_s = 0;
}

static void commit(SELF)
{
    advance(self, STAGE_COMMITTED);
    if (has_fault("no-clock"))
        self->start_s = self->end_s = 0;
    if (self->end_s > clock_s)
        clock_s = self->end_s;
}

static void wait_until_completed(SELF)
{
    advance(self, STAGE_WAITED);
}

GETTER(unsigned long, get_number, self->number)
GETTER(const char *, get_text, self->text)
GETTER(struct object *, get_description, string_new(self->text))
GETTER(struct object *, get_process, object_new("NSProcessInfo"))
GETTER(struct object *, get_version, string_new("Version 15.1 (Build 24B83)"))
GETTER(struct object *, get_name, string_new(has_fault("radeon") ? "AMD Radeon" : "Apple M1"))
GETTER(bool, get_unified, !has_fault("radeon"))
GETTER(unsigned long, get_working_set, WORKING_SET_BYTES)
GETTER(unsigned long, get_allocated, has_fault("full") ? WORKING_SET_BYTES + MIB : MIB)
GETTER(unsigned long, get_buffer_max, BUFFER_BYTES_MAX)
GETTER(unsigned long, get_group_max, group_size_max())
GETTER(struct object *, new_queue, has_fault("no-queue") ? NULL : object_new("MTLCommandQueue"))
GETTER(struct object *, new_options, object_new("MTLCompileOptions"))
GETTER(struct object *, new_commands, object_autoreleased("MTLCommandBuffer"))
GETTER(void *, get_contents, self->flag ? self->memory : NULL)
GETTER(unsigned long, get_status, self->stage != STAGE_WAITED ? 2 : self->failure ? 5 : 4)
GETTER(struct object *, get_error, self->failure ? error_new(self->failure) : NULL)
GETTER(double, get_start, self->stage == STAGE_WAITED ? self->start_s : 0)
GETTER(double, get_end, self->stage == STAGE_WAITED ? self->end_s : 0)

/* clang-format off */
#define SINCE(class, selector, function, older) {class, selector, (method_fn *)(function), older}
#define ALWAYS(class, selector, function) SINCE(class, selector, function, NULL)

const struct method methods[] = {
    ALWAYS("", "release", object_release),
    ALWAYS("", "respondsToSelector:", object_responds),
    ALWAYS("+NSString", "stringWithUTF8String:", string_with),
    ALWAYS("NSString", "UTF8String", get_text),
    ALWAYS("NSError", "localizedDescription", get_description),
    ALWAYS("NSArray", "count", get_number),
    ALWAYS("NSArray", "objectAtIndex:", array_at),
    ALWAYS("+NSProcessInfo", "processInfo", get_process),
    ALWAYS("NSProcessInfo", "operatingSystemVersionString", get_version),
    ALWAYS("NSProcessInfo", "isOperatingSystemAtLeastVersion:", system_is_at_least),
    ALWAYS("MTLDevice", "name", get_name),
    SINCE("MTLDevice", "hasUnifiedMemory", get_unified, "macos-10.14"),
    SINCE("MTLDevice", "supportsFamily:", supports_family, "macos-10.14"),
    ALWAYS("MTLDevice", "recommendedMaxWorkingSetSize", get_working_set),
    ALWAYS("MTLDevice", "currentAllocatedSize", get_allocated),
    ALWAYS("MTLDevice", "maxBufferLength", get_buffer_max),
    ALWAYS("MTLDevice", "newCommandQueue", new_queue),
    ALWAYS("MTLDevice", "newBufferWithLength:options:", new_buffer),
    ALWAYS("MTLDevice", "newLibraryWithSource:options:error:", new_library),
    ALWAYS("MTLDevice", "newComputePipelineStateWithFunction:error:", new_pipeline),
    ALWAYS("MTLBuffer", "contents", get_contents),
    ALWAYS("+MTLCompileOptions", "new", new_options),
    SINCE("MTLCompileOptions", "setMathMode:", set_math_mode, "macos-"),
    ALWAYS("MTLCompileOptions", "setFastMathEnabled:", set_fast_math),
    ALWAYS("MTLCompileOptions", "setLanguageVersion:", set_language),
    ALWAYS("MTLLibrary", "newFunctionWithName:", new_function),
    ALWAYS("MTLComputePipelineState", "maxTotalThreadsPerThreadgroup", get_group_max),
    ALWAYS("MTLCommandQueue", "commandBuffer", new_commands),
    ALWAYS("MTLCommandBuffer", "blitCommandEncoder", new_encoder),
    ALWAYS("MTLCommandBuffer", "computeCommandEncoder", new_encoder),
    ALWAYS("MTLCommandBuffer", "commit", commit),
    ALWAYS("MTLCommandBuffer", "waitUntilCompleted", wait_until_completed),
    ALWAYS("MTLCommandBuffer", "status", get_status),
    ALWAYS("MTLCommandBuffer", "error", get_error),
    SINCE("MTLCommandBuffer", "GPUStartTime", get_start, "macos-10.14"),
    SINCE("MTLCommandBuffer", "GPUEndTime", get_end, "macos-10.14"),
    ALWAYS("MTLBlitCommandEncoder", "copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:", blit),
    ALWAYS("MTLBlitCommandEncoder", "endEncoding", end_encoding),
    ALWAYS("MTLComputeCommandEncoder", "setComputePipelineState:", set_pipeline),
    ALWAYS("MTLComputeCommandEncoder", "setBuffer:offset:atIndex:", set_buffer),
    ALWAYS("MTLComputeCommandEncoder", "setBytes:length:atIndex:", set_bytes),
    ALWAYS("MTLComputeCommandEncoder", "dispatchThreadgroups:threadsPerThreadgroup:", dispatch_groups),
    ALWAYS("MTLComputeCommandEncoder", "endEncoding", end_encoding),
};
/* clang-format on */

const size_t method_count = COUNT(methods);
