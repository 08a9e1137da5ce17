/*
 * Adds made-up forms to an instruction table, for the fake worker.
 * Usage: make-table TABLE FORMS.json, which rewrites TABLE. A missing one counts as empty.
 */
#include "proto/form_codec.h"
#include "proto/form_file.h"
#include "proto/json.h"
#include "tests/tools/expect.h"

int main(int argc, char **argv)
{
    struct form_builder builder = {0};
    struct form_file old = {0};
    struct form_table_info info;
    struct form_entry each;
    struct file_content json;
    struct writer bytes = {0};
    struct message message = {0};

    EXPECT(argc == 3 && file_read(argv[2], 64 * MIB, &json, NULL));
    if (form_file_read(argv[1], &old, NULL))
        for (size_t i = 0; form_table_at(old.table, i, &each); i++)
            form_builder_add(&builder, &each);
    EXPECT(json_read(json.data, json.size, &bytes, NULL) &&
           message_decode(&message, bytes.data, bytes.size, NULL) &&
           codec_add_forms(&message.root, &builder, &info, NULL));
    if (old.table) {
        memcpy(&info, form_table_info(old.table), offsetof(struct form_table_info, settled));
        memcpy(info.kind, form_table_info(old.table)->kind, sizeof info.kind);
    }

    struct form_table *table = form_builder_freeze(&builder, &info, NULL);
    EXPECT(table && form_file_write(argv[1], table, NULL));
    free(table);
    free(json.data);
    form_builder_free(&builder);
    form_file_close(&old);
    message_free(&message);
    writer_free(&bytes);
    return EXIT_SUCCESS;
}
