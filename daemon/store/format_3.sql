-- From format 2 to 3: a table for each kind of core. schema.sql explains the columns.

CREATE TABLE old_table AS SELECT id, '', '', machine, 'cpu', 1, 0, method, started_at, settled,
                                 pages, modelled_at, digest FROM form_table;
CREATE TABLE old_model AS SELECT 1, * FROM form_model;
CREATE TABLE old_forms AS SELECT id, 1, name, extension, code, message, measured_at, digest
FROM forms;
CREATE TABLE old_costs AS SELECT * FROM form_costs; -- with foreign keys on, they go with the forms
DROP TRIGGER form_changed; DROP VIEW current_forms; DROP VIEW current_model;
DROP TABLE form_table; DROP TABLE form_model; DROP TABLE forms;

CREATE TABLE form_table (
    id          INTEGER PRIMARY KEY,
    cpu         TEXT NOT NULL,
    core        TEXT NOT NULL,
    machine     TEXT NOT NULL,
    device      TEXT NOT NULL,
    devices     INTEGER NOT NULL,
    decoder     INTEGER NOT NULL,
    method      INTEGER NOT NULL,
    started_at  REAL NOT NULL,
    settled     INTEGER NOT NULL,
    pages       INTEGER NOT NULL,
    modelled_at REAL NOT NULL,
    digest      INTEGER NOT NULL
);
CREATE TABLE form_model (
    table_id    INTEGER NOT NULL,
    name        TEXT NOT NULL,
    value       INTEGER NOT NULL,
    PRIMARY KEY (table_id, name)
) WITHOUT ROWID;
CREATE TABLE forms (
    id          INTEGER PRIMARY KEY,
    table_id    INTEGER NOT NULL,
    name        TEXT NOT NULL,
    extension   TEXT NOT NULL,
    code        TEXT,
    message     TEXT NOT NULL,
    measured_at REAL NOT NULL,
    digest      INTEGER NOT NULL,
    UNIQUE (table_id, name)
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
CREATE VIEW current_model AS
SELECT name, value / 1e3 AS value FROM form_model
WHERE table_id = (SELECT table_id FROM current_forms);

INSERT INTO form_table SELECT * FROM old_table; DROP TABLE old_table;
INSERT INTO form_model SELECT * FROM old_model; DROP TABLE old_model;
INSERT INTO forms SELECT * FROM old_forms; DROP TABLE old_forms;
INSERT OR IGNORE INTO form_costs SELECT * FROM old_costs; DROP TABLE old_costs;
