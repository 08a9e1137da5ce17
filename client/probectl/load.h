/* Files that people hand to probectl: a saved profile, or a JSON export however it was saved. */
#pragma once

#include "lib/profile/profile.h"
#include "proto/value.h"
#include "proto/writer.h"

/* Either kind as the profile map of the protocol, not yet checked against its integrity key. */
struct document {
    struct writer bytes;
    struct message message;
};

/* The path may be a pipe, or "-" for standard input. Free the document even after a failure. */
bool document_load(struct document *document, const char *path, probed_error *error);
bool document_parse(struct document *document, void *data, size_t size, probed_error *error);
void document_free(struct document *document);

/* Checked, and with text that is safe to print. Release it with free(). */
struct profile *load_profile(const char *path, probed_error *error);
