-- The statements that both databases take. In each, $1 is the pool's name. SQLite is sent ? for $.
-- A task is named by $2, its id, or by $3, its seq. "state || ''" keeps a planner on the primary key.
-- {tasks} stands for a condition from Selection.java, and {rows of $2} for a table whose column "value" has the elements of that JSON array.

-- name: status
-- A claimed task that its node has not started reads as ready, as it does in a list.
SELECT seq, id, type, CASE WHEN waits IS NOT NULL AND state = 'claimed' AND cancelled = 0 AND reason IS NULL THEN 'ready' ELSE state END AS state,
  cancelled, attempts, run_ms, wait_ms, outcome, reason, created_at, changed_at, run_at, deadline_ms, progress, tidepool_now() AS now
FROM tidepool_task WHERE pool = $1 AND seq = coalesce($3, (SELECT seq FROM tidepool_task WHERE pool = $1 AND id = $2))

-- name: cancelled_ids
-- Those of the ids in $2 that a new task may take.
SELECT value->>0 AS id FROM {rows of $2}
WHERE 1 = (SELECT CASE WHEN state = 'cancelled' THEN 1 ELSE cancelled END FROM tidepool_task t WHERE pool = $1 AND t.id = value->>0)

-- name: dead
SELECT seq, id, type, state, cancelled, attempts, run_ms, wait_ms, outcome, reason, created_at, changed_at, deadline_ms, progress, tidepool_now() AS now
FROM tidepool_task WHERE pool = $1 AND state = 'dead' AND seq < coalesce($3, (SELECT seq FROM tidepool_task WHERE pool = $1 AND id = $2))
ORDER BY seq DESC LIMIT 100

-- name: list
-- Here and in the next two, a claimed task that its node has not started reads as ready.
SELECT seq, id, type, CASE WHEN waits IS NOT NULL AND state = 'claimed' AND cancelled = 0 AND reason IS NULL THEN 'ready' ELSE state END AS state,
  CASE WHEN state = 'claimed' THEN waits END AS waits, unfit_since, cancelled, attempts, run_ms, wait_ms, reason, created_at, changed_at, deadline_ms, progress, tidepool_now() AS now,
  CASE WHEN state <> 'succeeded' OR reason IS NOT NULL THEN substr(outcome, 1, 1200) END AS outcome, key, node, run_at, crashes
FROM tidepool_task WHERE pool = $1 AND {tasks} ORDER BY seq DESC LIMIT $2

-- name: show
-- Texts of over $2 bytes are left out.
SELECT seq, id, type, CASE WHEN waits IS NOT NULL AND state = 'claimed' AND cancelled = 0 AND reason IS NULL THEN 'ready' ELSE state END AS state,
  CASE WHEN state = 'claimed' THEN waits END AS waits, unfit_since, cancelled, attempts, run_ms, wait_ms, reason, created_at, changed_at, deadline_ms, progress, tidepool_now() AS now,
  outcome, key, tenant, node, run_at, priority, crashes, errors, octet_length(payload) AS bytes,
  CASE WHEN octet_length(payload) <= $2 THEN CAST(payload AS text) END AS payload,
  CASE WHEN octet_length(options) <= $2 THEN CAST(options AS text) END AS options,
  CASE WHEN octet_length(headers) <= $2 THEN CAST(headers AS text) END AS headers
FROM tidepool_task WHERE pool = $1 AND {tasks}

-- name: count_matches
SELECT CASE WHEN waits IS NOT NULL AND state = 'claimed' AND cancelled = 0 AND reason IS NULL THEN 'ready' ELSE state END AS state,
  cancelled, CASE WHEN reason IS NULL THEN 0 ELSE 1 END AS has_reason, count(*) AS tasks
FROM tidepool_task WHERE pool = $1 AND {tasks} GROUP BY 1, 2, 3

-- name: errors
-- What $2 matches becomes a *.
SELECT type, error, md5(error) AS digest, tasks FROM (
  SELECT type, regexp_replace(error, $2, '*', 'g') AS error, sum(tasks) AS tasks FROM (
    SELECT type, coalesce(outcome, '') || coalesce('; caused by ' || cause, '') AS error, count(*) AS tasks
    FROM tidepool_task WHERE pool = $1 AND state = 'dead' AND {tasks} GROUP BY 1, 2) same
  GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT $3 OFFSET $4) alike
ORDER BY tasks DESC, type, error

-- name: cancel
-- A claimed task stays so, with its key, until its node has stopped it. Till then, this gives a running one its attempt and its wait,
-- and keeps in run_at when the attempt began.
UPDATE tidepool_task SET cancelled = 1, changed_at = tidepool_now(), state = CASE WHEN state = 'claimed' THEN state ELSE 'cancelled' END,
  run_at = CASE WHEN state = 'claimed' AND waits IS NULL THEN changed_at ELSE 0 END,
  reason = CASE WHEN state = 'dead' THEN 'DISCARDED' ELSE reason END,
  attempts = CASE WHEN state = 'claimed' AND waits IS NULL AND reason IS NULL THEN attempts + 1 ELSE attempts END,
  wait_ms = coalesce(wait_ms, CASE WHEN state = 'claimed' AND waits IS NULL AND changed_at >= created_at THEN changed_at - created_at END)
WHERE pool = $1 AND {tasks} AND cancelled = 0 AND state || '' NOT IN ('succeeded', 'cancelled')
RETURNING seq

-- name: revive
UPDATE tidepool_task SET state = CASE WHEN key IS NULL THEN 'ready' ELSE 'blocked' END,
  attempts = 0, crashes = 0, created_at = tidepool_now(), ready_at = NULL, wait_ms = NULL, outcome = NULL, cause = NULL, reason = NULL, progress = NULL,
  unfit_since = NULL, doomed_at = NULL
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
SELECT type, 'due' AS kind, count(*) AS tasks, tidepool_now() - min(coalesce(ready_at, created_at)) AS wait_ms, count(unfit_since) AS unfit
FROM tidepool_task WHERE pool = $1 AND state = 'ready' GROUP BY type
UNION ALL SELECT type, 'due', count(*), tidepool_now() - min(CASE WHEN run_at > created_at THEN run_at ELSE created_at END), count(unfit_since)
FROM tidepool_task WHERE pool = $1 AND state = 'delayed' AND run_at <= tidepool_now() GROUP BY type
UNION ALL SELECT type, 'not due', count(*), 0, count(unfit_since) FROM tidepool_task WHERE pool = $1 AND state = 'delayed' AND run_at > tidepool_now() GROUP BY type
UNION ALL SELECT type, 'not due', count(*), 0, 0 FROM tidepool_task WHERE pool = $1 AND state = 'blocked' GROUP BY type
UNION ALL SELECT type, 'claimed', count(*), 0, 0 FROM tidepool_task WHERE pool = $1 AND state = 'claimed' GROUP BY type
UNION ALL SELECT type, 'dead', count(*), 0, 0 FROM tidepool_task WHERE pool = $1 AND state = 'dead' GROUP BY type
ORDER BY 3 DESC LIMIT 10000

-- name: types
SELECT type, paused, min_limit, max_limit, relearnings, tidepool_now() - seen_at AS silent_ms,
  (SELECT count(*) FROM tidepool_node n WHERE n.pool = $1 AND n.type = t.type AND alive_until > tidepool_now()) AS nodes
FROM tidepool_type t WHERE pool = $1

-- name: announce
-- $2 begins each of its arrays with a type that this node runs.
INSERT INTO tidepool_type (pool, type, seen_at, listed_at) SELECT CAST($1 AS text), value->>0, tidepool_now(), tidepool_now() FROM {rows of $2} WHERE true
ON CONFLICT (pool, type) DO UPDATE SET seen_at = excluded.seen_at, listed_at = excluded.listed_at,
  unlisted_at = CASE WHEN tidepool_type.seen_at = tidepool_type.listed_at THEN tidepool_type.unlisted_at ELSE tidepool_type.seen_at END

-- name: withdraw_node
UPDATE tidepool_node SET alive_until = tidepool_now() WHERE pool = $1 AND node = $2 AND alive_until > tidepool_now()

-- name: announce_node
-- $3 has [type, reader] for each type that the node $2 runs.
INSERT INTO tidepool_node (pool, type, node, reader, alive_until)
SELECT CAST($1 AS text), value->>0, CAST($2 AS text), value->>1, tidepool_now() + $4 FROM {rows of $3} WHERE true
ON CONFLICT (pool, type, node) DO UPDATE SET reader = excluded.reader, alive_until = excluded.alive_until

-- name: bury_unfit
-- Those that have been unfit for $2, and that every node of their type which was alive in that time has refused.
-- A node of an older format leaves no mark, and counts as alive for a minute after it was seen.
UPDATE tidepool_task SET state = 'dead', reason = 'INVALID', outcome = $3 || outcome, changed_at = tidepool_now()
WHERE state || '' = 'ready' AND seq IN (
  SELECT seq FROM tidepool_task t WHERE pool = $1 AND {tasks} AND unfit_since <= tidepool_now() - $2
    AND (SELECT min(CASE WHEN refused_by LIKE '%' || reader || '%' THEN 1 ELSE 0 END) FROM tidepool_node n
      WHERE n.pool = $1 AND n.type = t.type AND alive_until > tidepool_now() - $2) = 1
    AND (SELECT CASE WHEN seen_at = listed_at THEN unlisted_at ELSE seen_at END FROM tidepool_type its
      WHERE its.pool = $1 AND its.type = t.type) < tidepool_now() - $2 - 60000
  LIMIT $4)
RETURNING seq, id, outcome

-- name: override
-- $3 is the action, and $4 and $5 are the bounds of LIMIT. Setting paused notifies the nodes.
INSERT INTO tidepool_type (pool, type, paused, min_limit, max_limit, relearnings)
VALUES ($1, $2, CASE $3 WHEN 'PAUSE' THEN 1 ELSE 0 END, $4, $5, CASE $3 WHEN 'RELEARN' THEN 1 ELSE 0 END)
ON CONFLICT (pool, type) DO UPDATE SET paused = CASE WHEN $3 IN ('PAUSE', 'RESUME') THEN excluded.paused ELSE tidepool_type.paused END,
  min_limit = CASE $3 WHEN 'LIMIT' THEN excluded.min_limit ELSE tidepool_type.min_limit END,
  max_limit = CASE $3 WHEN 'LIMIT' THEN excluded.max_limit ELSE tidepool_type.max_limit END,
  relearnings = tidepool_type.relearnings + excluded.relearnings

-- name: forget_types
DELETE FROM tidepool_type WHERE pool = $1 AND paused + min_limit + max_limit = 0 AND seen_at < tidepool_now() - $2

-- name: now
SELECT tidepool_now() AS now, CAST($1 AS text) AS pool

-- name: declare
INSERT INTO tidepool_schedule (pool, name, timing, task, next_at, seen_at) VALUES ($1, $2, $3, $4, $5, tidepool_now())
ON CONFLICT (pool, name) DO UPDATE SET timing = excluded.timing, task = excluded.task, seen_at = excluded.seen_at,
  next_at = CASE WHEN tidepool_schedule.timing = excluded.timing THEN tidepool_schedule.next_at ELSE excluded.next_at END

-- name: schedules
SELECT name, timing, task, next_at, last_at, seen_at, skipped, skipped_at, skip_reason, last_task, tidepool_now() AS now,
  (SELECT id FROM tidepool_task WHERE seq = last_task) AS id, (SELECT state FROM tidepool_task WHERE seq = last_task) AS state,
  (SELECT cancelled FROM tidepool_task WHERE seq = last_task) AS cancelled, (SELECT reason FROM tidepool_task WHERE seq = last_task) AS reason,
  (SELECT unfit_since FROM tidepool_task WHERE seq = last_task) AS unfit_since
FROM tidepool_schedule WHERE pool = $1 AND {tasks} ORDER BY name

-- name: touch_schedule
-- "IS TRUE" keeps a planner from making a join of it.
UPDATE tidepool_schedule SET seen_at = tidepool_now() WHERE pool = $1 AND (name IN (SELECT value->>0 FROM {rows of $2})) IS TRUE

-- name: fire
-- $2 has [name, due at, next at, missed, why missed, why skipped] for each firing, and then the values of insert.
-- It fires if it is still due then, and its last task has ended, or waits and is of a type that it no longer has.
INSERT INTO tidepool_task (pool, id, type, payload, options, key, priority, run_at, deadline_ms, headers, tenant)
SELECT CAST($1 AS text), value->>6, value->>7, value->>8, value->>9, value->>10, CAST(value->>11 AS integer),
  coalesce(tidepool_now() + CAST(value->>12 AS bigint), 0), CAST(value->>13 AS bigint), value->>14, value->>15
FROM {rows of $2}
WHERE CAST(value->>1 AS bigint) = (
  SELECT next_at FROM tidepool_schedule s WHERE s.pool = $1 AND name = value->>0 AND 0 = coalesce((
    SELECT CASE WHEN state = 'claimed' OR (t.type = value->>7 AND state IN ('blocked', 'delayed', 'ready')) THEN 1 END
    FROM tidepool_task t WHERE seq = last_task), 0))
ON CONFLICT DO NOTHING

-- name: advance
-- After fire, with the same $2. Each row exists, so this only updates, and needs no join for that.
INSERT INTO tidepool_schedule (pool, name, timing, task, next_at, seen_at, last_task, skipped, skip_reason)
SELECT CAST($1 AS text), name, '', '', next_at, tidepool_now(), made,
  missed + CASE WHEN made IS NULL AND next_at <> due_at THEN 1 ELSE 0 END,
  CASE WHEN made IS NULL AND next_at <> due_at THEN why_skipped WHEN missed > 0 THEN why_missed END
FROM (
  SELECT value->>0 AS name, CAST(value->>1 AS bigint) AS due_at, CAST(value->>2 AS bigint) AS next_at, CAST(value->>3 AS bigint) AS missed,
    value->>4 AS why_missed, value->>5 AS why_skipped, (SELECT seq FROM tidepool_task t WHERE pool = $1 AND t.id = value->>6) AS made
  FROM {rows of $2}) firing
WHERE due_at = (SELECT next_at FROM tidepool_schedule s WHERE s.pool = $1 AND s.name = firing.name)
ON CONFLICT (pool, name) DO UPDATE SET next_at = excluded.next_at,
  seen_at = CASE WHEN excluded.next_at = tidepool_schedule.next_at THEN tidepool_schedule.seen_at ELSE excluded.seen_at END,
  last_task = coalesce(excluded.last_task, tidepool_schedule.last_task),
  last_at = coalesce((SELECT created_at FROM tidepool_task WHERE seq = excluded.last_task), tidepool_schedule.last_at),
  skipped = tidepool_schedule.skipped + excluded.skipped,
  skipped_at = CASE WHEN excluded.skipped > 0 THEN excluded.seen_at ELSE tidepool_schedule.skipped_at END,
  skip_reason = coalesce(excluded.skip_reason, tidepool_schedule.skip_reason)
RETURNING name, skipped, skip_reason, (SELECT id FROM tidepool_task WHERE seq = last_task) AS id

-- name: doom
-- Marks up to $2 tasks that have been dead for $3, to be deleted in $4.
UPDATE tidepool_task SET doomed_at = tidepool_now() + $4 WHERE state || '' = 'dead' AND seq IN (
  SELECT seq FROM tidepool_task WHERE pool = $1 AND state = 'dead' AND doomed_at IS NULL AND changed_at <= tidepool_now() - $3 LIMIT $2)
RETURNING doomed_at

-- name: prune_dead
DELETE FROM tidepool_task WHERE state || '' = 'dead' AND seq IN (
  SELECT seq FROM tidepool_task WHERE pool = $1 AND state = 'dead' AND doomed_at <= tidepool_now() AND changed_at <= tidepool_now() - $3
    AND seq NOT IN (SELECT last_task FROM tidepool_schedule WHERE last_task IS NOT NULL) LIMIT $2)
RETURNING seq

-- name: forget_schedules
DELETE FROM tidepool_schedule WHERE pool = $1 AND seen_at < tidepool_now() - $2

-- name: version
-- A negative version is one that older nodes can still use.
SELECT coalesce(max(abs(version)), 0) AS version, coalesce(max(version), 0) AS needed FROM tidepool_schema

-- name: forget_nodes
-- On PostgreSQL, its trigger also mends the sequences.
DELETE FROM tidepool_node WHERE pool = $1 AND alive_until < tidepool_now() - $2

-- name: plan
-- Keeps which tasks a bulk action has counted, as the plan $2 with parts of $3.
INSERT INTO tidepool_plan (pool, plan, part, state, seqs, newest, made_at)
SELECT CAST($1 AS text), CAST($2 AS text), part, shown, string_agg(CAST(seq AS text), ','), max(created_at), tidepool_now() FROM (
  SELECT seq, created_at, (row_number() OVER (ORDER BY seq) - 1) / $3 AS part,
    CASE WHEN state = 'dead' THEN 'FAILED' WHEN state = 'claimed' AND waits IS NULL THEN 'RUNNING' ELSE 'QUEUED' END AS shown
  FROM tidepool_task WHERE pool = $1 AND {tasks}) counted
GROUP BY part, shown
RETURNING state, 1 + length(seqs) - length(replace(seqs, ',', '')) AS tasks

-- name: part
SELECT state, seqs, newest FROM tidepool_plan WHERE pool = $1 AND plan = $2 AND part = $3 ORDER BY state

-- name: forget_plans
DELETE FROM tidepool_plan WHERE pool = $1 AND made_at < tidepool_now() - $2
