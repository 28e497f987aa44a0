package dev.tidepool.store;

import dev.tidepool.PoolFixture;
import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.TaskStatus.State;
import io.vertx.core.Vertx;
import io.vertx.core.json.JsonObject;
import io.vertx.sqlclient.Pool;
import io.vertx.sqlclient.Row;
import java.io.IOException;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;

/** A pool with a store and a few types. A second node is a second Vert.x on the same database. */
abstract class StoreFixture extends PoolFixture {
  private final List<Vertx> others = new ArrayList<>();

  final BlockingQueue<String> ran = new LinkedBlockingQueue<>();
  TaskStore store;
  Pool sql;

  /** The test's own, empty database; null for a pool without a store. */
  abstract TestDatabase database();

  String url() {
    return database().url();
  }

  Pool connect() {
    return database().connect(vertx);
  }

  @AfterEach
  void closeOthers() {
    gate.countDown();
    others.forEach(other -> other.close().await());
  }

  PoolOptions poolOptions() {
    return options(1, 4).setPollIntervalMs(20);
  }

  StoreOptions storeOptions() {
    return new StoreOptions(url()).setLeaseMs(1_500);
  }

  void start() {
    start(poolOptions());
  }

  void start(PoolOptions options) {
    pool = node(vertx, options);
    if (database() == null) {
      pool.start().await();
    } else {
      store = TaskStore.start(pool, storeOptions()).await();
      sql = connect();
    }
  }

  ThreadPoolManager otherNode(PoolOptions options) {
    others.add(Vertx.vertx());
    return node(others.get(others.size() - 1), options);
  }

  ThreadPoolManager node(Vertx on, PoolOptions options) {
    return ThreadPoolManager.create(on, options)
        .register(
            "note",
            task -> {
              ran.add(task.id());
              return task.payload();
            })
        .register(
            "wait",
            task -> {
              ran.add(task.id());
              try {
                return gate.await(1, TimeUnit.HOURS);
              } catch (InterruptedException interrupted) {
                ran.add("interrupted");
                throw interrupted;
              }
            })
        .register(
            "flaky",
            task -> {
              ran.add(task.id() + task.attempt());
              if (task.attempt() <= task.payload().getInteger("failures") && gate.getCount() > 0) {
                throw new IOException("boom\0");
              }
              return null;
            });
  }

  static NewTask task(String type, String id, Object... options) {
    JsonObject json = JsonObject.of("id", id);
    IntStream.range(0, options.length / 2)
        .forEach(i -> json.put((String) options[2 * i], options[2 * i + 1]));
    return new NewTask(type, JsonObject.of("failures", 2), new TaskOptions(json));
  }

  List<Row> query(String statement) {
    return sql.query(statement).execute().await().stream().toList();
  }

  /** Looks again after each of the pool's stats. */
  TaskStatus await(String id, State state) {
    while (true) {
      Optional<TaskStatus> status =
          store.status(id).await().filter(known -> known.state() == state);
      if (status.isPresent()) {
        return status.orElseThrow();
      }
      awaitStats(stats -> true);
    }
  }

  List<String> take(int count) throws InterruptedException {
    List<String> taken = new ArrayList<>();
    while (taken.size() < count) {
      taken.add(ran.take());
    }
    return taken;
  }

  /** A connection of the user's own, in a transaction. */
  Connection transaction() throws SQLException {
    Connection connection = DriverManager.getConnection(database().jdbcUrl());
    connection.setAutoCommit(false);
    return connection;
  }
}
