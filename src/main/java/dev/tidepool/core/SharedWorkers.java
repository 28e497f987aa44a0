package dev.tidepool.core;

import static java.util.concurrent.TimeUnit.SECONDS;

/**
 * The {@link Shares} of the workers. Downstreams differ from other claimants in one way: each can
 * hang on its own, and keep its workers for good. So a ninth of the workers is a margin, which only
 * those downstreams may use up whose tasks are seen to finish.
 */
final class SharedWorkers extends Shares<Downstream> {
  /** A downstream that has had no work for this long is no reason to keep a margin. */
  private static final long LATELY = SECONDS.toNanos(10);

  /** To be trusted, a downstream must have finished one of the pool's last so many tasks. */
  private static final int RECENT_FINISHES = 16;

  /** It may then start this many before another of its tasks finishes. */
  private static final int STARTS_ON_TRUST = 8;

  /** Whether there is a type besides the default one. */
  boolean hasNamedTypes;

  private final WorkerSet workers;
  private long finishes;

  SharedWorkers(WorkerSet workers) {
    super(new Demands(true));
    this.workers = workers;
  }

  void use(Downstream downstream, long now) {
    downstream.usedAt = now;
    if (downstream.index < 0) {
      add(downstream);
      setMargin(now);
      judge(downstream, now);
    }
  }

  void finished(Downstream downstream, long now) {
    downstream.startsSinceFinish = 0;
    // One that finishes tasks while the workers are nearly all taken does not hang with the rest.
    downstream.trustedUntil =
        workers.free(now) <= margin + 1 ? Long.MAX_VALUE : finishes + RECENT_FINISHES;
    finishes++;
    if (!downstream.isModest) {
      judge(downstream, now);
    }
  }

  /** One that has just come back, or first finished a task, cannot wait for the next weighing. */
  private void judge(Downstream downstream, long now) {
    downstream.demand = downstream.measureDemand(now);
    demands.judge(downstream, places, now);
  }

  /** Counts the free workers. Call it before asking who is next. */
  void open(long now) {
    if (places != workers.max()) {
      reweigh(now);
    }
    int most = workers.busy() + workers.free(now);
    setRoom(most, most, workers.busy());
  }

  @Override
  void reweigh(long now) {
    for (int i = members.size() - 1; i >= 0; i--) {
      Downstream downstream = members.get(i);
      if (downstream.active + downstream.ready == 0 && now - downstream.usedAt >= LATELY) {
        remove(downstream);
      }
    }
    setMargin(now);
    places = workers.max();
    super.reweigh(now);
  }

  private void setMargin(long now) {
    boolean isNeeded = members.size() > 1 || (members.size() == 1 && members.get(0).isStalled(now));
    // Rounded so that a pool of four keeps one free, and a smaller one none.
    margin = hasNamedTypes && isNeeded ? (workers.max() + 9 - FEWEST_PLACES) / 9 : 0;
  }

  @Override
  Standing standingOf(Downstream downstream) {
    boolean isProven = downstream.isModest && finishes <= downstream.trustedUntil;
    if (downstream.parents > 0 || (isProven && downstream.startsSinceFinish < STARTS_ON_TRUST)) {
      return Standing.TRUSTED;
    }
    return downstream.active == 0 || (downstream.isModest && downstream.startsSinceFinish == 0)
        ? Standing.UNPROVEN
        : Standing.GREEDY;
  }
}
