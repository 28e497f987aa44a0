package dev.tidepool.internal;

import static java.util.Objects.requireNonNull;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.Retry;
import dev.tidepool.core.Job;
import dev.tidepool.core.JobSpec;
import dev.tidepool.verticle.Task;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.AbstractExecutorService;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.RunnableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** A pool under the contract of {@link ExecutorService}. Shutting it down closes the pool. */
final class ExecutorView extends AbstractExecutorService {
  /** A completion service wraps the future that it has just asked for, and executes the wrapper. */
  private static final ThreadLocal<@Nullable PoolFuture<?>> JUST_MADE = new ThreadLocal<>();

  private final PoolService pool;
  private final JobSpec spec;
  private final CountDownLatch terminated = new CountDownLatch(1);

  /** After {@link #shutdownNow}, what becomes of a command is up to its caller or to itself. */
  private volatile boolean stoppedNow;

  /** Held while {@link #shutdownNow} ends the jobs, whose outcomes are told on that same thread. */
  private final Object stopping = new Object();

  private class CommandJob extends Task {
    /** Owned by this object's monitor: by the worker that runs it, or by {@link #shutdownNow}. */
    private boolean taken;

    CommandJob(Runnable command, @Nullable Context submitter) {
      super(spec, Kind.RUNNABLE, command, submitter);
    }

    final synchronized boolean take() {
      boolean wasFree = !taken;
      taken = true;
      return wasFree;
    }

    @Override
    public @Nullable Object run() throws Throwable {
      try {
        return take() ? super.run() : null;
      } catch (Retry wish) {
        throw once(wish);
      }
    }

    @Override
    protected void onOutcome(@Nullable Object result, @Nullable Throwable failure) {
      // The JDK's way to say that a task was dropped is to cancel it.
      if (failure != null
          && !isStoppedByThisThread()
          && body() instanceof java.util.concurrent.Future<?> future) {
        future.cancel(false);
      }
    }

    @Override
    protected boolean isHeard() {
      return stoppedNow;
    }
  }

  /** Its command is one of our futures, or wraps one. */
  private final class FutureCommandJob extends CommandJob {
    private final PoolFuture<?> future;

    FutureCommandJob(Runnable command, PoolFuture<?> future, @Nullable Context submitter) {
      super(command, submitter);
      this.future = future;
      future.job = this;
    }

    @Override
    public @Nullable Object run() throws Throwable {
      super.run();
      if (future.thrown != null) {
        throw future.thrown instanceof Retry wish ? once(wish) : future.thrown;
      }
      return null;
    }

    @Override
    protected void onOutcome(@Nullable Object result, @Nullable Throwable failure) {
      if (failure != null && !isStoppedByThisThread()) {
        future.fail(failure);
      }
      super.onOutcome(result, failure);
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
      if (submitted != null && submitted.isCancelled() && !stoppedNow) {
        super.cancel(false);
      }
    }

    /** For a failure that is not the task's own: the pool's, or the hook's. */
    void fail(Throwable failure) {
      if (failure instanceof PoolException) {
        cancel(false);
      } else {
        super.setException(failure);
      }
    }

    @Override
    public boolean cancel(boolean mayInterrupt) {
      // Once the pool has let go of the task, only the JDK knows the thread that runs it.
      boolean cancelled = super.cancel(mayInterrupt && stoppedNow);
      Job submitted = job;
      if (cancelled && submitted != null) {
        submitted.cancel(mayInterrupt);
      }
      return cancelled;
    }
  }

  ExecutorView(PoolService pool) {
    this.pool = pool;
    spec = pool.types.spec(null, null, 0, null);
    Future.join(pool.supervision.closed(), pool.runtime.lastBodyReturned())
        .onComplete(done -> terminated.countDown());
  }

  private boolean isStoppedByThisThread() {
    return Thread.holdsLock(stopping);
  }

  /** An executor runs a command once, whatever it throws. */
  private static Retry once(Retry wish) {
    return Retry.never(requireNonNull(wish.getCause()));
  }

  @Override
  public void execute(Runnable command) {
    PoolFuture<?> future = null;
    if (requireNonNull(command, "command") instanceof FutureTask<?>) {
      boolean wraps = command.getClass().getEnclosingClass() == ExecutorCompletionService.class;
      future = command instanceof PoolFuture<?> own ? own : wraps ? JUST_MADE.get() : null;
      JUST_MADE.remove();
    }
    Context submitter = Vertx.currentContext();
    Task job =
        future == null
            ? new CommandJob(command, submitter)
            : new FutureCommandJob(command, future, submitter);
    PoolException refusal = pool.submit(job, submitter);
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

  /** Every task that was accepted runs, however long that takes. */
  @Override
  public void shutdown() {
    pool.supervision.close(false);
  }

  @Override
  public List<Runnable> shutdownNow() {
    stoppedNow = true;
    List<Job> ended;
    synchronized (stopping) {
      ended = pool.scheduler.closeNow();
    }
    List<Runnable> neverBegun = new ArrayList<>();
    for (Job job : ended) {
      if (job instanceof CommandJob command && command.take()) {
        neverBegun.add((Runnable) command.body());
      }
    }
    shutdown();
    return neverBegun;
  }

  @Override
  public boolean isShutdown() {
    return pool.isDraining() && !pool.isAccepting();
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
