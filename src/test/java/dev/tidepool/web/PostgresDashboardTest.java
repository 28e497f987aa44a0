package dev.tidepool.web;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.store.NewTask;
import dev.tidepool.store.TestDatabase;
import io.vertx.core.json.JsonObject;
import io.vertx.ext.healthchecks.HealthChecks;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

@Tag("proof")
class PostgresDashboardTest extends StoredDashboardContract {
  @RegisterExtension final TestDatabase.OnPostgres postgres = new TestDatabase.OnPostgres();

  @Override
  TestDatabase database() {
    return postgres;
  }

  @Test
  void thePageAndTheHealthChecksTellOfAStoredBacklogAndOfAStoreThatFails() throws IOException {
    HealthChecks checks = HealthChecks.create(vertx).register("pool", PoolHealth.ready(pool));
    pool.pause();
    store.enqueue(Collections.nCopies(10, new NewTask("echo", new JsonObject()))).await();
    try (Browser browser = new Browser()) {
      browser.open(page() + "?pool=pool&view=tasks");
      browser.awaitText("#verdict", "10 tasks wait: the pool is paused");
      browser.awaitText("#tasks", "The pool is paused");
      assertThat(checks.checkStatus().await().getUp()).isTrue();
      postgres.server.crash();
      try {
        browser.awaitText("#connection", "The store fails");
        browser.awaitText("#verdict", "its counts are from");
        browser.awaitText("main .error", "The tasks of the store are missing");
        browser.screenshot(Path.of("target/outage.png"), 1_280, 500, "light");
        assertThat(List.of(send("GET /health", "").code(), send("GET /health/live", "").code()))
            .containsExactly(503, 200);
        assertThat(checks.checkStatus().await().toJson().encode())
            .contains("DOWN", "the store failed");
      } finally {
        postgres.server.start();
      }
      browser.awaitText("#connection", "Live");
      assertThat(send("GET /health", "").code()).isEqualTo(200);
    }
  }
}
