package dev.tidepool.store.db;

/** Each kind of work has a connection of its own, so that none waits for another. */
public enum Role {
  CLAIMS(10_000, false),
  OUTCOMES(10_000, true),

  /** Never idle, so it also listens, and is the first to notice that connections have died. */
  LEASES(5_000, false),
  INTAKE(10_000, true),
  LOOKUPS(10_000, true),
  CHORES(30_000, false),

  /** Searches, bulk actions and long lists. */
  BULK(30_000, true),
  MIGRATION(600_000, false);

  /** A call is answered within this, the wait for its turn included. */
  public final long patienceMs;

  /** Whether a statement gives up on a locked row, so that those behind it can go. */
  final boolean yieldsToLocks;

  Role(long patienceMs, boolean yieldsToLocks) {
    this.patienceMs = patienceMs;
    this.yieldsToLocks = yieldsToLocks;
  }
}
