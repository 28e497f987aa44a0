package dev.tidepool.json;

import io.vertx.core.buffer.Buffer;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** About how much of the heap a JSON value or an exception holds. */
public final class Weight {
  private static final int OBJECT = 32;
  private static final int STACK = 2_000;
  private static final int DEEPEST = 100;

  private final long most;
  private long bytes;
  private long characters;
  private boolean exact = true;

  private Weight(long most) {
    this.most = most;
  }

  /** It stops counting once it is past {@code most}. */
  public static Weight of(@Nullable Object value, long most) {
    Weight weight = new Weight(most);
    try {
      weight.add(value, 0);
    } catch (Throwable changedOrBroken) {
      weight.exact = false;
    }
    return weight;
  }

  /** Whether the value is too small to be worth counting. Calls no code of a user's. */
  public static boolean isSlight(@Nullable Object value) {
    return value == null
        || value instanceof Boolean
        || value instanceof Integer
        || value instanceof Long
        || value instanceof Double
        || (value instanceof String text && text.length() <= 64);
  }

  public long bytes() {
    return bytes;
  }

  /** As JSON, the value is at least this long. */
  public long characters() {
    return characters;
  }

  /** False if part of the value is of a class whose size cannot be known. */
  public boolean isExact() {
    return exact;
  }

  private void add(@Nullable Object value, int depth) {
    bytes += OBJECT;
    if (value instanceof String text) {
      bytes += 2L * text.length();
      characters += text.length();
    } else if (isSlight(value)) {
      return;
    } else if (depth > DEEPEST) {
      // It may contain itself.
      throw new IllegalArgumentException("nested too deeply");
    } else if (value instanceof JsonObject json) {
      addAll(json.getMap(), depth);
    } else if (value instanceof JsonArray json) {
      addAll((List<?>) json.getList(), depth);
    } else if (value instanceof HashMap<?, ?> map) {
      addAll(map, depth);
    } else if (value instanceof ArrayList<?> list) {
      addAll(list, depth);
    } else if (value instanceof BigDecimal decimal) {
      bytes += 2L * OBJECT + decimal.precision();
      characters += decimal.precision();
    } else if (value instanceof byte[] array) {
      bytes += array.length;
      characters += array.length;
    } else if (value instanceof Buffer buffer) {
      bytes += buffer.length();
      characters += buffer.length();
    } else {
      exact = false;
      if (value instanceof Throwable failure) {
        bytes += STACK;
        add(failure.getMessage(), depth + 1);
        add(failure.getCause(), depth + 1);
        addAll(List.of(failure.getSuppressed()), depth);
      }
    }
  }

  private void addAll(Map<?, ?> map, int depth) {
    for (Iterator<? extends Map.Entry<?, ?>> entries = map.entrySet().iterator();
        entries.hasNext() && bytes <= most; ) {
      Map.Entry<?, ?> entry = entries.next();
      add(entry.getKey(), depth + 1);
      add(entry.getValue(), depth + 1);
    }
  }

  private void addAll(List<?> list, int depth) {
    for (Iterator<?> items = list.iterator(); items.hasNext() && bytes <= most; ) {
      add(items.next(), depth + 1);
    }
  }
}
