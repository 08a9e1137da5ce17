#include "lib/base/text.h"
#include "lib/probes/gpu/device_list.h"
#include "tests/unit/unit.h"

enum { CUDA, METAL, VULKAN, OPENCL };

#define NVIDIA(name, bus)                          \
    {                                              \
        name, "", bus, VENDOR_NVIDIA, GPU_DISCRETE \
    }
#define INTEL(name, bus)                            \
    {                                               \
        name, "", bus, VENDOR_INTEL, GPU_INTEGRATED \
    }
#define SOFTWARE(name)                \
    {                                 \
        name, "", "", 0, GPU_SOFTWARE \
    }

/* clang-format off */
static const struct {
    struct view views[6];
    const char *sleeper;
    const char *expected; /* each GPU's name and the number of APIs that see it */
} cases[] = {
    {{{CUDA, 0, NVIDIA("n", "0000:01:00.0")}, {VULKAN, 0, SOFTWARE("s")}, {VULKAN, 1, INTEL("i", "0000:00:02.0")},
      {VULKAN, 2, NVIDIA("N", "0000:01:00.0")}, {OPENCL, 0, INTEL("I", "")}}, NULL, "n2 i2 s1 "},
    {{{CUDA, 0, NVIDIA("b", "0000:81:00.0")}, {CUDA, 1, NVIDIA("a", "0000:01:00.0")}}, NULL, "a1 b1 "},
    {{{CUDA, 0, NVIDIA("n", "0000:01:00.0")}, {CUDA, 1, NVIDIA("n", "0000:02:00.0")},
      {OPENCL, 0, NVIDIA("n", "")}, {OPENCL, 1, NVIDIA("n", "")}}, NULL, "n2 n2 "},
    {{{METAL, 0, {"M2", "", "", 0, GPU_INTEGRATED}}, {OPENCL, 0, {"M2", "", "", 7, GPU_INTEGRATED}}}, NULL, "M22 "},
    {{{VULKAN, 0, NVIDIA("one", "0000:01:00.0")}, {VULKAN, 1, NVIDIA("two", "0000:01:00.0")}}, NULL, "one2 "},
    {{{VULKAN, 0, SOFTWARE("lavapipe")}, {OPENCL, 0, SOFTWARE("pocl")}}, NULL, "lavapipe1 pocl1 "},
    {{{VULKAN, 0, INTEL("i", "0000:00:02.0")}}, "0000:01:00.0", "0 i1 "},
    {{{VULKAN, 0, NVIDIA("n", "0000:01:00.0")}}, "0000:01:00.0", "n0 "},
};
/* clang-format on */

START_TEST(each_gpu_appears_once_and_in_order)
{
    static struct device_list devices;
    struct gpu_identity sleeper = {.kind = GPU_DISCRETE};
    char found[64] = "";

    devices.count = 0;
    for (const struct view *view = cases[_i].views; *view->identity.name; view++)
        device_list_add(&devices, *view);
    if (cases[_i].sleeper && text_copy(sleeper.bus, sizeof sleeper.bus, cases[_i].sleeper))
        device_list_add_sleeper(&devices, &sleeper);
    device_list_sort(&devices);
    for (size_t i = 0; i < devices.count; i++)
        text_append(found, sizeof found, "%s%zu ", devices.gpus[i].identity.name,
                    devices.gpus[i].view_count);
    ck_assert_str_eq(found, cases[_i].expected);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_gpu_appears_once_and_in_order, 0, COUNT(cases));
}
