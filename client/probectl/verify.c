/* The plausibility check for a profile from elsewhere. It names every rule that is broken. */
#include <inttypes.h>

#include "client/probectl/command.h"
#include "client/probectl/load.h"
#include "lib/profile/metric.h"
#include "lib/profile/plausibility.h"
#include "proto/codec.h"

static bool print_findings(const struct invocation *invocation, const probed_error *integrity,
                           const struct table *broken, probed_error *error)
{
    struct writer result = {0};

    if (!invocation->flags[FLAG_JSON]) {
        if (integrity->code)
            printf("integrity: %s\n", integrity->message);
        GAPS_EACH(gap, broken)
            printf("%s: %s\n", gap->key, gap->message);
        return true;
    }
    write_map(&result, 2);
    write_bool_field(&result, "ok", !integrity->code && broken->gaps.count == 0);
    write_text(&result, "broken");
    write_map(&result, broken->gaps.count + (integrity->code != 0));
    if (integrity->code)
        write_text_field(&result, "integrity", integrity->message);
    GAPS_EACH(gap, broken)
        write_text_field(&result, gap->key, gap->message);
    return command_print_json(&result, error);
}

static bool verify(const struct invocation *invocation, const msgpack_object *map,
                   struct table *table, struct table *broken, probed_error *error)
{
    const char *path = invocation->words[0];
    probed_error integrity = {0};
    struct profile *profile = codec_read_profile(map, &integrity);
    struct profile_summary summary =
        profile ? profile_summary(profile) : (struct profile_summary){0};

    free(profile);
    if (integrity.code && integrity.code != PROBED_ERROR_DAMAGED)
        return FAIL(error, integrity.code, "%s: %s", path, integrity.message);
    if (!codec_read_table(map, table, error))
        return FAIL_WITHIN(error, "%s", path);

    size_t count = table->figures.count;
    FIGURES_EACH(figure, table)
        if (!metric_find(figure->key)) /* from a later release */
            TABLE_MARK(figure);
    table_sweep(table);
    plausibility_filter(table, NULL, broken);
    if (table->out_of_memory || broken->out_of_memory)
        return FAIL_MEMORY(error);
    if (!print_findings(invocation, &integrity, broken, error))
        return false;
    if (integrity.code || broken->gaps.count > 0)
        return FAIL(error, PROBED_ERROR_DAMAGED, "%s is not to be trusted", path);
    if (!invocation->flags[FLAG_JSON])
        printf("intact and plausible: %zu figures, %s, fingerprint %016" PRIx64 "\n", count,
               summary.settled ? "settled" : "not settled", summary.fingerprint);
    return true;
}

bool command_verify(struct invocation *invocation, probed_error *error)
{
    struct document document;
    struct table table = {0};
    struct table broken = {0};
    bool ok = document_load(&document, invocation->words[0], error) &&
              verify(invocation, &document.message.root, &table, &broken, error);

    table_free(&broken);
    table_free(&table);
    document_free(&document);
    return ok;
}
