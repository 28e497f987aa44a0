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

  public void add(double concurrency, double meanRun, int tasks) {
    long place = Math.round(4 * Math.log(concurrency) / Math.log(2));
    points.merge(place, new Point(concurrency, meanRun / 1e6, tasks), Point::then);
  }

  /**
   * What can be told without an experiment. The best throughput at the shortest run time needs some
   * concurrency. If over twice that has been seen, the rest only made tasks slower. Calls that
   * merely became longer can look the same.
   */
  Decision suggest(int max, double perSecond) {
    List<Point> sure = points.values().stream().filter(point -> point.tasks >= 20).toList();
    double highest = sure.isEmpty() ? 0 : sure.get(sure.size() - 1).concurrency;
    double knee =
        sure.stream().mapToDouble(Point::perSecond).max().orElse(0)
            * sure.stream().mapToDouble(Point::runMs).min().orElse(0)
            / 1_000;
    return highest > 2 * knee && highest > 2
        ? new Decision(
            Decision.Cause.SUGGESTED,
            (int) Math.max(1, Math.round(knee)),
            1,
            (int) Math.round(highest),
            perSecond)
        : new Decision(Decision.Cause.NO_KNEE, max, 1, (int) Math.round(highest), perSecond);
  }

  public List<Point> points() {
    return List.copyOf(points.values());
  }
}
