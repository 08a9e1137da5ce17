-- From format 1 to 2: adds the instruction table. schema.sql explains the columns.

CREATE TABLE form_table (
    id          INTEGER PRIMARY KEY CHECK (id = 1),
    machine     TEXT NOT NULL,
    method      INTEGER NOT NULL,
    started_at  REAL NOT NULL,
    settled     INTEGER NOT NULL,
    pages       INTEGER NOT NULL,
    modelled_at REAL NOT NULL,
    digest      INTEGER NOT NULL
);

CREATE TABLE form_model (
    name        TEXT PRIMARY KEY,
    value       INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE forms (
    id          INTEGER PRIMARY KEY,
    name        TEXT NOT NULL UNIQUE,
    extension   TEXT NOT NULL,
    code        TEXT,
    message     TEXT NOT NULL,
    measured_at REAL NOT NULL,
    digest      INTEGER NOT NULL
);

CREATE TABLE form_costs (
    form_id     INTEGER NOT NULL REFERENCES forms ON DELETE CASCADE,
    kind        TEXT NOT NULL,
    source      TEXT NOT NULL,
    destination TEXT NOT NULL,
    value       INTEGER,
    error       INTEGER NOT NULL,
    noisy       INTEGER NOT NULL,
    clean_value INTEGER,
    PRIMARY KEY (form_id, kind, source, destination)
) WITHOUT ROWID;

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
    FROM forms, form_table WHERE forms.id = new.form_id;
END;

CREATE VIEW current_forms AS
SELECT forms.* FROM forms, form_table, publication, machines
WHERE machines.id = machine_id AND identity = machine;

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
SELECT name, value / 1e3 AS value FROM form_model WHERE EXISTS (SELECT 1 FROM current_forms);

CREATE VIEW instruction_history AS
SELECT form, kind, source, destination, old_value / 1e3 AS old_value, new_value / 1e3 AS new_value,
       changed_at, machine
FROM form_changes;
