package dev.tidepool.pool;

import dev.tidepool.api.TaskStatus;
import dev.tidepool.core.Overrides;
import dev.tidepool.core.Query;
import io.vertx.core.Future;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * What a pool needs of its store, which is optional and so is not named here. Safe on any thread.
 */
public interface Store {
  /**
   * Completes once the task is committed. The listener hears its outcome only if that is awaited.
   */
  Future<Receipt> submit(Submission task, Consumer<TaskStatus> listener);

  Future<List<TaskStatus>> dead(@Nullable String before);

  Future<Query.Answer> answer(Query query);

  /** For all nodes that share it, and across restarts. */
  Future<Void> override(Overrides.Change change);

  Future<? extends List<? extends Record>> schedules();

  /** Gives the id of the task that it made. */
  Future<String> runSchedule(String name);

  /** Whether the nodes of a cluster can all use it. */
  boolean isShared();

  /** On the pool's context, after its last task. Completes when every outcome is written. */
  Future<?> stop();

  /** On the pool's context, at its end, whether or not {@link #stop} has completed. */
  Future<Void> close();
}
