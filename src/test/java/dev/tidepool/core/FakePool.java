package dev.tidepool.core;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.RunningTask;
import dev.tidepool.api.Sizing;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TypeOptions;
import dev.tidepool.util.PoolEvent;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.LongSupplier;
import java.util.stream.Stream;

/** The real core on a fake clock, with workers that a test steps by hand. */
final class FakePool implements Host {
  final Scheduler scheduler;
  final List<PoolEvent> events = new ArrayList<>();
  final List<Task> started = new ArrayList<>();
  final Set<FakeWorker> threads = new HashSet<>();
  final Deque<FakeWorker> woken = new ArrayDeque<>();
  final Deque<FakeWorker> retiring = new ArrayDeque<>();
  long nowMs;
  boolean startsFail;
  Worker.Activity activity = Worker.Activity.BLOCKED;
  List<RunningTask> leftBehind;
  int timersArmed;

  static final class Task extends Job {
    final List<Object> outcomes = new ArrayList<>();
    PoolException refusal;
    FakeWorker runner;
    boolean givenBack;
    boolean hasCallback;

    /** The line in which its body stands, if it is not 0. */
    int line;

    Runnable listener = () -> {};
    Chain chain;
    Task successor;

    Task(JobSpec spec) {
      super(spec, 0);
    }

    @Override
    public Object run() {
      throw new AssertionError("the test finishes tasks itself");
    }

    @Override
    protected void onOutcome(Object result, Throwable failure) {
      givenBack = wasReturned();
      outcomes.add(
          failure instanceof PoolException pool
              ? pool.reason()
              : failure != null ? failure : result);
      listener.run();
    }

    @Override
    protected boolean mayBlockWhenTold() {
      return hasCallback;
    }

    @Override
    protected Chain chain() {
      return chain;
    }

    @Override
    protected Job successor() {
      return successor;
    }

    @Override
    public Object body() {
      return this;
    }

    boolean isRunning() {
      return runner != null;
    }
  }

  final class FakeWorker extends SteppedWorker {
    @Override
    protected void wake() {
      woken.add(this);
    }

    @Override
    protected void retire() {
      retiring.add(this);
    }
  }

  FakePool(PoolOptions options) {
    LongSupplier clock = () -> MILLISECONDS.toNanos(nowMs);
    scheduler =
        new Scheduler(options, "node", new Scheduler.Machine(2, clock, clock, () -> 0), this);
    scheduler.open();
    settle();
  }

  static PoolOptions demand(int min, int max) {
    return new PoolOptions().setSizing(Sizing.DEMAND).setMinWorkers(min).setMaxWorkers(max);
  }

  Lane addLane(String type, TypeOptions options) {
    Lane lane = scheduler.addLane(type);
    scheduler.configure(lane, options);
    return lane;
  }

  PoolStats endInterval() {
    scheduler.endInterval();
    return scheduler.stats(true);
  }

  /** A task without options, not yet submitted. */
  Task task() {
    return new Task(JobSpec.of(scheduler.defaultLane(), new TaskOptions(), 0, null));
  }

  Task submit() {
    return submit(task());
  }

  Task submit(TaskOptions options) {
    return submit(options, null);
  }

  Task submit(TaskOptions options, Lane lane) {
    return submit(
        new Task(JobSpec.of(lane == null ? scheduler.defaultLane() : lane, options, 0, null)));
  }

  Task submit(Task task) {
    task.refusal = scheduler.submit(task);
    settle();
    return task;
  }

  List<Task> submitMany(int count, TaskOptions options, Lane lane) {
    return Stream.generate(() -> submit(options, lane)).limit(count).toList();
  }

  List<Task> submitMany(int count) {
    return Stream.generate(this::submit).limit(count).toList();
  }

  void succeed(Task task) {
    finish(task, null);
  }

  void finish(Task task, Throwable failure) {
    finishAlone(task, failure);
    settle();
  }

  /** Only the worker's own step, without what the core then asks of its host. */
  void finishAlone(Task task, Throwable failure) {
    FakeWorker worker = task.runner;
    task.runner = null;
    worker.setOutcome("done", failure);
    step(worker);
  }

  /** Finishes tasks in order of their starts until none runs. */
  void finishAll() {
    for (int i = 0; i < started.size(); i++) {
      if (started.get(i).isRunning()) {
        succeed(started.get(i));
      }
    }
  }

  /** Moves the clock on, ticking exactly when the core asks to. */
  void advance(long ms) {
    long end = nowMs + ms;
    while (leftBehind == null && scheduler.nanosUntilTick() <= MILLISECONDS.toNanos(end - nowMs)) {
      nowMs += Math.max(0, (scheduler.nanosUntilTick() + 999_999) / 1_000_000);
      scheduler.tick(() -> threads.forEach(this::see));
      settle();
    }
    nowMs = end;
  }

  private void see(FakeWorker worker) {
    int line = worker.job instanceof Task task ? task.line : 0;
    worker.setActivity(line == 0 ? activity : Worker.Activity.PARKED, line);
  }

  /** Does all that the core has asked of its host. */
  void settle() {
    while (true) {
      if (!retiring.isEmpty()) {
        threads.remove(retiring.remove());
        scheduler.workerEnded();
      } else if (!woken.isEmpty()) {
        step(woken.remove());
      } else if (!scheduler.beginWorkerStart()) {
        return;
      } else if (startsFail) {
        scheduler.workerFailed("unable to create native thread");
      } else {
        FakeWorker worker = new FakeWorker();
        threads.add(worker);
        scheduler.workerStarted(worker);
      }
    }
  }

  private void step(FakeWorker worker) {
    if (worker.step(scheduler) instanceof Task task) {
      task.runner = worker;
      started.add(task);
    }
  }

  List<PoolEvent> events(PoolEvent.Kind kind) {
    return events.stream().filter(event -> event.kind() == kind).toList();
  }

  /** Timers, keys and tenants that are still held. */
  int retained() {
    return scheduler.jobs.timers.size()
        + scheduler.queue.heldKeys()
        + scheduler.lanes.all().stream().mapToInt(lane -> lane.tenants.members.size() - 1).sum();
  }

  @Override
  public void startWorkers() {}

  @Override
  public void rearmTimer() {
    timersArmed++;
  }

  @Override
  public void report(PoolEvent event) {
    events.add(event);
  }

  @Override
  public void terminated() {}

  @Override
  public void closed(List<RunningTask> left) {
    assertThat(leftBehind).as("stopped only once").isNull();
    leftBehind = left;
  }
}
