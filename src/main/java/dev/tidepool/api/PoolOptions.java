package dev.tidepool.api;

import static java.util.Objects.requireNonNull;

import dev.tidepool.util.Check;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * The settings of a pool, which copies them. A bad value or unknown key throws an {@link
 * IllegalArgumentException} that names it.
 */
public final class PoolOptions {

  /** The default of {@code name}. */
  public static final String DEFAULT_NAME = "pool";

  /** The default of {@code minWorkers}. */
  public static final int DEFAULT_MIN_WORKERS = 1;

  /** The default of {@code maxWorkers}. */
  public static final int DEFAULT_MAX_WORKERS = 256;

  /** The default of {@code sizing}. */
  public static final Sizing DEFAULT_SIZING = Sizing.ADAPTIVE;

  /** The default of {@code idleTimeoutMs}. */
  public static final long DEFAULT_IDLE_TIMEOUT_MS = 10_000;

  /** The default of {@code queueCapacity}. */
  public static final int DEFAULT_QUEUE_CAPACITY = 10_000;

  /** The default of {@code loadSize}. */
  public static final int DEFAULT_LOAD_SIZE = 1_000;

  /** The default of {@code pollIntervalMs}. */
  public static final long DEFAULT_POLL_INTERVAL_MS = 1_000;

  /** The default of {@code statsIntervalMs}. */
  public static final long DEFAULT_STATS_INTERVAL_MS = 1_000;

  /** The default of {@code drainTimeoutMs}. */
  public static final long DEFAULT_DRAIN_TIMEOUT_MS = 30_000;

  /** The default of {@code stuckAfterMs}. */
  public static final long DEFAULT_STUCK_AFTER_MS = 60_000;

  private String name = DEFAULT_NAME;
  private boolean virtualThreads;
  private int minWorkers = DEFAULT_MIN_WORKERS;
  private int maxWorkers = DEFAULT_MAX_WORKERS;
  private Sizing sizing = DEFAULT_SIZING;
  private long idleTimeoutMs = DEFAULT_IDLE_TIMEOUT_MS;
  private int queueCapacity = DEFAULT_QUEUE_CAPACITY;
  private long queueBytes = Runtime.getRuntime().maxMemory() / 8;
  private int loadSize = DEFAULT_LOAD_SIZE;
  private long pollIntervalMs = DEFAULT_POLL_INTERVAL_MS;
  private long statsIntervalMs = DEFAULT_STATS_INTERVAL_MS;
  private long drainTimeoutMs = DEFAULT_DRAIN_TIMEOUT_MS;
  private long stuckAfterMs = DEFAULT_STUCK_AFTER_MS;

  /** The defaults. */
  public PoolOptions() {}

  /** Reads the keys that {@link #toJson()} writes; one that is left out keeps its default. */
  public PoolOptions(JsonObject json) {
    json.forEach(entry -> set(entry.getKey(), entry.getValue()));
    if (minWorkers > maxWorkers) {
      throw Check.invalid("minWorkers", "at most maxWorkers (" + maxWorkers + ")", minWorkers);
    }
  }

  private PoolOptions set(String key, @Nullable Object value) {
    switch (key) {
      case "name" -> name = Check.name(key, value);
      case "minWorkers" -> minWorkers = Check.count(key, value, 0, Check.MAX_WORKERS);
      case "maxWorkers" -> maxWorkers = Check.count(key, value, 1, Check.MAX_WORKERS);
      case "sizing" ->
          sizing =
              Check.constant(
                  key,
                  value instanceof String text ? text.toLowerCase(Locale.ROOT) : value,
                  Sizing.values());
      case "idleTimeoutMs" -> idleTimeoutMs = Check.millis(key, value, 1);
      case "queueCapacity" -> queueCapacity = Check.count(key, value, 0, Integer.MAX_VALUE);
      case "queueBytes" -> queueBytes = Check.whole(key, value, 1, Long.MAX_VALUE / 4);
      case "loadSize" -> loadSize = Check.count(key, value, 1, Integer.MAX_VALUE);
      case "pollIntervalMs" -> pollIntervalMs = Check.millis(key, value, 1);
      case "statsIntervalMs" -> statsIntervalMs = Check.millis(key, value, 1);
      case "drainTimeoutMs" -> drainTimeoutMs = Check.millis(key, value, 0);
      case "stuckAfterMs" -> stuckAfterMs = Check.millis(key, value, 1);
      case "virtualThreads" ->
          virtualThreads =
              Boolean.parseBoolean(
                  Check.oneOf(
                      key,
                      value instanceof Boolean ? value.toString() : value,
                      List.of("true", "false")));
      default -> throw Check.unknownKey(key, toJson().fieldNames());
    }
    return this;
  }

  /** Every setting, as the config of a {@code SupervisorVerticle}. */
  public JsonObject toJson() {
    return new JsonObject()
        .put("name", name)
        .put("minWorkers", minWorkers)
        .put("maxWorkers", maxWorkers)
        .put("sizing", sizing.name().toLowerCase(Locale.ROOT))
        .put("idleTimeoutMs", idleTimeoutMs)
        .put("queueCapacity", queueCapacity)
        .put("queueBytes", queueBytes)
        .put("loadSize", loadSize)
        .put("pollIntervalMs", pollIntervalMs)
        .put("statsIntervalMs", statsIntervalMs)
        .put("drainTimeoutMs", drainTimeoutMs)
        .put("stuckAfterMs", stuckAfterMs)
        .put("virtualThreads", virtualThreads);
  }

  /** See {@link #setName}. */
  public String getName() {
    return name;
  }

  /** The prefix of bus addresses and thread names; unique in one Vert.x. */
  public PoolOptions setName(String name) {
    return set("name", name);
  }

  /** See {@link #setMinWorkers}. */
  public int getMinWorkers() {
    return minWorkers;
  }

  /** Workers that stay when idle, and the lowest that a type's learnt limit goes. May be 0. */
  public PoolOptions setMinWorkers(int minWorkers) {
    return set("minWorkers", minWorkers);
  }

  /** See {@link #setMaxWorkers}. */
  public int getMaxWorkers() {
    return maxWorkers;
  }

  /** The most workers there ever are. */
  public PoolOptions setMaxWorkers(int maxWorkers) {
    return set("maxWorkers", maxWorkers);
  }

  /** See {@link #setIdleTimeoutMs}. */
  public long getIdleTimeoutMs() {
    return idleTimeoutMs;
  }

  /** How long a worker sleeps before it retires. */
  public PoolOptions setIdleTimeoutMs(long idleTimeoutMs) {
    return set("idleTimeoutMs", idleTimeoutMs);
  }

  /** See {@link #setQueueCapacity}. */
  public int getQueueCapacity() {
    return queueCapacity;
  }

  /** How many tasks may wait. With 0, a task is accepted only if a worker can be had for it now. */
  public PoolOptions setQueueCapacity(int queueCapacity) {
    return set("queueCapacity", queueCapacity);
  }

  /** See {@link #setQueueBytes}. */
  public long getQueueBytes() {
    return queueBytes;
  }

  /**
   * How much memory the JSON payloads of waiting and running tasks may hold; an eighth of the heap
   * by default.
   */
  public PoolOptions setQueueBytes(long queueBytes) {
    return set("queueBytes", queueBytes);
  }

  /** See {@link #setLoadSize}. */
  public int getLoadSize() {
    return loadSize;
  }

  /**
   * How many ready tasks a source is asked to keep queued, once a quarter of that or less is left.
   */
  public PoolOptions setLoadSize(int loadSize) {
    return set("loadSize", loadSize);
  }

  /** See {@link #setPollIntervalMs}. */
  public long getPollIntervalMs() {
    return pollIntervalMs;
  }

  /** How soon a loader asks a source again that had nothing. */
  public PoolOptions setPollIntervalMs(long pollIntervalMs) {
    return set("pollIntervalMs", pollIntervalMs);
  }

  /** See {@link #setStatsIntervalMs}. */
  public long getStatsIntervalMs() {
    return statsIntervalMs;
  }

  /** The period of {@code pool.stats}. */
  public PoolOptions setStatsIntervalMs(long statsIntervalMs) {
    return set("statsIntervalMs", statsIntervalMs);
  }

  /** See {@link #setDrainTimeoutMs}. */
  public long getDrainTimeoutMs() {
    return drainTimeoutMs;
  }

  /** How long closing, or a stop of the application, lets accepted work finish. */
  public PoolOptions setDrainTimeoutMs(long drainTimeoutMs) {
    return set("drainTimeoutMs", drainTimeoutMs);
  }

  /** See {@link #setStuckAfterMs}. */
  public long getStuckAfterMs() {
    return stuckAfterMs;
  }

  /** How long an attempt may run before it is reported as stuck. It is not interrupted. */
  public PoolOptions setStuckAfterMs(long stuckAfterMs) {
    return set("stuckAfterMs", stuckAfterMs);
  }

  /** See {@link #setSizing}. */
  public Sizing getSizing() {
    return sizing;
  }

  /** How the pool decides how many tasks may run at once. */
  public PoolOptions setSizing(Sizing sizing) {
    this.sizing = requireNonNull(sizing, "sizing");
    return this;
  }

  /** See {@link #setVirtualThreads}. */
  public boolean isVirtualThreads() {
    return virtualThreads;
  }

  /** Runs the workers on virtual threads, which needs Java 21 or later. */
  public PoolOptions setVirtualThreads(boolean virtualThreads) {
    return set("virtualThreads", virtualThreads);
  }
}
