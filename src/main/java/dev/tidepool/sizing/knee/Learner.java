package dev.tidepool.sizing.knee;

import dev.tidepool.sizing.Decision;
import dev.tidepool.sizing.Observation;
import dev.tidepool.sizing.OffLock;
import dev.tidepool.sizing.Outcome;
import dev.tidepool.sizing.Profile;
import dev.tidepool.sizing.RunTimes;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Chooses a limit from the {@link KneeEstimate}. The limit is in turn a cautious and a hopeful
 * reading of it. So it swings widely while the estimate is unsure, and a limit that makes tasks
 * wait is always being tested.
 *
 * <p>Three things can lower that reading: the {@link Reach}, a dip of {@link Doubt}, and calls that
 * run out of time. Not thread-safe: the scheduler's lock owns it.
 */
public final class Learner {
  /** What is let in on no evidence: as many as Vert.x's own pool would run. */
  public static final int FIRST_WAVE = 20;

  private static final double NONE = KneeEstimate.NONE;

  // The probabilities with which the knee lies below each of three readings. Fitted.
  private static final double CAUTIOUS = 0.42;
  private static final double HOPEFUL = 0.64;
  private static final double POSSIBLE = 0.85;

  // Each turn goes a further multiple of its square root down or up. A limit of 4 must swing by a
  // larger share than one of 100, since fewer tasks finish to show the difference. Fitted.
  private static final double SWING_DOWN = 0.14;
  private static final double SWING_UP = 0.35;

  // Too few cost more than too many, so the limit lies a little above the knee. It lies further
  // above for each unit of variance from 1 to 3, since mixed calls blur the knee. Fitted.
  private static final double HEADROOM = 1.04;
  private static final double HEADROOM_FOR_VARIANCE = 0.11;

  /** Below the first wave, one sample leaves at least this share of the concurrency. Fitted. */
  private static final double STEEPEST_FALL = 0.5;

  /** Nothing suggests a knee while one within what was tried is less likely than this. Fitted. */
  private static final double UNLIKELY = 0.15;

  /** Without an experiment, half of what was learnt is forgotten in this time: a quiet minute. */
  private static final double HALF_LIFE = 60e9;

  private final Turns turns = new Turns();
  private final Doubt doubt = new Doubt();
  private final Sampler sampler;
  private final Reach reach;
  private final RunTimes runs;
  private final OffLock offLock;

  /** Null until the first sample, since it is large. */
  private @Nullable KneeEstimate knee;

  private int samples;
  private double lastCrowd;
  private double highestCrowd;

  /** When the estimate last faded, or was renewed by an experiment. */
  private long renewedAt;

  // What the estimate said when it last changed.
  private boolean seemsOpen;
  private double wanted = NONE;
  private double median = NONE;
  private double atBest = NONE;

  /** Half of a concurrency at which calls ran out of time, which hides how slow they were. */
  private double afterTimeouts = NONE;

  /** It begins as if tasks had been served at this concurrency, which may be 0. */
  public Learner(RunTimes runs, OffLock offLock, int served) {
    this.runs = runs;
    this.offLock = offLock;
    reach = new Reach(runs);
    reach.served(served, 0, true);
    sampler = new Sampler(this, runs);
  }

  /** The limit is full if this task took its last place. */
  public void started(Call call, long now, CallLength length, boolean isLimitFull) {
    sampler.heldAt = isLimitFull ? now : sampler.heldAt;
    sampler.started(call, now, length);
  }

  /**
   * Hears the end of a task that it saw start.
   *
   * @param level how many ran as it started, itself included
   * @param worked false if it was turned away, and so tells nothing of how long the work takes
   * @param endsStall whether it is the first to finish after a time in which none did
   */
  public void finished(
      Call call, int level, long now, Outcome outcome, boolean worked, boolean endsStall) {
    if (outcome == Outcome.SUCCEEDED) {
      reach.finished(level, now - call.startedAt);
    }
    sampler.finished(call, now, outcome, worked, endsStall);
  }

  /** Moves on to the next turn when that is due. The most is the type's or the pool's maximum. */
  public void look(Observation seen, int most) {
    sampler.heldAt = seen.outOfWorkers() ? seen.now() : sampler.heldAt;
    sampler.busyTypes = seen.busyTypes();
    reach.look(seen, most);
    fade(seen.now());
    // A turn must outlast the slow calls of a mix too, or they would span both kinds of turn.
    if (turns.advance(seen, Math.max(runs.mean(), runs.typical() / 2))) {
      doubt.beginTurn(turns.mayDip(), seen.waiting() > 0);
      choose();
    }
  }

  /** Unless the processors are known to be full, a crowd may just be tasks that woke together. */
  public void lookAtProcessors(Observation seen, boolean areFull) {
    sampler.cpuWait.look(seen, areFull);
  }

  /** Slow calls give few samples, so the gap between two of those is no sign of a quiet time. */
  private void fade(long now) {
    KneeEstimate estimate = knee;
    long quiet = now - renewedAt;
    if (estimate != null && quiet > Math.max(HALF_LIFE / 8, 10 * runs.typical())) {
      renewedAt = now;
      offLock.run(() -> estimate.fade(1 - Math.pow(0.5, quiet / HALF_LIFE)), this::choose);
    }
  }

  /** Takes a cohort's sample, with the concurrency that its finished tasks vouch for. */
  void add(Sample sample, Cohort cohort, double served, long now) {
    samples++;
    renewedAt = sample.isExperiment() ? now : renewedAt;
    lastCrowd = Math.exp(sample.crowd());
    highestCrowd = Math.max(highestCrowd, lastCrowd);
    // Slow calls that hang until their timeout say nothing of the load, unless the others slow too.
    boolean runsOutOfTime =
        2 * cohort.late > cohort.done
            || (sampler.lateShareOfTime() > 0.5 && doubt.isSlowerThanUnloaded(sample));
    afterTimeouts = runsOutOfTime ? lastCrowd / 2 : NONE;
    reach.served(served, cohort.spacing(), sample.isExperiment());
    doubt.add(sample, cohort.levels.variance(), Math.min(wanted, reach()));
    weigh(
        sample,
        () -> {
          choose();
          reach.admitQueue(sample.isExperiment() && served > 0, seemsOpen);
          atBest = quantile(0.8);
        });
  }

  void addLongCalls(Sample sample) {
    weigh(sample, this::choose);
  }

  private void weigh(Sample sample, Runnable then) {
    KneeEstimate estimate = knee == null ? new KneeEstimate() : knee;
    knee = estimate;
    estimate.offer(sample);
    offLock.run(estimate::update, then);
  }

  private void choose() {
    double tried = Math.max(reach.served, lastCrowd);
    median = quantile(0.5);
    seemsOpen = samples > 0 && quantile(UNLIKELY) > tried && median > 2 * tried;
    double headroom =
        HEADROOM + HEADROOM_FOR_VARIANCE * Math.max(0, Math.min(3, sampler.variance) - 1);
    // One sample has nothing to be compared with, so until the second the estimate is its prior.
    double believed = seemsOpen || samples < 2 ? NONE : headroom * readingForThisTurn();
    believed = Math.max(believed, STEEPEST_FALL * Math.min(lastCrowd, FIRST_WAVE));
    wanted = Math.min(believed, Math.min(afterTimeouts, doubt.dip));
  }

  private double readingForThisTurn() {
    double low = quantile(CAUTIOUS);
    if (turns.isCautious()) {
      return low - SWING_DOWN * Math.sqrt(low);
    }
    double high = Math.min(2 * low, quantile(HOPEFUL));
    // A limit below the first wave can do real harm, so while the knee may well lie far above
    // it, the trial goes halfway there. That is at most to three times as many, and to the wave.
    high = Math.max(high, Math.min(quantile(POSSIBLE) / 2, Math.min(3 * low, FIRST_WAVE)));
    return high + SWING_UP * Math.sqrt(high);
  }

  private double quantile(double probability) {
    return knee == null ? NONE : knee.quantile(probability);
  }

  /** How many tasks may run just now. */
  public double limit() {
    return hung() + Math.max(1, Math.rint(Math.min(wanted, reach())));
  }

  /** The same on a hopeful reading of the evidence, and whatever has been tried so far. */
  public double limitAtBest() {
    return hung() + atBest;
  }

  /** The most that it would let in, even if it knew of no knee. */
  public double reach() {
    return reach.limit(seemsOpen || samples < 2);
  }

  /** Tasks that later ones have long overtaken. They are taken to put no load on the downstream. */
  public int hung() {
    return sampler.hung;
  }

  /** Whether nothing suggests a knee up to the concurrency that has been served. */
  public boolean seemsOpen() {
    return seemsOpen;
  }

  /** Whether that is more likely than not, and nothing else asks for fewer just now. */
  public boolean isKneeAtLeast(double level) {
    return Math.min(median, Math.min(afterTimeouts, doubt.dip)) >= level;
  }

  public long turnEndsAt() {
    return turns.endsAt;
  }

  /** A power of two, in nanoseconds. */
  public long wantedTurnLength() {
    return turns.wantedLength;
  }

  /** What was seen at each concurrency, lowest first. */
  public List<Profile.Point> profile() {
    return sampler.profile.points();
  }

  /** A knee is claimed only if it is likely, has been passed, and tasks were held to test it. */
  public Decision conclude(double perSecond) {
    return sampler.heldAt >= 0
            && quantile(0.7) < reach()
            && quantile(CAUTIOUS) < HEADROOM * highestCrowd
        ? new Decision(
            Decision.Cause.KNEE,
            rounded(quantile(0.5)),
            rounded(quantile(0.1)),
            rounded(quantile(0.9)),
            perSecond)
        : new Decision(
            Decision.Cause.NO_KNEE,
            rounded(reach.steady()),
            1,
            (int) Math.round(reach.served),
            perSecond);
  }

  private static int rounded(double level) {
    return level == NONE ? KneeEstimate.HIGHEST : (int) Math.max(1, Math.round(level));
  }
}
