#include "proto/waiting.h"

#include "lib/base/text.h"

enum cause { FIRST_RUN, IDLE_CORE, QUIET_MACHINE, RETRY, CAUSES };

static const struct {
    const char *word, *message;
} causes[CAUSES] = {
    [FIRST_RUN] = {"first_run", "a first measurement"},
    [IDLE_CORE] = {"idle_core", "moments in which the core's other hardware thread is idle"},
    [QUIET_MACHINE] = {"quiet_machine", "other programs to leave the CPUs free"},
    [RETRY] = {"retry", "another try, after a failure or an implausible result"},
};

/* Derived figures follow their sources, and a GPU's are noisy for reasons of its own. */
static enum cause cause_of_record(probed_record record)
{
    if (!record.noisy || text_equal(record.origin, "derived") || key_in_class(record.key, "gpu"))
        return CAUSES;
    return record.stable ? IDLE_CORE : QUIET_MACHINE;
}

static enum cause cause_of_gap(const struct profile *profile, struct profile_gap gap)
{
    bool whole_group = text_equal(gap.prefix, "cpu") || text_equal(gap.prefix, "mem");
    size_t index;

    if (key_in_class(gap.prefix, "advice"))
        return CAUSES;
    if (gap.code == GAP_PENDING)
        return FIRST_RUN;
    return (gap.code == GAP_FAILED && whole_group) ||
                   (gap.code == GAP_REJECTED && !key_in_class(gap.prefix, "gpu") &&
                    !profile_find(profile, gap.prefix, &index))
               ? RETRY
               : CAUSES;
}

/* Counts the keys for each cause, and writes those of one. */
static void list_keys(const struct profile *profile, size_t counts[CAUSES + 1], enum cause wanted,
                      struct writer *writer)
{
    struct profile_gap gap;

    for (size_t i = 0; i < profile_count(profile); i++) {
        enum cause cause = cause_of_record(profile_record(profile, i));

        counts[cause]++;
        if (writer && cause == wanted)
            write_text(writer, profile_key(profile, i));
    }
    for (size_t i = 0; profile_gap(profile, i, &gap); i++) {
        enum cause cause = cause_of_gap(profile, gap);

        counts[cause]++;
        if (writer && cause == wanted)
            write_text(writer, gap.prefix);
    }
}

void waiting_write(struct writer *writer, const struct profile *profile)
{
    size_t counts[CAUSES + 1] = {0};
    size_t entries = 0;

    list_keys(profile, counts, CAUSES, NULL);
    for (enum cause cause = 0; cause < CAUSES; cause++)
        entries += counts[cause] > 0;
    write_array(writer, entries);
    for (enum cause cause = 0; cause < CAUSES; cause++) {
        if (counts[cause] == 0)
            continue;
        write_map(writer, 3);
        write_text_field(writer, "for", causes[cause].word);
        write_text_field(writer, "message", causes[cause].message);
        write_text(writer, "keys");
        write_array(writer, counts[cause]);
        list_keys(profile, (size_t[CAUSES + 1]){0}, cause, writer);
    }
}
