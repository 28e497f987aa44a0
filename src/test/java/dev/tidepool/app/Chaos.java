package dev.tidepool.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.Postgres;
import dev.tidepool.Relay;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Three nodes work through keyed tasks while they are killed and frozen, their connections go
 * silent, and PostgreSQL is read-only and crashes.
 */
public final class Chaos {
  private static final int LEASE_MS = 2_000;
  private static final String NOW = "(extract(epoch FROM now()) * 1000)::bigint";

  private final Path folder;
  private final Postgres postgres;
  private final Relay relay;
  private final List<Server> nodes = new ArrayList<>();

  private Chaos(Path folder, Postgres postgres, Relay relay) {
    this.relay = relay;
    this.folder = folder;
    this.postgres = postgres;
  }

  /**
   * Throws if a task was lost or a key ran out of order, and otherwise says how many were repeated.
   */
  public static String run(Path folder, int tasks, int keys, Runnable duringOutage)
      throws Exception {
    try (Postgres postgres = new Postgres();
        Relay relay = new Relay(postgres.port())) {
      Chaos chaos = new Chaos(folder, postgres, relay);
      try {
        long frozen = chaos.torment(tasks, keys, duringOutage);
        return chaos.check(tasks, keys, frozen);
      } finally {
        chaos.nodes.forEach(Server::close);
      }
    }
  }

  private long torment(int tasks, int keys, Runnable duringOutage) throws Exception {
    Files.writeString(
        folder.resolve("node.yaml"),
        "http: { port: 0 }\nstore: { url: '%s', leaseMs: %d }"
            .formatted("postgresql://postgres@127.0.0.1:" + relay.port(), LEASE_MS));
    for (int i = 0; i < 3; i++) {
      nodes.add(startNode());
    }
    for (Server node : nodes) {
      node.awaitStart();
    }
    sql(
        "INSERT INTO tidepool_task (type, id, key, payload) SELECT 'probe', n, n %% %d, '{\"ms\":5}' FROM generate_series(0, %d) n"
            .formatted(keys, tasks - 1));

    awaitDone(tasks / 10);
    killAndReplace(0);
    awaitDone(tasks * 2 / 10);
    relay.silence();
    relay.awaitAbandoned();
    awaitDone(tasks * 3 / 10);
    Server frozen = nodes.get(1);
    frozen.signal("STOP");
    String leasesEnd = sql("SELECT " + NOW + " + " + LEASE_MS);
    await(
        "SELECT "
            + NOW
            + " > "
            + leasesEnd
            + " AND NOT EXISTS (SELECT FROM tidepool_task WHERE state = 'claimed' AND lease_until <= "
            + leasesEnd
            + ")");
    frozen.signal("CONT");
    awaitDone(tasks / 2);
    postgres.crash();
    duringOutage.run();
    postgres.start();
    awaitDone(tasks * 6 / 10);
    sql("ALTER SYSTEM SET default_transaction_read_only = on; SELECT pg_reload_conf();");
    await("SELECT " + NOW + " > " + sql("SELECT " + NOW + " + " + 2 * LEASE_MS));
    sql("ALTER SYSTEM RESET default_transaction_read_only; SELECT pg_reload_conf();");
    awaitDone(tasks * 8 / 10);
    killAndReplace(2);
    awaitDone(tasks);
    return frozen.process.pid();
  }

  private String check(int tasks, int keys, long frozen) throws IOException {
    int[] next = IntStream.range(0, keys).toArray();
    int repeats = 0;
    int stale = 0;
    for (String line : Files.readAllLines(folder.resolve("runs"))) {
      int task = Integer.parseInt(line.substring(0, line.indexOf(' ')));
      assertThat(task)
          .as("started before the one ahead of it")
          .isLessThanOrEqualTo(next[task % keys]);
      if (task == next[task % keys]) {
        next[task % keys] += keys;
        continue;
      }
      repeats++;
      if (task < next[task % keys] - keys) {
        // Nothing can stop a body that was frozen half way from finishing when it thaws.
        assertThat(line).as("ran again after its successor").endsWith(" " + frozen);
        stale++;
      }
    }
    assertThat(Arrays.stream(next).min().orElseThrow())
        .as("none lost")
        .isGreaterThanOrEqualTo(tasks);
    return "%d tasks on %d keys: none lost, none started out of order, %d repeats (%d by bodies that thawed late)"
        .formatted(tasks, keys, repeats, stale);
  }

  private Server startNode() throws IOException {
    return Server.withProbe(folder, "node.yaml");
  }

  private void killAndReplace(int node) throws IOException {
    nodes.get(node).close();
    nodes.set(node, startNode());
  }

  private void awaitDone(int tasks) throws IOException {
    await(
        "SELECT count(*) >= " + tasks + " FROM tidepool_task WHERE state IN ('succeeded', 'dead')");
    assertThat(sql("SELECT id, outcome FROM tidepool_task WHERE state = 'dead'")).isEmpty();
  }

  private void await(String condition) throws IOException {
    while (!sql(condition).equals("t")) {
      assertThat(Thread.currentThread().isInterrupted()).as(condition).isFalse();
    }
  }

  private String sql(String statement) throws IOException {
    return postgres.psql("postgres", statement);
  }
}
