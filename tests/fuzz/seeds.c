/* Writes the first inputs of each target, under the current directory. */
#include <math.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/profile/image.h"
#include "proto/codec.h"
#include "proto/json.h"
#include "proto/rpc.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/sysfs.h"

static const char *const requests[][2] = {
    {"get", "[\"cpu.mul.i64.latency\"]"},
    {"get", "[\"cpu.*.i6?.ratio\", \"gpu.f32.peak\", \"mem.*\"]"},
    {"get", "[\"cpu.mul.i64.latncy\"]"},
    {"get", "[\"gpu:1.f64.*\"]"},
    {"profile", "[]"},
    {"instructions", "[]"},
    {"instructions", "[\"IMUL r64,r64\", \"v*{k}*\", {\"after\": \"hlt\"}]"},
    {"instructions", "[\"imul r46\"]"},
    {"predict", "[\"0x48 0x0f 0xaf 0xc0\"]"},
    {"roofline", "[{\"flops\": 2e9, \"bytes\": 4e9, \"working_set\": 9000, \"threads\": 2}]"},
    {"roofline", "[{\"flops\": 2e9, \"type\": \"f16_f32\", \"device\": \"cpu\"}]"},
    {"roofline", "[{\"flops\": 1e9, \"device\": \"gpu\", \"host_to_device\": 1e6}]"},
    {"roofline", "[{\"flops\": 5e-324}]"},
    {"roofline", "[{\"bytes\": 1, \"device\": \"gpu\", \"host_to_device\": 1e308, "
                 "\"device_to_host\": 1e308}]"},
};

/* A loop with a store and a load; pushes and a jump; masked vectors and a gather. */
static const char *const blocks[] = {
    "\x48\x0f\xaf\xc0\x48\x89\x03\x8b\x43\x04\x31\xc9\x48\x39\xf7\x75\xef",
    "\x50\xff\x74\x24\x08\xeb\x01\x90\x48\x83\xc4\x08\x5b\xf3\xa4",
    "\x62\xf1\x74\x49\x58\x07\xc4\xe2\x6d\x90\x04\x8f\x48\xf7\xf1",
};

/* Parts of the sample machine, some with a value that arithmetic or printing could trip over. */
static const struct {
    const char *glob;
    const char *odd_key;
    double odd_value;
} parts[] = {
    {.glob = "*"},
    {.glob = "advice*"},
    {.glob = "cpu.c*"},
    {.glob = "cpu.*.i64.*"},
    {.glob = "cpu.s*"},
    {.glob = "gpu*"},
    {.glob = "m*"},
    {.glob = "*.read.*"},
    {"advice*", "advice.vector.bits", NAN},
    {"advice*", "advice.vector.bits", INFINITY},
    {"cpu.*.peak", "cpu.matrix.f16_f32.peak", 1e-320},
    {"gpu*", "gpu.f32.peak", 1e-320},
};

static void save(const char *target, const char *kind, size_t number, const void *data, size_t size)
{
    char path[PATH_SIZE];

    text_format(path, sizeof path, "%s/%s-%zu", target, kind, number);
    REQUIRE(file_make_directory(target, NULL) && file_replace(path, data, size, NULL));
}

static void save_request(size_t number)
{
    const char *params = requests[number][1];
    struct writer bytes = {0};

    rpc_begin_request(&bytes, 300, requests[number][0]);
    REQUIRE(json_read(params, strlen(params), &bytes, NULL));
    save("request", requests[number][0], number, bytes.data, bytes.size);
    writer_free(&bytes);
}

static void save_block(size_t number)
{
    struct writer bytes = {0};
    size_t size = strlen(blocks[number]);

    rpc_begin_request(&bytes, 300, "predict");
    write_array(&bytes, 1);
    write_raw(&bytes, (uint8_t[]){0xc4, (uint8_t)size}, 2);
    write_raw(&bytes, blocks[number], size);
    save("request", "block", number, bytes.data, bytes.size);
    writer_free(&bytes);
}

static void save_json(size_t number, const msgpack_object *profile)
{
    struct writer utf16 = {0};
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    REQUIRE(out && json_print(out, profile, JSON_ONE_LINE, NULL) && fclose(out) == 0);
    save("json", "utf8", number, text, size);
    write_raw(&utf16, "\xff\xfe", 2);
    for (size_t i = 0; i < size; i++)
        write_raw(&utf16, (char[]){text[i], 0}, 2);
    if (number == 1)
        save("json", "utf16", number, utf16.data, utf16.size);
    writer_free(&utf16);
    free(text);
}

/* A record whose key goes on past its stated length, so that it answers to another's name. */
static void save_misnamed(struct profile *image)
{
    struct image_record *records = image_records(image);
    size_t whole, longer;

    REQUIRE(profile_find(image, "mem.read.bandwidth", &whole));
    REQUIRE(profile_find(image, "mem.read.bandwidth_all", &longer));
    struct image_record cut = records[longer];
    cut.key_length = records[whole].key_length;
    records[longer] = records[whole];
    records[whole] = cut;
    save("profile", "misnamed", 0, image, profile_size(image));
}

static void save_profile(size_t number)
{
    struct draft draft = {0};
    struct writer bytes = {0};
    struct message message = {0};

    sample_add(&draft, parts[number].glob);
    if (parts[number].odd_key)
        draft_figure(&draft, parts[number].odd_key)->value = parts[number].odd_value;
    struct profile *profile = profile_build(&draft, 1, true, NULL);
    REQUIRE(profile);
    save("profile", "image", number, profile, profile_size(profile));
    codec_write_profile(&bytes, profile);
    require_one_message(&bytes, &message);
    save_json(number, &message.root);
    if (number == 0)
        save_misnamed(profile);
    message_free(&message);
    writer_free(&bytes);
    free(profile);
    draft_free(&draft);
}

/* A steady machine, on which one file then changes. */
static void save_sensors(size_t changed)
{
    char text[1024] = "";

    for (size_t i = 0; i < COUNT(sysfs_files); i++)
        text_append(text, sizeof text, "%c%s\n", (int)('A' + i), sysfs_files[i].usual);
    text_append(text, sizeof text, "3\n%c%s\n4\n", (int)('A' + changed),
                changed % 2 ? "0" : "97000");
    save("sensors", "change", changed, text, strlen(text));
}

/* After the byte that tests/fuzz/code.c reads first. */
static const char *const listings[] = {
    "1f(int):\n.L2: add rax, [rdi] /* # */; imul rax, rbx # x\n jnz .L2\n.LC0:\n .long 1\n",
    "1# LLVM-MCA-BEGIN a\n$LL4@f: mov eax, DWORD PTR [rcx+0ffh] ; note\n.ascii \"%d\"\n",
    "10000 <f>:\n   0:\t48 ff c8 \tdec %rax\n   3:\t75 fb \tjne 0 <f>\n   5:\tc3 \tret\n",
    "1   0x0000555555555139 <+0>:\tdec    %rax\n=> 0x000055555555513c <+3>:\tjne 0x555555555139 "
    "<f>\n",
    "1a.o:     file format elf64-x86-64\n0 <f<int>::g> (File Offset: 0x40):\n"
    " 0:\t/-> ff 05 00 00 00 00 \tincl 0x0(%rip)\n\t2: R_X86_64_PC32\tx-0x4\n",
    "1    0.50 :   1139:   dec %rax\n   99.50 :   113c:   jne 1139 <f>\n",
    "1TEXT main.f(SB) f.go\n  f.go:3\t\t0x45d0\t\t48ffc8\t\tDECQ AX\n  "
    "f.go:3\t\t0x45d3\t\t75fb\t\tJNE 0x45d0\n",
    "3\x48\xff\xc8\x74\x03\x48\xff\xc1\x75\xf6\xff\xe0\xeb\xf2",
    "2\x42\x04\x01\xf1\xe1\xff\xff\x54",
};

/* A header, and a segment with one section of code. */
static void save_mach_o(void)
{
    const uint32_t words[48] = {0xfeedfacf,
                                0x01000007,
                                3,
                                1,
                                1,
                                152,
                                [8] = 0x19,
                                152,
                                [24] = 1,
                                [36] = 8,
                                0,
                                184,
                                [42] = 0x80000400,
                                [46] = 0x75c8ff48,
                                0xc3c3c3fb};
    char bytes[1 + sizeof words] = "1";

    memcpy(bytes + 1, words, sizeof words);
    save("code", "mach-o", 0, bytes, sizeof bytes);
}

int main(void)
{
    for (size_t i = 0; i < COUNT(listings); i++)
        save("code", "listing", i, listings[i], strlen(listings[i]));
    save_mach_o();
    for (size_t i = 0; i < COUNT(requests); i++)
        save_request(i);
    for (size_t i = 0; i < COUNT(blocks); i++)
        save_block(i);
    for (size_t i = 0; i < COUNT(parts); i++)
        save_profile(i);
    for (size_t i = 0; i < COUNT(sysfs_files); i++)
        save_sensors(i);

    struct form_table *forms = sample_forms();
    save("table", "image", 0, forms, form_table_size(forms));
    free(forms);
    return 0;
}
