package dev.tidepool.core;

import static java.util.Objects.requireNonNull;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskStatus;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * A task inside the pool, whatever its origin. Subclasses supply the body and hear the outcome.
 *
 * <pre>
 * NEW ─► BLOCKED ─► DELAYED ─► READY ─► RUNNING ─► DONE
 *        by its key    ▲                   │ retry
 *                      └───────────────────┘
 * </pre>
 *
 * Waiting states may be skipped, and each may end in DONE. A running job can be {@link #settled}
 * early, by a timeout say; it stays RUNNING, with its worker and key, until its body returns.
 *
 * <p>The pool's lock owns the fields.
 */
public abstract class Job {
  enum State {
    NEW,
    BLOCKED,
    DELAYED,
    READY,
    RUNNING,
    DONE
  }

  private static final State[] STATES = State.values();
  private static final String ID_PREFIX = UUID.randomUUID().toString().substring(0, 13) + "-";
  private static final AtomicLong IDS = new AtomicLong();

  /** Null for a task without options, which then pays for none. */
  final @Nullable Controls controls;

  /** An ordinal, since a reference would make each plain job a fifth larger. */
  private byte state;

  boolean settled;

  /** When it became ready. */
  long since;

  /** Links in the one {@link JobList} that holds it. */
  @Nullable Job previous;

  @Nullable Job next;

  /** Whether the present attempt was called off. Also read by the body, without the lock. */
  volatile boolean aborted;

  protected Job(@Nullable Controls controls) {
    this.controls = controls;
  }

  /** Runs one attempt, on a worker's thread. */
  public abstract @Nullable Object run() throws Throwable;

  /**
   * Hears the outcome: once if the job was accepted, never if refused, and never under the lock.
   */
  protected abstract void onOutcome(@Nullable Object result, @Nullable Throwable failure);

  /** The outcome of a job that a clear or close dropped before it ever started. */
  protected void onReturned(PoolException why) {
    onOutcome(null, why);
  }

  /** The object that was submitted. */
  public abstract Object body();

  public final String id() {
    return controls != null ? controls.id : plainId();
  }

  /**
   * The id of a job without controls. No two became ready at the same time, so that will do for one
   * that nobody can ask while it waits.
   */
  protected String plainId() {
    return ID_PREFIX + "r" + since;
  }

  public final String type() {
    return controls == null || controls.lane == null ? Lane.DEFAULT : controls.lane.type;
  }

  public final int attempt() {
    return controls == null ? 1 : controls.attempts;
  }

  public final boolean isCancelled() {
    return aborted;
  }

  /** The outcome in full. Only for a job with options, from {@link #onOutcome} on. */
  protected final TaskStatus finalStatus() {
    return requireNonNull(requireNonNull(controls).finalStatus);
  }

  /** For a stored job whose final status is QUEUED. */
  protected final long retryInMs() {
    return requireNonNull(controls).retryInMs;
  }

  final State state() {
    return STATES[state];
  }

  @SuppressWarnings("EnumOrdinal") // It never leaves this class.
  final void setState(State next) {
    state = (byte) next.ordinal();
  }

  final boolean isStored() {
    return controls != null && controls.stored;
  }

  /** Whether anyone will hear of a failure. If not, it is logged. */
  protected boolean isHeard() {
    return !isStored();
  }

  final int priority() {
    return controls == null ? 0 : controls.priority;
  }

  final @Nullable String key() {
    return controls == null ? null : controls.key;
  }

  protected static String newId() {
    return ID_PREFIX + IDS.incrementAndGet();
  }
}
