package dev.tidepool.store.claim;

import dev.tidepool.core.JobSpec;
import dev.tidepool.store.db.Row;
import dev.tidepool.verticle.Task;
import org.jspecify.annotations.Nullable;

/** A claimed row inside the pool. Its outcome is told once its body is over, or never began. */
final class ClaimedTask extends Task {
  private final Handover handover;
  private final TypeClaims claims;
  final Lease lease;
  private final boolean hasCrashed;
  private final long ageMs;
  private long retryInMs;
  private long waitingSince;

  ClaimedTask(JobSpec spec, Call call, Row row, Lease lease, TypeClaims claims, Handover handover) {
    super(spec, lease.attempts, Kind.HANDLER, call, null);
    this.handover = handover;
    this.claims = claims;
    this.lease = lease;
    hasCrashed = row.number("crashes") > 0;
    ageMs = Handover.ageMs(row);
    waitingSince =
        System.currentTimeMillis()
            - (lease.attempts == 0 ? ageMs : Math.max(0, row.number("ready_ms")));
  }

  @Override
  public long waitingSince() {
    return waitingSince;
  }

  /** Before any hook, since a task that goes back has had no attempt. */
  @Override
  protected boolean mayStart() {
    claims.waiting.remove(lease);
    claims.starts.increment();
    if (lease.isShownWaiting) {
      handover.pool().home.run(handover.leases()::renewNow);
    }
    // Starts are not written, for speed, until a task has been through a crash.
    boolean may =
        handover.pool().types.isServed(type())
            && !handover.recorder().isFull()
            && (!hasCrashed || handover.leases().markStarted(lease))
            && handover.leases().isSafe(lease);
    if (!may) {
      handBack(true);
    }
    return may;
  }

  @Override
  public @Nullable Object run() throws Throwable {
    try {
      return super.run();
    } finally {
      // A throttled task stays here for its next attempt.
      waitingSince = System.currentTimeMillis();
    }
  }

  @Override
  protected long storedForMs() {
    return ageMs;
  }

  @Override
  protected void retryIn(long millis) {
    retryInMs = millis;
  }

  @Override
  protected void onFailedEarly() {
    lease.failedEarly = finalStatus();
    handover.pool().home.run(handover.leases()::renewNow);
  }

  @Override
  protected void onOutcome(@Nullable Object result, @Nullable Throwable failure) {
    claims.waiting.remove(lease);
    handover.recorder().add(lease, finalStatus(), retryInMs);
  }

  @Override
  protected boolean isHeard() {
    return false;
  }
}
