-- The statements that both databases take. In each, $1 is the pool's name. SQLite is sent ? for $.
-- A task is named by $2, its id, or by $3, its seq. "state || ''" keeps a planner on the primary key.
-- {tasks} stands for a condition from Selection.java.

-- name: status
SELECT seq, id, type, state, cancelled, attempts, run_ms, wait_ms, outcome, reason, created_at, changed_at, deadline_ms, progress, tidepool_now() AS now
FROM tidepool_task WHERE pool = $1 AND seq = coalesce($3, (SELECT seq FROM tidepool_task WHERE pool = $1 AND id = $2))

-- name: dead
SELECT seq, id, type, state, cancelled, attempts, run_ms, wait_ms, outcome, reason, created_at, changed_at, deadline_ms, progress, tidepool_now() AS now
FROM tidepool_task WHERE pool = $1 AND state = 'dead' AND seq < coalesce($3, (SELECT seq FROM tidepool_task WHERE pool = $1 AND id = $2))
ORDER BY seq DESC LIMIT 100

-- name: list
SELECT seq, id, type, state, cancelled, attempts, run_ms, wait_ms, reason, created_at, changed_at, deadline_ms, progress, tidepool_now() AS now,
  CASE WHEN state <> 'succeeded' OR reason IS NOT NULL THEN substr(outcome, 1, 1200) END AS outcome, key, node, run_at
FROM tidepool_task WHERE pool = $1 AND {tasks} ORDER BY seq DESC LIMIT $2

-- name: show
-- Texts of over $2 bytes are left out.
SELECT seq, id, type, state, cancelled, attempts, run_ms, wait_ms, reason, created_at, changed_at, deadline_ms, progress, tidepool_now() AS now,
  outcome, key, node, run_at, priority, crashes, errors, octet_length(payload) AS bytes,
  CASE WHEN octet_length(payload) <= $2 THEN CAST(payload AS text) END AS payload,
  CASE WHEN octet_length(options) <= $2 THEN CAST(options AS text) END AS options,
  CASE WHEN octet_length(headers) <= $2 THEN CAST(headers AS text) END AS headers
FROM tidepool_task WHERE pool = $1 AND {tasks}

-- name: count_matches
SELECT state, cancelled, CASE WHEN reason IS NULL THEN 0 ELSE 1 END AS has_reason, count(*) AS tasks, max(seq) AS last
FROM tidepool_task WHERE pool = $1 AND {tasks} GROUP BY 1, 2, 3

-- name: errors
-- What $2 matches becomes a *.
SELECT type, regexp_replace(error, $2, '*', 'g') AS error, sum(tasks) AS tasks FROM (
  SELECT type, substr(coalesce(outcome, ''), 1, 200) AS error, count(*) AS tasks FROM tidepool_task WHERE pool = $1 AND state = 'dead' AND {tasks} GROUP BY 1, 2) alike
GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 100

-- name: batch
SELECT seq FROM tidepool_task WHERE pool = $1 AND {tasks} ORDER BY seq LIMIT $2

-- name: cancel
-- A claimed task stays so, with its key, until its node has stopped it.
UPDATE tidepool_task SET cancelled = 1, changed_at = tidepool_now(), state = CASE WHEN state = 'claimed' THEN state ELSE 'cancelled' END
WHERE pool = $1 AND {tasks} AND cancelled = 0 AND state || '' NOT IN ('succeeded', 'cancelled')
RETURNING seq

-- name: revive
UPDATE tidepool_task SET state = CASE WHEN key IS NULL THEN 'ready' ELSE 'blocked' END,
  attempts = 0, crashes = 0, created_at = tidepool_now(), ready_at = NULL, wait_ms = NULL, outcome = NULL, reason = NULL, progress = NULL
WHERE pool = $1 AND {tasks} AND state || '' = 'dead'
RETURNING seq

-- name: run_now
UPDATE tidepool_task SET run_at = 0, ready_at = tidepool_now(), state = CASE WHEN state = 'delayed' THEN 'ready' ELSE state END
WHERE pool = $1 AND {tasks} AND state || '' IN ('delayed', 'blocked')
RETURNING seq

-- name: mark_started
UPDATE tidepool_task SET started = 1 WHERE pool = $1 AND seq = $2 AND claim = $3 RETURNING seq

-- name: backlog
-- One part for each index. A delay that has ended counts as due, whether or not a node has noticed.
SELECT type, 'due' AS kind, count(*) AS tasks, tidepool_now() - min(coalesce(ready_at, created_at)) AS wait_ms
FROM tidepool_task WHERE pool = $1 AND state = 'ready' GROUP BY type
UNION ALL SELECT type, 'due', count(*), tidepool_now() - min(CASE WHEN run_at > created_at THEN run_at ELSE created_at END)
FROM tidepool_task WHERE pool = $1 AND state = 'delayed' AND run_at <= tidepool_now() GROUP BY type
UNION ALL SELECT type, 'not due', count(*), 0 FROM tidepool_task WHERE pool = $1 AND state = 'delayed' AND run_at > tidepool_now() GROUP BY type
UNION ALL SELECT type, 'not due', count(*), 0 FROM tidepool_task WHERE pool = $1 AND state = 'blocked' GROUP BY type
UNION ALL SELECT type, 'claimed', count(*), 0 FROM tidepool_task WHERE pool = $1 AND state = 'claimed' GROUP BY type
UNION ALL SELECT type, 'dead', count(*), 0 FROM tidepool_task WHERE pool = $1 AND state = 'dead' GROUP BY type
ORDER BY 3 DESC LIMIT 10000

-- name: types
SELECT type, paused, tidepool_now() - seen_at AS silent_ms FROM tidepool_type WHERE pool = $1

-- name: pause
INSERT INTO tidepool_type (pool, type, paused) VALUES ($1, $2, $3) ON CONFLICT (pool, type) DO UPDATE SET paused = excluded.paused

-- name: forget_types
DELETE FROM tidepool_type WHERE pool = $1 AND paused = 0 AND seen_at < tidepool_now() - $2

-- name: now
SELECT tidepool_now() AS now, CAST($1 AS text) AS pool

-- name: declare
INSERT INTO tidepool_schedule (pool, name, timing, task, next_at, seen_at) VALUES ($1, $2, $3, $4, $5, tidepool_now())
ON CONFLICT (pool, name) DO UPDATE SET timing = excluded.timing, task = excluded.task, seen_at = excluded.seen_at,
  next_at = CASE WHEN tidepool_schedule.timing = excluded.timing THEN tidepool_schedule.next_at ELSE excluded.next_at END

-- name: schedules
SELECT name, timing, task, next_at, last_at, seen_at, tidepool_now() AS now,
  (SELECT id FROM tidepool_task WHERE seq = last_task) AS id, (SELECT state FROM tidepool_task WHERE seq = last_task) AS state,
  (SELECT cancelled FROM tidepool_task WHERE seq = last_task) AS cancelled, (SELECT reason FROM tidepool_task WHERE seq = last_task) AS reason
FROM tidepool_schedule WHERE pool = $1 ORDER BY name

-- name: touch_schedule
UPDATE tidepool_schedule SET seen_at = tidepool_now() WHERE pool = $1 AND name = $2

-- name: lock_schedule
UPDATE tidepool_schedule SET task = task WHERE pool = $1 AND name = $2

-- name: fire
-- If it is still due at $3, and its last task has ended. From $4 on, the values are those of insert.
INSERT INTO tidepool_task (pool, id, type, payload, options, key, priority, run_at, deadline_ms, headers)
SELECT pool, $4, $5, $6, $7, $8, $9, coalesce(tidepool_now() + $10, 0), $11, $12 FROM tidepool_schedule
WHERE pool = $1 AND name = $2 AND next_at = $3
  AND coalesce((SELECT state FROM tidepool_task WHERE seq = last_task), 'succeeded') IN ('succeeded', 'cancelled', 'dead')
ON CONFLICT DO NOTHING
RETURNING seq, id

-- name: advance
UPDATE tidepool_schedule SET next_at = $4, seen_at = CASE WHEN $4 = next_at THEN seen_at ELSE tidepool_now() END,
  last_task = coalesce((SELECT seq FROM tidepool_task WHERE pool = $1 AND id = $5), last_task),
  last_at = coalesce((SELECT created_at FROM tidepool_task WHERE pool = $1 AND id = $5), last_at)
WHERE pool = $1 AND name = $2 AND next_at = $3

-- name: forget_schedules
DELETE FROM tidepool_schedule WHERE pool = $1 AND seen_at < tidepool_now() - $2

-- name: version
SELECT coalesce(max(version), 0) AS version FROM tidepool_schema
