-- It only adds, so nodes of formats 2 and 3 can go on working and starting.
ALTER TABLE tidepool_task ADD COLUMN tenant text CONSTRAINT "tenant must be text" CHECK (typeof(tenant) <> 'blob');

-- While it is unfit: the readers that cannot run it.
ALTER TABLE tidepool_task ADD COLUMN refused_by text;

-- The root cause of the error in outcome.
ALTER TABLE tidepool_task ADD COLUMN cause text;

-- The last seen_at that came from a node in tidepool_node.
ALTER TABLE tidepool_type ADD COLUMN listed_at bigint NOT NULL DEFAULT 0;

-- The last before that from a node of an older format.
ALTER TABLE tidepool_type ADD COLUMN unlisted_at bigint NOT NULL DEFAULT 0;

-- These two take the place of tidepool_ready, which only older nodes use.
CREATE INDEX tidepool_ready_plain ON tidepool_task (pool, type, priority DESC, coalesce(ready_at, created_at), seq)
  WHERE state = 'ready' AND tenant IS NULL;

CREATE INDEX tidepool_ready_tenant ON tidepool_task (pool, type, priority DESC, tenant, coalesce(ready_at, created_at), seq)
  WHERE state = 'ready' AND tenant IS NOT NULL;

CREATE INDEX tidepool_delayed_type ON tidepool_task (pool, type, priority DESC, run_at) WHERE state = 'delayed';

-- The types that each node runs.
CREATE TABLE tidepool_node (
  pool text NOT NULL,
  type text NOT NULL,
  node text NOT NULL,
  reader text NOT NULL,  -- stands for that node's handler in refused_by
  alive_until bigint NOT NULL,
  PRIMARY KEY (pool, type, node)
);

-- The tasks that a bulk action has counted, in parts of up to 1,000.
CREATE TABLE tidepool_plan (
  pool text NOT NULL,
  plan text NOT NULL,
  part bigint NOT NULL,
  state text NOT NULL,     -- as it was looked up
  seqs text NOT NULL,      -- separated by commas
  newest bigint NOT NULL,  -- their latest created_at, which a retry by hand would move
  made_at bigint NOT NULL,
  PRIMARY KEY (pool, plan, part, state)
);

-- A cancelled task gives up its id to a new one.
CREATE TRIGGER tidepool_free_id BEFORE INSERT ON tidepool_task WHEN NEW.id IS NOT NULL BEGIN
  UPDATE tidepool_task SET id = NULL WHERE pool = NEW.pool AND id = NEW.id AND (cancelled = 1 OR state = 'cancelled');
END;

DROP TRIGGER tidepool_unblocked;

-- A key's next task goes before those that were enqueued after it.
CREATE TRIGGER tidepool_unblocked AFTER UPDATE OF state ON tidepool_task WHEN OLD.state = 'blocked' AND NEW.state IN ('delayed', 'ready') BEGIN
  UPDATE tidepool_task SET ready_at = created_at WHERE seq = NEW.seq;
END;

-- A negative version is one that older nodes can still use.
INSERT INTO tidepool_schema VALUES (-4);
