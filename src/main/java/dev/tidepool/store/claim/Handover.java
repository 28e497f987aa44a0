package dev.tidepool.store.claim;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.core.JobSpec;
import dev.tidepool.core.Outcomes;
import dev.tidepool.pool.Pool;
import dev.tidepool.store.db.Reports;
import dev.tidepool.store.db.Row;
import dev.tidepool.store.write.Encoder;
import dev.tidepool.util.Check;
import dev.tidepool.util.Failures;
import dev.tidepool.util.PoolEvent;
import dev.tidepool.verticle.Task;
import io.vertx.core.json.DecodeException;
import io.vertx.core.json.JsonObject;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Gives claimed rows to the pool as tasks. One that no node could run is dead. One that only this
 * node cannot read or hold is unfit, and goes back to its place at no cost in attempts. This node
 * then passes over it. Owned by the pool's context.
 */
record Handover(Pool pool, Leases leases, Recorder recorder, Types known) {

  /** A crash may be any task's fault or none's, so even one with a single attempt survives two. */
  private static final int LEAST_CRASHES = 3;

  /** The most bytes of a row that this node reads. */
  static long largestText(PoolOptions options) {
    return Encoder.largestPayload(options) + 65_536;
  }

  static long ageMs(Row row) {
    return Math.max(0, Math.min(Check.MAX_MS, row.number("age")));
  }

  /** Returns false if the pool had no room. */
  boolean offer(String type, TypeClaims claims, Row row, Lease lease) {
    leases.add(lease);
    if (row.number("bytes") > largestText(pool.options)) {
      return leave(
          type,
          row,
          lease,
          false,
          "it takes "
              + row.number("bytes")
              + " bytes, over half of queueBytes ("
              + pool.options.getQueueBytes()
              + ")");
    }
    ClaimedTask task;
    try {
      JsonObject payload = new JsonObject(row.text("payload"));
      JobSpec spec =
          JobSpec.of(
              claims.lane,
              read(type, row, lease, ageMs(row)),
              pool.weigh(payload),
              claims.prefetch);
      pool.types.check(type, payload);
      task =
          new ClaimedTask(spec, new Task.Call(claims.handler, payload), row, lease, claims, this);
    } catch (PoolException over) {
      return bury(type, row, lease, over);
    } catch (DecodeException malformed) {
      // The parser's message may quote the payload.
      return bury(
          type,
          row,
          lease,
          new PoolException(
              PoolException.Reason.INVALID,
              "the stored payload or options are malformed: not a JSON object"));
    } catch (RuntimeException unreadable) {
      // Another release may have other records, or know other options.
      return leave(type, row, lease, true, String.valueOf(unreadable.getMessage()));
    }
    claims.waiting.add(lease);
    if (pool.scheduler.submit(task) == null) {
      lease.task = task;
      return true;
    }
    claims.waiting.remove(lease);
    recorder.add(lease, unrun(lease, type, row, null), 0);
    return false;
  }

  private boolean bury(String type, Row row, Lease lease, PoolException why) {
    Reports.failure(pool, "task " + lease.id + " is dead: " + why.getMessage());
    recorder.add(lease, unrun(lease, type, row, why), 0);
    return true;
  }

  private boolean leave(String type, Row row, Lease lease, boolean mayDie, String why) {
    lease.unfit =
        new Lease.Unfit(
            Failures.shorten("node " + pool.node + " cannot run it: " + why, 1_000),
            known.reader(type),
            mayDie);
    if (row.number("unfit_ms") == 0) {
      Reports.tell(
          pool,
          PoolEvent.Kind.UNFIT,
          "a task is left for another node: " + why,
          Map.of("id", lease.id, "type", type));
    }
    recorder.add(lease, unrun(lease, type, row, null), 0);
    return true;
  }

  /** Without a failure, it goes back to the store. */
  private static TaskStatus unrun(Lease lease, String type, Row row, @Nullable PoolException why) {
    TaskStatus.State state = why == null ? TaskStatus.State.QUEUED : TaskStatus.State.FAILED;
    return new TaskStatus(
        lease.id,
        type,
        state,
        lease.attempts,
        ageMs(row),
        0,
        null,
        why,
        why == null ? null : why.reason());
  }

  /** Throws if the task must not run. */
  private TaskOptions read(String type, Row row, Lease lease, long ageMs) {
    TaskOptions options = options(type, row).setId(lease.id);
    long crashes = row.number("crashes");
    if (crashes
        >= Math.max(LEAST_CRASHES, Objects.requireNonNullElse(options.getMaxAttempts(), 1))) {
      throw new PoolException(
          PoolException.Reason.CRASHED, "its node died " + crashes + " times while it ran");
    } else if (crashes >= LEAST_CRASHES - 1) {
      // One at a time, so that the next crash is blamed on the right task.
      options.setKey("tasks that were running in a crash");
    } else if (row.has("key")) {
      options.setKey(row.text("key"));
    }
    Long deadlineMs = options.getDeadlineMs();
    if (deadlineMs != null && deadlineMs <= ageMs) {
      throw new PoolException(PoolException.Reason.DEADLINE, Outcomes.missedDeadline(deadlineMs));
    }
    return options;
  }

  private TaskOptions options(String type, Row row) {
    TaskOptions own =
        row.has("options")
            ? new TaskOptions(new JsonObject(row.text("options")))
            : new TaskOptions();
    if (row.has("deadline_ms")) {
      own.setDeadlineMs(row.number("deadline_ms"));
    }
    if (row.has("tenant") && !row.text("tenant").isEmpty()) {
      own.setTenant(row.text("tenant"));
    }
    if (row.has("headers")) {
      own =
          own.withDefaults(
              new TaskOptions(JsonObject.of("headers", new JsonObject(row.text("headers")))));
    }
    JsonObject all = pool.types.withDefaults(own.setType(type)).toJson();
    // Order is the row's: a default key would hold in this node only, and clog it.
    return new TaskOptions(
        all.putNull("key").putNull("delayMs").put("priority", row.number("priority")));
  }
}
