package dev.tidepool.web;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.TypeOptions;
import dev.tidepool.util.Keys;
import io.vertx.core.json.Json;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.snakeyaml.engine.v2.api.Load;
import org.snakeyaml.engine.v2.api.LoadSettings;

class ApiTest extends WebFixture {
  @BeforeEach
  void start() {
    serve(Access.loopbackOnly(), options(1, 1).setQueueCapacity(100));
  }

  @Test
  void aTaskIsSubmittedLookedUpListedAndCancelled() throws IOException {
    assertThat(post("tasks", "{'type':'echo','payload':{'a':'é'}}").json().getJsonObject("result"))
        .isEqualTo(JsonObject.of("a", "é"));
    assertThat(post("tasks", "{'type':'wait','id':'a/b c','reply':'accepted'}").code())
        .isEqualTo(202);
    awaitStats(stats -> !pool.running().isEmpty());
    assertThat(send("GET /api/pools/pool/tasks/a%2Fb%20c", "").json().getString("state"))
        .isEqualTo("running");
    assertThat(send("GET /api/pools/pool/running", "").body()).contains("a/b c");
    assertThat(send("DELETE /api/pools/pool/tasks/a%2Fb%20c", "").json().getBoolean("cancelled"))
        .isTrue();
  }

  @Test
  void everyFailureIsListedAndErrorsAreJsonWithTheCause() throws IOException {
    for (int i = 0; i < 3; i++) {
      assertThat(post("tasks", "{'type':'throw','payload':{'message':'boom'}}").json().getMap())
          .containsEntry("code", 500)
          .containsEntry("error", "java.io.IOException: boom");
    }
    assertThat(send("GET /api/pools/pool/failures", "").json().getJsonArray("tasks")).hasSize(3);
    assertThat(post("tasks", "{'type':'echo','priority':'high'}").json().getMap())
        .containsEntry("code", 400);
    assertThat(post("tasks", "{'type':").json().getString("error")).contains("not JSON");
    assertThat(post("tasks", "{'type':'echo','type':'wait'}").json().getString("error"))
        .contains("Duplicate");
    assertThat(post("tasks", "{'type':'echo'}{}").code()).isEqualTo(400);
    assertThat(post("tasks", "[]").code()).isEqualTo(400);
    assertThat(send("GET /api/pools/other/stats", "").json().getString("error"))
        .contains("unknown pool");
    assertThat(send("GET /nothing", "").json().getInteger("code")).isEqualTo(404);
  }

  @Test
  void aFullPoolSaysWhenToTryAgain() throws IOException {
    assertThat(post("pause", "").json().getString("state")).isEqualTo("paused");
    IntStream.range(0, 100).forEach(i -> pool.submit("echo", () -> i));
    assertThat(post("tasks", "{'type':'echo'}"))
        .matches(answer -> answer.code() == 429 && answer.head().contains("Retry-After: 1"));
    assertThat(post("resize", "{'maxWorkers':7}").json().getInteger("maxWorkers")).isEqualTo(7);
    assertThat(post("resume", "{}").json().getString("state")).isEqualTo("running");
  }

  @Test
  void headWorksAWrongMethodIsNamedAndAnyIdCanBeReached() throws IOException {
    assertThat(send("HEAD /health", "").code()).isEqualTo(200);
    assertThat(send("PUT /api/pools/pool/tasks/a", ""))
        .matches(
            answer -> answer.code() == 405 && answer.head().contains("Allow: DELETE, GET, HEAD"));
    assertThat(send("GET /api/pools/pool/pause", "").code()).isEqualTo(405);
    pool.pause();
    for (String id : List.of(".", "..")) {
      post("tasks", "{'type':'echo','reply':'accepted','id':'" + id + "'}");
      assertThat(send("GET /api/pools/pool/task?id=" + id, "").json().getString("id"))
          .isEqualTo(id);
      assertThat(post("cancel", "{'id':'" + id + "'}").code()).isEqualTo(200);
    }
    assertThat(
            send(
                    "GET /api/pools/pool/tasks?state=cancelled&limit=1&since=2020-01-01T00:00+01:00",
                    "")
                .json()
                .getString("next"))
        .isNotNull();
    assertThat(send("GET /api/pools/pool/tasks?stat=failed", "").json().getString("error"))
        .contains("unknown key");
    assertThat(post("cancel", "{}").json().getString("error"))
        .contains("one of id, filter and confirm");
    assertThat(post("tasks", "{'type':'echo','payload':s3cret}").body())
        .contains("line 1")
        .doesNotContain("s3cret");
  }

  @Test
  void bodiesThatAreStillComingTakeOnlyWhatTheyHaveSent() throws IOException {
    List<Socket> slow = new ArrayList<>();
    for (int i = 0; i < 96; i++) {
      slow.add(
          open(
              "POST /api/pools/pool/tasks",
              "",
              JSON,
              i < 64 ? "Transfer-Encoding: chunked" : "Content-Length: " + Bodies.MAX_BYTES));
    }
    assertThat(post("tasks", "{'type':'echo'}").code()).isEqualTo(200);
    for (Socket socket : slow.subList(0, 64)) {
      socket.getOutputStream().write("f\r\n{\"type\":\"echo\"}\r\n0\r\n\r\n".getBytes(UTF_8));
      assertThat(lines(socket).findFirst().orElseThrow()).contains("200");
    }
    for (Socket socket : slow) {
      socket.close();
    }
  }

  @Test
  void aBodyThatStallsIsRefusedAndItsConnectionClosed() throws IOException {
    server.close().await();
    pool.close().await();
    stallMs = 20;
    start();
    assertThat(send("POST /api/pools/pool/tasks", "{", JSON, "Content-Length: 9").code())
        .isEqualTo(408);
  }

  @Test
  void aBodyThatTheApplicationHasReadIsTaken() throws IOException {
    root.route().order(-1).handler(io.vertx.ext.web.handler.BodyHandler.create(false));
    assertThat(post("tasks", "{'type':'echo'}").code()).isEqualTo(200);
  }

  @Test
  void healthTurnsDuringADrain() throws Exception {
    assertThat(send("GET /health", "").code()).isEqualTo(200);
    block(1);
    pool.close();
    assertThat(send("GET /health", "").code()).isEqualTo(503);
  }

  @Test
  void bodiesThatAreTooBigOrTooDeepAreRefused() throws IOException {
    assertThat(statusLine("", "Content-Length: " + (Bodies.MAX_BYTES + 1))).contains("413");
    assertThat(
            statusLine(
                "100001\r\n" + "x".repeat(Bodies.MAX_BYTES + 1) + "\r\n",
                "Transfer-Encoding: chunked"))
        .contains("413");
    IntFunction<String> nested =
        depth -> "{'type':'echo','payload':" + "{'a':".repeat(depth - 1) + "1" + "}".repeat(depth);
    assertThat(post("tasks", nested.apply(Bodies.MAX_DEPTH)).code()).isEqualTo(200);
    assertThat(post("tasks", nested.apply(Bodies.MAX_DEPTH + 1)).json().getString("error"))
        .contains("deeper than 64");
  }

  @Test
  void queuedBytesAreBoundedAndGivenBack() throws IOException {
    String megabyte =
        "{'type':'echo','reply':'accepted','payload':{'a':'" + "x".repeat(1_040_000) + "'}}";
    pool.pause();
    for (int round = 0; round < 2; round++) {
      for (int i = 0; i < 32; i++) {
        assertThat(post("tasks", megabyte).code()).isEqualTo(202);
      }
      assertThat(statusLine("", "Content-Length: 1040000")).contains("429");
      pool.queue().clearAllTask();
    }
  }

  @Test
  void aStreamStartsWithHistoryAndASlowClientIsDropped() throws IOException {
    List<Socket> clients = new ArrayList<>();

    for (int i = 0; i < 64; i++) {
      clients.add(open("GET /api/pools/pool/stream", ""));
      assertThat(
              lines(clients.get(i))
                  .dropWhile(line -> !line.equalsIgnoreCase("X-Accel-Buffering: no"))
                  .filter(line -> line.startsWith("data: "))
                  .findFirst()
                  .orElseThrow())
          .contains("\"limit\"");
    }
    assertThat(send("GET /api/pools/pool/stream", "").code()).isEqualTo(429);
    for (Socket client : clients.subList(1, 64)) {
      client.close();
    }
    // Far more than the socket's buffers hold, while the last client reads nothing.
    for (int i = 0; i < 300; i++) {
      vertx
          .eventBus()
          .publish("pool.events", JsonObject.of("event", "grew", "reason", "x".repeat(100_000)));
    }
    awaitStats(stats -> true);
    assertThat(clients.get(0).getInputStream().readAllBytes().length).isLessThan(20_000_000);
  }

  @Test
  void anOperatorSetsALimitAndSeesTheEvidence() throws IOException {
    assertThat(
            post("limit", "{'type':'echo','min':1,'max':1}")
                .json()
                .getJsonObject("types")
                .getJsonObject("echo")
                .getInteger("max"))
        .isOne();
    assertThat(send("GET /api/pools/pool/evidence?type=echo", "").json().getString("conclusion"))
        .endsWith("exactly 1");
    assertThat(
            List.of(
                post("relearn", "{'type':'echo'}").code(),
                post("relearn", "{'type':'none'}").code(),
                post("limit", "{'type':'echo','min':0}").code()))
        .containsExactly(200, 404, 400);
  }

  @Test
  void aPoolThatHasNotStartedAnswers503AndItsPastKeepsOnlyTheBusiestTypes() throws IOException {
    pool = ThreadPoolManager.create(vertx, options(1, 1).setName("late").setStatsIntervalMs(10));
    IntStream.range(0, 100).forEach(i -> pool.register("type-" + i, new TypeOptions()));
    serve(Access.loopbackOnly());
    assertThat(send("GET /api/pools/late/tasks/17", "").code()).isEqualTo(503);
    pool.start().await();
    assertThat(send("GET /api/pools/late/tasks/17", "").code()).isEqualTo(404);
    pool.submit("type-99", () -> gate.await(1, TimeUnit.HOURS));
    JsonArray past;
    do {
      past = send("GET /api/pools/late/history", "").json().getJsonArray("stats");
    } while (past.getJsonObject(past.size() - 1).getInteger("active") == 0);
    assertThat(past.getJsonObject(past.size() - 1).getJsonObject("types").fieldNames())
        .hasSize(16)
        .contains("type-99");
  }

  @Test
  void theOpenApiFileDescribesExactlyTheRoutesAndTheMessage() throws IOException {
    String text =
        Json.encode(
            new Load(LoadSettings.builder().build())
                .loadFromString(send("GET /openapi.yaml", "").body()));
    assertThat(text)
        .as("a comma in a flow mapping makes a key without a value")
        .doesNotContain(":null");
    JsonObject spec = new JsonObject(text);
    String manual = Files.readString(Path.of("docs/http.md"));
    assertThat(manual).as("an empty line ends a table").doesNotContain("|\n\n| `");
    spec.getJsonObject("paths")
        .forEach(
            path ->
                ((JsonObject) path.getValue())
                    .fieldNames()
                    .forEach(
                        method ->
                            assertThat(manual)
                                .contains(
                                    "`"
                                        + method.toUpperCase(Locale.ROOT)
                                        + " "
                                        + path.getKey().replace("/api/pools/{name}", "…")
                                        + "`")));
    JsonObject paths = spec.getJsonObject("paths");
    assertThat(
            paths.fieldNames().stream()
                .flatMap(
                    path ->
                        paths.getJsonObject(path).fieldNames().stream()
                            .map(
                                method ->
                                    method.toUpperCase(Locale.ROOT)
                                        + " "
                                        + path.replaceAll("\\{(\\w+)}", ":$1"))))
        .containsExactlyInAnyOrderElementsOf(
            mounted.getRoutes().stream()
                .filter(route -> route.getPath() != null && !route.getPath().matches("/|.*\\..*"))
                .flatMap(
                    route ->
                        route.methods().stream()
                            .filter(method -> !method.name().equals("HEAD"))
                            .map(method -> method + " " + route.getPath()))
                .toList());
    assertThat(
            spec.getJsonObject("components")
                .getJsonObject("schemas")
                .getJsonObject("Submission")
                .getJsonObject("properties")
                .fieldNames())
        .containsExactlyInAnyOrderElementsOf(
            Stream.concat(Keys.TASK.stream(), Stream.of("payload", "reply", "durable")).toList());
  }

  private String statusLine(String body, String header) throws IOException {
    try (Socket socket = open("POST /api/pools/pool/tasks", body, JSON, header)) {
      return lines(socket).findFirst().orElseThrow();
    }
  }

  private static Stream<String> lines(Socket socket) throws IOException {
    return new BufferedReader(new InputStreamReader(socket.getInputStream(), UTF_8)).lines();
  }
}
