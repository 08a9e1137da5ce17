#include "lib/profile/groups.h"

const struct group_traits group_traits[GROUP_COUNT] = {
    [GROUP_CPU] = {.prefixes = {"cpu"}, .holds_back_settling = true, .retried_when_quiet = true},
    [GROUP_MEMORY] = {.prefixes = {"mem", "cpu.l1d", "cpu.l2", "cpu.l3", "cpu.curve",
                                   "cpu.core_to_core", "cpu.thread_wake"},
                      .holds_back_settling = true,
                      .retried_when_quiet = true},
    [GROUP_MATRIX] = {.prefixes = {"cpu.matrix", "cpu.apple_amx", "cpu.intel_amx", "cpu.sme"},
                      .retried_when_quiet = true},
    [GROUP_GPU] = {.prefixes = {"gpu"},
                   .identity_notes = {"bus", "name"},
                   .listed_note = "gpu.kind"},
};
