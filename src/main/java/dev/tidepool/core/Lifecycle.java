package dev.tidepool.core;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.Retry;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.util.Backoff;
import dev.tidepool.util.Check;
import dev.tidepool.util.PoolEvent;
import java.util.List;
import java.util.Set;
import java.util.function.DoubleSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Every step that a job takes from acceptance to outcome. All outcomes pass through {@link
 * #settle}, which a job reaches once.
 */
final class Lifecycle {
  /** Being throttled costs a job no attempt until that has gone on so often and for so long. */
  static final int FREE_THROTTLES = 20;

  static final long FREE_THROTTLING = MINUTES.toNanos(10);

  final TaskIndex index;

  /** Jobs by when each next needs attention: the end of a delay, a timeout or a deadline. */
  final Heap<Job> timers = new Heap<>();

  private final WorkQueue queue;
  private final Statistics statistics;
  private final Host host;
  private final Effects effects;
  private final DoubleSupplier jitter;
  private final Runnable countFailure;
  private long bytes;

  Lifecycle(
      WorkQueue queue, Statistics statistics, Host host, Effects effects, DoubleSupplier jitter) {
    this.queue = queue;
    this.statistics = statistics;
    this.host = host;
    this.effects = effects;
    this.jitter = jitter;
    index = new TaskIndex(effects);
    countFailure = host::countFailure;
  }

  /** Of the payloads of all jobs that wait or run. */
  long bytes() {
    return bytes;
  }

  void accept(Job job, long now) {
    job.readyAt = now + job.spec.delayMs() * 1_000_000;
    job.acceptedAt = now - job.storedForMs() * 1_000_000;
    queue.add(job, now);
    job.number = ++statistics.accepted;
    countBytes(job, 1);
    retime(job);
    index.accepted(job);
  }

  void start(Job job, Worker worker, long now) {
    worker.waited = Math.max(0, now - job.readyAt) + job.waitedElsewhere();
    queue.start(job, worker, now);
    job.state = Job.State.RUNNING;
    job.worker = worker;
    job.attempts++;
    if (job.waited < 0) {
      job.waited = now - job.acceptedAt;
    } else {
      job.aborted = false;
      job.ownExtras().progress = null;
    }
    retime(job);
    statistics.started(job.spec.lane(), worker.waited);
  }

  /** The body has returned: decides between success, retry and failure. */
  void finish(
      Job job, Worker worker, @Nullable Object result, @Nullable Throwable thrown, long now) {
    job.worker = null;
    statistics.finished(job.spec.lane(), worker.ran);
    queue.dispatcher.finished(job, worker.ran, now);
    Retry wish = !job.aborted && thrown instanceof Retry retry ? retry : null;
    Throwable failure = wish != null ? wish.getCause() : thrown;
    boolean isSingledOut = wish != null && wish.isThrottled() && Feedback.isSingledOut(job);
    try {
      if (job.isSettled()) {
        retime(job);
        return;
      }
      job.ran += worker.ran;
      // Aborted yet unsettled means timed out with attempts left; whatever came back is void.
      if (job.aborted || (failure != null && mayRetry(job, wish, now))) {
        job.failure = job.aborted ? timeout(job, null) : failure;
        retry(job, wish, isSingledOut, now);
      } else {
        job.result = failure == null ? result : null;
        job.failure = failure;
        settle(job, failure == null ? TaskStatus.State.SUCCEEDED : TaskStatus.State.FAILED, now);
      }
    } finally {
      // Also after an Error, or the job would keep its key and its place for ever.
      if (job.state == Job.State.RUNNING) {
        if (!job.isSettled()) {
          job.failure = requireNonNullElse(job.failure, failure);
          settle(job, TaskStatus.State.FAILED, now);
        }
        leave(job, now);
      }
      try {
        Feedback.ended(
            job, worker, wish, Feedback.outcomeOf(job, wish, failure == null, isSingledOut), now);
      } finally {
        queue.dispatcher.refresh(job.spec.lane(), now);
      }
    }
  }

  private static boolean mayRetry(Job job, @Nullable Retry wish, long now) {
    if (wish != null && wish.isThrottled()) {
      if (job.extras().throttles < FREE_THROTTLES
          || now - job.acceptedAt - job.waited < FREE_THROTTLING) {
        job.ownExtras().throttles = Math.min(FREE_THROTTLES, job.extras().throttles + 1);
        job.attempts--;
        return true;
      }
    }
    return job.attempts < job.spec.maxAttempts() && (wish == null || wish.delay() != null);
  }

  private void retry(Job job, @Nullable Retry wish, boolean isSingledOut, long now) {
    JobSpec spec = job.spec;
    long waitMs =
        wish != null
            ? delayMs(wish)
            : Backoff.millis(
                job.attempts, spec.backoffMs(), spec.maxBackoffMs(), jitter.getAsDouble());
    if (isSingledOut) {
      // It backs off as its whole downstream would, by an eighth of the time so far.
      waitMs = Math.max(waitMs, NANOSECONDS.toMillis(now - job.acceptedAt - job.waited) / 8);
    }
    statistics.retried++;
    // A throttled job stays, since its store does not know how often that has happened.
    if (spec.isStored() && (wish == null || !wish.isThrottled())) {
      job.retryIn(waitMs);
      settle(job, TaskStatus.State.QUEUED, now);
    } else {
      int attempt = job.attempts + (wish != null && wish.isThrottled() ? 1 : 0);
      Throwable failure = requireNonNull(job.failure);
      boolean timedOut = job.aborted;
      effects.call(() -> job.keepError(Math.min(attempt, spec.maxAttempts()), failure, timedOut));
      job.readyAt = now + MILLISECONDS.toNanos(waitMs);
      job.ownExtras().waitsForDownstream = wish != null && wish.isThrottled();
      queue.add(job, now);
      retime(job);
    }
  }

  /**
   * Puts off a retry that is about to start, if it would only meet an outage. Returns whether it
   * did. Near its deadline a job is tried all the same, so that its sender gets a true answer.
   */
  boolean postpone(Job job, long now) {
    Lane lane = job.spec.lane();
    if (job.attempts == 0 || !lane.isFailing) {
      return false;
    }
    long longest = MILLISECONDS.toNanos(job.spec.maxBackoffMs());
    long wait = lane.home.outage.postponement(now, longest, jitter.getAsDouble());
    if (wait == 0 || Deadlines.isHalfSpentAt(job, now + wait)) {
      return false;
    } else if (job.spec.isStored()) {
      job.retryIn(Math.max(1, NANOSECONDS.toMillis(wait)));
      end(job, TaskStatus.State.QUEUED, now);
    } else {
      job.ownExtras().waitsForDownstream = true;
      queue.delay(job, now + wait, now);
      retime(job);
    }
    return true;
  }

  /** Ends the waits of these lanes' jobs that were throttled, or put off by an outage. */
  void endWaitsFor(List<Lane> lanes, long now) {
    Set<Lane> chosen = Set.copyOf(lanes);
    queue.delayedJobs().stream()
        .filter(job -> job.extras().waitsForDownstream && chosen.contains(job.spec.lane()))
        .forEach(job -> runNow(job, now));
  }

  static long delayMs(Retry wish) {
    return Math.max(0, Math.min(Check.MAX_MS, MILLISECONDS.convert(requireNonNull(wish.delay()))));
  }

  /** Ends a waiting job's delay or backoff. Returns false if it has none. */
  boolean runNow(Job job, long now) {
    if (job.readyAt <= now || (job.state != Job.State.DELAYED && job.state != Job.State.BLOCKED)) {

      return false;
    }
    job.readyAt = now;
    job.spec.lane().home.outage.allowTest();
    if (job.state == Job.State.DELAYED) {
      queue.endDelay(job, now);
      retime(job);
    }
    return true;
  }

  /** Returns false if it is too late for that. A resend stands for the job that it has joined. */
  boolean cancel(@Nullable Job asked, boolean evenIfRunning, long now) {
    Job job = asked != null && asked.state == Job.State.JOINED ? index.find(asked.id()) : asked;
    if (job == null || !canEnd(job, evenIfRunning)) {
      return false;
    }
    fail(job, PoolException.Reason.CANCELLED, "the task was cancelled", now);
    return true;
  }

  void handBack(Job job, boolean evenIfRunning, long now) {
    if (canEnd(job, evenIfRunning)) {
      giveBack(job, PoolException.Reason.CLOSED, "handed back", now);
    }
  }

  private static boolean canEnd(Job job, boolean evenIfRunning) {
    return !job.isSettled() && job.state != Job.State.NEW && (evenIfRunning || job.worker == null);
  }

  /** Fails a job from outside, wherever it is. */
  void fail(Job job, PoolException.Reason reason, String message, long now) {
    job.failure = new PoolException(reason, message, job.failure);
    job.ownExtras().reason = reason;
    end(
        job,
        reason == PoolException.Reason.CANCELLED
            ? TaskStatus.State.CANCELLED
            : TaskStatus.State.FAILED,
        now);
  }

  /** Like {@link #fail}, but a source or a store gets its job back. */
  void giveBack(Job job, PoolException.Reason reason, String message, long now) {
    if (job.spec.isStored()) {
      // An attempt that the pool cut short is not the task's fault.
      job.attempts -= job.worker == null ? 0 : 1;
      end(job, TaskStatus.State.QUEUED, now);
    } else {
      job.ownExtras().returned = job.waited < 0;
      fail(job, reason, message, now);
    }
  }

  private void end(Job job, TaskStatus.State verdict, long now) {
    Worker worker = job.worker;
    if (worker != null) {
      job.ran += now - worker.since;
      abort(job, worker, now);
      settle(job, verdict, now);
      return;
    }
    queue.remove(job);
    try {
      settle(job, verdict, now);
    } finally {
      leave(job, now);
      queue.dispatcher.refresh(job.spec.lane(), now);
    }
  }

  void fireTimers(long now) {
    while (timers.firstKey() <= now) {
      Job job = timers.get(0);
      if (job.isSettled()) {
        interruptAfterAll(job, now);
      } else if (job.deadlineAt() <= now) {
        fail(
            job,
            PoolException.Reason.DEADLINE,
            Outcomes.missedDeadline(job.spec.deadlineMs()),
            now);
      } else if (job.state == Job.State.DELAYED) {
        queue.endDelay(job, now);
      } else if (job.attempts < job.spec.maxAttempts()) {
        abort(job, requireNonNull(job.worker), now);
      } else {
        job.failure = timeout(job, job.failure);
        job.ownExtras().reason = PoolException.Reason.TIMEOUT;
        end(job, TaskStatus.State.FAILED, now);
      }
      retime(job);
    }
  }

  /** A body that was cancelled without an interrupt gets one at its deadline, or at the close. */
  void interruptAfterAll(Job job, long now) {
    if (job.extras().mayNotBeInterrupted && job.worker != null) {
      job.ownExtras().mayNotBeInterrupted = false;
      abort(job, job.worker, now);
    }
  }

  private static PoolException timeout(Job job, @Nullable Throwable earlier) {
    return new PoolException(
        PoolException.Reason.TIMEOUT,
        "attempt " + job.attempts + " ran longer than timeoutMs (" + job.spec.timeoutMs() + ")",
        earlier);
  }

  private void abort(Job job, Worker worker, long now) {
    if (!job.aborted) {
      job.aborted = true;
      worker.abortedAt = now;
    }
    Runnable interrupt = job.extras().mayNotBeInterrupted ? () -> {} : () -> worker.interrupt(job);
    effects.call(() -> job.onAborted(interrupt));
  }

  /** What needs memory comes last, so that a full heap cannot keep the outcome from being told. */
  private void settle(Job job, TaskStatus.State verdict, long now) {
    job.verdict = verdict;
    job.waited = job.waited < 0 ? now - job.acceptedAt : job.waited;
    statistics.settled(job.spec.lane(), verdict);
    retime(job);
    if (!job.spec.isStored()) {
      effects.tell(job);
    } else if (job.worker != null && verdict == TaskStatus.State.FAILED) {
      effects.call(job::onFailedEarly);
    }
    index.settled(job, now);
    if (verdict == TaskStatus.State.FAILED) {
      reportFailure(job, now);
    }
  }

  /** In a flood, a failure that its sender hears of is only counted. */
  private void reportFailure(Job job, long now) {
    if (job.isHeard() && !job.spec.lane().statistics.takeFailureReport(now)) {
      effects.call(countFailure);
      return;
    }
    String id = index.name(job, now);
    Throwable failure = requireNonNull(job.failure);
    effects.call(() -> host.report(PoolEvent.taskFailed(id, job.type(), failure, job.isHeard())));
  }

  /** The job is out of the queue and off its worker, so the next of its key may go. */
  private void leave(Job job, long now) {
    String key = job.state == Job.State.BLOCKED ? null : job.key;
    job.state = Job.State.DONE;
    countBytes(job, -1);
    job.spec.lane().tenants.leave(job, now);
    if (job.spec.isStored()) {
      // Not sooner, or another node could start this job or its key while the body still runs.
      effects.tell(job);
    }
    Job heir = key == null ? null : queue.passKey(key, now);
    if (heir != null) {
      retime(heir);
    }
  }

  private void countBytes(Job job, int sign) {
    bytes += sign * job.spec.bytes();
    job.spec.lane().bytes += sign * job.spec.bytes();
  }

  /** Derives the job's one timer from its state. */
  private void retime(Job job) {
    long due = job.deadlineAt();
    if (job.state == Job.State.DELAYED) {
      due = Math.min(due, job.readyAt);
    } else if (job.worker != null && !job.aborted) {
      due = Math.min(due, JobSpec.after(job.worker.since, job.spec.timeoutMs()));
    }
    if (due == Heap.NEVER
        || (job.isSettled() && !(job.extras().mayNotBeInterrupted && job.worker != null))) {
      timers.remove(job);
    } else if (job.state != Job.State.RUNNING || job.spec.timeoutMs() > 0) {
      timers.set(job, due, job.number);
    }
  }
}
