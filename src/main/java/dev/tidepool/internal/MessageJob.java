package dev.tidepool.internal;

import dev.tidepool.api.TaskStatus;
import dev.tidepool.core.JobSpec;
import dev.tidepool.verticle.Task;
import io.vertx.core.Vertx;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A task from the bus or HTTP. It tells its listener from the worker's thread, which spares a reply
 * one hop.
 */
final class MessageJob extends Task {
  private final boolean awaited;
  private final Consumer<TaskStatus> listener;

  MessageJob(JobSpec spec, Kind kind, Object body, boolean awaited, Consumer<TaskStatus> listener) {
    super(spec, kind, body, Vertx.currentContext());
    this.awaited = awaited;
    this.listener = listener;
    nameNow();
  }

  @Override
  protected void onOutcome(@Nullable Object result, @Nullable Throwable failure) {
    listener.accept(finalStatus());
  }

  @Override
  protected boolean isHeard() {
    return awaited;
  }
}
