-- SQLite's own statements. They take what those in postgresql.sql take, which says more of each.
-- With one writer at a time, triggers keep the keys in order and no row needs locking. No finished
-- row stays in an index either, so of a span only its type and its first priority matter.

-- name: has_schema
SELECT 1 FROM sqlite_schema WHERE name = 'tidepool_schema'

-- name: lock_schema
-- The first write takes the only lock.
SELECT 1 WHERE false

-- name: missing_rights
-- It fails if the file cannot be written.
DELETE FROM tidepool_schema WHERE version = 0

-- name: place
SELECT NULL AS schema, NULL AS database

-- name: if_serializable
-- With one writer at a time, reads conflict with nothing.
SELECT ?1 WHERE false

-- name: mend
-- The rows hold all there is to know.
SELECT ?1

-- name: insert
-- It also runs on users' connections, which lack tidepool_now().
INSERT INTO tidepool_task (pool, id, type, payload, options, key, priority, run_at, deadline_ms, headers, tenant)
SELECT ?1, value->>0, value->>1, value->>2, value->>3, value->>4, value->>5,
  coalesce(CAST(unixepoch('subsec') * 1000 AS bigint) + (value->>6), 0), value->>7, value->>8, value->>9
FROM json_each(?2) WHERE true ORDER BY key
ON CONFLICT (pool, id) WHERE id IS NOT NULL DO NOTHING
RETURNING seq, id, type

-- name: known
SELECT seq, id, type FROM tidepool_task WHERE pool = ?1 AND id IN (SELECT value FROM json_each(?2))

-- name: look
SELECT head.type, head.tenant, head.priority, coalesce(head.ready_at, head.created_at) AS at, head.seq,
  NULL AS note_xid, NULL AS snapshot, tidepool_now() AS now,
  (SELECT min(run_at) FROM tidepool_task INDEXED BY tidepool_delayed WHERE pool = ?1 AND state = 'delayed' AND run_at >= ?4) AS run_at
FROM (
  SELECT NULL AS seq
  UNION SELECT (
    SELECT seq FROM tidepool_task t INDEXED BY tidepool_ready_plain
    WHERE pool = ?1 AND t.type = value->>'type' AND state = 'ready' AND tenant IS NULL AND (unfit_since IS NULL OR instr(coalesce(refused_by, ''), value->>'reader') = 0)
    ORDER BY priority DESC, coalesce(ready_at, created_at), seq LIMIT 1) FROM json_each(?5)
  UNION SELECT (
    SELECT seq FROM tidepool_task t INDEXED BY tidepool_ready_tenant
    WHERE pool = ?1 AND t.type = value->>'type' AND state = 'ready' AND tenant IS NOT NULL AND (unfit_since IS NULL OR instr(coalesce(refused_by, ''), value->>'reader') = 0)
    ORDER BY priority DESC, tenant LIMIT 1) FROM json_each(?5)) AS found
LEFT JOIN tidepool_task head ON head.seq = found.seq

-- name: end_delays
UPDATE tidepool_task SET state = 'ready', ready_at = max(run_at, coalesce(ready_at, created_at))
WHERE seq IN (SELECT seq FROM tidepool_task INDEXED BY tidepool_delayed WHERE pool = ?1 AND state = 'delayed' AND run_at BETWEEN ?2 AND tidepool_now() ORDER BY run_at LIMIT ?3)
RETURNING seq

-- name: end_delays_fairly
WITH RECURSIVE ranks(type, priority, place) AS (
  SELECT value, 2147483648, 0 FROM json_each(?2)
  UNION ALL SELECT type, (
    SELECT max(priority) FROM tidepool_task t INDEXED BY tidepool_delayed_type
    WHERE pool = ?1 AND t.type = ranks.type AND state = 'delayed' AND t.priority < ranks.priority), place + 1
  FROM ranks WHERE place < 100 AND priority IS NOT NULL)
UPDATE tidepool_task SET state = 'ready', ready_at = max(run_at, coalesce(ready_at, created_at))
WHERE seq IN (
  SELECT due.seq FROM ranks CROSS JOIN tidepool_task due WHERE due.seq IN (
    SELECT seq FROM tidepool_task t INDEXED BY tidepool_delayed_type
    WHERE pool = ?1 AND t.type = ranks.type AND state = 'delayed' AND t.priority = ranks.priority AND run_at <= tidepool_now()
    ORDER BY run_at LIMIT ?3)
  UNION ALL SELECT due.seq FROM ranks CROSS JOIN tidepool_task due WHERE due.tenant IS NOT NULL AND due.seq IN (
    SELECT seq FROM tidepool_task t INDEXED BY tidepool_delayed_type
    WHERE pool = ?1 AND t.type = ranks.type AND state = 'delayed' AND t.priority = ranks.priority AND run_at <= tidepool_now()
    ORDER BY run_at DESC LIMIT ?3))

-- name: claim
UPDATE tidepool_task SET state = 'claimed', claim = claim + 1, started = 0, reason = NULL, waits = NULL,
  lease_until = tidepool_now() + ?7, changed_at = tidepool_now(), node = ?8
WHERE seq IN (
  SELECT seq FROM (
    SELECT seq, sum(bytes) OVER (ORDER BY place, priority DESC, at, seq ROWS UNBOUNDED PRECEDING) - bytes AS bytes_before FROM ({tasks}))
  WHERE bytes_before < ?5)
RETURNING seq, id, claim, key, tenant, priority, attempts, crashes, deadline_ms, coalesce(ready_at, created_at) AS at, changed_at - created_at AS age,
  changed_at - coalesce(ready_at, created_at) AS ready_ms, coalesce(changed_at - unfit_since, 0) AS unfit_ms,
  octet_length(payload) + coalesce(octet_length(options), 0) + coalesce(octet_length(headers), 0) AS bytes,
  CASE WHEN octet_length(payload) <= ?6 THEN CAST(payload AS text) END AS payload,
  CASE WHEN octet_length(options) <= ?6 THEN CAST(options AS text) END AS options,
  CASE WHEN octet_length(headers) <= ?6 THEN CAST(headers AS text) END AS headers

-- name: next_plain
SELECT seq, 0 AS place, priority, coalesce(ready_at, created_at) AS at,
  octet_length(payload) + coalesce(octet_length(options), 0) + coalesce(octet_length(headers), 0) AS bytes
FROM tidepool_task INDEXED BY tidepool_ready_plain
WHERE pool = ?1 AND type = ?2 ->> '$[0].type' AND state = 'ready' AND tenant IS NULL
  AND priority <= -(?2 ->> '$[0].rank') AND priority > -(?2 ->> '$[#-1].until')
  AND coalesce(ready_at, created_at) <= tidepool_now() - ?4 AND (unfit_since IS NULL OR instr(coalesce(refused_by, ''), ?9) = 0)
ORDER BY priority DESC, coalesce(ready_at, created_at), seq LIMIT ?3

-- name: next_by_tenant
WITH RECURSIVE ready AS NOT MATERIALIZED (
  SELECT seq, priority, tenant, coalesce(ready_at, created_at) AS at FROM tidepool_task INDEXED BY tidepool_ready_tenant
  WHERE pool = ?1 AND type = ?10 AND state = 'ready' AND tenant IS NOT NULL
    AND coalesce(ready_at, created_at) <= tidepool_now() - ?4 AND (unfit_since IS NULL OR instr(coalesce(refused_by, ''), ?9) = 0)
), top AS MATERIALIZED (
  SELECT priority, tenant FROM ready WHERE priority <= -?11 AND priority > -?12 ORDER BY priority DESC, tenant LIMIT 1
), walk(tenant, first, place) AS MATERIALIZED (
  SELECT coalesce(?2 ->> ('$."' || -priority || '"'), ''), NULL, 0 FROM top
  UNION ALL SELECT coalesce((SELECT tenant FROM ready WHERE priority = (SELECT priority FROM top) AND tenant > walk.tenant ORDER BY tenant LIMIT 1),
      (SELECT tenant FROM top)), CASE place WHEN 1 THEN tenant ELSE first END, place + 1
  FROM walk WHERE place < ?13 AND tenant IS NOT first
), ring AS MATERIALIZED (
  SELECT tenant, place FROM walk WHERE place > 0 AND tenant IS NOT first
)
SELECT seq, place, priority, coalesce(ready_at, created_at) AS at,
  octet_length(payload) + coalesce(octet_length(options), 0) + coalesce(octet_length(headers), 0) AS bytes
FROM ring CROSS JOIN tidepool_task
WHERE seq IN (SELECT seq FROM ready WHERE priority = (SELECT priority FROM top) AND ready.tenant = ring.tenant
  ORDER BY at, seq LIMIT (SELECT ?3 / max(1, count(*)) FROM ring))

-- name: renew
UPDATE tidepool_task SET lease_until = tidepool_now() + ?3, progress = coalesce(lease.value->>1, progress),
  changed_at = CASE WHEN waits IS NOT NULL AND lease.value->>2 IS NULL AND cancelled = 0 THEN tidepool_now() ELSE changed_at END,
  waits = lease.value->>2, attempts = coalesce(lease.value->>3, attempts), outcome = coalesce(lease.value->>4, outcome), reason = coalesce(lease.value->>5, reason)
FROM json_each(?2) AS lease WHERE pool = ?1 AND seq = CAST(lease.key AS bigint) AND claim = lease.value->>0
RETURNING seq, claim, cancelled, 1 AS renewed

-- name: record
UPDATE tidepool_task SET claim = claim + 1, changed_at = tidepool_now(),
  state = CASE WHEN cancelled = 1 THEN 'cancelled' ELSE task.value->>1 END, attempts = task.value->>2, run_ms = run_ms + (task.value->>3),
  wait_ms = coalesce(wait_ms, task.value->>4), run_at = coalesce(tidepool_now() + (task.value->>5), run_at),
  outcome = coalesce(task.value->>6, outcome), reason = task.value->>7, cause = CASE WHEN task.value->>6 IS NULL THEN cause ELSE task.value->>10 END,
  unfit_since = CASE WHEN task.value->>11 IS NOT NULL THEN coalesce(unfit_since, tidepool_now()) END,
  refused_by = substr(CASE WHEN unfit_since IS NULL THEN '' ELSE coalesce(refused_by, '') END || ' ' || (task.value->>11), -10000),
  errors = coalesce(substr(coalesce(errors, '') || (task.value->>8), -100000), errors), progress = coalesce(task.value->>9, progress)
FROM json_each(?2) AS task WHERE pool = ?1 AND seq = CAST(task.key AS bigint) AND claim = task.value->>0
RETURNING seq, claim, tidepool_task.key, state, wait_ms, run_ms

-- name: over
SELECT awaited.value AS seq, t.id, t.type, state, cancelled, attempts, run_ms, wait_ms, reason, created_at, changed_at, run_at, deadline_ms, progress,
  CASE WHEN octet_length(outcome) <= ?3 THEN outcome END AS outcome, octet_length(outcome) AS bytes, tidepool_now() AS now
FROM json_each(?2) AS awaited LEFT JOIN tidepool_task t ON pool = ?1 AND t.seq = awaited.value
WHERE state IS NULL OR state IN ('succeeded', 'cancelled', 'dead') OR cancelled = 1
  OR CASE WHEN state = 'claimed' THEN reason IS NOT NULL ELSE created_at + deadline_ms <= tidepool_now() END

-- name: expire
UPDATE tidepool_task SET claim = claim + 1, changed_at = tidepool_now(), unfit_since = NULL,
  state = CASE WHEN cancelled = 1 THEN 'cancelled' WHEN reason IS NOT NULL THEN 'dead' ELSE 'ready' END,
  crashes = CASE WHEN crashes = 0 THEN 1 ELSE crashes + started END
WHERE pool = ?1 AND state = 'claimed' AND lease_until < tidepool_now()
RETURNING seq

-- name: fail_overdue
UPDATE tidepool_task SET state = 'dead', reason = 'DEADLINE', cause = NULL, outcome = 'not done within deadlineMs (' || deadline_ms || ')', changed_at = created_at + deadline_ms
WHERE seq IN (
  SELECT seq FROM tidepool_task WHERE pool = ?1 AND deadline_ms IS NOT NULL AND state IN ('blocked', 'delayed', 'ready')
    AND created_at + deadline_ms <= tidepool_now()
  ORDER BY created_at + deadline_ms LIMIT ?2)
RETURNING seq

-- name: prune
-- A schedule's last task stays, since its status shows that.
DELETE FROM tidepool_task WHERE seq IN (
  SELECT seq FROM tidepool_task WHERE pool = ?1 AND state IN ('succeeded', 'cancelled') AND changed_at <= tidepool_now() - ?3
    AND seq NOT IN (SELECT last_task FROM tidepool_schedule WHERE last_task IS NOT NULL)
  ORDER BY changed_at LIMIT ?2)
RETURNING seq

-- name: holders
SELECT key, seq, id FROM tidepool_task
WHERE pool = ?1 AND key IN (SELECT value FROM json_each(?2)) AND state IN ('delayed', 'ready', 'claimed')

-- name: lock_schedule
SELECT ?1, ?2 WHERE false
