/* `probectl time`: runs the blocks in a confined child, some hundreds at a time. */
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/probectl/code/answer.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/host/os.h"
#include "lib/host/speculation.h"
#include "lib/host/topology.h"
#include "lib/probes/timer.h"
#include "lib/run/blocks.h"
#include "proto/profile_file.h"

enum { BATCH_BLOCKS = 256 };

/* For each batch, unless --timeout gives the time for all. */
static const double MAX_WAIT_S = 15;

/* A child that is silent for this long after its wait has had its watchdog overwritten. */
static const double STUCK_S = 3;

static const double NOTABLE_SHARE = 0.1;

/* The child writes here, and so may any block. */
struct shared {
    struct block_batch batch;
    struct block_job jobs[BATCH_BLOCKS];
    struct contention contention; /* from one child to the next */
    probed_error failure;
    bool done;
};

struct session {
    struct input input;
    struct input_block *blocks;
    size_t count;
    struct path_job {
        struct input_block *block;
        const struct path_code *code;
    } paths[BATCH_BLOCKS]; /* what each job runs */
    size_t path_count;
    struct grid grid;
    double mispredict;
    struct shared *shared;
    double known_nop_rate;
    unsigned cpus[TIMER_CPUS_MAX];
    size_t cpu_count, kind_rank;
    double deadline_s; /* of all waiting; 0 for none */
    bool as_json, any_noisy;
};

static size_t child_kind_rank;

static void place(unsigned cpu)
{
    os_place_thread(cpu, child_kind_rank);
}

static void run_child(const struct session *session, pid_t parent)
{
    static struct timer timer;
    struct shared *shared = session->shared;

    os_die_with_parent(parent);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    memcpy(timer.cpus, session->cpus, sizeof timer.cpus);
    timer.cpu_count = session->cpu_count;
    child_kind_rank = session->kind_rank;
    timer.place = place;
    timer.known_nop_rate = session->known_nop_rate;
    timer_start(&timer);
    if (shared->contention.count > 0)
        timer.sampler.contention = shared->contention;
    if (blocks_confine(&shared->failure) &&
        blocks_time(&timer.sampler, &shared->batch, &shared->failure))
        shared->contention = timer.sampler.contention;
    shared->done = true;
    _exit(EXIT_SUCCESS);
}

/* The pipe closes when the child ends. */
static void await_child(const struct shared *shared, pid_t child, int pipe_end, double deadline_s)
{
    size_t steps = SIZE_MAX;

    while (poll(&(struct pollfd){pipe_end, POLLIN, 0}, 1, (int)(STUCK_S * 1e3)) <= 0) {
        if (steps == shared->batch.steps && clock_monotonic() > deadline_s)
            kill(child, SIGKILL);
        steps = shared->batch.steps;
    }
    waitpid(child, NULL, 0);
}

static bool run_once(const struct session *session, double deadline_s, probed_error *error)
{
    struct shared *shared = session->shared;
    pid_t parent = getpid();
    int ends[2];

    shared->batch =
        (struct block_batch){.jobs = shared->jobs,
                             .count = session->path_count,
                             .max_wait_ns = fmax(0, deadline_s - clock_monotonic()) * 1e9,
                             .cases = (1U << CASE_COUNT) - 1,
                             .precision = PRECISION_EXACT,
                             .running = SIZE_MAX};
    shared->failure = (probed_error){0};
    shared->done = false;
    for (size_t i = 0; i < session->path_count; i++)
        shared->jobs[i] = (struct block_job){.bytes = session->paths[i].code->bytes,
                                             .size = session->paths[i].code->size,
                                             .failure = session->paths[i].block->failure};
    if (pipe(ends) != 0)
        return FAIL_ERRNO(error, "cannot create a pipe");

    pid_t child = fork();
    if (child == 0)
        run_child(session, parent);
    bool ok = child > 0 || FAIL_ERRNO(error, "cannot start a process");
    close(ends[1]);
    if (ok)
        await_child(shared, child, ends[0], deadline_s);
    close(ends[0]);
    return ok && (!shared->failure.code ||
                  FAIL(error, shared->failure.code, "%.200s", shared->failure.message));
}

/* A block that brings the child down is left out of the next try. */
static bool run_batch(struct session *session, probed_error *error)
{
    struct shared *shared = session->shared;
    double deadline_s = session->deadline_s ? session->deadline_s : clock_monotonic() + MAX_WAIT_S;

    while (run_once(session, deadline_s, error)) {
        size_t culprit = shared->batch.running;

        if (shared->done)
            return true;
        if (culprit >= session->path_count || session->paths[culprit].block->failure.code)
            return FAIL(error, PROBED_ERROR_INTERNAL, "the process that times the blocks died");
        error_set(&session->paths[culprit].block->failure, PROBED_ERROR_BAD_PARAMS,
                  "it brought down the process that ran it");
    }
    return false;
}

static double thousandths(double cycles)
{
    return round(cycles * 1e3) / 1e3;
}

/* Whether a case is so far from the usual cost that it is worth naming. */
static bool stands_out(const struct block_job *job, size_t index)
{
    return job->cases[index] > 0 &&
           fabs(job->cases[index] - job->cycles.value) > NOTABLE_SHARE * job->cycles.value;
}

static void write_cases(struct writer *json, const struct block_job *job)
{
    size_t count = 0;

    for (size_t i = 0; i < CASE_COUNT; i++)
        count += stands_out(job, i);
    write_text(json, "cases");
    write_array(json, count);
    for (size_t i = 0; i < CASE_COUNT; i++) {
        if (stands_out(job, i)) {
            write_map(json, 2);
            write_double_field(json, "cycles", thousandths(job->cases[i]));
            write_text_field(json, "when", case_describe(i));
        }
    }
}

static uint64_t find_advance(const struct path_code *code)
{
    const struct decoder *decoder = block_decoder(PROBED_ARCH, NULL);
    struct block block;

    if (!decoder || !block_decode(&block, decoder, code->bytes, code->size, NULL))
        return 0;

    uint64_t advance = loop_advance(&block);
    block_free(&block);
    return advance;
}

/* A way round that cannot run, as one with a call, is left out of the range. */
static struct answer summarize(const struct session *session, const struct input_block *block,
                               const struct block_job *jobs)
{
    double cycles = thousandths(jobs->cycles.value);
    struct answer answer = {block,
                            cycles,
                            thousandths(jobs->cycles.error + 5e-4),
                            jobs->cycles.noisy,
                            cycles,
                            cycles,
                            find_advance(block->paths),
                            session->mispredict};

    for (const struct block_job *job = jobs + 1; job < jobs + block->path_count; job++) {
        if (job->failure.code)
            continue;
        answer.least = fmin(answer.least, thousandths(job->cycles.value));
        answer.most = fmax(answer.most, thousandths(job->cycles.value));
    }
    return answer;
}

static bool print_result(struct session *session, const struct input_block *block,
                         const struct block_job *job, probed_error *error)
{
    struct writer json = {0};

    if (job->failure.code)
        return answer_print_failure(&session->input, block, &job->failure, session->as_json,
                                    &session->grid, error);

    struct answer answer = summarize(session, block, job);
    session->any_noisy |= answer.noisy;
    if (session->as_json) {
        write_map(&json, 4 + (answer.advance > 0) + answer_field_count(&answer));
        write_double_field(&json, "cycles", answer.cycles);
        write_double_field(&json, "error", answer.error);
        write_bool_field(&json, "noisy", answer.noisy);
        write_cases(&json, job);
        if (answer.advance > 0)
            write_uint_field(&json, "bytes", answer.advance);
        answer_write_fields(&json, &answer);
        return answer_print_json(&json, error);
    }
    answer.error = fmax(0.01, answer.error);
    if (session->input.has_many_loops) {
        answer_add_row(&session->grid, &answer, "");
        return true;
    }
    answer_print_cost(&answer);
    putchar('\n');
    for (size_t i = 0; i < CASE_COUNT; i++)
        if (stands_out(job, i))
            printf("  %.2f if %s\n", job->cases[i], case_describe(i));
    answer_print_notes(&answer);
    return true;
}

/* Whether there may be more. A block that has failed still gets one job, which says why. */
static bool read_batch(struct session *session)
{
    session->count = session->path_count = 0;
    while (session->path_count + PATH_KIND_COUNT <= BATCH_BLOCKS) {
        struct input_block *block = &session->blocks[session->count];

        if (!input_next(&session->input, block))
            return false;
        session->count++;
        block->path_count = size_max(1, block->path_count);
        for (size_t i = 0; i < block->path_count; i++)
            session->paths[session->path_count++] = (struct path_job){block, &block->paths[i]};
    }
    return true;
}

static bool time_all(struct session *session, probed_error *error)
{
    for (bool more = true; more;) {
        more = read_batch(session);
        if (session->count > 0 && !run_batch(session, error))
            return false;
        for (size_t i = 0; i < session->path_count; i += session->paths[i].block->path_count)
            if (!print_result(session, session->paths[i].block, &session->shared->jobs[i], error))
                return false;
        fflush(stdout);
    }
    if (session->input.has_many_loops && !session->as_json &&
        !answer_print_table(&session->grid, session->mispredict, error))
        return false;
    if (session->any_noisy && !session->as_json)
        fputs("probectl: warning: the core was not idle for long enough, so costs marked ~ may be "
              "too high; stop other programs, or raise --timeout\n",
              stderr);
    return true;
}

/* Ranks the kinds as the worker does. Takes the last cores, since the first has most interrupts. */
static bool choose_cpus(struct session *session, const char *kind, probed_error *error)
{
    char known[KINDS_MAX * DEVICE_SIZE] = "";
    char name[DEVICE_SIZE];
    struct topology topology;

    if (!kind) {
        session->cpu_count = os_fastest_cpus(session->cpus, TIMER_CPUS_MAX);
        return true;
    }
    if (!topology_load(&topology, error))
        return false;
    for (size_t rank = 0; rank < topology.kind_count; rank++) {
        const struct cores *cores = &topology.kinds[rank].cores;

        key_name_device(name, FORM_FIRST_KIND, rank);
        text_append(known, sizeof known, "%s%s", rank ? ", " : "", name);
        if (!text_equal(name, kind))
            continue;
        session->kind_rank = rank;
        session->cpu_count = size_min(cores->count, TIMER_CPUS_MAX);
        for (size_t i = 0; i < session->cpu_count; i++)
            session->cpus[i] = cores->cpus[cores->count - 1 - i];
    }
    topology_free(&topology);
    if (session->kind_rank > 0)
        session->known_nop_rate = 0; /* that was the first kind's */
    return session->cpu_count > 0 ||
           FAIL(error, PROBED_ERROR_BAD_PARAMS,
                "no kind of core is called \"%.32s\"; the kinds are: %s", kind, known);
}

bool command_time(struct invocation *invocation, probed_error *error)
{
    const char *const *flags = invocation->flags;
    struct session session = {.as_json = flags[FLAG_JSON],
                              .known_nop_rate = profile_file_nop_rate(flags[FLAG_RUN_DIR])};
    double timeout_s = 0;

    if (!arguments_number("timeout", flags[FLAG_TIMEOUT], 0, 1e7, &timeout_s, error) ||
        !choose_cpus(&session, flags[FLAG_KIND], error) ||
        !input_open(&session.input, invocation, PROBED_ARCH, error))
        return false;
    if (os_store_bypass_is_off())
        fputs("probectl: warning: " STORE_BYPASS_IS_OFF ", so blocks that store may seem slow\n",
              stderr);
    session.deadline_s = flags[FLAG_TIMEOUT] ? clock_monotonic() + timeout_s : 0;
    session.grid = answer_start_table("");
    session.mispredict =
        answer_take_mispredict(profile_file_find_published(flags[FLAG_RUN_DIR]), flags[FLAG_KIND]);
    session.blocks = malloc(BATCH_BLOCKS * sizeof *session.blocks);
    session.shared = mmap(NULL, sizeof *session.shared, PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    bool ok = ((session.blocks && session.shared != MAP_FAILED) || FAIL_MEMORY(error)) &&
              time_all(&session, error);
    grid_clear(&session.grid);
    if (session.shared != MAP_FAILED)
        munmap(session.shared, sizeof *session.shared);
    free(session.blocks);
    return input_close(&session.input, ok, error);
}
