package dev.tidepool.api;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Why a type's limit is where it is, on one node.
 *
 * @param type the type
 * @param conclusion in plain words, as in the stats
 * @param limit about how many of its tasks run at once, at most, leaving out experiments
 * @param knee where more tasks only make each other slower; null unless an experiment has shown
 *     that
 * @param points what was measured, from the lowest concurrency to the highest
 */
public record Evidence(
    String type, String conclusion, int limit, @Nullable Range knee, List<Point> points) {
  /** The knee lies in this range with a probability of 80%. */
  public record Range(int from, int to) {}

  /**
   * Averages over the tasks that ran at about one concurrency, in which older tasks fade.
   *
   * @param concurrency how many ran at once
   * @param perSecond how many finish a second at that concurrency
   * @param runMs how long each took
   * @param tasks how many were measured
   */
  public record Point(double concurrency, double perSecond, double runMs, long tasks) {}
}
