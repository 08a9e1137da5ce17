#include "proto/rpc.h"

#include "lib/base/text.h"

static const struct {
    const char *word;
    bool request_at_fault;
} errors[] = {
    [PROBED_ERROR_UNKNOWN_METHOD] = {"unknown_method", true},
    [PROBED_ERROR_BAD_PARAMS] = {"bad_params", true},
    [PROBED_ERROR_UNKNOWN_KEY] = {"unknown_key", true},
    [PROBED_ERROR_UNAVAILABLE] = {"unavailable", false},
    [PROBED_ERROR_NOT_READY] = {"not_ready", false},
    [PROBED_ERROR_DENIED] = {"denied", true},
    [PROBED_ERROR_LIMIT] = {"limit", true},
    [PROBED_ERROR_INTERNAL] = {"internal", false},
};

void rpc_begin_request(struct writer *writer, uint32_t id, const char *method)
{
    write_array(writer, 4);
    write_uint(writer, RPC_REQUEST);
    write_uint(writer, id);
    write_text(writer, method);
}

void rpc_begin_notification(struct writer *writer, const char *method)
{
    write_array(writer, 3);
    write_uint(writer, RPC_NOTIFICATION);
    write_text(writer, method);
}

static void begin_response(struct writer *writer, uint32_t id)
{
    write_array(writer, 4);
    write_uint(writer, RPC_RESPONSE);
    write_uint(writer, id);
}

void rpc_begin_result(struct writer *writer, uint32_t id)
{
    begin_response(writer, id);
    write_nil(writer);
}

void rpc_write_error(struct writer *writer, uint32_t id, const probed_error *error)
{
    bool has_word = error->code > 0 && (size_t)error->code < COUNT(errors);
    int code = has_word ? error->code : PROBED_ERROR_INTERNAL;
    char text[sizeof error->message + 32];

    text_format(text, sizeof text, "%s: %s", errors[code].word, error->message);
    begin_response(writer, id);
    write_array(writer, 2);
    write_uint(writer, errors[code].request_at_fault);
    write_text(writer, text);
    write_nil(writer);
}

bool rpc_read_error(const msgpack_object *value, probed_error *error)
{
    char text[sizeof error->message + 32];

    value_text(value_item(value, 1), text, sizeof text);
    for (size_t code = 1; code < COUNT(errors); code++) {
        size_t length = strlen(errors[code].word);

        if (text_starts(text, errors[code].word) && text_starts(text + length, ": "))
            return FAIL(error, (int)code, "%s", text + length + 2);
    }
    return FAIL(error, PROBED_ERROR_INTERNAL, "the daemon refused: %s", text);
}
