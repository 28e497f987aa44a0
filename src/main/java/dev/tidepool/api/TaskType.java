package dev.tidepool.api;

import java.util.ServiceLoader;

/** A task type that {@code serve} finds with {@link ServiceLoader} in the user's jars. */
public interface TaskType extends TaskHandler {
  /** What senders give as {@code type}. */
  String name();

  /** Its limits and defaults; none unless overridden. */
  default TypeOptions options() {
    return new TypeOptions();
  }

  /** Whether the pool of that name gets this type. */
  default boolean runsIn(String pool) {
    return true;
  }
}
