package dev.tidepool.util;

import io.vertx.core.json.Json;
import io.vertx.core.json.JsonObject;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Strict checks of options and messages. Each error names the field and what is allowed. */
public final class Check {
  /** Ten years: any sum of such durations still fits in nanoseconds. */
  public static final long MAX_MS = 315_360_000_000L;

  public static final int MAX_WORKERS = 100_000;

  private static final Pattern WORD_BREAK = Pattern.compile("_(.)");
  private static final int MAX_TEXT = 256;
  private static final int MAX_HEADERS = 8_192;
  private static final int MAX_SHOWN = 80;
  private static final int MAX_NAME = 64;
  private static final Pattern WHOLE = Pattern.compile("[+-]?[0-9]{1,18}(\\.0{1,9})?");

  private Check() {}

  /** A whole number in a range. {@code "3"} and {@code 3.0} are 3; {@code 3.9} is an error. */
  public static long whole(String field, @Nullable Object value, long min, long max) {
    Long number = null;
    if (value instanceof Number given && given.doubleValue() == (double) given.longValue()) {
      number = given.longValue();
    } else if (value instanceof String text && WHOLE.matcher(text.strip()).matches()) {
      number = new BigDecimal(text.strip()).longValue();
    }
    if (number == null || number < min || number > max) {
      throw invalid(field, "a whole number from " + min + " to " + max, value);
    }
    return number;
  }

  public static int count(String field, @Nullable Object value, int min, int max) {
    return (int) whole(field, value, min, max);
  }

  public static long millis(String field, @Nullable Object value, long min) {
    return whole(field, value, min, MAX_MS);
  }

  /** The name of a pool or type, which appears in addresses and thread names. */
  public static String name(String field, @Nullable Object value) {
    if (value instanceof String text && isName(text)) {
      return text;
    }
    throw invalid(
        field, "1 to 64 ASCII letters, digits or . _ : - that start with a letter or digit", value);
  }

  /** Every message has a type, and a regular expression would be the dearest part of reading it. */
  private static boolean isName(String text) {
    for (int i = 0; i < text.length() && i < MAX_NAME; i++) {
      char c = text.charAt(i);
      if (c > 127 || !(Character.isLetterOrDigit(c) || (i > 0 && "._:-".indexOf(c) >= 0))) {
        return false;
      }
    }
    return !text.isEmpty() && text.length() <= MAX_NAME;
  }

  /** An id or key. */
  public static String text(String field, @Nullable Object value) {
    return text(field, value, MAX_TEXT);
  }

  public static String text(String field, @Nullable Object value, int longest) {
    if (value instanceof String text && !text.isEmpty() && text.length() <= longest) {
      return text;
    }
    throw invalid(field, "a string of 1 to " + longest + " characters", value);
  }

  public static String oneOf(String field, @Nullable Object value, List<String> allowed) {
    if (value instanceof String text && allowed.contains(text)) {
      return text;
    }
    throw invalid(field, "one of " + String.join(", ", allowed), value);
  }

  public static JsonObject onlyKeys(JsonObject json, Collection<String> allowed) {
    for (String key : json.fieldNames()) {
      if (!allowed.contains(key)) {
        throw unknownKey(key, allowed);
      }
    }
    return json;
  }

  public static IllegalArgumentException unknownKey(String key, Collection<String> allowed) {
    return new IllegalArgumentException(
        "unknown key " + show(key) + "; allowed: " + String.join(", ", allowed));
  }

  public static IllegalArgumentException invalid(
      String field, String allowed, @Nullable Object value) {
    return new IllegalArgumentException(field + " must be " + allowed + ", but is " + show(value));
  }

  /** The same without the value, which may be private. */
  public static IllegalArgumentException wrongKind(
      String field, String allowed, @Nullable Object value) {
    return new IllegalArgumentException(
        field
            + " must be "
            + allowed
            + ", but is "
            + (value == null ? "missing" : "a " + value.getClass().getSimpleName()));
  }

  /** One of an enum's constants, written as in {@link #label}. */
  public static <E extends Enum<?>> E constant(String field, @Nullable Object value, E[] all) {
    List<String> labels = Arrays.stream(all).map(Check::label).toList();
    return all[labels.indexOf(oneOf(field, value, labels))];
  }

  /** A constant as messages have it: RUN_NOW is runNow. */
  public static String label(Enum<?> constant) {
    return WORD_BREAK
        .matcher(constant.name().toLowerCase(Locale.ROOT))
        .replaceAll(next -> next.group(1).toUpperCase(Locale.ROOT));
  }

  public static Map<String, String> headers(Map<String, ?> given) {
    Map<String, String> headers = new HashMap<>();
    long length = 0;
    for (Map.Entry<String, ?> header : given.entrySet()) {
      if (!(header.getValue() instanceof String value)) {
        throw wrongKind("the header " + show(header.getKey()), "a string", header.getValue());
      }
      length += text("a header's name", header.getKey()).length() + value.length();
      if (length > MAX_HEADERS) {
        throw new IllegalArgumentException(
            "headers must have at most " + MAX_HEADERS + " characters in all");
      }
      headers.put(header.getKey(), value);
    }
    return Map.copyOf(headers);
  }

  public static JsonObject object(String field, @Nullable Object value) {
    if (value != null && !(value instanceof JsonObject)) {
      throw wrongKind(field, "a JSON object", value);
    }
    return value == null ? new JsonObject() : (JsonObject) value;
  }

  /** A user's value for an error message: short, quoted and on one line. */
  public static String show(@Nullable Object value) {
    if (value == null) {
      return "missing";
    }
    if (value instanceof String text) {
      return Json.encode(text.length() > MAX_SHOWN ? text.substring(0, MAX_SHOWN) + "..." : text);
    }
    return value instanceof Number || value instanceof Boolean
        ? value.toString()
        : "a " + value.getClass().getSimpleName();
  }
}
