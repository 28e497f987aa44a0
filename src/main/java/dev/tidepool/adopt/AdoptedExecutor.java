package dev.tidepool.adopt;

import static java.util.Objects.requireNonNull;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.Sizing;
import dev.tidepool.bus.BusEndpoint;
import dev.tidepool.core.JobSpec;
import dev.tidepool.core.Visitor;
import dev.tidepool.pool.Pool;
import dev.tidepool.util.Check;
import dev.tidepool.verticle.Internals;
import dev.tidepool.verticle.Task;
import io.vertx.core.Context;
import java.util.List;
import java.util.concurrent.AbstractExecutorService;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Stands in for the executor of Vert.x's default worker pool, and makes each of its tasks a job of
 * a pool. While it only observes, Vert.x's own executor still runs them, in its own order.
 *
 * <p>No caller expects a task to be refused or dropped, and an ordered queue would stop for ever.
 * So whatever the pool does not run, Vert.x's executor does.
 */
final class AdoptedExecutor extends AbstractExecutorService {
  private final ExecutorService original;
  private final int size;

  /** Vert.x's own, so that its blocked-thread checker watches them. Null while it only observes. */
  private final @Nullable ThreadFactory threads;

  private final CallSites sites = new CallSites();
  private final OrderedQueues queues = new OrderedQueues();
  private final ThreadLocal<Watcher> watchers = ThreadLocal.withInitial(Watcher::new);

  private record Attached(ThreadPoolManager manager, Pool pool, Findings findings) {}

  /** Null until a task or a user tells which Vert.x this is. */
  private volatile @Nullable Attached attached;

  AdoptedExecutor(ExecutorService original, int size, @Nullable ThreadFactory threads) {
    this.original = original;
    this.size = size;
    this.threads = threads;
  }

  /** The pool is no verticle, so deployments and the order of closing stay as they were. */
  synchronized ThreadPoolManager attach(Context any) {
    Attached known = attached;
    if (known != null) {
      return known.manager;
    }
    PoolOptions options =
        new PoolOptions()
            .setName(Adoption.POOL)
            .setMinWorkers(0)
            .setQueueCapacity(Integer.MAX_VALUE)
            .setDrainTimeoutMs(Check.MAX_MS)
            .setStuckAfterMs(Check.MAX_MS);
    if (threads == null) {
      options.setSizing(Sizing.OBSERVE).setMaxWorkers(size);
    }
    Context home = Internals.withoutDeployment(any);
    return Internals.within(
        home,
        () -> {
          ThreadPoolManager manager = ThreadPoolManager.create(any.owner(), options);
          Pool pool = Pool.of(manager);
          pool.runtime.borrowedThreads = threads;
          pool.supervision.startWithoutSupervisor(home, manager);
          BusEndpoint.listen(pool);
          if (threads != null) {
            // Or a pause would keep worker verticles from stopping.
            Internals.beforeVertxCloses(
                any.owner(),
                () -> {
                  pool.runtime.close(false);
                  return io.vertx.core.Future.succeededFuture();
                });
          }
          attached = new Attached(manager, pool, new Findings(pool));
          return manager;
        });
  }

  @Override
  public void execute(Runnable command) {
    Object queue = VertxTasks.queueOf(command);
    Object task = queue == null ? command : VertxTasks.firstTask(queue);
    long since = System.nanoTime();
    if (queue != null && threads == null && watchers.get().goesOnWith(command)) {
      return;
    } else if (task != null) {
      // The stack is the caller's only if no queue lies between.
      submit(
          adopt(command, queue, task, queue == null ? Throwable::new : () -> null),
          since,
          threads == null || queue == null ? original : this::finishQueue);
      return;
    }
    // The queue gets its task only after this returns, so another thread must look at it.
    Throwable stack = new Throwable();
    queues.woke(requireNonNull(queue), since);
    original.execute(
        () ->
            submit(
                adopt(command, queue, VertxTasks.firstTask(requireNonNull(queue)), () -> stack),
                since,
                Runnable::run));
  }

  /**
   * A queue's runner would have kept its thread, and finished its tasks even after Vert.x had
   * closed. Ours gives its thread back after each task, so then it needs a new one.
   */
  private void finishQueue(Runnable runner) {
    try {
      original.execute(runner);
    } catch (RejectedExecutionException closed) {
      requireNonNull(threads).newThread(runner).start();
    }
  }

  private Command adopt(
      Runnable command,
      @Nullable Object queue,
      @Nullable Object task,
      Supplier<@Nullable Throwable> stack) {
    Context context = attached == null && task != null ? VertxTasks.context(task) : null;
    if (context != null && !original.isShutdown() && VertxTasks.hasStarted(context.owner())) {
      attach(context);
    }
    long inOrder =
        queue == null ? 0 : queues.turn(queue, VertxTasks.length(queue), System.nanoTime());
    return new Command(command, queue, task == null ? null : sites.typeOf(task, stack), inOrder);
  }

  /** The executor is Vert.x's, or this very thread if that is one of its own. */
  private void submit(Command command, long since, Executor vertx) {
    Attached to = attached;
    AdoptedTask job = to == null ? null : command.submitTo(to.pool);
    if (to == null || job == null) {
      vertx.execute(command.runnable);
    } else if (threads == null) {
      vertx.execute(() -> watchers.get().watch(to.pool, job, since));
    }
  }

  /** What Vert.x has asked to be run, with its queue if it is the runner of one. */
  private final class Command {
    final Runnable runnable;
    final @Nullable Object queue;
    final @Nullable String type;

    /** The nanoseconds that it has waited for its turn in the queue. */
    final long inOrder;

    Command(Runnable runnable, @Nullable Object queue, @Nullable String type, long inOrder) {
      this.inOrder = inOrder;
      this.runnable = runnable;
      this.queue = queue;
      this.type = type;
    }

    /** Null if the pool is closed. */
    @Nullable AdoptedTask submitTo(Pool pool) {
      JobSpec spec;
      try {
        spec = pool.types.spec(type, null, 0, null);
      } catch (PoolException oneTypeTooMany) {
        spec = pool.types.spec(null, null, 0, null);
      }
      AdoptedTask job = new AdoptedTask(spec, this);
      if (inOrder > 0) {
        requireNonNull(attached).findings.waitedInOrder(job.type(), inOrder);
      }
      return pool.scheduler.submit(job) == null ? job : null;
    }
  }

  private final class AdoptedTask extends Task {
    final Command command;
    private final AtomicBoolean taken = new AtomicBoolean();

    AdoptedTask(JobSpec spec, Command command) {
      super(spec, 0, Kind.RUNNABLE, command.runnable, null);
      this.command = command;
    }

    @Override
    protected long waitedElsewhere() {
      return command.inOrder;
    }

    @Override
    protected boolean runsElsewhere() {
      return threads == null;
    }

    @Override
    public @Nullable Object run() {
      if (!taken.getAndSet(true)) {
        if (command.queue != null) {
          VertxTasks.stopAfterFirstTask(command.queue, AdoptedExecutor.this);
        }
        command.runnable.run();
      }
      return null;
    }

    @Override
    protected void onOutcome(@Nullable Object result, @Nullable Throwable failure) {
      if (failure == null || threads == null || taken.getAndSet(true)) {
        return;
      } else if (command.queue != null) {
        finishQueue(command.runnable);
      } else if (!original.isShutdown()) {
        original.execute(command.runnable);
      }
    }
  }

  /** One of Vert.x's own threads, as a worker of a pool that only observes. */
  private final class Watcher extends Visitor {
    private @Nullable Runnable running;
    private boolean goesOn;

    /** A queue's runner keeps its thread from one task to the next, as it would without us. */
    boolean goesOnWith(Runnable runner) {
      goesOn |= runner.equals(running);
      return runner.equals(running);
    }

    void watch(Pool pool, AdoptedTask first, long since) {
      Command command = first.command;
      running = command.runnable;
      try {
        AdoptedTask job = first;
        for (long wait = System.nanoTime() - since; job != null; wait = 0) {
          goesOn = false;
          visit(pool.scheduler, job, wait, pool.runtime.observers);
          job =
              goesOn
                  ? adopt(
                          command.runnable,
                          command.queue,
                          VertxTasks.firstTask(requireNonNull(command.queue)),
                          () -> null)
                      .submitTo(pool)
                  : null;
        }
      } finally {
        running = null;
      }
      if (goesOn) {
        command.runnable.run();
      }
    }
  }

  /** Vert.x calls this as the last step of its close. */
  @Override
  public List<Runnable> shutdownNow() {
    List<Runnable> neverBegun = original.shutdownNow();
    Attached to = attached;
    if (to != null) {
      to.findings.close();
      to.pool.scheduler.closeNow();
    }
    return neverBegun;
  }

  @Override
  public void shutdown() {
    shutdownNow();
  }

  @Override
  public boolean isShutdown() {
    return original.isShutdown();
  }

  @Override
  public boolean isTerminated() {
    return original.isTerminated();
  }

  @Override
  public boolean awaitTermination(long timeout, TimeUnit unit) throws InterruptedException {
    return original.awaitTermination(timeout, unit);
  }
}
