package dev.tidepool.core;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.tidepool.api.RunningTask;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One worker: its state for the pool, and the loop that its thread runs. Subclasses own the thread.
 */
public abstract class Worker {
  private static final int SAMPLE_EVERY = 16;

  /** The run time of the last body if it was timed, else -1. Owned by the worker's thread. */
  long sampledNanos = -1;

  private int bodies;

  /** How long the present job waited, and the last one ran. Set in this worker's own steps. */
  long waitedNanos;

  long ranNanos;
  // Owned by the pool's lock.
  @Nullable Job job;

  /** When it started its job or fell asleep. */
  long since;

  long abortedAt;
  int sizingLevel;
  boolean stuck;

  /**
   * The job whose body may be interrupted. An aborter raises the job's flag and then reads this;
   * the worker clears this and then reads the flag. So an interrupt is either not sent, or waited
   * for under {@link #interrupts} and wiped.
   */
  private volatile @Nullable Job inBody;

  private final Object interrupts = new Object();

  /** Arranges for {@link #turn} on this worker's thread. */
  protected abstract void wake();

  /** Ends the thread, and then calls {@link PoolCore#workerEnded()}. */
  protected abstract void retire();

  protected abstract Thread thread();

  /** Runs one attempt in whatever surroundings it needs. */
  protected abstract @Nullable Object run(Job job) throws Throwable;

  /** Hears the times of each attempt, on this worker's thread. */
  protected void attempted(Job job, long waitNanos, long runNanos) {}

  /** Runs jobs until the pool has none for this worker. */
  public final void turn(PoolCore pool) {

    Job next = pool.take(this);
    while (next != null) {
      Object result = null;
      Throwable failure = null;
      Thread.interrupted();
      inBody = next;
      try {
        // An abort that came since the take found no body to interrupt.
        result = next.aborted ? null : runSampled(next, pool);
      } catch (Throwable thrown) {
        failure = thrown;
      }
      inBody = null;
      if (next.aborted) {
        synchronized (interrupts) {
          Thread.interrupted();
        }
      }
      Thread.interrupted();
      Job done = next;
      long waited = waitedNanos;
      next = pool.finishAndTake(this, result, failure);
      attempted(done, waited, ranNanos);
    }
  }

  /**
   * The pool's own times include waiting for its lock, which {@link Pace} must not take for work.
   */
  private @Nullable Object runSampled(Job next, PoolCore pool) throws Throwable {
    if (bodies++ % SAMPLE_EVERY != 0) {
      return run(next);
    }
    long start = pool.clock.getAsLong();
    try {
      return run(next);
    } finally {
      sampledNanos = pool.clock.getAsLong() - start;
    }
  }

  public final boolean isInBody() {
    return inBody != null;
  }

  final void interrupt(Job aborted) {
    synchronized (interrupts) {
      // A retry of the same job has the flag down again.
      if (inBody == aborted && aborted.aborted) {
        thread().interrupt();
      }
    }
  }

  /** Notes the running job now; the supplier adds the stack, and is for outside the lock. */
  final Supplier<RunningTask> describe(long now, boolean withStack) {
    Job running = requireNonNull(job);
    int attempt = running.attempt();
    long runMs = NANOSECONDS.toMillis(now - since);
    return () ->
        new RunningTask(
            running.id(),
            running.type(),
            attempt,
            runMs,
            thread().getName(),
            withStack,
            withStack ? PoolEvent.frames(thread().getStackTrace()) : List.of());
  }
}
