package dev.tidepool.bench;

import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.RunningTask;
import dev.tidepool.api.Sizing;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.core.Host;
import dev.tidepool.core.Job;
import dev.tidepool.core.JobSpec;
import dev.tidepool.core.Lane;
import dev.tidepool.core.Scheduler;
import dev.tidepool.core.Worker;
import dev.tidepool.util.PoolEvent;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;

/**
 * The time that one task holds the scheduler's lock, over its submission and its worker's step. One
 * thread makes both, with no body between them, on a clock that makes tasks seem to block.
 */
final class LockTime extends Worker implements Host {
  private static final int BATCH = 64;

  private long skipped;
  private final Scheduler scheduler =
      new Scheduler(
          new PoolOptions().setSizing(Sizing.ADAPTIVE).setMaxWorkers(1),
          "node",
          new Scheduler.Machine(32, () -> System.nanoTime() + skipped, () -> 0, () -> 0),
          this);

  private static final class NoOp extends Job {
    NoOp(JobSpec spec) {
      super(spec, 0);
    }

    @Override
    public Object run() {
      return null;
    }

    @Override
    protected void onOutcome(Object result, Throwable failure) {
      Bench.require(failure == null, "a task failed");
    }

    @Override
    public Object body() {
      return this;
    }
  }

  static void run() {
    for (int types : List.of(1, 64)) {
      double nanos = new LockTime().nanosPerTask(types);
      System.out.printf(
          Locale.ROOT,
          "%d busy types: %.0f ns a task, or %.1f million a second%n",
          types,
          nanos,
          1e3 / nanos);
    }
  }

  private double nanosPerTask(int types) {
    scheduler.open();
    scheduler.beginWorkerStart();
    scheduler.workerStarted(this);
    List<JobSpec> specs =
        IntStream.range(0, types)
            .mapToObj(i -> withDeadline(scheduler.addLane("type" + i)))
            .toList();
    double[] rounds = new double[20_001];
    for (int round = 0; round < rounds.length; round++) {
      long start = System.nanoTime();
      for (int i = 0; i < BATCH; i++) {
        Bench.require(
            scheduler.submit(new NoOp(specs.get(i % types))) == null, "a task was refused");
      }
      turn(scheduler);
      rounds[round] = (double) (System.nanoTime() - start) / BATCH;
    }
    return Bench.median(rounds);
  }

  private static JobSpec withDeadline(Lane lane) {
    return JobSpec.of(lane, new TaskOptions().setDeadlineMs(5_000), 0, null);
  }

  @Override
  protected Object run(Job job) {
    skipped += 1_000_000;
    return null;
  }

  @Override
  protected void wake() {}

  @Override
  protected void retire() {}

  @Override
  protected Thread thread() {
    return Thread.currentThread();
  }

  @Override
  public void startWorkers() {}

  @Override
  public void rearmTimer() {}

  @Override
  public void report(PoolEvent event) {}

  @Override
  public void closed(List<RunningTask> leftBehind) {}

  @Override
  public void terminated() {}
}
