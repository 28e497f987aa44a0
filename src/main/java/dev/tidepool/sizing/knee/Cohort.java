package dev.tidepool.sizing.knee;

/**
 * Tasks that started at about the same time, and are measured together. Grouping by start is fair
 * to slow tasks, since those that finish first after a change are always the quick ones. Run times
 * are averaged as logarithms, which a few long calls cannot swamp.
 */
final class Cohort {
  /** What a task that still runs is expected to take, as a multiple of its age. Fitted. */
  private static final double TAIL = 1.3;

  final long openedAt;
  final Mixture levels = new Mixture();
  int size;
  int done;
  int highestLevel;
  int late;
  boolean isMeasured;
  boolean isHung;

  /** The longest usual run time of its members' types, if there are several types. */
  double longestUsual;

  /** The age at which its tasks are evidence of a slowdown even before they finish. */
  double overdueAt;

  // Of the members that have finished: each counted once, and each by its length.
  final Mixture runs = new Mixture();
  final Mixture crowds = new Mixture();
  final Mixture longRuns = new Mixture();
  final Mixture longCrowds = new Mixture();
  private double runSquares;

  /** The time that they kept the downstream busy, if each shared it evenly with its crowd. */
  double elapsed;

  private int failedAtOnce;
  private int started;
  private long lastStart;

  // Sums over those that still run.
  private double startTimes;
  private double busyTimes;
  private double offsets;

  Cohort(long now, double overdueAt) {
    openedAt = now;
    this.overdueAt = overdueAt;
  }

  void add(Call call) {
    size++;
    started++;
    lastStart = call.startedAt;
    highestLevel = Math.max(highestLevel, call.level);
    levels.add(1, Math.log(call.level), 0);
    startTimes += (double) (call.startedAt - openedAt);
    busyTimes += call.busyTime;
    offsets += call.offset;
  }

  /** It did no work, and so leaves the cohort. */
  void turnedAway(Call call, boolean failed) {
    stopRunning(call);
    failedAtOnce += failed ? 1 : 0;
    size--;
  }

  private void stopRunning(Call call) {
    startTimes -= (double) (call.startedAt - openedAt);
    busyTimes -= call.busyTime;
    offsets -= call.offset;
  }

  /**
   * The crowd is the mean concurrency that the task met, and the logarithm of its run time is
   * without its type's offset.
   */
  void finished(Call call, double run, double logRun, double crowd, boolean isLate) {
    stopRunning(call);
    done++;
    late += isLate ? 1 : 0;
    double logCrowd = Math.log(crowd);
    runs.add(1, logRun, 0);
    crowds.add(1, logCrowd, 0);
    longRuns.add(run, logRun, 0);
    longCrowds.add(run, logCrowd, 0);
    runSquares += run * run;
    elapsed += run / crowd;
  }

  /**
   * When over three calls in four fail at once, as at a service that is full, the rest count as
   * slower by this logarithm. Otherwise a higher limit would seem free, and only add failures.
   */
  double slowdownFromFailures() {
    return Math.log(Math.max(1, (size + failedAtOnce) / (4.0 * size)));
  }

  /** The mean time from one start to the next. */
  double spacing() {
    return (double) (lastStart - openedAt) / started;
  }

  int running() {
    return size - done;
  }

  /** The time that the finished members took in all. */
  double work() {
    return longRuns.weight;
  }

  /** Of the time that all members have run so far. */
  double finishedShareOfTime(long now) {
    return work() / (work() + running() * age(now));
  }

  /** How many calls of equal length would weigh as much: about 2 for two long and many quick. */
  double longCalls() {
    return work() * work() / runSquares;
  }

  /** The mean age of the members that still run. */
  double age(long now) {
    return running() == 0 ? 1 : Math.max(1, (double) (now - openedAt) - startTimes / running());
  }

  /** The run times of all members, with an estimate for those that still run. */
  Mixture allRuns(long now) {
    double expected = Math.log(TAIL * age(now)) - offsets / Math.max(1, running());
    return runs.with(running(), Math.max(runs.mean(), expected));
  }

  /** The concurrency that all members have met so far, given the total running time. */
  double crowd(long now, double busyTime) {
    double met = (busyTime - busyTimes / Math.max(1, running())) / age(now);
    return crowds.with(running(), Math.log(Math.max(1, met))).mean();
  }
}
