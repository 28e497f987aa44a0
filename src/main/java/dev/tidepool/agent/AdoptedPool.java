package dev.tidepool.agent;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.PoolException;
import dev.tidepool.core.JobSpec;
import dev.tidepool.pool.Pool;
import dev.tidepool.util.CurrentTask;
import dev.tidepool.verticle.Lender;
import java.util.Collections;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Makes each command of one of Vert.x's worker pools a job of a Tidepool pool, which runs it on
 * that worker pool's threads. Safe on any thread.
 */
final class AdoptedPool implements Lender {
  /** How often a worker verticle that is never idle shows what its events have become. */
  private static final long LONGEST_TURN_MS = 250;

  final AdoptedExecutor executor;
  final ThreadPoolManager manager;
  final Pool pool;
  final Findings findings;

  private final CallSites sites = new CallSites();
  private final Inbox inbox = new Inbox(this::askForDrain);
  private final Runnable drain = inbox::drain;

  /** The commands that have not ended. An ordered queue counts once. */
  private final AtomicInteger unfinished = new AtomicInteger();

  private final Map<Object, OrderedQueue> queues = Collections.synchronizedMap(new WeakHashMap<>());

  AdoptedPool(AdoptedExecutor executor, ThreadPoolManager manager) {
    this.executor = executor;
    this.manager = manager;
    pool = Pool.of(manager);
    findings = new Findings(pool, executor.mode, executor.threads.size);
  }

  void startTimers() {
    findings.start();
    // In case a full heap has swallowed the request for a drain.
    pool.home.every(LONGEST_TURN_MS, drain);
    pool.home.every(
        LONGEST_TURN_MS,
        () ->
            pool.runtime.workers.forEachRunning(
                job -> {
                  if (job instanceof OrderedCall call) {
                    call.endTurn();
                  }
                }));
  }

  /** Returns false if the pool is closed. */
  boolean take(Runnable command) {
    Object tasks = VertxTasks.queueOf(command);
    Supplier<?> worker = tasks == null ? null : CurrentTask.OF_THREAD.get();
    OrderedCall sender =
        worker != null && worker.get() instanceof OrderedCall call && equals(call.adopted)
            ? call
            : null;
    if (sender != null && sender.goesOn(command)) {
      return true;
    } else if (!pool.scheduler.isAccepting() || executor.isShutdown()) {
      return false;
    }
    boolean hasThread = unfinished.incrementAndGet() <= executor.threads.size;
    if (tasks == null) {
      AdoptedCall call =
          new AdoptedCall(this, command, sites.of(command, Throwable::new), hasThread);
      if (inbox.isEmpty()) {
        call.submit();
      } else {
        inbox.add(call::submit);
      }
      return true;
    }
    OrderedQueue queue = queues.computeIfAbsent(tasks, unknown -> new OrderedQueue());
    queue.woke(System.nanoTime());
    Throwable stack = queue.hasEvents ? null : new Throwable();
    Runner runner = new Runner(command, tasks, queue, hasThread, new AtomicBoolean());
    if (sender != null) {
      sender.woke(runner);
    }
    inbox.add(() -> submitFirst(runner, stack));
    return true;
  }

  private void submitFirst(Runner runner, @Nullable Throwable stack) {
    if (!runner.claimed().getAndSet(true)) {
      try {
        new OrderedCall(this, runner, stack).submit();
      } catch (OutOfMemoryError full) {
        runner.claimed().set(false);
        throw full;
      }
    }
  }

  void commandEnded() {
    unfinished.decrementAndGet();
  }

  /** A worker that is woken for this will mostly run the call too, so that costs no second wake. */
  private void askForDrain() {
    if (!pool.scheduler.wakeWorker()) {
      pool.home.run(drain);
    }
    if (executor.isShutdown()) {
      executor.threads.runOnNewThread(drain);
    }
  }

  /** Of the task that is first in an ordered queue; null if that is empty. */
  @Nullable CallSite siteOfFirst(Runner runner, @Nullable Throwable stack) {
    Object task = VertxTasks.firstTask(runner.tasks());
    runner.queue().hasEvents = task != null && VertxTasks.callable(task) == null;
    return task == null ? null : sites.of(task, () -> stack);
  }

  JobSpec specOf(@Nullable CallSite site) {
    CallSite.Name name = site == null ? null : site.name();
    try {
      JobSpec spec = pool.types.spec(name == null ? null : name.type(), null, 0, null);
      spec.lane().locate(name == null ? null : name.line());
      return spec;
    } catch (PoolException oneTypeTooMany) {
      return pool.types.spec(null, null, 0, null);
    }
  }

  @Override
  public void execute(int worker, Runnable turns) {
    executor.threads.execute(worker, turns);
  }

  @Override
  public void beforeTurn() {
    inbox.drain();
  }

  @Override
  public boolean isHeard(String address) {
    return !executor.owner.isClosing
        && VertxTasks.hasStartedBus(pool.vertx)
        && (pool.vertx.isClustered() || VertxTasks.hasConsumer(pool.vertx, address));
  }

  /** After its threads have been shut down. Those have had their interrupt, and get no second. */
  void close() {
    findings.close();
    pool.runtime.close(false);
    pool.scheduler.clear();
    if (!inbox.isEmpty()) {
      executor.threads.runOnNewThread(drain);
    }
  }
}
