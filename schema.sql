-- The probed database. This file is compiled into the daemon and is its only definition.
-- The views at the end are public. The tables are not, and change through the migrations in
-- daemon/store/schema.c. Times are Unix times, in seconds.

PRAGMA application_id = 1347568196; -- "PRBD"
PRAGMA user_version = 1;

-- A CPU model, microcode and CPU set. Figures never carry over from one machine to another.
CREATE TABLE machines (
    id              INTEGER PRIMARY KEY,
    identity        TEXT NOT NULL UNIQUE,
    measured_groups INTEGER NOT NULL -- a bit for each group that has completed a full run
);

-- The profile last published: one row.
CREATE TABLE publication (
    id         INTEGER PRIMARY KEY CHECK (id = 1),
    machine_id INTEGER NOT NULL REFERENCES machines,
    boot_id    TEXT NOT NULL,
    generation INTEGER NOT NULL
);

-- What is known of each machine, after hysteresis: figures, gaps and notes.
CREATE TABLE figures (
    machine_id    INTEGER NOT NULL REFERENCES machines ON DELETE CASCADE,
    key           TEXT NOT NULL,
    probe_group   TEXT NOT NULL,
    value         REAL NOT NULL,
    error         REAL NOT NULL,
    unit          TEXT NOT NULL,
    origin        TEXT NOT NULL,
    stable        INTEGER NOT NULL,
    noisy         INTEGER NOT NULL,
    measured_at   REAL NOT NULL,
    thermal_state TEXT NOT NULL,
    dissent       INTEGER NOT NULL, -- clean runs in a row that disagreed with a stable value
    PRIMARY KEY (machine_id, key)
) WITHOUT ROWID;

CREATE TABLE gaps (
    machine_id  INTEGER NOT NULL REFERENCES machines ON DELETE CASCADE,
    prefix      TEXT NOT NULL,
    probe_group TEXT NOT NULL,
    code        TEXT NOT NULL,
    message     TEXT NOT NULL,
    PRIMARY KEY (machine_id, prefix)
) WITHOUT ROWID;

CREATE TABLE notes (
    machine_id  INTEGER NOT NULL REFERENCES machines ON DELETE CASCADE,
    key         TEXT NOT NULL,
    probe_group TEXT NOT NULL,
    text        TEXT NOT NULL,
    PRIMARY KEY (machine_id, key)
) WITHOUT ROWID;

CREATE TABLE runs (
    id            INTEGER PRIMARY KEY,
    machine_id    INTEGER NOT NULL REFERENCES machines,
    boot_id       TEXT NOT NULL,
    started_at    REAL NOT NULL,
    seconds       REAL NOT NULL,
    trigger       TEXT NOT NULL,
    probe_groups  TEXT NOT NULL, -- separated by commas
    thermal_state TEXT NOT NULL,
    celsius       REAL,
    outcome       TEXT NOT NULL,
    message       TEXT NOT NULL,
    timeline_s    REAL NOT NULL -- time since the first run, which a wrong clock moves only a little
);

CREATE INDEX runs_by_machine ON runs (machine_id);

CREATE TABLE keys (
    id              INTEGER PRIMARY KEY,
    key             TEXT NOT NULL UNIQUE,
    unit            TEXT NOT NULL,
    stable          INTEGER NOT NULL,
    last_run_id     INTEGER NOT NULL, -- the key is pruned with this run
    accepted_run_id INTEGER           -- the last run whose reading passed the plausibility check
);

-- What each run read, before hysteresis. Ordered by run, so that storing or pruning one touches few
-- pages. An index by key would cost every run a page for each key; instead, one figure's history is
-- a chain from keys.accepted_run_id through previous_run_id. Without that index, a foreign key on
-- key_id would make each pruned key scan the table.
CREATE TABLE run_values (
    run_id          INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    key_id          INTEGER NOT NULL,
    previous_run_id INTEGER, -- with the accepted reading before this one; it may have been pruned
    value           REAL,    -- NULL if it was not a number
    error           REAL,
    origin          TEXT NOT NULL,
    noisy           INTEGER NOT NULL,
    rejection       TEXT,    -- why the plausibility check refused it, or NULL
    PRIMARY KEY (run_id, key_id)
) WITHOUT ROWID;

CREATE VIEW current_costs AS
SELECT key, value, unit, error, origin, stable, noisy, measured_at, thermal_state
FROM figures JOIN publication USING (machine_id);

CREATE VIEW current_unavailable AS
SELECT prefix, code, message
FROM gaps JOIN publication USING (machine_id);

CREATE VIEW run_history AS
SELECT runs.id AS id, trigger, started_at, seconds, probe_groups, thermal_state, celsius, outcome,
       message, identity AS machine, boot_id
FROM runs JOIN machines ON machines.id = machine_id;

CREATE VIEW cost_history AS
SELECT key, value, unit, error, origin, stable, noisy, rejection, run_id, started_at, trigger,
       thermal_state
FROM run_values JOIN keys ON keys.id = key_id JOIN runs ON runs.id = run_id;
