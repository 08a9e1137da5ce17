/* What the daemon and its clients need from the system. Each OS has a folder that provides it. */
#pragma once

#include <sys/types.h>

#include "lib/base/base.h"

/* client.c: with identity.c, all that libprobed links. */

extern const char os_system_run_dir[];
extern const char os_system_state_dir[];
extern const char os_start_command[];

/* Whether a full listen backlog refuses a connection, just as a socket with no listener does. */
extern const bool os_refuses_when_full;

enum { BOOT_ID_SIZE = 64 };

/* Differs on each boot. Empty if the system does not tell. */
void os_boot_id(char id[BOOT_ID_SIZE]);

/* Whether the program runs with privileges that whoever set its environment lacks. */
bool os_is_set_id(void);

/* A Unix stream socket that does not block and is closed on exec; or -1. */
int os_socket(void);

/* Both ends are closed on exec. */
bool os_pipe(int ends[2]);

/* The CPUs of our cpuset, as "0-3,8". Empty if it has all that are online, or if that is hidden. */
void os_list_cpuset(char *out, size_t size);

/* How many CPUs the process's affinity mask has. 0 if the system has no masks or does not tell. */
size_t os_usable_cpu_count(void);

/* peer.c */

struct peer {
    uid_t uid;
    bool in_our_group;
};

bool os_peer(int socket_fd, struct peer *peer);

/* parent.c */

/* Ends this process when the parent ends, however that happens. */
void os_die_with_parent(pid_t parent);

/* affinity.c */

/* Confines the calling thread to a CPU of the kind with that rank, as far as the OS allows. */
bool os_place_thread(unsigned cpu, size_t kind_rank);

/* Undoes an inherited affinity mask. A cpuset still holds. */
void os_use_all_cpus(void);

/* Some of the fastest CPUs that the process may use, for os_place_thread(). Returns how many. */
size_t os_fastest_cpus(unsigned *cpus, size_t count_max);

/* Where placing is only a hint, the CPU that the calling thread is on now. Otherwise -1. */
int os_roaming_cpu(void);

/* memory.c */

void os_prefer_huge_pages(void *address, size_t size);

/* Gives freed memory back to the system, where the allocator would keep it. */
void os_release_memory(void);

/* identity.c */

/* What makes figures belong to one machine. A field that the system does not tell is empty. */
struct cpu_identity {
    char name[128];
    char id[128]; /* vendor, family, model and stepping, or the like */
    char microcode[32];
    char cpus[128]; /* those we may use, as "0-3,8" */
};

/* All but `cpus`. */
void os_cpu_identity(const char *sysfs, struct cpu_identity *identity);

/* machine.c */

/* Where the running program is, with links resolved. */
bool os_own_directory(char *out, size_t size);

/* Appends those that we may use. */
void os_list_cpus(char *out, size_t size);

/* A hash that changes with the GPUs or their drivers. It wakes no device and loads no driver. */
uint64_t os_gpu_identity(const char *sysfs);
