package dev.tidepool.store.claim;

import dev.tidepool.store.db.Row;
import dev.tidepool.util.Aging;
import java.util.List;

/**
 * Which of one type's ready tasks the next claim is for. Those with a tenant and those without are
 * in two indexes. The one with the higher priority goes first, and among equals, those without
 * count as one more tenant. Owned by the pool's context.
 */
final class ClaimOrder {
  /** Bounds that let every priority through. */
  static final long ANY_PRIORITY = Integer.MAX_VALUE + 1L;

  static final long NO_PRIORITY = Integer.MIN_VALUE - 1L;

  /**
   * A claim of up to so many tasks, with priorities below {@code below} and from {@code lowest} up.
   *
   * @param isFair whether it is for lower priorities that have waited long, so that they do not
   *     starve
   */
  record Turn(boolean byTenant, boolean isFair, long below, long lowest, long most) {}

  /** The highest priority that one index is thought to have. */
  private static final class Head {
    long priority = NO_PRIORITY;

    /** Whether it is only known to have nothing above that. */
    boolean isGuess;

    /** The next fair turn is for the priorities below this one. */
    long lastFair = ANY_PRIORITY;

    void set(long to, boolean asGuess) {
      priority = to;
      isGuess = asGuess;
    }

    boolean exists() {
      return priority > NO_PRIORITY;
    }
  }

  final Bookmarks bookmarks;
  final TenantRing ring = new TenantRing();

  private final Head plain = new Head();
  private final Head tenants = new Head();
  private boolean isPlainsTurn;
  private boolean wasFairByTenant;
  private long claims;
  private long usualPriority;

  ClaimOrder(String type) {
    bookmarks = new Bookmarks(type);
  }

  /** Whether the store is thought to have ready tasks. */
  boolean isAvailable() {
    return plain.exists() || tenants.exists();
  }

  /** Before the rows of a look are {@link #found}. */
  void forgetHeads() {
    plain.set(NO_PRIORITY, false);
    tenants.set(NO_PRIORITY, false);
  }

  void found(Row first) {
    Head head = first.has("tenant") ? tenants : plain;
    head.set(Math.max(head.priority, first.number("priority")), false);
  }

  Turn next(long wanted) {
    if (Aging.isFairTurn(claims)) {
      wasFairByTenant = tenants.exists() && !(plain.exists() && wasFairByTenant);
      return new Turn(
          wasFairByTenant,
          true,
          Math.min(usualPriority, (wasFairByTenant ? tenants : plain).lastFair),
          NO_PRIORITY,
          wanted);
    }
    boolean isTie = plain.priority == tenants.priority;
    boolean byTenant = isTie ? !isPlainsTurn : tenants.priority > plain.priority;
    Head other = byTenant ? plain : tenants;
    return new Turn(
        byTenant,
        false,
        ANY_PRIORITY,
        other.isGuess ? NO_PRIORITY : other.priority,
        isTie && !byTenant ? Math.min(wanted, ring.share) : wanted);
  }

  /** The rows are in order, and full if the claim got all that it asked for. */
  void claimed(Turn turn, boolean full, List<Row> rows) {
    claims++;
    long lowest = rows.isEmpty() ? ANY_PRIORITY : rows.get(rows.size() - 1).number("priority");
    boolean wentRound = turn.byTenant && !rows.isEmpty() && ring.advance(rows);
    for (int i = 0; i < rows.size() && !turn.byTenant; i++) {
      if (i == rows.size() - 1
          || rows.get(i + 1).number("priority") != rows.get(i).number("priority")) {
        bookmarks.mark(rows.get(i));
      }
    }
    Head head = turn.byTenant ? tenants : plain;
    if (turn.isFair) {
      head.lastFair = lowest;
      return;
    }
    usualPriority = lowest;
    isPlainsTurn = turn.byTenant && (isPlainsTurn || wentRound);
    // Some tenants have fewer tasks than their share, so only an empty claim tells that none is
    // left.
    if (turn.byTenant ? !rows.isEmpty() : full) {
      head.set(lowest, false);
    } else {
      head.set(Math.max(NO_PRIORITY, turn.lowest - 1), true);
    }
  }
}
