package dev.tidepool.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.Postgres;
import dev.tidepool.Tools;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.ReentrantLock;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/**
 * Real processes under load go from the released Tidepool to this one, and through a release that
 * changes a payload, a type and a schedule. That is rolled back, and the store is dumped and
 * restored.
 */
@Tag("proof")
@Timeout(300)
class RolloutIT {
  private static final String RELEASED = "6823751";
  private static String releasedJar;

  @TempDir Path folder;

  private final List<Server> started = new ArrayList<>();
  private final Set<String> accepted = ConcurrentHashMap.newKeySet();
  private final ReentrantLock routing = new ReentrantLock(true);
  private Server front;
  private boolean sendsNewField;
  private String url;

  @BeforeAll
  @Timeout(300)
  static void buildTheReleasedJar() throws IOException {
    Path source =
        Files.createDirectories(Path.of("target", "released-" + RELEASED)).toAbsolutePath();
    releasedJar = source.resolve("target/tidepool-app.jar").toString();
    if (!Files.exists(Path.of(releasedJar))) {
      Program export =
          Program.run(
              Path.of("."),
              "bash",
              "-o",
              "pipefail",
              "-c",
              "git archive " + RELEASED + " | tar x -C \"$0\"",
              source.toString());
      Assumptions.assumeTrue(export.exit() == 0, "it needs the project's git history");
      Program build =
          Program.run(
              source,
              "mvn",
              "-B",
              "-q",
              "-Dmaven.test.skip",
              "-Dmaven.repo.local=" + System.getProperty("localRepository"),
              "package");
      assertThat(build.exit()).as(build.out()).isZero();
    }
  }

  @AfterEach
  void stopAll() {
    started.forEach(Server::close);
  }

  @Test
  void onPostgres() throws Exception {
    Tools.require(Postgres.binaries(), "postgresql");
    try (Postgres postgres = new Postgres()) {
      roll(postgres.url("postgres"));
      postgres.psql("postgres", "CREATE DATABASE restored");
      postgres.psql("restored", Program.app(folder, "migrations", "postgresql").out());
      postgres.psql("restored", Program.run(folder, "pg_dump", "--data-only", url).out());
      finish(postgres.url("restored"));
    }
  }

  @Test
  void onSqlite() throws Exception {
    roll("sqlite:" + folder.resolve("tasks.db"));
    try (Connection restored =
            DriverManager.getConnection("jdbc:sqlite:" + folder.resolve("restored.db"));
        var script = restored.createStatement()) {
      script.executeUpdate(Program.app(folder, "migrations", "sqlite").out());
      script.executeUpdate("ATTACH '" + folder.resolve("tasks.db") + "' AS dump");
      for (String table : List.of("tidepool_task", "tidepool_type", "tidepool_schedule")) {
        script.executeUpdate("INSERT INTO main." + table + " SELECT * FROM dump." + table);
      }
    }
    finish("sqlite:" + folder.resolve("restored.db"));
  }

  private void roll(String store) throws Exception {
    url = store;
    Server old = start(releasedJar, 1);
    route(old, false);
    FutureTask<Void> load = new FutureTask<>(this::sendUntilStopped, null);
    new Thread(load).start();
    Server first = start(Program.JAR, 1);
    route(first, false);
    stop(old);
    // A node of the released Tidepool can still start, so that upgrade can be rolled back too.
    stop(start(releasedJar, 1));

    Server second = start(Program.JAR, 2);
    route(second, true);
    awaitSchedule(first, "digest");
    second.call("POST", "pause", "{}");
    awaitMore();
    route(first, false);
    stop(second);
    awaitSchedule(first, "report");
    assertThat(first.log()).contains("left for another node");
    route(null, false);
    load.get();
    stop(first);
  }

  private void finish(String restored) throws Exception {
    url = restored;
    Server last = start(Program.JAR, 2);
    while (!new HashSet<>(runs()).containsAll(accepted)) {
      assertThat(last.call("GET", "counts", "").getJsonObject("counts").getInteger("failed"))
          .isZero();
    }
    awaitSchedule(last, "digest");
    stop(last);
    assertThat(runs()).as("no node was killed, so nothing runs twice").doesNotHaveDuplicates();
  }

  private List<String> runs() throws IOException {
    return Files.readAllLines(folder.resolve("runs")).stream()
        .map(line -> line.split(" ", 2)[0])
        .toList();
  }

  private Server start(String jar, int release) throws Exception {
    Files.writeString(
        folder.resolve("node.yaml"),
        "http: { port: 0 }\nstore: { url: '%s', leaseMs: 3000 }\nschedules: [{ name: often, everyMs: %d, type: %s }]"
            .formatted(url, 999 + release, release == 1 ? "report" : "digest"));
    Server node =
        new Server(
            folder,
            List.of(),
            jar,
            Map.of("RELEASE", "" + release),
            "--conf",
            "node.yaml",
            "--types",
            Path.of("target/test-classes").toAbsolutePath().toString());
    started.add(node);
    return node.awaitStart();
  }

  private static void stop(Server node) throws Exception {
    node.signal("TERM");
    assertThat(node.process.waitFor()).as(node::log).isZero();
  }

  private void route(Server to, boolean withNewField) {
    routing.lock();
    try {
      front = to;
      sendsNewField = withNewField;
    } finally {
      routing.unlock();
    }
  }

  private void sendUntilStopped() {
    for (int n = 0; ; n++) {
      routing.lock();
      try {
        if (front == null) {
          return;
        }
        JsonObject task =
            JsonObject.of(
                "type",
                "mail",
                "id",
                "m" + n,
                "reply",
                "accepted",
                "key",
                n % 3 == 0 ? "k" + n % 50 : null,
                "delayMs",
                n % 5 == 0 ? 20 : 0,
                "payload",
                sendsNewField
                    ? JsonObject.of("to", "ada", "language", "en")
                    : JsonObject.of("to", "ada"));
        assertThat(front.call("POST", "tasks", task.encode()).getString("state"))
            .isEqualTo("accepted");
        accepted.add("m" + n);
      } finally {
        routing.unlock();
      }
    }
  }

  private void awaitMore() {
    for (int before = accepted.size(); accepted.size() < before + 50; ) {
      assertThat(Thread.currentThread().isInterrupted()).isFalse();
      Thread.onSpinWait();
    }
  }

  /** Until the schedule has made a task of this type, and that has run. */
  private static void awaitSchedule(Server node, String type) {
    long since = System.currentTimeMillis();
    while (node.call("GET", "counts?state=succeeded&type=" + type + "&since=" + since, "")
            .getJsonObject("counts")
            .getInteger("succeeded")
        == 0) {
      assertThat(Thread.currentThread().isInterrupted()).as(node::log).isFalse();
    }
  }
}
