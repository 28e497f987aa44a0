package dev.tidepool.core;

import dev.tidepool.api.Sizing;
import dev.tidepool.sizing.Decision;
import dev.tidepool.sizing.Limiter;
import dev.tidepool.sizing.Profile;
import dev.tidepool.sizing.Ramp;
import dev.tidepool.sizing.Survey;
import dev.tidepool.sizing.pushback.Outage;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What one or more types call. It has the learnt limit, and its types share the places. */
final class Downstream extends Claimant {
  /** How a downstream came to be. */
  enum Origin {
    /** It has the name of a type, or types' options name it. */
    NAMED,
    /** Its types were seen to wait in one line. */
    FOUND,
    /** Its one type names another downstream, but spends most of its time elsewhere. */
    APART
  }

  final String name;
  final Origin origin;
  final Limiter limiter;

  /** Null unless the pool only observes. */
  final @Nullable Survey survey;

  final Outage outage = new Outage();
  final Ramp ramp = new Ramp();

  /** The types that take its places. */
  final Shares<Lane> lanes = new Shares<>(new Demands(false));

  /** The types whose home it is, and that take their places elsewhere. */
  final List<Lane> away = new ArrayList<>(0);

  /** How many types have it as their home, and another name. */
  int namedBy;

  /** Null unless it is held to the size of a line. */
  @Nullable LineGroup group;

  private final Pace pace = new Pace();

  Overrides overrides = Overrides.NONE;

  /** Its tasks that waited for tasks of this pool at the last look. */
  int parents;

  /**
   * A type that may start one job beyond its share. All of its tasks are parked and none finishes,
   * so they may be waiting for one that is still queued.
   */
  @Nullable Lane stalled;

  /** How many of its tasks computed at the last look, and at the one before too. */
  int computing;

  int steadilyComputing;

  /** Whether its ramp makes tasks wait, so that the next look should come soon. */
  boolean isRamping;

  /** The sum of what its types want, as each was last refreshed. */
  long wanted;

  // What SharedWorkers knows of it.
  long usedAt;
  int startsSinceFinish;
  long trustedUntil = -1;

  // The number of the last job that was throttled, and the latest start of a call that succeeded.
  long lastThrottled;
  long succeededFrom = -1;

  // What was last said of its limit.
  Decision announced;
  long announcedAt = Long.MIN_VALUE / 2;
  String conclusion = "";

  Downstream(String name, Origin origin, int cores, Sizing sizing, Scheduler scheduler) {
    this.name = name;
    this.origin = origin;
    limiter =
        new Limiter(
            cores,
            sizing == Sizing.ADAPTIVE,
            (work, then) ->
                scheduler.offLock(
                    work,
                    () -> {
                      then.run();
                      scheduler.dispatcher.limitMoved(this, scheduler.now);
                    }));
    survey = sizing == Sizing.OBSERVE ? new Survey() : null;
    announced = decision();
  }

  /** Whether the options of some type name it, other than those of the type with that name. */
  boolean isNamed() {
    return namedBy > 0;
  }

  /** Whether it is more than the downstream that each type has to itself. */
  boolean isShared() {
    return isNamed() || origin == Origin.FOUND;
  }

  boolean onlyObserves() {
    return survey != null;
  }

  Decision decision() {
    return survey == null ? limiter.decision() : survey.refine(limiter.decision());
  }

  List<Profile.Point> profile() {
    return survey == null ? limiter.profile() : survey.profile();
  }

  int wanted() {
    return (int) Math.min(1_000_000, wanted);
  }

  /** How many jobs its quota, and any pause that it has asked for, let start now. */
  int starts(long now) {
    return limiter.pausedUntil() > now ? 0 : pace.allowance(limiter.perSecond(), now);
  }

  /** The soonest that they let one start. */
  long opensAt() {
    return Math.max(pace.nextStartAt, limiter.pausedUntil());
  }

  void takeTurn(long now) {
    pace.started(limiter.perSecond(), now);
  }

  /** Works out again what its types could start. */
  void update(long now) {
    // Among other types' finishing tasks, the limiter would not see that these have stalled.
    int idle = lanes.members.size() > 1 ? parents : 0;
    int allowed = active + limiter.roomToPass();
    int most = away.isEmpty() && idle == 0 ? Shares.ANY : allowed;
    int limit = Math.min(most, limiter.limit() + idle);
    lanes.places = Math.min(limiter.ceiling(), announced.limit());
    lanes.setRoom(limit, Math.min(most, limiter.ceiling() + idle), active);
    isRamping = group == null && limiter.learns && lanes.holdGreedyTo(ramp.places() - active);
    runnable = ready == 0 ? 0 : Math.min(lanes.runnable(), starts(now));
    next = runnable == 0 ? null : lanes.next();
    if (stalled != null && runnable == 0 && active < allowed && starts(now) > 0) {
      next = stalled.next;
      runnable = next == null ? 0 : 1;
    }
  }

  @Override
  double measureDemand(long now) {
    return Math.min(Math.max(active, limiter.limit()), super.measureDemand(now));
  }

  void forget() {
    limiter.forget();
    if (survey != null) {
      survey.forget();
    }
    outage.end();
    pace.nextStartAt = 0;
  }

  boolean hasNews() {
    return decision().isNewsAfter(announced);
  }

  /** Notes the limiter's decision as the one that the stats tell. */
  void conclude() {
    announced = decision();
    conclusion = describe(announced);
  }

  /**
   * How far it has been measured, or one connection more, is no news, but the stats must keep up.
   */
  void renewConclusion() {
    Decision now = decision();
    if (now.cause() == Decision.Cause.NO_KNEE && announced.cause() == now.cause()) {
      conclusion = describe(now);
    } else if (now.cause() == Decision.Cause.LINE && announced.cause() == now.cause()) {
      conclude();
    }
  }

  String describe(Decision decision) {
    return decision.describe(name) + overrides.describe("its limit");
  }
}
