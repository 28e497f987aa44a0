package dev.tidepool.bench;

import dev.tidepool.api.ITask;
import java.security.MessageDigest;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;

/** One workload on one pool under a standing backlog. Prints tasks a second for each phase. */
public final class SizingTrial {
  private static final int BACKLOG = 2_000;

  private final LongAdder done = new LongAdder();
  private final List<String> rates = new ArrayList<>();
  private final Executor pool;

  private SizingTrial(Executor pool) {
    this.pool = pool;
  }

  /** The arguments are a workload, a pool and a JDBC URL. */
  public static void main(String[] args) throws Exception {
    SizingTrial trial = new SizingTrial(Pools.start(args[1]));
    switch (args[0]) {
      case "wide" -> trial.start(new Downstream(40, 1, Integer.MAX_VALUE)::call).measure(6);
      case "knee" -> trial.start(new Downstream(15, 0, 8)::call).measure(6);
      case "noisy" -> trial.start(new Downstream(8, 1, 32)::call).warm(3).measure(6);
      case "slow" -> trial.start(new Downstream(2_000, 0, 16)::call).measure(120);
      case "moving" -> {
        Downstream downstream = new Downstream(12, 0, 64);
        trial.start(downstream::call).measure(4);
        downstream.knee = 10;
        trial.measure(4);
        downstream.knee = 128;
        trial.measure(4);
      }
      case "cpu" -> {
        byte[] megabyte = new byte[1 << 20];
        trial.start(() -> MessageDigest.getInstance("MD5").digest(megabyte)).warm(2).measure(4);
      }
      case "pg-hot" ->
          trial
              .start(
                  transactions(
                      args[2],
                      "UPDATE hot SET n = n + 1 WHERE id = ?",
                      "INSERT INTO history VALUES (?)"))
              .warm(5)
              .measure(8);
      case "pg-sleep" ->
          trial.start(transactions(args[2], "SELECT pg_sleep(0.05), ?")).warm(5).measure(8);
      default -> throw new IllegalArgumentException(args[0]);
    }
    System.out.println(String.join(" ", trial.rates));
    Runtime.getRuntime().halt(0);
  }

  /** There is a connection for every worker, so only the pool limits what reaches the database. */
  private static ITask transactions(String url, String... statements) throws SQLException {
    Deque<Connection> idle = new ConcurrentLinkedDeque<>();
    for (int i = 0; i < Pools.CEILING; i++) {
      idle.push(DriverManager.getConnection(url));
      idle.element().setAutoCommit(false);
    }
    return () -> {
      Connection connection = idle.pop();
      int row = ThreadLocalRandom.current().nextInt(SizingBench.HOT_ROWS);
      for (String sql : statements) {
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
          statement.setInt(1, row);
          statement.execute();
        }
      }
      connection.commit();
      idle.push(connection);
    };
  }

  private SizingTrial start(ITask work) {
    keepBacklog(pool, work, done);
    return this;
  }

  /** Each task submits its successor, so no submitter competes for a processor. */
  static void keepBacklog(Executor pool, ITask work, LongAdder done) {
    Runnable task =
        new Runnable() {
          @Override
          public void run() {
            try {
              work.executeTask();
            } catch (Throwable failure) {
              Bench.require(false, failure.toString());
            }
            done.increment();
            pool.execute(this);
          }
        };
    IntStream.range(0, BACKLOG).forEach(i -> pool.execute(task));
  }

  private SizingTrial warm(int seconds) {
    Bench.block(seconds * 1e3);
    return this;
  }

  private void measure(int seconds) {
    long before = done.sum();
    long start = System.nanoTime();
    warm(seconds);
    rates.add(String.valueOf((done.sum() - before) * 1e9 / (System.nanoTime() - start)));
  }
}
