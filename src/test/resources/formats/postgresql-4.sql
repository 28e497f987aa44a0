-- A database of format 4. It never changes.
CREATE TABLE IF NOT EXISTS tidepool_schema (version integer NOT NULL);

-- Times are epoch milliseconds by the database's clock. A row's state is one of:
-- blocked (behind its key), delayed, ready, claimed, succeeded, cancelled, dead.
CREATE TABLE tidepool_task (
  seq bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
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
  created_at bigint NOT NULL DEFAULT (extract(epoch FROM statement_timestamp()) * 1000),
  changed_at bigint
) WITH (autovacuum_vacuum_scale_factor = 0.02);

CREATE UNIQUE INDEX tidepool_id ON tidepool_task (pool, id) WHERE id IS NOT NULL;

CREATE INDEX tidepool_blocked ON tidepool_task (pool, key, seq) WHERE state = 'blocked';

CREATE INDEX tidepool_delayed ON tidepool_task (pool, run_at) WHERE state = 'delayed';

CREATE INDEX tidepool_ready ON tidepool_task (pool, type, priority DESC, seq) WHERE state = 'ready';

CREATE INDEX tidepool_claimed ON tidepool_task (pool) WHERE state = 'claimed';

CREATE INDEX tidepool_finished ON tidepool_task (pool, changed_at) WHERE state IN ('succeeded', 'cancelled');

CREATE INDEX tidepool_dead ON tidepool_task (pool, seq) WHERE state = 'dead';

-- At most one task holds a key. The others are blocked, so a claim never has to pass over them.
CREATE UNIQUE INDEX tidepool_key_holder ON tidepool_task (pool, key)
  WHERE key IS NOT NULL AND state IN ('delayed', 'ready', 'claimed');

-- Keys whose next task may be able to go. Writers only append, so a user's transaction waits for no
-- other, and its note becomes visible together with its tasks.
CREATE TABLE tidepool_key_note (seq bigint GENERATED ALWAYS AS IDENTITY, pool text, key text NOT NULL, PRIMARY KEY (pool, seq));

CREATE FUNCTION tidepool_place() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  NEW.state = CASE WHEN NEW.key IS NULL THEN 'delayed' ELSE 'blocked' END;
  RETURN NEW;
END $$;

CREATE TRIGGER tidepool_place BEFORE INSERT ON tidepool_task
FOR EACH ROW WHEN (NEW.key IS NOT NULL OR NEW.run_at > 0) EXECUTE FUNCTION tidepool_place();

CREATE FUNCTION tidepool_announce() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$ BEGIN
  INSERT INTO tidepool_key_note (pool, key) SELECT DISTINCT pool, key FROM added WHERE key IS NOT NULL;
  PERFORM pg_notify('tidepool', pool) FROM (SELECT DISTINCT pool FROM added) pools;
  RETURN NULL;
END $$;

CREATE TRIGGER tidepool_announce AFTER INSERT ON tidepool_task REFERENCING NEW TABLE AS added
FOR EACH STATEMENT EXECUTE FUNCTION tidepool_announce();

CREATE FUNCTION tidepool_note_key() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  INSERT INTO tidepool_key_note (pool, key) VALUES (OLD.pool, OLD.key);
  RETURN NULL;
END $$;

CREATE TRIGGER tidepool_pass_key AFTER UPDATE OF state ON tidepool_task
FOR EACH ROW WHEN (NEW.key IS NOT NULL AND NEW.state NOT IN ('delayed', 'ready', 'claimed')) EXECUTE FUNCTION tidepool_note_key();

CREATE TRIGGER tidepool_pass_deleted_key AFTER DELETE ON tidepool_task
FOR EACH ROW WHEN (OLD.key IS NOT NULL AND OLD.state IN ('delayed', 'ready', 'claimed')) EXECUTE FUNCTION tidepool_note_key();

CREATE FUNCTION tidepool_notify() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  PERFORM pg_notify('tidepool', CASE WHEN NEW.state = 'claimed' THEN 'cancel ' ELSE '' END || NEW.pool);
  RETURN NULL;
END $$;

CREATE TRIGGER tidepool_notify AFTER UPDATE OF state ON tidepool_task
FOR EACH ROW WHEN (NEW.state = 'ready' OR NEW.cancelled > OLD.cancelled) EXECUTE FUNCTION tidepool_notify();

-- One caller at a time, so a key never gets two holders. It is one statement, so a frozen node holds no lock.
CREATE FUNCTION tidepool_promote(of_pool text) RETURNS boolean LANGUAGE plpgsql AS $$ DECLARE noted text[]; BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('tidepool keys'), hashtext(of_pool));
  WITH taken AS (
    DELETE FROM tidepool_key_note WHERE ctid = ANY (ARRAY(SELECT ctid FROM tidepool_key_note WHERE pool = of_pool ORDER BY seq LIMIT 5000))
    RETURNING key)
  SELECT array_agg(key) INTO noted FROM taken;
  UPDATE tidepool_task SET state = CASE WHEN run_at > 0 THEN 'delayed' ELSE 'ready' END
  WHERE state || '' = 'blocked' AND seq = ANY (ARRAY(
    SELECT (SELECT seq FROM tidepool_task WHERE pool = of_pool AND key = k AND state = 'blocked' ORDER BY seq LIMIT 1)
    FROM (SELECT DISTINCT unnest(noted) AS k) keys
    WHERE (SELECT 1 FROM tidepool_task WHERE pool = of_pool AND key = k AND state IN ('delayed', 'ready', 'claimed')) IS NULL));
  RETURN coalesce(cardinality(noted) = 5000, false);
END $$;

INSERT INTO tidepool_schema VALUES (1);

-- Run it in one transaction. It holds the tasks' table until it commits.
ALTER TABLE tidepool_task
  ADD COLUMN headers text,        -- a JSON object of strings
  ADD COLUMN deadline_ms bigint,  -- counted from created_at
  ADD COLUMN ready_at bigint,     -- when it last became ready, if not at created_at
  ADD COLUMN wait_ms bigint,      -- from created_at to the first start
  ADD COLUMN node text,           -- the last one that claimed it
  ADD COLUMN progress text,       -- JSON
  ADD COLUMN errors text,         -- a line of JSON for each failed attempt
  ADD COLUMN turn bigint NOT NULL DEFAULT 0,          -- highest in the task that got its key last
  ADD COLUMN overtaken integer NOT NULL DEFAULT 0;    -- 1 if blocked behind a task with a higher seq

DROP INDEX tidepool_ready, tidepool_blocked, tidepool_key_holder;

CREATE FUNCTION tidepool_now() RETURNS bigint LANGUAGE sql STABLE PARALLEL SAFE
AS $$ SELECT (date_part('epoch', statement_timestamp()) * 1000)::bigint $$;

-- Not a cast to JSON, since options that are malformed must not fail an INSERT or this migration.
CREATE FUNCTION tidepool_deadline(options text) RETURNS bigint LANGUAGE sql IMMUTABLE
AS $$ SELECT substring(options FROM '"deadlineMs" *: *([1-9][0-9]{0,10}) *[,}]')::bigint $$;

UPDATE tidepool_task SET deadline_ms = tidepool_deadline(options)
WHERE options LIKE '%deadlineMs%' AND state NOT IN ('succeeded', 'cancelled');

UPDATE tidepool_task SET turn = 1 WHERE key IS NOT NULL AND state IN ('delayed', 'ready', 'claimed');

UPDATE tidepool_task waiting SET overtaken = 1 FROM tidepool_task holder
WHERE waiting.state = 'blocked' AND holder.state IN ('delayed', 'ready', 'claimed')
  AND holder.pool = waiting.pool AND holder.key = waiting.key AND holder.seq > waiting.seq;

-- While another connection holds a snapshot, as pg_dump does, finished rows keep their entries in
-- these indexes. Each is ordered so that a search can start past those.
CREATE INDEX tidepool_ready ON tidepool_task (pool, type, (-priority::bigint), coalesce(ready_at, created_at), seq)
  WHERE state = 'ready';

CREATE INDEX tidepool_blocked ON tidepool_task (pool, key, overtaken, seq) WHERE state = 'blocked';

CREATE INDEX tidepool_key_turn ON tidepool_task (pool, key, turn) WHERE key IS NOT NULL AND state <> 'blocked';

CREATE INDEX tidepool_deadline ON tidepool_task (pool, (created_at + deadline_ms))
  WHERE deadline_ms IS NOT NULL AND state IN ('blocked', 'delayed', 'ready');

-- A note says that a key may have a task to let go, from this task's seq on. Notes are ordered by
-- the transaction that wrote them, so a reader knows which ones can still appear.
ALTER TABLE tidepool_key_note
  ADD COLUMN task bigint NOT NULL DEFAULT 0,
  ADD COLUMN xid bigint NOT NULL DEFAULT pg_current_xact_id()::text::bigint,
  DROP CONSTRAINT tidepool_key_note_pkey,
  ADD PRIMARY KEY (pool, xid, seq);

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

CREATE OR REPLACE FUNCTION tidepool_place() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  -- It would fit no index, and fail the statement that makes it ready together with others.
  IF octet_length(NEW.pool || NEW.type || coalesce(NEW.key, '')) > 2000 THEN
    RAISE program_limit_exceeded USING MESSAGE = 'pool, type and key must take at most 2000 bytes together';
  END IF;
  IF NEW.key IS NOT NULL AND set_config('tidepool.keyed', 'yes', true) = 'yes' THEN
    NEW.state = 'blocked';
  ELSIF NEW.run_at > 0 THEN
    NEW.state = 'delayed';
  END IF;
  NEW.deadline_ms = coalesce(NEW.deadline_ms, tidepool_deadline(NEW.options));
  RETURN NEW;
END $$;

DROP TRIGGER tidepool_place ON tidepool_task;

CREATE TRIGGER tidepool_place BEFORE INSERT ON tidepool_task FOR EACH ROW
WHEN (NEW.key IS NOT NULL OR NEW.run_at > 0 OR NEW.options IS NOT NULL) EXECUTE FUNCTION tidepool_place();

-- These two run as their owner, so that a producer needs no right to the notes.
CREATE OR REPLACE FUNCTION tidepool_announce() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$ BEGIN
  INSERT INTO tidepool_key_note (pool, key, task) SELECT pool, key, min(seq) FROM added WHERE key IS NOT NULL GROUP BY pool, key ORDER BY 3;
  RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION tidepool_note_key() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$ BEGIN
  INSERT INTO tidepool_key_note (pool, key, task) VALUES (OLD.pool, OLD.key, OLD.seq);
  RETURN NULL;
END $$;

DROP TRIGGER tidepool_announce ON tidepool_task;

-- A transaction that has stored no key is spared the call.
CREATE TRIGGER tidepool_announce AFTER INSERT ON tidepool_task REFERENCING NEW TABLE AS added FOR EACH STATEMENT
WHEN (current_setting('tidepool.keyed', true) = 'yes') EXECUTE FUNCTION tidepool_announce();

REVOKE EXECUTE ON FUNCTION tidepool_announce, tidepool_note_key FROM PUBLIC;

-- With pg_temp last, a caller's temporary table cannot stand in for one of ours.
DO $$ DECLARE name text; BEGIN
  FOREACH name IN ARRAY ARRAY['tidepool_place', 'tidepool_announce', 'tidepool_note_key'] LOOP
    EXECUTE format('ALTER FUNCTION %I SET search_path = %s, pg_temp', name,
      (SELECT relnamespace::regnamespace FROM pg_class WHERE oid = 'tidepool_task'::regclass));
  END LOOP;
END $$;

DROP TRIGGER tidepool_pass_deleted_key ON tidepool_task;

CREATE TRIGGER tidepool_pass_deleted_key AFTER DELETE ON tidepool_task FOR EACH ROW
WHEN (OLD.key IS NOT NULL AND OLD.state IN ('blocked', 'delayed', 'ready', 'claimed')) EXECUTE FUNCTION tidepool_note_key();

-- Transactions that NOTIFY commit one at a time. So a session does that once in a tenth of a second,
-- and not while another does; a node that is woken goes on looking for longer than that. A
-- transaction that notifies could not be prepared, so where XA is possible, nodes poll instead.
CREATE FUNCTION tidepool_wake() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE tenth text = NEW.pool || ' ' || (date_part('epoch', clock_timestamp()) * 10)::bigint::text; BEGIN
  IF current_setting('tidepool.woken', true) IS DISTINCT FROM tenth THEN
    PERFORM set_config('tidepool.woken', tenth, false);
    PERFORM pg_notify('tidepool', NEW.pool)
    WHERE current_setting('max_prepared_transactions') = '0' AND pg_try_advisory_xact_lock(hashtext('tidepool wake'), hashtext(NEW.pool));
  END IF;
  RETURN NULL;
END $$;

-- Deferred, so that they fire at the commit.
CREATE CONSTRAINT TRIGGER tidepool_wake AFTER INSERT ON tidepool_task DEFERRABLE INITIALLY DEFERRED
FOR EACH ROW EXECUTE FUNCTION tidepool_wake();

CREATE CONSTRAINT TRIGGER tidepool_wake_again AFTER UPDATE OF state ON tidepool_task DEFERRABLE INITIALLY DEFERRED
FOR EACH ROW WHEN (NEW.state IN ('ready', 'blocked')) EXECUTE FUNCTION tidepool_wake();

DROP TRIGGER tidepool_notify ON tidepool_task;

-- Asks the nodes to renew their leases, which tells them of cancelled tasks and paused types.
CREATE OR REPLACE FUNCTION tidepool_notify() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  PERFORM pg_notify('tidepool', 'cancel ' || NEW.pool);
  RETURN NULL;
END $$;

CREATE TRIGGER tidepool_notify AFTER UPDATE OF cancelled ON tidepool_task FOR EACH ROW
WHEN (NEW.state = 'claimed' AND NEW.cancelled > OLD.cancelled) EXECUTE FUNCTION tidepool_notify();

CREATE TRIGGER tidepool_notify AFTER INSERT OR UPDATE OF paused ON tidepool_type FOR EACH ROW EXECUTE FUNCTION tidepool_notify();

DROP FUNCTION tidepool_promote;

-- Takes notes from the given spans, gives each of their keys that is free to its first task, and
-- returns whether there may be more. One caller at a time, so a key never gets two holders.
CREATE FUNCTION tidepool_promote(of_pool text, spans jsonb DEFAULT '[{"xid": 0, "seq": 0, "until": 9223372036854775807}]')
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
    UPDATE tidepool_task SET state = CASE WHEN run_at > tidepool_now() THEN 'delayed' ELSE 'ready' END, ready_at = tidepool_now(),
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

INSERT INTO tidepool_schema VALUES (2);


INSERT INTO tidepool_task (id, type, payload, headers) VALUES ('ready', 'note', '{"text":"é"}', '{"tenant":"7"}');
INSERT INTO tidepool_task (id, type, key) VALUES ('first', 'note', 'k'), ('second', 'note', 'k');
INSERT INTO tidepool_task (id, type, run_at, attempts, options) VALUES ('delayed', 'note', 99999999999999, 1, '{"maxAttempts":3}');
INSERT INTO tidepool_task (id, type, state, claim, lease_until, node, progress) VALUES ('claimed', 'note', 'claimed', 1, 1, 'n', '{"done":1,"total":2}');
INSERT INTO tidepool_task (id, type, state, attempts, outcome, changed_at, errors) VALUES ('dead', 'note', 'dead', 1, 'java.io.IOException: boom', 1,
  '{"error":"java.io.IOException: boom","stack":[],"causes":[],"attempt":1,"time":1,"node":"n"}
');
INSERT INTO tidepool_type (pool, type, paused) VALUES ('pool', 'paused', 1);
INSERT INTO tidepool_schedule (pool, name, timing, task, next_at, seen_at)
  VALUES ('pool', 'nightly', '{"cron":"0 3 * * *","zone":"UTC"}', '{"type":"note","payload":{}}', 99999999999999, 99999999999999);
-- Run it in one transaction. It only adds, so nodes of format 2 can go on working and starting.
ALTER TABLE tidepool_task
  ADD COLUMN unfit_since bigint,  -- since when every node that claimed it could not run it; outcome says why
  ADD COLUMN waits text,          -- JSON: why its node has not started it, while it is claimed
  ADD COLUMN doomed_at bigint;    -- when a dead task is deleted, once that has been announced

ALTER TABLE tidepool_type
  ADD COLUMN min_limit integer NOT NULL DEFAULT 0,  -- an operator's bounds; 0 for none
  ADD COLUMN max_limit integer NOT NULL DEFAULT 0,
  ADD COLUMN relearnings bigint NOT NULL DEFAULT 0;

ALTER TABLE tidepool_schedule
  ADD COLUMN skipped bigint NOT NULL DEFAULT 0,  -- firings that made no task
  ADD COLUMN skipped_at bigint,
  ADD COLUMN skip_reason text;

-- Only a new task is placed. A row that a restore brings back keeps the state that it had.
CREATE OR REPLACE FUNCTION tidepool_place() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  IF NEW.state <> 'ready' OR NEW.claim > 0 OR NEW.turn > 0 OR NEW.ready_at IS NOT NULL THEN
    RETURN NEW;
  END IF;
  -- It would fit no index, and fail the statement that makes it ready together with others.
  IF octet_length(NEW.pool || NEW.type || coalesce(NEW.key, '')) > 2000 THEN
    RAISE program_limit_exceeded USING MESSAGE = 'pool, type and key must take at most 2000 bytes together';
  END IF;
  IF NEW.key IS NOT NULL AND set_config('tidepool.keyed', 'yes', true) = 'yes' THEN
    NEW.state = 'blocked';
  ELSIF NEW.run_at > 0 THEN
    NEW.state = 'delayed';
  END IF;
  NEW.deadline_ms = coalesce(NEW.deadline_ms, tidepool_deadline(NEW.options));
  RETURN NEW;
END $$;

-- Derives from the tasks' rows what a restore or logical replication may have left out: the next
-- numbers of the sequences, and a note for each key whose tasks all wait.
CREATE FUNCTION tidepool_mend(of_pool text) RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE name text; numbers regclass; highest bigint; BEGIN
  FOREACH name IN ARRAY ARRAY['tidepool_task', 'tidepool_key_note'] LOOP
    numbers = pg_get_serial_sequence(name, 'seq');
    EXECUTE format('SELECT max(seq) FROM %I', name) INTO highest;
    IF highest > coalesce(pg_sequence_last_value(numbers), 0) THEN
      PERFORM setval(numbers, highest);
    END IF;
  END LOOP;
  INSERT INTO tidepool_key_note (pool, key)
  SELECT of_pool, key FROM (
    SELECT key FROM tidepool_task WHERE pool = of_pool AND state = 'blocked'
    EXCEPT SELECT key FROM tidepool_key_note WHERE pool = of_pool) waiting
  WHERE coalesce((SELECT state FROM tidepool_task t WHERE pool = of_pool AND t.key = waiting.key AND state <> 'blocked' AND turn > 0
    ORDER BY turn DESC LIMIT 1), 'succeeded') NOT IN ('delayed', 'ready', 'claimed');
END $$;

-- With pg_temp last, a caller's temporary table cannot stand in for one of ours.
DO $$ DECLARE name text; BEGIN
  FOREACH name IN ARRAY ARRAY['tidepool_place', 'tidepool_mend'] LOOP
    EXECUTE format('ALTER FUNCTION %I SET search_path = %s, pg_temp', name,
      (SELECT relnamespace::regnamespace FROM pg_class WHERE oid = 'tidepool_task'::regclass));
  END LOOP;
END $$;

-- A negative version is one that older nodes can still use.
INSERT INTO tidepool_schema VALUES (-3);

UPDATE tidepool_type SET min_limit = 2, max_limit = 4, relearnings = 1;
UPDATE tidepool_schedule SET skipped = 1, skipped_at = 1, skip_reason = 'no node that declares it was running';
BEGIN;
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

UPDATE tidepool_task SET tenant = 'acme' WHERE id = 'ready';
UPDATE tidepool_task SET cause = 'java.net.ConnectException: refused' WHERE id = 'dead';
INSERT INTO tidepool_node VALUES ('pool', 'note', 'n', '0badcafe', 1);
INSERT INTO tidepool_plan VALUES ('pool', 'p', 0, 'FAILED', '6', 1, 1);
COMMIT;
