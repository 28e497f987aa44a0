package dev.tidepool.sizing;

import java.util.Arrays;

/**
 * What is believed of a downstream's knee: the concurrency above which its calls slow each other.
 *
 * <p>A guess is a knee and a {@link Curve}. Each guess has a probability, and its own idea of the
 * run time without load, so it predicts every sample. Bayes' rule then favours those that predicted
 * well. A slower sample may be noise, longer calls or a knee that has moved, and all three stay
 * possible until a sample at another concurrency tells them apart.
 */
final class KneeEstimate {
  /** The knee of a downstream that has none. */
  static final double NONE = 1e9;

  // The knees are 10% apart, from 1 to about 500. The last stands for none.
  private static final double STEP = Math.log(1.1);
  private static final int KNEES = 67;
  private static final Curve[] CURVES = Curve.values();
  private static final int GUESSES = KNEES * CURVES.length;
  private static final double NO_KNEE = 0.28;
  private static final float[] PRIOR = prior();

  // The chances, at each sample, that calls have changed their length, that the knee has moved a
  // few steps, and that it was somewhere else all along.
  private static final double CALLS_CHANGE = 0.01;
  private static final double KNEE_MOVES = 0.035;
  private static final double MISTAKEN = 0.0015;

  /** How much less likely a move is for each further step. */
  private static final double FURTHER = 0.78;

  /** Knees below this tend to move up, and others down, so nodes drift toward equal shares. */
  private static final double FAIR_KNEE = Math.log(6);

  // Variances: of the run time's drift between samples, and of what no curve explains.
  private static final double DRIFT = Math.pow(0.008, 2);
  private static final double MISFIT = Math.pow(0.03, 2);

  private final float[] belief = PRIOR.clone();
  private final Baseline[] baselines = new Baseline[2];

  /** Each guess's run time without load, as a Kalman filter has it. */
  private static final class Baseline {
    final float[] mean = new float[GUESSES];
    final float[] variance = new float[GUESSES];
    Sample last;

    Baseline(Sample first) {
      last = first;
      Arrays.fill(variance, (float) (first.noise() + MISFIT));
      for (int guess = 0; guess < GUESSES; guess++) {
        mean[guess] = (float) (first.runTime() - slowdown(guess, first));
      }
    }
  }

  private static float[] prior() {
    double total = Arrays.stream(CURVES).mapToDouble(curve -> curve.prior).sum();
    float[] prior = new float[GUESSES];
    for (int guess = 0; guess < GUESSES; guess++) {
      double ofKnee = hasKnee(guess) ? (1 - NO_KNEE) / (KNEES - 1) : NO_KNEE;
      prior[guess] = (float) (ofKnee * CURVES[guess / KNEES].prior / total);
    }
    return prior;
  }

  private static boolean hasKnee(int guess) {
    return guess % KNEES < KNEES - 1;
  }

  private static double slowdown(int guess, Sample sample) {
    Curve curve = CURVES[guess / KNEES];
    boolean queues = curve == Curve.QUEUE || curve == Curve.MIXED_QUEUE;
    double excess = (queues ? sample.level() : sample.crowd()) - guess % KNEES * STEP;
    // If no kind of call can hide among the others, a cache does not explain a small slowdown.
    double strength =
        sample.isOfKnownKinds() && curve == Curve.CACHED
            ? 1
            : sample.ofLongCalls() ? curve.inLong : curve.inUsual;
    return hasKnee(guess) ? curve.slowdown(excess) * strength : 0;
  }

  void add(Sample sample) {
    int kind = sample.ofLongCalls() ? 1 : 0;
    Baseline base = baselines[kind];
    if (base == null) {
      baselines[kind] = new Baseline(sample);
      return;
    }
    Mixture[] moved = movesTo(base);
    Mixture lastRun = new Mixture();
    for (int guess = 0; guess < GUESSES; guess++) {
      lastRun.add(
          belief[guess], base.mean[guess] + slowdown(guess, base.last), base.variance[guess]);
    }
    double noise = sample.noise() + MISFIT;
    double total = 0;
    double fit = 0;
    for (int guess = 0; guess < GUESSES; guess++) {
      double seen = sample.runTime() - slowdown(guess, sample);
      double stays = belief[guess] * (hasKnee(guess) ? 1 - KNEE_MOVES : 1);
      double mistaken = PRIOR[guess] * MISTAKEN;
      Mixture after = new Mixture();
      after.addUpdated(stays, base.mean[guess], base.variance[guess] + DRIFT, seen, noise);
      after.addUpdated(
          moved[guess].weight, moved[guess].mean(), moved[guess].variance(), seen, noise);
      after.addUpdated(
          mistaken, lastRun.mean() - slowdown(guess, base.last), lastRun.variance(), seen, noise);
      double change = seen - base.mean[guess];
      after.add(stays * CALLS_CHANGE / (Math.PI * (1 + change * change)), seen, noise);
      base.mean[guess] = (float) after.mean();
      base.variance[guess] = (float) after.variance();

      // Long calls raise the concurrency by themselves, which looks like a knee. So without an
      // experiment, a guess fits at least as well as any with a lower knee.
      double before = stays + moved[guess].weight + mistaken;
      boolean isAlone = sample.isExperiment() || guess % KNEES == 0;
      fit = Math.max(after.weight / before, isAlone ? 0 : fit);
      moved[guess].weight = before * fit;
      total += moved[guess].weight;
    }
    for (int guess = 0; guess < GUESSES; guess++) {
      belief[guess] = (float) (moved[guess].weight / total);
    }
    base.last = sample;
  }

  /** For each guess, the chance that the knee has just moved to it, and the run time it brings. */
  private Mixture[] movesTo(Baseline base) {
    Mixture[] moved = new Mixture[GUESSES];
    Arrays.setAll(moved, guess -> new Mixture());
    for (int first = 0; first < GUESSES; first += KNEES) {
      for (int direction = -1; direction <= 1; direction += 2) {
        Mixture moving = new Mixture();
        for (int i = 0; i < KNEES - 1; i++) {
          int step = direction > 0 ? i : KNEES - 2 - i;
          int guess = first + step;
          moved[guess].add(moving.weight, moving.mean(), moving.variance());
          double upward = 1 / (1 + Math.exp(2 * (step * STEP - FAIR_KNEE)));
          double chance = KNEE_MOVES * (1 - FURTHER) * (direction > 0 ? upward : 1 - upward);
          moving.scale(FURTHER);
          moving.add(belief[guess] * chance, base.mean[guess], base.variance[guess]);
        }
      }
    }
    return moved;
  }

  /** The knee is at or below this with the given probability. */
  double quantile(double probability) {
    double below = 0;
    for (int step = 0; step < KNEES - 1; step++) {
      double here = 0;
      for (int curve = 0; curve < CURVES.length; curve++) {
        here += belief[curve * KNEES + step];
      }
      if (below + here >= probability) {
        return Math.exp((step - 0.5 + (probability - below) / here) * STEP);
      }
      below += here;
    }
    return NONE;
  }
}
