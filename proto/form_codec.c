#include "proto/form_codec.h"

#include <math.h>

#include "lib/base/hash.h"
#include "lib/base/text.h"
#include "lib/profile/draft.h"
#include "proto/codec.h"

/* Of the JSON and MessagePack, in which new rows of the model are only new keys. */
enum { CODEC_FORMAT = 1 };

bool form_selection_has(const struct form_selection *selection, const char *name)
{
    if (selection->after && strcmp(name, selection->after) <= 0)
        return false;
    for (size_t i = 0; i < selection->pattern_count; i++)
        if (form_pattern_matches(&selection->patterns[i], name))
            return true;
    return selection->pattern_count == 0;
}

void codec_write_cost(struct writer *writer, const struct form_entry *entry,
                      const struct cost *cost)
{
    codec_write_record(writer, &(probed_record){.value = cost_cycles(cost->value),
                                                .error = cost_cycles(cost->error),
                                                .measured_at = entry->measured_at,
                                                .unit = "cycles",
                                                .origin = origin_names[ORIGIN_MEASURED],
                                                .thermal_state = thermal_names[THERMAL_UNKNOWN],
                                                .stable = true,
                                                .noisy = cost->noisy});
}

static void write_numbers(struct writer *writer, const struct cost *cost)
{
    write_double_field(writer, "value", cost_cycles(cost->value));
    write_double_field(writer, "error", cost_cycles(cost->error));
    write_bool_field(writer, "noisy", cost->noisy);
}

static void write_path(struct writer *writer, const struct cost *path)
{
    write_map(writer, 5);
    write_text_field(writer, "from", place_names[path->from]);
    write_text_field(writer, "to", place_names[path->to]);
    write_numbers(writer, path);
}

static void write_use(struct writer *writer, const struct cost *use)
{
    write_map(writer, 4);
    write_text_field(writer, "name", resource_names[use->from]);
    write_numbers(writer, use);
}

static bool is_listed(enum cost_kind kind)
{
    return kind == COST_PATH || kind == COST_USE;
}

static size_t count_kind(const struct form_entry *entry, enum cost_kind kind)
{
    size_t count = 0;

    for (size_t i = 0; i < entry->cost_count; i++)
        count += entry->costs[i].kind == kind;
    return count;
}

static void write_list(struct writer *writer, const char *name, const struct form_entry *entry,
                       enum cost_kind kind)
{
    write_text(writer, name);
    write_array(writer, count_kind(entry, kind));
    for (size_t i = 0; i < entry->cost_count; i++)
        if (entry->costs[i].kind == kind)
            (kind == COST_PATH ? write_path : write_use)(writer, &entry->costs[i]);
}

static void write_weights(struct writer *writer, const struct model *model)
{
    size_t count = 0;

    for (enum demand demand = 0; demand < DEMAND_COUNT; demand++)
        count += model_has_weights(model, demand);
    write_text(writer, "weights");
    write_map(writer, count);
    for (enum demand demand = 0; demand < DEMAND_COUNT; demand++) {
        if (!model_has_weights(model, demand))
            continue;
        write_text(writer, demand_names[demand]);
        write_array(writer, MODEL_UNITS);
        for (size_t i = 0; i < MODEL_UNITS; i++)
            write_double(writer, (double)model->weights[demand][i] / COST_SCALE);
    }
}

static void write_model(struct writer *writer, const struct model *model, bool with_weights)
{
    char name[MODEL_NAME_SIZE];
    size_t count = 0;

    for (size_t i = 0; i < MODEL_FIGURES; i++)
        count += model_figure(model, i) > 0;
    write_text(writer, "model");
    write_map(writer, 2 + with_weights);
    write_double_field(writer, "measured_at", model->measured_at);
    if (with_weights)
        write_weights(writer, model);
    write_text(writer, "values");
    write_map(writer, count);
    for (size_t i = 0; i < MODEL_FIGURES; i++) {
        if (model_figure(model, i) == 0)
            continue;
        model_figure_name(i, name);
        write_double_field(writer, name, cost_cycles(model_figure(model, i)));
    }
}

static void write_form(struct writer *writer, const struct form_entry *entry)
{
    const struct cost *end = entry->costs + entry->cost_count;

    write_map(writer,
              6 + entry->cost_count - count_kind(entry, COST_PATH) - count_kind(entry, COST_USE));
    write_text_field(writer, "extension", entry->extension);
    for (const struct cost *cost = entry->costs; cost < end; cost++) {
        if (!is_listed(cost->kind)) {
            write_text(writer, cost_names[cost->kind]);
            codec_write_cost(writer, entry, cost);
        }
    }
    write_list(writer, "paths", entry, COST_PATH);
    write_list(writer, "resources", entry, COST_USE);
    write_bool_field(writer, "eliminated", form_is_eliminated(entry));
    write_bool_field(writer, "breaks_dependency", form_cost(entry, COST_IDIOM_RTHROUGHPUT));
    write_bool_field(writer, "data_dependent", form_depends_on_data(entry));
}

static void write_absence(struct writer *writer, const struct form_entry *entry)
{
    write_map(writer, 3);
    write_text_field(writer, "code", gap_names[entry->code]);
    write_text_field(writer, "message", entry->message);
    write_text_field(writer, "extension", entry->extension);
}

static void write_section(struct writer *writer, const char *name, struct writer *entries,
                          size_t count)
{
    write_text(writer, name);
    write_map(writer, count);
    if (count > 0)
        write_raw(writer, entries->data, entries->size);
    writer->failed |= entries->failed;
    writer_free(entries);
}

static uint64_t integrity_of(const struct form_table *table)
{
    const struct form_table_info *info = form_table_info(table);
    uint64_t hash = fnv_text(fnv_text(FNV_START, info->machine_id), info->arch);
    struct form_entry entry;

    hash = fnv_byte(fnv_text(hash, info->cpu_name), info->settled != 0);
    if (!form_kind_is_first(info->kind))
        hash = fnv_text(hash, info->kind);
    hash = fnv_double(model_hash(hash, &info->model), info->model.measured_at);
    for (size_t i = 0; form_table_at(table, i, &entry); i++)
        hash = fnv_u64(hash, form_digest(&entry));
    return hash;
}

/* Of any value, whatever its keys mean and in whatever order they are. Decoding limits the depth.
 */
/* NOLINTNEXTLINE(misc-no-recursion) */
static uint64_t checksum_of(const msgpack_object *value, uint64_t hash)
{
    uint64_t sum = 0;

    switch (value->type) {
    case MSGPACK_OBJECT_MAP:
        for (size_t i = 0; i < value_count(value); i++) {
            const msgpack_object_kv *field = &value->via.map.ptr[i];

            if (!value_equals(&field->key, "checksum"))
                sum += checksum_of(&field->val, checksum_of(&field->key, FNV_START));
        }
        return fnv_u64(hash, sum);
    case MSGPACK_OBJECT_ARRAY:
        for (size_t i = 0; i < value_count(value); i++)
            hash = checksum_of(value_item(value, i), hash);
        return hash;
    case MSGPACK_OBJECT_STR:
        for (size_t i = 0; i < value->via.str.size; i++)
            hash = fnv_byte(hash, (uint8_t)value->via.str.ptr[i]);
        return fnv_byte(hash, 0);
    case MSGPACK_OBJECT_BOOLEAN:
    case MSGPACK_OBJECT_NIL:
        return fnv_byte(hash, value_true(value));
    default:
        return fnv_double(hash, value_number(value));
    }
}

/* Ends the map that begins at `start`. It is decoded with a stand-in for this last field. */
static void write_checksum(struct writer *writer, size_t start)
{
    struct message message = {0};
    size_t end = writer->size;

    write_hash_field(writer, "checksum", 0);
    if (!writer->failed &&
        message_decode(&message, writer->data + start, writer->size - start, NULL)) {
        uint64_t checksum = checksum_of(&message.root, FNV_START);

        writer->size = end;
        write_hash_field(writer, "checksum", checksum);
    } else {
        writer->failed = true;
    }
    message_free(&message);
}

void codec_write_forms(struct writer *writer, const struct form_table *table,
                       const struct form_selection *selection)
{
    const struct form_table_info *info = form_table_info(table);
    struct writer sections[2] = {0}; /* without costs, and with */
    size_t counts[2] = {0};
    const char *last = NULL;
    bool more = false;
    struct form_entry entry;

    for (size_t i = 0; !more && form_table_at(table, i, &entry); i++) {
        bool measured = entry.cost_count > 0;

        if (!form_selection_has(selection, entry.name) ||
            (more = selection->limit && counts[0] + counts[1] == selection->limit))
            continue;
        write_text(&sections[measured], last = entry.name);
        (measured ? write_form : write_absence)(&sections[measured], &entry);
        counts[measured]++;
    }
    bool whole = !more && !selection->after && !selection->pattern_count;
    size_t start = writer->size;
    write_map(writer, 7 + more + 2 * whole);
    write_uint_field(writer, "format", CODEC_FORMAT);
    write_bool_field(writer, "settled", info->settled);
    write_hash_field(writer, "fingerprint", form_table_fingerprint(table));
    if (whole)
        write_hash_field(writer, "integrity", integrity_of(table));
    write_text(writer, "machine");
    write_map(writer, 5);
    write_text_field(writer, "id", info->machine_id);
    write_text_field(writer, "kind", form_kind_name(info->kind));
    write_uint_field(writer, "decoder_version", info->decoder_version);
    write_text_field(writer, "arch", info->arch);
    write_text_field(writer, "cpu_name", info->cpu_name);
    write_model(writer, &info->model,
                !more && !selection->pattern_count && model_is_fitted(&info->model));
    write_section(writer, "forms", &sections[true], counts[true]);
    write_section(writer, "unavailable", &sections[false], counts[false]);
    if (more)
        write_text_field(writer, "next", last);
    if (whole)
        write_checksum(writer, start);
}

static bool read_numbers(const msgpack_object *record, struct cost *cost)
{
    double value = value_number(value_field(record, "value"));
    double error = value_number(value_field(record, "error"));

    cost->value = cost_thousandths(value);
    cost->error = cost_thousandths(error);
    cost->noisy = value_true(value_field(record, "noisy"));
    return value >= 0 && value <= COST_CYCLES_MAX && error >= 0 && error <= COST_CYCLES_MAX;
}

static bool read_list(const msgpack_object *list, enum cost_kind kind, struct form_entry *entry,
                      struct cost costs[COSTS_MAX])
{
    char from[COST_LABEL_SIZE];
    char to[COST_LABEL_SIZE];

    for (size_t i = 0; i < value_count(list); i++) {
        const msgpack_object *item = value_item(list, i);

        value_text(value_field(item, kind == COST_PATH ? "from" : "name"), from, sizeof from);
        value_text(value_field(item, "to"), to, sizeof to);
        if (entry->cost_count == COSTS_MAX ||
            (cost_parse(cost_names[kind], from, to, &costs[entry->cost_count]) &&
             !read_numbers(item, &costs[entry->cost_count++])))
            return false;
    }
    return true;
}

static bool read_costs(const msgpack_object *map, struct form_entry *entry,
                       struct cost costs[COSTS_MAX])
{
    for (enum cost_kind kind = 0; kind < COST_KIND_COUNT; kind++) {
        const msgpack_object *record = is_listed(kind) ? NULL : value_field(map, cost_names[kind]);

        costs[entry->cost_count] = (struct cost){.kind = (uint8_t)kind};
        if (record && !read_numbers(record, &costs[entry->cost_count++]))
            return false;
    }
    entry->measured_at = value_number(value_field(value_field(map, "rthroughput"), "measured_at"));
    return entry->measured_at >= 0 &&
           read_list(value_field(map, "paths"), COST_PATH, entry, costs) &&
           read_list(value_field(map, "resources"), COST_USE, entry, costs);
}

static void read_weights(const msgpack_object *map, struct model *model)
{
    for (enum demand demand = 0; demand < DEMAND_COUNT; demand++) {
        const msgpack_object *row =
            demand_names[demand] ? value_field(map, demand_names[demand]) : NULL;

        for (size_t i = 0; i < size_min(MODEL_UNITS, value_count(row)); i++) {
            double weight = value_number(value_item(row, i)) * COST_SCALE;

            if (weight >= INT16_MIN && weight <= INT16_MAX)
                model->weights[demand][i] = (int16_t)(weight + (weight < 0 ? -0.5 : 0.5));
        }
    }
}

static void read_model(const msgpack_object *map, struct model *model)
{
    const msgpack_object *values = value_field(map, "values");
    double measured_at = value_number(value_field(map, "measured_at"));
    char name[MODEL_NAME_SIZE];

    read_weights(value_field(map, "weights"), model);
    model->measured_at = measured_at > 0 && isfinite(measured_at) ? measured_at : 0;
    for (size_t i = 0; value_is(values, MSGPACK_OBJECT_MAP) && i < value_count(values); i++)
        if (value_text(&values->via.map.ptr[i].key, name, sizeof name))
            model_set_figure(model, name,
                             cost_thousandths(value_number(&values->via.map.ptr[i].val)));
}

static bool add_section(const msgpack_object *section, bool measured, struct form_builder *builder,
                        probed_error *error)
{
    for (size_t i = 0; value_is(section, MSGPACK_OBJECT_MAP) && i < value_count(section); i++) {
        const msgpack_object *fields = &section->via.map.ptr[i].val;
        char name[FORM_SIZE];
        char extension[FORM_SIZE];
        char code[FORM_SIZE];
        char message[MESSAGE_SIZE];
        struct cost costs[COSTS_MAX];

        value_text(value_field(fields, "extension"), extension, sizeof extension);
        value_text(value_field(fields, "code"), code, sizeof code);
        value_text(value_field(fields, "message"), message, sizeof message);

        struct form_entry entry = {.name = name,
                                   .extension = extension,
                                   .costs = costs,
                                   .code = gap_parse(code),
                                   .message = message};
        if (!value_text(&section->via.map.ptr[i].key, name, sizeof name))
            return FAIL(error, PROBED_ERROR_DAMAGED, "\"%s\" is too long for a form's name", name);
        if (measured && !read_costs(fields, &entry, costs))
            return FAIL(error, PROBED_ERROR_DAMAGED,
                        "a cost of \"%s\" lacks a value, an error or a time in range", name);
        form_builder_add(builder, &entry);
    }
    return true;
}

bool codec_add_forms(const msgpack_object *map, struct form_builder *builder,
                     struct form_table_info *info, probed_error *error)
{
    const msgpack_object *machine = value_field(map, "machine");
    uint64_t format;
    uint64_t version;

    if (!value_uint(value_field(map, "format"), &format) ||
        !value_is(value_field(map, "forms"), MSGPACK_OBJECT_MAP))
        return FAIL(error, PROBED_ERROR_DAMAGED, "not an instruction table: no format or no forms");
    if (format > CODEC_FORMAT)
        return FAIL(error, PROBED_ERROR_TOO_NEW,
                    "the instruction table is in a later release's format; upgrade probed");
    memset(info, 0, sizeof *info);
    info->settled = value_true(value_field(map, "settled"));
    if (!value_text(value_field(machine, "kind"), info->kind, sizeof info->kind))
        text_copy(info->kind, sizeof info->kind, FORM_FIRST_KIND);
    if (value_uint(value_field(machine, "decoder_version"), &version) && version <= UINT32_MAX)
        info->decoder_version = (uint32_t)version;
    value_text(value_field(machine, "id"), info->machine_id, sizeof info->machine_id);
    value_text(value_field(machine, "arch"), info->arch, sizeof info->arch);
    value_text(value_field(machine, "cpu_name"), info->cpu_name, sizeof info->cpu_name);
    read_model(value_field(map, "model"), &info->model);
    return add_section(value_field(map, "forms"), true, builder, error) &&
           add_section(value_field(map, "unavailable"), false, builder, error);
}

/* Its fingerprint and integrity key cover rows that this release skips. Its checksum serves. */
static bool has_later_rows(const struct form_table *table)
{
    return model_parameter(&form_table_info(table)->model, PARAMETER_REVISION) > MODEL_REVISION;
}

bool codec_check_forms(const msgpack_object *map, const struct form_table *table,
                       probed_error *error)
{
    uint64_t fingerprint;

    return has_later_rows(table) ||
           (value_hash(value_field(map, "fingerprint"), &fingerprint) &&
            fingerprint == form_table_fingerprint(table)) ||
           FAIL(error, PROBED_ERROR_DAMAGED,
                "the instruction table's costs do not match its fingerprint");
}

static bool matches_checksum(const msgpack_object *map)
{
    uint64_t checksum;

    return value_hash(value_field(map, "checksum"), &checksum) &&
           checksum == checksum_of(map, FNV_START);
}

struct form_table *codec_read_forms(const msgpack_object *map, probed_error *error)
{
    struct form_builder builder = {0};
    struct form_table_info info;
    struct form_table *table = NULL;
    uint64_t integrity = 0;

    if (codec_add_forms(map, &builder, &info, error) &&
        (value_hash(value_field(map, "integrity"), &integrity) ||
         FAIL(error, PROBED_ERROR_DAMAGED,
              "it holds only part of an instruction table; export one with no pattern")))
        table = form_builder_freeze(&builder, &info, error);
    form_builder_free(&builder);
    if (table && codec_check_forms(map, table, error) &&
        ((has_later_rows(table) ? matches_checksum(map) : integrity == integrity_of(table)) ||
         FAIL(error, PROBED_ERROR_DAMAGED,
              "the instruction table does not match its integrity key")))
        return table;
    free(table);
    return NULL;
}

struct form_table *codec_read_form_image(const msgpack_object *bytes, probed_error *error)
{
    size_t size = value_is(bytes, MSGPACK_OBJECT_BIN) ? bytes->via.bin.size : 0;
    void *copy = malloc(size + 1); /* for its alignment */

    if (!copy) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    if (size > 0)
        memcpy(copy, bytes->via.bin.ptr, size);
    if (form_table_is_old(copy, size)) {
        void *old = copy;

        copy = form_table_upgrade(old, size, error);
        free(old);
        size = copy ? form_table_size(copy) : 0;
    }
    if (copy && form_table_from_bytes(copy, size, error) && form_table_check(copy, error))
        return copy;
    free(copy);
    return NULL;
}
