/* The MessagePack-RPC envelopes, and errors as they cross the socket. */
#pragma once

#include "proto/value.h"
#include "proto/writer.h"

enum { RPC_PROTOCOL = 1 };
enum rpc_type { RPC_REQUEST, RPC_RESPONSE, RPC_NOTIFICATION };

/* After each of these three, the caller writes the params or the result. */
void rpc_begin_request(struct writer *writer, uint32_t id, const char *method);
void rpc_begin_notification(struct writer *writer, const char *method);
void rpc_begin_result(struct writer *writer, uint32_t id);

/* A whole response. */
void rpc_write_error(struct writer *writer, uint32_t id, const probed_error *error);

/* The reverse, from a response's error member. Always false, for `return`. */
bool rpc_read_error(const msgpack_object *value, probed_error *error);
