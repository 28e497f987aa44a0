package dev.tidepool.store.db;

import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * SQL and the values of its parameters. A JSON value is sent as text.
 *
 * @param parameters null for a script, which may hold several statements and returns no rows
 */
public record Statement(String sql, @Nullable List<@Nullable Object> parameters) {
  /** Encoded only now, so that a statement that waits for its turn holds no second copy. */
  public List<@Nullable Object> values() {
    List<@Nullable Object> values = new ArrayList<>();
    for (Object value : parameters == null ? List.of() : parameters) {
      values.add(
          value instanceof JsonArray || value instanceof JsonObject ? value.toString() : value);
    }
    return values;
  }
}
