package dev.tidepool.core;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.RunningTask;
import dev.tidepool.api.Sizing;
import dev.tidepool.api.TaskOptions;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** The real core on a fake clock, with workers that a test steps by hand. */
final class FakePool implements Host {
  final PoolCore core;
  final List<PoolEvent> events = new ArrayList<>();
  final List<Task> started = new ArrayList<>();
  final Set<FakeWorker> threads = new HashSet<>();
  final Deque<FakeWorker> woken = new ArrayDeque<>();
  final Deque<FakeWorker> retiring = new ArrayDeque<>();
  long nowMs;
  boolean startsFail;
  List<RunningTask> leftBehind;
  int timersArmed;

  static final class Task extends Job {
    final List<Object> outcomes = new ArrayList<>();
    PoolException refusal;
    FakeWorker worker;
    boolean returned;

    Task(Controls controls) {
      super(controls);
    }

    @Override
    public Object run() {
      throw new AssertionError("the test finishes tasks itself");
    }

    @Override
    protected void onOutcome(Object result, Throwable failure) {
      outcomes.add(
          failure instanceof PoolException pool
              ? pool.reason()
              : failure != null ? failure : result);
    }

    @Override
    protected void onReturned(PoolException why) {
      returned = true;
      super.onReturned(why);
    }

    @Override
    public Object body() {
      return this;
    }

    boolean isRunning() {
      return worker != null;
    }
  }

  final class FakeWorker extends Worker {
    @Override
    protected void wake() {
      woken.add(this);
    }

    @Override
    protected void retire() {
      retiring.add(this);
    }

    @Override
    protected Thread thread() {
      return Thread.currentThread();
    }

    @Override
    protected Object run(Job job) throws Throwable {
      return job.run();
    }
  }

  FakePool(PoolOptions options) {
    core = new PoolCore(options, "node", 2, () -> MILLISECONDS.toNanos(nowMs), () -> 0, this);
    core.open();
    settle();
  }

  static PoolOptions demand(int min, int max) {
    return new PoolOptions().setSizing(Sizing.DEMAND).setMinWorkers(min).setMaxWorkers(max);
  }

  Task submit() {
    return submit(new Task(null));
  }

  Task submit(TaskOptions options) {
    return submit(options, null);
  }

  Task submit(TaskOptions options, Lane lane) {
    return submit(new Task(new Controls(options, lane)));
  }

  Task submit(Task task) {
    task.refusal = core.submit(task);
    settle();
    return task;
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
    FakeWorker worker = task.worker;
    task.worker = null;
    begin(worker, core.finishAndTake(worker, "done", failure));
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
    while (leftBehind == null && core.nanosUntilTick() <= MILLISECONDS.toNanos(end - nowMs)) {
      nowMs += Math.max(0, (core.nanosUntilTick() + 999_999) / 1_000_000);
      core.tick(new Census(0, core.stats().active()));
      settle();
    }
    nowMs = end;
  }

  /** Does all that the core has asked of its host. */
  void settle() {
    while (true) {
      if (!retiring.isEmpty()) {
        threads.remove(retiring.remove());
        core.workerEnded();
      } else if (!woken.isEmpty()) {
        FakeWorker worker = woken.remove();
        begin(worker, core.take(worker));
      } else if (!core.beginWorkerStart()) {
        return;
      } else if (startsFail) {
        core.workerFailed(new OutOfMemoryError("unable to create native thread"));
      } else {
        FakeWorker worker = new FakeWorker();
        threads.add(worker);
        core.workerStarted(worker);
      }
    }
  }

  private void begin(FakeWorker worker, Job job) {
    if (job != null) {
      ((Task) job).worker = worker;
      started.add((Task) job);
    }
  }

  List<PoolEvent> events(PoolEvent.Kind kind) {
    return events.stream().filter(event -> event.kind() == kind).toList();
  }

  /** Timers and keys that are still held. */
  int retained() {
    return core.state.jobs.timers.size() + core.state.queue.heldKeys();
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
  public void drained() {}

  @Override
  public void stopped(List<RunningTask> left) {
    assertThat(leftBehind).as("stopped only once").isNull();
    leftBehind = left;
  }
}
