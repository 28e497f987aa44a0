package dev.tidepool.sizing.knee;

import static dev.tidepool.sizing.knee.Learner.FIRST_WAVE;

import dev.tidepool.sizing.Observation;
import dev.tidepool.sizing.RunTimes;

/**
 * How far a limit may go beyond what has been tried. That is twice the concurrency that has been
 * served, so a small database never gets 256 calls before the first has returned. Only tasks that
 * finish move it, so a stall never does.
 *
 * <p>Each doubling costs a run time, which a healthy service should not wait for. So while nothing
 * suggests a knee it goes further: by its room, by its stride, or to the whole queue.
 */
final class Reach {
  /** What each sample leaves of the highest figures before it, which so halve in 70 samples. */
  private static final double FADE = 0.99;

  /** There are places for this much of the usual traffic, in case calls get longer. Fitted. */
  private static final double ROOM = 200e6;

  /** If the first calls take longer than this, four doublings would be felt as a delay. */
  private static final double SLOW = 1e9;

  // Calls are compared with the quickest quarter of the first wave, within this factor. Fitted.
  private static final int QUICKEST = FIRST_WAVE / 4;
  private static final double ABOUT_AS_QUICK = 1.25;

  /** It takes as many quick calls for two doublings as there are to compare them with. */
  private static final double STEP = Math.pow(4, 1.0 / QUICKEST);

  /** The whole queue counts as at most five doublings. */
  private static final int LONGEST_LEAP = 32;

  /** The highest concurrency at which tasks have lately been seen to finish. */
  double served;

  private final RunTimes runs;

  private final RunTimes quickest = new RunTimes();
  private int finished;
  private double stride = FIRST_WAVE;
  private double room;
  private double wholeQueue;

  /** How many tasks are past a line at which others wait inside this JVM; infinite without one. */
  private double pastLine = KneeEstimate.NONE;

  // As of the last look.
  private int demand;
  private boolean fits;
  private boolean isUrgent;

  Reach(RunTimes runs) {
    this.runs = runs;
  }

  void look(Observation seen, int most) {
    demand = seen.running() + seen.waiting();
    fits = demand <= most;
    isUrgent = seen.urgent();
    // If only one is past it, that one may be working for all the others, as in a group commit.
    int past = seen.running() - seen.inLine();
    pastLine = seen.inLine() > 1 && past > 1 ? past : KneeEstimate.NONE;
  }

  /**
   * Tasks have finished that ran at this concurrency, and that started so many nanoseconds apart.
   * Traffic that was held is not the usual.
   */
  void served(double concurrency, double spacing, boolean wasHeld) {
    served = Math.max(FADE * served, concurrency);
    // A lone call meets a concurrency of 1 however rarely it comes, so that alone tells no rate.
    double rate = Math.min(concurrency / Math.max(1, runs.mean()), 1 / spacing);
    room = Math.max(FADE * room, wasHeld ? 0 : ROOM * rate);
  }

  /**
   * Lets in a queue that fits into the pool, with half as much again for what arrives meanwhile.
   * Either its tasks are about to miss their deadlines, or calls are as quick as they were under
   * light load. A cold backlog has shown no light load, and its connections may still be opening.
   */
  void admitQueue(boolean wasHeld, boolean seemsOpen) {
    boolean isAsQuickAsUnloaded = seemsOpen && room > 0;
    boolean admits = wasHeld && fits && (isUrgent || isAsQuickAsUnloaded);
    wholeQueue = admits ? Math.min(LONGEST_LEAP * served, 1.5 * demand) : 0;
  }

  /**
   * Calls that take seconds cannot wait for whole cohorts. So a few that were about as quick as the
   * first to finish vouch for two doublings of their concurrency. Past its knee a downstream has
   * hardly any such call, since four times the crowd makes them all far slower. One is not enough,
   * since it may have had little to do.
   */
  void finished(int level, long run) {
    if (finished < QUICKEST) {
      finished++;
      quickest.add(run);
    }
    if (quickest.mean() > SLOW && run <= ABOUT_AS_QUICK * quickest.mean()) {
      stride = Math.max(stride, Math.min(4 * level, STEP * stride));
    }
  }

  /** Tasks that stand in line for a connection are not being served, however soon they finish. */
  double limit(boolean seemsOpen) {
    double further = Math.max(wholeQueue, seemsOpen ? Math.max(room, stride) : 0);
    return Math.min(Math.max(further, steady()), Math.max(FIRST_WAVE, 2 * pastLine));
  }

  double steady() {
    return Math.max(FIRST_WAVE, 2 * served);
  }
}
