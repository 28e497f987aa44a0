package dev.tidepool.store.write;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.json.Weight;
import dev.tidepool.pool.Pool;
import dev.tidepool.store.NewTask;
import dev.tidepool.store.db.Ids;
import dev.tidepool.store.db.Table;
import dev.tidepool.store.db.Text;
import dev.tidepool.util.Check;
import dev.tidepool.util.Failures;
import io.netty.buffer.ByteBufUtil;
import io.vertx.core.json.DecodeException;
import io.vertx.core.json.EncodeException;
import io.vertx.core.json.Json;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Turns tasks into rows, on any thread. One that cannot be stored as it is throws, with the cause.
 */
public final class Encoder {
  /** The values are those of the statement {@code insert}. */
  public record Encoded(
      @Nullable String id, String type, @Nullable String key, JsonArray values, long bytes) {}

  /** About what a row takes besides its payload. */
  private static final int OVERHEAD = 64;

  private static final int SURELY_READABLE = 1_000;

  private final Pool pool;
  private final Table table;

  public Encoder(Pool pool, Table table) {
    this.pool = pool;
    this.table = table;
  }

  /** As in memory, where a character counts as two bytes. */
  public static long largestPayload(PoolOptions options) {
    return options.getQueueBytes() / 2;
  }

  public List<Encoded> encode(List<NewTask> tasks) {
    List<Encoded> all = new ArrayList<>();

    long bytes = 0;
    for (NewTask task : tasks) {
      Encoded one = encode(task);

      all.add(one);
      bytes += one.bytes;
      if (all.size() > 1 && bytes > pool.options.getQueueBytes()) {
        throw full("the first " + all.size() + " tasks of this list take " + bytes + "; split it");
      }
    }
    return all;
  }

  /**
   * What decides the order or the end of the wait gets a column, with the type's defaults as known
   * here.
   */
  private Encoded encode(NewTask task) {
    TaskOptions own = new TaskOptions().setType(task.type()).withDefaults(task.options());
    TaskOptions all = pool.types.withDefaults(own.getType(), own);
    String id = storable("id", own.getId());
    String key = storable("key", all.getKey());
    if (id != null && Ids.isMadeUp(id)) {
      throw Check.invalid("id", "unlike the ids that the store makes up", id);
    }
    pool.types.check(task.type(), task.payload());
    String payload = payload(task.payload());
    JsonObject options = withoutOrder(own);
    String headers = headers(own);
    Long delayMs = all.getDelayMs();
    JsonArray values =
        new JsonArray()
            .add(id)
            .add(task.type())
            .add(payload)
            .add(options.isEmpty() ? null : options.encode())
            .add(key)
            .add(Objects.requireNonNullElse(all.getPriority(), 0))
            .add(delayMs == null || delayMs == 0 ? null : delayMs)
            .add(all.getDeadlineMs())
            .add(headers)
            .add(storable("tenant", all.getTenant()));
    int names = (id == null ? 0 : id.length()) + (key == null ? 0 : key.length());
    return new Encoded(
        id,
        task.type(),
        key,
        values,
        (long) payload.length() + (headers == null ? 0 : headers.length()) + names + OVERHEAD);
  }

  /** With those of the caller's trace, if they fit: a task is not refused for its baggage. */
  private @Nullable String headers(TaskOptions own) {
    Map<String, String> all = new TreeMap<>(pool.traceHeaders.get());
    all.putAll(own.getHeaders());
    if (all.isEmpty()) {
      return null;
    }
    all.keySet().forEach(name -> storable("header names", name));
    try {
      return table.json(Check.headers(all));
    } catch (IllegalArgumentException tooLong) {
      return table.json(own.getHeaders());
    }
  }

  private static @Nullable String storable(String field, @Nullable String text) {
    if (text != null && !Text.isStorable(text)) {
      throw new IllegalArgumentException(
          "the "
              + field
              + " of a durable task must not hold the character 0 or half of a surrogate pair");
    }
    return text;
  }

  private String payload(JsonObject payload) {
    long largest = largestPayload(pool.options);
    try {
      String json =
          Weight.of(payload, 32 * largest).characters() > largest ? null : table.json(payload);
      if (json == null || ByteBufUtil.utf8Bytes(json) > largest) {
        throw full("a stored payload may take half of that");
      }
      if (json.length() > SURELY_READABLE) {
        // The parser has limits on names, numbers and strings that the encoder lacks.
        Json.decodeValue(json);
      }
      return json;
    } catch (EncodeException | DecodeException | StackOverflowError notJson) {
      throw new IllegalArgumentException(
          "the payload is not JSON: " + Failures.whyNotJson(notJson), notJson);
    }
  }

  private PoolException full(String why) {
    return new PoolException(
        PoolException.Reason.QUEUE_FULL,
        "queueBytes is " + pool.options.getQueueBytes() + ", and " + why);
  }

  /** The options that have no column of their own, and the deadline. */
  private static JsonObject withoutOrder(TaskOptions all) {
    JsonObject options = all.toJson();
    List.of("type", "id", "key", "tenant", "priority", "delayMs", "headers")
        .forEach(options::remove);
    return options;
  }
}
