/*
 * Files that people hand to probectl: a saved profile or instruction table, or JSON that holds
 * either or both, however it was saved.
 */
#pragma once

#include <stdio.h>

#include "lib/profile/profile.h"
#include "proto/form_file.h"
#include "proto/value.h"
#include "proto/writer.h"

/* Not yet checked against its integrity keys. */
struct document {
    const char *path;
    struct writer bytes;
    struct message message; /* as the map of the protocol, unless the bytes are: */
    bool is_table_image;
};

/* The path may be a pipe, or "-" for standard input. Free the document even after a failure. */
bool document_load(struct document *document, const char *path, probed_error *error);
bool document_parse(struct document *document, void *data, size_t size, probed_error *error);
void document_free(struct document *document);

bool document_has_profile(const struct document *document);

/* Checked, and with text that is safe to print. Release it with free(). */
struct profile *document_profile(const struct document *document, probed_error *error);

/* Checked. The table is in the document or beside it; if neither, this fails with UNAVAILABLE. */
bool document_forms(const struct document *document, const char *kind, struct form_file *forms,
                    probed_error *error);

/* Appends what is left of it, and stops soon after the limit. */
bool load_stream(FILE *in, size_t limit, struct writer *bytes, probed_error *error);

/* Reads any file, or "-", and stops soon after the limit. Free the bytes even if it fails. */
bool load_bytes(const char *path, size_t limit, struct writer *bytes, probed_error *error);
