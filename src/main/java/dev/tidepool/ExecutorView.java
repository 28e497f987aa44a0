package dev.tidepool;

import static java.util.Objects.requireNonNull;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolStats;
import dev.tidepool.core.Job;
import dev.tidepool.verticle.ContextJob;
import dev.tidepool.verticle.PoolRuntime;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.util.List;
import java.util.concurrent.AbstractExecutorService;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.RunnableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A pool as an {@link ExecutorService}. Shutting it down closes the pool. */
final class ExecutorView extends AbstractExecutorService {
  private final PoolRuntime runtime;
  private final Runnable closePool;
  private final CountDownLatch terminated = new CountDownLatch(1);

  /** A completion service wraps the future that it has just asked for, and executes the wrapper. */
  private static final ThreadLocal<@Nullable PoolFuture<?>> JUST_MADE = new ThreadLocal<>();

  /** As small as a job gets: one more field would add 8 bytes to what a plain execute allocates. */
  private static class RunnableJob extends ContextJob {
    final Runnable command;

    RunnableJob(Runnable command) {
      super(null);
      this.command = command;
    }

    @Override
    public Object body() {
      return command;
    }

    @Override
    public @Nullable Object run() throws Throwable {
      command.run();
      return null;
    }

    @Override
    protected void onOutcome(@Nullable Object result, @Nullable Throwable failure) {
      if (failure != null) {
        cancelCommand();
      }
    }

    @Override
    protected boolean isHeard() {
      return false;
    }

    final void cancelCommand() {
      if (command instanceof java.util.concurrent.Future<?> future) {
        future.cancel(false);
      }
    }
  }

  private static class ContextRunnableJob extends RunnableJob {
    private final @Nullable Context submitter = Vertx.currentContext();

    ContextRunnableJob(Runnable command) {
      super(command);
    }

    @Override
    protected final @Nullable Context submitter() {
      return submitter;
    }
  }

  /** Its command is one of our futures, or wraps one. */
  private static final class FutureRunnableJob extends ContextRunnableJob {
    private final PoolFuture<?> future;

    FutureRunnableJob(Runnable command, PoolFuture<?> future) {
      super(command);
      this.future = future;
      future.job = this;
    }

    @Override
    public @Nullable Object run() throws Throwable {
      command.run();
      if (future.thrown != null) {
        throw future.thrown;
      }
      return null;
    }

    @Override
    protected void onOutcome(@Nullable Object result, @Nullable Throwable failure) {
      if (failure != null) {
        future.fail(failure);
        cancelCommand();
      }
    }

    @Override
    protected boolean isHeard() {
      return true;
    }
  }

  /** Lets the pool count what its task throws, and frees its place in the queue when cancelled. */
  private final class PoolFuture<T> extends FutureTask<T> {

    private volatile @Nullable Job job;
    private volatile @Nullable Throwable thrown;

    PoolFuture(Callable<T> task) {
      super(task);
    }

    @Override
    protected void set(T result) {
      cancelIfCalledOff();
      super.set(result);
    }

    @Override
    protected void setException(Throwable failure) {
      cancelIfCalledOff();
      thrown = failure;
      super.setException(failure);
    }

    /** The pool interrupts a task before it tells of that, and the body may be quicker. */
    private void cancelIfCalledOff() {
      Job submitted = job;
      if (submitted != null && submitted.isCancelled()) {
        super.cancel(false);
      }
    }

    /** The JDK's way to say that a task was dropped is to cancel it. */
    void fail(Throwable failure) {
      if (failure instanceof PoolException) {
        cancel(false);
      } else {
        super.setException(failure);
      }
    }

    @Override
    public boolean cancel(boolean mayInterrupt) {
      boolean cancelled = super.cancel(false);
      Job submitted = job;
      if (cancelled && submitted != null) {
        runtime.core.cancel(submitted, mayInterrupt);
      }
      return cancelled;
    }
  }

  ExecutorView(PoolRuntime runtime, Runnable closePool, Future<Void> closed) {
    this.runtime = runtime;
    this.closePool = closePool;
    closed.onComplete(done -> terminated.countDown());
  }

  @Override
  public void execute(Runnable command) {
    PoolFuture<?> future = null;
    if (requireNonNull(command, "command") instanceof FutureTask<?>) {
      future = command instanceof PoolFuture<?> own ? own : JUST_MADE.get();
      JUST_MADE.remove();
    }
    Job job =
        future != null
            ? new FutureRunnableJob(command, future)
            : Vertx.currentContext() != null
                ? new ContextRunnableJob(command)
                : new RunnableJob(command);
    PoolException refusal = runtime.core.submit(job);
    if (refusal != null) {
      throw new RejectedExecutionException(refusal.getMessage(), refusal);
    }
  }

  @Override
  protected <T> RunnableFuture<T> newTaskFor(Callable<T> task) {
    PoolFuture<T> future = new PoolFuture<>(task);
    JUST_MADE.set(future);
    return future;
  }

  @Override
  protected <T> RunnableFuture<T> newTaskFor(Runnable task, T result) {
    return newTaskFor(Executors.callable(task, result));
  }

  @Override
  public void shutdown() {
    closePool.run();
  }

  @Override
  public List<Runnable> shutdownNow() {
    List<Job> waiting = runtime.core.closeNow();
    closePool.run();
    return waiting.stream()
        .filter(RunnableJob.class::isInstance)
        .map(job -> (Runnable) job.body())
        .collect(Collectors.toList());
  }

  @Override
  public boolean isShutdown() {
    return runtime.core.stats().state().compareTo(PoolStats.State.DRAINING) >= 0;
  }

  @Override
  public boolean isTerminated() {
    return terminated.getCount() == 0;
  }

  @Override
  public boolean awaitTermination(long timeout, TimeUnit unit) throws InterruptedException {
    return terminated.await(timeout, unit);
  }
}
