package dev.tidepool.web;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.Tools;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.WebSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;

/** Headless Firefox at a phone's width, driven over WebDriver BiDi, which needs no driver. */
final class Firefox implements AutoCloseable, WebSocket.Listener {
  private final Process process;
  private final WebSocket socket;
  private final String tab;
  private final StringBuilder received = new StringBuilder();
  private volatile CompletableFuture<JsonObject> answer = new CompletableFuture<>();

  Firefox(Path profile) throws IOException {
    String binary = Tools.onPath("firefox-esr", "firefox-esr").toString();
    // So that it reaches nothing but the address that it is given.
    Files.writeString(profile.resolve("user.js"), "user_pref('network.dns.disabled', true);");
    process =
        new ProcessBuilder(
                binary, "--headless", "--remote-debugging-port=0", "--profile", profile.toString())
            .redirectOutput(ProcessBuilder.Redirect.DISCARD)
            .start();
    String address =
        process
            .errorReader(UTF_8)
            .lines()
            .filter(line -> line.contains("listening on ws:"))
            .map(line -> line.substring(line.indexOf("ws:")))
            .findFirst()
            .orElseThrow();
    socket =
        HttpClient.newHttpClient()
            .newWebSocketBuilder()
            .buildAsync(URI.create(address + "/session"), this)
            .join();
    call("session.new", JsonObject.of("capabilities", new JsonObject()));
    tab = call("browsingContext.create", JsonObject.of("type", "tab")).getString("context");
    JsonObject size = JsonObject.of("width", 390, "height", 1_200);
    call("browsingContext.setViewport", JsonObject.of("context", tab, "viewport", size));
  }

  void open(String url) {
    call("browsingContext.navigate", JsonObject.of("context", tab, "url", url, "wait", "complete"));
  }

  /** Of an expression that gives text, or a promise of it. */
  Object evaluate(String expression) {
    JsonObject target = JsonObject.of("context", tab);
    JsonObject outcome =
        call(
            "script.evaluate",
            JsonObject.of("expression", expression, "target", target, "awaitPromise", true));
    assertThat(outcome.getString("type")).as("%s", outcome).isEqualTo("success");
    return outcome.getJsonObject("result").getValue("value");
  }

  private JsonObject call(String method, JsonObject parameters) {
    answer = new CompletableFuture<>();
    socket
        .sendText(JsonObject.of("id", 1, "method", method, "params", parameters).encode(), true)
        .join();
    JsonObject reply = answer.orTimeout(60, TimeUnit.SECONDS).join();
    assertThat(reply.getString("type")).as("%s", reply).isEqualTo("success");
    return reply.getJsonObject("result");
  }

  @Override
  public CompletionStage<?> onText(WebSocket from, CharSequence part, boolean last) {
    received.append(part);
    if (last) {
      answer.complete(new JsonObject(received.toString()));
      received.setLength(0);
    }
    from.request(1);
    return null;
  }

  @Override
  public void close() {
    try {
      call("browser.close", new JsonObject());
    } catch (RuntimeException | AssertionError unheard) {
      process.destroyForcibly();
    }
    // It writes to its profile until it has ended.
    process.onExit().join();
  }
}
