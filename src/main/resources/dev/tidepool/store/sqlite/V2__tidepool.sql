-- A JSON object of strings.
ALTER TABLE tidepool_task ADD COLUMN headers text;

-- Counted from created_at.
ALTER TABLE tidepool_task ADD COLUMN deadline_ms bigint;

-- When it last became ready, if not at created_at.
ALTER TABLE tidepool_task ADD COLUMN ready_at bigint;

-- From created_at to the first start.
ALTER TABLE tidepool_task ADD COLUMN wait_ms bigint;

-- The last one that claimed it.
ALTER TABLE tidepool_task ADD COLUMN node text;

-- JSON.
ALTER TABLE tidepool_task ADD COLUMN progress text;

-- A line of JSON for each failed attempt.
ALTER TABLE tidepool_task ADD COLUMN errors text;

UPDATE tidepool_task SET deadline_ms = json_extract(options, '$.deadlineMs')
WHERE state NOT IN ('succeeded', 'cancelled')
  AND CASE WHEN json_valid(options) THEN json_type(options, '$.deadlineMs') = 'integer' AND json_extract(options, '$.deadlineMs') BETWEEN 1 AND 99999999999 END;

CREATE TRIGGER tidepool_deadline AFTER INSERT ON tidepool_task WHEN NEW.deadline_ms IS NULL
  AND CASE WHEN json_valid(NEW.options) THEN json_type(NEW.options, '$.deadlineMs') = 'integer' AND json_extract(NEW.options, '$.deadlineMs') BETWEEN 1 AND 99999999999 END
BEGIN
  UPDATE tidepool_task SET deadline_ms = json_extract(options, '$.deadlineMs') WHERE seq = NEW.seq;
END;

DROP INDEX tidepool_ready;

CREATE INDEX tidepool_ready ON tidepool_task (pool, type, priority DESC, coalesce(ready_at, created_at), seq) WHERE state = 'ready';

CREATE INDEX tidepool_deadline ON tidepool_task (pool, created_at + deadline_ms)
  WHERE deadline_ms IS NOT NULL AND state IN ('blocked', 'delayed', 'ready');

CREATE TRIGGER tidepool_unblocked AFTER UPDATE OF state ON tidepool_task WHEN OLD.state = 'blocked' AND NEW.state IN ('delayed', 'ready') BEGIN
  UPDATE tidepool_task SET ready_at = CAST((julianday('now') - 2440587.5) * 86400000 AS bigint) WHERE seq = NEW.seq;
END;

CREATE TABLE tidepool_type (
  pool text NOT NULL,
  type text NOT NULL,
  paused integer NOT NULL DEFAULT 0,
  seen_at bigint NOT NULL DEFAULT 0,  -- when a node last said that it runs this type
  PRIMARY KEY (pool, type)
);

CREATE TABLE tidepool_schedule (
  pool text NOT NULL,
  name text NOT NULL,
  timing text NOT NULL,  -- JSON
  task text NOT NULL,    -- JSON
  next_at bigint NOT NULL,
  last_at bigint,
  last_task bigint,      -- its seq
  seen_at bigint NOT NULL,  -- when a node last said that it declares this schedule
  PRIMARY KEY (pool, name)
);

INSERT INTO tidepool_schema VALUES (2);
