package dev.tidepool.sizing;

/** The mean and spread of the latest run times, in which older ones fade. */
public final class RunTimes {
  private static final double FADE = 1 - 1.0 / 256;

  private double count;
  private double sum;
  private double squares;

  public void add(long run) {
    count = count * FADE + 1;
    sum = sum * FADE + run;
    squares = squares * FADE + (double) run * run;
  }

  /** 0 while none is known. */
  public double mean() {
    return count == 0 ? 0 : sum / count;
  }

  public double deviation() {
    return count == 0 ? 0 : Math.sqrt(Math.max(0, squares / count - mean() * mean()));
  }

  /** Weighted by time, so that the few slow tasks of a mix count for the workers that they hold. */
  public double typical() {
    return sum == 0 ? 0 : squares / sum;
  }
}
