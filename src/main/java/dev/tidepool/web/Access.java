package dev.tidepool.web;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidepool.util.Addresses;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.net.HostAndPort;
import io.vertx.core.net.SocketAddress;
import io.vertx.ext.web.RoutingContext;
import io.vertx.ext.web.handler.HttpException;
import java.security.MessageDigest;
import java.util.Base64;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Who may use a {@link PoolRouter}. Whichever is chosen, pages on other origins are refused. */
public final class Access {
  private final Consumer<RoutingContext> check;

  private Access(Consumer<RoutingContext> check) {
    this.check = check;
  }

  /** Only direct connections from this machine, to a loopback name. */
  public static Access loopbackOnly() {
    return new Access(
        context -> {
          HttpServerRequest request = context.request();
          SocketAddress peer = request.connection().remoteAddress();
          HostAndPort host = request.authority();
          // A proxy on this machine connects from loopback on behalf of anyone.
          boolean proxied =
              Stream.of("Forwarded", "X-Forwarded-For", "X-Real-IP")
                  .anyMatch(request.headers()::contains);
          if (proxied || peer == null || !Addresses.isLoopback(peer.hostAddress())) {
            throw new HttpException(
                403, "without a token, only direct connections from this machine are served");
          } else if (host == null || !Addresses.isLoopback(host.host())) {
            // Another site can point its own name at 127.0.0.1, and is then its own origin.
            throw new HttpException(
                403, "without a token, Host must be localhost or a loopback address");
          }
        });
  }

  /** Whoever sends this token as a bearer token or, as a browser does, as a Basic password. */
  public static Access token(@Nullable String token) {
    if (token == null || !token.matches("[!-~]+")) {
      throw new IllegalArgumentException(
          "token must be set, to visible ASCII characters without spaces");
    }
    byte[] expected = token.getBytes(UTF_8);
    return new Access(
        context -> {
          // Its time depends only on the length of the first argument.
          if (!MessageDigest.isEqual(presentedToken(context.request()).getBytes(UTF_8), expected)) {
            context
                .response()
                .putHeader(
                    "WWW-Authenticate", List.<String>of("Basic realm=\"tidepool\"", "Bearer"));
            throw new HttpException(
                401, "send the token as Authorization: Bearer, or as the password");
          }
        });
  }

  /** Anyone who gets this far: your own handlers must authenticate before the router. */
  public static Access checkedByMyOwnHandlers() {
    return new Access(context -> {});
  }

  void guard(RoutingContext context) {
    HttpServerRequest request = context.request();
    String origin = request.getHeader("Origin");
    String site = request.getHeader("Sec-Fetch-Site");
    boolean followsLink =
        request.method().name().equals("GET")
            && "document".equals(request.getHeader("Sec-Fetch-Dest"));
    // A browser's own word on the origin holds behind a proxy that changes Host.
    boolean foreign =
        site == null
            ? origin != null && !isOwn(origin, request.authority())
            : !site.equals("same-origin") && !followsLink;
    if (foreign) {
      throw new HttpException(403, "requests from another origin are refused");
    }
    check.accept(context);
    context.next();
  }

  private static boolean isOwn(String origin, @Nullable HostAndPort host) {
    return host != null
        && origin
            .replaceFirst("^https?://", "")
            .equalsIgnoreCase(host.host() + (host.port() > 0 ? ":" + host.port() : ""));
  }

  private static String presentedToken(HttpServerRequest request) {
    List<String> words = List.of(String.valueOf(request.getHeader("Authorization")).split(" +", 2));
    if (words.size() == 2 && words.get(0).equalsIgnoreCase("Bearer")) {
      return words.get(1);
    }
    try {
      String pair =
          words.size() == 2 && words.get(0).equalsIgnoreCase("Basic")
              ? new String(Base64.getDecoder().decode(words.get(1)), UTF_8)
              : "";
      return pair.substring(pair.indexOf(':') + 1);
    } catch (IllegalArgumentException notBase64) {
      return "";
    }
  }
}
