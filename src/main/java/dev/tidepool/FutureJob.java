package dev.tidepool;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskHandle;
import dev.tidepool.core.Controls;
import dev.tidepool.verticle.Mailbox;
import dev.tidepool.verticle.PoolRuntime;
import org.jspecify.annotations.Nullable;

/** A job from Java, whose outcome completes a future on the submitter's context. */
final class FutureJob<T extends @Nullable Object> extends BodyJob {
  private final PoolRuntime runtime;
  private final Handle handle = new Handle();

  private final class Handle extends Mailbox.Letter<T> implements TaskHandle<T> {
    Handle() {
      super(submitter());
    }

    @Override
    public boolean cancel() {
      return runtime.core.cancel(FutureJob.this, true);
    }

    @Override
    public String id() {
      return FutureJob.this.id();
    }
  }

  FutureJob(PoolRuntime runtime, Kind kind, Object body, @Nullable Controls controls) {
    super(kind, body, controls);
    this.runtime = runtime;
  }

  TaskHandle<T> submit() {
    PoolException refusal = runtime.core.submit(this);
    return refusal == null ? handle : refuse(refusal);
  }

  TaskHandle<T> refuse(PoolException refusal) {
    handle.tryFail(refusal);
    return handle;
  }

  @Override
  @SuppressWarnings({"unchecked", "NullAway"}) // The body made the result, so it is a T.
  protected void onOutcome(@Nullable Object result, @Nullable Throwable failure) {
    if (failure instanceof PoolException) {
      // Whoever cancels or clears finds the future failed when that call returns.
      handle.settle(null, failure);
    } else {
      runtime.mailboxes.settle(handle, submitter(), (T) result, failure);
    }
  }
}
