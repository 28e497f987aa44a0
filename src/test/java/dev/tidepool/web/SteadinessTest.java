package dev.tidepool.web;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.TaskHandle;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TypeOptions;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** At a phone's width and under a load that changes at random, no control on the screen moves. */
@Timeout(120)
class SteadinessTest extends WebFixture {
  /** Draws fresh data, and gives what that has moved or cut without a mark. */
  private static final String WATCH =
      """
      import('./state.js').then(async ({ events, refresh, state }) => {
        const onScreen = box => box.height > 0 && box.bottom > 0 && box.top < innerHeight;
        window.places ??= [...document.querySelectorAll('a, button, input, select, summary')]
          .map(control => [control, control.getBoundingClientRect()]).filter(([, box]) => onScreen(box));
        const asked = Date.now();
        const isFresh = () => state.heardAt >= asked && !document.body.textContent.includes('Loading')
          && Object.values(state.data).every(data => data.at >= asked);
        await new Promise(done => {
          events.addEventListener('redraw', () => isFresh() && done());
          refresh();
        });
        const moved = places.filter(([control, before]) => {
          const now = control.getBoundingClientRect();
          return now.height > 0 && Math.max(Math.abs(now.top - before.top), Math.abs(now.left - before.left)) > 1.5;
        }).map(([control, before]) => `${control.outerHTML} moved from ${before.top} to ${control.getBoundingClientRect().top}`);
        const cut = [...document.querySelectorAll('main *')].filter(box => getComputedStyle(box).overflowY === 'auto'
          && box.scrollHeight - box.scrollTop - box.clientHeight > 1 && !box.hasAttribute('data-more')).map(box => `${box.outerHTML} is cut`);
        return [...moved, ...cut, ...document.documentElement.scrollWidth > 390 ? ['the page is too wide'] : []].join('\\n');
      })""";

  /** A view, and what is scrolled to. */
  private static final List<List<String>> SIGHTS =
      List.of(
          List.of("", "header"),
          List.of("", "#types"),
          List.of("", "#running"),
          List.of("view=type&type=report", "header"),
          List.of("view=downstream&downstream=db", "header"),
          List.of("view=tasks", "#states"));

  private static final List<String> TYPES = List.of("report", "orders", "wait");

  private final Random random = new Random(Long.getLong("seed", 1));
  private final Deque<TaskHandle<?>> open = new ArrayDeque<>();

  @Test
  void inChromium() throws IOException {
    try (Browser browser = new Browser()) {
      browser.becomePhone();
      watch(browser::open, browser::evaluate);
    }
  }

  @Test
  void inFirefox(@TempDir Path profile) throws IOException {
    try (Firefox browser = new Firefox(profile)) {
      watch(browser::open, browser::evaluate);
    }
  }

  private void watch(Consumer<String> visit, Function<String, Object> evaluate) {
    serve(Access.loopbackOnly(), options(1, 8).setQueueCapacity(1_200).setStuckAfterMs(1));
    pool.register("report", new TypeOptions().setDownstream("db"))
        .register("orders", new TypeOptions().setDownstream("db"));
    for (List<String> sight : SIGHTS) {
      change();
      visit.accept(page() + "?pool=pool&" + sight.get(0));
      String scroll = "(document.querySelector('%s').scrollIntoView(), places = null)";
      String arrive =
          WATCH + ".then(() => " + scroll.formatted(sight.get(1)) + ").then(() => " + WATCH + ")";
      assertThat(evaluate.apply(arrive)).as("%s", sight).isEqualTo("");
      assertThat(evaluate.apply("String(places.length > 3)")).as("%s", sight).isEqualTo("true");
      for (int step = 0; step < 8; step++) {
        change();
        assertThat(evaluate.apply(WATCH)).as("%s, step %d", sight, step).isEqualTo("");
      }
    }
    open.forEach(TaskHandle::cancel);
  }

  private void change() {
    for (int ends = random.nextInt(1 + 2 * open.size()); ends > 0 && !open.isEmpty(); ends--) {
      open.remove().cancel();
    }
    String type = TYPES.get(random.nextInt(TYPES.size()));
    for (int tasks = random.nextInt(4) == 0 ? 1_500 : random.nextInt(12); tasks > 0; tasks--) {
      open.add(
          pool.submit(
              type,
              () -> gate.await(),
              new TaskOptions().setTenant("tenant-" + random.nextInt(4))));
    }
    open.add(pool.submit("throw", JsonObject.of("message", "bad ".repeat(random.nextInt(40)))));
    open.add(pool.submit("type-" + random.nextInt(6), () -> 1));
    (random.nextInt(3) == 0 ? pool.pause(type) : pool.resume(type)).await();
    pool.limit("db", null, 1 + random.nextInt(5)).await();
  }
}
