package dev.tidepool.core;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.List;

/**
 * What the claimants of one {@link Shares} ask for, and so which of them are modest, and how much
 * room to keep for those.
 *
 * <p>A claimant is modest if it asks for less than an even share, and would notice a wait for the
 * greedy's places. Requests of 10 ms beside a batch of 500 ms are modest. A quiet tenant beside a
 * flood of calls like its own needs no room, since the next free place is its, and comes soon.
 */
final class Demands {
  /**
   * Calls that arrive at random, and hold n places on average, seldom need more than n and this
   * many times the root of n. Call centres are staffed by the same rule.
   */
  private static final double PEAK = 1.5;

  /** A call that takes as long as so many waits for a place hardly notices those waits. */
  private static final double WAITS_IN_A_CALL = 3;

  /** A quick claimant that asks for a little more than its share must not lose all its room. */
  private static final double NEAR_SHARE = 1.5;

  /** A modest claimant stays so until its calls take this many times that, as in an overload. */
  private static final double ONCE_MODEST = 3;

  /** Fewer recent arrivals than this are no use of the room. */
  private static final double IN_USE = 0.25;

  private static final long PERIOD = MILLISECONDS.toNanos(20);
  private static final long PERIOD_PER_CLAIMANT = MILLISECONDS.toNanos(1);

  /** A claimant that is alone needs only its arrivals faded. */
  private static final long PERIOD_ALONE = MILLISECONDS.toNanos(400);

  /** Up to so many claimants are weighed again at once when one of them surges. */
  private static final int FEW = 64;

  /** What each claimant gets that asks for more, once the others have what they ask for. */
  double evenShare;

  /** The places that the modest usually hold, and those that they need at their peaks. */
  int usual;

  int reserve;

  /** The mean run time of their jobs. */
  double modestRun;

  /** The highest priority among the modest. */
  int priority;

  /** Whether claimants fail apart, so that a place which one of them takes may never come back. */
  private final boolean mayHang;

  /** Claimants whose calls take this long or longer need no room. */
  private double longestModestRun;

  private double halfOfSlowestRun;

  /**
   * A claimant with a higher priority than this is served first, so any demand that fits is modest.
   */
  private int slowestPriority;

  // The fading arrivals of those that have left, and the time that their jobs took.
  private double formerArrivals;
  private double formerWork;
  private int formerPriority;

  private long weighedAt = Long.MIN_VALUE / 2;

  Demands(boolean mayHang) {
    this.mayHang = mayHang;
  }

  boolean areDue(int claimants, boolean isAlone, long now) {
    return now - weighedAt
        >= (isAlone
            ? PERIOD_ALONE
            : PERIOD + Math.min(claimants * PERIOD_PER_CLAIMANT, PERIOD_ALONE));
  }

  /** A batch takes every place within a millisecond, so it cannot wait for the next weighing. */
  boolean areOutdatedBy(Claimant arriving, int claimants) {
    return claimants <= FEW
        && arriving.active + arriving.ready > 2 * arriving.presentWhenWeighed + 1;
  }

  /** An idle tenant is forgotten, but room is still kept for the likes of it. */
  void remember(Claimant leaving, long now) {
    if (leaving.isMeasured() && leaving.measureDemand(now) < evenShare) {
      formerArrivals += leaving.arrivals;
      formerWork += leaving.arrivals * leaving.run;
      formerPriority = leaving.priority;
    }
  }

  void weigh(List<? extends Claimant> claimants, int places, long now) {
    double fade = Math.exp((weighedAt - now) / Claimant.MEMORY);
    weighedAt = now;
    formerArrivals *= fade;
    formerWork *= fade;
    for (Claimant claimant : claimants) {
      // However large a flood was, it is forgotten a few seconds after its end.
      claimant.arrivals =
          Math.min(
              fade * claimant.arrivals, 1.1 * places * Claimant.MEMORY / Math.max(1, claimant.run));
      double demand = claimant.measureDemand(now);
      // A newcomer with a few jobs is most likely like those that have come and gone.
      claimant.demand = mayHang || claimant.isMeasured() || demand >= places / 2.0 ? demand : 0;
      claimant.presentWhenWeighed = claimant.active + claimant.ready;
    }
    double former = formerWork / Claimant.MEMORY;
    evenShare = evenShare(claimants, Math.max(1, places - former));
    weighTheGreedy(claimants, now);

    boolean formerAreModest =
        formerArrivals >= IN_USE
            && formerWork / formerArrivals < Math.min(halfOfSlowestRun, longestModestRun);
    double asked = formerAreModest ? former : 0;
    double arrivals = formerAreModest ? formerArrivals : 0;
    priority = formerAreModest ? formerPriority : Integer.MIN_VALUE;
    for (Claimant claimant : claimants) {
      judge(claimant, places, now);
      if (claimant.isModest && claimant.arrivals >= IN_USE) {
        asked +=
            claimant.priority > slowestPriority
                ? claimant.demand
                : Math.min(claimant.demand, evenShare);
        arrivals += claimant.arrivals;
        priority = Math.max(priority, claimant.priority);
      }
    }
    // The peaks get at most half of what is left, so that the greedy go on too.
    double peak = asked + Math.min(PEAK * Math.sqrt(asked), (places - asked) / 2);
    int least = mayHang ? 0 : 1;
    modestRun = asked * Claimant.MEMORY / Math.max(IN_USE, arrivals);
    reserve = arrivals > 0 ? (int) Math.max(least, Math.round(peak)) : 0;
    usual = (int) Math.min(reserve, Math.round(asked));
  }

  /** Notes whether it is modest, beside the others as they were last weighed. */
  void judge(Claimant claimant, int places, long now) {
    double longestRun = (claimant.isModest ? ONCE_MODEST : 1) * longestModestRun;
    claimant.isModest =
        claimant.expectedRun(now) < Math.min(halfOfSlowestRun, longestRun)
            && claimant.demand
                < (claimant.priority > slowestPriority
                    ? places
                    : Math.min(places, (mayHang ? 1 : NEAR_SHARE) * evenShare));
  }

  /** Each pass serves those below the share, and divides what they leave among the others. */
  private static double evenShare(List<? extends Claimant> claimants, double places) {
    double share = places / Math.max(1, claimants.size());
    while (true) {
      double left = places;
      int greedy = 0;
      for (Claimant claimant : claimants) {
        left -= claimant.demand < share ? claimant.demand : 0;
        greedy += claimant.demand < share ? 0 : 1;
      }
      if (greedy == 0) {
        return places;
      } else if (left / greedy < 1.01 * share) {
        return share;
      }
      share = left / greedy;
    }
  }

  /**
   * Works out how soon the greedy give a place back. The one that keeps places for longest counts
   * too, since it may fill them all in its next burst.
   */
  private void weighTheGreedy(List<? extends Claimant> claimants, long now) {
    double freedPerNano = 0;
    double slowestRun = 0;
    double mostTimeHeld = 0;
    slowestPriority = Integer.MAX_VALUE;
    for (Claimant claimant : claimants) {
      double run = Math.max(1, claimant.expectedRun(now));

      double timeHeld = Math.min(claimant.demand, evenShare) * Math.min(run, Long.MAX_VALUE);
      if (timeHeld > mostTimeHeld) {
        mostTimeHeld = timeHeld;
        slowestRun = run;
        slowestPriority = mayHang ? Integer.MAX_VALUE : claimant.priority;
      }
      freedPerNano += claimant.demand >= evenShare ? evenShare / run : 0;
    }
    double wait = freedPerNano > 0 ? 1 / freedPerNano : slowestRun / evenShare;
    longestModestRun = mayHang ? Double.POSITIVE_INFINITY : WAITS_IN_A_CALL * wait;
    halfOfSlowestRun = mayHang ? Double.POSITIVE_INFINITY : slowestRun / 2;
  }
}
