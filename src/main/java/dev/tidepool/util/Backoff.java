package dev.tidepool.util;

/** Capped exponential backoff with jitter. */
public final class Backoff {
  private Backoff() {}

  /**
   * The milliseconds to wait after that many failures: at least 1, at most the cap.
   *
   * @param jitter from 0 to 1; takes off up to half
   */
  public static long millis(int failures, long firstMs, long capMs, double jitter) {
    double full = Math.min((double) capMs, firstMs * Math.pow(2, failures - 1.0));
    return Math.max(1, (long) (full * (1 - jitter / 2)));
  }
}
