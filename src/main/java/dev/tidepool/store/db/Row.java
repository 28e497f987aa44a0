package dev.tidepool.store.db;

import static java.util.Objects.requireNonNull;

import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A row of a result, from either database. */
public record Row(Function<String, @Nullable Object> columns) {
  public boolean has(String column) {
    return columns.apply(column) != null;
  }

  public long number(String column) {
    return requireNonNull(numberOrNull(column), column);
  }

  public @Nullable Long numberOrNull(String column) {
    return columns.apply(column) instanceof Number number ? number.longValue() : null;
  }

  public String text(String column) {
    return requireNonNull(textOrNull(column), column);
  }

  public @Nullable String textOrNull(String column) {
    return (String) columns.apply(column);
  }
}
