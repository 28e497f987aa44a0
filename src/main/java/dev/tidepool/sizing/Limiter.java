package dev.tidepool.sizing;

import dev.tidepool.sizing.knee.CallLength;
import dev.tidepool.sizing.knee.Learner;
import dev.tidepool.sizing.pushback.Pushback;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The limit and pace of one downstream. Not thread-safe: the scheduler's lock owns it.
 *
 * <p>The limit is the lowest of four: what the {@link Learner} believes of the knee, the {@link
 * LineSize} of a connection pool, the {@link CpuCeiling}, and what {@link Pushback} allows.
 */
public final class Limiter {
  private static final long MS = 1_000_000;

  /** If not, it only obeys refusals. */
  public final boolean learns;

  private final int cores;
  private final OffLock offLock;
  private final Stall stall = new Stall();

  // What it has learnt. The learner is null unless it learns.
  private RunTimes runs = new RunTimes();
  private CpuCeiling cpu = new CpuCeiling();
  private Pushback pushback = new Pushback();
  private @Nullable Learner learner;

  private @Nullable LineSize line;
  private CallLength onlyLength = new CallLength();

  /** Whether the minimum holds even against refusals. */
  private boolean isMinFirm;

  private int min;
  private int max;
  private int limit;
  private int ceiling;
  private int running;

  /** Tasks that obey its pushback, and have their places under another limit. */
  private int passing;

  private long lookedAt;
  private int runningAtLook;
  private int demandAtLook;

  /** Its limit is 0 until it has bounds. */
  public Limiter(int cores, boolean learns) {
    this(cores, learns, OffLock.AT_ONCE);
  }

  /** The same for one that threads share under a lock. */
  public Limiter(int cores, boolean learns, OffLock offLock) {
    this.offLock =
        (work, then) ->
            offLock.run(
                work,
                () -> {
                  then.run();
                  combine();
                });
    this.cores = cores;
    this.learns = learns;
    forget();
  }

  /** Begins again as a new downstream does. The tasks that are running tell it nothing. */
  public void forget() {
    runs = new RunTimes();
    cpu = new CpuCeiling();
    pushback = new Pushback();
    onlyLength = new CallLength();
    line = null;
    learner = learns ? new Learner(runs, offLock, 0) : null;
    combine();
  }

  /**
   * For when a line has been found, past which so many were served. What looked like a knee was the
   * wait in that line.
   */
  public void forgetKnee(int served) {
    if (learner != null) {
      runs = new RunTimes();
      learner = new Learner(runs, offLock, served);
    }
  }

  public void setBounds(int min, int max, boolean isMinFirm) {
    this.min = Math.max(1, Math.min(min, max));
    this.max = max;
    this.isMinFirm = isMinFirm;
    combine();
  }

  /** How many tasks may run just now. */
  public int limit() {
    return limit;
  }

  /**
   * The most tasks that can run without a wait or a refusal. Between the limit and this, a further
   * task only slows the others a little.
   */
  public int ceiling() {
    return ceiling;
  }

  /** How many more tasks may {@link #pass}, as far as its pushback and its maximum go. */
  public int roomToPass() {
    return (int) Math.min(max, Math.max(pushback.cap(), isMinFirm ? min : 0)) - running - passing;
  }

  /** Null for none. Call it again whenever the size has changed. */
  public void setLine(@Nullable LineSize size) {
    line = size;
    combine();
  }

  /** The limit on a hopeful reading of the evidence. Only that is a reason to shed a task. */
  public int limitAtBest() {
    return learner == null ? limit : Math.max(limit, bound(learner.limitAtBest()));
  }

  /** How many may start a second; infinite unless the downstream has a quota. */
  public double perSecond() {
    return pushback.perSecond();
  }

  /** Until when the downstream has asked for none. */
  public long pausedUntil() {
    return pushback.pausedUntil();
  }

  public double meanRun() {
    return runs.mean();
  }

  /** Whether tasks run, and none has finished for longer than a pause of the JVM or four runs. */
  public boolean isStalled(long now) {
    return now - stall.movedAt > 250 * MS + 4 * runs.mean();
  }

  /** How many threads to have ready for a likely rise, since starting them takes time too. */
  public int standby() {
    return learner != null && learner.seemsOpen() && demandAtLook <= max && demandAtLook > limit
        ? bound(demandAtLook)
        : 0;
  }

  /** The length of turn that it needs, as one bit; 0 if its limit holds nothing back. */
  public long wantedTurnLength() {
    return learner != null && demandAtLook > limit ? learner.wantedTurnLength() : 0;
  }

  /** For a downstream that has one type. */
  public void started(Attempt attempt, long now) {
    started(attempt, now, onlyLength);
  }

  public void started(Attempt attempt, long now, CallLength length) {
    attempt.length = length;
    attempt.startedAt = now;
    attempt.level = ++running;
    attempt.pushback = pushback;
    attempt.learner = learner;
    stall.movedAt = running == 1 ? now : stall.movedAt;
    if (learner != null) {
      learner.started(attempt.call, now, length, running >= limit);
    }
    pushback.started(attempt.ticket, attempt.level, now);
  }

  /** Counts a task that began under another limiter. Its run time tells nothing. */
  public void adopt(Attempt attempt, long now) {
    attempt.startedAt = now;
    attempt.length = onlyLength;
    attempt.pushback = null;
    stall.movedAt = ++running == 1 ? now : stall.movedAt;
  }

  /** Notes the start of a task that obeys this pushback, and has its place under another limit. */
  public void pass(Attempt attempt, long now) {
    attempt.startedAt = now;
    attempt.length = null;
    attempt.level = running + ++passing;
    attempt.pushback = pushback;
    pushback.started(attempt.ticket, attempt.level, now);
  }

  /** The pause is what a throttled task was told to wait. */
  public void finished(Attempt attempt, long now, Outcome outcome, long pause) {
    CallLength length = attempt.length;
    if (length == null) {
      passed(attempt, now, outcome, pause);
      return;
    }
    running--;
    if (attempt.pushback != pushback) {
      stall.finished(attempt, now);
      combine();
      return;
    }
    double run = (double) (now - attempt.startedAt);
    // A call that fails in under half of the usual time was turned away, and did none of the work.
    boolean worked =
        outcome == Outcome.FAILED
            ? 2 * run >= Math.min(runs.mean(), length.meanOr(runs.mean()))
            : outcome == Outcome.SUCCEEDED || outcome == Outcome.ABANDONED;
    if (worked && attempt.learner == learner) {
      runs.add((long) asUsualRun(run, attempt.level, outcome));
    }
    pushback.finished(attempt.ticket, now, outcome, pause, runs.mean());
    if (learner != null && attempt.learner == learner) {
      // A task that spent most of its run in a time when none finished has waited out a stall.
      boolean endsStall = isStalled(now) && now - stall.movedAt > 0.8 * run;
      learner.finished(attempt.call, attempt.level, now, outcome, worked, endsStall);
    }
    stall.finished(attempt, now);
    combine();
  }

  /**
   * Turns and patience are multiples of the usual run time, so odd runs must not stretch it. A task
   * from a crowd over a third above today's limit counts as it would run now, and one that hung
   * before it failed counts as twice the usual.
   */
  private double asUsualRun(double run, int level, Outcome outcome) {
    double now = run * Math.min(1, 1.3 * limit / level);
    return outcome == Outcome.FAILED && runs.mean() > 0 ? Math.min(now, 2 * runs.typical()) : now;
  }

  private void passed(Attempt attempt, long now, Outcome outcome, long pause) {
    passing--;
    if (attempt.pushback == pushback) {
      if (outcome == Outcome.SUCCEEDED && running == 0) {
        runs.add(now - attempt.startedAt);
      }
      pushback.finished(attempt.ticket, now, outcome, pause, runs.mean());
      combine();
    }
  }

  /** When {@link #look} is next of use. That is never while few tasks run and none waits. */
  public long nextLookAt(int waiting) {
    boolean held = waiting > 0 && running >= limit;
    if (learner == null || (!held && running <= cores && !cpu.isSuspicious())) {
      return Long.MAX_VALUE;
    }
    // A look visits every running task, so the more there are, the less often it pays.
    long soonest = lookedAt + Math.max(MS, running * MS / 200);
    return running > 2 * runningAtLook || (held && demandAtLook <= limit) || cpu.isSuspicious()
        ? soonest
        : Math.max(soonest, Math.min(lookedAt + 20 * MS, learner.turnEndsAt()));
  }

  /** Moves the limit. */
  public void look(Observation seen) {
    if (learner == null) {
      return;
    }
    lookedAt = seen.now();
    runningAtLook = running;
    demandAtLook = running + seen.waiting();

    learner.look(seen, max);
    cpu.look(seen, (int) learner.reach(), runs.typical());
    learner.lookAtProcessors(seen, cpu.ceiling() < CpuCeiling.NONE);
    if (seen.waiting() > 0 && running >= limit) {
      stall.look(seen, (int) Math.min(Learner.FIRST_WAVE, pushback.cap()), runs.mean());
    }
    combine();
  }

  private void combine() {
    double knee = learner == null ? max : learner.limit();
    // A knee at about the line's size is that line, which needs no experiments to be measured.
    boolean isLine = line != null && learner != null && learner.isKneeAtLeast(0.8 * line.places());
    limit = bound(isLine && line != null ? Math.max(knee, line.limit()) : knee);
    ceiling = bound(max, line == null ? max : Math.min(line.places(), line.limit()));
  }

  private int bound(double knee) {
    return bound(knee, line == null ? max : line.limit());
  }

  /**
   * The minimum gives way to pushback unless it is firm, and both give way to the places for a
   * stall.
   */
  private int bound(double knee, int pastLine) {
    double allowed = pushback.cap() + (learner == null ? 0 : learner.hung());
    double learnt =
        Math.min(
            Math.max(allowed, isMinFirm ? min : 0),
            Math.max(min, Math.min(Math.min(knee, pastLine), cpu.ceiling())));
    return (int) Math.min(max, Math.max(learnt, Math.min(stall.places(), cpu.ceiling())));
  }

  /** What was seen at each concurrency, lowest first. */
  public List<Profile.Point> profile() {
    return learner == null ? List.of() : learner.profile();
  }

  public Decision decision() {
    Decision found =
        learner == null
            ? new Decision(Decision.Cause.MAXIMUM, max, 1, 0, perSecond())
            : learner.conclude(perSecond());
    if (line != null && (found.cause() != Decision.Cause.KNEE || found.to() >= line.places())) {
      found = found.because(Decision.Cause.LINE, line.places());
    }
    int knee = withinBounds(found.limit());
    double allowed = Math.max(pushback.cap(), isMinFirm ? min : 0);
    int steady = (int) Math.min(knee, Math.min(Math.max(min, cpu.ceiling()), allowed));
    if (perSecond() * runs.mean() / 1e9 < steady) {
      return found.because(Decision.Cause.QUOTA, steady);
    } else if (steady == pushback.cap()) {
      return found.because(
          pushback.isCappedByThrottling() ? Decision.Cause.REFUSED : Decision.Cause.FAILED, steady);
    } else if (steady > Math.min(pushback.cap(), cpu.ceiling())
        || (min > found.limit() && min < max)) {
      return found.because(Decision.Cause.MINIMUM, steady);
    } else if (steady < knee) {
      return found.because(Decision.Cause.PROCESSORS, steady);
    } else if (stall.lasts()) {
      return found.because(Decision.Cause.STALLED, running);
    }
    return knee == max ? found.because(Decision.Cause.MAXIMUM, max) : found;
  }

  private int withinBounds(int level) {
    return Math.max(min, Math.min(max, level));
  }
}
