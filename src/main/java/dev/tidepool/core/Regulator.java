package dev.tidepool.core;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.RunningTask;
import dev.tidepool.api.Sizing;
import dev.tidepool.sizing.Observation;
import dev.tidepool.sizing.Sizer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * How many jobs may run now: the sizer's limit, with room made for stuck jobs. It also reports
 * those, and starvation. Owned by the pool's lock.
 */
final class Regulator {
  /** How long a body may take to return after its interrupt before it is stuck. */
  private static final long ABORT_GRACE = SECONDS.toNanos(1);

  private static final long LEAST_STARVATION = SECONDS.toNanos(3);

  private final Host host;
  private final Effects effects;
  private final Crew crew;
  private final long stuckAfter;

  /** Null under demand sizing. */
  private final @Nullable Sizer sizer;

  private int limit;
  private String reason;
  private int refused;
  private long lastRun;
  private long movedAt;
  private long starvationReportedFor = -1;

  int stuck;

  Regulator(PoolOptions options, int cores, Crew crew, Host host, Effects effects) {
    this.host = host;
    this.effects = effects;
    this.crew = crew;
    stuckAfter = MILLISECONDS.toNanos(options.getStuckAfterMs());
    sizer = options.getSizing() == Sizing.ADAPTIVE ? new Sizer(cores, crew.min, crew.max) : null;
    reason = sizer == null ? "demand sizing allows the maximum" : "the starting limit";
    limit = wantedLimit();
  }

  int limit() {
    return limit;
  }

  int standby() {
    return sizer == null ? 0 : sizer.standby();
  }

  String reason() {
    return reason;
  }

  void started(Worker worker, long now) {
    movedAt = now;
    if (sizer != null) {
      worker.sizingLevel = sizer.started(crew.busy() - stuck, now);
    }
  }

  void finished(Worker worker, boolean succeeded, long now) {
    movedAt = now;
    if (worker.stuck) {
      worker.stuck = false;
      stuck--;
      update("a stuck task returned");
    } else {
      lastRun = now - worker.since;
    }
    if (sizer != null) {
      sizer.finished(worker.sizingLevel, worker.since, now, succeeded);
    }
  }

  /** A job that lacked only a worker was refused: demand that a short queue would hide. */
  void refused() {
    refused++;
  }

  void boundsChanged() {
    if (sizer != null) {
      sizer.setBounds(crew.min, crew.max);
    }
    update("resized to " + crew.min + ".." + crew.max);
  }

  long nextTickAt(int runnable) {
    return sizer == null
        ? Controls.NEVER
        : sizer.nextTickAt(crew.busy() - stuck, runnable + refused);
  }

  void tick(List<Worker> busy, int runnable, Census census, long now) {
    long[] startedAt = new long[busy.size()];
    int counted = 0;
    for (Worker worker : busy) {
      checkStuck(worker, now);
      if (!worker.stuck) {
        startedAt[counted++] = worker.since;
      }
    }
    checkStarvation(runnable, now);
    if (sizer != null) {
      String why =
          sizer.tick(
              new Observation(
                  now,
                  Arrays.copyOf(startedAt, counted),
                  runnable + refused,
                  census.computing(),
                  census.parked()));
      if (why != null) {
        update(why);
      }
    }
    refused = 0;
  }

  private void checkStuck(Worker worker, long now) {
    boolean ignoresAbort =
        requireNonNull(worker.job).aborted && now - worker.abortedAt >= ABORT_GRACE;
    if (worker.stuck || !(ignoresAbort || now - worker.since >= stuckAfter)) {
      return;
    }
    worker.stuck = true;
    stuck++;
    Supplier<RunningTask> task = worker.describe(now, true);
    String why =
        ignoresAbort
            ? "a task goes on running after its interrupt"
            : "a task has run longer than stuckAfterMs";
    effects.call(
        () -> host.report(new PoolEvent(PoolEvent.Kind.STUCK, why, task.get().toJson().getMap())));
    update("a stuck task does not count against the limit");
  }

  private void checkStarvation(int runnable, long now) {
    boolean still = now - movedAt >= Math.max(LEAST_STARVATION, 10 * lastRun);
    if (still && runnable > 0 && crew.busy() >= crew.max && starvationReportedFor != movedAt) {
      starvationReportedFor = movedAt;
      String why =
          "starvation: all "
              + crew.max
              + " workers are busy and none has finished for "
              + NANOSECONDS.toMillis(now - movedAt)
              + " ms; tasks that wait for queued tasks of this pool will not end without a deadline";
      effects.call(
          () ->
              host.report(new PoolEvent(PoolEvent.Kind.STARVED, why, Map.of("waiting", runnable))));
    }
  }

  private void update(String why) {
    int from = limit;
    int to = wantedLimit();
    if (to != from) {
      limit = to;
      reason = why;
      effects.call(
          () ->
              host.report(
                  new PoolEvent(
                      PoolEvent.Kind.LIMIT_CHANGED, why, Map.of("from", from, "to", to))));
    }
  }

  private int wantedLimit() {
    return sizer == null ? crew.max : Math.min(crew.max, sizer.limit() + stuck);
  }
}
