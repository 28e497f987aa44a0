package dev.tidepool.sizing;

/** The tasks that finished during one measurement. */
final class Window {
  /** With less noise, tasks finish in waves, and a count depends on where it cuts them. */
  private static final double SCATTERED = 0.2;

  /** Of all tasks, whenever they started. */
  final Tally tally = new Tally();

  private long count;
  private long failures;
  private double levels;
  private double roots;
  private double runs;
  private double squares;

  void add(int level, long run, boolean succeeded) {
    count++;
    failures += succeeded ? 0 : 1;
    levels += level;
    roots += Math.sqrt((double) run);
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

  /**
   * The square of the mean root. It scales as the mean does, but a rare long run sways it far less,
   * so it takes fewer tasks to know.
   */
  double meanRun() {
    return (roots / count) * (roots / count);
  }

  /** The mean run time, weighted by time. */
  double typicalRun() {
    return squares / runs;
  }

  /**
   * The logarithm of the gain in throughput, which by Little's law is concurrency over mean run
   * time. FAILURES: the share of successes counts twice, once since failures are no throughput, and
   * once so that a level which adds only failures loses.
   */
  double gainOver(Window base) {
    boolean mix = isMix() || base.isMix();
    double ratio =
        isCountable() && base.isCountable()
            ? tally.perNano() / base.tally.perNano()
            : throughput(mix) / base.throughput(mix);
    return Math.log(ratio) + 2 * Math.log(successShare() / base.successShare());
  }

  private double throughput(boolean mix) {
    return level() / (mix ? runs / count : meanRun());
  }

  /**
   * COUNT: a crowd at a lock starves a few of its tasks. A mean of those that finished makes too
   * little of that tail, and so flatters the crowd; a count of them does not.
   */
  private boolean isCountable() {
    return noise() > SCATTERED && 2 * tally.count() > count;
  }

  /** MIX: where a slow few take most of the time, only the plain mean gives them their weight. */
  private boolean isMix() {
    return meanRun() < runs / count / 2;
  }

  /** The variance that one task adds to the score. */
  double noise() {
    double spread =
        isMix() ? squares * count / (runs * runs) - 1 : 4 * (runs / count / meanRun() - 1);
    return Math.max(0, spread) + 4 * (1 / successShare() - 1);
  }

  double variance() {
    return noise() / count;
  }

  private double successShare() {
    return (count - failures + 0.5) / (count + 0.5);
  }
}
