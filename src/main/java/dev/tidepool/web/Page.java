package dev.tidepool.web;

import io.vertx.core.buffer.Buffer;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;

/** The dashboard's files. */
final class Page {
  private static final String UPLOT = "/META-INF/resources/webjars/uplot/1.6.30/dist/";

  /** The build takes those under lit from the lit-html WebJar, so users need not add it. */
  private static final List<String> SCRIPTS =
      List.of(
          "actions",
          "api",
          "charts",
          "dashboard",
          "dead",
          "downstreams",
          "evidence",
          "format",
          "limit",
          "overview",
          "polling",
          "schedules",
          "state",
          "steady",
          "summary",
          "task",
          "tasks",
          "type",
          "types",
          "verdict",
          "widgets",
          "lit/lit-html",
          "lit/directive",
          "lit/directive-helpers",
          "lit/directives/repeat");

  private Page() {}

  static void addTo(Router router) {
    router.get().handler(Page::addSlash);
    addFile(router, "/", "index.html", "text/html");
    addFile(router, "/dashboard.css", "dashboard.css", "text/css");
    SCRIPTS.forEach(
        script -> addFile(router, "/" + script + ".js", script + ".js", "text/javascript"));
    addFile(router, "/uplot.js", UPLOT + "uPlot.iife.min.js", "text/javascript");
    addFile(router, "/uplot.css", UPLOT + "uPlot.min.css", "text/css");
    addFile(router, "/openapi.yaml", "openapi.yaml", "application/yaml");
  }

  /** The page's links are relative, so that it can be mounted anywhere. */
  private static void addSlash(RoutingContext context) {
    String path = context.request().path();
    String query = context.request().query();
    if ((context.normalizedPath() + "/").equals(context.mountPoint())) {
      context.redirect(
          "./"
              + path.substring(path.lastIndexOf('/') + 1)
              + "/"
              + (query == null ? "" : "?" + query));
    } else {
      context.next();
    }
  }

  /**
   * Without uPlot's WebJar its two files are missing, and the page says so where the charts would
   * be.
   */
  private static void addFile(Router router, String path, String resource, String type) {
    try (InputStream in = Page.class.getResourceAsStream(resource)) {
      if (in != null) {
        Buffer content = Buffer.buffer(in.readAllBytes());
        Routes.get(router, path)
            .handler(
                context ->
                    context
                        .response()
                        .putHeader("Content-Type", type + "; charset=utf-8")
                        .end(content));
      }
    } catch (IOException unreadable) {
      throw new UncheckedIOException(unreadable);
    }
  }
}
