package dev.tidepool.sizing;

/**
 * Learns the concurrency at which one downstream is fastest: its knee. More tasks at once help
 * until something saturates, and then they harm.
 *
 * <pre>
 *          run times rise with concurrency, or it can go no higher
 *   Ramp ──────────────────────────────────────────────────────────► Prober
 *        ◄──────────────────────────────────────────────────────────
 *          the knee has moved far up, or demand has ebbed and none is known
 * </pre>
 *
 * When run times jump, a new prober begins far lower. Nothing is forgotten in quiet times.
 */
final class Learner {
  /** In a collapse, run time grows about as concurrency to this power. */
  private static final double COLLAPSE = 1.3;

  /** After so long, slower run times that hold nothing up are the usual ones. */
  private static final long LEAST_HABIT = 2_000_000_000;

  private final RunTimes runs;
  private final SlowdownAlarm alarm = new SlowdownAlarm();
  private Phase phase;
  private long calmAt;

  /** When a phase last began with a cut. Tasks from before that were in the crowd that it ends. */
  private long cutAt;

  // The levels at which tasks started, since concurrency was last judged for steadiness.
  private int starts;
  private double levels;
  private double squares;
  private long countedSince;

  /** The mean of the levels before those, or 0 if they varied. */
  private double steadyLevel;

  Learner(RunTimes runs, int min) {
    this.runs = runs;
    phase = new Ramp(runs, Math.max(min, Ramp.FIRST_WAVE), 0, Decision.Cause.NO_KNEE);
  }

  Phase phase() {
    return phase;
  }

  void started(int level, long now) {
    starts++;
    levels += level;
    squares += (double) level * level;
    phase.started(level, now);
  }

  void finished(int level, long startedAt, long now, Outcome outcome) {
    if (startedAt >= cutAt) {
      alarm.add(level, now - startedAt, outcome);
    }
    phase.finished(level, startedAt, now, outcome);
  }

  void look(Load load) {
    Phase before = phase;
    boolean isCut = false;
    if (!alarm.isRaised()) {
      calmAt = load.now();
    } else if (phase instanceof Prober && load.isHeldBy(phase.limit())) {
      // The downstream is overloaded, or slower for everyone. Climbing from below tells which.
      int level = Math.min(load.running(), phase.limit());
      int cut = load.cut(level, Math.pow(alarm.slowdown(), 1 / COLLAPSE));
      phase = Prober.from(runs, cut, cut);
      isCut = true;
    } else if (load.now() - calmAt > LEAST_HABIT + 10 * runs.mean()) {
      alarm.reset();
    }
    if (phase instanceof Ramp && hasFixedCallers(load)) {
      phase = Prober.below(runs, load.running());
    }
    phase = phase.look(load);

    if (isCut || (phase != before && phase.limit() < load.running())) {
      cutAt = load.now();
      alarm.reset();
    }
  }

  /**
   * Callers that each wait for their last task never queue, however overloaded the downstream is,
   * so only trying fewer can tell. They give themselves away by a concurrency that hardly varies:
   * under independent arrivals, its variance is as large as its mean.
   */
  private boolean hasFixedCallers(Load load) {
    if (starts < 32 || load.now() - countedSince < 3 * runs.mean()) {
      return false;
    }
    double mean = levels / starts;
    double variance = squares / starts - mean * mean;
    starts = 0;
    levels = 0;
    squares = 0;
    countedSince = load.now();
    double before = steadyLevel;
    steadyLevel = load.waiting() == 0 && mean > 4 && variance < mean / 10 ? mean : 0;
    return steadyLevel > 0 && Math.abs(steadyLevel - before) < 1 && load.running() > mean - 2;
  }
}
