package dev.tidepool.app;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.vertx.core.json.JsonObject;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Stream;

/** {@code serve} in a process of its own. */
public final class Server implements AutoCloseable {
  private static final HttpClient CLIENT =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  private static final String END = "\0";

  public final Process process;

  private final BlockingQueue<String> lines = new LinkedBlockingQueue<>();
  private final List<String> log = new CopyOnWriteArrayList<>();
  private String url;

  /** Its environment has {@code TOKEN=s3cret}, which every request carries. */
  Server(Path folder, String... arguments) throws IOException {
    this(folder, Map.of(), arguments);
  }

  static Server withProbe(Path folder, String conf) throws IOException {
    return withProbe(folder, conf, Map.of());
  }

  static Server withProbe(Path folder, String conf, Map<String, String> environment)
      throws IOException {
    return new Server(
        folder,
        environment,
        "--conf",
        conf,
        "--types",
        Path.of("target/test-classes").toAbsolutePath().toString());
  }

  private Server(Path folder, Map<String, String> environment, String... arguments)
      throws IOException {
    this(folder, List.of(), Program.JAR, environment, arguments);
  }

  /** The wrapper is a command that runs the rest. */
  Server(
      Path folder,
      List<String> wrapper,
      String jar,
      Map<String, String> environment,
      String... arguments)
      throws IOException {
    this(
        folder,
        environment,
        Stream.of(
                wrapper,
                List.of(
                    Program.JAVA,
                    "-Xmx256m",
                    "-XX:TieredStopAtLevel=1",
                    "-Dvertx.disableDnsResolver=true",
                    "-jar",
                    jar,
                    "serve"),
                List.of(arguments))
            .flatMap(List::stream)
            .toList());
  }

  /** Any other server, which listens on this port. */
  Server(Path folder, Map<String, String> environment, int port, List<String> command)
      throws IOException {
    this(folder, environment, command);
    url = "http://127.0.0.1:" + port + "/";
  }

  private Server(Path folder, Map<String, String> environment, List<String> command)
      throws IOException {
    ProcessBuilder builder = new ProcessBuilder(command);
    builder.environment().put("TOKEN", "s3cret");
    builder.environment().putAll(environment);
    process = builder.directory(folder.toFile()).redirectErrorStream(true).start();
    BufferedReader output = process.inputReader(UTF_8);
    new Thread(
            () -> {
              try {
                output.lines().filter(log::add).forEach(lines::add);
              } catch (UncheckedIOException killed) {
                // Its output is closed with it.
              }
              lines.add(END);
            })
        .start();
  }

  public String awaitLine(String part) throws InterruptedException {
    String line = lines.take();
    while (!line.contains(part)) {
      assertThat(line).as(this::log).isNotEqualTo(END);
      line = lines.take();
    }
    return line;
  }

  public String log() {
    return String.join("\n", log);
  }

  public Server awaitStart() throws InterruptedException {
    url = awaitLine("Serving on ").substring("Serving on ".length());
    return this;
  }

  public CompletableFuture<HttpResponse<String>> send(
      String method, String path, String singleQuotedJson, String... headerNamesAndValues) {
    Stream<String> headers =
        Stream.concat(
            Stream.of("Content-Type", "application/json"), Stream.of(headerNamesAndValues));
    return CLIENT.sendAsync(
        HttpRequest.newBuilder(URI.create(url + path))
            .headers(headers.toArray(String[]::new))
            .header("Authorization", "Bearer s3cret")
            .method(
                method, HttpRequest.BodyPublishers.ofString(singleQuotedJson.replace('\'', '"')))
            .build(),
        HttpResponse.BodyHandlers.ofString());
  }

  public JsonObject call(String method, String poolPath, String singleQuotedJson) {
    return new JsonObject(
        send(method, "api/pools/pool/" + poolPath, singleQuotedJson).join().body());
  }

  public void signal(String name) throws IOException {
    new ProcessBuilder("bash", "-c", "kill -" + name + " " + process.pid()).start().onExit().join();
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }
}
