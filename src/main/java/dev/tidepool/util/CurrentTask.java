package dev.tidepool.util;

import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Which task a thread runs. A worker says once where to find that, so no task pays for it. */
public final class CurrentTask {
  public static final ThreadLocal<@Nullable Supplier<?>> OF_THREAD = new ThreadLocal<>();

  private CurrentTask() {}
}
