package dev.tidepool.store;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.internal.Check;
import dev.tidepool.internal.PoolService;
import dev.tidepool.internal.StoreFeed;
import dev.tidepool.store.db.Row;
import io.vertx.core.json.DecodeException;
import io.vertx.core.json.JsonObject;
import java.util.Objects;

/**
 * Gives claimed rows to the pool as tasks, or ends those that must not run. Owned by the pool's
 * context.
 */
record Handover(PoolService service, Leases leases, Recorder recorder) {
  /** A crash may be any task's fault or none's, so even one with a single attempt survives two. */
  private static final int LEAST_CRASHES = 3;

  /** The most bytes of a row that this node reads. */
  static long largestText(PoolOptions options) {
    return Encoder.largestPayload(options) + 65_536;
  }

  /** Returns false if the pool had no room. */
  boolean offer(String type, TypeClaims claims, Row row, Lease lease) {
    leases.add(lease);
    long ageMs = Math.max(0, Math.min(Check.MAX_MS, row.number("age")));
    StoreFeed.Stored task;
    try {
      task = read(type, row, lease, ageMs);
    } catch (RuntimeException unfit) {
      // A parser's message may quote the payload.
      PoolException why =
          unfit instanceof PoolException known
              ? known
              : new PoolException(
                  PoolException.Reason.INVALID,
                  "the stored payload or options are malformed: "
                      + (unfit instanceof DecodeException
                          ? "not a JSON object"
                          : unfit.getMessage()));
      Reports.failure(service, "task " + lease.id + " is dead: " + why.getMessage());
      recorder.add(
          lease,
          new TaskStatus(
              lease.id,
              type,
              TaskStatus.State.FAILED,
              lease.attempts,
              ageMs,
              0,
              null,
              why,
              why.reason()),
          0);
      return true;
    }
    boolean hasCrashed = row.number("crashes") > 0;
    claims.waiting.add(lease);
    StoreFeed.Callbacks callbacks =
        new StoreFeed.Callbacks(
            () -> mayStart(claims, lease, hasCrashed),
            status -> {
              lease.failedEarly = status;
              service.home.run(leases::renewNow);
            },
            (status, retryInMs) -> {
              claims.waiting.remove(lease);
              recorder.add(lease, status, retryInMs);
            });
    lease.task = claims.feed.offer(task, callbacks);
    if (lease.task == null) {
      callbacks
          .onLeft()
          .accept(
              new TaskStatus(
                  lease.id,
                  type,
                  TaskStatus.State.QUEUED,
                  lease.attempts,
                  ageMs,
                  0,
                  null,
                  null,
                  null),
              0);
    }
    return lease.task != null;
  }

  /** On the worker's thread. */
  private boolean mayStart(TypeClaims claims, Lease lease, boolean hasCrashed) {
    claims.waiting.remove(lease);
    claims.starts.increment();
    // Starts are not written, for speed, until a task has been through a crash.
    return !recorder.isFull()
        && (!hasCrashed
            || leases
                .markStarted(lease)
                .otherwise(false)
                .toCompletionStage()
                .toCompletableFuture()
                .join())
        && leases.isSafe(lease);
  }

  /** Throws if the task must not run. */
  private StoreFeed.Stored read(String type, Row row, Lease lease, long ageMs) {
    if (row.number("bytes") > largestText(service.options)) {
      throw new PoolException(
          PoolException.Reason.INVALID,
          "it takes "
              + row.number("bytes")
              + " bytes, over half of this node's queueBytes ("
              + service.options.getQueueBytes()
              + ")");
    }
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
      throw new PoolException(PoolException.Reason.DEADLINE, Records.missedDeadline(deadlineMs));
    }
    return new StoreFeed.Stored(
        options,
        new JsonObject(row.text("payload")),
        lease.attempts,
        ageMs,
        lease.attempts == 0 ? ageMs : Math.max(0, row.number("ready_ms")));
  }

  private TaskOptions options(String type, Row row) {
    TaskOptions own =
        row.has("options")
            ? new TaskOptions(new JsonObject(row.text("options")))
            : new TaskOptions();
    if (row.has("deadline_ms")) {
      own.setDeadlineMs(row.number("deadline_ms"));
    }
    if (row.has("headers")) {
      own =
          own.withDefaults(
              new TaskOptions(JsonObject.of("headers", new JsonObject(row.text("headers")))));
    }
    TaskOptions all = service.types.withDefaults(own.setType(type));
    // Order is the row's: a default key would hold in this node only, and clog it.
    TaskOptions options =
        new TaskOptions(Encoder.withoutOrder(all))
            .setType(type)
            .setPriority((int) row.number("priority"));
    all.getHeaders().forEach(options::putHeader);
    return options;
  }
}
