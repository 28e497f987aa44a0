package dev.tidepool.core;

import dev.tidepool.api.Evidence;
import dev.tidepool.api.PoolStats;
import dev.tidepool.sizing.Decision;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Says which types share what, how that is known, and what sets their limit. */
final class Explanations {
  private static final int MOST_NAMED = 3;

  private Explanations() {}

  /** The type's conclusion, given that of its downstream. */
  static String conclusion(Lane lane, String ofDownstream, long now) {
    StringBuilder text = new StringBuilder();
    Downstream downstream = lane.downstream;
    if (downstream.isShared()) {
      text.append(lane.type);
      if (downstream.lanes.members.size() == 1) {
        text.append(" calls ").append(downstream.name);
      } else {
        text.append(" shares ").append(downstream.name);
        text.append(" with ").append(others(lane, downstream.lanes.members));
        text.append(lane.isAway() ? ", since their tasks wait in one line" : ", by name");
      }
      text.append("; ");
    }
    text.append(ofDownstream);
    if (downstream.isShared() && !lane.type.equals(downstream.name)) {
      text.append(lane.overrides.describe("the limit of " + lane.type));
    }
    Line line = lane.doubtfulLine;
    if (downstream.origin == Downstream.Origin.APART) {
      text.append("; it spends most of its time outside ").append(lane.home.name);
      text.append(", and is not held to that size");
    } else if (line != null && line.lanes().size() > 1) {
      text.append("; it waits in one line with ").append(others(lane, line.lanes()));
      text.append(", but is not held to that line's size; if it does spend most of its time");
      text.append(" there, give them one downstream");
    }
    if (lane.isInOutage(now)) {
      text.append("; nearly every call fails, so its retries wait and a few test for recovery");
    }
    // Nearly every conclusion begins with the name of its type.
    return text.indexOf(lane.type + " ") == 0
        ? text.replace(0, lane.type.length(), lane.title()).toString()
        : text.toString();
  }

  private static String others(Lane lane, List<Lane> all) {
    List<String> names =
        all.stream()
            .filter(other -> other != lane)
            .limit(MOST_NAMED)
            .map(other -> other.type)
            .toList();
    int more = all.size() - 1 - names.size();
    int listed = more > 0 ? names.size() : names.size() - 1;
    return (listed == 0 ? "" : String.join(", ", names.subList(0, listed)) + " and ")
        + (more > 0 ? more + " more" : names.get(listed));
  }

  /** Of a type if one is given, and else of the downstream itself. */
  static Evidence evidence(Downstream downstream, @Nullable Lane lane, long now) {
    Decision decision = downstream.decision();
    String conclusion = downstream.describe(decision);
    return new Evidence(
        lane == null ? downstream.name : lane.type,
        lane == null ? conclusion : conclusion(lane, conclusion, now),
        decision.limit(),
        decision.cause() == Decision.Cause.KNEE
            ? new Evidence.Range(decision.from(), decision.to())
            : null,
        downstream.profile().stream()
            .map(
                point ->
                    new Evidence.Point(
                        point.concurrency(), point.perSecond(), point.runMs(), point.tasks()))
            .toList());
  }

  static PoolStats.Downstream snapshot(Downstream downstream, Scheduler scheduler, long now) {
    List<Lane> members = downstream.lanes.members;
    long pausedUntil = downstream.limiter.pausedUntil();
    Instant throttledUntil = pausedUntil > now ? scheduler.toInstant(pausedUntil) : null;
    boolean isContested =
        members.stream().anyMatch(lane -> !lane.isModest && lane.active + lane.ready > 0);
    boolean keepsRoom = isContested && downstream.lanes.reserve() > 0;
    return new PoolStats.Downstream(
        names(members.stream()),
        names(members.stream().filter(Lane::isAway)),
        downstream.active,
        members.stream().mapToInt(lane -> lane.queued).sum(),
        downstream.limiter.limit(),
        downstream.announced.limit(),
        keepsRoom ? downstream.lanes.reserve() : 0,
        names(members.stream().filter(lane -> keepsRoom && lane.isModest && lane.demand > 0)),
        downstream.overrides.min() > 0 ? downstream.overrides.min() : null,
        downstream.overrides.max() > 0 ? downstream.overrides.max() : null,
        downstream.limiter.perSecond(),
        throttledUntil,
        downstream.conclusion);
  }

  private static List<String> names(Stream<Lane> lanes) {
    return lanes.map(lane -> lane.type).sorted().toList();
  }
}
