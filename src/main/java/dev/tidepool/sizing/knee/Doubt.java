package dev.tidepool.sizing.knee;

/**
 * Decides when the limit dips well below the present concurrency for one turn, whatever the
 * estimate says. There are two cases in which the usual turns would never find a knee:
 *
 * <ul>
 *   <li>Sixteen callers that each wait for their last task keep the concurrency at 16. A limit
 *       above that tests nothing, though a database of four cores may be overloaded.
 *   <li>Nodes that have all overshot see slow calls at every limit that they try, until they all
 *       step back together.
 * </ul>
 */
final class Doubt {
  private static final double NONE = KneeEstimate.NONE;

  /** The share of the concurrency that a dip leaves. Fitted. */
  private static final double DEPTH = 0.6;

  /** The logarithm of a slowdown that is worth a dip: about a third. Fitted. */
  private static final double SLOWER = 0.3;

  /** So many samples or turns in a row are no accident. */
  private static final int LASTING = 3;

  /** The limit for this turn, if it dips. */
  double dip = NONE;

  // The lightest load on record, and the logarithm of how slow its tasks were at most.
  private double lightCrowd = NONE;
  private double lightRunTime = NONE;

  private double crowd;
  private boolean fewerMayBeFaster;
  private int pinnedSamples;
  private int waitingTurns;

  boolean isSlowerThanUnloaded(Sample sample) {
    return sample.runTime() > lightRunTime + SLOWER;
  }

  /** The spread is the variance of the logarithms of the concurrency at which its tasks started. */
  void add(Sample sample, double spread, double limit) {
    crowd = Math.exp(sample.crowd());
    // Tasks from before the dip are still finishing, so its crowd lies somewhat above it.
    boolean isOfDip = dip < NONE && crowd < 1.2 * dip;
    double atMost = sample.runTime() + 2 * Math.sqrt(sample.noise());
    boolean isLighter = sample.runTime() < lightRunTime && crowd < lightCrowd;
    // Calls get far quicker as a JVM warms up. Beside its cold ones, no overload would look slow.
    boolean outdatesRecord = atMost + SLOWER < lightRunTime;
    if (isOfDip || isLighter || outdatesRecord) {
      lightRunTime = atMost;
      lightCrowd = crowd;
    }
    // When tasks arrive at random, a crowd of 16 varies by about 4, so its spread is 1/16. With
    // under a twentieth of that, something other than chance or the limit holds the crowd steady.
    boolean isPinned = spread * crowd < 0.05 && crowd < limit - 1;
    pinnedSamples = isPinned ? pinnedSamples + 1 : 0;
    boolean isAllThatWasSeen = isPinned && Math.abs(lightCrowd / crowd - 1) < 0.15;
    fewerMayBeFaster = !isOfDip && (isAllThatWasSeen || isSlowerThanUnloaded(sample));
  }

  void beginTurn(boolean mayDip, boolean tasksWait) {
    waitingTurns = tasksWait ? waitingTurns + 1 : 0;
    boolean lasts = pinnedSamples >= LASTING || waitingTurns > LASTING;
    dip = mayDip && lasts && fewerMayBeFaster ? DEPTH * crowd : NONE;
  }
}
