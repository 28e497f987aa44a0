package dev.tidepool.api;

import dev.tidepool.util.CurrentTask;
import io.vertx.core.json.JsonObject;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What a running task can know about itself. */
public interface TaskContext {
  /** Ends what {@link #onCancel} began. */
  interface Registration extends AutoCloseable {
    /** After this the action does not run. If it has begun, this waits for it. */
    @Override
    void close();
  }

  /**
   * The task that this thread runs, for a {@code Callable} or the code below it. Throws outside a
   * task.
   */
  static TaskContext current() {
    Supplier<?> source = CurrentTask.OF_THREAD.get();
    if (source == null || !(source.get() instanceof TaskContext task)) {
      throw new IllegalStateException(
          "this thread runs no task of a pool; in a unit test, use TestTask.call");
    }
    return task;
  }

  /** The id that the sender gave, or one that the pool made up. */
  String id();

  /** The type, or {@code default} for a task without one. */
  String type();

  /** The {@linkplain TaskOptions#setTenant tenant} that the sender gave; null if none. */
  default @Nullable String tenant() {
    return null;
  }

  /** What the sender passed; empty if nothing. */
  JsonObject payload();

  /** Those of its {@link TaskOptions#putHeader options} and, if it is stored, of its trace. */
  default Map<String, String> headers() {
    return Map.of();
  }

  /**
   * Runs the action once, as a rule on another thread, if a cancel, timeout, deadline or close ends
   * this attempt. It is for calls that an interrupt does not stop: {@code
   * task.onCancel(statement::cancel)}. It holds until it is closed or the attempt ends.
   *
   * @throws CancellationException if the attempt has already been ended, so that the call is not
   *     made
   */
  default Registration onCancel(ITask action) {
    return () -> {};
  }

  /** Which attempt this is, from 1. */
  int attempt();

  /**
   * Whether a cancel, timeout, deadline or close has ended this attempt, so its result is unused.
   */
  boolean isCancelled();

  /**
   * Says how far this attempt has come, for lookups and the dashboard. It is cheap enough for a
   * loop.
   *
   * @param total 0 if that is not known
   */
  default void progress(long done, long total) {}

  /** Whether a shutdown waits for this task, so that long work should find a place to stop. */
  default boolean isDraining() {
    return false;
  }
}
