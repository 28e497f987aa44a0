-- It only adds, so nodes of format 2 can go on working and starting.

-- Since when every node that claimed it could not run it. The column outcome says why.
ALTER TABLE tidepool_task ADD COLUMN unfit_since bigint;

-- JSON: why its node has not started it, while it is claimed.
ALTER TABLE tidepool_task ADD COLUMN waits text;

-- When a dead task is deleted, once that has been announced.
ALTER TABLE tidepool_task ADD COLUMN doomed_at bigint;

-- An operator's bounds; 0 for none.
ALTER TABLE tidepool_type ADD COLUMN min_limit integer NOT NULL DEFAULT 0;

ALTER TABLE tidepool_type ADD COLUMN max_limit integer NOT NULL DEFAULT 0;

ALTER TABLE tidepool_type ADD COLUMN relearnings bigint NOT NULL DEFAULT 0;

-- Firings that made no task.
ALTER TABLE tidepool_schedule ADD COLUMN skipped bigint NOT NULL DEFAULT 0;

ALTER TABLE tidepool_schedule ADD COLUMN skipped_at bigint;

ALTER TABLE tidepool_schedule ADD COLUMN skip_reason text;

DROP TRIGGER tidepool_place;

-- Only a new task is placed. A row that a restore brings back keeps the state that it had.
CREATE TRIGGER tidepool_place AFTER INSERT ON tidepool_task
WHEN (NEW.key IS NOT NULL OR NEW.run_at > 0) AND NEW.state = 'ready' AND NEW.claim = 0 AND NEW.ready_at IS NULL BEGIN
  UPDATE tidepool_task SET state = CASE WHEN key IS NULL THEN 'delayed' ELSE 'blocked' END WHERE seq = NEW.seq;
END;

-- A negative version is one that older nodes can still use.
INSERT INTO tidepool_schema VALUES (-3);

-- Those nodes delete negative versions, to find out whether they can write to the file.
CREATE TRIGGER tidepool_keep_version BEFORE DELETE ON tidepool_schema BEGIN SELECT RAISE(IGNORE); END;
