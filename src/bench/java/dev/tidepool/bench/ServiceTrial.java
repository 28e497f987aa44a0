package dev.tidepool.bench;

import com.zaxxer.hikari.HikariDataSource;
import dev.tidepool.api.ITask;
import dev.tidepool.api.Retry;
import dev.tidepool.bench.Bulkheads.Bulkhead;
import java.io.IOException;
import java.sql.Connection;
import java.sql.Statement;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;

/** One workload of {@link ServiceBench} on one pool. Prints its figures. */
public final class ServiceTrial {
  private static final int UNBOUNDED = Integer.MAX_VALUE;

  /** The calls of one type, and the latencies of those that succeeded. */
  private record Calls(Bulkhead bulkhead, ITask call, Queue<Double> millis) {
    Calls(Bulkhead bulkhead, ITask call) {
      this(bulkhead, call, new ConcurrentLinkedQueue<>());
    }

    void send(long dueAt, Runnable then) {
      bulkhead.submit(
          call,
          succeeded -> {
            if (succeeded) {
              millis.add((System.nanoTime() - dueAt) / 1e6);
            }
            then.run();
          });
    }

    /** Independent arrivals, timed from when each was due. */
    Calls flow(double perSecond) {
      new Thread(
              () -> {
                for (long due = System.nanoTime(); ; ) {
                  due += (long) (ThreadLocalRandom.current().nextExponential() * 1e9 / perSecond);
                  Bench.block((due - System.nanoTime()) / 1e6);
                  send(due, () -> {});
                }
              })
          .start();
      return this;
    }

    /** Each sends its next call when it has the outcome of its last. */
    Calls callers(int callers) {
      for (int i = 0; i < callers; i++) {
        send(System.nanoTime(), () -> callers(1));
      }
      return this;
    }

    double p99() {
      return millis.stream().sorted().skip(millis.size() * 99L / 100).findFirst().orElseThrow();
    }
  }

  private ServiceTrial() {}

  /** The arguments are a workload and a pool; for PostgreSQL, also a URL and when to start. */
  public static void main(String[] args) throws Exception {
    Bulkheads pools = new Bulkheads(args[1]);
    switch (args[0]) {
      case "overload" -> {
        Calls db = new Calls(pools.forType("db", 400, 12, 80), new Downstream(25, 0.3, 12)::call);
        System.out.println(perSecond(3, 7, db.flow(1_000)));
      }
      case "two" -> {
        Calls db =
            new Calls(pools.forType("db", 0, 10, UNBOUNDED), new Downstream(15, 0.3, 10)::call);
        Calls api =
            new Calls(
                pools.forType("api", 0, 96, UNBOUNDED), new Downstream(150, 0.3, UNBOUNDED)::call);
        System.out.println(perSecond(3, 7, db.callers(500), api.flow(250)) + " " + api.p99());
      }
      case "quota" -> {
        Calls api =
            new Calls(
                pools.forType("api", 0, 16, UNBOUNDED),
                withQuota(200, new Downstream(80, 0.3, UNBOUNDED)));
        for (int i = 0; i < 3_000; i++) {
          api.send(System.nanoTime(), () -> {});
        }
        System.out.println(perSecond(0, 10, api));
      }
      default -> {
        Calls db = new Calls(pools.forType("db", 0, 0, 0), hotRow(args[2]));
        Bench.block((double) (Long.parseLong(args[3]) - System.currentTimeMillis()));
        // Several JVMs take this long to compile their code on few cores.
        System.out.println(perSecond(20, 7, db.callers(300)));
      }
    }
    Runtime.getRuntime().halt(0);
  }

  /** Of the first; the others' latencies cover the same time. */
  private static double perSecond(int warmSeconds, int seconds, Calls... all) {
    Bench.block(warmSeconds * 1e3);
    for (Calls calls : all) {
      calls.millis.clear();
    }
    Bench.block(seconds * 1e3);
    return (double) all[0].millis.size() / seconds;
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

  /** Transactions that all update one row, through more connections than are good for it. */
  private static ITask hotRow(String url) throws Exception {
    HikariDataSource connections = new HikariDataSource();
    connections.setJdbcUrl(url);
    connections.setMaximumPoolSize(64);
    connections.setAutoCommit(false);
    connections.getConnection().close();
    return () -> {
      try (Connection connection = connections.getConnection();
          Statement statement = connection.createStatement()) {
        statement.execute("SELECT pg_sleep(0.001)");
        statement.execute("UPDATE hot SET n = n + 1 WHERE id = 0");
        connection.commit();
      }
    };
  }
}
