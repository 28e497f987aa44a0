package dev.tidepool.web;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.Tools;
import io.vertx.core.json.Json;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.io.BufferedReader;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;

/** Headless Chromium, driven over WebDriver. */
final class Browser implements AutoCloseable {
  private final HttpClient client = HttpClient.newHttpClient();
  private final Process driver;
  private String session;

  Browser() throws IOException {
    String packages = "chromium chromium-driver";
    String binary = Tools.onPath("chromium", packages).toString();
    driver =
        new ProcessBuilder(Tools.onPath("chromedriver", packages).toString(), "--port=0")
            .redirectError(ProcessBuilder.Redirect.DISCARD)
            .start();
    BufferedReader output = driver.inputReader(UTF_8);
    session =
        "http://127.0.0.1:"
            + output
                .lines()
                .filter(line -> line.contains("successfully on port"))
                .findFirst()
                .orElseThrow()
                .replaceAll("\\D", "")
            + "/session";
    JsonArray flags =
        JsonArray.of(
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
    if (System.getProperty("user.name").equals("root")) {
      flags.add("--no-sandbox");
    }
    session +=
        "/"
            + ((JsonObject)
                    call(
                        "",
                        JsonObject.of(
                            "capabilities",
                            JsonObject.of(
                                "alwaysMatch",
                                JsonObject.of(
                                    "goog:chromeOptions",
                                    JsonObject.of("binary", binary, "args", flags))))))
                .getString("sessionId");
  }

  void open(String url) {
    call("/url", JsonObject.of("url", url));
  }

  Object evaluate(String expression) {
    return call(
        "/execute/sync", JsonObject.of("script", "return " + expression, "args", List.of()));
  }

  /** Returns once the page has changed so that the element has this text. */
  void awaitText(String selector, String text) {
    call(
        "/execute/async",
        JsonObject.of(
            "args",
            List.of(selector, text),
            "script",
            """
        const [selector, text, done] = arguments;
        const check = () => document.querySelector(selector)?.textContent.includes(text) && done();
        new MutationObserver(check).observe(document, { subtree: true, childList: true, characterData: true });
        check();"""));
  }

  void click(String selector) {
    evaluate("document.querySelector(" + Json.encode(selector) + ").click()");
  }

  void screenshot(Path file, int width, int height, String scheme) throws IOException {
    devTools(
        "Emulation.setDeviceMetricsOverride",
        JsonObject.of(
            "width", width, "height", height, "deviceScaleFactor", 1, "mobile", width < 500));
    devTools(
        "Emulation.setEmulatedMedia",
        JsonObject.of(
            "features", List.of(JsonObject.of("name", "prefers-color-scheme", "value", scheme))));
    call(
        "/execute/async",
        JsonObject.of(
            "args",
            List.of(),
            "script",
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"));
    Files.write(
        file,
        Base64.getDecoder()
            .decode(
                ((JsonObject) devTools("Page.captureScreenshot", new JsonObject()))
                    .getString("data")));
  }

  private Object devTools(String command, JsonObject parameters) {
    return call("/goog/cdp/execute", JsonObject.of("cmd", command, "params", parameters));
  }

  private Object call(String path, JsonObject body) {
    HttpRequest.Builder request =
        HttpRequest.newBuilder(URI.create(session + path)).version(HttpClient.Version.HTTP_1_1);
    HttpResponse<String> response =
        client
            .sendAsync(
                (body == null
                        ? request.DELETE()
                        : request.POST(HttpRequest.BodyPublishers.ofString(body.encode())))
                    .build(),
                HttpResponse.BodyHandlers.ofString())
            .join();
    assertThat(response.statusCode()).as("%s %s: %s", path, body, response.body()).isEqualTo(200);
    return new JsonObject(response.body()).getValue("value");
  }

  @Override
  public void close() {
    try {
      call("", null);
    } finally {
      driver.destroy();
    }
  }
}
