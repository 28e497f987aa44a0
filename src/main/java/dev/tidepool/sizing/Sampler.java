package dev.tidepool.sizing;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Groups a downstream's tasks into {@link Cohort}s, and turns those into samples for the learner.
 */
final class Sampler {
  private static final double MS = 1e6;

  // A cohort is measured when this share of it has finished, unless the rest have already run for
  // more than this share of the time that those took, and may yet finish soon.
  private static final double ENOUGH = 0.83;
  private static final double REST = 0.5;
  private static final double SOON = 300 * MS;

  // Multiples of the usual run time, after which a task is overdue, and after which it hangs.
  private static final double OVERDUE = 3.6;
  private static final double HUNG = 10;

  /** Tasks that run together are not independent, so their mean is this much noisier. */
  private static final double NOISE = 1.4;

  /**
   * Above this variance, calls are of several kinds, and the long ones get a sample of their own.
   */
  private static final double MIXED = 1.3;

  /** What the calls of a new type are taken to need, until the first has ended. */
  private static final double UNKNOWN_RUN = 1_000 * MS;

  final CpuWait cpuWait = new CpuWait();
  final Profile profile = new Profile();

  /** Of the logarithms of run times. */
  double variance = 0.3;

  /** Tasks that later ones have long overtaken. They are taken to put no load on the downstream. */
  int hung;

  /** When the limit last made a task wait. */
  long heldAt = -1;

  /** A limit that holds nothing back needs fewer samples, the more types there are to sample. */
  int busyTypes;

  private final Learner learner;
  private final RunTimes runs;
  private final List<Cohort> open = new ArrayList<>();
  private @Nullable Cohort joining;
  private int varianceSamples = 3;
  private int working;
  private double busyTime;
  private long countedAt;
  private long sweptAt;

  /**
   * The type with which the others are compared. It is a common one, whose offset stays as it is,
   * since that would otherwise follow the load and hide it.
   */
  private @Nullable CallLength reference;

  /** The logarithm of what a call of that type takes just now, as all types' calls tell it. */
  private double presentRun;

  private boolean hasSeveralLengths;

  Sampler(Learner learner, RunTimes runs) {
    this.learner = learner;
    this.runs = runs;
  }

  void started(Attempt attempt) {
    advance(attempt.startedAt);
    attempt.level = ++working;
    attempt.busyTime = busyTime;
    attempt.cpuWait = cpuWait.at(attempt.startedAt);
    if (joining == null) {
      joining = new Cohort(attempt.startedAt, OVERDUE * runs.typical());
      open.add(joining);
    }
    CallLength length = requireNonNull(attempt.length);
    attempt.offset = length.offset;
    if (hasSeveralLengths || (reference != null && length != reference)) {
      attempt.offset = length.isKnown() ? length.offset : Math.log(UNKNOWN_RUN) - presentRun;
      joining.longestUsual =
          Math.max(joining.longestUsual, length.isKnown() ? length.runs.typical() : UNKNOWN_RUN);
    }
    attempt.cohort = joining;
    joining.add(attempt);
  }

  void finished(Attempt attempt, long now, Outcome outcome, boolean worked, boolean endsStall) {
    advance(now);
    Cohort own = requireNonNull(attempt.cohort);
    hung -= own.isHung ? 1 : 0;
    working -= own.isHung ? 0 : 1;
    double run = (double) Math.max(1, now - attempt.startedAt);
    double served = Math.max(1, run - (cpuWait.at(now) - attempt.cpuWait));
    double logRun = worked ? withoutOffset(requireNonNull(attempt.length), served) : 0;
    own.finished(
        attempt, run, logRun, Math.max(1, (busyTime - attempt.busyTime) / run), outcome, worked);
    if (endsStall) {
      // These would tell how long the stall was, and nothing of the knee.
      open.forEach(cohort -> cohort.isMeasured = true);
      joining = null;
    }
    if (isReady(own, now) || now - sweptAt > 5 * MS) {
      sweep(now);
    }
  }

  /** Returns the logarithm of the run time, as if the call had been of the reference type. */
  private double withoutOffset(CallLength length, double run) {
    double logRun = Math.log(run);
    if (reference == null) {
      reference = length;
      length.offset = 0;
      presentRun = logRun;
    }
    hasSeveralLengths |= length != reference;
    reference = length.isFarCommonerThan(reference) ? length : reference;
    length.add(run, length == reference ? length.offset : logRun - presentRun);
    presentRun += (logRun - length.offset - presentRun) / 16;
    return logRun - length.offset;
  }

  /**
   * Counts the running time up to now, and closes the joining cohort once it can tell something.
   */
  private void advance(long now) {
    busyTime += (double) working * (now - countedAt);
    countedAt = now;
    if (joining != null && joining.size >= 6 + 7 * variance) {
      double shortest = Math.max(20, heldAt >= joining.openedAt ? 0 : 15 * (busyTypes - 1)) * MS;
      joining = now - joining.openedAt > Math.max(shortest, 0.8 * runs.mean()) ? null : joining;
    }
  }

  private boolean isReady(Cohort cohort, long now) {
    return cohort != joining
        && !cohort.isMeasured
        && cohort.done > 0
        && cohort.done >= ENOUGH * cohort.size
        && (cohort.running() * cohort.age(now) <= REST * cohort.work() || cohort.age(now) > SOON);
  }

  private void sweep(long now) {
    sweptAt = now;
    // At an unfair connection pool a few tasks run again and again, while older ones wait.
    int overtaken = 0;
    for (Cohort cohort : open) {
      if (cohort == joining) {
        continue;
      } else if (isReady(cohort, now)) {
        cohort.isMeasured = true;
        measure(cohort, overtaken, now);
      } else if (!cohort.isMeasured && 2 * cohort.done < cohort.size) {
        // A scan that queries have overtaken is not waiting for its turn.
        overtaken += cohort.age(now) > 2 * cohort.longestUsual ? cohort.running() : 0;
        if (4 * cohort.done < cohort.size
            && cohort.overdueAt > 0
            && cohort.age(now) > Math.max(cohort.overdueAt, OVERDUE * cohort.longestUsual)) {
          cohort.overdueAt = 2 * cohort.age(now);
          measure(cohort, 0, now);
        }
      } else if (!cohort.isHung
          && cohort.age(now)
              > Math.max(SOON, HUNG * Math.max(runs.typical(), cohort.longestUsual))) {
        cohort.isMeasured = true;
        cohort.isHung = true;
        hung += cohort.running();
        working -= cohort.running();
      }
      if (cohort.running() == 0 && cohort.done > 0) {
        complete(cohort);
      }
    }
    open.removeIf(cohort -> cohort != joining && cohort.running() == 0);
  }

  private void measure(Cohort cohort, int overtaken, long now) {
    Mixture times = cohort.allRuns(now);
    double own = times.variance() * cohort.size / Math.max(1, cohort.size - 1);
    varianceSamples = Math.min(100, varianceSamples) + cohort.done;
    variance += (own - variance) * cohort.done / varianceSamples;
    double noise = NOISE * Math.max(variance, own) / cohort.size;
    double crowd = Math.exp(cohort.crowd(now, busyTime));
    double served = Math.max(1, Math.min(crowd, cohort.highestLevel) - overtaken);
    // If most of the crowd is not being served, the run times of the rest would hide that.
    double starvation = 2 * overtaken > crowd ? Math.log(crowd / served) : 0;
    double runTime = times.mean() + cohort.spin() + starvation;
    boolean wasHeld = heldAt >= cohort.openedAt;
    Sample sample =
        new Sample(
            cohort.levels.mean(),
            Math.log(crowd),
            runTime,
            noise,
            false,
            hasSeveralLengths && variance <= MIXED,
            wasHeld);
    learner.add(sample, cohort, cohort.isMeasured ? served : 0);
  }

  private void complete(Cohort cohort) {
    double crowd = cohort.longCrowds.mean();
    profile.add(cohort.work() / cohort.elapsed, cohort.work() / cohort.done, cohort.done);
    if (variance > MIXED && cohort.work() > runs.typical()) {
      double fewness = cohort.runSquares / (cohort.work() * cohort.work());
      double noise = NOISE * Math.max(0.2, cohort.longRuns.variance()) * fewness;
      learner.add(
          new Sample(
              crowd, crowd, cohort.longRuns.mean(), noise, true, false, heldAt >= cohort.openedAt));
    }
  }
}
