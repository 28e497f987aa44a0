package dev.tidepool.web;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.Tools;
import io.vertx.core.json.Json;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.stream.Stream;

/** Headless Chromium, driven over WebDriver. */
public final class Browser implements AutoCloseable {
  private final HttpClient client = HttpClient.newHttpClient();
  private Process driver;
  private String session;

  public Browser() throws IOException {
    String packages = "chromium chromium-driver";
    String binary = Tools.onPath("chromium", packages).toString();
    // It needs its port for both IPv4 and IPv6, and exits if the one that it picks is free for only
    // one.
    for (int tries = 0; session == null && tries < 5; tries++) {
      driver =
          new ProcessBuilder(Tools.onPath("chromedriver", packages).toString(), "--port=0")
              .redirectError(ProcessBuilder.Redirect.DISCARD)
              .start();
      session =
          driver
              .inputReader(UTF_8)
              .lines()
              .filter(line -> line.contains("successfully on port"))
              .map(line -> "http://127.0.0.1:" + line.replaceAll("\\D", "") + "/session")
              .findFirst()
              .orElse(null);
    }
    assertThat(session).as("chromedriver has started").isNotNull();
    JsonArray flags =
        JsonArray.of(
            "--headless",
            "--disable-gpu",
            "--window-size=1280,900",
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

  public void open(String url) {
    call("/url", JsonObject.of("url", url));
  }

  public Object evaluate(String expression) {
    return call(
        "/execute/sync", JsonObject.of("script", "return " + expression, "args", List.of()));
  }

  /** Returns once the page has changed so that the element has this text. */
  public void awaitText(String selector, String text) {
    await(
        "document.querySelector(%s)?.textContent.includes(%s)"
            .formatted(Json.encode(selector), Json.encode(text)));
  }

  /** Returns once the page has changed so that the expression is true. */
  public void await(String expression) {
    String script =
        """
        const check = () => (%s) && arguments[0](true);
        new MutationObserver(check).observe(document, { subtree: true, childList: true, characterData: true, attributes: true });
        setTimeout(() => arguments[0](document.body.innerText), 25000);
        check();""";
    assertThat(
            call(
                "/execute/async",
                JsonObject.of("args", List.of(), "script", script.formatted(expression))))
        .as(expression)
        .isEqualTo(true);
  }

  /** Moves the mouse to the middle of the element. */
  void point(String selector) {
    await("document.querySelector(" + Json.encode(selector) + ")");
    evaluate(
        "document.querySelector("
            + Json.encode(selector)
            + ").scrollIntoView({ block: 'nearest' })");
    mouse(JsonObject.of("type", "pointerMove", "origin", element(selector), "x", 0, "y", 0));
  }

  void pointAway() {
    mouse(JsonObject.of("type", "pointerMove", "origin", "viewport", "x", 1, "y", 1));
  }

  /** Clicks wherever the mouse is. */
  void press() {
    mouse(
        JsonObject.of("type", "pointerDown", "button", 0),
        JsonObject.of("type", "pointerUp", "button", 0));
  }

  private void mouse(JsonObject... actions) {
    call(
        "/actions",
        JsonObject.of(
            "actions",
            List.of(JsonObject.of("type", "pointer", "id", "mouse", "actions", List.of(actions)))));
  }

  void doubleClick(String selector) {
    point(selector);
    JsonObject down = JsonObject.of("type", "pointerDown", "button", 0);
    JsonObject up = JsonObject.of("type", "pointerUp", "button", 0);
    mouse(down, up, down, up);
    pointAway();
  }

  void becomePhone() {
    devTools(
        "Emulation.setDeviceMetricsOverride",
        JsonObject.of("width", 390, "height", 1_200, "deviceScaleFactor", 1, "mobile", true));
    devTools("Emulation.setTouchEmulationEnabled", JsonObject.of("enabled", true));
  }

  /** Selects what the input has, and types over it. */
  void replace(String selector, String text) {
    evaluate("document.querySelector(" + Json.encode(selector) + ").select()");
    type(text);
  }

  /** Types wherever the focus is. */
  void type(String text) {
    List<JsonObject> keys =
        text.chars()
            .mapToObj(Character::toString)
            .flatMap(
                key ->
                    Stream.of("keyDown", "keyUp")
                        .map(type -> JsonObject.of("type", type, "value", key)))
            .toList();
    call(
        "/actions",
        JsonObject.of(
            "actions", List.of(JsonObject.of("type", "key", "id", "keys", "actions", keys))));
  }

  private Object element(String selector) {
    return call("/element", JsonObject.of("using", "css selector", "value", selector));
  }

  void reload() {
    call("/refresh", new JsonObject());
  }

  void openInNewWindow(String url) {
    JsonObject window = (JsonObject) call("/window/new", JsonObject.of("type", "window"));
    call("/window", JsonObject.of("handle", window.getString("handle")));
    open(url);
  }

  /** With the mouse, which then leaves. */
  public void click(String selector) {
    point(selector);
    press();
    pointAway();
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
