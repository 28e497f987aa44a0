package dev.tidepool.verticle;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.RunningTask;
import dev.tidepool.core.Host;
import dev.tidepool.core.Job;
import dev.tidepool.core.Scheduler;
import dev.tidepool.util.PoolEvent;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.core.json.JsonObject;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeoutException;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Runs a {@link Scheduler} on Vert.x. The public methods are safe on any thread. */
public final class PoolRuntime implements Host {
  private static final long SOONEST_TICK = 100_000;
  private static final long WATCHDOG_MS = 500;

  /** What sources and the store get for their last words, once the drain's time is over. */
  private static final long GRACE_MS = 500;

  /** Completes, on no context as the next three do, when the pool begins to accept tasks. */
  public final Promise<Void> opened = Promise.promise();

  /** When it begins to stop or to close. */
  public final Promise<Void> draining = Promise.promise();

  /** When the drain is over and the threads are gone or given up. */
  public final Promise<Void> ended = Promise.promise();

  /** When the bodies of tasks that ignored their interrupt have returned too. */
  public final Promise<Void> terminated = Promise.promise();

  public final Home home;
  public final Peers peers;
  public final Scheduler scheduler;
  public final EventFeed events;
  public final WorkerThreads workers;
  public final Loaders loaders = new Loaders(this);
  public final Observers observers = new Observers();
  public final Hooks hooks = new Hooks();

  /** The end waits for this, after the last task and within the drain's time. */
  public volatile Supplier<Future<?>> lastWords = Future::succeededFuture;

  /** Set before the start, it supplies the workers' threads. The workers are then no verticles. */
  public volatile @Nullable Lender lender;

  final Vertx vertx;
  final PoolOptions options;

  private final Runnable tick;
  private Runnable cancelTick = () -> {};

  public PoolRuntime(Vertx vertx, PoolOptions options) {
    this.vertx = vertx;
    this.options = options;
    home = new Home(options.getName(), ended.future());
    peers = new Peers(vertx, options.getName());
    events = new EventFeed(this);
    workers = new WorkerThreads(this);
    Census threads = new Census(ManagementFactory.getThreadMXBean(), options.isVirtualThreads());
    Runnable census = () -> threads.take(workers.all());
    Scheduler.Machine machine =
        new Scheduler.Machine(
            Runtime.getRuntime().availableProcessors(),
            System::nanoTime,
            () -> MILLISECONDS.toNanos(System.currentTimeMillis()),
            () -> ThreadLocalRandom.current().nextDouble());
    scheduler = new Scheduler(options, peers.self, machine, this);
    tick = () -> scheduler.tick(census);
  }

  /** Opens the pool, at home. Completes when the minimum of workers is up. */
  public Future<Void> start() {
    home.every(options.getStatsIntervalMs(), this::publishStats);
    // An Error can break the chain in which each tick asks for the next.
    home.every(WATCHDOG_MS, this::tickIfOverdue);
    home.every(WATCHDOG_MS, workers.headroom::releaseIfGrowthEnded);
    ended.future().onComplete(over -> workers.headroom.release());
    scheduler.open();
    opened.tryComplete();
    // The first one loads the JSON classes, which takes long enough to delay the first burst.
    publishStats();
    return workers.settled();
  }

  /** The application is going down. Completes once the tasks that were accepted so far are over. */
  public Future<Void> stop() {
    scheduler.stop();
    draining.tryComplete();
    return await(job -> true);
  }

  /** Completes once the chosen ones of the present jobs are over and their futures have heard. */
  public Future<Void> await(Predicate<Job> chosen) {
    Promise<Void> over = Promise.promise();
    scheduler.await(
        chosen,
        () -> {
          if (!home.run(over::complete)) {
            over.complete();
          }
        });
    return over.future();
  }

  /** Stops admission at once. */
  public void close(boolean withDeadline) {
    scheduler.close(withDeadline);
    draining.tryComplete();
    if (!home.exists()) {
      // Nothing was accepted, and nothing will tick.
      ended.tryComplete();
      terminated.tryComplete();
    }
  }

  @Override
  public void startWorkers() {
    // Not at home: the application may be blocking that event loop, even until this task has run.
    workers.launchRequested();
  }

  @Override
  public void rearmTimer() {
    home.run(
        () -> {
          long delay = Math.max(SOONEST_TICK, scheduler.nanosUntilTick());
          cancelTick.run();
          if (!ended.future().isComplete()) {
            cancelTick = Internals.schedule(home.context(), delay, 0, tick);
          }
        });
  }

  /** A surge of threads that compute can keep the timer from its turn just when it is needed. */
  void tickIfOverdue() {
    if (scheduler.nanosUntilTick() <= 0) {
      tick.run();
    }
  }

  @Override
  public void report(PoolEvent event) {
    events.publish(event);
  }

  @Override
  public void countFailure() {
    events.countFailure();
  }

  @Override
  public void refused(String reason, @Nullable String type, @Nullable String tenant) {
    events.refused(reason, type, tenant);
  }

  @Override
  public void closed(List<RunningTask> leftBehind) {
    if (!home.run(
        () ->
            home.within(
                    NANOSECONDS.toMillis(scheduler.drainNanosLeft()) + GRACE_MS,
                    Future.join(lastWords.get(), loaders.stop()),
                    TimeoutException::new)
                .onComplete(done -> home.run(() -> sayGoodbye(leftBehind))))) {
      ended.tryComplete();
    }
  }

  @Override
  public void terminated() {
    terminated.tryComplete();
  }

  private void sayGoodbye(List<RunningTask> leftBehind) {
    try {
      cancelTick.run();
      loaders.abandon();
      workers.all().forEach(TaskWorker::abandon);
      events.flush();
      publishStats();
      String reason =
          leftBehind.isEmpty()
              ? "every worker has ended"
              : leftBehind.size() + " tasks ignore their interrupt and keep their threads";
      Map<String, Object> left =
          Map.of("left", leftBehind.stream().map(RunningTask::toJson).toList());
      events.publishLast(
          new PoolEvent(PoolEvent.Kind.CLOSED, reason, left, !leftBehind.isEmpty(), null));
    } finally {
      ended.tryComplete();
    }
  }

  private void publishStats() {
    scheduler.endInterval();
    PoolStats stats = scheduler.stats(true);
    observers.stats(stats);
    publish("stats", stats::toJson);
  }

  void publish(String topic, Supplier<JsonObject> body) {
    String address = options.getName() + "." + topic;
    Lender application = lender;
    if (application == null || application.isHeard(address)) {
      vertx.eventBus().publish(address, body.get());
    }
  }
}
