package dev.tidepool.core;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.tidepool.api.Progress;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.util.Failures;
import io.vertx.core.json.JsonObject;
import java.lang.ref.SoftReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReferenceFieldUpdater;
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
 * Waiting states may be skipped, and each may end in DONE. A running job can be settled early, by a
 * timeout say; it stays RUNNING, with its worker and key, until its body returns. A resend of a
 * known id is JOINED, and only waits for the first one's outcome.
 */
public abstract class Job extends Heap.Node {
  private static final int ERRORS_KEPT = 10;

  private static final AtomicReferenceFieldUpdater<Job, @Nullable Extras> EXTRAS =
      AtomicReferenceFieldUpdater.newUpdater(Job.class, Extras.class, "extras");

  enum State {
    NEW,
    JOINED,
    BLOCKED,
    DELAYED,
    READY,
    RUNNING,
    DONE
  }

  final JobSpec spec;
  @Nullable String key;
  @Nullable String tenant;
  State state = State.NEW;

  /** Links in the one list that holds it: a queue, or the outcomes to be told. */
  @Nullable Job previous;

  @Nullable Job next;

  /** Null until somebody asks, since nobody can look up an id that was never given out. */
  volatile @Nullable String id;

  /** Its place in the order of acceptance, from 1. */
  long number;

  long acceptedAt;

  /** When it became ready or, while it is blocked or delayed, the soonest that it may. */
  long readyAt;

  // Its attempts.
  @Nullable Worker worker;
  int attempts;

  /** From acceptance to the first start, or to the outcome if that came first; -1 until then. */
  long waited = -1;

  long ran;

  /** Whether the present attempt was called off. Also read by the body, without the lock. */
  volatile boolean aborted;

  /** Whether a stop waits for it. Also read by the body. */
  volatile boolean awaited;

  /** Null until it is settled. QUEUED is for a stored job that goes back to its store. */
  TaskStatus.@Nullable State verdict;

  @Nullable Object result;

  /** Until it is settled, that of the last attempt. */
  @Nullable Throwable failure;

  /** Null until some are written. */
  private volatile @Nullable Extras extras;

  /** Whether its {@link Prefetch} counts it as ready. */
  boolean isCountedAsReady;

  /** Set once {@link #onOutcome} has returned. */
  volatile boolean told;

  protected Job(JobSpec spec, int earlierAttempts) {
    this.spec = spec;
    key = spec.key();
    tenant = spec.tenant();
    attempts = earlierAttempts;
    if (spec.givenId() != null) {
      id = spec.givenId();
    }
  }

  /** For reading only, since it may be shared with other jobs. */
  protected final Extras extras() {
    return requireNonNullElse(extras, Extras.NONE);
  }

  /** For writing. Safe on any thread. */
  protected final Extras ownExtras() {
    if (extras == null) {
      EXTRAS.compareAndSet(this, null, newExtras());
    }
    return extras();
  }

  protected Extras newExtras() {
    return new Extras();
  }

  /** Before it is submitted, in place of its spec's. So tasks with many keys can share one spec. */
  public final void setKey(String own) {
    key = own;
  }

  /** The same for its tenant. */
  public final void setTenant(String own) {
    tenant = own;
  }

  public final @Nullable String tenant() {
    return tenant;
  }

  /** Runs one attempt, on a worker's thread. */
  public @Nullable Object run() throws Throwable {
    throw new IllegalStateException("it has no body");
  }

  /**
   * Hears the outcome: once if the job was accepted, never if refused, and never under the lock.
   */
  protected void onOutcome(@Nullable Object result, @Nullable Throwable failure) {}

  /** Whether {@link #onOutcome} runs a user's callbacks, which must not hold up another job. */
  protected boolean mayBlockWhenTold() {
    return false;
  }

  /**
   * A job that the body has left to be done next, as an ordered queue does. It is submitted in the
   * step that ends this one, and hears a refusal as its outcome.
   */
  protected @Nullable Job successor() {
    return null;
  }

  /** What it has in common with its forerunners and successors; null if it can have none. */
  protected @Nullable Chain chain() {
    return null;
  }

  /** The nanoseconds that it waited in someone else's queue before it was submitted. */
  protected long waitedElsewhere() {
    return 0;
  }

  /** Whether anyone will hear of a failure. If not, it is logged. */
  protected boolean isHeard() {
    return true;
  }

  /** The object that was submitted. */
  public Object body() {
    return this;
  }

  /** Not for use under the scheduler's lock. */
  public final String id() {
    String known = id;
    Scheduler scheduler = spec.lane().scheduler;
    return known != null
        ? known
        : scheduler.step(() -> scheduler.jobs.index.name(this, scheduler.now));
  }

  /** For a job that is not yet submitted and whose id will be wanted: it spares a step. */
  protected final void nameNow() {
    if (id == null) {
      id = TaskIndex.newId();
    }
  }

  public final String type() {
    return spec.lane().type;
  }

  public final int attempt() {
    return attempts;
  }

  /** What the sender passed; empty if nothing. */
  public JsonObject payload() {
    return new JsonObject();
  }

  /** For an operator; null if it is gone. */
  @Nullable JsonObject keptPayload() {
    return payload();
  }

  public final Map<String, String> headers() {
    return spec.headers();
  }

  public final void progress(long done, long total) {
    ownExtras().progress = new Progress(done, total);
  }

  public final @Nullable Progress lastProgress() {
    return extras().progress;
  }

  /** Not for use under the scheduler's lock, since it calls the failure's own methods. */
  final synchronized void keepError(int attempt, Throwable thrown, boolean byPool) {
    List<JsonObject> kept = new ArrayList<>(earlierErrors());
    kept.add(Failures.ofAttempt(attempt, thrown, byPool));
    ownExtras().errors =
        new SoftReference<>(
            List.copyOf(kept.subList(Math.max(0, kept.size() - ERRORS_KEPT), kept.size())));
  }

  List<JsonObject> earlierErrors() {
    SoftReference<List<JsonObject>> kept = extras().errors;
    return kept == null ? List.of() : Objects.requireNonNullElse(kept.get(), List.of());
  }

  public final boolean isCancelled() {
    return aborted;
  }

  public final boolean isDraining() {
    return awaited || spec.lane().scheduler.isDraining();
  }

  /** Cancels it, unless it has its outcome. Returns whether that did. */
  public final boolean cancel(boolean evenIfRunning) {
    Scheduler scheduler = spec.lane().scheduler;
    return scheduler.step(() -> scheduler.jobs.cancel(this, evenIfRunning, scheduler.now));
  }

  /** Once it is submitted: whether it was a resend, which shares the outcome of an earlier job. */
  public final boolean hasJoined() {
    return number == 0;
  }

  /** Cancels it like {@link #cancel}, but a body that runs is not interrupted. */
  public final void abandon() {
    ownExtras().mayNotBeInterrupted = true;
    cancel(true);
  }

  /** Ends a resend that waits for the first task of its id. Any other job goes on. */
  public final void stopWaiting() {
    Scheduler scheduler = spec.lane().scheduler;
    scheduler.run(() -> scheduler.jobs.index.release(this, "its sender has left"));
  }

  /** Returns a stored job to its store. */
  public final void handBack(boolean evenIfRunning) {
    Scheduler scheduler = spec.lane().scheduler;
    scheduler.run(() -> scheduler.jobs.handBack(this, evenIfRunning, scheduler.now));
  }

  /** From {@link #onOutcome} on, for a job that has its id. */
  protected final TaskStatus finalStatus() {
    return status(0);
  }

  /** What {@link #onOutcome} is given. */
  protected final @Nullable Object result() {
    return result;
  }

  public final @Nullable Throwable failure() {
    return failure;
  }

  /** From {@link #onOutcome} on: whether a clear or a close dropped it before it ever started. */
  public final boolean wasReturned() {
    return extras().returned;
  }

  /**
   * Tells a stored job that goes back to its store how long until it may run again. Under the lock.
   */
  protected void retryIn(long millis) {}

  /** The present attempt, or an earlier one, was called off. Not under the lock. */
  protected void onAborted(Runnable interrupt) {
    interrupt.run();
  }

  /** Tells a stored job that it has failed while its body still runs. Not under the lock. */
  protected void onFailedEarly() {}

  /** How long ago a stored job's store accepted it. */
  protected long storedForMs() {
    return 0;
  }

  final boolean isSettled() {
    return verdict != null;
  }

  final long deadlineAt() {
    return JobSpec.after(acceptedAt, spec.deadlineMs());
  }

  final TaskStatus.State shownState() {
    return requireNonNullElse(
        verdict, worker != null ? TaskStatus.State.RUNNING : TaskStatus.State.QUEUED);
  }

  TaskStatus status(long now) {
    boolean open = verdict == null;
    return new TaskStatus(
        requireNonNull(id),
        type(),
        shownState(),
        attempts,
        NANOSECONDS.toMillis(waited >= 0 ? waited : now - acceptedAt),
        NANOSECONDS.toMillis(open && worker != null ? ran + now - worker.since : ran),
        result,
        open ? null : failure,
        extras().reason,
        extras().progress);
  }

  /** Takes over the outcome of the job that this one joined. */
  final void adopt(TaskStatus status) {
    state = State.DONE;
    verdict = status.state();
    attempts = status.attempts();
    waited = MILLISECONDS.toNanos(status.waitMs());
    ran = MILLISECONDS.toNanos(status.runMs());
    result = status.result();
    failure = status.failure();
    if (status.reason() != null || status.progress() != null) {
      ownExtras().reason = status.reason();
      ownExtras().progress = status.progress();
    }
  }
}
