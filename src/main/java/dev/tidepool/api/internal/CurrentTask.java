package dev.tidepool.api.internal;

import dev.tidepool.api.TaskContext;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Which task a thread runs. A worker says once where to find that, so no task pays for it. */
public final class CurrentTask {
  public static final ThreadLocal<@Nullable Supplier<@Nullable TaskContext>> OF_THREAD =
      new ThreadLocal<>();

  private CurrentTask() {}
}
