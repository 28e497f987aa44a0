package dev.tidepool.api;

import dev.tidepool.util.Check;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.List;

/**
 * Which tasks to list, count or act on: those that meet all that is set. A bad value or unknown key
 * throws an {@link IllegalArgumentException} that names it.
 */
public final class TaskFilter {
  private static final List<String> KEYS =
      List.of("id", "state", "type", "key", "error", "group", "since", "until", "durable");

  private final JsonObject json = new JsonObject();

  /** All tasks. */
  public TaskFilter() {}

  /**
   * Reads the keys that the setters are named after. A time is epoch milliseconds, or ISO 8601 with
   * an offset.
   */
  public TaskFilter(JsonObject given) {
    for (String key : Check.onlyKeys(given, KEYS).fieldNames()) {
      if (given.getValue(key) != null) {
        set(key, given.getValue(key));
      }
    }
  }

  private TaskFilter set(String key, Object value) {
    json.put(
        key,
        switch (key) {
          case "state" -> Check.label(Check.constant(key, value, TaskStatus.State.values()));
          case "since", "until" -> time(key, value);
          case "durable" ->
              Boolean.valueOf(Check.oneOf(key, String.valueOf(value), List.of("true", "false")));
          case "group", "error" -> Check.text(key, value, 1_000);
          default -> Check.text(key, value);
        });
    return this;
  }

  private static long time(String key, Object value) {
    if (value instanceof String text && text.contains("T")) {
      try {
        // In a query string, the plus of an offset arrives as a space.
        return time(key, OffsetDateTime.parse(text.replace(' ', '+')).toInstant().toEpochMilli());
      } catch (DateTimeParseException | ArithmeticException unreadable) {
        throw Check.invalid(key, "a time with an offset, such as 2030-01-31T08:00:00Z", value);
      }
    }
    return Check.whole(key, value, 0, Long.MAX_VALUE / 2);
  }

  /** What was set. */
  public JsonObject toJson() {
    return json.copy();
  }

  /** The one task with this id. */
  public TaskFilter setId(String id) {
    return set("id", id);
  }

  /** Dead tasks are FAILED. */
  public TaskFilter setState(TaskStatus.State state) {
    return set("state", Check.label(state));
  }

  /** Tasks of this type. */
  public TaskFilter setType(String type) {
    return set("type", type);
  }

  /** Tasks with this key. */
  public TaskFilter setKey(String key) {
    return set("key", key);
  }

  /** Tasks whose last error contains this, in either case. A {@code *} stands for any text. */
  public TaskFilter setError(String text) {
    return set("error", text);
  }

  /** The dead tasks of one {@link Tasks.ErrorGroup}, by its id. */
  public TaskFilter setGroup(String id) {
    return set("group", id);
  }

  /** Tasks that were accepted, or last retried by hand, at this time or later. */
  public TaskFilter setSince(Instant time) {
    return set("since", time.toEpochMilli());
  }

  /** The same, before this time. */
  public TaskFilter setUntil(Instant time) {
    return set("until", time.toEpochMilli());
  }

  /** Only tasks in the store, or only those in memory. */
  public TaskFilter setDurable(boolean durable) {
    return set("durable", durable);
  }
}
