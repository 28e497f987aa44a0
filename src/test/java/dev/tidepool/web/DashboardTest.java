package dev.tidepool.web;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.Relay;
import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TypeOptions;
import io.vertx.core.Future;
import io.vertx.core.internal.http.HttpServerRequestInternal;
import io.vertx.core.json.JsonObject;
import io.vertx.ext.web.RoutingContext;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The page in a real browser, over a pool in memory. */
@Timeout(120)
class DashboardTest extends WebFixture {
  private static final String MARKUP = "<img src=x onerror=\"document.title='run'\">";

  private Browser browser;

  @BeforeEach
  void openBrowser() throws IOException {
    browser = new Browser();
  }

  @AfterEach
  void closeBrowser() {
    if (browser != null) {
      browser.close();
    }
  }

  private void show(PoolOptions options) {
    serve(Access.loopbackOnly(), options.setStatsIntervalMs(100));
    browser.open(page());
    browser.awaitText("#connection", "Live");
  }

  private Future<?> run(String id) {
    return pool.submit("wait", new JsonObject(), new TaskOptions().setId(id));
  }

  /** Returns once the page has drawn stats from after this call. */
  private void awaitUpdate() {
    pool.submit("echo", new JsonObject()).await();
    browser.awaitText("#figures", "Succeeded" + pool.stats().succeeded());
  }

  @Test
  void someoneOnCallSeesWhyTasksWaitAndUsersTextStaysText() throws Exception {
    serve(Access.token("s3cret"), options(1, 1).setStatsIntervalMs(100).setStuckAfterMs(1));
    failureOf(pool.submit("throw", JsonObject.of("message", MARKUP)));
    pool.resize(1, 2).await();
    run(MARKUP);
    awaitEvent("stuck");
    browser.open("http://anyone:s3cret@127.0.0.1:" + server.actualPort() + "/ops");
    browser.awaitText("#limits", "resized to 1..2");
    browser.awaitText("#verdict", "1 task is stuck");
    browser.awaitText("#types li", "1 stuck");
    browser.awaitText("#types [data-key=wait]", "may run up to 2 at once");
    browser.awaitText("#running pre", "CountDownLatch");
    browser.awaitText("#failures", MARKUP);
    assertThat(browser.evaluate("document.querySelectorAll('canvas').length")).isEqualTo(4);
    assertThat(
            browser.evaluate(
                "[...document.querySelectorAll('.u-label')].every(label => label.offsetHeight < 24)"))
        .as("each label of a legend fits on one line")
        .isEqualTo(true);
    browser.click("#running a");
    browser.awaitText("#task h3", MARKUP);
    browser.evaluate("history.back()");
    browser.await("document.querySelectorAll('canvas').length === 4");
    assertThat(browser.evaluate("[document.title, document.images.length].join()"))
        .isEqualTo("Tidepool,0");
    browser.screenshot(Path.of("target/overview-phone.png"), 390, 2_400, "dark");
    assertThat(browser.evaluate("document.documentElement.scrollWidth <= 390")).isEqualTo(true);
  }

  @Test
  void aClickCancelsTheTaskThatWasPointedAtWhateverChangesAboveIt() {
    show(options(4, 8));
    Future<?> above = run("above");
    browser.awaitText("#running", "above");
    Future<?> meant = run("meant");
    browser.awaitText("#running", "meant");
    Future<?> below = run("below");
    browser.awaitText("#running", "below");
    browser.point("#running [data-key=meant] button");
    pool.cancel("above");
    failureOf(above);
    IntStream.range(0, 3).forEach(i -> pool.submit("new-type-" + i, () -> i).await());
    browser.await("document.querySelector('#running [data-key=above].gone')");
    browser.awaitText("#types", "new-type-2");
    browser.press();
    browser.awaitText("dialog", "Cancel the wait task meant?");
    browser.click("dialog [name=confirm]");
    browser.awaitText("#done", "Cancelled: meant");
    assertThat(reasonOf(meant)).isEqualTo(PoolException.Reason.CANCELLED);
    assertThat(below.isComplete()).isFalse();
    browser.await("document.querySelectorAll('#running li').length === 1");
  }

  @Test
  void selectionFocusAndTypingOutliveUpdates() {
    show(options(4, 64));
    List.of("a", "b").forEach(this::run);
    browser.await("document.querySelectorAll('#running button').length === 2");
    browser.evaluate(
        "(document.querySelector('[data-key=b] button').focus(), getSelection().selectAllChildren(document.querySelector('[data-key=b] a')))");
    pool.cancel("a");
    run("c");
    browser.awaitText("#running", "has left");
    awaitUpdate();
    assertThat(
            browser.evaluate("getSelection() + document.activeElement.closest('li').dataset.key"))
        .isEqualTo("bb");

    browser.replace("#max", "32\uE007");
    browser.awaitText("#bounds", "4 to 32");
    browser.replace("#max", "1");
    pool.resize(5, 64).await();
    browser.awaitText("#bounds", "5 to 64");
    browser.type("28");
    assertThat(browser.evaluate("[min.value, max.value].join()")).isEqualTo("5,128");
  }

  @Test
  void repliesAreShownAtOnceAndAFailureStandsByItsButtonUntilItsCauseIsGone() {
    serve(Access.loopbackOnly(), options(1, 4).setStatsIntervalMs(3_600_000));
    browser.open(page());
    browser.click("[name=pause]");
    browser.awaitText("#verdict", "paused");
    browser.doubleClick("[name=pause]");
    browser.awaitText("#verdict", "No task is waiting");
    browser.replace("#min", "5\uE007");
    browser.awaitText("#summary .error", "must be at most");
    assertThat(pool.stats().state()).isEqualTo(PoolStats.State.RUNNING);
    browser.awaitText("#bounds", "1 to 4");
    browser.replace("#max", "9");
    browser.await("!document.querySelector('.error')");
    browser.click("[name=resize]");
    browser.awaitText("#bounds", "5 to 9");

    browser.click("#types [data-key=echo] button");
    browser.awaitText("#types [data-key=echo]", "paused");
    assertThat(pool.stats().types().get("echo").paused()).isTrue();
  }

  @Test
  void theChosenPoolOutlivesAReloadInAnyOfSevenWindowsAndARestartWithoutItIsExplained()
      throws Exception {
    deploy(options(1, 4));
    ThreadPoolManager second =
        ThreadPoolManager.deploy(vertx, options(2, 7).setName("second")).await();
    serve(Access.loopbackOnly(), second);
    for (int i = 0; i < 7; i++) {
      browser.openInNewWindow(page());
      browser.awaitText("#connection", "Live");
    }
    browser.evaluate("(pool.value = 'second', pool.dispatchEvent(new Event('change')))");
    browser.awaitText("#bounds", "2 to 7");
    browser.reload();
    browser.awaitText("#bounds", "2 to 7");
    browser.click("#actions button");
    assertThat(logged.take()).isEqualTo("hello second");

    int port = server.actualPort();
    server.close().await();
    browser.awaitText("#connection", "Stale");
    root.clear().route("/ops/*").subRouter(new PoolRouter(Access.loopbackOnly(), pool).build());
    listen(port);
    browser.awaitText("main .error", "no pool named \"second\"");
    browser.evaluate("(pool.value = 'pool', pool.dispatchEvent(new Event('change')))");
    browser.awaitText("#bounds", "1 to 4");
    browser.awaitText("#connection", "Live");
  }

  @Test
  void aTokenThatNoLongerHoldsIsNotTakenForSilence() {
    show(options(1, 4));
    root.route().order(-1).handler(request -> request.response().setStatusCode(401).end());
    browser.awaitText("#verdict", "no longer accepts your token");
    browser.awaitText("#connection", "Stale");
  }

  @Test
  void aServerThatHangsIsNotCalledLive() throws IOException {
    serve(Access.loopbackOnly(), options(1, 4));
    try (Relay relay = new Relay(server.actualPort())) {
      browser.open("http://127.0.0.1:" + relay.port() + "/ops/");
      browser.awaitText("#connection", "Live");
      relay.goDeaf();
      browser.awaitText("#connection", "Stale");
      browser.awaitText("#verdict", "all below is from");
      assertThat(browser.evaluate("getComputedStyle(figures).opacity < 1")).isEqualTo(true);
    }
  }

  @Test
  void anActionGoesToThePoolOnWhichItWasPressedAndOnlyOnce() throws Exception {
    deploy(options(1, 4));
    ThreadPoolManager second =
        ThreadPoolManager.deploy(vertx, options(2, 7).setName("second")).await();
    serve(Access.loopbackOnly(), second);
    BlockingQueue<RoutingContext> held = new LinkedBlockingQueue<>();
    root.post()
        .order(-1)
        .handler(
            request -> {
              request.request().pause();
              held.add(request);
            });
    browser.open(page());
    browser.click("[name=pause]");
    RoutingContext pause = held.take();
    browser.await("document.querySelector('[name=pause]').ariaDisabled === 'true'");
    browser.evaluate("(pool.value = 'second', pool.dispatchEvent(new Event('change')))");
    browser.awaitText("#bounds", "2 to 7");
    ((HttpServerRequestInternal) pause.request()).context().runOnContext(now -> pause.next());
    awaitStats(stats -> stats.getString("state").equals("paused"));
    second.resize(2, 8).await();
    browser.awaitText("#bounds", "2 to 8");
    assertThat(second.stats().state()).isEqualTo(PoolStats.State.RUNNING);
    assertThat(held).isEmpty();
  }

  @Test
  void troubleComesFirstAmongManyTypesAndTheSentenceAgreesWithTheFigures() {
    show(options(1, 64).setQueueCapacity(100));
    IntStream.range(0, 150).forEach(i -> pool.submit("type-" + i, () -> i).await());
    pool.register("slow", new TypeOptions().setMaxConcurrency(2));
    pool.pause("echo").await();
    IntStream.range(0, 3).forEach(i -> pool.submit("echo", new JsonObject()));
    IntStream.range(0, 7).forEach(i -> pool.submit("slow", () -> gate.await(1, TimeUnit.HOURS)));
    browser.awaitText(
        "#verdict",
        "8 tasks wait: 5 of slow, which is at its limit of 2; 3 of echo, which is paused.");
    browser.awaitText("#types + .cut", "the first 100 of 154");
    IntStream.range(0, 200)
        .forEach(i -> pool.submit("type-149", () -> i, new TaskOptions().setDelayMs(60_000)));
    browser.await("document.querySelector('#types li').dataset.key === 'type-149'");
    browser.awaitText("#verdict", "a second were rejected just now, all of type-149");
  }

  @Test
  void onAPhoneButtonsAreLargeAndStayWhereTheyAreUntilAskedToMove() throws IOException {
    browser.becomePhone();
    show(options(1, 1));
    browser.evaluate("types.scrollIntoView()");
    String places =
        "[...document.querySelectorAll('#types button')].map(b => b.closest('li').dataset.key + b.getBoundingClientRect().top).join()";
    awaitUpdate();
    Object before = browser.evaluate(places);
    pool.pause("throw").await();
    IntStream.range(0, 5).forEach(i -> pool.submit("throw", new JsonObject()));
    browser.awaitText("#verdict", "5 of throw");
    assertThat(browser.evaluate(places)).isEqualTo(before);
    assertThat(
            browser.evaluate(
                "[...document.querySelectorAll('button, input, select, nav a')].filter(b => b.offsetParent).every(b => b.offsetHeight >= 44 && b.offsetWidth >= 44)"))
        .isEqualTo(true);
    browser.screenshot(Path.of("target/types-phone.png"), 390, 1_200, "light");
    browser.click("#held.on button");
    browser.await("document.querySelector('#types li').dataset.key === 'throw'");
  }

  @Test
  void aTypesPageShowsItsEvidenceAndOverrulesItsLimit() throws IOException {
    show(options(1, 64));
    while (pool.evidence("echo").points().isEmpty()) {
      Future.all(Stream.generate(() -> pool.submit("echo", new JsonObject())).limit(500).toList())
          .await();
    }
    browser.click("#types [data-key=echo] a");
    browser.await("document.querySelectorAll('.curve circle').length >= 2");
    browser.replace("#floor", "4");
    browser.replace("#cap", "3\uE007");
    browser.awaitText("#type-page .error", "\"At least\" must not be above");
    browser.replace("#cap", "4\uE007");
    browser.awaitText("#why", "an operator has set its limit to exactly 4");
    assertThat(pool.stats().types().get("echo").limit()).isEqualTo(4);
    browser.click("[name=relearn]");
    browser.click("dialog [name=confirm]");
    browser.awaitText("#type-page", "Nothing has been measured yet");
  }

  @Test
  void aSharedDownstreamShowsWhoHoldsItAndWhoIsRefusedAndCanBeLimited() throws IOException {
    show(options(1, 32).setQueueCapacity(8));
    pool.register("report", new TypeOptions().setDownstream("db"))
        .register("orders", new TypeOptions().setDownstream("db"));
    pool.limit("db", null, 4).await();
    IntStream.range(0, 20)
        .forEach(
            i -> pool.submit("report", () -> gate.await(), new TaskOptions().setTenant(MARKUP)));
    browser.awaitText("#verdict", "of report, which is at its limit of 4");
    browser.awaitText("#downstreams [data-key=db]", "4 of 4 places");
    browser.awaitText("#downstreams [data-key=db]", "at most 4.");
    browser.awaitText("#downstreams tbody", "report48");
    browser.await("document.querySelector('#downstreams td.bad')");
    browser.screenshot(Path.of("target/downstreams.png"), 1_280, 900, "light");
    browser.screenshot(Path.of("target/downstreams-phone.png"), 390, 1_600, "light");
    assertThat(browser.evaluate("document.documentElement.scrollWidth <= 390")).isEqualTo(true);

    browser.open(page() + "?view=type&type=report");
    browser.awaitText("[data-name=tenants]", MARKUP);
    assertThat(browser.evaluate("document.images.length")).isEqualTo(0);
    browser.click("a[href*=downstream]");
    browser.awaitText("#downstream-page #why", "an operator has set its limit to at most 4");
    browser.replace("#cap", "6");
    browser.click("[name=limit]");
    browser.awaitText("#downstream-page h3", "6 of 6 places");

    assertThat(failureOf(pool.pause("db")))
        .hasMessageContainingAll("db is a downstream", "orders", "report");
    pool.pause("report").await();
    pool.pause("orders").await();
    pool.submit("orders", () -> 1);
    browser.awaitText("#verdict", "of report and 1 of orders, each of which is paused");
  }

  @Test
  void aTasksPageHasItsExactNumbersAndItsStackAndIsFoundByAPastedId() {
    show(options(1, 2).setStuckAfterMs(1));
    pool.submit(
        "wait", JsonObject.of("order", Long.MAX_VALUE), new TaskOptions().setId("order-17"));
    browser.click("nav a[href*=tasks]");
    browser.await("document.querySelector('#find')");
    browser.replace("#find", "order-17 \uE007");
    browser.awaitText("#payload", "\"order\": 9223372036854775807");
    browser.awaitText("#stack", "CountDownLatch");

    pool.submit("wait", JsonObject.of("order", "padded"), new TaskOptions().setId("order-17 "));
    browser.awaitText("#payload", "padded");
  }

  @Test
  void aKeyboardKeepsItsFocusAPointerIsToldWhatItHoldsAndBackFindsItsPlace() {
    show(options(1, 4));
    browser.evaluate("document.querySelector('[name=pause]').focus()");
    for (String verdict : List.of("is paused", "No task is waiting")) {
      browser.type(" ");
      browser.awaitText("#verdict", verdict);
      browser.await("document.activeElement.matches('[name=pause][aria-disabled=false]')");
    }

    browser.point("#types [data-key=echo] button");
    pool.pause("wait").await();
    IntStream.range(0, 50).forEach(i -> run("task-" + i));
    browser.await("document.querySelector('#held.on')");
    browser.pointAway();
    browser.await("types.firstElementChild.dataset.key === 'wait' && !held.matches('.on')");

    browser.click("nav a[href*=tasks]");
    browser.point("#tasks [data-key=task-3] a");
    Object place = browser.evaluate("Math.round(scrollY)");
    assertThat(place).isNotEqualTo(0);
    browser.press();
    browser.awaitText("#task h3", "task-3");
    browser.evaluate("history.back()");
    browser.await("document.querySelector('#tasks') && Math.round(scrollY) === " + place);
  }

  @Test
  void largeNumbersAndLongTimesAreReadable() {
    show(options(1, 1));
    assertThat(
            browser.evaluate(
                "import('./format.js').then(f => [f.count(12345678), f.count(99999), ...[5400000, 59999, 90000000, 12].map(f.duration)].join('|'))"))
        .isEqualTo("12,345,678|99,999|1 h 30 min|1 min|1 d 1 h|12 ms");
  }
}
