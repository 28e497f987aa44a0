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
