package dev.tidepool.api;

import io.vertx.core.Future;
import org.jspecify.annotations.Nullable;

/** The future of a submitted task, through which it can also be cancelled. */
public interface TaskHandle<T extends @Nullable Object> extends Future<T> {
  /**
   * Fails this future as cancelled at once. A waiting task never starts; a running one is
   * interrupted, and keeps its worker and key until it returns.
   *
   * @return false if the task already had its outcome
   */
  boolean cancel();

  /** The id given in {@link TaskOptions}, or one that the pool made up. */
  String id();
}
