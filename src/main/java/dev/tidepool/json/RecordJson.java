package dev.tidepool.json;

import dev.tidepool.util.Check;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.RecordComponent;
import java.lang.reflect.Type;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Tidepool's own records as JSON and back, since Jackson's mapper is optional. A key is the name of
 * a component, a time is epoch milliseconds, and an infinite number is null.
 */
public final class RecordJson {
  private static final ClassValue<RecordComponent[]> COMPONENTS =
      new ClassValue<>() {
        @Override
        protected RecordComponent[] computeValue(Class<?> type) {
          return type.getRecordComponents();
        }
      };

  private RecordJson() {}

  public static JsonObject write(Record value) {
    JsonObject json = new JsonObject();
    try {
      for (RecordComponent component : COMPONENTS.get(value.getClass())) {
        json.put(component.getName(), plain(component.getAccessor().invoke(value)));
      }
    } catch (ReflectiveOperationException notPublic) {
      throw new IllegalStateException(notPublic);
    }
    return json;
  }

  /** The same for a list, a map or a single value. */
  public static @Nullable Object plain(@Nullable Object value) {
    if (value instanceof Record record) {
      return write(record);
    } else if (value instanceof List<?> list) {
      return new JsonArray(new ArrayList<>(list.stream().map(RecordJson::plain).toList()));
    } else if (value instanceof Map<?, ?> map) {
      JsonObject json = new JsonObject();
      map.forEach((key, item) -> json.put(String.valueOf(plain(key)), plain(item)));
      return json;
    } else if (value instanceof Enum<?> constant) {
      return Check.label(constant);
    } else if (value instanceof Instant time) {
      return time.toEpochMilli();
    }
    return value instanceof Double number && number.isInfinite() ? null : value;
  }

  /** Keys that the record lacks are ignored. */
  public static <T extends Record> T read(JsonObject json, Class<T> type) {
    RecordComponent[] parts = COMPONENTS.get(type);
    try {
      return type.getConstructor(
              Arrays.stream(parts).map(RecordComponent::getType).toArray(Class<?>[]::new))
          .newInstance(
              Arrays.stream(parts)
                  .map(part -> read(json.getValue(part.getName()), part.getGenericType()))
                  .toArray());
    } catch (ReflectiveOperationException unfit) {
      throw new IllegalArgumentException("not a " + type.getSimpleName(), unfit);
    }
  }

  private static @Nullable Object read(@Nullable Object value, Type type) {
    if (type instanceof ParameterizedType generic) {
      Type[] of = generic.getActualTypeArguments();
      if (value instanceof JsonObject json) {
        Map<@Nullable Object, @Nullable Object> map = new LinkedHashMap<>();
        json.forEach(entry -> map.put(read(entry.getKey(), of[0]), read(entry.getValue(), of[1])));
        return map;
      }
      return value instanceof JsonArray list
          ? list.stream().map(item -> read(item, of[0])).toList()
          : List.of();
    }
    Class<?> wanted = (Class<?>) type;
    if (value instanceof JsonObject json && wanted.isRecord()) {
      return read(json, wanted.asSubclass(Record.class));
    } else if (value != null && wanted.isEnum()) {
      return Check.constant("a value", value, (Enum<?>[]) wanted.getEnumConstants());
    } else if (value instanceof Number number && wanted == Instant.class) {
      return Instant.ofEpochMilli(number.longValue());
    } else if (value instanceof Number number && (wanted == int.class || wanted == Integer.class)) {
      return number.intValue();
    }
    return value instanceof Number number && wanted == Long.class
        ? (Object) number.longValue()
        : value;
  }
}
