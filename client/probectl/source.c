#include "client/probectl/source.h"

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "proto/answers.h"
#include "proto/codec.h"
#include "proto/form_fetch.h"
#include "proto/quality.h"

enum { PAUSE_NS = 20000000 };

void source_pause(void)
{
    nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
}

/* Always false. */
static bool offer_cache(probed_error *error)
{
    char path[PATH_SIZE];

    if (quality_find_cache(path))
        text_append(error->message, sizeof error->message, ", or pass --profile %s", path);
    return false;
}

bool source_open(struct source *source, const char *path, const char *run_dir, double max_wait_s,
                 probed_error *error)
{
    double deadline = clock_monotonic() + max_wait_s;

    *source = (struct source){.connection.fd = -1, .run_dir = run_dir, .saved = path};
    if (path)
        return document_load(&source->document, path, error) &&
               (!document_has_profile(&source->document) ||
                (source->profile = document_profile(&source->document, error)));
    while (!connection_find(&source->connection, run_dir, clock_monotonic() + SOURCE_TIMEOUT_S,
                            error)) {
        if (error->code != PROBED_ERROR_NO_DAEMON)
            return false;
        if (clock_monotonic() >= deadline)
            return offer_cache(error);
        source_pause();
    }
    return true;
}

void source_close(struct source *source)
{
    connection_close(&source->connection);
    document_free(&source->document);
    free(source->profile);
    form_file_close(&source->forms);
    writer_free(&source->answer);
    message_free(&source->decoded);
}

static bool answer_status(const struct profile *profile, const msgpack_object *params,
                          struct writer *result, probed_error *error)
{
    write_map(result, ANSWER_SUMMARY_FIELDS + 1);
    answer_summary_fields(profile, result);
    write_bool_field(result, "measuring", false);
    return answer_expect_no_params("status", params, error);
}

static const struct {
    const char *method;
    answer_fn *answer;
} file_methods[] = {
    {"get", answer_get},
    {"profile", answer_profile},
    {"roofline", answer_roofline},
    {"status", answer_status},
};

static bool call_file(struct source *source, const char *method, const struct writer *params,
                      probed_error *error)
{
    if (!source->profile && !(source->profile = document_profile(&source->document, error)))
        return false;
    for (size_t i = 0; i < COUNT(file_methods); i++) {
        if (!text_equal(method, file_methods[i].method))
            continue;
        source->answer.size = 0;
        return (!params || message_decode(&source->decoded, params->data, params->size, error)) &&
               file_methods[i].answer(source->profile, params ? &source->decoded.root : NULL,
                                      &source->answer, error) &&
               (!source->answer.failed || FAIL_MEMORY(error)) &&
               message_decode(&source->decoded, source->answer.data, source->answer.size, error);
    }
    return FAIL(error, PROBED_ERROR_BAD_PARAMS, "%s needs the daemon, not a saved profile", method);
}

const msgpack_object *source_call(struct source *source, const char *method, struct writer *params,
                                  double timeout_s, probed_error *error)
{
    const msgpack_object *result;

    if (source->saved)
        result = call_file(source, method, params, error) ? &source->decoded.root : NULL;
    else
        result = connection_call(&source->connection, method, params, clock_monotonic() + timeout_s,
                                 error);
    if (params)
        writer_free(params);
    return result;
}

struct profile *source_profile(struct source *source, probed_error *error)
{
    const msgpack_object *result = source_call(source, "profile", NULL, SOURCE_TIMEOUT_S, error);

    return result ? codec_read_profile(result, error) : NULL;
}

bool source_read_forms(const struct source *source, const char *kind, struct form_file *forms,
                       probed_error *error)
{
    return source->saved ? document_forms(&source->document, kind, forms, error)
                         : form_fetch(source->run_dir, kind, clock_monotonic() + SOURCE_TIMEOUT_S,
                                      forms, error);
}

const struct form_table *source_forms(struct source *source, probed_error *error)
{
    if (!source->forms.table)
        source_read_forms(source, source->kind, &source->forms, error);
    return source->forms.table;
}

bool source_optional_forms(struct source *source, const struct form_table **forms,
                           probed_error *error)
{
    *forms = source_forms(source, error);
    if (!*forms)
        return error->code == PROBED_ERROR_UNAVAILABLE || error->code == PROBED_ERROR_NOT_READY;
    if (form_table_measured_count(*forms) == 0)
        *forms = NULL;
    return true;
}
