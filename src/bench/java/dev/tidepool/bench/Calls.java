package dev.tidepool.bench;

import dev.tidepool.api.ITask;
import dev.tidepool.bench.Bulkheads.Bulkhead;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;

/** The calls of one type, the latencies of those that succeeded, and how many did not. */
record Calls(Bulkhead bulkhead, ITask call, Queue<Double> millis, AtomicInteger lost) {
  Calls(Bulkhead bulkhead, ITask call) {
    this(bulkhead, call, new ConcurrentLinkedQueue<>(), new AtomicInteger());
  }

  void send(long dueAt, Runnable then) {
    bulkhead.submit(
        call,
        succeeded -> {
          if (succeeded) {
            millis.add((System.nanoTime() - dueAt) / 1e6);
          } else {
            lost.incrementAndGet();
          }
          then.run();
        });
  }

  /** Independent arrivals, timed from when each was due. */
  Calls flow(double perSecond) {
    return flow(perSecond, 3_600);
  }

  Calls flow(double perSecond, int seconds) {
    long end = System.nanoTime() + seconds * 1_000_000_000L;
    new Thread(
            () -> {
              for (long due = System.nanoTime(); due - end < 0; ) {
                due += (long) (ThreadLocalRandom.current().nextExponential() * 1e9 / perSecond);
                Bench.block((due - System.nanoTime()) / 1e6);
                send(due, () -> {});
              }
            })
        .start();
    return this;
  }

  /** Each sends its next call when it has the outcome of its last. */
  Calls callers(int callers) {
    for (int i = 0; i < callers; i++) {
      send(System.nanoTime(), () -> callers(1));
    }
    return this;
  }

  /** The share of the calls with an outcome that succeeded. */
  double served() {
    return (double) millis.size() / Math.max(1, millis.size() + lost.get());
  }

  double mean() {
    return millis.stream().mapToDouble(each -> each).average().orElse(Double.NaN);
  }

  double p99() {
    return millis.stream().sorted().skip(millis.size() * 99L / 100).findFirst().orElse(Double.NaN);
  }

  /** Of the first; the others' latencies cover the same time. */
  static double perSecond(int warmSeconds, int seconds, Calls... all) {
    Bench.block(warmSeconds * 1e3);
    for (Calls calls : all) {
      calls.millis.clear();
      calls.lost.set(0);
    }
    Bench.block(seconds * 1e3);
    return (double) all[0].millis.size() / seconds;
  }
}
