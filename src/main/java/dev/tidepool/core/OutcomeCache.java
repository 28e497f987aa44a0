package dev.tidepool.core;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.MINUTES;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.internal.Failures;
import dev.tidepool.api.internal.Weight;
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
  record Evidence(@Nullable JsonObject payload, List<JsonObject> earlierErrors) {}

  static final class Entry {
    final JobSpec spec;
    final long acceptedAt;
    final long endedAt;

    /** Once it is measured: what is left when the result or failure has been dropped. */
    private TaskStatus status;

    private Supplier<@Nullable TaskStatus> whole = () -> null;
    private long bytes;

    /** The collector may take it. */
    private final @Nullable SoftReference<Evidence> evidence;

    private Entry(Job job, TaskStatus status, long now) {
      spec = job.spec;
      acceptedAt = job.acceptedAt;
      endedAt = now;
      this.status = status;
      boolean hadErrors = status.state() == TaskStatus.State.FAILED || status.attempts() > 1;
      evidence =
          hadErrors
              ? new SoftReference<>(
                  new Evidence(
                      spec.bytes() <= LARGEST_FAILURE ? job.payload() : null, job.earlierErrors()))
              : null;
    }

    private long until() {
      return endedAt + LONGEST_STAY;
    }

    /** Without the monitor, it may be either the whole or what is left. */
    TaskStatus status() {
      return requireNonNullElse(whole.get(), status);
    }

    Evidence evidence() {
      return requireNonNullElse(
          evidence == null ? null : evidence.get(), new Evidence(null, List.of()));
    }
  }

  private final Map<String, Entry> entries = new LinkedHashMap<>();

  /** The entries whose bytes count, oldest first. */
  private final Deque<Entry> large = new ArrayDeque<>();

  private long bytes;

  synchronized void put(Job job, TaskStatus status, long now, Effects effects) {
    Entry entry = new Entry(job, status, now);
    entries.put(status.id(), entry);
    if (entries.size() > MOST_ENTRIES) {
      Iterator<Entry> oldestFirst = entries.values().iterator();
      oldestFirst.next();
      oldestFirst.remove();
    }
    if (status.failure() != null || !Weight.isSlight(status.result())) {
      effects.call(() -> measure(entry, status));
    }
  }

  private void measure(Entry entry, TaskStatus status) {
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
            : Failures.shorten(Failures.text(failure, reason), 300);
    return new TaskStatus(
        status.id(),
        status.type(),
        status.state(),
        status.attempts(),
        status.waitMs(),
        status.runMs(),
        null,
        Failures.fromText(text, reason),
        reason);
  }

  synchronized @Nullable TaskStatus get(String id) {
    Entry entry = entries.get(id);
    return entry == null ? null : entry.status();
  }

  synchronized List<Entry> entries() {
    return List.copyOf(entries.values());
  }

  synchronized void forgetExpired(long now) {
    Iterator<Entry> oldestFirst = entries.values().iterator();
    while (oldestFirst.hasNext() && oldestFirst.next().until() <= now) {
      oldestFirst.remove();
    }
    trim(now);
  }

  private void trim(long now) {
    while (bytes > MOST_BYTES
        || large.size() > MOST_ENTRIES
        || (!large.isEmpty() && large.element().until() <= now)) {
      Entry oldest = large.remove();
      oldest.whole = () -> null;
      bytes -= oldest.bytes;
    }
  }
}
