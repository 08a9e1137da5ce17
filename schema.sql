-- The probed database. This file is compiled into the daemon and is its only definition.
-- The views at the end are public. The rest is not, and changes through the migrations in
-- daemon/store/schema.c. Times are Unix times, in seconds.

PRAGMA application_id = 1347568196; -- "PRBD"
PRAGMA user_version = 3;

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

-- An instruction table for each kind of core. Only the latest CPU's are kept.
CREATE TABLE form_table (
    id          INTEGER PRIMARY KEY,
    cpu         TEXT NOT NULL,    -- a hash of the CPU model and microcode
    core        TEXT NOT NULL,    -- the kind's design; empty until a worker has told it
    machine     TEXT NOT NULL,    -- the machines.identity that it was last served on
    device      TEXT NOT NULL,    -- the kind's name there, which depends on the CPU set
    devices     INTEGER NOT NULL, -- how many kinds there were
    decoder     INTEGER NOT NULL, -- the version of what named the forms, or 0
    method      INTEGER NOT NULL,
    started_at  REAL NOT NULL,    -- costs from before this are to be measured again
    settled     INTEGER NOT NULL,
    pages       INTEGER NOT NULL, -- that it takes in these five tables, which --keep-mib leaves out
    modelled_at REAL NOT NULL,    -- the time of form_model's figures, or 0
    digest      INTEGER NOT NULL  -- of those figures
);

-- A row for each rate and parameter of the model, and for each weight of its correction, as
-- "weight.7.vector_loads". A value of 0 has no row. A reader skips names that it does not know.
CREATE TABLE form_model (
    table_id    INTEGER NOT NULL,
    name        TEXT NOT NULL,
    value       INTEGER NOT NULL, -- in thousandths
    PRIMARY KEY (table_id, name)
) WITHOUT ROWID;

CREATE TABLE forms (
    id          INTEGER PRIMARY KEY,
    table_id    INTEGER NOT NULL,
    name        TEXT NOT NULL,
    extension   TEXT NOT NULL,
    code        TEXT,             -- why it has no costs, or NULL
    message     TEXT NOT NULL,
    measured_at REAL NOT NULL,
    digest      INTEGER NOT NULL, -- of the form and its costs; shows what has to be written again
    UNIQUE (table_id, name)
);

CREATE TABLE form_costs (
    form_id     INTEGER NOT NULL REFERENCES forms ON DELETE CASCADE,
    kind        TEXT NOT NULL,
    source      TEXT NOT NULL,    -- these two are the ends of a path; for a use, this is the resource
    destination TEXT NOT NULL,
    value       INTEGER,          -- in thousandths of a cycle; NULL while the form lacks this cost
    error       INTEGER NOT NULL,
    noisy       INTEGER NOT NULL,
    clean_value INTEGER,          -- the last that was not noisy, even from before new microcode
    PRIMARY KEY (form_id, kind, source, destination)
) WITHOUT ROWID;

-- The history and the public views are of the first kind of core.
CREATE TABLE form_changes (
    id          INTEGER PRIMARY KEY,
    form        TEXT NOT NULL,
    kind        TEXT NOT NULL,
    source      TEXT NOT NULL,
    destination TEXT NOT NULL,
    old_value   INTEGER NOT NULL,
    new_value   INTEGER NOT NULL,
    changed_at  REAL NOT NULL,
    machine     TEXT NOT NULL
);

CREATE TRIGGER form_changed AFTER UPDATE OF clean_value ON form_costs
WHEN old.clean_value != new.clean_value BEGIN
    INSERT INTO form_changes
    SELECT NULL, name, new.kind, new.source, new.destination, old.clean_value, new.clean_value,
           measured_at, machine
    FROM forms JOIN form_table ON form_table.id = table_id
    WHERE forms.id = new.form_id AND device = 'cpu';
END;

CREATE VIEW current_forms AS
SELECT forms.* FROM forms, form_table, publication, machines
WHERE machines.id = machine_id AND identity = machine AND form_table.id = table_id AND device = 'cpu';

-- The public views.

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

CREATE VIEW current_instructions AS
SELECT name AS form, extension, l.value / 1e3 AS latency, l.error / 1e3 AS latency_error,
       t.value / 1e3 AS rthroughput, t.error / 1e3 AS rthroughput_error, t.noisy AS noisy,
       measured_at
FROM current_forms
JOIN form_costs AS t ON t.form_id = id AND t.kind = 'rthroughput' AND t.value NOT NULL
LEFT JOIN form_costs AS l ON l.form_id = id AND l.kind = 'latency' AND l.value NOT NULL;

CREATE VIEW current_instruction_costs AS
SELECT name AS form, kind, source, destination, value / 1e3 AS value, error / 1e3 AS error, noisy
FROM current_forms JOIN form_costs ON form_id = id WHERE value NOT NULL;

CREATE VIEW current_instructions_unavailable AS
SELECT name AS form, extension, code, message FROM current_forms WHERE code NOT NULL;

CREATE VIEW current_model AS
SELECT name, value / 1e3 AS value FROM form_model
WHERE table_id = (SELECT table_id FROM current_forms);

CREATE VIEW instruction_history AS
SELECT form, kind, source, destination, old_value / 1e3 AS old_value, new_value / 1e3 AS new_value,
       changed_at, machine
FROM form_changes;
