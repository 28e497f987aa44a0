package dev.tidepool.sizing;

import java.util.Set;

/**
 * PROBE: keeps the limit at a knee that may move. It measures the present level, tries a neighbour,
 * and compares them by elasticity: the relative gain in throughput over the relative gain in
 * concurrency. That is 1 where work scales, 0 on a plateau and negative in a collapse. A win
 * doubles the step; a loss halves it and turns round.
 */
final class Prober {
  /** Threads that add less than a tenth of their share are not worth having. */
  private static final double WORTHWHILE = 0.1;

  /** The standard error of the elasticity at which a trial ends, if it is not clear sooner. */
  private static final double PRECISION = 0.35;

  /** Steps are logarithms of the ratio between two levels. */
  private static final double LEAST_STEP = 0.06;

  private static final double NOISY_STEP = 0.25;
  private static final double DOUBLING = Math.log(2);

  /** The share of throughput that lost trials may cost once the knee is found. */
  private static final double BUDGET = 0.04;

  /** Shorter windows and delays than these are the scheduler's and the collector's doing. */
  private static final long LEAST_WINDOW = 20_000_000;

  private static final long LEAST_JUMP = 50_000_000;

  /** Past this many typical runs, take a step big enough to judge rather than wait longer. */
  private static final int PATIENT_RUNS = 8;

  private enum Phase {
    HOME,
    TRIAL,
    RETREAT
  }

  private final Limit limit;
  private final Set<Rule> rules;
  private Phase phase = Phase.HOME;
  private int home;
  private int direction = -1;
  private double step;
  private Window base = new Window();
  private Window window = new Window();

  /** The latest tasks at home, which show a change that a long window would average away. */
  private Window round = new Window();

  private boolean baseIsCurrent;
  private double usualMean;
  private double usualTypical;
  private boolean hasTried;
  private boolean kneeIsGone;

  /** Whether concurrency is still on its way up to a much higher limit. */
  private boolean rising;

  private long changedAt;
  private long restUntil;

  /** When the window opened, or -1 while tasks from before the last change still run. */
  private long openedAt = -1;

  Prober(Limit limit, Set<Rule> rules, long now) {
    this.limit = limit;
    this.rules = rules;
    home = limit.get();
    changedAt = now;
    step = home == limit.max() ? LEAST_STEP : NOISY_STEP;
  }

  void finished(int level, long startedAt, long run, boolean succeeded) {
    window.tally.finished();
    if (openedAt >= 0
        && (startedAt >= changedAt || (phase != Phase.RETREAT && level < 1.5 * limit.get()))) {
      window.add(level, run, succeeded);
      round.add(level, run, succeeded);
    } else if (startedAt < changedAt && phase == Phase.RETREAT && openedAt < 0) {
      base.add(level, run, succeeded);
    }
  }

  /** Returns true when what was learnt no longer holds. */
  boolean tick(Load load) {
    if (phase == Phase.HOME) {
      home = limit.get();
    }
    if (rules.contains(Rule.JUMP)) {
      retreatOnJump(load);
    }
    if (openedAt < 0 && !open(load)) {
      return kneeIsGone;
    }
    window.tally.tick(load.now, rules.contains(Rule.COUNT) && load.heldBy(limit.get()));
    if (phase != Phase.HOME) {
      if (isFullRound(window, load) && phase == Phase.TRIAL) {
        judge(load);
      } else if (isFullRound(window, load)) {
        judgeRetreat(load);
      }
    } else if (isFullRound(round, load)) {
      noticeChange(load);
      if (phase == Phase.HOME) {
        tryNeighbour(load);
      }
    }
    return kneeIsGone;
  }

  /** Until the window opens, the finishing tasks are the quick ones, which flatter any change. */
  private boolean open(Load load) {
    if (rising) {
      rising = load.running() < Math.min(limit.get(), load.demand());
      changedAt = load.now;
    } else if (load.turnedOverSince(changedAt) && load.running() <= limit.get()) {
      openedAt = load.now;
    }
    return openedAt >= 0;
  }

  /**
   * JUMP: when run times jump, the downstream is overloaded or slower for everyone, and only trying
   * far fewer tells which. Overdue tasks show it early, before they finish and are replaced.
   */
  private void retreatOnJump(Load load) {
    if (phase == Phase.RETREAT) {
      // The jump may still turn out larger. Tasks caught running are the longer ones, by their
      // noise.
      double finished = base.count() < 8 ? 0 : base.meanRun() / (1 + base.noise());
      if (openedAt < 0) {
        retreat(Math.max((double) load.age(0.25), finished) / usualMean);
      }
      return;
    }
    long age = load.age(0.25);
    // Among a handful of tasks, all being slow is chance; noticeChange sees their jump.
    if (!baseIsCurrent || load.running() < 8 || age < LEAST_JUMP || age < 4 * usualTypical) {
      return;
    }
    if (phase == Phase.TRIAL && direction > 0 && step > NOISY_STEP) {
      baseIsCurrent = false;
      lose(load, "tasks ran far slower at " + limit.get() + " than at " + home);
      return;
    }
    base = new Window();
    enter(Phase.RETREAT, load);
    retreat(age / usualMean);
  }

  private void noticeChange(Load load) {
    double change = baseIsCurrent ? Math.log(round.meanRun() / usualMean) : 0;
    double variance = Math.max(base.noise(), round.noise()) / round.count() + base.variance();
    boolean clear = Math.abs(change) > Math.max(DOUBLING, 4 * Math.sqrt(variance));
    Window latest = round;
    round = new Window();
    if (!clear || !rules.contains(Rule.JUMP)) {
      return;
    }
    restUntil = 0;
    if (change > 0) {
      base = latest;
      enter(Phase.RETREAT, load);
      retreat(Math.exp(change));
    } else {
      window = latest;
      direction = 1;
      step = DOUBLING;
    }
  }

  /** In a collapse, run time grows about as concurrency to the power of 1.5. */
  private void retreat(double slowdown) {
    long halvings = Math.max(1, Math.round(Math.log(Math.max(1, slowdown)) / 1.5 / DOUBLING));
    limit.set(
        Math.min(limit.get(), home >> Math.min(halvings, 4)),
        "tasks suddenly run far slower; trying fewer");
  }

  private boolean isFullRound(Window measured, Load load) {
    return measured.count() >= Math.max(8, limit.get())
        && load.now - openedAt >= LEAST_WINDOW
        && load.turnedOverSince(openedAt);
  }

  private void settleOn(Window measured) {
    base = measured;
    baseIsCurrent = true;
    usualMean = measured.meanRun();
    usualTypical = measured.typicalRun();
  }

  private void tryNeighbour(Load load) {
    if (!hasTried && home < limit.max()) {
      // Noise hides from a ramp how far it overshot, and small steps would take long to find out.
      step = Math.max(step, Math.min(DOUBLING, Math.sqrt(window.noise()) * 0.7));
    }
    settleOn(window);
    step = Math.max(step, leastStep(window));
    if (load.now - openedAt > PATIENT_RUNS * window.typicalRun() && load.now >= restUntil) {
      step = Math.max(step, Math.min(DOUBLING, 1.1 * Math.sqrt(2 * window.variance()) / PRECISION));
    }
    if (neighbour(load) == home) {
      direction = -direction;
    }
    int next = neighbour(load);
    double allowed = PRECISION * Math.log((double) next / home);
    if (load.heldBy(home) && load.now >= restUntil && window.variance() < allowed * allowed / 2) {
      hasTried = true;
      limit.set(next, "trying " + (direction > 0 ? "more" : "fewer") + " than " + home);
      enter(Phase.TRIAL, load);
    }
  }

  /**
   * Where few workers finish few tasks, a retreat is judged on little; a wrong verdict is soon
   * undone.
   */
  private void judgeRetreat(Load load) {
    double left = Math.log(window.meanRun() / usualMean);
    double jumped = base.count() == 0 ? 0 : Math.log(base.meanRun() / usualMean);
    if (left > jumped / 2 && left > DOUBLING / 2 && (jumped == 0 || window.gainOver(base) < 0)) {
      kneeIsGone = true;
      limit.set(3 * limit.get(), "fewer ran no faster, so the downstream is slower for everyone");
      return;
    }
    boolean recovered = left < DOUBLING / 2;
    direction = recovered ? 1 : -1;
    step = recovered ? 2 * NOISY_STEP : DOUBLING;
    win(load, home + " → " + limit.get() + " made tasks faster again");
  }

  private void judge(Load load) {
    int tried = limit.get();
    double intended = Math.log((double) tried / home);
    double moved = base.count() == 0 ? 0 : Math.log(window.level() / base.level());
    if (tried == home || moved / intended < 1.0 / 3) {
      lose(load, home + " → " + tried + " made no difference");
      return;
    }
    double gain = window.gainOver(base);
    double margin = gain / moved - WORTHWHILE;
    double error = Math.sqrt(base.variance() + window.variance()) / Math.abs(moved);
    if (Math.abs(margin) < 3 * error && error > PRECISION && window.count() < 2 * base.count()) {
      return;
    }
    direction = tried > home ? 1 : -1;
    String change = home + " → " + tried;
    if (direction * margin > error / 2) {
      // Going up, a gain well short of proportion means that the knee is near or already passed.
      step *= direction > 0 && margin + error < 0.6 ? 0.5 : Math.abs(margin) > 1.5 * error ? 2 : 1;
      win(load, change + (direction > 0 ? " gave more throughput" : " lost no throughput"));
      return;
    }

    // REST: at the knee every trial loses, so wait in proportion to what this one cost.
    if (rules.contains(Rule.REST) && step <= leastStep(base) * 1.5) {
      restUntil =
          load.now + (long) ((load.now - changedAt) * Math.max(0, -Math.expm1(gain)) / BUDGET);
    }
    lose(load, change + (direction > 0 ? " gave no more throughput" : " lost throughput"));
  }

  private void win(Load load, String reason) {
    step = Math.min(DOUBLING, Math.max(step, leastStep(window)));
    home = limit.get();
    settleOn(window);
    int next = load.heldBy(home) ? neighbour(load) : home;
    limit.set(next, reason + "; trying " + next);
    enter(next == home ? Phase.HOME : Phase.TRIAL, load);
  }

  private void lose(Load load, String reason) {
    direction = -direction;
    step /= 2;
    limit.set(home, reason);
    enter(Phase.HOME, load);
  }

  private int neighbour(Load load) {
    int next = (int) Math.round(home * Math.exp(direction * step));
    return limit.clamp(
        direction > 0
            ? Math.max(home + 1, Math.min(next, load.demand()))
            : Math.min(home - 1, next));
  }

  /** A small step costs little, but under noise it takes too many tasks to judge. */
  private double leastStep(Window measured) {
    return Math.max(
        Math.max(LEAST_STEP, 1.0 / home), Math.min(NOISY_STEP, Math.sqrt(measured.noise()) / 5));
  }

  private void enter(Phase next, Load load) {
    phase = next;
    rising = limit.get() > 1.3 * load.running();
    changedAt = load.now;
    openedAt = -1;
    window = new Window();
    round = new Window();
  }
}
