package dev.tidepool.simulation;

import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.Sizing;
import java.util.Random;
import java.util.SplittableRandom;

/**
 * A day of one type and its downstream, drawn at random and run from a cold start. It has four
 * spells, between which the demand, the downstream's capacity or the length of its calls change.
 */
final class Day {
  enum Kind {
    /** The downstream takes any load, though some calls find nothing or meet a stray refusal. */
    HEALTHY,
    /** It has a knee or a connection pool, and may stall. */
    LIMITED,
    /** The same, and several nodes call it. */
    SHARED,
    /** It throttles above a concurrency or a rate, or fails fast when it is full. */
    REFUSING
  }

  /**
   * What came of a day.
   *
   * @param share the tasks done in time, of those that were sent or that the downstream had the
   *     capacity for, whichever is less
   * @param lost the tasks that the pool refused or let run out of time
   */
  record Result(double share, int lost) {}

  private static final int SPELLS = 4;

  /** Calls a second at most, which keeps a day quick to simulate. */
  private static final double BUSIEST = 600;

  private final Kind kind;
  private final Random draws;
  final Simulator service;
  final Traffic tasks;
  private final Downstream downstream;
  private final boolean hasBacklog;
  private final double usualSize;
  private final double usualMs;
  private final int form;

  Day(Kind kind, long seed, PoolOptions options) {
    this.kind = kind;
    draws = new Random(new SplittableRandom(seed).nextLong() + kind.name().hashCode());
    int nodes = kind == Kind.SHARED ? 2 + draws.nextInt(5) : 1;
    service = new Simulator(seed, nodes, 2, options);
    downstream = service.downstream();
    tasks = service.traffic("db", downstream, 1).sigma(draws.nextDouble(0.1, 1));
    hasBacklog = kind != Kind.HEALTHY && draws.nextBoolean();
    form = draws.nextInt(6);
    usualSize = kind == Kind.HEALTHY ? 60 : between(4 * nodes, 100);
    tasks.clump = oneIn(4) ? 2 + draws.nextInt(12) : 1;
    downstream.notFoundShare = oneIn(3) ? between(0.01, 0.6) : 0;
    downstream.strayShare = oneIn(4) ? between(0.0001, kind == Kind.HEALTHY ? 0.02 : 0.001) : 0;
    if (oneIn(3)) {
      tasks.slowShare = between(0.02, 0.5);
      tasks.slowFactor = between(10, 100);
    } else if (kind != Kind.REFUSING && oneIn(4)) {
      tasks.quickShare = draws.nextDouble(0.3, 0.9);
    }
    double meanMs = Math.max(usualSize * 1_000 / BUSIEST, between(5, 200));
    usualMs = meanMs / tasks.meanWorkMs();
    downstream.drag = between(0.03, 0.4);
    downstream.gradual = form == 0;
    downstream.shared = form != 1;
    downstream.barging = form == 2;
    downstream.burstSeconds = between(0.1, 2);
    tasks.pauseMs = kind == Kind.REFUSING ? (long) between(50, 1_000) : 100;
  }

  static Result underTidepool(Kind kind, long seed) {
    return new Day(kind, seed, new PoolOptions()).run();
  }

  /** What the user had before: Vert.x's own pool has 20 threads. */
  static Result underTwentyThreads(Kind kind, long seed) {
    return new Day(kind, seed, new PoolOptions().setSizing(Sizing.DEMAND).setMaxWorkers(20)).run();
  }

  Result run() {
    double done = 0;
    double possible = 0;
    int lost = 0;
    double size = usualSize;
    tasks.workMs = usualMs;
    for (int spell = 0; spell < SPELLS; spell++) {
      if (oneIn(3)) {
        tasks.workMs = usualMs * between(0.7, 3);
      } else if (oneIn(2)) {
        size = Math.max(2 * service.nodes.size(), usualSize * between(0.3, 2));
      }
      setSize((int) size);
      double capacity = downstream.capacity(tasks.meanWorkMs());
      double offered = offer(spell, capacity);
      double seconds = between(10, 30) + 20 * tasks.workMs * tasks.slowFactor / 1_000;
      double stallSeconds = kind != Kind.HEALTHY && oneIn(8) ? between(0.3, 3) : 0;
      service.time.after(500 * seconds, () -> downstream.setStalled(true));
      service.time.after(500 * seconds + 1_000 * stallSeconds, () -> downstream.setStalled(false));
      service.run(1_000 * seconds);
      done += tasks.done;
      possible += Math.min(offered, capacity) * (seconds - stallSeconds);
      lost += tasks.refused + tasks.late;
    }
    return new Result(done / possible, lost);
  }

  private void setSize(int size) {
    if (kind == Kind.REFUSING && form < 2) {
      downstream.throttlesAbove = size;
    } else if (kind == Kind.REFUSING && form < 3) {
      downstream.failsAbove = size;
    } else if (kind == Kind.REFUSING) {
      downstream.quotaPerSecond = size * 300 / tasks.meanWorkMs();
    } else if (kind != Kind.HEALTHY && (form == 2 || form == 3)) {
      downstream.connections = size;
    } else if (kind != Kind.HEALTHY) {
      downstream.knee = size;
    }
    downstream.changed();
  }

  /** Sets the spell's demand, and returns how many tasks a second that is. */
  private double offer(int spell, double capacity) {
    if (hasBacklog) {
      tasks.callers(spell == 0 ? 600 * service.nodes.size() : 0);
      return Double.POSITIVE_INFINITY;
    }
    double perSecond =
        kind == Kind.HEALTHY
            ? between(2, 120) * 1_000 / tasks.meanWorkMs()
            : capacity * (oneIn(2) ? between(0.1, 0.8) : between(1.1, 3));
    // Time enough for nearly any call, unless it waits or is slowed.
    double longestMs = 3 * usualMs * tasks.slowFactor * Math.exp(4 * tasks.sigma);
    tasks.deadline((long) Math.max(1_000, 2 * longestMs)).flow(perSecond);
    return perSecond;
  }

  private boolean oneIn(int days) {
    return draws.nextInt(days) == 0;
  }

  private double between(double low, double high) {
    return low * Math.pow(high / low, draws.nextDouble());
  }

  @Override
  public String toString() {
    return "form=%d nodes=%d backlog=%b size=%.0f ms=%.0f sigma=%.1f slow=%.2fx%.0f quick=%.2f stray=%.4f notFound=%.2f pause=%d"
        .formatted(
            form,
            service.nodes.size(),
            hasBacklog,
            usualSize,
            usualMs,
            tasks.sigma,
            tasks.slowShare,
            tasks.slowFactor,
            tasks.quickShare,
            downstream.strayShare,
            downstream.notFoundShare,
            tasks.pauseMs);
  }
}
