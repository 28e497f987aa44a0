package dev.tidepool.store;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.internal.Failures;
import io.vertx.core.Future;
import io.vertx.core.json.DecodeException;
import io.vertx.core.json.Json;
import io.vertx.sqlclient.Row;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Looks up, cancels and revives single tasks, whichever node has them. */
record Records(Table table) {
  private static final String SELECT =
      "SELECT seq, id, type, state, cancelled, attempts, run_ms, outcome, reason,"
          + " CASE WHEN state IN ('succeeded', 'cancelled', 'dead') THEN changed_at ELSE NOW END - created_at AS age FROM tidepool_task WHERE ";
  private static final String DEAD =
      SELECT + "pool = $1 AND state = 'dead' AND seq < $2 ORDER BY seq DESC LIMIT 100";

  /** A claimed task stays so, with its key, until its node has stopped it. */
  private static final String CANCEL =
      """
      UPDATE tidepool_task SET cancelled = 1, changed_at = NOW, state = CASE WHEN state = 'claimed' THEN state ELSE 'cancelled' END
      WHERE THE_TASK AND cancelled = 0 AND state NOT IN ('succeeded', 'cancelled') RETURNING seq""";

  private static final String REVIVE =
      """
      UPDATE tidepool_task SET state = CASE WHEN key IS NULL THEN 'ready' ELSE 'blocked' END,
        attempts = 0, crashes = 0, created_at = NOW, outcome = NULL, reason = NULL
      WHERE THE_TASK AND state || '' = 'dead' RETURNING seq""";

  Future<Optional<TaskStatus>> status(String id) {
    return table
        .runFor(id, SELECT + "THE_TASK")
        .map(rows -> rows.stream().findAny().map(Records::toStatus));
  }

  Future<List<TaskStatus>> dead(@Nullable String before) {
    Future<Long> below =
        before == null
            ? Future.succeededFuture(Long.MAX_VALUE)
            : table
                .runFor(before, "SELECT seq FROM tidepool_task WHERE THE_TASK")
                .map(rows -> rows.isEmpty() ? 0 : rows.get(0).getLong("seq"));
    return below
        .compose(seq -> table.run(DEAD, seq))
        .map(rows -> rows.stream().map(Records::toStatus).toList());
  }

  Future<Boolean> cancel(String id) {
    return table.runFor(id, CANCEL).map(rows -> !rows.isEmpty());
  }

  Future<Boolean> revive(String id) {
    return table.runFor(id, REVIVE).map(rows -> !rows.isEmpty());
  }

  private static TaskStatus toStatus(Row row) {
    TaskStatus.State state =
        switch (row.getInteger("cancelled") == 1 ? "cancelled" : row.getString("state")) {
          case "succeeded" -> TaskStatus.State.SUCCEEDED;
          case "cancelled" -> TaskStatus.State.CANCELLED;
          case "dead" -> TaskStatus.State.FAILED;
          case "claimed" -> TaskStatus.State.RUNNING;
          default -> TaskStatus.State.QUEUED;
        };
    String outcome = row.getString("outcome");
    PoolException.Reason reason =
        state == TaskStatus.State.CANCELLED
            ? PoolException.Reason.CANCELLED
            : row.getString("reason") == null
                ? null
                : PoolException.Reason.valueOf(row.getString("reason"));
    Throwable failure =
        reason != null
            ? new PoolException(
                reason, state == TaskStatus.State.CANCELLED ? "the task was cancelled" : outcome)
            : state == TaskStatus.State.FAILED ? Failures.fromText(outcome, null) : null;
    long runMs = row.getLong("run_ms");
    return new TaskStatus(
        Table.idOf(row),
        row.getString("type"),
        state,
        row.getInteger("attempts"),
        Math.max(0, row.getLong("age") - runMs),
        runMs,
        state == TaskStatus.State.SUCCEEDED ? decode(outcome) : null,
        failure,
        reason);
  }

  /** The parser has limits that the encoder lacks; past them, the text is the result. */
  private static Object decode(String json) {
    try {
      return Json.decodeValue(json);
    } catch (DecodeException pastLimits) {
      return json;
    }
  }
}
