package dev.tidepool.sizing;

import java.util.Locale;
import java.util.function.Consumer;

/** One phase of simulated work. Times are milliseconds. */
final class Workload {
  final double ms;
  int backlog;
  int batch;
  double perSecond;
  double cpuMs;
  double sleepMs;
  double sigma;
  int knee = Integer.MAX_VALUE;
  double power = 1.5;

  /** Whether a crowd slows every caller while it lasts, or each is as slow as the crowd it met. */
  boolean shared;

  /** Whether a crowd also widens the spread, as at a lock that starves a few of its waiters. */
  boolean unfair;

  boolean failsPastKnee;
  double hangingShare;

  /** The share of tasks that take a hundredth of the time and never meet the downstream. */
  double quickShare;

  /** No task returns until this many run together. */
  int barrier;

  private Workload(double ms) {
    this.ms = ms;
  }

  static Workload backlog(double ms, double sleepMs) {
    return idle(ms)
        .with(
            w -> {
              w.backlog = 2_000;
              w.sleepMs = sleepMs;
            });
  }

  static Workload flow(double ms, double perSecond, double sleepMs) {
    return idle(ms)
        .with(
            w -> {
              w.perSecond = perSecond;
              w.sleepMs = sleepMs;
            });
  }

  static Workload batch(double ms, int tasks, double sleepMs) {
    return flow(ms, 0, sleepMs).with(w -> w.batch = tasks);
  }

  static Workload idle(double ms) {
    return new Workload(ms);
  }

  Workload knee(int callers) {
    return with(w -> w.knee = callers);
  }

  Workload with(Consumer<Workload> change) {
    change.accept(this);
    return this;
  }

  double slowdown(int callers) {
    return callers <= knee || failsPastKnee ? 1 : Math.pow((double) callers / knee, power);
  }

  /** Successes a millisecond at the best fixed size. */
  double bestRate(int cores, int maxWorkers) {
    double slowShare = 1 - quickShare;
    double byThreads = maxWorkers / (cpuMs + sleepMs * (slowShare + quickShare / 100));
    return Math.min(Math.min(byThreads, cores / cpuMs), knee / sleepMs / slowShare);
  }

  @Override
  public String toString() {
    return String.format(
        Locale.ROOT,
        "sleep=%.1f cpu=%.1f sigma=%.1f knee=%d power=%.1f shared=%b",
        sleepMs,
        cpuMs,
        sigma,
        knee,
        power,
        shared);
  }
}
