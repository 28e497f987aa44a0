package dev.tidepool.core;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.MINUTES;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.TaskStatus.State;
import dev.tidepool.json.Weight;
import dev.tidepool.util.Failures;
import io.vertx.core.json.JsonObject;
import java.lang.ref.SoftReference;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Recent outcomes by id, bounded in number, age and bytes. Past the bytes, the oldest large results
 * are dropped but their ids stay known, so that a resend never runs a task twice for want of
 * memory.
 *
 * <p>Measuring a value may call its own methods, so that is done after the scheduler's lock, and
 * this object's monitor owns the state.
 */
final class OutcomeCache {
  static final int MOST_ENTRIES = 10_000;
  static final long LONGEST_STAY = MINUTES.toNanos(5);
  private static final long MOST_BYTES = Runtime.getRuntime().maxMemory() / 32;

  /** A larger failure is kept only as the start of its text. */
  private static final long LARGEST_FAILURE = 64 << 10;

  /** What an operator may want of a job that had errors. */
  private record Trace(@Nullable JsonObject payload, List<JsonObject> earlierErrors) {}

  /** Stands in for a job that has ended, without its body and its submitter. */
  static final class Remembered extends Job {
    final long endedAt;

    /** Once it is measured: what is left when the result or failure has been dropped. */
    private TaskStatus status;

    private Supplier<@Nullable TaskStatus> whole = () -> null;
    private long bytes;

    /** The collector may take it. */
    private final @Nullable SoftReference<Trace> trace;

    private Remembered(Job job, TaskStatus status, long now) {
      super(job.spec, status.attempts());
      id = status.id();
      key = job.key;
      tenant = job.tenant;
      number = job.number;
      acceptedAt = job.acceptedAt;
      verdict = status.state();
      state = State.DONE;
      endedAt = now;
      this.status = status;
      boolean hadErrors = status.state() == TaskStatus.State.FAILED || status.attempts() > 1;
      trace =
          hadErrors
              ? new SoftReference<>(
                  new Trace(
                      spec.bytes() <= LARGEST_FAILURE ? job.payload() : null, job.earlierErrors()))
              : null;
    }

    /** Without the monitor, it may be either the whole or what is left. */
    @Override
    TaskStatus status(long now) {
      return requireNonNullElse(whole.get(), status);
    }

    private Trace trace() {
      return requireNonNullElse(trace == null ? null : trace.get(), new Trace(null, List.of()));
    }

    @Override
    @Nullable JsonObject keptPayload() {
      return trace().payload;
    }

    @Override
    List<JsonObject> earlierErrors() {
      return trace().earlierErrors;
    }
  }

  private final Map<String, Remembered> entries = new LinkedHashMap<>();

  /** The entries whose bytes count, oldest first. */
  private final Deque<Remembered> large = new ArrayDeque<>();

  private long bytes;

  synchronized void put(Job job, TaskStatus status, long now, Effects effects) {
    Remembered entry = new Remembered(job, status, now);
    // An id that is used again moves to the end, since the entries expire in their order.
    entries.remove(status.id());
    entries.put(status.id(), entry);
    if (entries.size() > MOST_ENTRIES) {
      Iterator<Remembered> oldestFirst = entries.values().iterator();
      oldestFirst.next();
      oldestFirst.remove();
    }
    if (status.failure() != null || !Weight.isSlight(status.result())) {
      effects.call(() -> measure(entry, status));
    }
  }

  private void measure(Remembered entry, TaskStatus status) {
    Throwable failure = status.failure();
    Weight weight = Weight.of(failure != null ? failure : status.result(), MOST_BYTES);
    TaskStatus remains = remainsOf(status);
    boolean fits = weight.bytes() <= (failure != null ? LARGEST_FAILURE : MOST_BYTES);
    synchronized (this) {
      if (fits) {
        // What cannot be measured may be of any size, so the collector may take it.
        entry.whole = weight.isExact() ? () -> status : new SoftReference<>(status)::get;
        entry.bytes = weight.bytes();
        large.add(entry);
        bytes += entry.bytes;
        trim(Long.MIN_VALUE);
      }
      entry.status = remains;
    }
  }

  private static TaskStatus remainsOf(TaskStatus status) {
    Throwable failure = status.failure();
    PoolException.Reason reason =
        failure == null ? PoolException.Reason.RESULT_GONE : status.reason();
    String text =
        failure == null
            ? "the task succeeded, but its result is no longer kept"
            : Failures.shorten(Outcomes.error(status), 300);
    return new TaskStatus(
        status.id(),
        status.type(),
        status.state(),
        status.attempts(),
        status.waitMs(),
        status.runMs(),
        null,
        Outcomes.fromText(text, reason),
        reason);
  }

  synchronized @Nullable Job get(String id) {
    return entries.get(id);
  }

  synchronized void copyTo(List<Job> jobs) {
    jobs.addAll(entries.values());
  }

  synchronized void forgetExpired(long now) {
    Iterator<Remembered> oldestFirst = entries.values().iterator();
    while (oldestFirst.hasNext() && oldestFirst.next().endedAt + LONGEST_STAY <= now) {
      oldestFirst.remove();
    }
    trim(now);
  }

  private void trim(long now) {
    while (bytes > MOST_BYTES
        || large.size() > MOST_ENTRIES
        || (!large.isEmpty() && large.element().endedAt + LONGEST_STAY <= now)) {
      Remembered oldest = large.remove();
      oldest.whole = () -> null;
      bytes -= oldest.bytes;
    }
  }
}
