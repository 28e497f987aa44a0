package dev.tidepool.store.query;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.Progress;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.core.Outcomes;
import dev.tidepool.json.ExactJson;
import dev.tidepool.json.RecordJson;
import dev.tidepool.store.claim.Ending;
import dev.tidepool.store.db.Fault;
import dev.tidepool.store.db.Ids;
import dev.tidepool.store.db.Role;
import dev.tidepool.store.db.Row;
import dev.tidepool.store.db.Sql;
import dev.tidepool.store.db.Statement;
import dev.tidepool.store.db.Table;
import dev.tidepool.store.db.Text;
import io.vertx.core.Future;
import io.vertx.core.json.DecodeException;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Looks up, cancels and revives single tasks, whichever node has them. */
public record Records(Table table) {
  /** The reason that the statement {@code cancel} gives a dead task. */
  private static final String DISCARDED = "DISCARDED";

  public Future<Optional<TaskStatus>> status(String id) {
    return runFor(id, Sql.STATUS).map(rows -> rows.stream().findAny().map(Records::toStatus));
  }

  public Future<List<TaskStatus>> dead(@Nullable String before) {
    return (before == null
            ? table.run(Role.LOOKUPS, Sql.DEAD, null, Long.MAX_VALUE)
            : runFor(before, Sql.DEAD))
        .map(rows -> rows.stream().map(Records::toStatus).toList());
  }

  public Future<Boolean> cancel(String id) {
    return change(id, new Selection(table, Sql.CANCEL));
  }

  /**
   * A task that reads as past its deadline is made dead first, so that it can be retried at once.
   */
  public Future<Boolean> revive(String id) {
    return table
        .insist(Role.LOOKUPS, table.statement(Sql.FAIL_OVERDUE, 100L))
        .compose(failed -> change(id, new Selection(table, Sql.REVIVE)));
  }

  Future<Boolean> change(String id, Selection change) {
    return runFor(id, change.withId(id).statement()).map(rows -> !rows.isEmpty());
  }

  private Future<List<Row>> runFor(String id, Sql sql) {
    return runFor(id, table.statement(sql, id, Ids.seq(id)));
  }

  /** An id that the database could not hold is one that it does not have. */
  Future<List<Row>> runFor(String id, Statement statement) {
    return !Text.isStorable(id)
        ? Future.succeededFuture(List.of())
        : table
            .insist(Role.LOOKUPS, statement)
            .recover(
                failure ->
                    Fault.of(failure) == Fault.REFUSED && !table.escape(id).equals(id)
                        ? Future.succeededFuture(List.of())
                        : Future.failedFuture(failure));
  }

  static TaskStatus toStatus(Row row) {
    return toStatus(row, Ids.of(row));
  }

  static TaskStatus toStatus(Row row, String id) {
    String reason = row.textOrNull("reason");
    String outcome = row.textOrNull("outcome");
    long createdAt = row.number("created_at");
    long now = row.number("now");
    long changedAt = Objects.requireNonNullElse(row.numberOrNull("changed_at"), now);
    TaskStatus.State state = stateOf(row, reason != null);
    Long deadlineMs = row.numberOrNull("deadline_ms");
    if (state == TaskStatus.State.QUEUED && deadlineMs != null && createdAt + deadlineMs <= now) {
      // The row will say so within seconds, and the task can no longer start.
      state = TaskStatus.State.FAILED;
      reason = PoolException.Reason.DEADLINE.name();
      outcome = Outcomes.missedDeadline(deadlineMs);
      changedAt = createdAt + deadlineMs;
    }
    PoolException.Reason why = null;
    Throwable failure = null;
    if (state == TaskStatus.State.CANCELLED) {
      why = PoolException.Reason.CANCELLED;
      failure =
          new PoolException(
              why,
              DISCARDED.equals(reason)
                  ? "the task was discarded after it had failed: " + outcome
                  : "the task was cancelled");
    } else if (state == TaskStatus.State.FAILED
        || (state == TaskStatus.State.SUCCEEDED && reason != null)) {
      why =
          reason == null || reason.equals(Ending.NOT_JSON) || reason.equals(Ending.UNFIT)
              ? null
              : PoolException.Reason.valueOf(reason);
      failure =
          Outcomes.fromText(
              String.valueOf(state == TaskStatus.State.FAILED ? outcome : decode(outcome)), why);
    }
    long runMs = row.number("run_ms");
    long waitMs = (state == TaskStatus.State.QUEUED ? now : changedAt) - createdAt - runMs;
    Long firstWait = row.numberOrNull("wait_ms");
    return new TaskStatus(
        id,
        row.text("type"),
        state,
        (int) row.number("attempts") + (state == TaskStatus.State.RUNNING ? 1 : 0),
        Math.max(0, Objects.requireNonNullElse(firstWait, waitMs)),
        runMs + runningMs(row),
        state == TaskStatus.State.SUCCEEDED && failure == null ? decode(outcome) : null,
        failure,
        why,
        decode(row.textOrNull("progress")) instanceof JsonObject progress
            ? RecordJson.read(progress, Progress.class)
            : null);
  }

  /** How long the present attempt has run, or 0 if there is none. */
  static long runningMs(Row row) {
    if (!row.text("state").equals("claimed")) {
      return 0;
    }
    // A cancel moves the start to run_at, which is 0 if the task had not started.
    Long startedAt = row.numberOrNull(row.number("cancelled") == 1 ? "run_at" : "changed_at");
    return startedAt == null || startedAt == 0 ? 0 : Math.max(0, row.number("now") - startedAt);
  }

  public static TaskStatus.State stateOf(Row row, boolean hasReason) {
    return switch (row.number("cancelled") == 1 ? "cancelled" : row.text("state")) {
      case "succeeded" -> TaskStatus.State.SUCCEEDED;
      case "cancelled" -> TaskStatus.State.CANCELLED;
      case "dead" -> TaskStatus.State.FAILED;
      // With a reason, it has timed out and is held only until its body returns.
      case "claimed" -> hasReason ? TaskStatus.State.FAILED : TaskStatus.State.RUNNING;
      default -> TaskStatus.State.QUEUED;
    };
  }

  /** The parser has limits that the encoder lacks; past them, the text is the value. */
  static @Nullable Object decode(@Nullable String json) {
    try {
      return json == null ? null : ExactJson.value(json);
    } catch (DecodeException pastLimits) {
      return json;
    }
  }
}
