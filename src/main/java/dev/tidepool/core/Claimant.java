package dev.tidepool.core;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import org.jspecify.annotations.Nullable;

/**
 * One of those among whom {@link Shares} divides places: a downstream, a type or a tenant. It knows
 * what it holds, what it could start, and what it usually asks for.
 */
abstract class Claimant extends Heap.Node {
  /** Arrivals fade over this long. So room is kept for some seconds after its last use. */
  static final double MEMORY = 2e9;

  /** The run time is a mean over about this many tasks. */
  private static final int RUNS_AVERAGED = 32;

  private static final long LEAST_STALL = MILLISECONDS.toNanos(250);

  // Its jobs on workers, and those that wait for nothing but their turn.
  int active;
  int ready;

  /** How many of the ready jobs its own limits let start, and which of them comes first. */
  int runnable;

  @Nullable Job next;

  /** A fading count of the jobs that became ready or were refused. */
  double arrivals;

  /** The priority of the latest of those. */
  int priority;

  /** Its place in the order of turns: among equals, whoever started a job last goes last. */
  long turn;

  /** The mean run time of its latest jobs; 0 until one has finished. */
  double run;

  private int runs;

  /** When a job last finished, or the first of the present ones started. */
  long movedAt;

  // What its Shares last concluded and counted.
  int index = -1;
  double demand;
  boolean isModest;
  int presentWhenWeighed;
  Shares.Standing standing = Shares.Standing.TRUSTED;
  int countedRunnable;
  int countedAsModest;

  final void started(long nextTurn, long now) {
    movedAt = active++ == 0 ? now : movedAt;
    turn = nextTurn;
  }

  /** A run time below 0 tells nothing. */
  final void finished(long ran, long now) {
    active--;
    movedAt = now;
    if (ran >= 0) {
      runs = Math.min(RUNS_AVERAGED, runs + 1);
      run += (ran - run) / runs;
    }
  }

  /** Makes one that has left its {@link Shares} as good as new. */
  void reset() {
    arrivals = 0;
    turn = 0;
    run = 0;
    runs = 0;
    demand = 0;
    presentWhenWeighed = 0;
  }

  final void forgetRunTime() {
    runs = 0;
  }

  final boolean isMeasured() {
    return runs > 0;
  }

  /** Whether jobs run, and none has finished for a while. */
  final boolean isStalled(long now) {
    return active > 0 && now - movedAt > LEAST_STALL + 4 * run;
  }

  /** How long its next job will hold a place. If that is unknown, it may be for ever. */
  final double expectedRun(long now) {
    return isMeasured() && !isStalled(now) ? run : Double.POSITIVE_INFINITY;
  }

  /**
   * The places that it would hold if it never had to wait: its arrivals a second times its run
   * time. Its queue counts only as so many further arrivals, so one that has fallen behind for a
   * moment does not look greedy.
   */
  double measureDemand(long now) {
    double expected = expectedRun(now);
    return Double.isInfinite(expected) ? active + ready : (arrivals + ready) * expected / MEMORY;
  }
}
