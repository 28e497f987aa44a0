package dev.tidepool.json;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.exc.InvalidDefinitionException;
import com.fasterxml.jackson.databind.exc.MismatchedInputException;
import com.fasterxml.jackson.databind.exc.UnrecognizedPropertyException;
import com.fasterxml.jackson.databind.exc.ValueInstantiationException;
import io.vertx.core.json.Json;
import io.vertx.core.json.jackson.DatabindCodec;
import java.io.IOException;
import java.lang.reflect.Method;
import java.lang.reflect.RecordComponent;
import java.util.Arrays;
import java.util.Collection;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads JSON into users' records, strictly. An error names the field and never its value, which is
 * private.
 */
public final class RecordCodec {
  private RecordCodec() {}

  /**
   * Throws an {@link IllegalArgumentException} whose message starts with the path from {@code
   * root}.
   */
  public static <T> T read(String root, Object json, Class<T> type) {
    try {
      T value =
          DatabindCodec.mapper()
              .readerFor(type)
              .with(DeserializationFeature.FAIL_ON_NULL_FOR_PRIMITIVES)
              .without(DeserializationFeature.ACCEPT_FLOAT_AS_INT)
              .readValue(Json.encode(json));
      requireComplete(root, value);
      return value;
    } catch (JsonMappingException unfit) {
      throw new IllegalArgumentException(root + path(unfit) + problem(unfit));
    } catch (IOException | ReflectiveOperationException unreadable) {
      throw new IllegalArgumentException(
          root
              + " cannot be read as "
              + type.getSimpleName()
              + ": "
              + unreadable.getClass().getSimpleName());
    }
  }

  private static String path(JsonMappingException unfit) {
    return unfit.getPath().stream()
        .map(
            step ->
                step.getFieldName() != null
                    ? "." + step.getFieldName()
                    : "[" + step.getIndex() + "]")
        .collect(Collectors.joining());
  }

  private static String problem(JsonMappingException unfit) {
    if (unfit instanceof UnrecognizedPropertyException unknown) {
      return " is unknown; allowed: " + unknown.getKnownPropertyIds();
    } else if (unfit instanceof ValueInstantiationException && unfit.getCause() != null) {
      return " is refused: " + unfit.getCause().getMessage();
    } else if (unfit instanceof MismatchedInputException mismatch
        && mismatch.getTargetType() != null) {
      Class<?> wanted = mismatch.getTargetType();
      return " must be "
          + (wanted.isEnum()
              ? "one of " + Arrays.toString(wanted.getEnumConstants())
              : "given as " + wanted.getSimpleName());
    }
    // Such as a class that Jackson has no module for; that message holds no value.
    return unfit instanceof InvalidDefinitionException
        ? " cannot be read: " + unfit.getOriginalMessage()
        : " does not fit its type";
  }

  /** Jackson leaves a component null if its field is missing. */
  private static void requireComplete(String path, @Nullable Object value)
      throws ReflectiveOperationException {
    if (value instanceof Record) {
      for (RecordComponent component : value.getClass().getRecordComponents()) {
        Method accessor = component.getAccessor();
        accessor.setAccessible(true);
        Object part = accessor.invoke(value);
        if (part == null && !isNullable(component)) {
          throw new IllegalArgumentException(
              path + "." + component.getName() + " is missing, and is not marked @Nullable");
        }
        requireComplete(path + "." + component.getName(), part);
      }
    } else if (value instanceof Collection<?> items) {
      int index = 0;
      for (Object item : items) {
        requireComplete(path + "[" + index++ + "]", item);
      }
    } else if (value instanceof Map<?, ?> map) {
      for (Map.Entry<?, ?> entry : map.entrySet()) {
        requireComplete(path + "." + entry.getKey(), entry.getValue());
      }
    }
  }

  private static boolean isNullable(RecordComponent component) {
    return Stream.of(component.getAnnotatedType(), component.getAccessor())
        .flatMap(annotated -> Arrays.stream(annotated.getAnnotations()))
        .anyMatch(annotation -> annotation.annotationType().getSimpleName().equals("Nullable"));
  }
}
