package dev.tidepool.api;

import java.util.ServiceLoader;
import org.jspecify.annotations.Nullable;

/** A task type that {@code serve} finds with {@link ServiceLoader} in the user's jars. */
public interface TaskType extends TaskHandler {
  /** What senders give as {@code type}. */
  String name();

  /** Its limits and defaults; none unless overridden. */
  default TypeOptions options() {
    return new TypeOptions();
  }

  /** The records of its payload and result, if payloads that do not fit are to be refused. */
  default @Nullable TypedTask<?, ?> typed() {
    return null;
  }

  /** Whether the pool of that name gets this type. */
  default boolean runsIn(String pool) {
    return true;
  }
}
