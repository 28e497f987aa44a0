package dev.tidepool.core;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.tidepool.sizing.LineSize;
import java.util.List;
import java.util.Map;

/**
 * The members of a {@link Line}: one downstream that is held to that line's size.
 *
 * <p>The line tells members from other types only while their counts move, and fair shares can hold
 * those still. So a member that waits for places, and has never been seen to trade them with the
 * others, is tested now and then.
 */
final class LineGroup {
  private static final double SHORTEST_TEST = (double) MILLISECONDS.toNanos(300);
  private static final int RUNS_PER_TEST = 2;

  /** A member is in doubt if more than this part of its gains was nobody's loss. */
  private static final double DOUBTFUL = 0.6;

  final Line line;
  final Downstream downstream;
  private final Lanes lanes;
  private LineSize size;
  private long testEndsAt;

  LineGroup(Line line, Downstream downstream, int places, Lanes lanes, long now) {
    this.line = line;
    this.downstream = downstream;
    this.lanes = lanes;
    size = new LineSize(places, now);
    downstream.group = this;
    downstream.limiter.forgetKnee(places);
    downstream.lanes.members.forEach(lane -> lane.measureAfresh(now));
  }

  boolean has(Lane lane) {
    return lane.downstream == downstream;
  }

  /** With them, so many tasks were past the line. */
  void admit(List<Lane> members, int places, long now) {
    members.forEach(lane -> lanes.place(lane, downstream));
    size = new LineSize(places, now);
    downstream.limiter.setLine(size);
  }

  /** Returns false if the line seems to be gone. The arguments are those of {@link Line#look}. */
  boolean measure(
      List<Worker> waiting, Map<Lane, List<Worker>> running, double longestRun, long now) {
    int own = (int) waiting.stream().filter(worker -> has(worker.lane())).count();
    long firstInLineAt = waiting.stream().mapToLong(worker -> worker.inLineSince).min().orElse(now);
    List<Worker> all =
        running.entrySet().stream()
            .filter(entry -> has(entry.getKey()))
            .flatMap(entry -> entry.getValue().stream())
            .toList();
    if (waiting.isEmpty()) {
      boolean holdsBack =
          downstream.runnable == 0
              && downstream.lanes.contenders() > 0
              && downstream.starts(now) > 0
              && downstream.active + downstream.lanes.reserve() >= size.places();
      size.isEmpty(all.size(), holdsBack, longestRun, now);
    } else {
      boolean isJumped =
          all.stream().anyMatch(worker -> !worker.isInLine() && worker.since > firstInLineAt);
      size.stands(all.size() - own, waiting.size() - own, isJumped, now);
    }
    downstream.limiter.setLine(size);
    return !size.isGone();
  }

  /**
   * Gives a member that is in doubt more than its share, for a few run times. If it is losing tasks
   * meanwhile, it is let go instead, and must then prove itself again.
   */
  void test(Map<Lane, LineUser> users, long now) {
    Shares<Lane> shares = downstream.lanes;
    if (now < testEndsAt) {
      return;
    }
    shares.favoured = null;
    for (Lane lane : shares.members) {
      LineUser user = users.get(lane);
      if (user == null || !isHeldInDoubt(user)) {
        continue;
      }
      long length = (long) Math.max(SHORTEST_TEST, RUNS_PER_TEST * lane.run);
      if (lane.shedAt > Math.max(0, now - length) && user.releases.isDue(length, now)) {
        user.barUntil(now + 2 * length);
        lanes.release(lane);
      } else if (user.favours.isDue(length, now)) {
        shares.favoured = lane;
      } else {
        continue;
      }
      testEndsAt = now + length;
      return;
    }
  }

  private boolean isHeldInDoubt(LineUser user) {
    Lane lane = user.lane;
    Shares<Lane> shares = downstream.lanes;
    return lane.ready > 0
        && lane.isMeasured()
        && shares.members.size() > 1
        && lane.demand >= shares.demands.evenShare
        && user.gainsFromNobody() > DOUBTFUL;
  }

  /** Sends the members home. */
  void dissolve() {
    downstream.group = null;
    downstream.lanes.favoured = null;
    downstream.limiter.setLine(null);
    List.copyOf(downstream.lanes.members).forEach(lane -> lanes.place(lane, lane.home));
  }
}
