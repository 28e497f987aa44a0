package dev.tidepool.web;

import io.vertx.core.http.HttpMethod;
import io.vertx.ext.web.Route;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import io.vertx.ext.web.handler.HttpException;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;

/** What HTTP expects of every route. */
final class Routes {
  private Routes() {}

  /** For GET and HEAD. */
  static Route get(Router router, String path) {
    return router.get(path).method(HttpMethod.HEAD);
  }

  /**
   * Answers 405 if the path has routes and this method is not among theirs, and 404 if it has none.
   */
  static void requireKnown(Router router, RoutingContext context) {
    String mount = Objects.requireNonNullElse(context.mountPoint(), "/").replaceFirst("/$", "");
    String path =
        context
            .normalizedPath()
            .substring(Math.min(mount.length(), context.normalizedPath().length()));
    List<String> allowed =
        router.getRoutes().stream()
            .filter(
                route ->
                    route.getPath() != null
                        && route.methods() != null
                        && matches(route.getPath(), path))
            .flatMap(route -> route.methods().stream().map(HttpMethod::name))
            .distinct()
            .sorted()
            .toList();
    if (allowed.isEmpty()) {
      throw new HttpException(404, "no such route; see openapi.yaml");
    } else if (!allowed.contains(context.request().method().name())) {
      context.response().putHeader("Allow", String.join(", ", allowed));
      throw new HttpException(405, "the method must be " + String.join(" or ", allowed));
    }
    context.next();
  }

  private static boolean matches(String pattern, String path) {
    String[] wanted = pattern.replaceFirst("/$", "").split("/", -1);
    String[] given = path.replaceFirst("/$", "").split("/", -1);
    return wanted.length == given.length
        && IntStream.range(0, wanted.length)
            .allMatch(i -> wanted[i].startsWith(":") || wanted[i].equals(given[i]));
  }
}
