-- Run it in one transaction. It only adds, so nodes of formats 2 and 3 can go on working and starting.
-- Producers would wait behind it, so it fails if it cannot have its locks soon. Then run it again.
SET LOCAL lock_timeout = '900ms';

LOCK TABLE tidepool_type, tidepool_task IN ACCESS EXCLUSIVE MODE;

ALTER TABLE tidepool_task
  ADD COLUMN tenant text COLLATE "C",
  ADD COLUMN refused_by text,  -- while it is unfit: the readers that cannot run it
  ADD COLUMN id_was_new boolean,  -- its producer has just found no task with its id
  ADD COLUMN cause text;       -- the root cause of the error in outcome

ALTER TABLE tidepool_type
  ADD COLUMN listed_at bigint NOT NULL DEFAULT 0,    -- the last seen_at that came from a node in tidepool_node
  ADD COLUMN unlisted_at bigint NOT NULL DEFAULT 0;  -- the last before that from a node of an older format

-- These two take the place of tidepool_ready, which only older nodes use. The collation of type
-- keeps a planner from mistaking that one for them.
CREATE INDEX tidepool_ready_plain ON tidepool_task (pool, type COLLATE "C", (-priority::bigint), coalesce(ready_at, created_at), seq)
  WHERE state = 'ready' AND tenant IS NULL;

CREATE INDEX tidepool_ready_tenant ON tidepool_task (pool, type COLLATE "C", (-priority::bigint), tenant, coalesce(ready_at, created_at), seq)
  WHERE state = 'ready' AND tenant IS NOT NULL;

CREATE INDEX tidepool_delayed_type ON tidepool_task (pool, type COLLATE "C", (-priority::bigint), run_at) WHERE state = 'delayed';

-- No new row enters this index, so reading it makes no conflict between serializable transactions.
-- Its expression keeps a planner from taking tidepool_id for it.
CREATE INDEX tidepool_cancelled ON tidepool_task (pool, coalesce(id, '')) WHERE cancelled = 1 OR state = 'cancelled';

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

-- Whoever may use the types' table may use the new ones.
DO $$ DECLARE given record; BEGIN
  FOR given IN SELECT grantee, privilege_type FROM pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner)))
    WHERE oid = 'tidepool_type'::regclass AND privilege_type IN ('SELECT', 'INSERT', 'UPDATE', 'DELETE') LOOP
    EXECUTE format('GRANT %s ON tidepool_node, tidepool_plan TO %s', given.privilege_type,
      CASE given.grantee WHEN 0 THEN 'PUBLIC' ELSE given.grantee::regrole::text END);
  END LOOP;
END $$;

CREATE TRIGGER tidepool_notify AFTER INSERT ON tidepool_node FOR EACH ROW EXECUTE FUNCTION tidepool_notify();

-- A cancelled task gives up its id to a new one. This runs as its owner, for producers that may only insert.
CREATE FUNCTION tidepool_free_id() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET enable_seqscan = off AS $$ BEGIN
  IF EXISTS (SELECT FROM tidepool_task WHERE pool = NEW.pool AND coalesce(id, '') = NEW.id AND (cancelled = 1 OR state = 'cancelled')) THEN
    UPDATE tidepool_task SET id = NULL WHERE pool = NEW.pool AND coalesce(id, '') = NEW.id AND (cancelled = 1 OR state = 'cancelled');
  END IF;
  RETURN NEW;
END $$;

CREATE TRIGGER tidepool_free_id BEFORE INSERT ON tidepool_task FOR EACH ROW
WHEN (NEW.id IS NOT NULL AND NEW.id_was_new IS NULL) EXECUTE FUNCTION tidepool_free_id();

-- Only a new task is placed. A row that a restore brings back keeps the state that it had.
CREATE OR REPLACE FUNCTION tidepool_place() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  IF NEW.state <> 'ready' OR NEW.claim > 0 OR NEW.turn > 0 OR NEW.ready_at IS NOT NULL THEN
    RETURN NEW;
  END IF;
  -- It would fit no index, and fail the statement that makes it ready together with others.
  IF octet_length(NEW.pool || NEW.type) + greatest(octet_length(NEW.key), octet_length(NEW.tenant), 0) > 2000 THEN
    RAISE program_limit_exceeded USING MESSAGE = 'pool, type and key must take at most 2000 bytes together, and so must pool, type and tenant';
  END IF;
  IF NEW.key IS NOT NULL AND set_config('tidepool.keyed', 'yes', true) = 'yes' THEN
    NEW.state = 'blocked';
  ELSIF NEW.run_at > 0 THEN
    NEW.state = 'delayed';
  END IF;
  NEW.deadline_ms = coalesce(NEW.deadline_ms, tidepool_deadline(NEW.options));
  RETURN NEW;
END $$;

-- Logical replication leaves out the sequences. Only their owner may set them, so this is a trigger,
-- which nobody can call. It fires when a node clears away the rows of nodes that are long gone.
CREATE FUNCTION tidepool_mend_sequences() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE name text; numbers regclass; highest bigint; BEGIN
  FOREACH name IN ARRAY ARRAY['tidepool_task', 'tidepool_key_note'] LOOP
    numbers = pg_get_serial_sequence(name, 'seq');
    EXECUTE format('SELECT max(seq) FROM %I', name) INTO highest;
    IF highest > coalesce(pg_sequence_last_value(numbers), 0) THEN
      PERFORM setval(numbers, highest);
    END IF;
  END LOOP;
  RETURN NULL;
END $$;

CREATE TRIGGER tidepool_mend_sequences AFTER DELETE ON tidepool_node FOR EACH STATEMENT EXECUTE FUNCTION tidepool_mend_sequences();

-- For nodes of format 3. It now has only its caller's rights.
CREATE OR REPLACE FUNCTION tidepool_mend(of_pool text) RETURNS void LANGUAGE plpgsql SECURITY INVOKER AS $$ BEGIN
  DELETE FROM tidepool_node WHERE false;
  INSERT INTO tidepool_key_note (pool, key)
  SELECT of_pool, key FROM (
    SELECT key FROM tidepool_task WHERE pool = of_pool AND state = 'blocked'
    EXCEPT SELECT key FROM tidepool_key_note WHERE pool = of_pool) waiting
  WHERE coalesce((SELECT state FROM tidepool_task t WHERE pool = of_pool AND t.key = waiting.key AND state <> 'blocked' AND turn > 0
    ORDER BY turn DESC LIMIT 1), 'succeeded') NOT IN ('delayed', 'ready', 'claimed');
END $$;

REVOKE EXECUTE ON FUNCTION tidepool_free_id, tidepool_mend_sequences FROM PUBLIC;

-- With pg_temp last, a caller's temporary table cannot stand in for one of ours.
DO $$ DECLARE name text; BEGIN
  FOREACH name IN ARRAY ARRAY['tidepool_place', 'tidepool_free_id', 'tidepool_mend_sequences'] LOOP
    EXECUTE format('ALTER FUNCTION %I SET search_path = %s, pg_temp', name,
      (SELECT relnamespace::regnamespace FROM pg_class WHERE oid = 'tidepool_task'::regclass));
  END LOOP;
END $$;

DROP FUNCTION tidepool_promote;

-- Takes notes from the given spans, gives each of their keys that is free to its first task, and
-- returns whether there may be more. One caller at a time, so a key never gets two holders.
-- With keeps_place, that task goes before those that were enqueued after it.
CREATE FUNCTION tidepool_promote(of_pool text, spans jsonb DEFAULT '[{"xid": 0, "seq": 0, "until": 9223372036854775807}]',
  keeps_place boolean DEFAULT false)
RETURNS boolean LANGUAGE plpgsql AS $$ DECLARE notes integer; BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('tidepool keys'), hashtext(of_pool));
  -- One statement, so that it sees a task if and only if it can see that task's note.
  WITH taken AS (
    DELETE FROM tidepool_key_note WHERE ctid = ANY (ARRAY(
      SELECT note.ctid FROM jsonb_to_recordset(spans) AS span(xid bigint, seq bigint, until bigint), LATERAL (
        SELECT n.ctid FROM tidepool_key_note n WHERE n.pool = of_pool AND (n.xid, n.seq) >= (span.xid, span.seq) AND n.xid < span.until
        ORDER BY n.xid, n.seq LIMIT 2000) note
      LIMIT 2000))
    RETURNING key, task
  ), keys AS MATERIALIZED (
    SELECT noted.key, noted.task, coalesce(latest.seq, 0) AS latest, coalesce(latest.turn, 0) AS turn,
      coalesce(latest.state IN ('delayed', 'ready', 'claimed'), false) AS held
    FROM (SELECT key, min(task) AS task FROM taken GROUP BY key) noted LEFT JOIN LATERAL (
      SELECT seq, turn, state FROM tidepool_task t WHERE pool = of_pool AND t.key = noted.key AND state <> 'blocked' AND turn > 0
      ORDER BY turn DESC LIMIT 1) latest ON true
  ), chosen AS MATERIALIZED (
    -- Below the latest holder, a blocked task is marked as overtaken, or follows one that is, or has a note.
    -- Only tidepool_blocked gives this order, so stale statistics cannot choose the primary key.
    SELECT keys.*, least(
      (SELECT seq FROM tidepool_task t WHERE pool = of_pool AND t.key = keys.key AND state = 'blocked' AND overtaken < 1
        AND (overtaken, seq) >= (0, least(task, latest)) ORDER BY overtaken, seq LIMIT 1),
      (SELECT seq FROM tidepool_task t WHERE pool = of_pool AND t.key = keys.key AND state = 'blocked' AND overtaken >= 1
        AND NOT held ORDER BY overtaken, seq LIMIT 1)) AS seq
    FROM keys WHERE NOT held OR task < latest
  ), locked AS MATERIALIZED (
    SELECT chosen.*, (SELECT ctid FROM tidepool_task t WHERE t.seq = chosen.seq AND state || '' = 'blocked' FOR NO KEY UPDATE SKIP LOCKED) AS place
    FROM chosen WHERE seq IS NOT NULL AND (NOT held OR seq < latest)
  ), promoted AS (
    UPDATE tidepool_task SET state = CASE WHEN run_at > tidepool_now() THEN 'delayed' ELSE 'ready' END,
      ready_at = CASE WHEN keeps_place THEN greatest(created_at, least(run_at, tidepool_now())) ELSE tidepool_now() END,
      overtaken = 0, turn = (SELECT greatest(max(turn) + 1, tidepool_now() * 1000) FROM locked)
    WHERE ctid = ANY (ARRAY(SELECT place FROM locked WHERE NOT held)) RETURNING seq
  ), marked AS (
    UPDATE tidepool_task SET overtaken = 1 WHERE ctid = ANY (ARRAY(SELECT place FROM locked WHERE held)) RETURNING seq
  ), postponed AS (
    INSERT INTO tidepool_key_note (pool, key, task)
    SELECT of_pool, key, least(task, seq) FROM locked WHERE seq NOT IN (SELECT seq FROM promoted UNION ALL SELECT seq FROM marked)
  )
  SELECT count(*) INTO notes FROM taken;
  RETURN notes = 2000;
END $$;

-- A negative version is one that older nodes can still use.
INSERT INTO tidepool_schema VALUES (-4);
