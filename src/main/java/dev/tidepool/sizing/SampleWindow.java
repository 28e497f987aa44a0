package dev.tidepool.sizing;

/**
 * The tasks that finished while one level was on trial, and the time that workers spent on tasks.
 */
final class SampleWindow {
  /** With less spread, tasks finish in waves, and a count depends on where it cuts them. */
  private static final double SCATTERED = 0.2;

  private long count;
  private long successes;
  private double levels;
  private double runs;

  // Of the successes alone.
  private double successRuns;
  private double squares;

  private double elapsed;
  private double busy;

  void add(int level, long run, boolean succeeded) {
    count++;
    successes += succeeded ? 1 : 0;
    levels += level;
    runs += (double) run;
    successRuns += succeeded ? (double) run : 0;
    squares += succeeded ? (double) run * run : 0;
  }

  /** Notes that so many tasks ran for so long. */
  void addTime(int running, long nanos) {
    elapsed += (double) nanos;
    busy += (double) running * nanos;
  }

  void addAll(SampleWindow other) {
    count += other.count;
    successes += other.successes;
    levels += other.levels;
    runs += other.runs;
    squares += other.squares;
    successRuns += other.successRuns;
    elapsed += other.elapsed;
    busy += other.busy;
  }

  long count() {
    return count;
  }

  long successes() {
    return successes;
  }

  /** The mean concurrency at which the tasks started. */
  double level() {
    return levels / count;
  }

  /** The mean concurrency over time. */
  double concurrency() {
    return busy / elapsed;
  }

  /**
   * Whether to judge this window by counting, which also sees the few tasks that a lock starves.
   */
  boolean isScattered() {
    return spread() > SCATTERED;
  }

  /**
   * The logarithm of the workers' time for one success. The share of successes counts twice: once
   * since failures are no throughput, and once so that a level which adds only failures loses.
   */
  double cost(boolean byCounting) {
    return Math.log((byCounting ? busy : runs) / count) - 2 * Math.log(successShare());
  }

  /** Of {@link #cost}, given the least spread to assume. */
  double variance(double leastSpread) {
    return (Math.max(leastSpread, spread()) + 4 * (1 / successShare() - 1)) / count;
  }

  /** The squared coefficient of variation of the successful runs. */
  double spread() {
    return successes == 0 ? 0 : Math.max(0, squares * successes / (successRuns * successRuns) - 1);
  }

  private double successShare() {
    return (successes + 0.5) / (count + 0.5);
  }
}
