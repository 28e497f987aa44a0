package dev.tidepool.sizing;

/** The tasks that finished during one measurement. */
final class Window {
  private long count;
  private long failures;
  private double levels;
  private double runs;
  private double squares;

  void add(int level, long run, boolean succeeded) {
    count++;
    failures += succeeded ? 0 : 1;
    levels += level;
    runs += (double) run;
    squares += (double) run * run;
  }

  long count() {
    return count;
  }

  /** The mean concurrency at which the tasks started. */
  double level() {
    return levels / count;
  }

  double meanRun() {
    return runs / count;
  }

  /** The mean run time, weighted by time. */
  double typicalRun() {
    return squares / runs;
  }

  /**
   * The logarithm of throughput, which by Little's law is concurrency over mean run time. FAILURES:
   * the share of successes counts twice, once since failures are no throughput, and once so that a
   * level which adds only failures loses.
   */
  double score() {
    return Math.log(levels / runs * successShare() * successShare());
  }

  /** The variance that one task adds to the score. */
  double noise() {
    double mean = meanRun();
    return Math.max(0, squares / count / (mean * mean) - 1) + 4 * (1 / successShare() - 1);
  }

  double variance() {
    return noise() / count;
  }

  private double successShare() {
    return (count - failures + 0.5) / (count + 0.5);
  }
}
