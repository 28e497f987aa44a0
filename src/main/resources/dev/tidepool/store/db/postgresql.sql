-- PostgreSQL's own statements. In each, $1 is the pool's name.
--
-- A queue goes from empty to huge faster than its statistics do, and plans are kept. So no statement
-- leaves the planner a join: rows are found through LATERAL with a LIMIT, by ctid or by seq.

-- name: has_schema
SELECT 1 FROM to_regclass('tidepool_schema') AS found WHERE found IS NOT NULL

-- name: lock_schema
-- All locks at the start, and the producers' last. It gives up before a deadlock would cost another its transaction.
DO $$ DECLARE name text; BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('tidepool schema'));
  SET LOCAL lock_timeout = '900ms';
  FOREACH name IN ARRAY ARRAY['tidepool_schedule', 'tidepool_type', 'tidepool_task', 'tidepool_key_note'] LOOP
    IF to_regclass(name) IS NOT NULL THEN
      EXECUTE format('LOCK TABLE %I IN ACCESS EXCLUSIVE MODE', name);
    END IF;
  END LOOP;
END $$

-- name: missing_rights
SELECT action || ' on ' || name AS missing
FROM unnest(ARRAY['tidepool_task', 'tidepool_key_note', 'tidepool_type', 'tidepool_schedule', 'tidepool_node', 'tidepool_plan']) AS name,
  unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) AS action
WHERE NOT has_table_privilege(name, action)

-- name: place
SELECT relnamespace::regnamespace::text AS schema, current_database()::text AS database FROM pg_class WHERE oid = 'tidepool_task'::regclass

-- name: if_serializable
SELECT $1::text WHERE current_setting('transaction_isolation') = 'serializable'

-- name: mend
-- A note for each key whose tasks all wait, which a restore may have left out.
INSERT INTO tidepool_key_note (pool, key)
SELECT $1, key FROM (
  SELECT key FROM tidepool_task WHERE pool = $1 AND state = 'blocked'
  EXCEPT SELECT key FROM tidepool_key_note WHERE pool = $1) waiting
WHERE coalesce((SELECT state FROM tidepool_task t WHERE pool = $1 AND t.key = waiting.key AND state <> 'blocked' AND turn > 0
  ORDER BY turn DESC LIMIT 1), 'succeeded') NOT IN ('delayed', 'ready', 'claimed')

-- name: insert
INSERT INTO tidepool_task (pool, id, type, payload, options, key, priority, run_at, deadline_ms, headers)
SELECT $1, task->>0, task->>1, task->>2, task->>3, task->>4, (task->>5)::integer, coalesce(tidepool_now() + (task->>6)::bigint, 0),
  (task->>7)::bigint, task->>8
FROM jsonb_array_elements($2::text::jsonb) AS task
ON CONFLICT (pool, id) WHERE id IS NOT NULL DO NOTHING
RETURNING seq, id, type

-- name: known
SELECT known.* FROM (SELECT $1::text) AS given(of_pool), jsonb_array_elements_text($2::text::jsonb) AS wanted,
  LATERAL (SELECT seq, id, type FROM tidepool_task WHERE pool = of_pool AND id = wanted LIMIT 1) known

-- name: look
-- The first ready task in each span of $2, and in every row: the first key note in the spans of $3,
-- and the first delay that ends from $4 on.
SELECT head.*, note.xid AS note_xid, note.seq AS note_seq, pg_current_snapshot()::text AS snapshot, tidepool_now() AS now,
  (SELECT min(run_at) FROM tidepool_task WHERE pool = $1 AND state = 'delayed' AND run_at >= $4) AS run_at
FROM (SELECT) AS always
LEFT JOIN (
  SELECT note.* FROM jsonb_to_recordset($3::text::jsonb) AS span(xid bigint, seq bigint, until bigint), LATERAL (
    SELECT n.xid, n.seq FROM tidepool_key_note n WHERE pool = $1 AND (n.xid, n.seq) >= (span.xid, span.seq) AND n.xid < span.until
    ORDER BY n.xid, n.seq LIMIT 1) note
  LIMIT 1) note ON true
LEFT JOIN (
  SELECT head.* FROM jsonb_to_recordset($2::text::jsonb) AS span(type text, rank bigint, at bigint, seq bigint, until bigint), LATERAL (
    SELECT t.type, priority, coalesce(ready_at, created_at) AS at, t.seq FROM tidepool_task t
    WHERE pool = $1 AND t.type = span.type AND state = 'ready' AND -priority::bigint < span.until
      AND (-priority::bigint, coalesce(ready_at, created_at), t.seq) >= (span.rank, span.at, span.seq)
    ORDER BY -priority::bigint, coalesce(ready_at, created_at), t.seq LIMIT 1) head
  OFFSET 0) head ON true

-- name: promote
SELECT tidepool_promote($1, $2::text::jsonb)::integer AS more

-- name: end_delays
UPDATE tidepool_task SET state = 'ready', ready_at = greatest(run_at, created_at, ready_at)
WHERE ctid = ANY (ARRAY(
  SELECT ctid FROM tidepool_task WHERE pool = $1 AND state = 'delayed' AND run_at BETWEEN $2 AND tidepool_now()
  ORDER BY run_at LIMIT $3 FOR NO KEY UPDATE SKIP LOCKED))
RETURNING seq

-- name: claim
-- Up to $3 tasks from the spans of $2 that have been ready for $4, until they take $5 bytes. One over $6 bytes comes without its text.
UPDATE tidepool_task SET state = 'claimed', claim = claim + 1, started = 0, reason = NULL, waits = NULL,
  lease_until = tidepool_now() + $7, changed_at = tidepool_now(), node = $8
WHERE ctid = ANY (ARRAY(
  SELECT ctid FROM (
    SELECT ctid, sum(bytes) OVER (ROWS UNBOUNDED PRECEDING) - bytes AS bytes_before FROM (
      SELECT ready.* FROM jsonb_to_recordset($2::text::jsonb) AS span(type text, rank bigint, at bigint, seq bigint, until bigint), LATERAL (
        SELECT ctid, octet_length(payload) + coalesce(octet_length(options), 0) + coalesce(octet_length(headers), 0) AS bytes
        FROM tidepool_task t
        WHERE pool = $1 AND t.type = span.type AND state = 'ready' AND -priority::bigint < span.until
          AND (-priority::bigint, coalesce(ready_at, created_at), t.seq) >= (span.rank, span.at, span.seq)
          AND coalesce(ready_at, created_at) <= tidepool_now() - $4
        ORDER BY -priority::bigint, coalesce(ready_at, created_at), t.seq LIMIT $3 FOR NO KEY UPDATE SKIP LOCKED) ready
      LIMIT $3) picked) summed
  WHERE bytes_before < $5))
RETURNING seq, id, claim, key, priority, attempts, crashes, deadline_ms, coalesce(ready_at, created_at) AS at, changed_at - created_at AS age,
  changed_at - coalesce(ready_at, created_at) AS ready_ms, coalesce(changed_at - unfit_since, 0) AS unfit_ms,
  octet_length(payload) + coalesce(octet_length(options), 0) + coalesce(octet_length(headers), 0) AS bytes,
  CASE WHEN octet_length(payload) <= $6 THEN payload END AS payload,
  CASE WHEN octet_length(options) <= $6 THEN options END AS options,
  CASE WHEN octet_length(headers) <= $6 THEN headers END AS headers

-- name: renew
-- $2 has [claim, progress, waits, attempts, error, reason] by seq. A row that another connection has locked comes back unrenewed.
WITH given AS MATERIALIZED (SELECT $2::text::jsonb AS leases),
seqs AS MATERIALIZED (SELECT ARRAY(SELECT jsonb_object_keys(leases)::bigint FROM given) AS seqs),
renewed AS (
  UPDATE tidepool_task SET lease_until = tidepool_now() + $3, (progress, waits, attempts, outcome, reason) = (
    SELECT coalesce(lease->>1, progress), lease->>2, coalesce((lease->>3)::integer, attempts), coalesce(lease->>4, outcome), coalesce(lease->>5, reason)
    FROM (SELECT leases -> seq::text AS lease FROM given OFFSET 0) its)
  WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM tidepool_task WHERE pool = $1 AND seq = ANY ((SELECT seqs FROM seqs)::bigint[])
      AND claim = ((SELECT leases FROM given) -> seq::text ->> 0)::bigint
    FOR NO KEY UPDATE SKIP LOCKED))
  RETURNING seq)
SELECT seq, claim, cancelled, (seq IN (SELECT seq FROM renewed))::integer AS renewed
FROM tidepool_task WHERE seq = ANY ((SELECT seqs FROM seqs)::bigint[])

-- name: record
-- $2 has [claim, state, attempts, run_ms, wait_ms, retry in, outcome, reason, error, progress, cause] by seq.
WITH given AS MATERIALIZED (SELECT $2::text::jsonb AS outcomes)
UPDATE tidepool_task SET claim = claim + 1, changed_at = tidepool_now(), (state, attempts, run_ms, wait_ms, run_at, outcome, reason, errors, progress, cause, unfit_since) = (
  SELECT CASE WHEN cancelled = 1 THEN 'cancelled' ELSE task->>1 END, (task->>2)::integer, run_ms + (task->>3)::bigint,
    coalesce(wait_ms, (task->>4)::bigint), coalesce(tidepool_now() + (task->>5)::bigint, run_at), coalesce(task->>6, outcome), task->>7,
    coalesce(right(coalesce(errors, '') || (task->>8), 100000), errors), coalesce(task->>9, progress),
    CASE WHEN task->>6 IS NULL THEN cause ELSE task->>10 END,
    CASE WHEN task->>7 = 'UNFIT' THEN coalesce(unfit_since, tidepool_now()) END
  FROM (SELECT (SELECT outcomes FROM given) -> seq::text AS task OFFSET 0) its)
WHERE pool = $1 AND seq = ANY (ARRAY(SELECT jsonb_object_keys(outcomes)::bigint FROM given))
  AND claim = ((SELECT outcomes FROM given) -> seq::text ->> 0)::bigint
RETURNING seq, claim, key, state, wait_ms, run_ms

-- name: over
-- Those of the seqs in $2 that are gone or have their outcome, which is left out if it is longer than $3.
SELECT awaited::bigint AS seq, t.*, tidepool_now() AS now
FROM jsonb_array_elements_text($2::text::jsonb) AS awaited LEFT JOIN LATERAL (
  SELECT id, type, state, cancelled, attempts, run_ms, wait_ms, reason, created_at, changed_at, deadline_ms, progress,
    CASE WHEN octet_length(outcome) <= $3 THEN outcome END AS outcome, octet_length(outcome) AS bytes
  FROM tidepool_task WHERE pool = $1 AND seq = awaited::bigint LIMIT 1) t ON true
WHERE state IS NULL OR state IN ('succeeded', 'cancelled', 'dead') OR cancelled = 1
  OR CASE WHEN state = 'claimed' THEN reason IS NOT NULL ELSE created_at + deadline_ms <= tidepool_now() END

-- name: expire
-- Whether it had started is unknown at a task's first crash, so that one counts for all.
UPDATE tidepool_task SET claim = claim + 1, changed_at = tidepool_now(),
  state = CASE WHEN cancelled = 1 THEN 'cancelled' WHEN reason IS NOT NULL THEN 'dead' ELSE 'ready' END,
  crashes = CASE WHEN crashes = 0 THEN 1 ELSE crashes + started END
WHERE ctid = ANY (ARRAY(
  SELECT ctid FROM tidepool_task WHERE pool = $1 AND state = 'claimed' AND lease_until < tidepool_now() FOR NO KEY UPDATE SKIP LOCKED))
RETURNING seq

-- name: fail_overdue
UPDATE tidepool_task SET state = 'dead', reason = 'DEADLINE', cause = NULL, outcome = 'not done within deadlineMs (' || deadline_ms || ')', changed_at = created_at + deadline_ms
WHERE ctid = ANY (ARRAY(
  SELECT ctid FROM tidepool_task WHERE pool = $1 AND deadline_ms IS NOT NULL AND state IN ('blocked', 'delayed', 'ready')
    AND created_at + deadline_ms <= tidepool_now()
  ORDER BY created_at + deadline_ms LIMIT $2 FOR NO KEY UPDATE SKIP LOCKED))
RETURNING seq

-- name: prune
-- A schedule's last task stays, since its status shows that.
DELETE FROM tidepool_task WHERE ctid = ANY (ARRAY(
  SELECT ctid FROM tidepool_task WHERE pool = $1 AND state IN ('succeeded', 'cancelled') AND changed_at <= tidepool_now() - $3
    AND seq NOT IN (SELECT last_task FROM tidepool_schedule WHERE last_task IS NOT NULL)
  ORDER BY changed_at LIMIT $2 FOR UPDATE SKIP LOCKED))
RETURNING seq

-- name: announce
INSERT INTO tidepool_type (pool, type, seen_at) SELECT $1, type, tidepool_now() FROM jsonb_array_elements_text($2::text::jsonb) AS type
ON CONFLICT (pool, type) DO UPDATE SET seen_at = excluded.seen_at

-- name: holders
SELECT wanted AS key, latest.seq, latest.id FROM jsonb_array_elements_text($2::text::jsonb) AS wanted, LATERAL (
  SELECT seq, id, state FROM tidepool_task WHERE pool = $1 AND key = wanted AND state <> 'blocked' AND turn > 0 ORDER BY turn DESC LIMIT 1) latest
WHERE state IN ('delayed', 'ready', 'claimed')
