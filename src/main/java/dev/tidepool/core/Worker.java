package dev.tidepool.core;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.tidepool.api.RunningTask;
import dev.tidepool.sizing.Attempt;
import dev.tidepool.util.CurrentTask;
import dev.tidepool.util.Failures;
import dev.tidepool.util.Guard;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One worker: its state for the pool, and the loop that its thread runs. Subclasses own the thread.
 */
public abstract class Worker implements Supplier<@Nullable Job> {
  /** See {@link WorkerSet}. */
  enum State {
    ASLEEP,
    COMING,
    AWAY,
    BUSY,
    RETIRING
  }

  /** What the thread of a running task is doing. */
  public enum Activity {
    /** On a processor, or ready for one. */
    COMPUTING,
    /** Waiting for another thread of this JVM. */
    PARKED,
    /** Waiting for I/O or time. */
    BLOCKED
  }

  private static final long AFTER_AN_ERROR = MILLISECONDS.toNanos(1);

  final Runnable wake = this::wake;

  // Owned by the scheduler's lock.
  State state = State.ASLEEP;
  @Nullable Job job;
  long since;
  long abortedAt;
  final Attempt attempt = new Attempt();
  final Attempt attemptAtHome = new Attempt();
  boolean stuck;

  /** As the host last saw it. Written without the lock, since a stale value does no harm. */
  Activity activity = Activity.BLOCKED;

  /** Stands for the lock, semaphore or queue at which it was last seen parked; 0 for none. */
  int line;

  /** When a look first saw its present job in that line; -1 if the last look did not. */
  long inLineSince = -1;

  // Written only on this worker's thread, in its own steps or between them.
  long waited;
  long ran;

  /** The job that its last step gave it, until the body begins. */
  @Nullable Job due;

  /** What the last body returned or threw, until a step takes it. */
  @Nullable Object result;

  @Nullable Throwable failure;

  /** Whether that failure blames the task's own input. */
  boolean hadBadInput;

  /** The last job that the present body has submitted, and may be waiting for. */
  @Nullable Job child;

  /** The job whose outcome this worker may still be telling. */
  @Nullable Job finished;

  /** Whether its last step ended its turn. */
  boolean dismissed;

  private @Nullable Scheduler scheduler;

  /**
   * The job whose body may be interrupted. An aborter raises the job's flag and then reads this;
   * the worker clears this and then reads the flag. So an interrupt is either not sent, or waited
   * for under {@link #interrupts} and wiped.
   */
  private volatile @Nullable Job inBody;

  private final Object interrupts = new Object();

  /** Arranges for {@link #turn} on this worker's thread. A turn too many does no harm. */
  protected abstract void wake();

  /** Ends the thread, and then calls {@link Scheduler#workerEnded()}. */
  protected abstract void retire();

  protected abstract Thread thread();

  /** Runs one attempt in whatever surroundings it needs. */
  protected @Nullable Object run(Job job) throws Throwable {
    return job.run();
  }

  /** Hears the times of each attempt, on this worker's thread. */
  protected void attempted(Job job, long waitNanos, long runNanos) {}

  /** Whether the thread has something else to do before its next job. */
  protected boolean wantsBreak() {
    return false;
  }

  /**
   * Runs jobs until the pool has none for this worker. Returns true if it left for a break instead.
   */
  public final boolean turn(Scheduler scheduler) {
    CurrentTask.OF_THREAD.set(this);
    this.scheduler = scheduler;
    dismissed = false;
    while (true) {
      boolean leaving = wantsBreak();
      long lastWait = waited;
      try {
        scheduler.next(this, leaving);
        if (finished != null) {
          attempted(finished, lastWait, ran);
        }
      } catch (Throwable error) {
        // Most likely the heap is full. The step is tried again, or its job would never end.
        Guard.log(error);
        LockSupport.parkNanos(AFTER_AN_ERROR);
      }
      finished = null;
      if (due != null) {
        attempt(due);
      } else if (job == null && (dismissed || leaving)) {
        return !dismissed;
      }
    }
  }

  private void attempt(Job next) {
    due = null;
    Thread.interrupted();
    inBody = next;
    try {
      // An abort that came since the step found no body to interrupt.
      result = next.aborted ? null : run(next);
    } catch (Throwable thrown) {
      failure = thrown;
    }
    inBody = null;
    child = null;
    if (next.aborted) {
      synchronized (interrupts) {
        Thread.interrupted();
      }
    }
    Thread.interrupted();
  }

  /** Notes the job as a child of the body that this thread is in, if that is of the same pool. */
  static void noteSubmission(Job job) {
    if (CurrentTask.OF_THREAD.get() instanceof Worker worker
        && worker.inBody != null
        && worker.scheduler == job.spec.lane().scheduler) {
      worker.child = job;
    }
  }

  /** Of the job that it has. */
  final Lane lane() {
    return requireNonNull(job).spec.lane();
  }

  final boolean isInLine() {
    return activity == Activity.PARKED && line != 0;
  }

  final boolean isComputing() {
    return activity == Activity.COMPUTING;
  }

  /** A thread's state alone cannot tell this from a wait for an HTTP client's threads. */
  final boolean seemsToWaitForChild() {
    Job last = child;
    return activity == Activity.PARKED
        && last != null
        && last.state != Job.State.NEW
        && !last.isSettled();
  }

  /** The job whose body this worker's thread is in. */
  @Override
  public final @Nullable Job get() {
    return inBody;
  }

  public final void setActivity(Activity seen, int parkedAt) {
    line = parkedAt;
    activity = seen;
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
            withStack ? Failures.frames(thread().getStackTrace()) : List.of(),
            running.lastProgress());
  }
}
