package dev.tidepool.core;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.tidepool.api.PoolStats;
import java.util.function.ToDoubleFunction;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** One type's totals and times. */
final class LaneStatistics {
  // Failures are reported in full for a burst of 1,000, and from then on 50 a second.
  private static final long BETWEEN_REPORTS = MILLISECONDS.toNanos(20);
  private static final long BURST_OF_REPORTS = 1_000 * BETWEEN_REPORTS;

  /** Whether its lane is among {@link Dispatcher#usedLanes}. */
  boolean used;

  final Figures figures = new Figures();
  long rejected;
  long shed;
  long throttled;

  /** The totals at the last two of {@link Statistics}' marks. */
  private Totals olderMark = Totals.NONE;

  private Totals newerMark = Totals.NONE;

  private record Totals(long succeeded, long failed, long rejected, long shed, long throttled) {
    static final Totals NONE = new Totals(0, 0, 0, 0, 0);
  }

  /** When the reports so far would be over, had they been evenly spaced. */
  private long reportedUntil;

  /** Returns false if too many failures have been reported of late. */
  boolean takeFailureReport(long now) {
    if (reportedUntil - now >= BURST_OF_REPORTS) {
      return false;
    }
    reportedUntil = Math.max(reportedUntil, now) + BETWEEN_REPORTS;
    return true;
  }

  void mark() {
    olderMark = newerMark;
    newerMark = totals();
  }

  private Totals totals() {
    return new Totals(figures.succeeded, figures.failed, rejected, shed, throttled);
  }

  /**
   * What happened between the marks counts less as it ages, so no rate rises once its events end.
   */
  private PoolStats.Recent recent(long betweenMarks, long sinceMark) {
    double weight = Math.max(0, 1 - (double) sinceMark / Math.max(1, betweenMarks));
    long window = Math.max(betweenMarks, sinceMark);
    Totals present = totals();
    ToDoubleFunction<ToLongFunction<Totals>> rate =
        total -> {
          long older = total.applyAsLong(newerMark) - total.applyAsLong(olderMark);
          long newer = total.applyAsLong(present) - total.applyAsLong(newerMark);
          return Figures.perSecond(weight * (double) older + (double) newer, window);
        };
    return new PoolStats.Recent(
        rate.applyAsDouble(Totals::succeeded),
        rate.applyAsDouble(Totals::failed),
        rate.applyAsDouble(Totals::rejected),
        rate.applyAsDouble(Totals::shed),
        rate.applyAsDouble(Totals::throttled));
  }

  PoolStats.Type snapshot(
      Lane lane, PoolStats.@Nullable Stored stored, long betweenMarks, long sinceMark, long now) {
    PoolStats.Backlog backlog =
        stored == null
            ? PoolStats.Backlog.NONE
            : stored.types().getOrDefault(lane.type, PoolStats.Backlog.NONE);
    long pausedUntil = lane.throttledUntil();
    return new PoolStats.Type(
        lane.queued,
        lane.active,
        figures.succeeded,
        figures.failed,
        figures.cancelled,
        rejected,
        shed,
        throttled,
        recent(betweenMarks, sinceMark),
        lane.limit(),
        Math.min(lane.cap, lane.downstream.announced.limit()),
        lane.overrides.min() > 0 ? lane.overrides.min() : null,
        lane.overrides.max() > 0 ? lane.overrides.max() : null,
        lane.pace(),
        pausedUntil > now ? lane.scheduler.toInstant(pausedUntil) : null,
        figures.rate,
        figures.waitMs,
        figures.runMs,
        Math.max((double) backlog.oldestWaitMs(), Histogram.millis(lane.oldestWait(now))),
        Explanations.conclusion(lane, lane.downstream.conclusion, now),
        Holdup.ofType(lane, backlog, now),
        lane.paused,
        lane.downstream.isShared() ? lane.downstream.name : null,
        lane.isInOutage(now),
        lane.tenants.count(),
        lane.tenants.busiest());
  }
}
