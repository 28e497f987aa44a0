package dev.tidepool.sizing;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The limit and pace of one type. Not thread-safe: the scheduler's lock owns it.
 *
 * <p>The limit is the lowest of three: the knee that the {@link Learner} has found, the {@link
 * CpuCeiling}, and what {@link Pushback} allows. Tasks that do not finish get places on top of it.
 */
public final class Limiter {
  private static final long MS = 1_000_000;
  private static final long SLOWEST_LOOK = 20 * MS;
  private static final long LEAST_OVERDUE = 130 * MS;
  private static final int OVERDUE_RUNS = 13;
  private static final long LEAST_STALL = 500 * MS;

  /** Sooner, a task that seems to hang may be of a slow kind of which none has finished yet. */
  private static final long ACQUAINTANCE = 1_000 * MS;

  // Tasks this quick call no downstream. After so many in a row, sampling them only costs time.
  private static final long INSTANT = 20_000;
  private static final int INSTANT_STREAK = 8;
  private static final int UNSAMPLED = 0;

  private final int cores;
  private final RunTimes runs = new RunTimes();
  private final CpuCeiling cpu = new CpuCeiling();
  private final Pushback pushback = new Pushback(runs);

  /** Null under demand sizing. */
  private final @Nullable Learner learner;

  private int min;
  private int max;
  private int limit;

  /** Running tasks that later ones have long overtaken. They say nothing about the downstream. */
  private int overdue;

  /** Places that were added since the last task finished. */
  private int stallPlaces;

  private long latestFinishedStart = -1;
  private long firstStartAt = Long.MAX_VALUE;
  private int runningNow;
  private int instantRuns;
  private long movedAt;
  private long finishedAt = -1;
  private long busySince;

  private long lookedAt;
  private long stirredAt;
  private int runningAtLook;
  private int demandAtLook;
  private boolean heldAtLook;

  public Limiter(int cores, boolean adaptive, int min, int max) {
    this.cores = cores;
    learner = adaptive ? new Learner(runs, min) : null;
    setBounds(min, max);
  }

  public void setBounds(int min, int max) {
    this.min = Math.max(1, Math.min(min, max));
    this.max = max;
    combine();
  }

  /** How many tasks may run just now. */
  public int limit() {
    return limit;
  }

  /** How many may start a second; infinite unless the downstream has throttled. */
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

  /**
   * Whether the limit is about to rise if tasks wait, so that today's says little about the wait.
   */
  public boolean isRising() {
    return learner != null
        && learner.phase() instanceof Ramp ramp
        && ramp.cause() == Decision.Cause.NO_KNEE
        && ramp.limit() + overdue <= limit;
  }

  /** Whether tasks run, and none has finished for a while. */
  public boolean isStalled(long now) {
    return now - Math.max(finishedAt, busySince) > LEAST_STALL / 2 + 4 * runs.mean();
  }

  /**
   * How many threads to have ready for a rise that is likely, since starting them takes time too.
   */
  public int standby() {
    return learner != null && heldAtLook && isRising() && learner.phase() instanceof Ramp ramp
        ? Math.min(demandAtLook, ramp.nextLimit(max, true))
        : 0;
  }

  /** The length of slot that this type's trials need, as one bit; 0 if it makes none. */
  public long wantedSlotLength() {
    return learner != null && heldAtLook && learner.phase() instanceof Prober prober
        ? prober.trials.wantedSlotLength()
        : 0;
  }

  /**
   * Notes a start, given how many run with this one.
   *
   * @return the level to pass to {@link #finished}
   */
  public int started(int running, long now) {
    runningNow = running;
    if (running == 1) {
      movedAt = now;
      busySince = now;
      firstStartAt = Math.min(firstStartAt, now);
    }
    if (instantRuns == INSTANT_STREAK && running <= cores) {
      return UNSAMPLED;
    }
    int level = Math.max(1, running - overdue);
    if (learner != null) {
      learner.started(level, now);
    }
    return level;
  }

  /** The pause is what a throttled task was told to wait. */
  public void finished(int sampledLevel, long startedAt, long now, Outcome outcome, long pause) {
    movedAt = now;
    finishedAt = now;
    int runningWithIt = runningNow--;
    boolean isInstant = outcome == Outcome.SUCCEEDED && now - startedAt < INSTANT;
    if (isInstant && sampledLevel == UNSAMPLED && stallPlaces == 0) {
      latestFinishedStart = Math.max(latestFinishedStart, startedAt);
      return;
    }
    instantRuns = isInstant && !pushback.isActive() ? Math.min(INSTANT_STREAK, instantRuns + 1) : 0;
    int level = Math.max(1, sampledLevel);
    boolean wasOverdue = overdue > 0 && isOverdue(startedAt, now);
    overdue -= wasOverdue ? 1 : 0;
    if (outcome == Outcome.THROTTLED) {
      // Tasks that started just after it may have reached the downstream first.
      pushback.throttled(Math.max(level, runningWithIt - overdue), startedAt, now, pause);
    } else if (outcome != Outcome.FAILED || now - startedAt > runs.mean()) {
      // Failing fast says nothing about how long the work takes.
      latestFinishedStart = Math.max(latestFinishedStart, startedAt);
      // One that hung must not pass for the usual, but many such must soon do so.
      runs.add(wasOverdue ? (long) (OVERDUE_RUNS * runs.typical()) : now - startedAt);
    }
    if (outcome == Outcome.SUCCEEDED) {
      pushback.succeeded(level, startedAt, now);
    }
    if (learner != null) {
      learner.finished(level, startedAt, Math.max(now, startedAt + 1), outcome);
    }
    stallPlaces = 0;
    combine();
  }

  /** When {@link #look} is next of use: soon after anything changed, never while little runs. */
  public long nextLookAt(int running, int waiting) {
    boolean held = waiting > 0 && running >= limit;
    boolean outgrown = running + waiting > limit && demandAtLook <= limit;
    if (learner == null || (!held && running <= cores && !cpu.isSuspicious())) {
      return Long.MAX_VALUE;
    }
    // A look visits every running task, so the more there are, the less often it pays.
    long soonest = lookedAt + Math.max(MS, running * MS / 200);
    if (running > 2 * runningAtLook || outgrown || (held && !heldAtLook) || cpu.isSuspicious()) {
      return soonest;
    }
    long usual = soonest + Math.min(SLOWEST_LOOK, (lookedAt - stirredAt) / 8);
    if (learner.phase() instanceof Prober prober) {
      return Math.max(soonest, Math.min(lookedAt + SLOWEST_LOOK, prober.trials.slotEndsAt()));
    }
    return usual;
  }

  /** Moves the limit. */
  public void look(Observation seen) {
    if (learner == null) {
      return;
    }
    int before = limit;
    int running = seen.startedAt().length;
    long[] ages = agesOfTimely(seen);
    overdue = running - ages.length;
    cpu.look(seen, learner.phase().limit() + overdue, runs.typical());
    learner.look(
        new Load(
            seen.now(),
            seen.wallClock(),
            seen.slotLengths(),
            ages.length,
            seen.waiting(),
            ages.length == 0 ? 0 : ages[ages.length / 2],
            min,
            Math.max(min, seen.outOfWorkers() ? ages.length : max - overdue)));
    breakStall(seen);
    combine();
    boolean held = seen.waiting() > 0 && running >= limit;
    if (limit != before || held != heldAtLook || running > 2 * runningAtLook) {
      stirredAt = seen.now();
    }
    lookedAt = seen.now();
    runningAtLook = running;
    demandAtLook = running + seen.waiting();
    heldAtLook = held;
  }

  /** Youngest first. If under a tenth are overdue, they are only the tail of ordinary run times. */
  private long[] agesOfTimely(Observation seen) {
    long[] ages = new long[seen.startedAt().length];
    int timely = 0;
    for (int i = 0; i < ages.length; i++) {
      ages[i] = seen.now() - seen.startedAt()[i];
      timely += isOverdue(seen.startedAt()[i], seen.now()) ? 0 : 1;
    }
    Arrays.sort(ages);
    return 10 * timely > 9 * ages.length ? ages : Arrays.copyOf(ages, timely);
  }

  /** If no later task has overtaken it, all are slow, and more of them would not help. */
  private boolean isOverdue(long startedAt, long now) {
    double usual = Math.max(LEAST_OVERDUE, OVERDUE_RUNS * runs.typical());
    return now - startedAt > usual
        && latestFinishedStart - startedAt > usual / 2
        && now - firstStartAt > ACQUAINTANCE;
  }

  /**
   * When nothing finishes, the running tasks may hang while the downstream is well, and one more
   * will show that by overtaking them. If all wait on a latch, lock or future, they may be waiting
   * for tasks that are still queued, so their number is doubled.
   */
  private void breakStall(Observation seen) {
    int running = seen.startedAt().length;
    boolean allParked = 10 * seen.parked() >= 9 * running;
    double patience =
        allParked || runs.mean() == 0
            ? Math.max(LEAST_STALL, 4 * runs.typical()) * (allParked ? 1 : 2)
            : Math.max(LEAST_STALL / 2, 8 * runs.typical()) * (1 + stallPlaces);
    if (seen.waiting() > 0
        && running >= limit
        && running < max
        && seen.now() - movedAt >= patience) {
      movedAt = seen.now();
      stallPlaces = Math.min(max, stallPlaces + running - limit + (allParked ? running : 1));
    }
  }

  private void combine() {
    int learnt =
        learner == null
            ? max
            : Math.min(learner.phase().limit() + overdue + stallPlaces, cpu.ceiling());
    limit = Math.min(Math.min(max, pushback.cap() + overdue), Math.max(min, learnt));
  }

  public Decision decision() {
    int knee = learner == null ? max : Math.max(min, Math.min(max, learner.phase().steadyLimit()));
    int steady = Math.min(knee, Math.min(Math.max(min, cpu.ceiling()), pushback.cap()));
    Decision.Cause cause;
    if (perSecond() * runs.mean() / 1e9 < steady) {
      cause = Decision.Cause.QUOTA;
    } else if (steady == pushback.cap()) {
      cause = Decision.Cause.REFUSED;
    } else if (steady < knee) {
      cause = Decision.Cause.PROCESSORS;
    } else if (stallPlaces > 0) {
      return new Decision(Decision.Cause.STALLED, limit, perSecond());
    } else {
      cause = learner == null || knee == max ? Decision.Cause.MAXIMUM : learner.phase().cause();
    }
    return new Decision(cause, steady, perSecond());
  }
}
