package dev.tidepool.store.claim;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.Progress;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.json.RecordJson;
import dev.tidepool.json.Weight;
import dev.tidepool.store.db.Batcher;
import dev.tidepool.store.db.Fault;
import dev.tidepool.store.db.Table;
import dev.tidepool.util.Failures;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How an attempt ended, as the values of the statement {@code record}. Made on the worker's thread.
 */
public final class Ending extends Batcher.Item {
  /** In the column {@code reason}: the task succeeded, but what it returned has no JSON form. */
  public static final String NOT_JSON = "NOT_JSON";

  /** There too: it has gone back, since this node cannot read it. */
  public static final String UNFIT = "UNFIT";

  private static final int LONGEST_RESULT = 1 << 20;

  /** The weight of the heaviest result that is not too long, a list of digits. */
  private static final long HEAVIEST_RESULT = 20L * LONGEST_RESULT;

  /** What the row keeps of a result or failure. */
  private record Kept(
      @Nullable String outcome,
      @Nullable String reason,
      @Nullable String errorLine,
      @Nullable String cause) {
    static final Kept NOTHING = new Kept(null, null);

    Kept(@Nullable String outcome, @Nullable String reason) {
      this(outcome, reason, null, null);
    }

    static Kept note(String text, String reason, Table table) {
      return new Kept(table.json(text), reason);
    }

    long bytes() {
      return 64L
          + (outcome == null ? 0 : outcome.length())
          + (errorLine == null ? 0 : errorLine.length());
    }
  }

  final Lease lease;
  final String state;
  final long endedAt = System.nanoTime();

  /** With the whole result, and so kept only for a sender that waits on this node. */
  @Nullable TaskStatus status;

  final int attempts;
  final long runMs;
  private final @Nullable Long waitMs;
  private final long retryInMs;
  private final @Nullable Progress progress;
  private Kept kept;

  private Ending(Lease lease, TaskStatus status, long retryInMs, Kept kept) {
    super(1, kept.bytes(), List.of());
    this.lease = lease;
    this.status = status;
    this.retryInMs = retryInMs;
    this.kept = kept;
    attempts = status.attempts();
    runMs = status.runMs();
    progress = status.progress();
    waitMs = attempts > 0 ? status.waitMs() : null;
    state =
        switch (status.state()) {
          case SUCCEEDED -> "succeeded";
          case CANCELLED -> "cancelled";
          case FAILED -> "dead";
          case QUEUED, RUNNING -> retryInMs > 0 ? "delayed" : "ready";
        };
  }

  static Ending of(Lease lease, TaskStatus status, long retryInMs, Table table, String node) {
    Throwable failure = status.failure();
    Kept kept = Kept.NOTHING;
    if (lease.unfit != null) {
      kept = new Kept(table.escape(lease.unfit.why()), lease.unfit.mayDie() ? UNFIT : null);
    } else if (failure != null) {
      JsonObject error =
          Failures.ofAttempt(status.attempts(), failure, status.reason() != null).put("node", node);
      kept =
          new Kept(
              table.escape(error.getString("error")),
              status.reason() == null ? null : status.reason().name(),
              status.state() == TaskStatus.State.CANCELLED ? null : table.json(error) + "\n",
              rootCause(error, table));
    } else if (status.state() == TaskStatus.State.SUCCEEDED) {
      kept = result(status.result(), table);
    }
    return new Ending(lease, status, retryInMs, kept);
  }

  /**
   * Null if the error's own text tells it. One wrapper may hide causes that call for different
   * repairs.
   */
  private static @Nullable String rootCause(JsonObject error, Table table) {
    JsonArray causes = error.getJsonArray("causes");
    String root =
        causes.isEmpty() ? "" : causes.getJsonObject(causes.size() - 1).getString("error");
    return error.getString("error").contains(root) ? null : table.escape(root);
  }

  /** Whatever is wrong with a result, the work is done, and running it again would not mend it. */
  private static Kept result(@Nullable Object result, Table table) {
    try {
      Weight weight = Weight.of(result, HEAVIEST_RESULT);
      if (weight.characters() <= LONGEST_RESULT && weight.bytes() <= HEAVIEST_RESULT) {
        String json = result == null ? "null" : table.json(result);
        if (json.length() <= LONGEST_RESULT) {
          return new Kept(json, null);
        }
      }
    } catch (OutOfMemoryError tooLarge) {
      // An object whose size could not be known before.
    } catch (Throwable notJson) {
      return Kept.note(Failures.shorten(Failures.notJson(notJson), 1_000), NOT_JSON, table);
    }
    return Kept.note(
        "the task succeeded, but its result is over 1 MiB and was not kept",
        PoolException.Reason.RESULT_GONE.name(),
        table);
  }

  /** Leaves out all that the task itself made, and returns false if that was done before. */
  boolean strip(Throwable refusal, Table table) {
    if (failure != null && Fault.of(failure) == Fault.REFUSED) {
      return false;
    }
    kept =
        state.equals("succeeded")
            ? Kept.note(
                "the task succeeded, but " + refusal.getMessage(),
                PoolException.Reason.RESULT_GONE.name(),
                table)
            : new Kept(table.escape("the task failed, and " + refusal.getMessage()), kept.reason);
    return true;
  }

  /** Without the nulls at its end, which most outcomes have. */
  JsonArray values() {
    JsonArray values =
        new JsonArray()
            .add(lease.claim)
            .add(state)
            .add(attempts)
            .add(runMs)
            .add(waitMs)
            .add(retryInMs > 0 ? retryInMs : null)
            .add(kept.outcome)
            .add(kept.reason)
            .add(kept.errorLine)
            .add(progress == null ? null : RecordJson.write(progress).encode())
            .add(kept.cause)
            .add(lease.unfit == null ? null : lease.unfit.reader());
    while (values.hasNull(values.size() - 1)) {
      values.remove(values.size() - 1);
    }
    return values;
  }
}
