package dev.tidepool.sizing;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The throughput and run time that were seen at each concurrency, four points to a doubling. */
public final class Profile {
  /** Averages in which older tasks fade. */
  public record Point(double concurrency, double runMs, long tasks) {
    public double perSecond() {
      return 1_000 * concurrency / runMs;
    }

    private Point then(Point later) {
      double share = (double) later.tasks / (Math.min(tasks, 256) + later.tasks);
      return new Point(
          concurrency + share * (later.concurrency - concurrency),
          runMs + share * (later.runMs - runMs),
          tasks + later.tasks);
    }
  }

  private final Map<Long, Point> points = new TreeMap<>();

  void add(double concurrency, double meanRun, int tasks) {
    long place = Math.round(4 * Math.log(concurrency) / Math.log(2));
    points.merge(place, new Point(concurrency, meanRun / 1e6, tasks), Point::then);
  }

  List<Point> points() {
    return List.copyOf(points.values());
  }
}
