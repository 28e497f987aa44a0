package dev.tidepool.verticle;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.tidepool.api.ITask;
import dev.tidepool.api.LoadSummary;
import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.RunningTask;
import dev.tidepool.api.TaskHook;
import dev.tidepool.api.TaskSource;
import dev.tidepool.api.internal.Guard;
import dev.tidepool.api.internal.PoolEvent;
import dev.tidepool.core.Host;
import dev.tidepool.core.Job;
import dev.tidepool.core.Scheduler;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs a {@link Scheduler} on Vert.x. The supervisor's context, called home, owns the timers and
 * the loaders; the public methods are safe on any thread.
 */
public final class PoolRuntime implements Host {

  private static final long SOONEST_TICK = 100_000;
  private static final long WATCHDOG_MS = 500;

  /** What sources and the store get for their last words, once the drain's time is over. */
  private static final long GRACE = MILLISECONDS.toNanos(500);

  private static final String PROCESS = UUID.randomUUID().toString().substring(0, 8);

  public final Vertx vertx;
  public final PoolOptions options;
  public final String node;
  public final Scheduler scheduler;
  public final Observers observers = new Observers();
  public final EventFeed events = new EventFeed(this);
  public volatile @Nullable TaskHook hook;

  /** The end waits for this, after the last task and within the drain's time. */
  public volatile Supplier<Future<?>> lastWords = Future::succeededFuture;

  final Mailboxes mailboxes;
  final WorkerThreads workers;

  private final Loaders loaders = new Loaders(this);
  private final Runnable tick;
  private final Promise<Void> opened = Promise.promise();
  private final Promise<Void> draining = Promise.promise();
  private final Promise<Void> ended = Promise.promise();
  private final Promise<Void> terminated = Promise.promise();
  private volatile @Nullable Context home;
  private volatile @Nullable Context deployer;
  private Runnable cancelTick = () -> {};

  public PoolRuntime(Vertx vertx, PoolOptions options) {
    this.vertx = vertx;
    this.options = options;
    workers = new WorkerThreads(this);
    mailboxes = new Mailboxes(vertx);
    node = requireNonNullElse(Internals.nodeId(vertx), PROCESS);
    Census threads = new Census(options.isVirtualThreads());
    Runnable census = () -> threads.take(workers.all());
    Scheduler.Machine machine =
        new Scheduler.Machine(
            Runtime.getRuntime().availableProcessors(),
            System::nanoTime,
            () -> MILLISECONDS.toNanos(System.currentTimeMillis()),
            () -> ThreadLocalRandom.current().nextDouble());
    scheduler = new Scheduler(options, node, machine, this);
    tick = () -> scheduler.tick(census);
  }

  /** On the submitter's thread, so that the hooks can take along what it has there. */
  public void prepare(Task task) {
    TaskHook all = hook;
    if (all != null) {
      task.hook = all.forSubmission();
    }
  }

  public void setHome(Context supervisor) {
    deployer = Internals.withoutDeployment(supervisor);
    home = supervisor;
  }

  public boolean isSupervisor(Object deployment) {
    return deployment.equals(Internals.deploymentOf(home));
  }

  /** Opens the pool, at home. Completes when the minimum of workers is up. */
  public Future<Void> start() {
    List<Runnable> timers =
        List.of(
            every(options.getStatsIntervalMs(), this::publishStats),
            // An Error can break the chain in which each tick asks for the next.
            every(WATCHDOG_MS, this::tickIfOverdue),
            every(WATCHDOG_MS, workers.headroom::releaseIfGrowthEnded),
            workers.headroom::release);
    ended().onComplete(done -> timers.forEach(Runnable::run));
    scheduler.open();
    opened.tryComplete();
    // The first one loads the JSON classes, which takes long enough to delay the first burst.
    publishStats();
    return workers.settled();
  }

  /** A timer at home that, unlike Vert.x's, survives a full heap. Returns what cancels it. */
  public Runnable every(long millis, Runnable action) {
    return Internals.repeat(home(), millis, action);
  }

  /** The same, once. */
  public Runnable after(long millis, Runnable action) {
    return Internals.schedule(home(), MILLISECONDS.toNanos(millis), action);
  }

  /** Completes once the workers that were asked for, or told to go, have started or ended. */
  public Future<Void> settled() {
    return fromHome(workers::settled);
  }

  public <T extends ITask> Future<LoadSummary> load(
      TaskSource<T> source, LoaderVerticle.Specs specs) {
    return fromHome(() -> loaders.add(source, specs));
  }

  public Future<Integer> topUp() {
    return fromHome(loaders::topUp);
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
          mailboxes.flush();
          if (!atHome(over::complete)) {
            over.complete();
          }
        });
    return over.future();
  }

  /** Stops admission at once. */
  public void close(boolean withDeadline) {
    scheduler.close(withDeadline);
    draining.tryComplete();
    if (home == null) {
      // Nothing was accepted, and nothing will tick.
      ended.tryComplete();
      terminated.tryComplete();
    }
  }

  /** Completes, on no context as the next three do, when the pool begins to accept tasks. */
  public Future<Void> opened() {
    return opened.future();
  }

  /** When it begins to stop or to close. */
  public Future<Void> draining() {
    return draining.future();
  }

  /** When the drain is over and the threads are gone or given up. */
  public Future<Void> ended() {
    return ended.future();
  }

  /** When the bodies of tasks that ignored their interrupt have returned too. */
  public Future<Void> lastBodyReturned() {
    return terminated.future();
  }

  @Override
  public void startWorkers() {
    atHome(workers::launchRequested);
  }

  @Override
  public void rearmTimer() {
    atHome(
        () -> {
          long delay = Math.max(SOONEST_TICK, scheduler.nanosUntilTick());
          cancelTick.run();
          if (!ended.future().isComplete()) {
            cancelTick = Internals.schedule(home(), delay, tick);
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
  public void closed(List<RunningTask> leftBehind) {
    mailboxes.flush();
    if (!atHome(
        () -> {
          long nanos = scheduler.drainNanosLeft() + GRACE;
          Promise<Void> said = Promise.promise();
          Runnable cancelTimer = Internals.schedule(home(), nanos, said::tryComplete);
          said.future().onComplete(over -> cancelTimer.run());
          lastWords.get().onComplete(over -> said.tryComplete());
          Future.join(loaders.stop(nanos), said.future())
              .onComplete(done -> atHome(() -> sayGoodbye(leftBehind)));
        })) {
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

      workers.all().forEach(WorkerVerticle::abandon);
      events.flush();
      publishStats();
      String reason =
          leftBehind.isEmpty()
              ? "every worker has ended"
              : leftBehind.size() + " tasks ignore their interrupt and keep their threads";
      Map<String, Object> left =
          Map.of("left", leftBehind.stream().map(RunningTask::toJson).toList());
      events.publishLast(
          new PoolEvent(PoolEvent.Kind.CLOSED, reason, () -> left, !leftBehind.isEmpty(), null));
    } finally {
      ended.tryComplete();
    }
  }

  private void publishStats() {
    scheduler.endInterval();
    PoolStats stats = scheduler.stats(true);
    observers.stats(stats);
    vertx.eventBus().publish(options.getName() + ".stats", stats.toJson());
  }

  /** On the same event loop as home, but of no deployment. */
  public Context deployer() {
    return requireNonNull(deployer);
  }

  Context home() {
    return requireNonNull(home);
  }

  /** Returns false if there is no home: before the start, or after Vert.x has closed. */
  public boolean atHome(Runnable action) {
    return Internals.tryRunOn(home, () -> Guard.run(action));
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
