package dev.tidepool.bench;

import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;

/** A simulated service whose calls all slow down once more callers than its knee are inside. */
final class Downstream {
  private final AtomicInteger callers = new AtomicInteger();
  private final double millis;
  private final double sigma;

  volatile int knee;

  Downstream(double millis, double sigma, int knee) {
    this.millis = millis;
    this.sigma = sigma;
    this.knee = knee;
  }

  void call() {
    double crowding = Math.max(1, (double) callers.incrementAndGet() / knee);
    double luck = Math.exp(ThreadLocalRandom.current().nextGaussian(-sigma * sigma / 2, sigma));
    Bench.block(millis * luck * crowding * Math.sqrt(crowding));
    callers.decrementAndGet();
  }
}
