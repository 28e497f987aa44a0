package dev.tidepool.core;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.Retry;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.internal.Check;
import java.util.ArrayList;
import java.util.function.DoubleSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Every step that a job takes from acceptance to outcome. All outcomes pass through {@link
 * #settle}, which a job reaches once. Owned by the pool's lock.
 */
final class Lifecycle {
  /** Resends take no place in the queue, so they have a bound of their own. */
  static final int MOST_JOINERS = 10_000;

  final WorkQueue queue = new WorkQueue();
  final TimerHeap timers = new TimerHeap();
  final Ledger ledger = new Ledger();

  private final Host host;
  private final Effects effects;
  private final DoubleSupplier jitter;
  private int joiners;

  long accepted;
  long retried;
  long released;
  long malformed;

  /** Accepted jobs without an outcome. */
  int unsettled;

  Lifecycle(Host host, Effects effects, DoubleSupplier jitter) {
    this.host = host;
    this.effects = effects;
    this.jitter = jitter;
  }

  void accept(Job job, long now) {
    accepted++;
    unsettled++;
    Controls controls = job.controls;
    if (controls != null) {
      controls.acceptedAt = now;
      controls.notBefore = now + MILLISECONDS.toNanos(controls.delayMs);
      controls.deadlineAt = Controls.after(now, controls.deadlineMs);
      if (!controls.stored) {
        ledger.open(job);
      }
    }
    queue.add(job, now);
    retime(job);
  }

  /** Makes a job share the outcome of the known one with its id. Returns why not, or null. */
  @Nullable PoolException join(Job job, TaskStatus known) {
    if (!known.type().equals(job.type())) {
      return new PoolException(
          PoolException.Reason.INVALID,
          "id " + Check.show(job.id()) + " belongs to a task of type " + known.type());
    }
    Job first = ledger.find(job.id());
    if (first == null) {
      share(job, known);
      return null;
    }
    if (joiners == MOST_JOINERS) {
      return new PoolException(
          PoolException.Reason.QUEUE_FULL, MOST_JOINERS + " resends already wait for their tasks");
    }
    joiners++;
    requireNonNull(job.controls).joined = first;
    Controls controls = requireNonNull(first.controls);
    if (controls.joiners == null) {
      controls.joiners = new ArrayList<>();
    }
    controls.joiners.add(job);
    return null;
  }

  @Nullable TaskStatus status(String id, long now) {
    Job job = ledger.find(id);
    if (job == null) {
      return ledger.recall(id);
    }
    return describe(
        job,
        job.state() == Job.State.RUNNING ? TaskStatus.State.RUNNING : TaskStatus.State.QUEUED,
        null,
        null,
        null,
        now);
  }

  void start(Job job, Worker worker, long now) {
    queue.remove(job);
    queue.laneOf(job).started(now);
    job.setState(Job.State.RUNNING);
    Controls controls = job.controls;
    if (controls != null) {
      job.aborted = false;
      controls.worker = worker;
      controls.attempts++;
      controls.firstStartedAt = Math.min(now, controls.firstStartedAt);
      controls.timeoutAt = Controls.after(now, controls.timeoutMs);
      retime(job);
    }
  }

  /** The body has returned: decides between success, retry and failure. */
  void finish(
      Job job, long runNanos, @Nullable Object result, @Nullable Throwable failure, long now) {
    queue.laneOf(job).active--;
    Controls controls = job.controls;
    if (controls != null) {
      controls.worker = null;
      controls.runNanos += runNanos;
    }
    if (!job.settled) {
      Retry wish = !job.aborted && failure instanceof Retry retry ? retry : null;
      Throwable cause = wish != null ? wish.getCause() : failure;
      // Aborted yet unsettled means timed out with attempts left; whatever came back is void.
      if (controls != null && (job.aborted || (cause != null && mayRetry(controls, wish)))) {
        controls.lastFailure = job.aborted ? timeout(controls) : cause;
        retry(job, controls, wish, now);
        return;
      }
      settle(job, result, cause, null, false, now);
    }
    leave(job, now);
  }

  private static boolean mayRetry(Controls controls, @Nullable Retry wish) {
    return controls.attempts < controls.maxAttempts && (wish == null || wish.delay() != null);
  }

  private void retry(Job job, Controls controls, @Nullable Retry wish, long now) {
    long waitMs =
        wish != null
            ? Math.max(
                0, Math.min(Check.MAX_MS, MILLISECONDS.convert(requireNonNull(wish.delay()))))
            : Backoff.millis(
                controls.attempts, controls.backoffMs, controls.maxBackoffMs, jitter.getAsDouble());
    retried++;
    if (controls.stored) {
      release(job, waitMs, now);
      leave(job, now);
      return;
    }
    controls.notBefore = now + MILLISECONDS.toNanos(waitMs);
    queue.add(job, now);
    retime(job);
  }

  /**
   * Fails a job from outside, wherever it is.
   *
   * @param worker the one that runs it, if any
   * @param giveBack whether a job that never started counts as returned
   */
  void end(
      Job job,
      @Nullable Worker worker,
      PoolException.Reason reason,
      String message,
      boolean giveBack,
      long now) {
    Throwable earlier = job.controls == null ? null : job.controls.lastFailure;
    PoolException why = new PoolException(reason, message, earlier);
    if (worker != null) {
      abort(job, worker, now);
    } else {
      queue.remove(job);
    }
    if (job.isStored() && (giveBack || reason == PoolException.Reason.CLOSED)) {
      // An attempt that the pool cut short is not the task's fault.
      requireNonNull(job.controls).attempts -= worker == null ? 0 : 1;
      release(job, 0, now);
    } else {
      settle(job, null, why, reason, giveBack && earlier == null, now);
    }
    if (worker == null) {
      leave(job, now);
    }
  }

  /** Ends a stored job's stay without an outcome: it goes back to its store. */
  private void release(Job job, long retryInMs, long now) {
    Controls controls = requireNonNull(job.controls);
    job.settled = true;
    unsettled--;
    released++;
    controls.retryInMs = retryInMs;
    controls.finalStatus =
        describe(job, TaskStatus.State.QUEUED, null, controls.lastFailure, null, now);
    retime(job);
  }

  void fireTimers(long now) {
    while (timers.firstDueAt() <= now) {
      Job job = timers.first();
      Controls controls = requireNonNull(job.controls);
      if (controls.deadlineAt <= now) {
        end(
            job,
            controls.worker,
            PoolException.Reason.DEADLINE,
            "not done within deadlineMs (" + controls.deadlineMs + ")",
            false,
            now);
      } else if (job.state() == Job.State.DELAYED) {
        queue.endDelay(job, now);
      } else if (controls.attempts < controls.maxAttempts) {
        abort(job, requireNonNull(controls.worker), now);
      } else {
        end(
            job,
            controls.worker,
            PoolException.Reason.TIMEOUT,
            timeoutMessage(controls),
            false,
            now);
      }
      retime(job);
    }
  }

  private static PoolException timeout(Controls controls) {
    return new PoolException(PoolException.Reason.TIMEOUT, timeoutMessage(controls));
  }

  private static String timeoutMessage(Controls controls) {
    return "attempt "
        + controls.attempts
        + " ran longer than timeoutMs ("
        + controls.timeoutMs
        + ")";
  }

  private void abort(Job job, Worker worker, long now) {
    if (!job.aborted) {
      job.aborted = true;
      worker.abortedAt = now;
    }
    effects.call(() -> worker.interrupt(job));
  }

  /** The job is out of the queue and off its worker, so the next of its key may go. */
  private void leave(Job job, long now) {
    String key = job.state() == Job.State.BLOCKED ? null : job.key();
    job.setState(Job.State.DONE);
    if (job.isStored()) {
      // Not sooner, or another node could start this job or its key while the body still runs.
      effects.tell(job, null, null);
    }
    Job heir = key == null ? null : queue.passKey(key, now);
    if (heir != null) {
      retime(heir);
    }
  }

  private void settle(
      Job job,
      @Nullable Object result,
      @Nullable Throwable failure,
      PoolException.@Nullable Reason reason,
      boolean returned,
      long now) {
    job.settled = true;
    unsettled--;
    if (returned) {
      effects.giveBack(job, (PoolException) requireNonNull(failure));
    } else if (!job.isStored()) {
      effects.tell(job, result, failure);
    }
    Lane lane = queue.laneOf(job);
    TaskStatus.State state;
    if (failure == null) {
      lane.succeeded++;
      state = TaskStatus.State.SUCCEEDED;
    } else if (reason == PoolException.Reason.CANCELLED) {
      lane.cancelled++;
      state = TaskStatus.State.CANCELLED;
    } else {
      lane.failed++;
      state = TaskStatus.State.FAILED;
      effects.call(() -> reportFailure(job, failure));
    }
    Controls controls = job.controls;
    if (controls != null) {
      TaskStatus status = describe(job, state, result, failure, reason, now);
      controls.finalStatus = status;
      if (!controls.stored) {
        ledger.close(controls, status, now);
      }
      retime(job);
      if (controls.joiners != null) {
        joiners -= controls.joiners.size();
        controls.joiners.forEach(joiner -> share(joiner, status));
        controls.joiners = null;
      }
    }
  }

  private void reportFailure(Job job, Throwable failure) {
    PoolEvent event = PoolEvent.failure(job, failure);
    host.report(event);
    if (!job.isHeard()) {
      host.logUnheard(event);
    }
  }

  private void share(Job joiner, TaskStatus status) {
    joiner.settled = true;

    requireNonNull(joiner.controls).finalStatus = status;
    effects.tell(joiner, status.result(), status.failure());
  }

  private static TaskStatus describe(
      Job job,
      TaskStatus.State state,
      @Nullable Object result,
      @Nullable Throwable failure,
      PoolException.@Nullable Reason reason,
      long now) {
    Controls controls = requireNonNull(job.controls);
    long waited = Math.min(now, controls.firstStartedAt) - controls.acceptedAt;
    long ran = controls.runNanos + (controls.worker == null ? 0 : now - controls.worker.since);
    return new TaskStatus(
        controls.id,
        job.type(),
        state,
        controls.attempts,
        NANOSECONDS.toMillis(waited),
        NANOSECONDS.toMillis(ran),
        result,
        failure,
        reason);
  }

  /** Derives the job's one timer from its state. */
  private void retime(Job job) {
    Controls controls = job.controls;
    if (controls == null) {
      return;
    }
    long due = controls.deadlineAt;
    if (job.state() == Job.State.DELAYED) {
      due = Math.min(due, controls.notBefore);
    } else if (job.state() == Job.State.RUNNING && !job.aborted) {
      due = Math.min(due, controls.timeoutAt);
    }
    timers.set(job, job.settled ? Controls.NEVER : due);
  }
}
