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
import io.vertx.core.Vertx;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The page in a real browser after an outage, over either database. */
@Timeout(120)
abstract class StoredDashboardContract extends WebFixture {
  TaskStore store;

  abstract TestDatabase database();

  String url() {
    return database().url();
  }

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
    store = TaskStore.start(pool, new StoreOptions(url()).setLeaseMs(2_000)).await();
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
                                .setBackoffMs(1)
                                .setMaxBackoffMs(1)))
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
          "document.querySelector('#tasks [data-key=order-1]') && location.search.includes('group=')");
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
      browser.awaitText(
          "dialog",
          "Retry: 249 tasks with state failed, an error like \"java.io.IOException: order ");
      browser.awaitText("dialog", "the gateway is down\", type charge");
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
      browser.doubleClick("#schedules button");
      browser.awaitText("#schedules .badge", "running");
      assertThat(browser.evaluate("document.querySelector('.error')")).isNull();
      browser.click("#schedules button");
      browser.awaitText("#schedules .error", "does not overlap");
      browser.screenshot(Path.of("target/schedules.png"), 1_280, 400, "light");
      browser.click("#schedules a");
      browser.awaitText("#task .progress", "1,200 of 5,000");
    }
  }

  @Test
  void aTaskThatIsStuckOnAnotherNodeSaysWhere() throws Exception {
    Vertx elsewhere = Vertx.vertx();
    try (Browser browser = new Browser()) {
      ThreadPoolManager other =
          ThreadPoolManager.create(elsewhere, options(1, 1))
              .register("hang", task -> gate.await(1, TimeUnit.HOURS));
      TaskStore.start(other, new StoreOptions(url())).await();
      store.enqueue(new NewTask("hang", new JsonObject())).await();
      browser.open(page() + "?view=tasks");
      browser.awaitText("#tasks .badge", "running");
      database()
          .connect(vertx)
          .query("UPDATE tidepool_task SET changed_at = changed_at - 90000, node = 'far'")
          .execute()
          .await();
      browser.awaitText("#tasks", "stuck");
      browser.awaitText("#tasks", "on far");
      browser.click("#tasks a");
      browser.awaitText("#stack", "in the log of node far");
    } finally {
      gate.countDown();
      elsewhere.close().await();
    }
  }

  private void fail(int tasks, String message) {
    store
        .enqueue(
            Collections.nCopies(tasks, new NewTask("throw", JsonObject.of("message", message))))
        .await();
  }

  @Test
  void discardingAGroupSparesOneWhoseErrorContainsItsOwnAndEveryGroupCanBeReached()
      throws IOException {
    fail(18, "refused");
    fail(12, "refused by the proxy");
    for (int i = 0; i < 100; i++) {
      fail(1, "lost " + (char) ('g' + i / 10) + (char) ('g' + i % 10));
    }
    try (Browser browser = new Browser()) {
      browser.open(page() + "?view=dead");
      browser.awaitText("#verdict", "130 tasks are dead");
      browser.await(
          "document.querySelector('#dead')?.children.length === 100 && dead.textContent.trim().startsWith('18 tasks')");
      browser.click("#dead [name=discardAll]");
      browser.awaitText("dialog", "Discard: 18 tasks");
      browser.click("dialog [name=confirm]");
      browser.awaitText("#done", "Discarded: 18 tasks");
      browser.awaitText("#verdict", "112 tasks are dead");
      browser.click("#pages a");
      browser.await("document.querySelector('#dead')?.children.length === 1");
    }
  }

  @Test
  void aTaskThatTimedOutIsOfferedForRetryOnlyOnceItsBodyHasReturned() throws IOException {
    Semaphore release = new Semaphore(0);
    pool.register(
        "deaf",
        task -> {
          release.acquireUninterruptibly();
          return null;
        });
    store
        .enqueue(
            new NewTask("deaf", new JsonObject(), new TaskOptions().setId("deaf").setTimeoutMs(1)))
        .await();
    try (Browser browser = new Browser()) {
      browser.open(page() + "?task=deaf");
      browser.awaitText(".still-running", "cannot be retried until");
      assertThat(browser.evaluate("document.querySelector('[name=retry]')")).isNull();
      release.release();
      browser.await("document.querySelector('[name=retry]')");
    } finally {
      release.release();
    }
  }
}
