package dev.tidepool.app;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.PoolFixture;
import io.vertx.core.Promise;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import org.junit.jupiter.api.Test;

class IdleConnectionsTest extends PoolFixture {
  @Test
  void aConnectionIsClosedWhenItIsIdleButNotWhileItWaitsForItsAnswer() throws IOException {
    Promise<RoutingContext> asked = Promise.promise();
    Router routes = Router.router(vertx);
    routes.route().handler(asked::complete);
    int port =
        new IdleConnections(vertx, 1_000)
            .serve(
                vertx.createHttpServer(new HttpServerOptions().setHttp2ClearTextEnabled(false)),
                routes)
            .listen(0, "127.0.0.1")
            .await()
            .actualPort();
    try (Socket waiting = new Socket(InetAddress.getLoopbackAddress(), port)) {
      waiting.getOutputStream().write("GET / HTTP/1.1\r\nHost: a\r\n\r\n".getBytes(UTF_8));
      RoutingContext request = asked.future().await();
      try (Socket stalled = new Socket(InetAddress.getLoopbackAddress(), port)) {
        stalled.getOutputStream().write("GET / HT".getBytes(UTF_8));
        assertThat(new String(stalled.getInputStream().readAllBytes(), UTF_8))
            .doesNotContain("200");
      }
      request.end("late");
      assertThat(new String(waiting.getInputStream().readAllBytes(), UTF_8)).endsWith("late");
    }
  }
}
