#include "daemon/table_publisher.h"

#include <stdlib.h>
#include <unistd.h>

#include "daemon/log.h"
#include "proto/paths.h"

/* Storing a table takes a good part of a second, so a full disk is not tried often. */
enum { RETRY_FIRST_MS = 2000, RETRY_LAST_MS = 60000 };

/* After a query, the table's pages count as the daemon's for this long. */
enum { REST_MS = 1000 };

struct table_job {
    struct work_item job;
    struct table_publisher *publisher;
    bool restores;
    bool file_only; /* the database has the table already */
    bool wants_file;
    struct form_table_info info; /* of the table to restore */
    struct form_table *table;    /* the job's own */
    struct form_file mapped;
    struct attempt attempt;
    probed_error file_failure;
};

static bool read_table(sqlite3 *db, void *argument, probed_error *error)
{
    struct table_job *job = argument;

    return (job->table = store_read_forms(db, &job->info, error));
}

static bool write_table(sqlite3 *db, void *argument, probed_error *error)
{
    const struct table_job *job = argument;

    return store_write_forms(db, job->table, &job->publisher->archive->retention, error);
}

static void run_job(struct work_item *item)
{
    struct table_job *job = CONTAINER_OF(item, struct table_job, job);
    const struct table_publisher *publisher = job->publisher;
    struct database *database = &publisher->archive->database;

    if (job->restores)
        database_try(database, &job->attempt);

    /* With no file, clients ask the socket. That beats reading an outdated one. */
    bool empty = !job->table || form_table_count(job->table) == 0;
    if (empty || !form_file_write(publisher->path, job->table, &job->file_failure))
        unlink(publisher->path);
    job->wants_file = !empty;
    if (!empty && !job->restores && !job->file_only)
        database_try(database, &job->attempt);
    if (!empty && !job->file_only)
        form_file_map_copy(publisher->options->state_dir, job->table, &job->mapped);
    if (database->db)
        sqlite3_db_release_memory(database->db);
}

static void begin_job(struct table_publisher *publisher);

static void on_retry(uv_timer_t *timer)
{
    table_publisher_save(CONTAINER_OF(timer, struct table_publisher, retry));
}

static void note_failures(struct table_publisher *publisher, const struct table_job *job)
{
    bool failed = job->attempt.failure.code;

    if ((failed && publisher->retry_ms == 0) || (job->file_failure.code && !publisher->file_failed))
        log_warning("cannot keep the instruction table: %s; still serving, and will try again",
                    failed ? job->attempt.failure.message : job->file_failure.message);
    publisher->file_failed = job->file_failure.code;
    publisher->wants_file = job->wants_file;
    if (job->file_only)
        return;
    publisher->stored = !failed;
    publisher->retry_ms =
        failed ? size_min(RETRY_LAST_MS, size_max(RETRY_FIRST_MS, 2 * publisher->retry_ms)) : 0;
    if (failed)
        uv_timer_start(&publisher->retry, on_retry, publisher->retry_ms, 0);
}

static void serve(struct table_publisher *publisher, struct form_file *file)
{
    form_file_close(&publisher->served);
    publisher->served = *file;
    publisher->settled = form_table_info(file->table)->settled;
    *file = (struct form_file){0};
}

static void on_rest(uv_timer_t *timer)
{
    form_file_rest(&CONTAINER_OF(timer, struct table_publisher, rest)->served);
    os_release_memory();
}

/* Reading one word may map the whole file, where the system has it in huge pages. */
static void rest_soon(struct table_publisher *publisher)
{
    if (publisher->started && !publisher->closing)
        uv_timer_start(&publisher->rest, on_rest, REST_MS, 0);
}

static void on_job_done(struct work_item *item)
{
    struct table_job *job = CONTAINER_OF(item, struct table_job, job);
    struct table_publisher *publisher = job->publisher;
    struct form_file copy = {job->table, 0};
    bool began_anew = job->attempt.began_anew;

    publisher->job = NULL;
    if (!publisher->outdated && job->table && !job->file_only)
        serve(publisher, job->mapped.table ? &job->mapped : &copy);
    publisher->restored |= job->restores && !publisher->outdated;
    if (!publisher->closing)
        note_failures(publisher, job);
    form_file_close(&job->mapped);
    form_file_close(&copy);
    free(job);
    if (publisher->closing)
        return;
    rest_soon(publisher);
    if (began_anew)
        publisher->archive->on_emptied(publisher->archive->context);
    if (publisher->outdated)
        begin_job(publisher);
    if (!publisher->job)
        publisher->on_idle(publisher->context);
}

static void submit(struct table_publisher *publisher, bool file_only)
{
    const struct form_table *table = publisher->served.table;
    struct table_job *job = publisher->job = allocate(sizeof *job);

    *job = (struct table_job){
        .job = {.work = run_job, .done = on_job_done},
        .publisher = publisher,
        .restores = !publisher->restored,
        .file_only = file_only,
        .info = *form_table_info(table),
        .attempt = {.operation = publisher->restored ? write_table : read_table, .argument = job}};
    if (!job->restores)
        job->table = memcpy(allocate(form_table_size(table)), table, form_table_size(table));
    work_queue_submit(&publisher->archive->queue, &job->job);
}

static void begin_job(struct table_publisher *publisher)
{
    publisher->outdated = publisher->job != NULL;
    if (publisher->job || !publisher->served.table)
        return;
    uv_timer_stop(&publisher->retry);
    submit(publisher, false);
}

bool table_publisher_start(struct table_publisher *publisher, uv_loop_t *loop,
                           const struct machine *machine, probed_error *error)
{
    if (!paths_instructions(publisher->options->run_dir, NULL, publisher->path, error))
        return false;
    if (!publisher->options->instructions) {
        unlink(publisher->path);
        return true;
    }
    uv_timer_init(loop, &publisher->retry);
    uv_timer_init(loop, &publisher->rest);
    publisher->started = true;
    table_publisher_restore(publisher, machine);
    return publisher->served.table || FAIL_MEMORY(error);
}

void table_publisher_restore(struct table_publisher *publisher, const struct machine *machine)
{
    struct form_table_info info = machine_table_info(machine, 0);
    struct form_file empty = {0};

    if (publisher->started)
        empty.table = form_builder_freeze(&(struct form_builder){0}, &info, NULL);
    if (!empty.table)
        return;
    serve(publisher, &empty);
    publisher->restored = false;
    begin_job(publisher);
}

void table_publisher_publish(struct table_publisher *publisher, struct form_table *table)
{
    serve(publisher, &(struct form_file){table, 0});
    begin_job(publisher);
}

void table_publisher_save(struct table_publisher *publisher)
{
    if (publisher->restored)
        begin_job(publisher);
}

void table_publisher_repair(struct table_publisher *publisher)
{
    if (!publisher->job && publisher->restored && publisher->wants_file &&
        (publisher->file_failed || access(publisher->path, F_OK) != 0))
        submit(publisher, true);
}

const struct form_table *table_publisher_table(struct table_publisher *publisher)
{
    rest_soon(publisher);
    return publisher->served.table;
}

bool table_publisher_is_idle(const struct table_publisher *publisher)
{
    return !publisher->job;
}

void table_publisher_close(struct table_publisher *publisher)
{
    publisher->closing = true;
    if (!publisher->started)
        return;
    uv_close((uv_handle_t *)&publisher->retry, NULL);
    uv_close((uv_handle_t *)&publisher->rest, NULL);
}

void table_publisher_free(struct table_publisher *publisher)
{
    form_file_close(&publisher->served);
}
