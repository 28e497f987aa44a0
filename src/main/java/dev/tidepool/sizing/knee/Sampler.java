package dev.tidepool.sizing.knee;

import static java.util.Objects.requireNonNull;

import dev.tidepool.sizing.Outcome;
import dev.tidepool.sizing.Profile;
import dev.tidepool.sizing.RunTimes;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Groups a downstream's tasks into {@link Cohort}s, and turns those into samples for the learner.
 *
 * <p>It does not wait for every task. The age of one that still runs is the least that it will
 * take, so a cohort is measured when most of it has finished, or when it is long overdue.
 */
final class Sampler {
  private static final double MS = 1e6;

  // A cohort takes tasks until it has this many, and more for each unit of variance. Fitted.
  private static final int FEWEST_TASKS = 6;
  private static final int TASKS_FOR_VARIANCE = 7;

  // It also stays open for this share of a mean run (fitted), and for as long as between two looks.
  private static final double RUNS_OPEN = 0.8;
  private static final double SHORTEST_OPEN = 20 * MS;

  /** For each further busy type, so that all their samples cost under 1% of a processor. */
  private static final double OPEN_FOR_OTHER_TYPE = 15 * MS;

  // The share of a cohort that must have finished: while the rest are younger than YOUNG, and when
  // they are older, and waiting for them would keep a wrong limit for long. Fitted.
  private static final double ENOUGH = 0.83;
  private static final double ENOUGH_WHEN_OLD = 0.75;
  private static final double YOUNG = 300 * MS;

  /**
   * The share of a cohort's time that must be finished for its crowd to count as served. Fitted.
   */
  private static final double VOUCHING = 0.25;

  // Multiples of the typical run time, after which a cohort is overdue, and a task hangs. Fitted.
  private static final double OVERDUE = 3.6;
  private static final double HUNG = 10;

  /** Tasks that run together are not independent, so their mean is this much noisier. Fitted. */
  private static final double NOISE = 1.4;

  /**
   * Above this variance, which one kind of call rarely has, the long calls get their own sample.
   */
  private static final double MIXED = 1.3;

  /** What the calls of a new type are taken to need, until the first has ended. */
  private static final double UNKNOWN_RUN = 1_000 * MS;

  /** The share of time that late calls took is an average over about this many. */
  private static final int LATE_MEMORY = 64;

  final CpuWait cpuWait = new CpuWait();
  final Profile profile = new Profile();

  /** Of the logarithms of run times. It begins as if three calls had shown a usual spread. */
  double variance = 0.3;

  private int varianceSamples = 3;

  /** Tasks that later ones have long overtaken. */
  int hung;

  /** When the limit last made a task wait. */
  long heldAt = -1;

  int busyTypes;

  private final Learner learner;
  private final RunTimes runs;
  private final List<Cohort> open = new ArrayList<>();
  private @Nullable Cohort joining;
  private boolean wasLastSampleHeld;

  private int working;
  private double busyTime;
  private long countedAt;
  private long sweptAt;

  // Fading sums of the run times of all calls, and of those that ran out of time.
  private double allTime = 1;
  private double lateTime;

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

  void started(Call call, long now, CallLength length) {
    advance(now);
    call.startedAt = now;
    call.length = length;
    call.level = ++working;
    call.busyTime = busyTime;
    call.cpuWait = cpuWait.at(now);
    if (joining == null) {
      joining = new Cohort(now, OVERDUE * runs.typical());
      open.add(joining);
    }
    call.offset = length.offset;
    if (hasSeveralLengths || (reference != null && length != reference)) {
      call.offset = length.isKnown() ? length.offset : Math.log(UNKNOWN_RUN) - presentRun;
      joining.longestUsual =
          Math.max(joining.longestUsual, length.isKnown() ? length.runs.typical() : UNKNOWN_RUN);
    }
    call.cohort = joining;
    joining.add(call);
  }

  void finished(Call call, long now, Outcome outcome, boolean worked, boolean endsStall) {
    advance(now);
    Cohort own = requireNonNull(call.cohort);
    hung -= own.isHung ? 1 : 0;
    working -= own.isHung ? 0 : 1;
    double run = (double) Math.max(1, now - call.startedAt);
    if (worked) {
      double atDownstream = Math.max(1, run - (cpuWait.at(now) - call.cpuWait));
      double crowd = Math.max(1, (busyTime - call.busyTime) / run);
      boolean isLate = outcome == Outcome.ABANDONED;
      own.finished(
          call, run, withoutOffset(requireNonNull(call.length), atDownstream), crowd, isLate);
      allTime = allTime * (1 - 1.0 / LATE_MEMORY) + run;
      lateTime = lateTime * (1 - 1.0 / LATE_MEMORY) + (isLate ? run : 0);
    } else {
      own.turnedAway(call, outcome == Outcome.FAILED);
    }
    if (endsStall) {
      // These would tell how long the stall was, and nothing of the knee.
      open.forEach(cohort -> cohort.isMeasured = true);
      joining = null;
    }
    if (isReady(own, now) || now - sweptAt > SHORTEST_OPEN / 4) {
      sweep(now);
    }
  }

  double lateShareOfTime() {
    return lateTime / allTime;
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
    // An average over about one cohort.
    presentRun += (logRun - length.offset - presentRun) / 16;
    return logRun - length.offset;
  }

  /**
   * Counts the running time up to now, and closes the joining cohort once it can tell something.
   */
  private void advance(long now) {
    busyTime += (double) working * (now - countedAt);
    countedAt = now;
    if (joining != null && joining.size >= FEWEST_TASKS + TASKS_FOR_VARIANCE * variance) {
      // A limit that holds nothing back can do with fewer samples.
      double shortest =
          Math.max(
              SHORTEST_OPEN,
              heldAt >= joining.openedAt ? 0 : OPEN_FOR_OTHER_TYPE * (busyTypes - 1));
      joining =
          now - joining.openedAt > Math.max(shortest, RUNS_OPEN * runs.mean()) ? null : joining;
    }
  }

  /** Young tasks are waited for if they hold over a third of the time, as the slow of a mix do. */
  private boolean isReady(Cohort cohort, long now) {
    if (cohort == joining || cohort.isMeasured || cohort.done == 0) {
      return false;
    }
    return cohort.age(now) > YOUNG
        ? cohort.done >= ENOUGH_WHEN_OLD * cohort.size
        : cohort.done >= ENOUGH * cohort.size && cohort.finishedShareOfTime(now) >= 2.0 / 3;
  }

  private void sweep(long now) {
    sweptAt = now;
    for (Cohort cohort : open) {
      if (cohort == joining) {
        continue;
      } else if (isReady(cohort, now)) {
        cohort.isMeasured = true;
        measure(cohort, now);
      } else if (!cohort.isMeasured && 2 * cohort.done < cohort.size) {
        measureIfOverdue(cohort, now);
      } else if (!cohort.isHung
          && cohort.age(now)
              > Math.max(YOUNG, HUNG * Math.max(runs.typical(), cohort.longestUsual))) {
        // Most of their cohort has long finished, so it is not the load that holds these.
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

  /** A cohort that has hardly begun to finish is measured by its age, again at each doubling. */
  private void measureIfOverdue(Cohort cohort, long now) {
    if (4 * cohort.done < cohort.size
        && cohort.overdueAt > 0
        && cohort.age(now) > Math.max(cohort.overdueAt, OVERDUE * cohort.longestUsual)) {
      cohort.overdueAt = 2 * cohort.age(now);
      measure(cohort, now);
    }
  }

  private void measure(Cohort cohort, long now) {
    Mixture times = cohort.allRuns(now);
    double own = times.variance() * cohort.size / Math.max(1, cohort.size - 1);
    // An average over about the last hundred calls.
    varianceSamples = Math.min(100, varianceSamples) + cohort.done;
    variance += (own - variance) * cohort.done / varianceSamples;
    double noise = NOISE * Math.max(variance, own) / cohort.size;
    double crowd = Math.exp(cohort.crowd(now, busyTime));
    boolean wasHeld = heldAt >= cohort.openedAt;
    Sample sample =
        new Sample(
            cohort.levels.mean(),
            Math.log(crowd),
            times.mean() + cohort.slowdownFromFailures(),
            noise,
            false,
            wasHeld,
            wasHeld && !wasLastSampleHeld);
    wasLastSampleHeld = wasHeld;
    // Quick calls may finish while the slow ones that make up the crowd get nowhere. So a cohort
    // vouches for its crowd in full only once its finished calls hold enough of its time.
    double served =
        Math.max(1, Math.min(crowd, cohort.highestLevel))
            * Math.min(1, cohort.finishedShareOfTime(now) / VOUCHING);
    learner.add(sample, cohort, cohort.isMeasured ? served : 0, now);
  }

  /** The quick calls of a mix may never reach the bottleneck, as behind a cache. */
  private void complete(Cohort cohort) {
    profile.add(cohort.work() / cohort.elapsed, cohort.work() / cohort.done, cohort.done);
    if (variance > MIXED && cohort.work() > runs.typical()) {
      double crowd = cohort.longCrowds.mean();
      // A single long call has no spread of its own, so a usual one is assumed at least.
      double noise = NOISE * Math.max(0.2, cohort.longRuns.variance()) / cohort.longCalls();
      learner.addLongCalls(
          new Sample(
              crowd, crowd, cohort.longRuns.mean(), noise, true, heldAt >= cohort.openedAt, false));
    }
  }
}
