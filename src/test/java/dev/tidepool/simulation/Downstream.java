package dev.tidepool.simulation;

import dev.tidepool.core.Worker;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * A simulated service. It takes any load until its fields say otherwise; they may change during a
 * run.
 */
final class Downstream {
  /** How a call ended. */
  enum Answer {
    DONE,
    /** An exception that has nothing to do with load, and counts as an answer. */
    NOT_FOUND,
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

  /** Whether callers begin to slow each other well before the knee. */
  boolean gradual;

  int connections = Integer.MAX_VALUE;
  double connectionWaitMs = Double.POSITIVE_INFINITY;

  /** Whether a freed connection goes to whoever asks next, as in HikariCP, and not to a waiter. */
  boolean barging;

  /**
   * Whether each caller waits for a connection at an object of its own, as in Apache HttpClient.
   */
  boolean parksApart;

  int failsAbove = Integer.MAX_VALUE;
  int throttlesAbove = Integer.MAX_VALUE;
  double quotaPerSecond = Double.POSITIVE_INFINITY;

  /** How many seconds of its quota may be saved up. */
  double burstSeconds = 0.1;

  // The shares of calls that are throttled, and that find nothing, whatever the load.
  double strayShare;
  double notFoundShare;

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

  /** Behind a pool of so many connections. */
  Downstream pooled(int size) {
    connections = size;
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
    double load = (double) crowd / knee;
    double multiple = gradual ? Math.cbrt(1 + load * load * load) : Math.max(1, load);
    return Math.pow(multiple, power) * (1 + drag * (multiple - 1));
  }

  /** The most calls of this length that it can finish in a second. */
  double capacity(double workMs) {
    int most = Math.min(Math.min(connections, 2_000), Math.min(failsAbove, throttlesAbove));
    double atOnce =
        IntStream.rangeClosed(1, most)
            .mapToDouble(crowd -> crowd / slowdown(crowd))
            .max()
            .orElse(0);
    return Math.min(quotaPerSecond, atOnce * 1_000 / workMs);
  }

  /** For after a change of its knee or its connections. */
  void changed() {
    server.replan();
    List.copyOf(awaitingConnection).forEach(waiter -> passConnection());
  }

  /** {@code activity} hears whether the caller waits for a connection or for the answer. */
  void call(double workMs, Consumer<Worker.Activity> activity, Consumer<Answer> then) {
    if (quotaPerSecond < Double.POSITIVE_INFINITY) {
      tokens =
          Math.min(
              Math.max(1, quotaPerSecond * burstSeconds),
              tokens + quotaPerSecond * (time.now - refilledAt) / 1e3);
      refilledAt = time.now;
    }
    if (callers >= throttlesAbove || tokens < 1 || happens(strayShare)) {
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

  private boolean happens(double share) {
    return share > 0 && random.nextDouble() < share;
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
          then.accept(happens(notFoundShare) ? Answer.NOT_FOUND : Answer.DONE);
        };
    if (shared) {
      server.call(work, done);
    } else {
      time.after(work * slowdown(callers), done);
    }
  }
}
