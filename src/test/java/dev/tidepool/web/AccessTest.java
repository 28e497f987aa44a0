package dev.tidepool.web;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Base64;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class AccessTest extends WebFixture {
  private static final String TASK = "{\"type\":\"echo\"}";

  @ParameterizedTest
  @ValueSource(
      strings = {
        "Origin: http://other.test",
        "Origin: null",
        "Origin: http://127.0.0.1:1",
        "Sec-Fetch-Site: cross-site",
        "Sec-Fetch-Site: same-site",
        "Host: rebound.test",
        "Host: 127.0.0.1.rebound.test",
        "X-Forwarded-For: 192.0.2.1"
      })
  void anotherOriginOrAProxyCanNeitherSubmitNorRead(String header) throws IOException {
    serve(Access.loopbackOnly(), options(1, 1));
    assertThat(send("POST /api/pools/pool/tasks", TASK, JSON, header).code()).isEqualTo(403);
    assertThat(send("GET /api/pools", "", header).code()).isEqualTo(403);
    assertThat(pool.stats().accepted()).isZero();
  }

  @Test
  void theOwnOriginIsServedButOnlyWithTheJsonType() throws IOException {
    serve(Access.loopbackOnly(), options(1, 1));
    assertThat(
            send(
                    "POST /api/pools/pool/tasks",
                    TASK,
                    JSON + "; charset=utf-8",
                    "Host: localhost:9",
                    "Origin: http://localhost:9")
                .code())
        .isEqualTo(200);
    assertThat(send("GET /api/pools", "", "Host: [::1]:9").code()).isEqualTo(200);
    assertThat(
            send("POST /api/pools/pool/tasks", TASK, "Content-Type: text/plain; application/json")
                .code())
        .isEqualTo(415);
    assertThat(send("POST /api/pools/pool/pause", "").code()).isEqualTo(415);
  }

  @Test
  void aTokenGuardsEveryRouteButHealth() throws IOException {
    serve(Access.token("s3cret:x"), options(1, 1));
    for (var route :
        mounted.getRoutes().stream().filter(route -> route.getPath() != null).toList()) {
      for (String header :
          List.of(
              "X-None: 1",
              "Authorization: Bearer s3cret",
              "Authorization: Basic !",
              "Authorization: s3cret:x")) {
        assertThat(
                send(route.methods().iterator().next() + " " + route.getPath(), "", JSON, header)
                    .code())
            .as(route.getPath())
            .isEqualTo(route.getPath().startsWith("/health") ? 200 : 401);
      }
    }
    assertThat(
            send("GET /metrics", "", "Authorization: Bearer s3cret:x", "Host: pools.internal")
                .code())
        .isEqualTo(200);
    String basic =
        "Authorization: Basic "
            + Base64.getEncoder().encodeToString("anyone:s3cret:x".getBytes(UTF_8));
    assertThat(send("GET /", "", basic).code()).isEqualTo(200);
    assertThat(send("GET /api/pools", "", basic, "Origin: http://other.test").code())
        .isEqualTo(403);
    assertThat(logged).isEmpty();
  }

  @Test
  void thereIsNoRouterWithoutAChoiceOfAccess() {
    deploy(options(1, 1));
    assertThatThrownBy(() -> new PoolRouter(null, pool)).hasMessage("access");
    assertThatThrownBy(() -> Access.token("")).hasMessageContaining("token");
  }

  @Test
  void theMountPointWithoutItsSlashLeadsToTheDashboard() throws IOException {
    serve(Access.loopbackOnly(), options(1, 1));
    var response =
        HttpClient.newHttpClient()
            .sendAsync(
                HttpRequest.newBuilder(
                        URI.create("http://127.0.0.1:" + server.actualPort() + "/ops"))
                    .build(),
                HttpResponse.BodyHandlers.ofString())
            .join();
    assertThat(response.headers().firstValue("Location")).as(response.body()).contains("./ops/");
  }
}
