package dev.tidepool.sizing.knee;

import java.util.Arrays;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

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

  /** It knows of no knee above this. */
  static final int HIGHEST = 512;

  // The knees are 10% apart, from 1 to about 500. The last stands for none.
  private static final double STEP = Math.log(1.1);
  private static final int KNEES = 67;
  private static final Curve[] CURVES = Curve.values();
  private static final int GUESSES = KNEES * CURVES.length;

  /** How likely a new downstream is to have no knee. Fitted. */
  private static final double NO_KNEE = 0.28;

  private static final float[] PRIOR = prior();

  // The chances, at each sample, that calls have changed their length, that the knee has moved a
  // few steps, and that it was somewhere else all along. Fitted.
  private static final double CALLS_CHANGE = 0.01;
  private static final double KNEE_MOVES = 0.035;
  private static final double MISTAKEN = 0.0015;

  /** A rush often begins because calls have become longer, so then that is likelier. Fitted. */
  private static final double CALLS_CHANGE_IN_RUSH = 0.03;

  /** How much less likely a move is for each further step. Fitted. */
  private static final double FURTHER = 0.78;

  /**
   * Knees below this tend to move up, and others down. Otherwise a node that has most of a shared
   * downstream would keep it, and one that has next to nothing would starve. Fitted.
   */
  private static final double FAIR_KNEE = Math.log(6);

  // Variances: of the run time's drift between samples, and of what no curve explains. Fitted.
  private static final double DRIFT = Math.pow(0.008, 2);
  private static final double MISFIT = Math.pow(0.03, 2);

  /** For each knee, the share of its moves that go up. */
  private static final double[] UPWARD =
      IntStream.range(0, KNEES)
          .mapToDouble(step -> 1 / (1 + Math.exp(2 * (step * STEP - FAIR_KNEE))))
          .toArray();

  /** Added to under the limiter's lock, so that they keep their order. */
  private final Queue<Sample> pending = new ConcurrentLinkedQueue<>();

  /** For each knee, the probability of it or a lower one. Replaced whole, and never changed. */
  private volatile float[] atOrBelow = accumulate(PRIOR);

  // Owned by this object's monitor.
  private final float[] belief = PRIOR.clone();
  private final @Nullable Baseline[] baselines = new Baseline[2];
  private final Mixture[] moved =
      Stream.generate(Mixture::new).limit(KNEES).toArray(Mixture[]::new);

  /** Each guess's run time without load, as a Kalman filter has it. */
  private static final class Baseline {
    final float[] mean = new float[GUESSES];
    final float[] variance = new float[GUESSES];

    /** What each guess made of the last sample. */
    final float[] lastSlowdown = new float[GUESSES];

    Baseline(Sample first) {
      Arrays.fill(variance, (float) (first.noise() + MISFIT));
      for (int guess = 0; guess < GUESSES; guess++) {
        lastSlowdown[guess] = (float) slowdown(CURVES[guess / KNEES], guess % KNEES, first);
        mean[guess] = (float) (first.runTime() - lastSlowdown[guess]);
      }
    }
  }

  private static float[] prior() {
    double total = Arrays.stream(CURVES).mapToDouble(curve -> curve.prior).sum();
    float[] prior = new float[GUESSES];
    for (int guess = 0; guess < GUESSES; guess++) {
      double ofKnee = hasKnee(guess % KNEES) ? (1 - NO_KNEE) / (KNEES - 1) : NO_KNEE;
      prior[guess] = (float) (ofKnee * CURVES[guess / KNEES].prior / total);
    }
    return prior;
  }

  private static boolean hasKnee(int step) {
    return step < KNEES - 1;
  }

  private static double slowdown(Curve curve, int step, Sample sample) {
    boolean queues = curve == Curve.QUEUE || curve == Curve.MIXED_QUEUE;
    double excess = (queues ? sample.level() : sample.crowd()) - step * STEP;
    double strength = sample.ofLongCalls() ? curve.inLong : curve.inUsual;
    return hasKnee(step) ? curve.slowdown(excess) * strength : 0;
  }

  /** The sample counts from the next {@link #update} on. */
  void offer(Sample sample) {
    pending.add(sample);
  }

  /** Takes in the samples that were offered, in some microseconds each. Safe on any thread. */
  synchronized void update() {
    for (Sample sample = pending.poll(); sample != null; sample = pending.poll()) {
      int kind = sample.ofLongCalls() ? 1 : 0;
      Baseline base = baselines[kind];
      if (base == null) {
        baselines[kind] = new Baseline(sample);
      } else {
        weigh(sample, base);
      }
    }
    atOrBelow = accumulate(belief);
  }

  /** Gives this share of the belief back to the prior. Safe on any thread. */
  synchronized void fade(double share) {
    for (int guess = 0; guess < GUESSES; guess++) {
      belief[guess] += (float) (share * (PRIOR[guess] - belief[guess]));
    }
    atOrBelow = accumulate(belief);
  }

  private void weigh(Sample sample, Baseline base) {
    Mixture lastRun = new Mixture();
    for (int guess = 0; guess < GUESSES; guess++) {
      lastRun.add(belief[guess], base.mean[guess] + base.lastSlowdown[guess], base.variance[guess]);
    }
    double total = 0;
    for (int curve = 0; curve < CURVES.length; curve++) {
      total += weighCurve(curve, sample, base, lastRun.mean(), lastRun.variance());
    }
    for (int guess = 0; guess < GUESSES; guess++) {
      belief[guess] = (float) (belief[guess] / total);
    }
  }

  /**
   * Multiplies each guess of one curve by how well it foresaw the sample, and returns their sum.
   */
  private double weighCurve(
      int curve, Sample sample, Baseline base, double lastRun, double lastRunVariance) {
    int first = curve * KNEES;

    findMoves(first, base);
    double noise = sample.noise() + MISFIT;
    double total = 0;
    double fit = 0;
    Mixture after = new Mixture();
    for (int step = 0; step < KNEES; step++) {
      int guess = first + step;
      double slowdown = slowdown(CURVES[curve], step, sample);
      double seen = sample.runTime() - slowdown;
      double stays = belief[guess] * (hasKnee(step) ? 1 - KNEE_MOVES : 1);
      double mistaken = PRIOR[guess] * MISTAKEN;
      double changes = stays * (sample.beginsRush() ? CALLS_CHANGE_IN_RUSH : CALLS_CHANGE);
      Mixture move = moved[step];
      after.clear();
      after.addUpdated(stays, base.mean[guess], base.variance[guess] + DRIFT, seen, noise);
      after.addUpdated(move.weight, move.mean(), move.variance(), seen, noise);
      after.addUpdated(mistaken, lastRun - base.lastSlowdown[guess], lastRunVariance, seen, noise);
      // Calls may change by any factor, so that follows Cauchy's density.
      double change = seen - base.mean[guess];
      after.add(changes / (Math.PI * (1 + change * change)), seen, noise);
      base.mean[guess] = (float) after.mean();
      base.variance[guess] = (float) after.variance();
      base.lastSlowdown[guess] = (float) slowdown;
      // Long calls raise the concurrency by themselves, which looks like a knee. So without an
      // experiment, a guess fits at least as well as any with a lower knee.
      double before = stays + move.weight + mistaken;
      fit = Math.max(after.weight / before, sample.isExperiment() ? 0 : fit);
      belief[guess] = (float) (before * fit);
      total += belief[guess];
    }
    return total;
  }

  /**
   * For each knee of one curve, the chance that it has just moved there, and the run time it
   * brings.
   */
  private void findMoves(int first, Baseline base) {
    for (Mixture move : moved) {
      move.clear();
    }
    for (int direction = -1; direction <= 1; direction += 2) {
      Mixture moving = new Mixture();
      for (int i = 0; i < KNEES - 1; i++) {
        int step = direction > 0 ? i : KNEES - 2 - i;
        int guess = first + step;
        moved[step].add(moving);
        double up = UPWARD[step];
        double chance = KNEE_MOVES * (1 - FURTHER) * (direction > 0 ? up : 1 - up);
        moving.scale(FURTHER);
        moving.add(belief[guess] * chance, base.mean[guess], base.variance[guess]);
      }
    }
  }

  private static float[] accumulate(float[] belief) {
    float[] sums = new float[KNEES - 1];
    float sum = 0;
    for (int step = 0; step < sums.length; step++) {
      for (int guess = step; guess < GUESSES; guess += KNEES) {
        sum += belief[guess];
      }
      sums[step] = sum;
    }
    return sums;
  }

  /** The knee is at or below this with the given probability. Safe on any thread. */
  double quantile(double probability) {
    float[] sums = atOrBelow;
    double below = 0;
    for (int step = 0; step < sums.length; step++) {
      if (sums[step] >= probability) {
        return Math.exp((step - 0.5 + (probability - below) / (sums[step] - below)) * STEP);
      }
      below = sums[step];
    }
    return NONE;
  }
}
