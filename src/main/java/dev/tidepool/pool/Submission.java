package dev.tidepool.pool;

import static java.util.Objects.requireNonNull;

import dev.tidepool.api.TaskOptions;
import dev.tidepool.util.Check;
import dev.tidepool.util.Keys;
import io.vertx.core.json.JsonObject;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The body of {@code pool.submit}, parsed. */
public record Submission(
    JsonObject payload, TaskOptions options, boolean awaitsResult, @Nullable Boolean durable) {
  private static final Set<String> KEYS =
      new LinkedHashSet<>(
          Stream.concat(Keys.TASK.stream(), Stream.of("payload", "reply", "durable")).toList());

  public String type() {
    return requireNonNull(options.getType());
  }

  /**
   * Takes the body apart. Throws an {@link IllegalArgumentException} that names the field at fault.
   */
  public static Submission parse(JsonObject body, boolean canReply) {
    Check.onlyKeys(body, KEYS);
    if (body.getValue("type") == null) {
      throw Check.invalid("type", "the name of a registered type", null);
    }
    JsonObject payload = Check.object("payload", body.getValue("payload"));
    body.remove("payload");
    Object durable = body.remove("durable");
    if (durable != null && !(durable instanceof Boolean)) {
      throw Check.invalid("durable", "true or false", durable);
    }
    Object reply = body.remove("reply");
    return new Submission(
        payload,
        new TaskOptions(body),
        (reply == null
                || Check.oneOf("reply", reply, List.of("result", "accepted")).equals("result"))
            && canReply,
        (Boolean) durable);
  }
}
