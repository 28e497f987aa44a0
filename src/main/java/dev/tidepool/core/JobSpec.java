package dev.tidepool.core;

import static java.util.Objects.requireNonNullElse;

import dev.tidepool.api.TaskOptions;
import dev.tidepool.json.RecordJson;
import io.vertx.core.json.JsonObject;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * What is fixed about a job. Immutable, so tasks without options of their own share their type's. A
 * timeout or deadline of 0 is none.
 *
 * @param bytes the size of its payload, if that is known
 * @param prefetch the source or store that it came from, if any
 */
public record JobSpec(
    Lane lane,
    @Nullable String givenId,
    @Nullable String key,
    @Nullable String tenant,
    int priority,
    long delayMs,
    long timeoutMs,
    long deadlineMs,
    int maxAttempts,
    long backoffMs,
    long maxBackoffMs,
    Map<String, String> headers,
    long bytes,
    @Nullable Prefetch prefetch) {

  /** The options must already include the type's defaults. */
  public static JobSpec of(
      Lane lane, TaskOptions options, long bytes, @Nullable Prefetch prefetch) {
    long backoffMs = or(options.getBackoffMs(), TaskOptions.DEFAULT_BACKOFF_MS);
    return new JobSpec(
        lane,
        options.getId(),
        options.getKey(),
        options.getTenant(),
        requireNonNullElse(options.getPriority(), 0),
        or(options.getDelayMs(), 0),
        or(options.getTimeoutMs(), 0),
        or(options.getDeadlineMs(), 0),
        requireNonNullElse(options.getMaxAttempts(), 1),
        backoffMs,
        or(options.getMaxBackoffMs(), Math.max(backoffMs, TaskOptions.DEFAULT_MAX_BACKOFF_MS)),
        options.getHeaders(),
        bytes,
        prefetch);
  }

  /**
   * With the place that a store has given it. A type's default key or delay would hold in this node
   * only, and clog it.
   */
  public JobSpec asStored(String id, @Nullable String storedKey, int storedPriority) {
    return new JobSpec(
        lane,
        id,
        storedKey,
        tenant,
        storedPriority,
        0,
        timeoutMs,
        deadlineMs,
        maxAttempts,
        backoffMs,
        maxBackoffMs,
        headers,
        bytes,
        prefetch);
  }

  private static long or(@Nullable Long value, long otherwise) {
    return value != null ? value : otherwise;
  }

  /** The options that differ from the defaults, as a message has them. */
  JsonObject toJson() {
    JsonObject json =
        new JsonObject()
            .put("priority", (long) priority)
            .put("delayMs", delayMs)
            .put("timeoutMs", timeoutMs)
            .put("deadlineMs", deadlineMs);
    json.put("headers", headers.isEmpty() ? 0L : RecordJson.plain(new TreeMap<>(headers)));
    json.getMap().values().removeIf(value -> value.equals(0L));
    return maxAttempts == 1
        ? json
        : json.put("maxAttempts", maxAttempts)
            .put("backoffMs", backoffMs)
            .put("maxBackoffMs", maxBackoffMs);
  }

  /** Whether a store keeps the job. It then waits out a backoff there, and outlives the pool. */
  boolean isStored() {
    return prefetch != null && prefetch.storedLane != null;
  }

  /** The time that many milliseconds after another; for 0, never. */
  static long after(long time, long millis) {
    return millis == 0 ? Heap.NEVER : time + millis * 1_000_000;
  }
}
