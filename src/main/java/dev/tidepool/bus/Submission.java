package dev.tidepool.bus;

import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.internal.Check;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The body of {@code pool.submit}, parsed. */
public record Submission(
    JsonObject payload, TaskOptions options, boolean awaitsResult, @Nullable Boolean durable) {
  private static final List<String> OWN_KEYS = List.of("payload", "reply", "durable");

  /** Throws an {@link IllegalArgumentException} that names the field at fault. */
  public static Submission parse(JsonObject body, boolean canReply) {
    JsonObject options = new JsonObject();
    for (String key : body.fieldNames()) {
      if (TaskOptions.KEYS.contains(key)) {
        options.put(key, body.getValue(key));
      } else if (!OWN_KEYS.contains(key)) {
        throw Check.unknownKey(
            key, Stream.concat(TaskOptions.KEYS.stream(), OWN_KEYS.stream()).toList());
      }
    }
    if (body.getValue("type") == null) {
      throw Check.invalid("type", "the name of a registered type", null);
    }
    Object payload = body.getValue("payload");
    if (payload != null && !(payload instanceof JsonObject)) {
      throw Check.invalid("payload", "a JSON object", payload);
    }
    Object durable = body.getValue("durable");
    if (durable != null && !(durable instanceof Boolean)) {
      throw Check.invalid("durable", "true or false", durable);
    }
    Object reply = body.getValue("reply");
    return new Submission(
        payload == null ? new JsonObject() : (JsonObject) payload,
        new TaskOptions(options),
        (reply == null
                || Check.oneOf("reply", reply, List.of("result", "accepted")).equals("result"))
            && canReply,
        (Boolean) durable);
  }
}
