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
  private static final double BUDGET = 0.025;

  /** Shorter windows and delays than these are the scheduler's and the collector's doing. */
  private static final long LEAST_WINDOW = 20_000_000;

  private static final long LEAST_JUMP = 50_000_000;

  private enum Phase {
    HOME,
    TRIAL,
    RETREAT
  }

  private final Limit limit;
  private final Set<Rule> rules;
  private Phase phase = Phase.HOME;
  private int home;
  private int direction = 1;
  private double step = NOISY_STEP;
  private Window base = new Window();
  private Window window = new Window();
  private double usualRun = Double.POSITIVE_INFINITY;
  private long changedAt;
  private long restUntil;

  /** When the window opened, or -1 while tasks from before the last change still run. */
  private long openedAt = -1;

  Prober(Limit limit, Set<Rule> rules, long now) {
    this.limit = limit;
    this.rules = rules;
    home = limit.get();
    changedAt = now;
  }

  void finished(int level, long startedAt, long run, boolean succeeded) {
    if (startedAt >= changedAt && openedAt >= 0) {
      window.add(level, run, succeeded);
    } else if (startedAt < changedAt && phase == Phase.RETREAT) {
      base.add(level, run, succeeded);
    }
  }

  void tick(Load load) {
    if (phase == Phase.HOME) {
      home = limit.get();
    }
    if (rules.contains(Rule.JUMP)) {
      retreatOnJump(load);
    }
    if (openedAt < 0) {
      // Until then the finishing tasks are the quick ones, which would flatter any change.
      if (load.age(0.9) <= load.now - changedAt && load.running() <= limit.get()) {
        openedAt = load.now;
      }
    } else if (isFullRound(load)) {
      if (phase == Phase.HOME) {
        tryNeighbour(load);
      } else {
        judge(load);
      }
    }
  }

  /**
   * JUMP: when nearly all running tasks are far overdue, cut the limit before they finish and are
   * replaced. If fewer run no faster, the downstream is slower for everyone and the search turns
   * up.
   */
  private void retreatOnJump(Load load) {
    long age = load.age(0.25);
    if (age < LEAST_JUMP || age < 4 * usualRun || (phase == Phase.RETREAT && openedAt >= 0)) {
      return;
    }
    if (phase == Phase.TRIAL && direction > 0 && step > NOISY_STEP) {
      lose(load, "tasks ran far slower at " + limit.get() + " than at " + home);
      usualRun = Double.POSITIVE_INFINITY;
      return;
    }
    if (phase != Phase.RETREAT) {
      home = limit.get();
      base = new Window();
      enter(Phase.RETREAT, load);
    }
    int fewer = (int) Math.ceil(home / Math.sqrt(age / usualRun));
    limit.set(Math.min(limit.get(), fewer), "tasks suddenly run far slower; trying fewer");
  }

  private boolean isFullRound(Load load) {
    return window.count() >= Math.max(8, limit.get())
        && load.now - openedAt >= Math.max(LEAST_WINDOW, 2 * load.age(0.5));
  }

  private void tryNeighbour(Load load) {
    usualRun = window.typicalRun();
    step = Math.max(step, leastStep(window));
    if (neighbour(load) == home) {
      direction = -direction;
    }
    int next = neighbour(load);
    double allowed = PRECISION * Math.log((double) next / home);
    if (load.heldBy(home) && load.now >= restUntil && window.variance() < allowed * allowed / 2) {
      base = window;
      limit.set(next, "trying " + (direction > 0 ? "more" : "fewer") + " than " + home);
      enter(Phase.TRIAL, load);
    }
  }

  private void judge(Load load) {
    int tried = limit.get();
    double intended = Math.log((double) tried / home);
    double moved = base.count() == 0 ? 0 : Math.log(window.level() / base.level());
    if (tried == home || moved / intended < 1.0 / 3) {
      usualRun = Double.POSITIVE_INFINITY;
      lose(load, home + " → " + tried + " made no difference");
      return;
    }
    double gain = window.score() - base.score();
    double margin = gain / moved - WORTHWHILE;
    double error = Math.sqrt(base.variance() + window.variance()) / Math.abs(moved);
    if (Math.abs(margin) < 3 * error && error > PRECISION && window.count() < 2 * base.count()) {
      return;
    }
    direction = tried > home ? 1 : -1;
    String change = home + " → " + tried;
    if (direction * margin > error / 2) {
      win(load, change + (direction > 0 ? " gave more throughput" : " lost no throughput"));
      return;
    }
    // REST: at the knee every trial loses, so wait in proportion to what this one cost.
    if (rules.contains(Rule.REST) && phase == Phase.TRIAL && step <= leastStep(base) * 1.5) {
      restUntil =
          load.now + (long) ((load.now - changedAt) * Math.max(0, -Math.expm1(gain)) / BUDGET);
    }
    lose(load, change + (direction > 0 ? " gave no more throughput" : " lost throughput"));
  }

  private void win(Load load, String reason) {
    step = phase == Phase.RETREAT ? DOUBLING : Math.min(DOUBLING, 2 * step);
    home = limit.get();
    base = window;
    usualRun = base.typicalRun();
    int next = load.heldBy(home) ? neighbour(load) : home;
    limit.set(next, reason + "; trying " + next);
    enter(next == home ? Phase.HOME : Phase.TRIAL, load);
  }

  private void lose(Load load, String reason) {
    if (phase == Phase.RETREAT) {
      usualRun = Double.POSITIVE_INFINITY;
      direction = 1;
      step = DOUBLING;
    } else {
      direction = -direction;
      step /= 2;
    }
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
    changedAt = load.now;
    openedAt = -1;
    window = new Window();
  }
}
