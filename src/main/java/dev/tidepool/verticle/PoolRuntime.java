package dev.tidepool.verticle;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.tidepool.api.ITask;
import dev.tidepool.api.LoadSummary;
import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.RunningTask;
import dev.tidepool.api.TaskHook;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TaskSource;
import dev.tidepool.core.Controls;
import dev.tidepool.core.Host;
import dev.tidepool.core.PoolCore;
import dev.tidepool.core.PoolEvent;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs a {@link PoolCore} on Vert.x. The supervisor's context, called home, owns the timers, the
 * workers and the loaders; the public methods are safe on any thread.
 */
public final class PoolRuntime implements Host {
  private static final long SOONEST_TICK = 100_000;
  private static final long GRACE = MILLISECONDS.toNanos(500);
  private static final String PROCESS = UUID.randomUUID().toString().substring(0, 8);

  public final PoolCore core;
  public final String node;
  public final Observers observers = new Observers();

  public final Vertx vertx;
  public final PoolOptions options;

  final Mailboxes mailboxes;
  final Workers workers = new Workers(this);
  volatile @Nullable TaskHook hook;

  private final Loaders loaders = new Loaders(this);
  private final EventFeed events = new EventFeed(this);
  private final Promise<Void> closing = Promise.promise();
  private final Promise<Void> loadersEnded = Promise.promise();
  private final Promise<Void> stopped = Promise.promise();
  private final AtomicReference<@Nullable Long> closingSince = new AtomicReference<>();
  private volatile @Nullable Context home;
  private volatile @Nullable Context deployer;
  private Runnable cancelTick = () -> {};
  private long statsTimer = -1;
  private volatile Supplier<Future<?>> lastWords = Future::succeededFuture;

  public PoolRuntime(Vertx vertx, PoolOptions options) {
    this.vertx = vertx;
    this.options = options;
    mailboxes = new Mailboxes(vertx);
    node = Objects.requireNonNullElse(Internals.nodeId(vertx), PROCESS);
    core =
        new PoolCore(
            options,
            node,
            Runtime.getRuntime().availableProcessors(),
            System::nanoTime,
            () -> ThreadLocalRandom.current().nextDouble(),
            this);
  }

  public void setHome(Context supervisor) {
    deployer = Internals.withoutDeployment(supervisor);
    home = supervisor;
  }

  /** Opens the pool, at home. Completes when the minimum of workers is up. */
  public Future<Void> start() {
    statsTimer = vertx.setPeriodic(options.getStatsIntervalMs(), id -> publishStats());
    core.open();
    // The first one loads the JSON classes, which takes long enough to delay the first burst.
    publishStats();
    return settled();
  }

  /** Completes once the workers that were asked for, or told to go, have started or ended. */
  public Future<Void> settled() {
    return fromHome(() -> Future.future(quiet -> workers.whenSettled(quiet::complete)));
  }

  /** Completes, on no context, when admission stops. */
  public Future<Void> closing() {
    return closing.future();
  }

  /** Makes the close wait for this, after the last task and within the drain's time. */
  public void beforeStopping(Supplier<Future<?>> action) {
    lastWords = action;
  }

  public void setHook(TaskHook hook) {
    this.hook = hook;
  }

  public <T extends ITask> Future<LoadSummary> load(
      TaskSource<T> source, Function<TaskOptions, Controls> controls) {
    return fromHome(() -> loaders.add(new LoaderVerticle<>(this, source, controls)));
  }

  public Future<Integer> topUp() {
    return fromHome(loaders::topUp);
  }

  public List<JsonObject> recentFailures() {
    return events.recentFailures();
  }

  @Override
  public void logUnheard(PoolEvent event) {
    events.log(event);
  }

  /**
   * Stops admission at once. Completes, on no context, when the drain is over and the threads are
   * gone.
   */
  public Future<Void> close() {
    closingSince.compareAndSet(null, System.nanoTime());
    core.close();
    closing.tryComplete();

    return stopped.future();
  }

  @Override
  public void startWorkers() {
    atHome(
        () -> {
          workers.launchRequested();
          workers.tellIfSettled();
        });
  }

  @Override
  public void rearmTimer() {
    atHome(
        () -> {
          long delay = Math.max(SOONEST_TICK, core.nanosUntilTick());
          cancelTick.run();
          if (!stopped.future().isComplete()) {
            cancelTick = Internals.schedule(home(), delay, () -> core.tick(workers.census()));
          }
        });
  }

  /** A surge of threads that compute can keep the timer from its turn just when it is needed. */
  void tickIfOverdue() {
    if (core.nanosUntilTick() <= 0) {
      core.tick(workers.census());
    }
  }

  @Override
  public void report(PoolEvent event) {
    events.publish(event);
  }

  @Override
  public void drained() {
    if (!atHome(() -> loaders.stop(nanosLeft()).onComplete(done -> loadersEnded.complete()))) {
      loadersEnded.complete();
    }
  }

  @Override
  public void stopped(List<RunningTask> leftBehind) {
    mailboxes.flush();
    if (!atHome(
        () ->
            lastWords
                .get()
                .timeout(nanosLeft(), NANOSECONDS)
                .eventually(loadersEnded::future)
                .onComplete(done -> atHome(() -> sayGoodbye(leftBehind))))) {
      stopped.tryComplete();
    }
  }

  private long nanosLeft() {
    long now = System.nanoTime();
    long spent = now - Objects.requireNonNullElse(closingSince.get(), now);
    return Math.max(0, MILLISECONDS.toNanos(options.getDrainTimeoutMs()) - spent) + GRACE;
  }

  private void sayGoodbye(List<RunningTask> leftBehind) {
    cancelTick.run();
    vertx.cancelTimer(statsTimer);
    workers.abandonAll();
    events.flush();
    publishStats();
    String reason =
        leftBehind.isEmpty()
            ? "every worker has ended"
            : leftBehind.size() + " tasks ignore their interrupt and keep their threads";
    PoolEvent closed =
        new PoolEvent(
            PoolEvent.Kind.CLOSED,
            reason,
            Map.of("left", leftBehind.stream().map(RunningTask::toJson).toList()));
    events.publishNow(closed, 1);
    if (!leftBehind.isEmpty()) {
      events.logNow(closed, 1);
    }
    stopped.tryComplete();
  }

  private void publishStats() {
    PoolStats stats = core.endInterval();
    observers.stats(stats);
    vertx.eventBus().publish(options.getName() + ".stats", stats.toJson());
  }

  /** On the same event loop as home. */
  Context deployer() {
    return requireNonNull(deployer);
  }

  Context home() {
    return requireNonNull(home);
  }

  /** Returns false if there is no home: before the start, or after Vert.x has closed. */
  boolean atHome(Runnable action) {
    return Internals.tryRunOn(home, action);
  }

  /** Asks at home, and answers on the caller's context. */
  public <T extends @Nullable Object> Future<T> fromHome(Supplier<Future<T>> question) {
    Internals.ContextFuture<T> answer = new Internals.ContextFuture<>(Vertx.currentContext());
    if (!atHome(
        () ->
            Future.succeededFuture().compose(ready -> question.get()).onComplete(answer::settle))) {
      answer.tryFail(
          new PoolException(
              PoolException.Reason.CLOSED, "pool " + options.getName() + " is not running"));
    }
    return answer;
  }
}
