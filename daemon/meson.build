schema = [
  custom_target(input: '../schema.sql', output: 'schema_sql.c', capture: true,
                command: [embed, 'embedded_schema_sql', '@INPUT@']),
  custom_target(input: 'store/format_2.sql', output: 'format_2_sql.c', capture: true,
                command: [embed, 'embedded_format_2_sql', '@INPUT@']),
  custom_target(input: 'store/format_3.sql', output: 'format_3_sql.c', capture: true,
                command: [embed, 'embedded_format_3_sql', '@INPUT@']),
]

daemon_sources = files(
  'assignment.c', 'callers.c', 'coordinator.c', 'daemon.c', 'events.c', 'log.c', 'once.c', 'options.c',
  'publisher.c', 'restore.c', 'run.c', 'runner.c', 'scheduler.c', 'upkeep.c', 'work_queue.c',
  'thermal/policy.c', 'thermal/speed.c', 'thermal/watcher.c',
  'server/client.c', 'server/dispatch.c', 'server/listener.c', 'server/methods.c',
  'server/output.c', 'server/server.c', 'server/ticket.c', 'server/user.c', 'server/waiting.c',
  'store/archive.c', 'store/database.c', 'store/forms.c', 'store/history.c', 'store/open.c',
  'store/prune.c', 'store/read.c', 'store/schema.c', 'store/sql.c', 'store/write.c',
)
daemon = declare_dependency(
  link_with: static_library('daemon', daemon_sources, schema, dependencies: [core, libuv, sqlite]),
  dependencies: [core, libuv, sqlite],
)

probed = executable('probed', 'main.c', dependencies: daemon, install: true)
worker = executable('probed-worker', 'worker/main.c', 'worker/sweep.c',
                    dependencies: probes,
                    install: true, install_dir: worker_dir)
