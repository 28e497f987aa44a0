package dev.tidepool.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.TaskType;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(120)
class ServeIT {
  private static final String HTTP = "http: { port: 0, token: '${TOKEN}' }\n";

  @TempDir Path folder;

  @Test
  void itRunsAUsersTypeFollowsItsFileAndDrainsOnSigterm() throws Exception {
    Path source =
        Files.writeString(
            folder.resolve("Shout.java"),
            """
        public class Shout implements dev.tidepool.api.TaskType {
          public String name() { return "shout"; }
          public Object handle(dev.tidepool.api.TaskContext task) { return task.payload().getString("text") + "!"; }
        }""");
    ToolProvider.getSystemJavaCompiler()
        .run(null, null, null, "-cp", Program.JAR, source.toString());
    Files.writeString(
        Files.createDirectories(folder.resolve("META-INF/services"))
            .resolve(TaskType.class.getName()),
        "Shout");
    Path conf = Files.writeString(folder.resolve("t.yaml"), HTTP);
    try (Server server = new Server(folder, "--conf", "t.yaml", "--demo", "--types", ".")) {
      assertThat(
              server
                  .awaitStart()
                  .call("POST", "tasks", "{'type':'shout','payload':{'text':'hi'}}")
                  .getString("result"))
          .isEqualTo("hi!");
      assertThat(server.send("GET", "metrics", "").join().body())
          .contains("tidepool_tasks_total{outcome=\"succeeded\",pool=\"pool\",type=\"shout\"} 1");

      Files.writeString(conf, HTTP + "pools: [ { maxWorkers: 7 } ]");
      server.awaitLine("resized pool to 1..7");
      for (String broken :
          List.of(
              "", "http: { token: s3cret", "# nothing", HTTP + "pools: [ { maxWorkers: 0 } ]")) {
        Files.writeString(conf, broken);
        server.awaitLine("nothing was changed");
      }
      assertThat(server.call("GET", "stats", "").getInteger("maxWorkers")).isEqualTo(7);

      server.call("POST", "pause", "");
      server.call(
          "POST",
          "tasks",
          "{'type':'sleep','payload':{'ms':3600000},'id':'long','reply':'accepted','durable':false}");
      server.signal("TERM");
      server.awaitLine("Draining");
      assertThat(server.send("GET", "health", "").join().statusCode()).isEqualTo(503);
      assertThat(server.call("DELETE", "tasks/long", "").getBoolean("cancelled")).isTrue();
      assertThat(server.process.waitFor()).isZero();
      assertThat(server.log()).doesNotContain("s3cret", "\tat ");
    }
  }

  @Test
  void theDemoRunsRequestsBesideABatch() throws Exception {
    Files.writeString(folder.resolve("t.yaml"), HTTP);
    try (Server server = new Server(folder, "--conf", "t.yaml", "--demo").awaitStart()) {
      assertThat(server.send("POST", "api/actions/Shared%20database", "").join().statusCode())
          .isEqualTo(202);
      JsonObject stats;
      do {
        stats = server.call("GET", "stats", "");
      } while (stats.getJsonObject("types").getJsonObject("orders").getLong("succeeded") == 0);
      assertThat(stats.getJsonObject("downstreams").getJsonObject("db").getJsonArray("types"))
          .containsExactlyInAnyOrder("orders", "export");
    }
  }

  @Test
  void aMissingFileOrABusyPortEndsTheStartWithOneLine() throws IOException {
    assertThat(Program.app(folder, "serve", "--conf", "none.yaml"))
        .isEqualTo(new Program(1, "", "tidepool: none.yaml: there is no such file\n"));
    try (ServerSocket taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      Files.writeString(
          folder.resolve("t.json"), "{\"http\":{\"port\":" + taken.getLocalPort() + "}}");
      Program busy = Program.app(folder, "serve", "--conf", "t.json");
      assertThat(busy.exit()).isOne();
      assertThat(busy.err())
          .hasLineCount(1)
          .contains(taken.getLocalPort() + ": Address already in use");
    }
  }
}
