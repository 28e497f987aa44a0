package dev.tidepool.sizing;

/**
 * How far a limit may go into the unknown. That is twice the concurrency that has been served, and
 * further while nothing suggests a knee. Only tasks that finish move it, so a stall never does.
 * Tasks that stand in line for a connection are not being served, however soon they finish.
 */
final class Reach {
  /** What is let in on no evidence: as many as Vert.x's own pool would run. */
  static final int FIRST_WAVE = 20;

  /** What each sample leaves of the highest figures seen before it. */
  private static final double FADE = 0.99;

  /** There is room for so many nanoseconds of the usual traffic, in case calls get longer. */
  private static final double ROOM = 200e6;

  /** Calls that take longer than so many nanoseconds get longer steps. */
  private static final double SLOW = 2e9;

  /** The highest concurrency at which tasks have lately been seen to finish. */
  double served;

  /** Whether a waiting task has used much of the time until its deadline. */
  boolean isUrgent;

  private final RunTimes runs;
  private final RunTimes firstWave = new RunTimes();
  private int stride;
  private double room;
  private double wholeQueue;

  /** How many tasks are past a line at which others wait inside this JVM; infinite without one. */
  private double pastLine = KneeEstimate.NONE;

  private int demand;
  private boolean fits;

  Reach(RunTimes runs) {
    this.runs = runs;
  }

  void look(Observation seen, int max) {
    demand = seen.running() + seen.waiting();
    fits = demand <= max;
    isUrgent = seen.urgent();
    // If only one is past it, that one may be working for all the others, as in a group commit.
    int past = seen.running() - seen.inLine();
    pastLine = seen.inLine() > 1 && past > 1 ? past : KneeEstimate.NONE;
  }

  /** Tasks have finished that ran at this concurrency. */
  void served(double concurrency, boolean wasHeld) {
    served = Math.max(FADE * served, concurrency);
    room = Math.max(FADE * room, wasHeld ? 0 : ROOM * concurrency / Math.max(1, runs.mean()));
  }

  /**
   * The whole queue is let in on any two of three grounds: it fits into the pool, nothing suggests
   * a knee, and its tasks are about to miss their deadlines.
   */
  void admitQueue(boolean wasHeld, boolean seemsOpen) {
    // A cold backlog has only been measured in a crowd, perhaps while connections were opening.
    boolean isSafe = seemsOpen && room > 0;
    boolean admits = wasHeld && (fits ? isSafe || isUrgent : seemsOpen && isUrgent);
    wholeQueue = admits ? Math.min(32 * served, 1.5 * demand) : 0;
  }

  /**
   * Each step costs a run, and calls that take seconds cannot wait for whole cohorts. One that was
   * no slower than those of the first wave vouches for four times its concurrency.
   */
  void finished(int level, long run) {
    if (level <= FIRST_WAVE) {
      firstWave.add(run);
    }
    if (run > SLOW && run <= 1.1 * firstWave.mean()) {
      stride = Math.max(stride, 4 * level);
    }
  }

  double limit(boolean seemsOpen) {
    double further = Math.max(wholeQueue, seemsOpen ? Math.max(room, stride) : 0);
    return Math.min(Math.max(further, steady()), Math.max(FIRST_WAVE, 2 * pastLine));
  }

  double steady() {
    return Math.max(FIRST_WAVE, 2 * served);
  }
}
