package dev.tidepool;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskHandle;
import dev.tidepool.core.Controls;
import dev.tidepool.core.PoolCore;
import dev.tidepool.verticle.Letter;
import dev.tidepool.verticle.PoolRuntime;
import org.jspecify.annotations.Nullable;

/** A job from Java, whose outcome completes a future on the submitter's context. */
final class FutureJob<T extends @Nullable Object> extends BodyJob {
  private final PoolCore core;
  private final Handle handle;

  private final class Handle extends Letter<T> implements TaskHandle<T> {
    Handle(PoolRuntime runtime) {
      super(submitter(), runtime);
    }

    @Override
    public boolean cancel() {
      return core.cancel(FutureJob.this, true);
    }

    @Override
    public String id() {
      return FutureJob.this.id();
    }
  }

  FutureJob(PoolRuntime runtime, Kind kind, Object body, @Nullable Controls controls) {
    super(kind, body, controls);
    core = runtime.core;
    handle = new Handle(runtime);
  }

  TaskHandle<T> submit() {
    PoolException refusal = core.submit(this);
    return refusal == null ? handle : refuse(refusal);
  }

  TaskHandle<T> refuse(PoolException refusal) {
    handle.tryFail(refusal);
    return handle;
  }

  @Override
  @SuppressWarnings({"unchecked", "NullAway"}) // The body made the result, so it is a T.
  protected void onOutcome(@Nullable Object result, @Nullable Throwable failure) {
    handle.send((T) result, failure);
  }
}
