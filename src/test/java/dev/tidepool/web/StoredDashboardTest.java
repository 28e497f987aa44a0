package dev.tidepool.web;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.TaskFilter;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.store.NewTask;
import dev.tidepool.store.Schedule;
import dev.tidepool.store.StoreOptions;
import dev.tidepool.store.TaskStore;
import dev.tidepool.store.TestDatabase;
import io.vertx.core.json.JsonObject;
import io.vertx.ext.healthchecks.HealthChecks;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The page in a real browser after an outage, over PostgreSQL. */
@Timeout(120)
class StoredDashboardTest extends WebFixture {
  @RegisterExtension final TestDatabase.OnPostgres postgres = new TestDatabase.OnPostgres();

  private TaskStore store;

  @BeforeEach
  void start() {
    pool =
        ThreadPoolManager.create(vertx, options(1, 4).setStatsIntervalMs(200))
            .register(
                "charge",
                task -> {
                  if (gate.getCount() > 0) {
                    int order = task.payload().getInteger("order");
                    throw new IOException(
                        order % 6 == 0
                            ? "card declined"
                            : "order " + order + ": the gateway is down",
                        new java.net.ConnectException("Connection refused"));
                  }
                  return null;
                });
    store = TaskStore.start(pool, new StoreOptions(postgres.url()).setLeaseMs(2_000)).await();
    serve(Access.loopbackOnly());
  }

  @Test
  void deadTasksAreFoundUnderstoodAndRetried() throws IOException {
    store
        .enqueue(
            IntStream.range(0, 300)
                .mapToObj(
                    i ->
                        new NewTask(
                            "charge",
                            JsonObject.of("order", i),
                            new TaskOptions()
                                .setId("order-" + i)
                                .setMaxAttempts(2)
                                .setBackoffMs(1)))
                .toList())
        .await();
    try (Browser browser = new Browser()) {
      browser.open(page());
      browser.awaitText("#verdict", "300 tasks are dead");
      browser.click("nav a[href*=dead]");
      browser.awaitText("#dead", "250 tasks");
      browser.screenshot(Path.of("target/dead.png"), 1_280, 500, "light");
      browser.click("#dead a");
      browser.awaitText("#states", "failed 250");
      for (int page = 1; page < 5; page++) {
        browser.awaitText("#tasks", "order-" + (299 - 60 * (page - 1)));
        browser.click("#pages a:last-of-type");
      }
      browser.reload();
      browser.await(
          "document.querySelector('#tasks [data-key=order-1]') && error.value.includes('gateway')");
      browser.screenshot(Path.of("target/tasks.png"), 1_280, 900, "light");

      browser.replace("#find", "order-7\uE007");
      browser.awaitText("#payload", "\"order\": 7");
      browser.awaitText("#errors", "Caused by java.net.ConnectException");
      browser.screenshot(Path.of("target/task.png"), 1_280, 900, "light");
      gate.countDown();
      browser.click("[name=retry]");
      browser.awaitText("#task .badge", "succeeded");

      browser.evaluate("history.back()");
      browser.awaitText("#states", "failed 249");
      browser.screenshot(Path.of("target/tasks-phone.png"), 390, 1_000, "dark");
      assertThat(
              browser.evaluate(
                  "[document.documentElement.scrollWidth, document.querySelector('#tasks [name=retry]').getBoundingClientRect().right].every(x => x <= 390)"))
          .isEqualTo(true);
      browser.click("[name=retryAll]");
      browser.awaitText("dialog", "Retry: 249 tasks with state failed, type charge");
      assertThat(pool.tasks().count(new TaskFilter()).await())
          .containsEntry(TaskStatus.State.FAILED, 299L);
      browser.click("dialog [name=confirm]");
      browser.awaitText("#done", "Retried: 249 tasks");
      browser.awaitText("#verdict", "50 tasks are dead");
    }
  }

  @Test
  void aScheduleShowsItsRunsAndCanBeRunNowAndItsTaskShowsItsProgress() throws IOException {
    pool.register(
        "report",
        task -> {
          task.progress(1_200, 5_000);
          return gate.await(1, TimeUnit.HOURS);
        });
    store
        .schedule(
            "nightly",
            Schedule.cron("30 2 * * *", java.time.ZoneId.of("Europe/Berlin")),
            new NewTask("report", new JsonObject()))
        .await();
    try (Browser browser = new Browser()) {
      browser.open(page() + "?view=schedules");
      browser.awaitText("#schedules", "Last: never");
      browser.click("#schedules button");
      browser.awaitText("#schedules .badge", "running");
      browser.click("#schedules button");
      browser.awaitText("#schedules .error", "does not overlap");
      browser.screenshot(Path.of("target/schedules.png"), 1_280, 400, "light");
      browser.click("#schedules a");
      browser.awaitText("#task .progress", "1,200 of 5,000");
    }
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
