package dev.tidepool.verticle;

import dev.tidepool.api.TaskHandle;
import dev.tidepool.core.JobSpec;
import dev.tidepool.util.Guard;
import io.vertx.core.Context;
import io.vertx.core.Vertx;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** A task from Java, whose outcome completes a future on the submitter's context. */
public final class FutureJob<T extends @Nullable Object> extends Task {
  public final Handle handle;

  /**
   * It reads as complete at once. Its listeners wait for their turn on the event loop, even one
   * that is added late, so they hear the outcome after whatever the task has sent there.
   */
  @SuppressWarnings({
    "unchecked",
    "NullAway",
    "UnsynchronizedOverridesSynchronized"
  }) // The body made a T.
  public final class Handle extends Internals.ContextFuture<T> implements TaskHandle<T>, Runnable {
    private volatile boolean sent;

    Handle(@Nullable Context submitter) {
      super(submitter);
    }

    /** On the submitter's event loop. */
    @Override
    public void run() {
      tell(true);
    }

    private void tell(boolean isOnItsLoop) {
      try {
        T value = (T) FutureJob.this.result();
        if (isOnItsLoop) {
          settleOnItsLoop(value, failure());
        } else {
          settle(value, failure());
        }
      } catch (Throwable unreported) {
        Guard.log(unreported);
      }
    }

    @Override
    public boolean isComplete() {
      return sent || super.isComplete();
    }

    @Override
    public boolean succeeded() {
      return sent && failure() == null;
    }

    @Override
    public boolean failed() {
      return cause() != null;
    }

    @Override
    public T result() {
      return sent ? (T) FutureJob.this.result() : null;
    }

    @Override
    public @Nullable Throwable cause() {
      return sent ? failure() : super.cause();
    }

    @Override
    public boolean cancel() {
      return FutureJob.this.cancel(true);
    }

    /** For a sender that has left: cancels the task without an interrupt. */
    public void abandon() {
      FutureJob.this.abandon();
    }

    @Override
    public String id() {
      return FutureJob.this.id();
    }
  }

  public FutureJob(JobSpec spec, Kind kind, Object body) {
    super(spec, 0, kind, body, Vertx.currentContext());
    handle = new Handle(submitter);
  }

  @Override
  protected void onOutcome(@Nullable Object result, @Nullable Throwable failure) {
    handle.sent = true;
    while (submitter != null && submitter.isEventLoopContext()) {
      try {
        Internals.eventLoop(submitter).execute(handle);
        return;
      } catch (RejectedExecutionException loopIsGone) {
        break;
      } catch (OutOfMemoryError heapIsFull) {
        // The listeners would be stranded, so wait for whatever fills the heap to fail.
        LockSupport.parkNanos(1_000_000);
      }
    }
    handle.tell(false);
  }

  @Override
  protected boolean mayBlockWhenTold() {
    return submitter == null;
  }
}
