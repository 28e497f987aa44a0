package dev.tidepool.web;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskOptions;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(120)
class DashboardTest extends WebFixture {
  private static final String MARKUP = "<img src=x onerror=\"document.title='run'\">";

  @Test
  void someoneOnCallSeesWhyTasksWaitAndCanAct() throws Exception {
    serve(Access.token("s3cret"), options(1, 1).setStatsIntervalMs(100).setStuckAfterMs(1));
    failureOf(pool.submit("throw", JsonObject.of("message", MARKUP)));
    pool.resize(1, 2).await();
    Future<?> stuck = pool.submit("wait", new JsonObject(), new TaskOptions().setId(MARKUP));
    awaitEvent("stuck");
    try (Browser browser = new Browser()) {
      browser.open("http://anyone:s3cret@127.0.0.1:" + server.actualPort() + "/ops");
      browser.awaitText("#limits", "resized to 1..2");
      browser.awaitText("#verdict", "stuck");
      browser.awaitText("#types", "wait may use all of the 2 workers");
      browser.awaitText("#running pre", "CountDownLatch");
      browser.awaitText("#running", MARKUP);
      browser.awaitText("#failures", MARKUP);
      assertThat(
              browser.evaluate(
                  "[document.title, document.images.length, document.querySelectorAll('canvas').length].join()"))
          .isEqualTo("Tidepool,0,4");
      browser.screenshot(Path.of("target/dashboard-phone.png"), 390, 2_400, "dark");
      assertThat(browser.evaluate("document.documentElement.scrollWidth")).isEqualTo(390);

      browser.click("#running button");
      assertThat(reasonOf(stuck)).isEqualTo(PoolException.Reason.CANCELLED);
      browser.click("#pause");
      browser.awaitText("#verdict", "paused");
      browser.evaluate("document.querySelector('#min').value = 5");
      browser.click("#resize");
      browser.awaitText("#error", "minWorkers must be at most");
      browser.evaluate("document.querySelector('#max').value = 9");
      browser.click("#resize");
      awaitStats(stats -> stats.getInteger("workers") == 5);

      int port = server.actualPort();
      server.close().await();
      browser.awaitText("#connection", "Disconnected");
      pool.resume();
      listen(port);
      browser.awaitText("#connection", "Live");
      browser.awaitText("#verdict", "No task is waiting");
      logged.clear();
      browser.click("#actions button");
      assertThat(logged.take()).isEqualTo("hello");
    }
  }
}
