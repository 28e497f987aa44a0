package dev.tidepool.store.claim;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.core.JobSpec;
import dev.tidepool.core.Outcomes;
import dev.tidepool.json.ExactJson;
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
import java.util.ArrayList;
import java.util.List;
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

  /** So many take the scheduler's lock for some tens of microseconds. */
  private static final int TASKS_PER_STEP = 128;

  /** The most bytes of a row that this node reads. */
  static long largestText(PoolOptions options) {
    return Encoder.largestPayload(options) + 65_536;
  }

  static long ageMs(Row row) {
    return Math.max(0, Math.min(Check.MAX_MS, row.number("age")));
  }

  /** Returns false if the pool had no room for some. Each row has its lease at the same index. */
  boolean offer(TypeClaims claims, List<Row> rows, List<Lease> held) {
    boolean allFit = true;
    for (int from = 0; from < rows.size(); from += TASKS_PER_STEP) {
      List<ClaimedTask> tasks = new ArrayList<>();
      for (int i = from; i < Math.min(rows.size(), from + TASKS_PER_STEP); i++) {
        prepare(claims, rows.get(i), held.get(i), tasks);
      }
      for (ClaimedTask refused : pool.scheduler.submitAll(tasks)) {
        Lease lease = refused.lease;
        lease.task = null;
        claims.waiting.remove(lease);
        recordUnrun(lease, claims.type, refused.storedForMs(), null);
        allFit = false;
      }
    }
    return allFit;
  }

  /** Adds the row's task to the list, or else records why it cannot run here. */
  private void prepare(TypeClaims claims, Row row, Lease lease, List<ClaimedTask> tasks) {
    String type = claims.type;
    if (row.number("bytes") > largestText(pool.options)) {
      leave(
          type,
          row,
          lease,
          false,
          "it takes "
              + row.number("bytes")
              + " bytes, over half of queueBytes ("
              + pool.options.getQueueBytes()
              + ")");
      return;
    }
    try {
      JsonObject payload = ExactJson.object(row.text("payload"));
      JobSpec spec =
          JobSpec.of(claims.lane, read(type, row), pool.weigh(payload), claims.prefetch)
              .asStored(lease.id, key(row), (int) row.number("priority"));
      pool.types.check(type, payload);
      lease.task =
          new ClaimedTask(spec, new Task.Call(claims.handler, payload), row, lease, claims, this);
      claims.waiting.add(lease);
      tasks.add(lease.task);
    } catch (PoolException over) {
      bury(type, row, lease, over);
    } catch (DecodeException malformed) {
      // The parser's message may quote the payload.
      bury(
          type,
          row,
          lease,
          new PoolException(
              PoolException.Reason.INVALID,
              "the stored payload or options are malformed: not a JSON object"));
    } catch (RuntimeException unreadable) {
      // Another release may have other records, or know other options.
      leave(type, row, lease, true, String.valueOf(unreadable.getMessage()));
    }
  }

  private void bury(String type, Row row, Lease lease, PoolException why) {
    Reports.failure(pool, "task " + lease.id + " is dead: " + why.getMessage());
    recordUnrun(lease, type, ageMs(row), why);
  }

  private void leave(String type, Row row, Lease lease, boolean mayDie, String why) {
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
    recordUnrun(lease, type, ageMs(row), null);
  }

  /** Without a failure, it goes back to the store. */
  private void recordUnrun(Lease lease, String type, long ageMs, @Nullable PoolException why) {
    recorder.add(lease, Outcomes.unrun(lease.id, type, lease.attempts, ageMs, why), 0);
  }

  /** Throws if the task must not run. */
  private TaskOptions read(String type, Row row) {
    TaskOptions options = options(type, row);
    long crashes = row.number("crashes");
    if (crashes
        >= Math.max(LEAST_CRASHES, Objects.requireNonNullElse(options.getMaxAttempts(), 1))) {
      throw new PoolException(
          PoolException.Reason.CRASHED, "its node died " + crashes + " times while it ran");
    }
    Long deadlineMs = options.getDeadlineMs();
    if (deadlineMs != null && deadlineMs <= ageMs(row)) {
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
    return pool.types.withDefaults(type, own);
  }

  /** After two crashes, tasks run one at a time, so that the next is blamed on the right one. */
  private static @Nullable String key(Row row) {
    return row.number("crashes") >= LEAST_CRASHES - 1
        ? "tasks that were running in a crash"
        : row.textOrNull("key");
  }
}
