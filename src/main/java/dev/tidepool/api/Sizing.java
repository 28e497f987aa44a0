package dev.tidepool.api;

/** How a pool decides how many tasks may run at once. */
public enum Sizing {
  /** Learns the limit that gives the most throughput. */
  ADAPTIVE,
  /** Grows to the maximum whenever tasks wait. */
  DEMAND,
  /** Runs as {@link #DEMAND} does and sheds nothing early, but reports what it measures. */
  OBSERVE
}
