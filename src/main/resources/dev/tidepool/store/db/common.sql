-- The statements that both databases take. In each, $1 is the pool's name. SQLite is sent ? for $.
-- A task is named by $2, its id, or by $3, its seq. "state || ''" keeps a planner on the primary key.

-- name: status
SELECT seq, id, type, state, cancelled, attempts, run_ms, wait_ms, outcome, reason, created_at, changed_at, deadline_ms, tidepool_now() AS now
FROM tidepool_task WHERE pool = $1 AND seq = coalesce($3, (SELECT seq FROM tidepool_task WHERE pool = $1 AND id = $2))

-- name: dead
SELECT seq, id, type, state, cancelled, attempts, run_ms, wait_ms, outcome, reason, created_at, changed_at, deadline_ms, tidepool_now() AS now
FROM tidepool_task WHERE pool = $1 AND state = 'dead' AND seq < coalesce($3, (SELECT seq FROM tidepool_task WHERE pool = $1 AND id = $2))
ORDER BY seq DESC LIMIT 100

-- name: cancel
-- A claimed task stays so, with its key, until its node has stopped it.
UPDATE tidepool_task SET cancelled = 1, changed_at = tidepool_now(), state = CASE WHEN state = 'claimed' THEN state ELSE 'cancelled' END
WHERE pool = $1 AND seq = coalesce($3, (SELECT seq FROM tidepool_task WHERE pool = $1 AND id = $2))
  AND cancelled = 0 AND state || '' NOT IN ('succeeded', 'cancelled')
RETURNING seq

-- name: revive
UPDATE tidepool_task SET state = CASE WHEN key IS NULL THEN 'ready' ELSE 'blocked' END,
  attempts = 0, crashes = 0, created_at = tidepool_now(), ready_at = NULL, wait_ms = NULL, outcome = NULL, reason = NULL, progress = NULL
WHERE pool = $1 AND seq = coalesce($3, (SELECT seq FROM tidepool_task WHERE pool = $1 AND id = $2)) AND state || '' = 'dead'
RETURNING seq

-- name: mark_started
UPDATE tidepool_task SET started = 1 WHERE pool = $1 AND seq = $2 AND claim = $3 RETURNING seq

-- name: count
SELECT (SELECT count(*) FROM tidepool_task WHERE pool = $1 AND state = 'ready')
  + (SELECT count(*) FROM tidepool_task WHERE pool = $1 AND state = 'delayed')
  + (SELECT count(*) FROM tidepool_task WHERE pool = $1 AND state = 'blocked') AS waiting,
  (SELECT count(*) FROM tidepool_task WHERE pool = $1 AND state = 'claimed') AS claimed,
  (SELECT count(*) FROM tidepool_task WHERE pool = $1 AND state = 'dead') AS dead

-- name: version
SELECT coalesce(max(version), 0) AS version FROM tidepool_schema
