package dev.tidepool.web;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidepool.PoolFixture;
import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.TaskContext;
import io.vertx.core.http.HttpServer;
import io.vertx.core.json.JsonObject;
import io.vertx.ext.web.Router;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/**
 * A pool behind a router that is mounted under {@code /ops}, and a client that may send any header.
 */
abstract class WebFixture extends PoolFixture {
  static final String JSON = "Content-Type: application/json";

  HttpServer server;
  Router root;
  Router mounted;
  long stallMs = 10_000;

  record Answer(int code, String head, String body) {
    JsonObject json() {
      return new JsonObject(body);
    }
  }

  void serve(Access access, PoolOptions options) {
    deploy(options);
    serve(access);
  }

  String page() {
    return "http://127.0.0.1:" + server.actualPort() + "/ops/";
  }

  /** Serves the pool that has been started, and these. */
  void serve(Access access, ThreadPoolManager... more) {
    pool.register("echo", TaskContext::payload)
        .register("wait", task -> gate.await(1, TimeUnit.HOURS))
        .register(
            "throw",
            task -> {
              throw new IOException(task.payload().getString("message"));
            });
    root = Router.router(vertx);
    PoolRouter router =
        new PoolRouter(
                access,
                Stream.concat(Stream.of(pool), Stream.of(more)).toArray(ThreadPoolManager[]::new))
            .metrics(() -> "up 1\n")
            .poolAction("Say hello", shown -> logged.add("hello " + shown.name()));
    router.stallMs = stallMs;
    mounted = router.build();
    root.route("/ops/*").subRouter(mounted);
    listen(0);
  }

  void listen(int port) {
    server = vertx.createHttpServer().requestHandler(root).listen(port, "127.0.0.1").await();
  }

  Answer post(String path, String singleQuotedJson) throws IOException {
    return send("POST /api/pools/pool/" + path, singleQuotedJson.replace('\'', '"'), JSON);
  }

  Answer send(String methodAndPath, String body, String... headers) throws IOException {
    try (Socket socket = open(methodAndPath, body, headers)) {
      List<String> parts =
          List.of(new String(socket.getInputStream().readAllBytes(), UTF_8).split("\r\n\r\n", 2));
      return new Answer(
          Integer.parseInt(parts.get(0).substring(9, 12)), parts.get(0), parts.get(1));
    }
  }

  Socket open(String methodAndPath, String body, String... headers) throws IOException {
    List<String> lines =
        new ArrayList<>(
            List.of(methodAndPath.replace(" /", " /ops/") + " HTTP/1.1", "Connection: close"));
    lines.addAll(List.of(headers));
    if (lines.stream().noneMatch(line -> line.startsWith("Host:"))) {
      lines.add("Host: 127.0.0.1:" + server.actualPort());
    }
    if (lines.stream().noneMatch(line -> line.matches("(Content-Length|Transfer-Encoding):.*"))) {
      lines.add("Content-Length: " + body.getBytes(UTF_8).length);
    }
    Socket socket = new Socket(InetAddress.getLoopbackAddress(), server.actualPort());
    socket.setSoTimeout(30_000);
    socket
        .getOutputStream()
        .write((String.join("\r\n", lines) + "\r\n\r\n" + body).getBytes(UTF_8));
    return socket;
  }
}
