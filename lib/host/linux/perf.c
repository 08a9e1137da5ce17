#include "lib/host/perf.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/text.h"

/* A quarter of what the kernel lets a user lock for each CPU, and a third of a second of samples.
 */
enum { RING_BYTES = 128 * 1024 };

enum { PARANOID_MOST = 2 };
enum { FLAGS = PERF_REGISTERS, UNUSED };

/* Our number for each of the kernel's. */
static const uint8_t X86_REGISTERS[] = {
    0,      3,      1,      2,      6, 7, 5,  4,  UNUSED, FLAGS, UNUSED, UNUSED,
    UNUSED, UNUSED, UNUSED, UNUSED, 8, 9, 10, 11, 12,     13,    14,     15};

struct ring {
    int fd;
    struct perf_event_mmap_page *head;
};

struct perf {
    struct perf_record *records;
    size_t count, capacity;
    size_t ring_count;
    struct ring rings[];
};

/* After each header. Records other than samples end with their task and time. */
struct task {
    uint32_t pid, tid;
};

struct sample_body {
    uint64_t ip;
    struct task task;
    uint64_t time, abi, registers[PERF_REGISTERS];
};

struct mapping_body {
    struct task task;
    uint64_t address, size, file_offset, device, inode, generation, protection;
    char path[PATH_SIZE + 32];
};

struct raw_record {
    struct perf_event_header header;
    union {
        struct task task;
        struct sample_body sample;
        struct mapping_body mapping;
    };
};

static unsigned our_register(unsigned theirs)
{
    if (!text_equal(PROBED_ARCH, "x86_64"))
        return theirs;
    return theirs < COUNT(X86_REGISTERS) ? X86_REGISTERS[theirs] : UNUSED;
}

static struct perf_event_attr describe(uint32_t type, uint64_t period)
{
    struct perf_event_attr event = {.type = type,
                                    .size = sizeof event,
                                    .sample_period = period,
                                    .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                                                   PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER,
                                    .disabled = true,
                                    .exclude_kernel = true,
                                    .exclude_hv = true,
                                    .sample_id_all = true,
                                    .use_clockid = true,
                                    .clockid = CLOCK_MONOTONIC};

    for (unsigned i = 0; i < PERF_REGISTERS; i++)
        event.sample_regs_user |= (uint64_t)(our_register(i) != UNUSED) << i;
    return event;
}

static size_t mapped_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE) + RING_BYTES;
}

/* It sets errno to ENOBUFS if the ring is refused. */
static bool add_ring(struct perf *perf, struct perf_event_attr *event, pid_t pid, int cpu)
{
    int fd = (int)syscall(SYS_perf_event_open, event, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

    if (fd < 0)
        return false;

    void *head = mmap(NULL, mapped_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (head == MAP_FAILED) {
        close(fd);
        errno = ENOBUFS;
        return false;
    }
    perf->rings[perf->ring_count++] = (struct ring){fd, head};
    return true;
}

static void explain_refusal(int code, probed_error *error)
{
    char level[16] = "";

    file_read_text(level, sizeof level, "/proc/sys/kernel/perf_event_paranoid");
    if (code == EACCES && strtol(level, NULL, 10) > PARANOID_MOST)
        error_set(error, PROBED_ERROR_UNAVAILABLE,
                  "kernel.perf_event_paranoid is %s, which forbids sampling; "
                  "\"sudo sysctl kernel.perf_event_paranoid=%d\" allows it for one's own programs",
                  level, PARANOID_MOST);
    else if (code == ENOBUFS)
        error_set(
            error, PROBED_ERROR_UNAVAILABLE,
            "there is no room for samples; raise kernel.perf_event_mlock_kb or \"ulimit -l\"");
    else if (code == EPERM || code == EACCES || code == ENOSYS)
        error_set(error, PROBED_ERROR_UNAVAILABLE,
                  "the system refuses perf_event_open (%s), though kernel.perf_event_paranoid is "
                  "not the cause; a seccomp filter such as Docker's is, as a rule, and "
                  "--cap-add PERFMON lifts that",
                  strerror(code));
    else
        error_set(error, PROBED_ERROR_UNAVAILABLE, "cannot sample: %s", strerror(code));
}

/* An event that children inherit needs a ring for each CPU. */
struct perf *perf_open_timer(pid_t pid, uint64_t period_ns, probed_error *error)
{
    int cpus = (int)sysconf(_SC_NPROCESSORS_CONF);
    struct perf *perf = calloc(1, sizeof *perf + (size_t)cpus * sizeof(struct ring));
    struct perf_event_attr event = describe(PERF_TYPE_SOFTWARE, period_ns);

    if (!perf) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    event.config = PERF_COUNT_SW_TASK_CLOCK;
    event.inherit = event.enable_on_exec = true;
    event.mmap = event.mmap2 = event.task = event.comm = event.comm_exec = true;
    for (int cpu = 0; cpu < cpus; cpu++) {
        if (add_ring(perf, &event, pid, cpu) || errno == ENODEV) /* it is offline */
            continue;
        explain_refusal(errno, error);
        perf_close(perf);
        return NULL;
    }
    return perf;
}

struct perf *perf_open_breakpoint(pid_t tid, uint64_t address, unsigned count)
{
    struct perf *perf = calloc(1, sizeof *perf + sizeof(struct ring));
    struct perf_event_attr event = describe(PERF_TYPE_BREAKPOINT, 1);

    event.bp_type = HW_BREAKPOINT_X;
    event.bp_addr = address;
    event.bp_len = text_equal(PROBED_ARCH, "x86_64") ? HW_BREAKPOINT_LEN_8 : HW_BREAKPOINT_LEN_4;
    if (perf && add_ring(perf, &event, tid, -1) &&
        ioctl(perf->rings->fd, PERF_EVENT_IOC_REFRESH, count) == 0)
        return perf;
    perf_close(perf);
    return NULL;
}

static void copy_out(const struct perf_event_mmap_page *head, uint64_t at, void *out, size_t size)
{
    const char *data = (const char *)head + head->data_offset;
    size_t first = size_min(size, RING_BYTES - at % RING_BYTES);

    memcpy(out, data + at % RING_BYTES, first);
    memcpy((char *)out + first, data, size - first);
}

static void convert_sample(const struct sample_body *body, struct perf_record *record)
{
    const uint64_t *value = body->registers;

    *record = (struct perf_record){PERF_SAMPLE, (pid_t)body->task.pid, (pid_t)body->task.tid,
                                   body->time, .sample.ip = body->ip};
    for (unsigned i = 0; i < PERF_REGISTERS && body->abi != PERF_SAMPLE_REGS_ABI_NONE; i++) {
        if (our_register(i) == FLAGS)
            record->sample.flags = *value++;
        else if (our_register(i) != UNUSED)
            record->sample.registers[our_register(i)] = *value++;
    }
}

/* False for a record that is of no use. */
static bool convert(const struct raw_record *raw, struct perf_record *record)
{
    const struct mapping_body *mapping = &raw->mapping;

    *record = (struct perf_record){.pid = (pid_t)raw->task.pid};
    memcpy(&record->time_ns, (const char *)raw + raw->header.size - sizeof(uint64_t),
           sizeof(uint64_t));
    switch (raw->header.type) {
    case PERF_RECORD_SAMPLE:
        convert_sample(&raw->sample, record);
        return true;
    case PERF_RECORD_MMAP2:
        record->kind = PERF_MAPPING;
        record->mapping.address = mapping->address;
        record->mapping.size = mapping->size;
        record->mapping.file_offset = mapping->file_offset;
        record->mapping.inode = mapping->inode;
        return (record->mapping.path = strndup(mapping->path, PATH_SIZE));
    case PERF_RECORD_FORK:
        record->kind = PERF_FORK;
        record->parent = (pid_t)raw->task.tid; /* in this record, the second is the parent */
        return record->parent != record->pid;
    default:
        record->kind = PERF_EXEC;
        return raw->header.type == PERF_RECORD_COMM &&
               raw->header.misc & PERF_RECORD_MISC_COMM_EXEC;
    }
}

static bool read_ring(struct perf *perf, struct perf_event_mmap_page *head, probed_error *error)
{
    uint64_t end = __atomic_load_n(&head->data_head, __ATOMIC_ACQUIRE);
    struct raw_record raw;

    for (uint64_t at = head->data_tail; at < end; at += raw.header.size) {
        if (perf->count == perf->capacity) {
            void *more =
                reallocarray(perf->records, 2 * perf->capacity + 64, sizeof *perf->records);

            if (!more)
                return FAIL_MEMORY(error);
            perf->records = more;
            perf->capacity = 2 * perf->capacity + 64;
        }
        copy_out(head, at, &raw.header, sizeof raw.header);
        if (raw.header.size <= sizeof raw) {
            copy_out(head, at, &raw, raw.header.size);
            perf->count += convert(&raw, &perf->records[perf->count]);
        }
    }
    __atomic_store_n(&head->data_tail, end, __ATOMIC_RELEASE);
    return true;
}

static int by_time(const void *first, const void *second)
{
    uint64_t a = ((const struct perf_record *)first)->time_ns;
    uint64_t b = ((const struct perf_record *)second)->time_ns;

    return (a > b) - (a < b);
}

bool perf_drain(struct perf *perf, perf_record_fn *take, void *context, probed_error *error)
{
    bool ok = true;

    perf->count = 0;
    for (size_t i = 0; ok && i < perf->ring_count; i++)
        ok = read_ring(perf, perf->rings[i].head, error);
    if (perf->count > 0)
        qsort(perf->records, perf->count, sizeof *perf->records, by_time);
    for (size_t i = 0; i < perf->count; i++) {
        take(context, &perf->records[i]);
        if (perf->records[i].kind == PERF_MAPPING)
            free(perf->records[i].mapping.path);
    }
    return ok;
}

uint64_t perf_cpu_ns(const struct perf *perf)
{
    uint64_t total = 0;

    for (size_t i = 0; i < perf->ring_count; i++) {
        uint64_t count;

        total += read(perf->rings[i].fd, &count, sizeof count) == sizeof count ? count : 0;
    }
    return total;
}

void perf_close(struct perf *perf)
{
    if (!perf)
        return;
    for (size_t i = 0; i < perf->ring_count; i++) {
        munmap(perf->rings[i].head, mapped_bytes());
        close(perf->rings[i].fd);
    }
    free(perf->records);
    free(perf);
}
