package dev.tidepool.json;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.util.JsonParserDelegate;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.json.DecodeException;
import io.vertx.core.json.JsonObject;
import io.vertx.core.json.jackson.JacksonCodec;
import java.io.IOException;
import java.math.BigDecimal;
import org.jspecify.annotations.Nullable;

/**
 * Reads users' JSON as Vert.x does, except that a decimal which a {@code Double} would round, such
 * as a large sum of money, becomes a {@code BigDecimal}. Malformed text throws a {@link
 * DecodeException}.
 */
public final class ExactJson {
  /** A double holds any number of this many digits. */
  private static final int SAFE_DIGITS = 15;

  private ExactJson() {}

  public static JsonObject object(String json) {
    return requireObject(value(json));
  }

  public static JsonObject object(Buffer json) {
    return requireObject(read(JacksonCodec.createParser(json)));
  }

  public static @Nullable Object value(String json) {
    return read(JacksonCodec.createParser(json));
  }

  private static JsonObject requireObject(@Nullable Object value) {
    if (value instanceof JsonObject object) {
      return object;
    }
    throw new DecodeException("not a JSON object");
  }

  private static @Nullable Object read(JsonParser parser) {
    return JacksonCodec.fromParser(
        new JsonParserDelegate(parser) {
          @Override
          public Number getNumberValue() throws IOException {
            Number number = super.getNumberValue();
            return number instanceof Double near && getTextLength() > SAFE_DIGITS
                ? unrounded(near, getText())
                : number;
          }
        },
        Object.class);
  }

  private static Number unrounded(Double near, String text) {
    // Past a double's range, an exponent could make arithmetic on the number take hours.
    if (near == 0 || near.isInfinite()) {
      return near;
    }
    BigDecimal exact = new BigDecimal(text);
    return exact.compareTo(BigDecimal.valueOf(near)) == 0 ? near : exact;
  }
}
