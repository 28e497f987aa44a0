package dev.tidepool.sizing;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.EnumSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Random;
import java.util.Set;

/** A seeded discrete-event pool, processors and downstream around the real {@link Sizer}. */
final class Simulator {
  static final int MAX_WORKERS = 512;

  private static final double THREAD_START_MS = 0.3;
  private static final double HOUSEKEEPING_MS = 250;

  /** What one phase came to. {@code share} is of the best fixed size's throughput. */
  record Result(
      double share,
      double p99Ms,
      long succeeded,
      long failed,
      int peakRunning,
      int endLimit,
      List<String> reasons) {}

  private static final class Task {
    double arrivedAt;
    double startedAt;
    int level;
    double doneAt;
    boolean succeeds = true;
    boolean calls;
  }

  /** Serves all its tasks at one speed, which is kept as a clock of its own. */
  private static final class Resource {
    final PriorityQueue<Task> tasks =
        new PriorityQueue<>(Comparator.comparingDouble(task -> task.doneAt));
    double clock;

    void add(Task task, double work) {
      task.doneAt = clock + work;
      tasks.add(task);
    }

    double untilNext(double speed) {
      return tasks.isEmpty()
          ? Double.POSITIVE_INFINITY
          : Math.max(0, tasks.peek().doneAt - clock) / speed;
    }
  }

  private final Sizer sizer;
  private final int cores;
  private final Random random;
  private final Resource cpu = new Resource();
  private final Resource downstream = new Resource();
  private final Resource delays = new Resource();
  private final Deque<Task> queue = new ArrayDeque<>();
  private final Set<Task> running = new LinkedHashSet<>();
  private final List<Task> atBarrier = new ArrayList<>();
  private double now;
  private double tickedAt;
  private int threads = 1;
  private double threadReadyAt = Double.POSITIVE_INFINITY;
  private int callers;

  private Workload work;
  private List<Double> latencies;
  private List<String> reasons;
  private long succeeded;
  private long failed;
  private int peakRunning;

  Simulator(long seed, int cores, Rule... without) {
    Set<Rule> rules = EnumSet.allOf(Rule.class);
    rules.removeAll(List.of(without));
    this.cores = cores;
    sizer = new Sizer(cores, 1, MAX_WORKERS, rules);
    random = new Random(seed);
  }

  /** Runs the phases in turn, and returns the last one's result. */
  Result run(Workload... phases) {
    Result result = null;
    for (Workload phase : phases) {
      result = runPhase(phase);
    }
    return result;
  }

  private Result runPhase(Workload phase) {
    work = phase;
    latencies = new ArrayList<>();
    reasons = new ArrayList<>();
    succeeded = 0;
    failed = 0;
    peakRunning = 0;
    double end = now + phase.ms;
    for (int i = 0; i < phase.batch; i++) {
      arrive();
    }
    double arrivalAt = nextArrival();
    while (now < end) {
      fill();
      double tickAt =
          Math.min(
              tickedAt + HOUSEKEEPING_MS, sizer.nextTickAt(running.size(), queue.size()) / 1e6);
      double fixedAt = Math.min(Math.min(end, arrivalAt), Math.min(tickAt, threadReadyAt));
      if (!advanceToCompletion(Math.max(now, fixedAt))) {
        if (fixedAt == tickAt) {
          tick();
        } else if (fixedAt == arrivalAt) {
          arrive();
          arrivalAt = nextArrival();
        } else if (fixedAt == threadReadyAt) {
          threads++;
          threadReadyAt = Double.POSITIVE_INFINITY;
        }
      }
    }
    Collections.sort(latencies);
    double p99 =
        latencies.isEmpty()
            ? Double.POSITIVE_INFINITY
            : latencies.get((int) (latencies.size() * 0.99));
    return new Result(
        succeeded / phase.ms / phase.bestRate(cores, MAX_WORKERS),
        p99,
        succeeded,
        failed,
        peakRunning,
        sizer.limit(),
        reasons);
  }

  /** Moves time on to the next completion and returns true, or to {@code limit}. */
  private boolean advanceToCompletion(double limit) {
    double cpuSpeed = Math.min(1, (double) cores / Math.max(1, cpu.tasks.size()));
    double downstreamSpeed = 1 / work.slowdown(callers);
    double untilCpu = cpu.untilNext(cpuSpeed);
    double untilDownstream = downstream.untilNext(downstreamSpeed);
    double soonest = Math.min(delays.untilNext(1), Math.min(untilCpu, untilDownstream));
    double elapsed = Math.min(soonest, limit - now);
    cpu.clock += elapsed * cpuSpeed;
    downstream.clock += elapsed * downstreamSpeed;
    delays.clock += elapsed;
    if (elapsed < soonest) {
      now = limit;
      return false;
    }
    now += elapsed;
    if (soonest == untilCpu) {
      call(cpu.tasks.remove());
    } else {
      finish((soonest == untilDownstream ? downstream : delays).tasks.remove());
    }
    return true;
  }

  private void fill() {
    while (queue.size() + running.size() < work.backlog) {
      arrive();
    }
    while (!queue.isEmpty() && running.size() < Math.min(threads, sizer.limit())) {
      Task task = queue.remove();
      running.add(task);
      peakRunning = Math.max(peakRunning, running.size());
      task.startedAt = now;
      task.level = sizer.started(running.size(), nanos(now));
      if (work.cpuMs > 0) {
        cpu.add(task, work.cpuMs * spread());
      } else {
        call(task);
      }
    }
    int wanted = Math.max(sizer.standby(), Math.min(sizer.limit(), running.size() + queue.size()));
    if (threads < wanted && threadReadyAt == Double.POSITIVE_INFINITY) {
      threadReadyAt = now + THREAD_START_MS;
    }
  }

  private void call(Task task) {
    double ms = work.sleepMs * spread();
    if (work.barrier > 0) {
      atBarrier.add(task);
      if (atBarrier.size() == work.barrier) {
        atBarrier.forEach(met -> delays.add(met, ms));
        atBarrier.clear();
      }
    } else if (random.nextDouble() < work.hangingShare) {
      delays.add(task, 1e9);
    } else if (random.nextDouble() < work.quickShare) {
      delays.add(task, ms / 100);
    } else if (work.failsPastKnee && callers >= work.knee) {
      task.succeeds = false;
      delays.add(task, ms / 10);
    } else {
      task.calls = true;
      callers++;
      if (work.shared) {
        downstream.add(task, ms);
      } else {
        delays.add(task, ms * work.slowdown(callers));
      }
    }
  }

  private void finish(Task task) {
    running.remove(task);
    callers -= task.calls ? 1 : 0;
    succeeded += task.succeeds ? 1 : 0;
    failed += task.succeeds ? 0 : 1;
    if (work.backlog == 0) {
      latencies.add(now - task.arrivedAt);
    }
    sizer.finished(task.level, nanos(task.startedAt), nanos(now), task.succeeds);
  }

  private void tick() {
    tickedAt = now;
    int before = sizer.limit();
    long[] startedAt = running.stream().mapToLong(task -> nanos(task.startedAt)).toArray();
    String reason =
        sizer.tick(
            new Observation(
                nanos(now), startedAt, queue.size(), cpu.tasks.size(), atBarrier.size()));
    assertThat(reason == null)
        .as("a reason for each change, and for no other")
        .isEqualTo(sizer.limit() == before);
    if (reason != null) {
      reasons.add(Math.round(now) + " ms: " + sizer.limit() + ", " + reason);
    }
  }

  private void arrive() {
    Task task = new Task();
    task.arrivedAt = now;
    queue.add(task);
  }

  private double nextArrival() {
    return work.perSecond == 0
        ? Double.POSITIVE_INFINITY
        : now + random.nextExponential() * 1_000 / work.perSecond;
  }

  /** Lognormal with a mean of 1. Even the steadiest tasks vary a little. */
  private double spread() {
    double crowding = work.unfair ? Math.sqrt(Math.min(3, callers / 20.0)) : 0;
    double sigma = Math.max(0.005, Math.hypot(work.sigma, crowding));
    return Math.exp(sigma * random.nextGaussian() - sigma * sigma / 2);
  }

  private static long nanos(double ms) {
    return Math.round(ms * 1e6);
  }
}
