package dev.tidepool.api;

import dev.tidepool.json.ExactJson;
import dev.tidepool.json.RecordCodec;
import dev.tidepool.util.Check;
import io.vertx.core.json.Json;
import io.vertx.core.json.JsonObject;
import org.jspecify.annotations.Nullable;

/**
 * A type whose payload and result are records, or other classes that Jackson maps. It needs {@code
 * jackson-databind}. A payload must have every component that is not marked {@code @Nullable}, and
 * no other field.
 *
 * @param name the type, as senders on the bus and HTTP give it
 * @param payloadType what the payload is read into
 * @param resultType what the handler returns; {@code Void} for nothing
 * @param <P> the payload
 * @param <R> the result
 */
public record TypedTask<P, R extends @Nullable Object>(
    String name, Class<P> payloadType, Class<R> resultType) {
  /**
   * The blocking code behind it.
   *
   * @param <P> the payload
   * @param <R> the result
   */
  @FunctionalInterface
  public interface Handler<P, R extends @Nullable Object> {
    /** Runs on a worker thread. */
    R handle(P payload, TaskContext task) throws Throwable;
  }

  /** Throws for a bad name, or if Jackson is missing. */
  public TypedTask {
    Check.name("type", name);
    try {
      Class.forName("com.fasterxml.jackson.databind.ObjectMapper");
    } catch (ClassNotFoundException missing) {
      throw new IllegalStateException(
          "typed tasks need com.fasterxml.jackson.core:jackson-databind", missing);
    }
  }

  /** The payload as it travels and is stored. */
  public JsonObject toJson(P payload) {
    return ExactJson.object(Json.encode(payload));
  }

  /** Throws an {@link IllegalArgumentException} that names the field that does not fit. */
  public P payload(JsonObject json) {
    return RecordCodec.read("payload", json, payloadType);
  }

  /**
   * Reads the {@code result} of a reply or a lookup, which is JSON if it came from a store or a
   * node.
   */
  public @Nullable R result(@Nullable Object result) {
    return result == null || resultType.isInstance(result)
        ? resultType.cast(result)
        : Json.decodeValue(Json.encode(result), resultType);
  }
}
