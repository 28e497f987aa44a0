package dev.tidepool.pool;

import static java.util.Objects.requireNonNull;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.Retry;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.core.Job;
import dev.tidepool.util.CancelActions;
import dev.tidepool.verticle.Task;
import io.vertx.core.Vertx;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.AbstractExecutorService;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.RunnableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A pool, or one of its types, under the contract of {@link ExecutorService}. Shutting down the
 * pool's view closes the pool. A type's view then ends only its own commands.
 */
public final class ExecutorView extends AbstractExecutorService {
  /** A completion service wraps the future that it has just asked for, and executes the wrapper. */
  private static final ThreadLocal<@Nullable PoolFuture<?>> JUST_MADE = new ThreadLocal<>();

  /** An executor runs a command once, whatever its type's defaults say. */
  private static final TaskOptions ONCE = new TaskOptions().setMaxAttempts(1);

  private final Pool pool;
  private final @Nullable String type;
  private final CountDownLatch terminated = new CountDownLatch(1);

  /** The commands that a type's view waits for. Its monitor owns it, and {@link #shut}. */
  private final Set<Job> unfinished = new HashSet<>();

  private volatile boolean shut;

  /** After {@link #shutdownNow}, what becomes of a command is up to its caller or to itself. */
  private volatile boolean stoppedNow;

  /** Held while {@link #shutdownNow} ends the jobs, whose outcomes are told on that same thread. */
  private final Object stopping = new Object();

  private final class Command extends Task {
    /** The command itself, or what it wraps, if that is one of ours. */
    private final @Nullable PoolFuture<?> future;

    /** Owned by this object's monitor: by the worker that runs it, or by whoever ends it. */
    private boolean taken;

    /** Set as it is taken. */
    private @Nullable Stage stage;

    Command(Runnable command, @Nullable PoolFuture<?> future) {
      super(
          pool.types.spec(type, ONCE, 0, null), 0, Kind.RUNNABLE, command, Vertx.currentContext());
      this.future = future;
    }

    synchronized boolean take() {
      boolean wasFree = !taken;
      taken = true;
      stage = wasFree ? Stage.of(body()) : stage;
      return wasFree;
    }

    @Override
    public @Nullable Object run() throws Throwable {
      try {
        if (take()) {
          runOnce();
        }
        return null;
      } catch (Retry wish) {
        // Being throttled would cost it no attempt.
        throw Retry.never(requireNonNull(wish.getCause()));
      }
    }

    private void runOnce() throws Throwable {
      try {
        if (stage != null) {
          failBeforeInterrupt(stage);
        }
        super.run();
      } finally {
        finished(this);
      }
      Throwable thrown = future != null ? future.thrown : stage != null ? stage.thrown() : null;
      if (thrown != null) {
        throw thrown;
      }
    }

    /** Otherwise the stage would get whatever its function makes of the interrupt. */
    private void failBeforeInterrupt(Stage own) {
      try {
        onCancel(
            () -> {
              Throwable why = failure();
              if (why != null && !stoppedNow) {
                own.fail(why);
              }
            });
      } catch (CancellationException calledOff) {
        // The function still runs, since after shutdownNow nothing else would complete the stage.
      }
    }

    @Override
    protected void onOutcome(@Nullable Object result, @Nullable Throwable failure) {
      if (failure == null || Thread.holdsLock(stopping)) {
        return;
      }
      boolean neverBegan = take();
      if (future != null && !(failure instanceof PoolException)) {
        future.fail(failure);
      }
      Stage own = stage;
      if (own != null) {
        CancelActions.runElsewhere(() -> failStage(own, failure, neverBegan));
        return;
      }
      // The JDK's way to say that a task was dropped is to cancel it.
      Stream.of(future, body())
          .filter(Future.class::isInstance)
          .forEach(dropped -> ((Future<?>) dropped).cancel(false));
      if (neverBegan) {
        finished(this);
      }
    }

    /** The stages that follow it run on this thread, and may block. */
    private void failStage(Stage own, Throwable failure, boolean neverBegan) {
      if (!own.fail(failure) && neverBegan) {
        // Only its own command can complete it, so that is told to give up as soon as it can.
        Thread.currentThread().interrupt();
        ((Runnable) body()).run();
      }
      if (neverBegan) {
        finished(this);
      }
    }

    @Override
    protected boolean isHeard() {
      return future != null
          || stoppedNow
          || body() instanceof CompletableFuture.AsynchronousCompletionTask;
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

    /** For a hook's failure. */
    void fail(Throwable failure) {
      super.setException(failure);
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

  /** The type is null for the whole pool. Throws a {@link PoolException} for a bad one. */
  public ExecutorView(Pool pool, @Nullable String type) {
    this.pool = pool;
    this.type = type;
    pool.types.spec(type, null, 0, null);
    if (type == null) {
      pool.supervision
          .closed()
          .compose(closed -> pool.runtime.terminated.future())
          .onComplete(done -> terminated.countDown());
    }
  }

  @Override
  public void execute(Runnable command) {
    PoolFuture<?> future = null;
    if (requireNonNull(command, "command") instanceof FutureTask<?>) {
      boolean wraps = command.getClass().getEnclosingClass() == ExecutorCompletionService.class;
      future = command instanceof PoolFuture<?> own ? own : wraps ? JUST_MADE.get() : null;
      JUST_MADE.remove();
    }
    Command job = new Command(command, future);
    if (future != null) {
      future.job = job;
    }
    if (type != null) {
      synchronized (unfinished) {
        if (shut) {
          throw new RejectedExecutionException("this executor of type " + type + " is shut down");
        }
        unfinished.add(job);
      }
    }
    PoolException refusal = pool.submit(job, null);
    if (refusal != null) {
      finished(job);
      throw new RejectedExecutionException(refusal.getMessage(), refusal);
    }
  }

  private void finished(@Nullable Job job) {
    if (type != null) {
      synchronized (unfinished) {
        unfinished.remove(job);
        if (shut && unfinished.isEmpty()) {
          terminated.countDown();
        }
      }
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
    shut = true;
    finished(null);
    if (type == null) {
      pool.supervision.close(false);
    }
  }

  @Override
  public List<Runnable> shutdownNow() {
    stoppedNow = true;
    shut = true;
    List<Job> ended;
    synchronized (unfinished) {
      ended = List.copyOf(unfinished);
    }
    synchronized (stopping) {
      ended.forEach(job -> job.cancel(false));
      ended.forEach(job -> job.cancel(true));
      ended = type == null ? pool.scheduler.closeNow() : ended;
    }
    List<Runnable> neverBegun = new ArrayList<>();
    for (Job job : ended) {
      if (job instanceof Command command && command.take()) {
        neverBegun.add((Runnable) command.body());
        finished(job);
      }
    }
    shutdown();
    return neverBegun;
  }

  @Override
  public boolean isShutdown() {
    return shut || (pool.scheduler.isDraining() && !pool.scheduler.isAccepting());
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
