/* The plausibility checks for a profile or table from elsewhere. It names every broken rule. */
#include <inttypes.h>

#include "client/probectl/command.h"
#include "client/probectl/form_text.h"
#include "lib/profile/metric.h"
#include "lib/profile/plausibility.h"
#include "lib/table/form_rules.h"
#include "proto/codec.h"

struct verification {
    bool json;
    struct writer broken; /* the entries of the JSON's map */
    size_t broken_count;
    struct text profile, table; /* what to say of each if nothing is broken */
};

static void note_broken(struct verification *verification, const char *what, const char *rule)
{
    verification->broken_count++;
    if (verification->json)
        write_text_field(&verification->broken, what, rule);
    else
        printf("%s: %s\n", what, rule);
}

static struct text describe(size_t count, const char *things, bool settled, uint64_t fingerprint)
{
    return format("intact and plausible: %zu %s, %s, fingerprint %016" PRIx64 "\n", count, things,
                  settled ? "settled" : "not settled", fingerprint);
}

static bool check_figures(const msgpack_object *map, struct verification *verification,
                          probed_error *error)
{
    struct draft draft = {0};
    struct draft broken = {0};
    bool ok = codec_read_draft(map, &draft, error);

    FIGURES_EACH(figure, &draft)
        if (!metric_find(figure->key)) /* from a later release */
            DRAFT_MARK(figure);
    draft_sweep(&draft);
    plausibility_filter(&draft, NULL, &broken);
    GAPS_EACH(gap, &broken)
        note_broken(verification, gap->key, gap->message);
    ok = ok && (!(draft.out_of_memory || broken.out_of_memory) || FAIL_MEMORY(error));
    draft_free(&broken);
    draft_free(&draft);
    return ok;
}

static bool verify_profile(const struct document *document, struct verification *verification,
                           probed_error *error)
{
    const msgpack_object *map = &document->message.root;
    struct profile *profile = codec_read_profile(map, error);

    if (profile)
        verification->profile =
            describe(profile_count(profile), "figures", profile_summary(profile).settled,
                     profile_summary(profile).fingerprint);
    else if (error->code == PROBED_ERROR_DAMAGED && value_field(map, "values"))
        note_broken(verification, "integrity", error->message);
    else
        return FAIL_WITHIN(error, "%s", document->path);
    free(profile);
    return check_figures(map, verification, error) || FAIL_WITHIN(error, "%s", document->path);
}

static bool verify_table(const struct document *document, struct verification *verification,
                         probed_error *error)
{
    const msgpack_object *id = value_field(value_field(&document->message.root, "machine"), "id");
    struct form_file forms = {0};
    struct form_entry entry;

    if (!document_forms(document, NULL, &forms, error)) {
        if (error->code == PROBED_ERROR_DAMAGED)
            note_broken(verification, "instructions", error->message);
        return error->code == PROBED_ERROR_DAMAGED || error->code == PROBED_ERROR_UNAVAILABLE;
    }

    const struct form_table_info *info = form_table_info(forms.table);
    if (id && !value_equals(id, info->machine_id))
        note_broken(verification, "instructions", "the table is of another machine");
    for (size_t i = 0; form_table_at(forms.table, i, &entry); i++)
        if (!form_is_plausible(&entry, error))
            note_broken(verification, format_name(entry.name).chars, error->message);
    verification->table = describe(form_table_measured_count(forms.table), "instruction forms",
                                   info->settled, form_table_fingerprint(forms.table));
    form_file_close(&forms);
    return true;
}

static bool print_verdict(const struct verification *verification, probed_error *error)
{
    struct writer result = {0};

    if (!verification->json) {
        if (verification->broken_count == 0)
            printf("%s%s", verification->profile.chars, verification->table.chars);
        return true;
    }
    write_map(&result, 2);
    write_bool_field(&result, "ok", verification->broken_count == 0);
    write_text(&result, "broken");
    write_map(&result, verification->broken_count);
    if (verification->broken_count > 0)
        write_raw(&result, verification->broken.data, verification->broken.size);
    result.failed |= verification->broken.failed;
    return command_print_json(&result, error);
}

bool command_verify(struct invocation *invocation, probed_error *error)
{
    const char *path = invocation->words[0];
    struct verification verification = {.json = invocation->flags[FLAG_JSON]};
    struct document document;
    bool ok =
        document_load(&document, path, error) &&
        (!document_has_profile(&document) || verify_profile(&document, &verification, error)) &&
        verify_table(&document, &verification, error) && print_verdict(&verification, error) &&
        (verification.broken_count == 0 ||
         FAIL(error, PROBED_ERROR_DAMAGED, "%s is not to be trusted", path));

    writer_free(&verification.broken);
    document_free(&document);
    return ok;
}
