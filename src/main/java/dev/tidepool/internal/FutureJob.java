package dev.tidepool.internal;

import dev.tidepool.api.TaskHandle;
import dev.tidepool.core.JobSpec;
import dev.tidepool.verticle.BatchedFuture;
import dev.tidepool.verticle.PoolRuntime;
import dev.tidepool.verticle.Task;
import io.vertx.core.Context;
import org.jspecify.annotations.Nullable;

/** A task from Java, whose outcome completes a future on the submitter's context. */
final class FutureJob<T extends @Nullable Object> extends Task {
  final Handle handle;
  private final boolean hasContext;

  final class Handle extends BatchedFuture<T> implements TaskHandle<T> {
    Handle(@Nullable Context submitter, PoolRuntime runtime) {
      super(submitter, runtime);
    }

    @Override
    public boolean cancel() {
      return FutureJob.this.cancel(true);
    }

    void abandon() {
      FutureJob.this.abandon();
    }

    @Override
    public String id() {
      return FutureJob.this.id();
    }
  }

  FutureJob(
      PoolRuntime runtime, JobSpec spec, Kind kind, Object body, @Nullable Context submitter) {
    super(spec, kind, body, submitter);
    handle = new Handle(submitter, runtime);
    hasContext = submitter != null;
  }

  @Override
  @SuppressWarnings({"unchecked", "NullAway"}) // The body made the result, so it is a T.
  protected void onOutcome(@Nullable Object result, @Nullable Throwable failure) {
    handle.send((T) result, failure);
  }

  @Override
  protected boolean mayBlockWhenTold() {
    return !hasContext;
  }
}
