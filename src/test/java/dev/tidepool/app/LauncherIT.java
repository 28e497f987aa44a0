package dev.tidepool.app;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.PoolOptions;
import io.vertx.core.Future;
import io.vertx.core.VerticleBase;
import io.vertx.launcher.application.VertxApplication;
import java.io.BufferedReader;
import java.util.List;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.Test;

class LauncherIT {
  /** Its request is in its second step until the pool drains. */
  public static final class Shop extends VerticleBase {
    private ThreadPoolManager pool;
    private Future<?> request;

    @Override
    public Future<?> start() {
      return ThreadPoolManager.deploy(vertx, new PoolOptions().setStatsIntervalMs(10))
          .onSuccess(
              made -> {
                pool = made;
                request =
                    step("order")
                        .compose(ordered -> pool.submit(this::charge))
                        .compose(charged -> step("paid"));
              });
    }

    private Future<Void> step(String name) {
      return pool.submit(() -> System.out.println(name));
    }

    private void charge() throws InterruptedException {
      Semaphore published = new Semaphore(0);
      vertx.eventBus().consumer("pool.stats", stats -> published.release());
      System.out.println("charging");
      while (!pool.isDraining()) {
        published.acquire();
      }
      System.out.println("charged");
    }

    @Override
    public Future<?> stop() {
      System.out.println("stop");
      return request.compose(done -> step("flush"));
    }
  }

  @Test
  void sigtermLetsARequestFinishAndStopUseThePool() throws Exception {
    Process process =
        new ProcessBuilder(
                Program.JAVA,
                "-cp",
                System.getProperty("java.class.path"),
                VertxApplication.class.getName(),
                Shop.class.getName())
            .redirectError(ProcessBuilder.Redirect.DISCARD)
            .start();
    try (BufferedReader out = process.inputReader(UTF_8)) {
      assertThat(List.of(out.readLine(), out.readLine())).containsExactly("order", "charging");
      process.toHandle().destroy();
      assertThat(out.lines().toList())
          .startsWith("charged")
          .endsWith("flush")
          .contains("stop", "paid");
    } finally {
      process.destroyForcibly();
    }
  }
}
