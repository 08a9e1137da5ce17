#include "proto/machine.h"

#include <inttypes.h>
#include <sys/utsname.h>

#include "lib/base/hash.h"
#include "lib/base/text.h"

void machine_read(const char *sysfs, struct machine *machine)
{
    struct utsname system = {0};

    uname(&system);
    text_copy(machine->arch, sizeof machine->arch, system.machine);
    text_format(machine->os, sizeof machine->os, "%s %s", system.sysname, system.release);
    os_boot_id(machine->boot_id);
    os_cpu_identity(sysfs, &machine->cpu);
    os_list_cpus(machine->cpu.cpus, sizeof machine->cpu.cpus);

    const struct cpu_identity *cpu = &machine->cpu;
    const char *parts[] = {machine->arch, cpu->name, cpu->id, cpu->microcode};
    uint64_t hash = FNV_START;
    for (size_t i = 0; i < COUNT(parts); i++)
        hash = fnv_text(hash, parts[i]);
    text_format(machine->model_id, sizeof machine->model_id, "%016" PRIx64, hash);
    text_format(machine->id, sizeof machine->id, "%016" PRIx64, fnv_text(hash, cpu->cpus));
    text_format(machine->gpu_id, sizeof machine->gpu_id, "%016" PRIx64, os_gpu_identity(sysfs));
}

void machine_describe(const struct machine *machine, struct draft *draft)
{
    const char *const fields[][2] = {
        {"id", machine->id},           {"gpu_id", machine->gpu_id},
        {"boot_id", machine->boot_id}, {"arch", machine->arch},
        {"os", machine->os},           {"cpu_name", machine->cpu.name},
        {"cpu_id", machine->cpu.id},   {"microcode", machine->cpu.microcode},
        {"cpus", machine->cpu.cpus},   {"probed_version", PROBED_VERSION},
        {"method", MACHINE_METHOD},
    };

    for (size_t i = 0; i < COUNT(fields); i++) {
        struct note note = {0};

        text_format(note.key, sizeof note.key, "machine.%s", fields[i][0]);
        text_copy(note.text, sizeof note.text, fields[i][1]);
        draft_put_note(draft, &note);
    }
}

struct form_table *machine_empty_table(const struct machine *machine, size_t kind,
                                       probed_error *error)
{
    struct form_table_info info = {.method = FORM_TABLE_METHOD};

    key_name_device(info.kind, "cpu", kind);
    text_copy(info.machine_id, sizeof info.machine_id, machine->id);
    text_copy(info.boot_id, sizeof info.boot_id, machine->boot_id);
    text_copy(info.arch, sizeof info.arch, machine->arch);
    text_clean(info.cpu_name, sizeof info.cpu_name, machine->cpu.name, strlen(machine->cpu.name));
    return form_builder_freeze(&(struct form_builder){0}, &info, error);
}
