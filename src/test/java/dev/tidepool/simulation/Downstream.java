package dev.tidepool.simulation;

import dev.tidepool.core.Worker;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Random;
import java.util.function.Consumer;

/**
 * A simulated service. It takes any load until its fields say otherwise; they may change during a
 * run.
 */
final class Downstream {
  /** How a call ended. */
  enum Answer {
    DONE,
    FAILED,
    THROTTLED
  }

  /** More callers than this slow each other, as their number to the power of {@link #power}. */
  int knee = Integer.MAX_VALUE;

  double power = 1;

  /** What each further multiple of the knee costs besides, as in a database. */
  double drag;

  /** Whether a crowd slows every caller while it lasts, or each is as slow as the crowd it met. */
  boolean shared = true;

  /** Whether a crowd also widens the spread, as at a lock that starves a few of its waiters. */
  boolean unfair;

  int connections = Integer.MAX_VALUE;
  double connectionWaitMs = Double.POSITIVE_INFINITY;

  /** Whether a freed connection goes to whoever asks next, as in HikariCP, and not to a waiter. */
  boolean barging;

  int failsAbove = Integer.MAX_VALUE;
  int throttlesAbove = Integer.MAX_VALUE;
  double quotaPerSecond = Double.POSITIVE_INFINITY;

  private final Timeline time;
  private final Random random;
  private final SharedServer server;
  private final Deque<Runnable> awaitingConnection = new ArrayDeque<>();
  private boolean stalled;
  private int callers;
  private double tokens = Double.POSITIVE_INFINITY;
  private double refilledAt;

  Downstream(Timeline time, Random random) {
    this.time = time;
    this.random = random;
    server = new SharedServer(time, crowd -> stalled ? Double.POSITIVE_INFINITY : slowdown(crowd));
  }

  /** Like a database on so many cores. */
  Downstream database(int cores) {
    knee = cores;
    drag = 0.15;
    return this;
  }

  /** Past this knee, throughput falls as the root of concurrency. */
  Downstream collapsingAt(int callers, boolean sharing) {
    knee = callers;
    power = 1.5;
    shared = sharing;
    server.replan();
    return this;
  }

  void setStalled(boolean stall) {
    stalled = stall;
    server.replan();
  }

  private double slowdown(int crowd) {
    double multiple = Math.max(1, (double) crowd / knee);
    return Math.pow(multiple, power) * (1 + drag * (multiple - 1));
  }

  /** {@code activity} hears whether the caller waits for a connection or for the answer. */
  void call(double workMs, Consumer<Worker.Activity> activity, Consumer<Answer> then) {
    if (quotaPerSecond < Double.POSITIVE_INFINITY) {
      tokens =
          Math.min(
              Math.max(1, quotaPerSecond / 10),
              tokens + quotaPerSecond * (time.now - refilledAt) / 1e3);
      refilledAt = time.now;
    }
    if (callers >= throttlesAbove || tokens < 1) {
      time.after(0.5, () -> then.accept(Answer.THROTTLED));
    } else if (callers >= failsAbove) {
      time.after(workMs / 10, () -> then.accept(Answer.FAILED));
    } else if (callers >= connections) {
      awaitConnection(workMs, activity, then);
    } else {
      tokens--;
      activity.accept(Worker.Activity.BLOCKED);
      serve(workMs, then);
    }
  }

  private void awaitConnection(
      double workMs, Consumer<Worker.Activity> activity, Consumer<Answer> then) {
    activity.accept(Worker.Activity.PARKED);
    Runnable go = () -> call(workMs, activity, then);
    awaitingConnection.add(go);
    if (connectionWaitMs < Double.POSITIVE_INFINITY) {
      time.after(
          connectionWaitMs,
          () -> {
            if (awaitingConnection.remove(go)) {
              then.accept(Answer.FAILED);
            }
          });
    }
  }

  private void passConnection() {
    if (callers < connections && !awaitingConnection.isEmpty()) {
      awaitingConnection.remove().run();
    }
  }

  private void serve(double workMs, Consumer<Answer> then) {
    callers++;
    double sigma = unfair ? Math.sqrt(Math.min(3, callers / 20.0)) : 0;
    double work = workMs * Math.exp(sigma * random.nextGaussian() - sigma * sigma / 2);
    Runnable done =
        () -> {
          callers--;
          if (barging) {
            time.after(0.1, this::passConnection);
          } else {
            passConnection();
          }
          then.accept(Answer.DONE);
        };
    if (shared) {
      server.call(work, done);
    } else {
      time.after(work * slowdown(callers), done);
    }
  }
}
