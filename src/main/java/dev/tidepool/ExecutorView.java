package dev.tidepool;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolStats;
import dev.tidepool.core.Job;
import dev.tidepool.core.PoolEvent;
import dev.tidepool.verticle.ContextJob;
import dev.tidepool.verticle.PoolRuntime;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.AbstractExecutorService;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.RunnableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A pool as an {@link ExecutorService}. Shutting it down closes the pool. */
final class ExecutorView extends AbstractExecutorService {
  private final PoolRuntime runtime;
  private final Runnable closePool;
  private final CountDownLatch terminated = new CountDownLatch(1);

  private final class RunnableJob extends ContextJob {
    private final Runnable command;

    RunnableJob(Runnable command) {
      super(null, Vertx.currentContext());
      this.command = command;
    }

    @Override
    public Object body() {
      return command;
    }

    @Override
    public @Nullable Object run() throws Throwable {
      command.run();
      if (command instanceof PoolFuture<?> future && future.thrown != null) {
        throw future.thrown;
      }
      return null;
    }

    @Override
    protected void onOutcome(@Nullable Object result, @Nullable Throwable failure) {
      if (failure == null) {
        return;
      }
      if (command instanceof PoolFuture<?> future) {
        future.fail(failure);
        return;
      }
      if (command instanceof java.util.concurrent.Future<?> foreign) {
        foreign.cancel(false);
      }
      runtime.logUnheard(PoolEvent.failure(PoolEvent.Kind.TASK_FAILED, this, failure));
    }
  }

  /** Lets the pool count what its task throws, and frees its place in the queue when cancelled. */
  private final class PoolFuture<T> extends FutureTask<T> {
    private final Consumer<PoolFuture<T>> whenDone;
    private volatile @Nullable Job job;
    private volatile @Nullable Throwable thrown;

    PoolFuture(Callable<T> task, Consumer<PoolFuture<T>> whenDone) {
      super(task);
      this.whenDone = whenDone;
    }

    @Override
    protected void setException(Throwable failure) {
      thrown = failure;
      super.setException(failure);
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

    @Override
    protected void done() {
      whenDone.accept(this);
    }
  }

  ExecutorView(PoolRuntime runtime, Runnable closePool, Future<Void> closed) {
    this.runtime = runtime;
    this.closePool = closePool;
    closed.onComplete(done -> terminated.countDown());
  }

  @Override
  public void execute(Runnable command) {
    Job job = new RunnableJob(requireNonNull(command, "command"));
    if (command instanceof PoolFuture<?> future) {
      future.job = job;
    }
    PoolException refusal = runtime.core.submit(job);
    if (refusal != null) {
      throw new RejectedExecutionException(refusal.getMessage(), refusal);
    }
  }

  @Override
  protected <T> RunnableFuture<T> newTaskFor(Callable<T> task) {
    return new PoolFuture<>(task, done -> {});
  }

  @Override
  protected <T> RunnableFuture<T> newTaskFor(Runnable task, T result) {
    return newTaskFor(Executors.callable(task, result));
  }

  @Override
  public <T> T invokeAny(Collection<? extends Callable<T>> tasks)
      throws InterruptedException, ExecutionException {
    try {
      return invokeAny(tasks, Long.MAX_VALUE, NANOSECONDS);
    } catch (TimeoutException afterCenturies) {
      throw new ExecutionException(afterCenturies);
    }
  }

  /** The inherited one wraps its tasks, and would wait for ever for those that the pool drops. */
  @Override
  public <T> T invokeAny(Collection<? extends Callable<T>> tasks, long timeout, TimeUnit unit)
      throws InterruptedException, ExecutionException, TimeoutException {
    long start = System.nanoTime();
    BlockingQueue<PoolFuture<T>> done = new LinkedBlockingQueue<>();
    List<PoolFuture<T>> futures =
        tasks.stream().map(task -> new PoolFuture<T>(task, done::add)).toList();
    if (futures.isEmpty()) {
      throw new IllegalArgumentException("tasks is empty");
    }
    try {
      futures.forEach(this::execute);
      for (int left = futures.size() - 1; ; left--) {
        PoolFuture<T> next =
            done.poll(unit.toNanos(timeout) - (System.nanoTime() - start), NANOSECONDS);
        if (next == null) {
          throw new TimeoutException();
        }
        try {
          return next.get();
        } catch (ExecutionException | CancellationException failure) {
          if (left == 0) {
            throw failure instanceof ExecutionException thrown
                ? thrown
                : new ExecutionException(failure);
          }
        }
      }
    } finally {
      futures.forEach(future -> future.cancel(true));
    }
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
