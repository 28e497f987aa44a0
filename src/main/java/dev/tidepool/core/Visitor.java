package dev.tidepool.core;

import dev.tidepool.api.PoolObserver;

/**
 * A thread of another pool, which counts as a worker for as long as it runs a job that {@linkplain
 * Job#runsElsewhere runs elsewhere}. Make it on that thread.
 */
public class Visitor extends Worker {
  private final Thread thread = Thread.currentThread();

  /** Runs the job, whether or not the pool still wants that. */
  protected final void visit(
      Scheduler scheduler, Job given, long waitNanos, PoolObserver observer) {
    scheduler.run(
        () -> {
          if (given.state == Job.State.DELAYED) {
            given.readyAt = scheduler.now - waitNanos;
            scheduler.workers.receive(this);
            scheduler.start(this, given);
          }
        });
    try {
      given.run();
    } catch (Throwable thrown) {
      failure = thrown;
    }
    if (job != null) {
      scheduler.run(
          () -> {
            scheduler.finish(this, given);
            scheduler.workers.seeOff(this);
          });
      due = null;
      finished = null;
      observer.attempted(given.type(), waited, ran);
    }
  }

  @Override
  protected final void wake() {}

  @Override
  protected final void retire() {}

  @Override
  protected final Thread thread() {
    return thread;
  }
}
