package dev.tidepool.simulation;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.Retry;
import dev.tidepool.api.RunningTask;
import dev.tidepool.core.Host;
import dev.tidepool.core.Job;
import dev.tidepool.core.JobSpec;
import dev.tidepool.core.Lane;
import dev.tidepool.core.Scheduler;
import dev.tidepool.core.SteppedWorker;
import dev.tidepool.util.PoolEvent;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Random;
import java.util.Set;
import java.util.function.Consumer;

/**
 * The real scheduler, with simulated threads and processors. Its tasks ignore interrupts, as JDBC
 * does.
 */
final class Node implements Host {
  private static final double THREAD_START_MS = 0.2;
  private static final double WAKE_MS = 0.02;

  final Scheduler scheduler;
  final List<PoolEvent> limitChanges = new ArrayList<>();
  final Set<SimulatedWorker> workers = new LinkedHashSet<>();
  int computing;
  int peakComputing;

  private final Exception refusal = new IOException("the downstream refused");
  private final Exception notFound = new NoSuchElementException();
  private final Timeline time;
  private final Random random;
  private final SharedServer processors;
  private final Map<String, Lane> lanes = new HashMap<>();
  private long timers;
  private int waits;

  private static final class Call extends Job {
    final Traffic traffic;
    final Consumer<Throwable> then;

    Call(JobSpec spec, Traffic traffic, Consumer<Throwable> then) {
      super(spec, 0);
      this.traffic = traffic;
      this.then = then;
    }

    @Override
    public Object run() {
      throw new AssertionError("simulated");
    }

    @Override
    protected void onOutcome(Object result, Throwable failure) {
      then.accept(failure);
    }

    @Override
    public Object body() {
      return this;
    }
  }

  final class SimulatedWorker extends SteppedWorker {
    Activity doing = Activity.BLOCKED;
    int line;
    private boolean running;

    @Override
    protected void wake() {
      time.after(WAKE_MS, this::next);
    }

    @Override
    protected void retire() {
      workers.remove(this);
      time.after(WAKE_MS, scheduler::workerEnded);
    }

    private void next() {
      if (running || !(step(scheduler) instanceof Call call)) {
        return;
      }
      running = true;
      if (call.traffic.cpuMs == 0) {
        block(call.traffic);
        return;
      }
      doing = Activity.COMPUTING;
      peakComputing = Math.max(peakComputing, ++computing);
      processors.call(
          call.traffic.cpuMs * call.traffic.luck(),
          () -> {
            computing--;
            block(call.traffic);
          });
    }

    private void block(Traffic traffic) {
      doing = Activity.BLOCKED;
      double ms = traffic.drawWorkMs();
      if (traffic.barrier > 0) {
        doing = Activity.PARKED;
        line = 0;
        traffic.atBarrier.add(() -> finish(null));
        if (traffic.atBarrier.size() == traffic.barrier) {
          traffic.atBarrier.forEach(met -> time.after(ms, met));
          traffic.atBarrier.clear();
        }
      } else if (traffic.quickShare > 0 && random.nextDouble() < traffic.quickShare) {
        time.after(ms / 100, () -> finish(null));
      } else if (traffic.hangingShare > 0 && random.nextDouble() < traffic.hangingShare) {
        time.after(traffic.hangMs, () -> finish(refusal));
      } else {
        call(traffic, traffic.downstream, ms, () -> goOn(traffic));
      }
    }

    private void goOn(Traffic traffic) {
      if (traffic.second == null) {
        finish(null);
      } else {
        call(traffic, traffic.second, traffic.secondMs * traffic.luck(), () -> finish(null));
      }
    }

    private void call(Traffic traffic, Downstream downstream, double ms, Runnable onSuccess) {
      line = downstream.parksApart ? ++waits : System.identityHashCode(downstream);
      downstream.call(
          ms,
          activity -> doing = activity,
          answer -> {
            traffic.throttled += answer == Downstream.Answer.THROTTLED ? 1 : 0;
            switch (answer) {
              case DONE -> onSuccess.run();
              case NOT_FOUND -> finish(notFound);
              case FAILED -> finish(refusal);
              case THROTTLED ->
                  finish(Retry.throttled(Duration.ofMillis(traffic.pauseMs), refusal));
            }
          });
    }

    private void finish(Throwable failure) {
      running = false;
      doing = Activity.BLOCKED;
      setOutcome(null, failure);
      next();
    }
  }

  Node(Timeline time, Random random, PoolOptions options, int cores, double wallClockMs) {
    this.time = time;
    this.random = random;
    processors = new SharedServer(time, tasks -> Math.max(1, (double) tasks / cores));
    Scheduler.Machine machine =
        new Scheduler.Machine(
            cores,
            () -> Math.round(time.now * 1e6),
            () -> Math.round((time.now + wallClockMs) * 1e6),
            random::nextDouble);
    scheduler = new Scheduler(options, "node", machine, this);
    scheduler.open();
  }

  void submit(Traffic traffic, Consumer<Throwable> then) {
    Lane lane =
        lanes.computeIfAbsent(
            traffic.type,
            type -> {
              Lane added =
                  type.equals(Lane.DEFAULT) ? scheduler.defaultLane() : scheduler.addLane(type);
              scheduler.configure(added, traffic.typeOptions);
              return added;
            });
    Call call = new Call(JobSpec.of(lane, traffic.options, 0, null), traffic, then);
    if (traffic.tenants > 0) {
      call.setTenant(traffic.tenantPrefix + random.nextInt(traffic.tenants));
    }
    PoolException refusal = scheduler.submit(call);
    if (refusal != null) {
      then.accept(refusal);
    }
  }

  @Override
  public void startWorkers() {
    if (scheduler.beginWorkerStart()) {
      time.after(
          THREAD_START_MS,
          () -> {
            SimulatedWorker worker = new SimulatedWorker();
            workers.add(worker);
            scheduler.workerStarted(worker);
          });
    }
  }

  @Override
  public void rearmTimer() {
    long timer = ++timers;
    time.after(
        Math.max(0.1, scheduler.nanosUntilTick() / 1e6),
        () -> {
          if (timer == timers) {
            scheduler.tick(
                () -> workers.forEach(worker -> worker.setActivity(worker.doing, worker.line)));
          }
        });
  }

  @Override
  public void report(PoolEvent event) {
    if (event.kind() == PoolEvent.Kind.LIMIT_CHANGED) {
      limitChanges.add(event);
    }
  }

  @Override
  public void closed(List<RunningTask> leftBehind) {}

  @Override
  public void terminated() {}
}
