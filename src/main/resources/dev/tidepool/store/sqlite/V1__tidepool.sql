CREATE TABLE IF NOT EXISTS tidepool_schema (version integer NOT NULL);

-- Times are epoch milliseconds by the database's clock. A row's state is one of:
-- blocked (behind its key), delayed, ready, claimed, succeeded, cancelled, dead.
CREATE TABLE tidepool_task (
  seq integer PRIMARY KEY AUTOINCREMENT,
  pool text NOT NULL DEFAULT 'pool',
  id text,
  type text NOT NULL,
  payload text NOT NULL DEFAULT '{}',
  options text,
  key text,
  priority integer NOT NULL DEFAULT 0,
  run_at bigint NOT NULL DEFAULT 0,
  state text NOT NULL DEFAULT 'ready',
  claim bigint NOT NULL DEFAULT 0,
  lease_until bigint,
  started integer NOT NULL DEFAULT 0,
  cancelled integer NOT NULL DEFAULT 0,
  attempts integer NOT NULL DEFAULT 0,
  crashes integer NOT NULL DEFAULT 0,
  run_ms bigint NOT NULL DEFAULT 0,
  outcome text,
  reason text,
  created_at bigint NOT NULL DEFAULT (CAST((julianday('now') - 2440587.5) * 86400000 AS bigint)),
  changed_at bigint,
  -- SQLite would store any value in any column.
  CONSTRAINT "id, type and key must be text" CHECK ('blob' NOT IN (typeof(id), typeof(type), typeof(key))),
  CONSTRAINT "priority must be a 32-bit integer" CHECK (typeof(priority) = 'integer' AND priority BETWEEN -2147483648 AND 2147483647),
  CONSTRAINT "run_at must be whole epoch milliseconds" CHECK (typeof(run_at) = 'integer')
);

CREATE UNIQUE INDEX tidepool_id ON tidepool_task (pool, id) WHERE id IS NOT NULL;

CREATE INDEX tidepool_blocked ON tidepool_task (pool, key, seq) WHERE state = 'blocked';

CREATE INDEX tidepool_delayed ON tidepool_task (pool, run_at) WHERE state = 'delayed';

CREATE INDEX tidepool_ready ON tidepool_task (pool, type, priority DESC, seq) WHERE state = 'ready';

CREATE INDEX tidepool_claimed ON tidepool_task (pool) WHERE state = 'claimed';

CREATE INDEX tidepool_finished ON tidepool_task (pool, changed_at) WHERE state IN ('succeeded', 'cancelled');

CREATE INDEX tidepool_dead ON tidepool_task (pool, seq) WHERE state = 'dead';

-- One task holds a key. The others are blocked, so a claim never has to pass over them.
CREATE INDEX tidepool_key_holder ON tidepool_task (pool, key)
  WHERE key IS NOT NULL AND state IN ('delayed', 'ready', 'claimed');

CREATE TRIGGER tidepool_place AFTER INSERT ON tidepool_task WHEN NEW.key IS NOT NULL OR NEW.run_at > 0 BEGIN
  UPDATE tidepool_task SET state = CASE WHEN key IS NULL THEN 'delayed' ELSE 'blocked' END WHERE seq = NEW.seq;
END;

CREATE TRIGGER tidepool_pass_key AFTER UPDATE OF state ON tidepool_task
WHEN NEW.key IS NOT NULL AND NEW.state NOT IN ('delayed', 'ready', 'claimed') BEGIN
  UPDATE tidepool_task SET state = CASE WHEN run_at > 0 THEN 'delayed' ELSE 'ready' END
  WHERE NOT EXISTS (SELECT 1 FROM tidepool_task WHERE pool = NEW.pool AND key = NEW.key AND state IN ('delayed', 'ready', 'claimed'))
    AND seq = (SELECT min(seq) FROM tidepool_task WHERE pool = NEW.pool AND key = NEW.key AND state = 'blocked');
END;

CREATE TRIGGER tidepool_pass_deleted_key AFTER DELETE ON tidepool_task
WHEN OLD.key IS NOT NULL AND OLD.state IN ('delayed', 'ready', 'claimed') BEGIN
  UPDATE tidepool_task SET state = CASE WHEN run_at > 0 THEN 'delayed' ELSE 'ready' END
  WHERE NOT EXISTS (SELECT 1 FROM tidepool_task WHERE pool = OLD.pool AND key = OLD.key AND state IN ('delayed', 'ready', 'claimed'))
    AND seq = (SELECT min(seq) FROM tidepool_task WHERE pool = OLD.pool AND key = OLD.key AND state = 'blocked');
END;

INSERT INTO tidepool_schema VALUES (1);
