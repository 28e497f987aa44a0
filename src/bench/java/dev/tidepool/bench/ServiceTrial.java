package dev.tidepool.bench;

import dev.tidepool.api.ITask;
import dev.tidepool.api.Retry;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;

/** One workload of {@link ServiceBench} on one pool. Prints its figures. */
public final class ServiceTrial {
  private static final int UNBOUNDED = Integer.MAX_VALUE;

  private ServiceTrial() {}

  /** The arguments are a workload and a pool; for PostgreSQL, also a URL and when to start. */
  public static void main(String[] args) throws Exception {
    Bulkheads pools = new Bulkheads(args[1]);
    switch (args[0]) {
      case "healthy" -> {
        Calls api = new Calls(pools.forType("api", 1_500, 200, UNBOUNDED), mixed(0.3, 2, 150));
        api.flow(100);
        Bench.block(3_000);
        System.out.println(
            Calls.perSecond(0, 7, api.flow(1_400)) + " " + api.mean() + " " + api.p99());
      }
      case "mixed" -> {
        Semaphore connections = new Semaphore(12, true);
        ITask query = mixed(0.04, 4, 300);
        ITask pooled =
            () -> {
              connections.acquireUninterruptibly();
              query.executeTask();
              connections.release();
            };
        Calls db = new Calls(pools.forType("db", 2_000, 16, UNBOUNDED), pooled);
        System.out.println(Calls.perSecond(3, 12, db.flow(650)));
      }
      case "overload" -> {
        Calls db = new Calls(pools.forType("db", 400, 12, 80), new Downstream(25, 0.3, 12)::call);
        System.out.println(Calls.perSecond(3, 7, db.flow(1_000)));
      }
      case "two" -> {
        Calls db =
            new Calls(pools.forType("db", 0, 10, UNBOUNDED), new Downstream(15, 0.3, 10)::call);
        Calls api =
            new Calls(
                pools.forType("api", 0, 96, UNBOUNDED), new Downstream(150, 0.3, UNBOUNDED)::call);
        System.out.println(Calls.perSecond(3, 7, db.callers(500), api.flow(250)) + " " + api.p99());
      }
      case "quota" -> {
        Calls api =
            new Calls(
                pools.forType("api", 0, 16, UNBOUNDED),
                withQuota(200, new Downstream(80, 0.3, UNBOUNDED)));
        for (int i = 0; i < 3_000; i++) {
          api.send(System.nanoTime(), () -> {});
        }
        System.out.println(Calls.perSecond(0, 10, api));
      }
      case "pgbench", "pgbench-cold" -> {
        Calls db = new Calls(pools.forType("db", 0, 0, 0), PostgresCalls.pgbench(args[2]));
        System.out.println(Calls.perSecond(args[0].endsWith("cold") ? 0 : 8, 8, db.callers(300)));
      }
      default -> {
        Calls db = new Calls(pools.forType("db", 0, 0, 0), PostgresCalls.hotRow(args[2]));
        Bench.block((double) (Long.parseLong(args[3]) - System.currentTimeMillis()));
        // Several JVMs take this long to compile their code on few cores.
        System.out.println(Calls.perSecond(20, 7, db.callers(300)));
      }
    }
    Runtime.getRuntime().halt(0);
  }

  /** Calls of two lengths, to a downstream that takes any number of them. */
  private static ITask mixed(double slowShare, double quickMs, double slowMs) {
    Downstream quick = new Downstream(quickMs, 0.3, UNBOUNDED);
    Downstream slow = new Downstream(slowMs, 0.3, UNBOUNDED);
    return () -> (ThreadLocalRandom.current().nextDouble() < slowShare ? slow : quick).call();
  }

  /** A token bucket that holds a tenth of a second's calls. */
  private static ITask withQuota(int perSecond, Downstream downstream) {
    Semaphore tokens = new Semaphore(perSecond / 10);
    Executors.newSingleThreadScheduledExecutor()
        .scheduleAtFixedRate(
            () -> tokens.release(tokens.availablePermits() < perSecond / 10 ? 1 : 0),
            0,
            1_000_000 / perSecond,
            TimeUnit.MICROSECONDS);
    return () -> {
      if (!tokens.tryAcquire()) {
        throw Retry.throttled(Duration.ofMillis(100), new IOException("429"));
      }
      downstream.call();
    };
  }
}
