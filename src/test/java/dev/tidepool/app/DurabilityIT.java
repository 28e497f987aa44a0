package dev.tidepool.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.Postgres;
import dev.tidepool.Tools;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Faults that only separate processes can have. */
@Timeout(240)
@Tag("proof")
class DurabilityIT {
  @TempDir Path folder;

  @Test
  void aShortChaosLosesNothingAndKeepsKeysInOrder() throws Exception {
    Tools.require(Postgres.binaries(), "postgresql");
    assertThat(Chaos.run(folder, 12_000, 60, () -> {})).contains("none lost");
  }

  @Test
  void aTaskThatHaltsItsNodeDiesAtTheLimitAndOneThatWaitedLosesNothing() throws Exception {
    Files.writeString(
        folder.resolve("node.yaml"),
        "http: { port: 0 }\nstore: { leaseMs: 1000 }\npools: [ { maxWorkers: 1 } ]");
    try (Server node = Server.withProbe(folder, "node.yaml").awaitStart()) {
      node.call("POST", "pause", "");
      node.call(
          "POST",
          "tasks",
          "{'type':'probe','id':'poison','reply':'accepted','maxAttempts':3,'payload':{'halt':true}}");
      node.call(
          "POST",
          "tasks",
          "{'type':'probe','id':'bystander','reply':'accepted','priority':-1,'delayMs':0}");
    }
    // The bystander may run between two crashes, while the poison's lease runs out.
    for (int crash = 0; crash < 3; crash++) {
      try (Server node = Server.withProbe(folder, "node.yaml")) {
        assertThat(node.process.waitFor()).as(node.log()).isEqualTo(9);
      }
    }
    try (Server node = Server.withProbe(folder, "node.yaml").awaitStart()) {
      assertThat(outcome(node, "poison").getString("error")).contains("died 3 times");
      assertThat(outcome(node, "bystander").getMap())
          .containsEntry("state", "succeeded")
          .containsEntry("attempts", 1);
      assertThat(node.call("GET", "dead", "").getJsonArray("tasks")).hasSize(1);
      assertThat(Files.readAllLines(folder.resolve("runs")))
          .filteredOn(run -> run.startsWith("poison"))
          .hasSize(3);
      node.send("POST", "api/pools/pool/dead/poison/retry", "");
      assertThat(node.process.waitFor()).isEqualTo(9);
    }
  }

  @Test
  void aScheduleInTheFileOfServeFires() throws Exception {
    Files.writeString(
        folder.resolve("node.yaml"),
        "http: { port: 0 }\nschedules: [ { name: tick, everyMs: 1000, type: probe, payload: { announce: true } } ]");
    try (Server node = Server.withProbe(folder, "node.yaml").awaitStart()) {
      assertThat(node.awaitLine("running tick@")).isNotEqualTo(node.awaitLine("running tick@"));
    }
  }

  @Test
  void aNodeThatThawsIsToldThatItLostItsTask() throws Exception {
    Tools.require(Postgres.binaries(), "postgresql");
    try (Postgres postgres = configureWithPostgres();
        Server frozen = Server.withProbe(folder, "node.yaml").awaitStart()) {
      Files.writeString(folder.resolve("hold"), String.valueOf(frozen.process.pid()));
      frozen.call(
          "POST",
          "tasks",
          "{'type':'probe','id':'a','reply':'accepted','payload':{'hold':true,'announce':true}}");
      frozen.awaitLine("running a");
      frozen.signal("STOP");
      try (Server other = Server.withProbe(folder, "node.yaml").awaitStart()) {
        assertThat(outcome(other, "a").getLong("result")).isEqualTo(other.process.pid());
        Files.writeString(folder.resolve("hold"), "");
        frozen.signal("CONT");
        assertThat(frozen.awaitLine("pool: lost: ")).contains("id=\"a\"");
        assertThat(postgres.psql("postgres", "SELECT outcome FROM tidepool_task"))
            .isEqualTo(String.valueOf(other.process.pid()));
      }
    }
  }

  @Test
  void aNodesClockAndZoneMoveNeitherLeasesNorDelays() throws Exception {
    Tools.require(Postgres.binaries(), "postgresql");
    Path library;
    try (Stream<Path> files =
        Files.find(
            Path.of("/usr/lib"), 3, (file, attributes) -> file.endsWith("libfaketimeMT.so.1"))) {
      library = Tools.require(files.findAny(), "libfaketime");
    }
    Path offset = Files.writeString(folder.resolve("offset"), "+0");
    Map<String, String> falseClock =
        Map.of(
            "LD_PRELOAD",
            library.toString(),
            "FAKETIME_TIMESTAMP_FILE",
            offset.toString(),
            "FAKETIME_CACHE_DURATION",
            "1",
            "FAKETIME_DONT_FAKE_MONOTONIC",
            "1",
            "FAKETIME_FORCE_MONOTONIC_FIX",
            "0",
            "TZ",
            "Asia/Kathmandu");
    try (Postgres postgres = configureWithPostgres();
        Server node = Server.withProbe(folder, "node.yaml", falseClock).awaitStart()) {
      Files.writeString(folder.resolve("hold"), "all");
      node.call(
          "POST", "tasks", "{'type':'probe','id':'later','reply':'accepted','delayMs':1800000}");
      node.call(
          "POST",
          "tasks",
          "{'type':'probe','id':'a','reply':'accepted','timeoutMs':600000,'payload':{'hold':true,'announce':true}}");
      node.awaitLine("running a");
      Files.writeString(offset, "+1h");
      for (long seen = 0; seen < System.currentTimeMillis() + 3_000_000; ) {
        node.call("POST", "tasks", "{'type':'probe','timeoutMs':1,'payload':{'ms':100}}");
        seen =
            node.call("GET", "failures", "").getJsonArray("tasks").getJsonObject(0).getLong("time");
      }
      String claimedUntil =
          postgres.psql("postgres", "SELECT lease_until FROM tidepool_task WHERE id = 'a'");
      while (postgres
          .psql(
              "postgres",
              "SELECT lease_until > " + claimedUntil + " FROM tidepool_task WHERE id = 'a'")
          .equals("f")) {
        assertThat(node.call("GET", "tasks/a", "").getString("state")).isEqualTo("running");
      }
      assertThat(
              postgres.psql(
                  "postgres",
                  "SELECT state, claim, coalesce(lease_until < extract(epoch FROM now()) * 1000 + 3000, true) FROM tidepool_task ORDER BY seq"))
          .isEqualTo("delayed|0|t\nclaimed|1|t");
    }
  }

  private Postgres configureWithPostgres() throws IOException {
    Postgres postgres = new Postgres();
    Files.writeString(
        folder.resolve("node.yaml"),
        "http: { port: 0 }\nstore: { url: '" + postgres.url("postgres") + "', leaseMs: 3000 }");
    return postgres;
  }

  /** A resend joins the stored task, and waits for its outcome. */
  private static JsonObject outcome(Server node, String id) {
    return node.call("POST", "tasks", "{'type':'probe','durable':true,'id':'" + id + "'}");
  }
}
