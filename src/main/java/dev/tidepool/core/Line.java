package dev.tidepool.core;

import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.SECONDS;
import static java.util.stream.Collectors.toSet;

import dev.tidepool.sizing.LineSamples;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One place at which running tasks wait for their turn, such as a connection pool, and the types
 * that were seen there. Those that spend most of their time behind it, as {@link LineSamples}
 * tells, become its {@link LineGroup}. Their tasks then wait in our queue, where priorities,
 * deadlines and fair shares reach them.
 */
final class Line {
  /** A line that stands at fewer looks than this is only the peak of a healthy service. */
  private static final double STANDING = 0.25;

  private static final int SAMPLES_PER_VERDICT = 4;

  /** A type that has not stood in the line for this long is forgotten, unless it is a member. */
  private static final long MEMORY = SECONDS.toNanos(10);

  private static final long BAR_WHEN_SURE = MINUTES.toNanos(1);

  /** Whether it stands for all the waits of one downstream's tasks, whatever each is parked at. */
  private final boolean isGuessed;

  private final Lanes lanes;
  private final Map<Lane, LineUser> users = new LinkedHashMap<>();
  private final LineSamples samples = new LineSamples();
  private int sampleCount;

  /** The fading share of looks at which it stood. */
  private double standing;

  /** The users that have stood in it, as of the last look. */
  private List<LineUser> waiters = List.of();

  private @Nullable LineGroup group;

  Line(Lanes lanes, boolean isGuessed) {
    this.lanes = lanes;
    this.isGuessed = isGuessed;
  }

  /** The types that have stood in it. */
  List<Lane> lanes() {
    return waiters.stream().map(user -> user.lane).toList();
  }

  boolean isForgotten() {
    return waiters.isEmpty();
  }

  /** Whether it is yet to be seen who shares it, so that the next look should come soon. */
  boolean isUndecided() {
    return group == null && standing > STANDING / 8 && canBeShared();
  }

  /** A type that is alone, with no tenants, learns its size as at any knee. */
  private boolean canBeShared() {
    return waiters.size() > 1
        || waiters.stream()
            .anyMatch(user -> user.lane.tenants.areInUse() || user.lane.home.isNamed());
  }

  private boolean isMember(Lane lane) {
    return group != null && group.has(lane);
  }

  /**
   * One look.
   *
   * @param waiting the workers that stand in this line
   * @param running all the workers whose tasks were seen, by type
   */
  void look(List<Worker> waiting, Map<Lane, List<Worker>> running, long now) {
    standing += ((waiting.isEmpty() ? 0 : 1) - standing) / 16;
    users.values().removeIf(user -> expires(user, now));
    if (!waiting.isEmpty()) {
      running.keySet().forEach(lane -> users.computeIfAbsent(lane, LineUser::new).ranAt = now);
    }
    for (LineUser user : users.values()) {
      List<Worker> own = running.getOrDefault(user.lane, List.of());
      user.past = own.size();
      user.run =
          user.lane.isMeasured()
              ? user.lane.run
              : own.stream().mapToLong(worker -> now - worker.since).max().orElse(0);
    }
    for (Worker worker : waiting) {
      LineUser user = users.computeIfAbsent(worker.lane(), LineUser::new);
      user.waitedAt = now;
      user.past--;
    }
    waiters = users.values().stream().filter(LineUser::hasWaited).toList();
    double longestRun = waiters.stream().mapToDouble(user -> user.run).max().orElse(0);
    if (group != null && group.measure(waiting, running, longestRun, now)) {
      group.test(users, now);
    } else {
      dissolve();
    }
    if (!waiting.isEmpty()
        && samples.add(users.values(), waiters, now, longestRun)
        && ++sampleCount % SAMPLES_PER_VERDICT == 0
        && samples.areEnough()
        && (group != null || standing >= STANDING)) {
      judge(now);
    }
  }

  private boolean expires(LineUser user, long now) {
    if (isMember(user.lane)) {
      user.waitedAt = now;
    } else if (user.hasWaited() && now - Math.max(user.waitedAt, user.barredUntil) > MEMORY) {
      user.waitedAt = -1;
      setDoubtful(user.lane, false);
    }
    return !user.hasWaited() && now - user.ranAt > MEMORY;
  }

  private void setDoubtful(Lane lane, boolean isDoubtful) {
    if (isDoubtful || lane.doubtfulLine == this) {
      lane.doubtfulLine = isDoubtful ? this : null;
    }
  }

  private void judge(long now) {
    waiters.forEach(user -> user.isMember = isMember(user.lane));
    List<LineUser> steady = samples.steady(waiters);
    int places = samples.latestSum(steady);
    for (LineUser user : waiters) {
      if (!steady.isEmpty() && LineSamples.exceeds(user, places)) {
        // Its tasks cannot all hold a connection, whatever later samples may seem to say.
        user.barUntil(now + BAR_WHEN_SURE);
      }
    }
    List<LineUser> members =
        steady.stream().filter(user -> user.isMember || mayJoin(user, now)).toList();
    if (2 * samples.latestSum(members) < places) {
      // Others hold most of the places, and would take whatever these were made to leave.
      dissolve();
    } else if (releaseAllBut(Set.copyOf(steady), members, now)
        || members.stream().anyMatch(user -> !user.isMember)) {
      regroup(members, now);
    }
    waiters.forEach(
        user -> setDoubtful(user.lane, !steady.isEmpty() && !isGuessed && !isMember(user.lane)));
  }

  /** A type needs proof to join, unless its options have put it beside others already. */
  private boolean mayJoin(LineUser user, long now) {
    Lane lane = user.lane;
    boolean isNamed = !lane.isAway() && lane.home.isNamed();
    return mayTake(lane.downstream)
        && now >= user.barredUntil
        && (isNamed || (!Lanes.hasFloor(lane) && samples.isProven(user, user.run)));
  }

  /** A downstream has one line, and one that was seen goes before one that was guessed. */
  private boolean mayTake(Downstream downstream) {
    LineGroup present = downstream.group;
    return present == null || present.line == this || (present.line.isGuessed && !isGuessed);
  }

  /** Lets go of the types that are mostly elsewhere. Returns whether one of them was a member. */
  private boolean releaseAllBut(Set<LineUser> steady, List<LineUser> members, long now) {
    Set<Downstream> homes = members.stream().map(user -> user.lane.home).collect(toSet());
    boolean hadMember = false;
    for (LineUser user : waiters) {
      if (steady.contains(user)) {
        continue;
      } else if (user.isMember) {
        user.barAfterMistake(now);
        hadMember = true;
      }
      // Types that name one downstream stay together unless the others do share the line.
      if (homes.contains(user.lane.home)) {
        lanes.release(user.lane);
      } else if (user.isMember) {
        lanes.place(user.lane, user.lane.home);
      }
    }
    return hadMember;
  }

  private void regroup(List<LineUser> chosen, long now) {
    if (chosen.isEmpty() || !canBeShared()) {
      dissolve();
      return;
    }
    List<Lane> members = chosen.stream().map(user -> user.lane).toList();
    int places = samples.latestSum(chosen);
    Downstream common = commonDownstream(members);
    if (group == null || group.downstream != common) {
      dissolve();
      if (common.group != null) {
        common.group.line.dissolve();
      }
      group = new LineGroup(this, common, places, lanes, now);
    }
    group.admit(members, places, now);
  }

  /** One that a member names, if there is such a one, since its user knows it by that name. */
  private Downstream commonDownstream(List<Lane> members) {
    Downstream present = group == null ? null : group.downstream;
    if (present != null && present.isNamed()) {
      return present;
    }
    for (Lane lane : members) {
      if ((lane.home.isNamed() || members.size() == 1) && mayTake(lane.home)) {
        return lane.home;
      }
    }
    return present != null
            && present.origin == Downstream.Origin.FOUND
            && !present.lanes.members.isEmpty()
        ? present
        : lanes.found(
            members.stream().map(lane -> lane.type).min(Comparator.naturalOrder()).orElseThrow());
  }

  private void dissolve() {
    LineGroup ended = group;
    group = null;
    if (ended != null) {
      ended.dissolve();
    }
  }

  /** Forgets what was seen of the lane. If that was a member, the others must be found again. */
  void forget(Lane lane) {
    users.remove(lane);
    if (isMember(lane)) {
      dissolve();
    }
  }
}
