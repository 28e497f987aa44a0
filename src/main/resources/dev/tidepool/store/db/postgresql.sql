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
INSERT INTO tidepool_task (pool, id, type, payload, options, key, priority, run_at, deadline_ms, headers, tenant, id_was_new)
SELECT $1, task->>0, task->>1, task->>2, task->>3, task->>4, (task->>5)::integer, coalesce(tidepool_now() + (task->>6)::bigint, 0),
  (task->>7)::bigint, task->>8, task->>9, (task->>10)::boolean
FROM jsonb_array_elements($2::text::jsonb) AS task
ON CONFLICT (pool, id) WHERE id IS NOT NULL DO NOTHING
RETURNING seq, id, type

-- name: known
SELECT known.* FROM (SELECT $1::text) AS given(of_pool), jsonb_array_elements_text($2::text::jsonb) AS wanted,
  LATERAL (SELECT seq, id, type FROM tidepool_task WHERE pool = of_pool AND id = wanted LIMIT 1) known

-- name: look
-- The first ready task in each span of $2, and the first with a tenant of each type in $5. In every row: the first key note in the spans of $3,
-- and the first delay that ends from $4 on.
SELECT head.*, note.xid AS note_xid, note.seq AS note_seq, pg_current_snapshot()::text AS snapshot, tidepool_now() AS now,
  (SELECT run_at FROM tidepool_task WHERE pool = $1 AND state = 'delayed' AND run_at >= $4 ORDER BY run_at LIMIT 1) AS run_at
FROM (SELECT) AS always
LEFT JOIN (
  SELECT note.* FROM jsonb_to_recordset($3::text::jsonb) AS span(xid bigint, seq bigint, until bigint), LATERAL (
    SELECT n.xid, n.seq FROM tidepool_key_note n WHERE pool = $1 AND (n.xid, n.seq) >= (span.xid, span.seq) AND n.xid < span.until
    ORDER BY n.xid, n.seq LIMIT 1) note
  LIMIT 1) note ON true
LEFT JOIN (
  SELECT head.* FROM jsonb_to_recordset($2::text::jsonb) AS span(type text, reader text, rank bigint, at bigint, seq bigint, until bigint), LATERAL (
    SELECT t.type, tenant, priority, coalesce(ready_at, created_at) AS at, t.seq FROM tidepool_task t
    WHERE pool = $1 AND t.type COLLATE "C" = span.type AND state = 'ready' AND tenant IS NULL AND -priority::bigint < span.until
      AND (-priority::bigint, coalesce(ready_at, created_at), t.seq) >= (span.rank, span.at, span.seq)
      AND (unfit_since IS NULL OR strpos(coalesce(refused_by, ''), reader) = 0)
    ORDER BY -priority::bigint, coalesce(ready_at, created_at), t.seq LIMIT 1) head
  UNION ALL SELECT head.* FROM jsonb_to_recordset($5::text::jsonb) AS wanted(type text, reader text), LATERAL (
    SELECT t.type, tenant, priority, coalesce(ready_at, created_at) AS at, t.seq FROM tidepool_task t
    WHERE pool = $1 AND t.type COLLATE "C" = wanted.type AND state = 'ready' AND tenant IS NOT NULL
      AND (unfit_since IS NULL OR strpos(coalesce(refused_by, ''), reader) = 0)
    ORDER BY -priority::bigint, tenant LIMIT 1) head
  OFFSET 0) head ON true

-- name: promote
SELECT tidepool_promote($1, $2::text::jsonb, $3)::integer AS more

-- name: end_delays
UPDATE tidepool_task SET state = 'ready', ready_at = greatest(run_at, created_at, ready_at)
WHERE ctid = ANY (ARRAY(
  SELECT ctid FROM tidepool_task WHERE pool = $1 AND state = 'delayed' AND run_at BETWEEN $2 AND tidepool_now()
  ORDER BY run_at LIMIT $3 FOR NO KEY UPDATE SKIP LOCKED))
RETURNING seq

-- name: end_delays_fairly
-- For when many are due: the first $3 at each priority of each type in $2, and those of the last $3 that have a tenant.
WITH RECURSIVE ranks(type, rank, place) AS (
  SELECT value, -2147483648::bigint, 0 FROM jsonb_array_elements_text($2::text::jsonb)
  UNION ALL SELECT ranks.type, next.rank, place + 1 FROM ranks, LATERAL (
    SELECT -priority::bigint AS rank FROM tidepool_task t
    WHERE pool = $1 AND t.type COLLATE "C" = ranks.type AND state = 'delayed' AND -priority::bigint > ranks.rank ORDER BY 1 LIMIT 1) next
  WHERE place < 100)
UPDATE tidepool_task SET state = 'ready', ready_at = greatest(run_at, created_at, ready_at)
WHERE ctid = ANY (ARRAY(
  SELECT due.ctid FROM ranks, LATERAL (
    SELECT ctid, tenant FROM tidepool_task t
    WHERE pool = $1 AND t.type COLLATE "C" = ranks.type AND state = 'delayed' AND -priority::bigint = ranks.rank AND run_at <= tidepool_now()
    ORDER BY run_at LIMIT $3 FOR NO KEY UPDATE SKIP LOCKED) due
  UNION ALL SELECT due.ctid FROM ranks, LATERAL (
    SELECT ctid, tenant FROM tidepool_task t
    WHERE pool = $1 AND t.type COLLATE "C" = ranks.type AND state = 'delayed' AND -priority::bigint = ranks.rank AND run_at <= tidepool_now()
    ORDER BY run_at DESC LIMIT $3 FOR NO KEY UPDATE SKIP LOCKED) due
  WHERE tenant IS NOT NULL))

-- name: claim
-- Up to $3 tasks that have been ready for $4 and that the reader $9 has not refused, until they take $5 bytes. One over $6 bytes comes without its text.
UPDATE tidepool_task SET state = 'claimed', claim = claim + 1, started = 0, reason = NULL, waits = NULL,
  lease_until = tidepool_now() + $7, changed_at = tidepool_now(), node = $8
WHERE ctid = ANY (ARRAY(
  SELECT ctid FROM (
    SELECT ctid, sum(bytes) OVER (ROWS UNBOUNDED PRECEDING) - bytes AS bytes_before FROM (
      {tasks}
      LIMIT $3) picked) summed
  WHERE bytes_before < $5))
RETURNING seq, id, claim, key, tenant, priority, attempts, crashes, deadline_ms, coalesce(ready_at, created_at) AS at, changed_at - created_at AS age,
  changed_at - coalesce(ready_at, created_at) AS ready_ms, coalesce(changed_at - unfit_since, 0) AS unfit_ms,
  octet_length(payload) + coalesce(octet_length(options), 0) + coalesce(octet_length(headers), 0) AS bytes,
  CASE WHEN octet_length(payload) <= $6 THEN payload END AS payload,
  CASE WHEN octet_length(options) <= $6 THEN options END AS options,
  CASE WHEN octet_length(headers) <= $6 THEN headers END AS headers

-- name: next_plain
-- For claim: the tasks without a tenant in the spans of $2.
SELECT ready.* FROM jsonb_to_recordset($2::text::jsonb) AS span(type text, rank bigint, at bigint, seq bigint, until bigint), LATERAL (
  SELECT ctid, octet_length(payload) + coalesce(octet_length(options), 0) + coalesce(octet_length(headers), 0) AS bytes
  FROM tidepool_task t
  WHERE pool = $1 AND t.type COLLATE "C" = span.type AND state = 'ready' AND tenant IS NULL AND -priority::bigint < span.until
    AND (-priority::bigint, coalesce(ready_at, created_at), t.seq) >= (span.rank, span.at, span.seq)
    AND coalesce(ready_at, created_at) <= tidepool_now() - $4 AND (unfit_since IS NULL OR strpos(coalesce(refused_by, ''), $9) = 0)
  ORDER BY -priority::bigint, coalesce(ready_at, created_at), t.seq LIMIT $3 FOR NO KEY UPDATE SKIP LOCKED) ready

-- name: next_by_tenant
-- For claim: equally many tasks of up to $13 tenants of the type $10, at the first rank from $11 and before $12.
-- The tenants form a ring in the order of their names, and $2 says for each rank which was served last.
-- Each step passes over locked rows, or one of those would stop the ring.
WITH RECURSIVE top AS MATERIALIZED (
  SELECT -priority::bigint AS rank, tenant FROM tidepool_task
  WHERE pool = $1 AND type COLLATE "C" = $10 AND state = 'ready' AND -priority::bigint >= $11 AND -priority::bigint < $12 AND tenant IS NOT NULL
    AND coalesce(ready_at, created_at) <= tidepool_now() - $4 AND (unfit_since IS NULL OR strpos(coalesce(refused_by, ''), $9) = 0)
  ORDER BY 1, 2 LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED
), ring(tenant, first, place) AS (
  SELECT coalesce($2::text::jsonb ->> rank::text, '') COLLATE "C", NULL::text COLLATE "C", 0::bigint FROM top
  UNION ALL SELECT next.tenant, coalesce(first, next.tenant), place + 1 FROM ring, LATERAL (
    SELECT coalesce((
      SELECT t.tenant FROM tidepool_task t
      WHERE pool = $1 AND type COLLATE "C" = $10 AND state = 'ready' AND -priority::bigint = (SELECT rank FROM top) AND t.tenant > ring.tenant
        AND coalesce(ready_at, created_at) <= tidepool_now() - $4 AND (unfit_since IS NULL OR strpos(coalesce(refused_by, ''), $9) = 0)
      ORDER BY 1 LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED), (SELECT tenant FROM top)) AS tenant OFFSET 0) next
  WHERE place < $13 AND next.tenant IS DISTINCT FROM first
)
SELECT its.* FROM ring, LATERAL (
  SELECT ctid, octet_length(payload) + coalesce(octet_length(options), 0) + coalesce(octet_length(headers), 0) AS bytes
  FROM tidepool_task t
  WHERE pool = $1 AND type COLLATE "C" = $10 AND state = 'ready' AND -priority::bigint = (SELECT rank FROM top) AND t.tenant = ring.tenant
    AND coalesce(ready_at, created_at) <= tidepool_now() - $4 AND (unfit_since IS NULL OR strpos(coalesce(refused_by, ''), $9) = 0)
  ORDER BY coalesce(ready_at, created_at), seq LIMIT (SELECT $3 / max(place) FROM ring WHERE place > 0) FOR NO KEY UPDATE SKIP LOCKED) its
WHERE place > 0

-- name: renew
-- $2 has [claim, progress, waits, attempts, error, reason] by seq. A row that another connection has locked comes back unrenewed.
-- An attempt counts from changed_at, which moves on when a task that waited has started.
WITH given AS MATERIALIZED (SELECT $2::text::jsonb AS leases),
seqs AS MATERIALIZED (SELECT ARRAY(SELECT jsonb_object_keys(leases)::bigint FROM given) AS seqs),
renewed AS (
  UPDATE tidepool_task SET lease_until = tidepool_now() + $3, (progress, waits, changed_at, attempts, outcome, reason) = (
    SELECT coalesce(lease->>1, progress), lease->>2,
      CASE WHEN waits IS NOT NULL AND lease->>2 IS NULL AND cancelled = 0 THEN tidepool_now() ELSE changed_at END,
      coalesce((lease->>3)::integer, attempts), coalesce(lease->>4, outcome), coalesce(lease->>5, reason)
    FROM (SELECT leases -> seq::text AS lease FROM given OFFSET 0) its)
  WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM tidepool_task WHERE pool = $1 AND seq = ANY ((SELECT seqs FROM seqs)::bigint[])
      AND claim = ((SELECT leases FROM given) -> seq::text ->> 0)::bigint
    FOR NO KEY UPDATE SKIP LOCKED))
  RETURNING seq)
SELECT seq, claim, cancelled, (seq IN (SELECT seq FROM renewed))::integer AS renewed
FROM tidepool_task WHERE seq = ANY ((SELECT seqs FROM seqs)::bigint[])

-- name: record
-- $2 has [claim, state, attempts, run_ms, wait_ms, retry in, outcome, reason, error, progress, cause, reader if it is unfit] by seq.
WITH given AS MATERIALIZED (SELECT $2::text::jsonb AS outcomes)
UPDATE tidepool_task SET claim = claim + 1, changed_at = tidepool_now(), (state, attempts, run_ms, wait_ms, run_at, outcome, reason, errors, progress, cause, unfit_since, refused_by) = (
  SELECT CASE WHEN cancelled = 1 THEN 'cancelled' ELSE task->>1 END, (task->>2)::integer, run_ms + (task->>3)::bigint,
    coalesce(wait_ms, (task->>4)::bigint), coalesce(tidepool_now() + (task->>5)::bigint, run_at), coalesce(task->>6, outcome), task->>7,
    coalesce(right(coalesce(errors, '') || (task->>8), 100000), errors), coalesce(task->>9, progress),
    CASE WHEN task->>6 IS NULL THEN cause ELSE task->>10 END,
    CASE WHEN task->>11 IS NOT NULL THEN coalesce(unfit_since, tidepool_now()) END,
    right(CASE WHEN unfit_since IS NULL THEN '' ELSE coalesce(refused_by, '') END || ' ' || (task->>11), 10000)
  FROM (SELECT (SELECT outcomes FROM given) -> seq::text AS task OFFSET 0) its)
WHERE pool = $1 AND seq = ANY (ARRAY(SELECT jsonb_object_keys(outcomes)::bigint FROM given))
  AND claim = ((SELECT outcomes FROM given) -> seq::text ->> 0)::bigint
RETURNING seq, claim, key, state, wait_ms, run_ms

-- name: over
-- Those of the seqs in $2 that are gone or have their outcome, which is left out if it is longer than $3.
SELECT awaited::bigint AS seq, t.*, tidepool_now() AS now
FROM jsonb_array_elements_text($2::text::jsonb) AS awaited LEFT JOIN LATERAL (
  SELECT id, type, state, cancelled, attempts, run_ms, wait_ms, reason, created_at, changed_at, run_at, deadline_ms, progress,
    CASE WHEN octet_length(outcome) <= $3 THEN outcome END AS outcome, octet_length(outcome) AS bytes
  FROM tidepool_task WHERE pool = $1 AND seq = awaited::bigint LIMIT 1) t ON true
WHERE state IS NULL OR state IN ('succeeded', 'cancelled', 'dead') OR cancelled = 1
  OR CASE WHEN state = 'claimed' THEN reason IS NOT NULL ELSE created_at + deadline_ms <= tidepool_now() END

-- name: expire
-- Whether it had started is unknown at a task's first crash, so that one counts for all.
UPDATE tidepool_task SET claim = claim + 1, changed_at = tidepool_now(), unfit_since = NULL,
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

-- name: holders
SELECT wanted AS key, latest.seq, latest.id FROM jsonb_array_elements_text($2::text::jsonb) AS wanted, LATERAL (
  SELECT seq, id, state FROM tidepool_task WHERE pool = $1 AND key = wanted AND state <> 'blocked' AND turn > 0 ORDER BY turn DESC LIMIT 1) latest
WHERE state IN ('delayed', 'ready', 'claimed')

-- name: lock_schedule
-- Those named in $2, in one order for all nodes. It gives no row.
SELECT 1 WHERE 0 > (SELECT count(*) FROM (
  SELECT FROM tidepool_schedule WHERE pool = $1 AND name = ANY (ARRAY(SELECT value->>0 FROM jsonb_array_elements($2::text::jsonb)))
  ORDER BY name FOR NO KEY UPDATE) locked)
