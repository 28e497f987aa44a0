package dev.tidepool.sizing;

import java.util.Arrays;
import java.util.EnumSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Learns how many tasks should run at once. Not thread-safe: the pool's lock owns it.
 *
 * <p>More threads help until something saturates, and then they harm. While no such knee is known,
 * the {@link Ramp} lets demand in as fast as is safe. Once run times rise with concurrency, the
 * {@link Prober} keeps the limit at the knee by trying its neighbours. The {@link CpuCeiling} caps
 * either. The rules here see that none of them starves work.
 */
public final class Sizer {
  private static final long MS = 1_000_000;
  private static final long SLOWEST_TICK = 20 * MS;
  private static final long LEAST_HUNG = 200 * MS;
  private static final long MERELY_SLOW = 1_000 * MS;
  private static final long LEAST_LULL = 1_000 * MS;
  private static final long LEAST_STALL = 2_500 * MS;
  private static final double FADE = 1 - 1.0 / 128;

  private final Set<Rule> rules;
  private final int cores;
  private final Survey survey;
  private final CpuCeiling cpu;
  private final Limit learnt = new Limit();
  private Ramp ramp;
  private @Nullable Prober prober;

  private int limit;
  private int hung;
  private int stallFloor;

  private double fadingRuns;
  private double fadingSquares;
  private long latestFinishedStart = -1;
  private long movedAt;
  private long heldAt;
  private long tickedAt;
  private long stirredAt;
  private int runningAtTick;
  private int demandAtTick;
  private boolean heldAtTick;

  public Sizer(int cores, int minWorkers, int maxWorkers) {
    this(cores, minWorkers, maxWorkers, EnumSet.allOf(Rule.class));
  }

  Sizer(int cores, int minWorkers, int maxWorkers, Set<Rule> rules) {
    this.rules = rules;
    this.cores = cores;
    survey = new Survey(rules.contains(Rule.FAILURES));
    cpu = new CpuCeiling(cores);
    ramp = new Ramp(learnt, survey, rules, 0);
    setBounds(minWorkers, maxWorkers);
  }

  public int limit() {
    return limit;
  }

  /**
   * How many threads to have ready for a rise that is likely, since starting them takes time too.
   */
  public int standby() {
    return prober == null && cpu.ceiling() > limit && heldAtTick
        ? Math.min(demandAtTick, ramp.nextLevel())
        : 0;
  }

  public void setBounds(int minWorkers, int maxWorkers) {
    learnt.setBounds(Math.max(1, minWorkers), maxWorkers);
    if (prober == null) {
      learnt.set(Math.max(learnt.get(), Ramp.FIRST_WAVE), "no knee is known");
    }
    limit = combined();
  }

  /**
   * Notes a start, at a concurrency that includes this task.
   *
   * @return the level to pass to {@link #finished}
   */
  public int started(int concurrency, long now) {
    if (concurrency == 1) {
      movedAt = now;
    }
    int level = Math.max(1, concurrency - hung);
    if (prober == null) {
      survey.started(level, now);
    }
    return level;
  }

  public void finished(int level, long startedAt, long now, boolean succeeded) {
    long run = Math.max(1, now - startedAt);
    movedAt = now;
    survey.finished(level, startedAt, run, succeeded);
    if (hung > 0 && run > MERELY_SLOW && isHung(startedAt, now)) {
      return;
    }
    latestFinishedStart = Math.max(latestFinishedStart, startedAt);
    fadingRuns = fadingRuns * FADE + run;
    fadingSquares = fadingSquares * FADE + (double) run * run;
    if (prober != null) {
      prober.finished(level, startedAt, run, succeeded || !rules.contains(Rule.FAILURES));
    }
  }

  /**
   * When {@link #tick} is next of use: soon after anything changed, never while there is no load.
   */
  public long nextTickAt(int running, int waiting) {
    boolean held = waiting > 0 && running >= limit;
    boolean flows =
        prober == null
            && demandAtTick <= limit
            && running + waiting > Math.min(limit, demandAtTick + Ramp.FLOW_STEP);
    // A tick looks at every running task, so the more there are, the less often it pays.
    long soonest = tickedAt + Math.max(MS, running * MS / 200);
    if (flows
        || running > Math.max(cores, 2 * runningAtTick)
        || (held && !heldAtTick)
        || cpu.isSuspicious()) {
      return soonest;
    } else if (!held && running <= cores) {
      return Long.MAX_VALUE;
    }
    return soonest
        + Math.min(
            SLOWEST_TICK,
            Math.max(Math.min(3 * MS, running * MS / 16), (tickedAt - stirredAt) / 8));
  }

  /** Moves the limit. Returns why, or null if it stays. */
  public @Nullable String tick(Observation seen) {
    long now = seen.now();
    Load load = withoutHung(seen);
    int hungBefore = hung;
    int cappedBefore = Math.min(learnt.get(), cpu.ceiling());
    int ceilingBefore = cpu.ceiling();
    hung = seen.startedAt().length - load.running();

    if (rules.contains(Rule.CPU)) {
      cpu.tick(load, seen.computing(), learnt.get(), typicalRun());
    }
    learn(load);
    String reason = breakStall(load, seen);

    int before = limit;
    limit = combined();
    if (limit != before || cpu.isSuspicious() || load.running() > 2 * runningAtTick) {
      stirredAt = now;
    }
    tickedAt = now;
    runningAtTick = seen.startedAt().length;
    demandAtTick = runningAtTick + seen.waiting();
    heldAtTick = seen.waiting() > 0 && seen.startedAt().length >= limit;
    if (limit == before) {
      return null;
    } else if (reason != null) {
      return reason;
    } else if (Math.min(learnt.get(), cpu.ceiling()) != cappedBefore) {
      boolean cpuBinds = cpu.ceiling() < learnt.get() || ceilingBefore == cappedBefore;
      return cpuBinds && cpu.ceiling() != ceilingBefore ? cpu.reason() : learnt.reason();
    }
    return hung == hungBefore
        ? "tasks finish again"
        : hung + " tasks look hung and do not count against the limit";
  }

  /** Under a tenth are just the tail of ordinary run times. */
  private Load withoutHung(Observation seen) {
    long[] ages = new long[seen.startedAt().length];
    int live = 0;
    int end = ages.length;
    for (long startedAt : seen.startedAt()) {
      ages[isHung(startedAt, seen.now()) ? --end : live++] = seen.now() - startedAt;
    }
    return new Load(
        seen.now(), 10 * live > 9 * ages.length ? ages : Arrays.copyOf(ages, live), seen.waiting());
  }

  private void learn(Load load) {
    if (load.heldBy(learnt.get())) {
      heldAt = load.now;
    }
    long lull =
        rules.contains(Rule.LULL) ? Math.max(LEAST_LULL, 10 * typicalRun()) : Long.MAX_VALUE;
    if (prober == null) {
      if (ramp.tick(load, lull) && rules.contains(Rule.PROBE)) {
        prober = new Prober(learnt, rules, load.now);
        heldAt = load.now;
      }
    } else if (load.now - heldAt > lull) {
      // LULL: the next load may be other work, which must not wait for probes to climb.
      reopen(heldAt);
      ramp.tick(load, lull);
    } else if (prober.tick(load)) {
      learnt.set(Math.max(learnt.get(), Ramp.FIRST_WAVE), learnt.reason());
      reopen(load.now);
    }
  }

  /**
   * STALL: tasks may be waiting for others that are still queued, so double the limit. Slow tasks
   * look the same and are harmed by that, hence the patience, which is far longer unless they wait
   * on a latch, lock or future.
   */
  private @Nullable String breakStall(Load load, Observation seen) {
    int running = seen.startedAt().length;
    if (movedAt > tickedAt || running == 0) {
      stallFloor = 0;
    }
    boolean waitInJvm = 2 * seen.parked() > running;
    long patience =
        Math.max(LEAST_STALL, 10 * typicalRun())
            * (waitInJvm ? 1 : 12 * Math.max(1, seen.computing() / cores));
    long still = Math.min(load.now - movedAt, load.running() == 0 ? Long.MAX_VALUE : load.age(0));
    if (!rules.contains(Rule.STALL) || load.waiting == 0 || running < limit || still < patience) {
      return null;
    }
    String reason =
        "no task has finished for " + still / MS + " ms; they may be waiting for queued ones";
    movedAt = load.now;
    stallFloor = 2 * running;
    if (seen.computing() < cores) {
      learnt.set(Math.max(learnt.get(), stallFloor - hung), reason);
      reopen(load.now);
    }
    return reason;
  }

  private void reopen(long now) {
    prober = null;
    survey.clear();
    ramp = new Ramp(learnt, survey, rules, now);
  }

  /**
   * HUNG: a task that is far older than usual, and that later ones have overtaken, says nothing
   * about the downstream and must not take their place. If none overtakes it, all are slow.
   */
  private boolean isHung(long startedAt, long now) {
    return startedAt < latestFinishedStart
        && now - startedAt > Math.max(LEAST_HUNG, 20 * typicalRun())
        && rules.contains(Rule.HUNG);
  }

  /** Weighted by time, so that the few slow tasks of a mix count for the workers they hold. */
  private long typicalRun() {
    return fadingRuns == 0 ? 0 : (long) (fadingSquares / fadingRuns);
  }

  private int combined() {
    return learnt.clamp(Math.max(stallFloor, Math.min(learnt.get(), cpu.ceiling()) + hung));
  }
}
