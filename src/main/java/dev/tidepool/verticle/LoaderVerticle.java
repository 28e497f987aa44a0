package dev.tidepool.verticle;

import static java.util.Objects.requireNonNull;

import dev.tidepool.api.ITask;
import dev.tidepool.api.LoadSummary;
import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TaskSource;
import dev.tidepool.core.JobSpec;
import dev.tidepool.core.Prefetch;
import dev.tidepool.util.Backoff;
import dev.tidepool.util.Failures;
import dev.tidepool.util.PoolEvent;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * Fills the queue from one {@link TaskSource} and tells it the outcomes. Its thread owns the source
 * and the plain fields; other threads only leave notes and ask for a turn.
 */
final class LoaderVerticle<T extends ITask> extends OwnThreadVerticle {
  private static final long LEAST_BACKOFF_CAP_MS = 30_000;
  private static final long HELD_RETRY_MS = 10;

  final Promise<LoadSummary> summary = Promise.promise();

  private final TaskSource<T> source;

  /** Applies a type's defaults to the options that the source gives. Throws for a bad type. */
  private final BiFunction<@Nullable TaskOptions, Prefetch, JobSpec> specs;

  private final Prefetch prefetch = new Prefetch(null, this::nudge);
  private final AtomicBoolean turnRequested = new AtomicBoolean(true);
  private final Queue<Loaded> outcomes = new ConcurrentLinkedQueue<>();
  private final Queue<Promise<Integer>> topUps = new ConcurrentLinkedQueue<>();
  private volatile boolean pollDue;

  /** Owned by this object's monitor, so that an interrupt hits a load and nothing else. */
  private boolean loading;

  /** Loaded, but others filled the queue meanwhile. */
  private final Deque<Loaded> held = new ArrayDeque<>();

  private boolean exhausted;
  private boolean empty;
  private int failedLoads;
  private Runnable cancelTimer = () -> {};
  private long inPool;
  private long succeeded;
  private long failed;
  private long returned;
  private boolean cutShort;
  private boolean over;

  private final class Loaded extends Task {
    final T task;

    Loaded(T task, JobSpec spec) {
      super(spec, 0, Kind.ITASK, task, null);
      this.task = task;
    }

    @Override
    protected void onOutcome(@Nullable Object result, @Nullable Throwable failure) {
      outcomes.add(this);
      nudge();
    }
  }

  LoaderVerticle(
      PoolRuntime pool,
      TaskSource<T> source,
      BiFunction<@Nullable TaskOptions, Prefetch, JobSpec> specs) {
    super(pool, "loader", false);
    this.source = source;
    this.specs = specs;
    summary.future().onComplete(ended -> topUps.forEach(added -> added.tryComplete(0)));
  }

  /**
   * Asks for a turn, unless one is coming, the first has yet to be asked for, or the last is over.
   */
  void nudge() {
    if (!turnRequested.getAndSet(true) && !summary.future().isComplete()) {
      requestTurn();
    }
  }

  Future<Integer> topUp() {
    Promise<Integer> added = Promise.promise();
    topUps.add(added);
    if (summary.future().isComplete()) {
      added.tryComplete(0);
    }
    nudge();
    return added.future();
  }

  /** A source may wait for work for ever, which a closed pool cannot. */
  synchronized void interruptLoad() {
    if (loading) {
      ownThread().interrupt();
    }
  }

  @Override
  void turn() {
    // A thread that was given up takes no new turn, but must still tell the source its outcomes.
    while (turnRequested.getAndSet(false)) {
      step();
    }
  }

  private void step() {
    if (over) {
      return;
    }
    boolean heard = hearOutcomes();
    Promise<Integer> topUp = topUps.poll();
    // An outcome may have given the source new work, as a crawler's does.
    boolean due = pollDue || topUp != null || (failedLoads == 0 && (heard || !empty));
    int added = offerHeld();
    if (due && !exhausted && held.isEmpty()) {
      pollDue = false;
      load(room(topUp != null));
      added += offerHeld();
    }
    if (topUp != null) {
      topUp.tryComplete(added);
      nudge();
    }
    boolean open = !pool.scheduler.isDraining();
    if (inPool == 0 && held.isEmpty() && (exhausted || !open)) {
      finish();
    } else if (!open && !held.isEmpty()) {
      nudge();
    } else if (!held.isEmpty() && room(false) > 0) {
      // There is room, but not for this task: without a queue, its key or limit must be free too.
      pollIn(HELD_RETRY_MS);
    } else if (held.isEmpty() && !exhausted && !empty && failedLoads == 0 && room(false) > 0) {
      nudge();
    }
  }

  /** If there is none, the scheduler nudges this loader once there is. */
  private int room(boolean topUp) {
    int depth = Math.min(pool.options.getLoadSize(), pool.options.getQueueCapacity());
    return Math.min(
        pool.options.getLoadSize(),
        pool.scheduler.room(prefetch, depth, topUp ? depth : depth / 4));
  }

  private boolean hearOutcomes() {
    // Only those here now, or a steady stream of them would keep the next load waiting.
    int count = outcomes.size();
    for (int i = 0; i < count; i++) {
      Loaded job = outcomes.remove();
      inPool--;
      cutShort |=
          job.failure() instanceof PoolException why
              && why.reason() == PoolException.Reason.CLOSED
              && pool.scheduler.isDraining();
      tell(job.task, job.failure(), job.wasReturned());
    }
    return count > 0;
  }

  private void tell(T task, @Nullable Throwable failure, boolean neverRan) {
    returned += neverRan ? 1 : 0;
    succeeded += !neverRan && failure == null ? 1 : 0;
    failed += !neverRan && failure != null ? 1 : 0;
    guarded(neverRan ? () -> source.returned(task) : () -> source.finished(task, failure));
  }

  private void load(int room) {
    if (room == 0) {
      empty = false;
      failedLoads = 0;
      return;
    }
    long waitMs = pool.options.getPollIntervalMs();
    try {
      List<T> tasks = interruptibleLoad(room);
      tasks.forEach(this::hold);
      exhausted = source.isExhausted();
      empty = tasks.isEmpty();
      failedLoads = 0;
      if (!empty) {
        pool.report(
            new PoolEvent(
                PoolEvent.Kind.LOADED, "the queue was low", Map.of("tasks", tasks.size())));
        return;
      }
    } catch (Throwable failure) {
      if (!pool.scheduler.isDraining()) {
        reportFailure(failure);
      }
      waitMs =
          Backoff.millis(
              ++failedLoads,
              waitMs,
              Math.max(waitMs, LEAST_BACKOFF_CAP_MS),
              ThreadLocalRandom.current().nextDouble());
    }
    pollIn(waitMs);
  }

  private void pollIn(long waitMs) {
    cancelTimer.run();
    cancelTimer =
        pool.home.after(
            waitMs,
            () -> {
              pollDue = true;
              nudge();
            });
  }

  private List<T> interruptibleLoad(int room) throws Exception {
    synchronized (this) {
      loading = true;
    }
    try {
      return !pool.scheduler.isDraining() ? source.load(room) : List.of();
    } finally {
      synchronized (this) {
        loading = false;
      }
      Thread.interrupted();
    }
  }

  private void hold(T task) {
    try {
      TaskOptions options = source.options(requireNonNull(task, "the source returned a null task"));
      JobSpec spec = specs.apply(options, prefetch);
      if (spec.delayMs() > 0 && pool.options.getQueueCapacity() == 0) {
        throw new PoolException(
            PoolException.Reason.QUEUE_FULL, "a delayed task needs a queueCapacity above 0");
      }
      held.add(new Loaded(task, spec));
    } catch (Throwable failure) {
      tell(task, failure, false);
    }
  }

  private int offerHeld() {
    int added = 0;
    for (Loaded job = held.peek(); job != null; job = held.peek()) {
      PoolException refusal = pool.scheduler.submit(job);
      if (refusal == null) {
        inPool++;
        added++;
      } else if (refusal.reason() == PoolException.Reason.QUEUE_FULL) {
        break;
      } else {
        boolean closed = refusal.reason() == PoolException.Reason.CLOSED;
        cutShort |= closed;
        tell(job.task, refusal, closed);
      }
      held.remove();
    }
    return added;
  }

  private void finish() {
    over = true;
    cancelTimer.run();
    guarded(source::close);
    if (exhausted && !cutShort) {
      summary.tryComplete(new LoadSummary(succeeded, failed, returned));
    } else {
      summary.tryFail(
          new PoolException(
              PoolException.Reason.CLOSED, "the pool closed before the source's tasks were done"));
    }
  }

  private void guarded(ITask call) {
    try {
      call.executeTask();
    } catch (Throwable failure) {
      reportFailure(failure);
    }
  }

  private void reportFailure(Throwable failure) {
    pool.report(PoolEvent.loadFailed(Failures.describe(failure), failure));
  }
}
