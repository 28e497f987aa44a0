package dev.tidepool.api;

import dev.tidepool.util.Check;
import dev.tidepool.util.Keys;
import io.vertx.core.json.JsonObject;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * How one task is run. What is not set comes from the defaults of its type, and is null here. A bad
 * value or unknown key throws an {@link IllegalArgumentException} that names it.
 */
public final class TaskOptions {

  /** The default of {@code backoffMs}. */
  public static final long DEFAULT_BACKOFF_MS = 100;

  /** The default of {@code maxBackoffMs}. */
  public static final long DEFAULT_MAX_BACKOFF_MS = 30_000;

  private @Nullable String type;
  private @Nullable String id;
  private @Nullable String key;
  private @Nullable String tenant;
  private @Nullable Integer priority;
  private @Nullable Long delayMs;
  private @Nullable Long timeoutMs;
  private @Nullable Long deadlineMs;
  private @Nullable Integer maxAttempts;
  private @Nullable Long backoffMs;
  private @Nullable Long maxBackoffMs;
  private Map<String, String> headers = Map.of();

  /** Nothing set. */
  public TaskOptions() {}

  /** Reads the keys that the setters are named after; a null counts as not set. */
  public TaskOptions(JsonObject json) {
    for (Map.Entry<String, Object> entry : json) {
      if (entry.getValue() != null || !Keys.TASK.contains(entry.getKey())) {
        set(entry.getKey(), entry.getValue());
      }
    }
  }

  private TaskOptions set(String field, @Nullable Object value) {
    switch (field) {
      case "type" -> type = Check.name(field, value);
      case "id" -> id = Check.text(field, value);
      case "key" -> key = Check.text(field, value);
      case "tenant" -> tenant = Check.text(field, value);
      case "priority" -> priority = Check.count(field, value, Integer.MIN_VALUE, Integer.MAX_VALUE);
      case "delayMs" -> delayMs = Check.millis(field, value, 0);
      case "timeoutMs" -> timeoutMs = Check.millis(field, value, 1);
      case "deadlineMs" -> deadlineMs = Check.millis(field, value, 1);
      case "maxAttempts" -> maxAttempts = Check.count(field, value, 1, Integer.MAX_VALUE);
      case "backoffMs" -> backoffMs = Check.millis(field, value, 1);
      case "maxBackoffMs" -> maxBackoffMs = Check.millis(field, value, 1);
      case "headers" -> headers = Check.headers(Check.object(field, value).getMap());
      default -> throw Check.unknownKey(field, Keys.TASK);
    }
    return this;
  }

  /** A copy in which what is not set here comes from {@code defaults}. */
  public TaskOptions withDefaults(TaskOptions defaults) {
    TaskOptions merged = new TaskOptions();
    merged.type = type != null ? type : defaults.type;
    merged.id = id != null ? id : defaults.id;
    merged.key = key != null ? key : defaults.key;
    merged.tenant = tenant != null ? tenant : defaults.tenant;
    merged.priority = priority != null ? priority : defaults.priority;
    merged.delayMs = delayMs != null ? delayMs : defaults.delayMs;
    merged.timeoutMs = timeoutMs != null ? timeoutMs : defaults.timeoutMs;
    merged.deadlineMs = deadlineMs != null ? deadlineMs : defaults.deadlineMs;
    merged.maxAttempts = maxAttempts != null ? maxAttempts : defaults.maxAttempts;
    merged.backoffMs = backoffMs != null ? backoffMs : defaults.backoffMs;
    merged.maxBackoffMs = maxBackoffMs != null ? maxBackoffMs : defaults.maxBackoffMs;
    merged.headers = defaults.headers.isEmpty() ? headers : union(defaults.headers, headers);
    return merged;
  }

  private static Map<String, String> union(Map<String, String> first, Map<String, String> second) {
    Map<String, String> all = new HashMap<>(first);
    all.putAll(second);
    return Map.copyOf(all);
  }

  @Override
  public boolean equals(@Nullable Object object) {
    return object instanceof TaskOptions other
        && Objects.equals(type, other.type)
        && Objects.equals(id, other.id)
        && Objects.equals(key, other.key)
        && Objects.equals(tenant, other.tenant)
        && Objects.equals(priority, other.priority)
        && Objects.equals(delayMs, other.delayMs)
        && Objects.equals(timeoutMs, other.timeoutMs)
        && Objects.equals(deadlineMs, other.deadlineMs)
        && Objects.equals(maxAttempts, other.maxAttempts)
        && Objects.equals(backoffMs, other.backoffMs)
        && Objects.equals(maxBackoffMs, other.maxBackoffMs)
        && headers.equals(other.headers);
  }

  /** What was set, in the form that the constructor reads. */
  public JsonObject toJson() {
    JsonObject json =
        new JsonObject()
            .put("type", type)
            .put("id", id)
            .put("key", key)
            .put("tenant", tenant)
            .put("priority", priority)
            .put("delayMs", delayMs)
            .put("timeoutMs", timeoutMs)
            .put("deadlineMs", deadlineMs)
            .put("maxAttempts", maxAttempts)
            .put("backoffMs", backoffMs)
            .put("maxBackoffMs", maxBackoffMs)
            .put("headers", headers.isEmpty() ? null : new JsonObject(new TreeMap<>(headers)));
    json.getMap().values().removeIf(Objects::isNull);
    return json;
  }

  @Override
  public int hashCode() {
    return toJson().hashCode();
  }

  /** See {@link #setType}. */
  public @Nullable String getType() {
    return type;
  }

  /** The registered type whose limits and defaults apply. */
  public TaskOptions setType(String type) {
    return set("type", type);
  }

  /** See {@link #setId}. */
  public @Nullable String getId() {
    return id;
  }

  /**
   * Makes a resend safe: while a task with this id is known, another joins it instead of running.
   */
  public TaskOptions setId(String id) {
    return set("id", id);
  }

  /** See {@link #setKey}. */
  public @Nullable String getKey() {
    return key;
  }

  /** Tasks with one key run one at a time, in order of acceptance. */
  public TaskOptions setKey(String key) {
    return set("key", key);
  }

  /** See {@link #setTenant}. */
  public @Nullable String getTenant() {
    return tenant;
  }

  /**
   * For whom the task runs. A type's tenants share its places fairly, and one that floods bears the
   * refusals. A tenant needs no registration.
   */
  public TaskOptions setTenant(String tenant) {
    return set("tenant", tenant);
  }

  /** See {@link #setPriority}. */
  public @Nullable Integer getPriority() {
    return priority;
  }

  /** Higher starts first; 0 by default. */
  public TaskOptions setPriority(int priority) {
    return set("priority", priority);
  }

  /** See {@link #setDelayMs}. */
  public @Nullable Long getDelayMs() {
    return delayMs;
  }

  /** The least time from acceptance to the first start. */
  public TaskOptions setDelayMs(long delayMs) {
    return set("delayMs", delayMs);
  }

  /** See {@link #setTimeoutMs}. */
  public @Nullable Long getTimeoutMs() {
    return timeoutMs;
  }

  /** How long one attempt may run before it is interrupted. */
  public TaskOptions setTimeoutMs(long timeoutMs) {
    return set("timeoutMs", timeoutMs);
  }

  /** See {@link #setDeadlineMs}. */
  public @Nullable Long getDeadlineMs() {
    return deadlineMs;
  }

  /** How long after acceptance the task fails, waiting and retries included. */
  public TaskOptions setDeadlineMs(long deadlineMs) {
    return set("deadlineMs", deadlineMs);
  }

  /** See {@link #setMaxAttempts}. */
  public @Nullable Integer getMaxAttempts() {
    return maxAttempts;
  }

  /** How often the task is tried; 1 by default. */
  public TaskOptions setMaxAttempts(int maxAttempts) {
    return set("maxAttempts", maxAttempts);
  }

  /** See {@link #setBackoffMs}. */
  public @Nullable Long getBackoffMs() {
    return backoffMs;
  }

  /** The wait before the second attempt, doubled for each later one, less up to half as jitter. */
  public TaskOptions setBackoffMs(long backoffMs) {
    return set("backoffMs", backoffMs);
  }

  /** See {@link #setMaxBackoffMs}. */
  public @Nullable Long getMaxBackoffMs() {
    return maxBackoffMs;
  }

  /** The cap on the backoff. */
  public TaskOptions setMaxBackoffMs(long maxBackoffMs) {
    return set("maxBackoffMs", maxBackoffMs);
  }

  /** See {@link #putHeader}. It cannot be changed. */
  public Map<String, String> getHeaders() {
    return headers;
  }

  /**
   * Text that travels beside the payload, to {@link TaskContext#headers()}: up to 8,192 characters
   * in all.
   */
  public TaskOptions putHeader(String name, String value) {
    headers = Check.headers(union(headers, Map.of(name, value)));
    return this;
  }
}
