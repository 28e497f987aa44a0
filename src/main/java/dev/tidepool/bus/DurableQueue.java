package dev.tidepool.bus;

import dev.tidepool.api.TaskStatus;
import io.vertx.core.Future;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What the bus needs from a pool's store. Safe on any thread. */
public interface DurableQueue {
  /**
   * Completes once the task is committed. The listener hears its outcome only if that is awaited.
   */
  Future<PoolPort.Receipt> submit(Submission task, PoolPort.Listener listener);

  Future<Optional<TaskStatus>> status(String id);

  Future<Boolean> cancel(String id);

  Future<List<TaskStatus>> dead(@Nullable String before);

  Future<Boolean> retry(String id);

  /** Whether the nodes of a cluster can all use it. */
  boolean isShared();
}
