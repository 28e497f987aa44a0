package dev.tidepool.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.Postgres;
import dev.tidepool.Tools;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Builds the example as a project of its own, on the oldest and the newest Vert.x, and runs it on
 * PostgreSQL.
 */
@Timeout(400)
@Tag("proof")
class OrdersExampleIT {
  private static final String ORDER = "{'customer':'ada','cents':100}";

  @TempDir Path project;

  @ParameterizedTest
  @ValueSource(strings = {"5.0.7", "5.2.3"})
  void aSigtermInMidRequestLosesNothing(String vertx) throws Exception {
    Tools.require(Postgres.binaries(), "postgresql");
    build(vertx);
    try (Postgres postgres = new Postgres()) {
      try (Server service = start(postgres)) {
        List<CompletableFuture<HttpResponse<String>>> rush =
            Stream.generate(() -> service.send("POST", "orders", ORDER)).limit(15).toList();
        List<Integer> codes = rush.stream().map(response -> response.join().statusCode()).toList();
        // On a slow machine, an order may be refused before it has begun.
        assertThat(codes).contains(200).isSubsetOf(200, 429, 504);
        assertThat(service.send("POST", "orders", "{'customer':'ada'}").join())
            .matches(answer -> answer.statusCode() == 400 && answer.body().contains("cents"));
        assertThat(service.send("GET", "orders/1", "").join().body()).contains("paid-order-1");
        assertThat(service.send("GET", "orders/999", "").join().statusCode()).isEqualTo(404);
        assertThat(service.send("GET", "ops/lit/lit-html.js", "").join().statusCode())
            .isEqualTo(200);

        long next = Long.parseLong(postgres.psql("postgres", "SELECT max(id) + 1 FROM orders"));
        CompletableFuture<HttpResponse<String>> last = service.send("POST", "orders", ORDER);
        service.awaitLine("charging order-" + next);
        service.signal("TERM");
        assertThat(last.join().body()).as(service.log()).contains("paid-order-" + next);
        service.process.waitFor();
        assertThat(service.log()).doesNotContain("ERROR", "SEVERE");
      }
      assertThat(postgres.psql("postgres", "SELECT count(*) FROM orders WHERE payment IS NULL"))
          .isEqualTo("0");
      try (Server service = start(postgres)) {
        assertThat(
                service
                    .send(
                        "POST", "ops/api/pools/orders/runSchedule", "{'schedule':'nightly-report'}")
                    .join()
                    .statusCode())
            .isEqualTo(200);
        String allDone =
            "SELECT count(*) = (SELECT count(*) FROM sent_emails) AND sum(cents) = (SELECT sum(cents) FROM reports) FROM orders";
        while (!postgres.psql("postgres", allDone).equals("t")) {
          assertThat(service.process.isAlive() && !Thread.currentThread().isInterrupted())
              .as(service.log())
              .isTrue();
        }
        aBatchHoldsUpNeitherRequestsNorAnotherShop(service, postgres);
      }
    }
  }

  private static void aBatchHoldsUpNeitherRequestsNorAnotherShop(Server service, Postgres postgres)
      throws IOException {
    assertThat(service.send("POST", "audits/9000", "").join().body()).contains("9000");
    assertThat(service.send("POST", "audits/5", "", "X-Shop", "small").join().statusCode())
        .isEqualTo(200);
    String done = "SELECT count(*) FROM tidepool_task WHERE tenant = '%s' AND state = 'succeeded'";
    while (!postgres.psql("postgres", done.formatted("small")).equals("5")) {
      assertThat(service.send("GET", "orders/1", "").join().statusCode()).isEqualTo(200);
    }
    assertThat(Long.parseLong(postgres.psql("postgres", done.formatted("main")))).isLessThan(4_500);
    JsonObject stats =
        new JsonObject(service.send("GET", "ops/api/pools/orders/stats", "").join().body());
    assertThat(stats.getJsonObject("downstreams").getJsonObject("db").getJsonArray("types"))
        .containsExactlyInAnyOrder("orders", "audit", "email", "report");
  }

  private void build(String vertx) throws IOException {
    Path example = Path.of("examples/orders").toAbsolutePath();
    Program.run(
        project,
        "cp",
        "-r",
        example.resolve("pom.xml").toString(),
        example.resolve("src").toString(),
        ".");
    try (InstalledLibrary library = new InstalledLibrary()) {
      Program build =
          library.maven(
              project,
              "compile",
              "-Dtidepool.version=" + InstalledLibrary.VERSION,
              "-Dvertx.version=" + vertx);
      assertThat(build.exit()).as(build.out()).isZero();
    }
    assertThat(project.resolve("target/dependency/vertx-core-" + vertx + ".jar")).exists();
  }

  private Server start(Postgres postgres) throws IOException, InterruptedException {
    int port = Postgres.freePort();
    Server service =
        new Server(
            project,
            Map.of(
                "DATABASE_URL",
                postgres.jdbcUrl("postgres"),
                "OPS_TOKEN",
                "s3cret",
                "PORT",
                "" + port),
            port,
            List.of(
                Program.JAVA,
                "-XX:TieredStopAtLevel=1",
                "-cp",
                "target/classes:target/dependency/*",
                "com.example.orders.Main"));
    service.awaitLine("Succeeded in deploying");
    return service;
  }
}
