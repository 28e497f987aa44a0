package dev.tidepool.sizing.pushback;

/**
 * The load above which a downstream turns calls away, if there is one. The load is a concurrency or
 * a rate. Refusals show a wall only if they are clearly more common above some load than below it,
 * so strays and ordinary exceptions, which come at any load, limit nothing.
 *
 * <p>A wall must go on proving itself. After a while the limit passes it in growing steps, until
 * calls are refused again or the wall is gone. That while grows each time that it is confirmed.
 */
final class Wall {
  static final double NONE = Double.POSITIVE_INFINITY;

  // Loads are counted in buckets 5% wide, from 0.05 to about 100,000.
  private static final double LOWEST = 0.05;
  private static final double WIDTH = 1.05;
  private static final int BUCKETS = 300;

  // The log-likelihood ratios that it takes to find a wall, and to confirm one. By chance, the
  // first is reached about once in 10,000 looks, and the second once in 20.
  private static final double CLEAR = 9;
  private static final double LIKELY = 3;

  /** A test costs about a pause and a run, so this many of those between tests cost 3%. */
  private static final int MOST_PATIENCE = 32;

  double limit = NONE;

  private final boolean isWhole;
  private int[] running = {};
  private float[] ended = {};
  private float[] refused = {};
  private int endedSinceFading;

  /** The lowest bucket of the wall that the counts last pointed to. */
  private int suspect;

  private double wall;
  private double step;
  private int patience;
  private long cutAt = -1;
  private double risesAt;

  /** A concurrency is a whole number, and a rate is not. */
  Wall(boolean isWhole) {
    this.isWhole = isWhole;
  }

  static int bucket(double load) {
    return (int) Math.max(0, Math.min(BUCKETS - 1, Math.log(load / LOWEST) / Math.log(WIDTH)));
  }

  /** Most types never meet a refusal or a failure, so counting begins only with the first. */
  void beginCounting() {
    running = new int[BUCKETS];
    ended = new float[BUCKETS];
    refused = new float[BUCKETS];
  }

  void started(int bucket) {
    running[bucket]++;
  }

  /** A call that was started here tells nothing after all. */
  void withdraw(int bucket) {
    running[bucket]--;
  }

  /** Returns the evidence that this call met a wall, or 0 if that is too weak. */
  double finished(int bucket, boolean wasRefused, int level) {
    // The counts halve after about four runs of each place, and 50 calls at least.
    if (++endedSinceFading > 50 + 4 * level) {
      endedSinceFading = 0;
      for (int i = 0; i < BUCKETS; i++) {
        ended[i] /= 2;
        refused[i] /= 2;
      }
    }
    running[bucket]--;
    ended[bucket]++;
    refused[bucket] += wasRefused ? 1 : 0;
    double evidence = wasRefused ? findSuspect() : 0;
    return suspect <= bucket && evidence > (limit == NONE ? CLEAR : LIKELY) ? evidence : 0;
  }

  /**
   * Finds the split that best explains the refusals. Calls that still run count as accepted above
   * it and not at all below it, so that they can speak only against a wall.
   */
  private double findSuspect() {
    double below = 0;
    double refusedBelow = 0;
    for (int i = 0; i < BUCKETS; i++) {
      below += ended[i];
      refusedBelow += refused[i];
    }
    double above = 0;
    double refusedAbove = 0;
    double best = 0;
    for (int i = BUCKETS - 1; i >= 0; i--) {
      above += ended[i] + running[i];
      below -= ended[i];
      refusedAbove += refused[i];
      refusedBelow -= refused[i];
      if (refused[i] > 0.01 && refusedAbove * below > refusedBelow * above) {
        double gain =
            fit(above, refusedAbove)
                + fit(below, refusedBelow)
                - fit(above + below, refusedAbove + refusedBelow);
        suspect = gain > best ? i : suspect;
        best = Math.max(gain, best);
      }
    }
    return best;
  }

  /** The log-likelihood of these counts, if every call had the same chance of refusal. */
  private static double fit(double calls, double refusals) {
    double share = (refusals + 0.01) / (calls + 0.02);
    return refusals * Math.log(share) + (calls - refusals) * Math.log1p(-share);
  }

  /** Sets the limit just under the suspect. The cost is the time that one refusal loses. */
  void cut(long startedAt, long now, double cost) {
    double edge = LOWEST * Math.pow(WIDTH, suspect);
    double found = isWhole ? Math.max(1, Math.ceil(edge) - 1) : edge / WIDTH;
    // Calls that were under way at the last cut only repeat its news.
    if (startedAt > cutAt) {
      boolean confirmed = found > 0.75 * wall && found * 0.75 < wall;
      patience = confirmed ? Math.min(MOST_PATIENCE, 4 * patience) : 2;
      cutAt = now;
    }
    wall = found;
    limit = Math.min(limit, found);
    step = 0;
    risesAt = now + patience * cost;
  }

  /** Calls at the limit move it on, and time alone does not: a quiet spell forgets nothing. */
  void passed(double load, long now, double betweenSteps) {
    if (load >= 0.7 * limit && now >= risesAt) {
      step = step == 0 ? WIDTH - 1 : 2 * step;
      limit = step > 1 ? NONE : limit + Math.max(isWhole ? 1 : 0, step * limit);
      risesAt = now + betweenSteps;
    }
  }
}
