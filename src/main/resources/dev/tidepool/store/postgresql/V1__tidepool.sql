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
