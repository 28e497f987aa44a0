package dev.tidepool;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidepool.api.PoolException.Reason;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.Retry;
import dev.tidepool.api.TaskHandle;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TypeOptions;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class TypesTest extends PoolFixture {
  @BeforeEach
  void deployPool() {
    deploy(options(1, 4));
  }

  @Test
  void oneWordNamesADownstreamForTasksAndSources() {
    assertThat(pool.submit(() -> 1, new TaskOptions().setType("db")).await()).isOne();
    pool.submit("db", Thread::onSpinWait, new TaskOptions().setDeadlineMs(60_000)).await();
    assertThat(pool.submit("db", () -> 2).await()).isEqualTo(2);
    pool.load("files", new LoaderTest.Numbers(7)).await();
    assertThat(pool.stats().types())
        .extractingByKeys("db", "files", "default")
        .extracting(PoolStats.Type::succeeded)
        .containsExactly(3L, 7L, 0L);
    assertThat(awaitStats(stats -> true).getJsonObject("types").getJsonObject("db").fieldNames())
        .contains("limit", "pace", "waitMs", "oldestWaitMs", "shed", "throttled", "conclusion");
  }

  @Test
  void aTypeThatWasOnlyNamedCanBeRegisteredOnce() {
    pool.submit("db", () -> 1).await();
    pool.register("db", new TypeOptions().setMaxConcurrency(2).setRatePerSecond(50));
    assertThat(pool.stats().types().get("db"))
        .extracting(PoolStats.Type::succeeded, PoolStats.Type::limit, PoolStats.Type::pace)
        .containsExactly(1L, 2, 50.0);
    assertThatThrownBy(() -> pool.register("db", new TypeOptions()))
        .hasMessageContaining("already registered");
  }

  @Test
  void namesAreCheckedAndBounded() {
    assertThat(failureOf(pool.submit("my db", () -> 1))).hasMessageContaining("type must be");
    Future.all(IntStream.range(0, 1_000).mapToObj(i -> pool.submit("t" + i, () -> i)).toList())
        .await();
    Future<Integer> extra = pool.submit("another", () -> 1);
    assertThat(reasonOf(extra)).isEqualTo(Reason.INVALID);
    assertThat(extra.cause()).hasMessageContaining("1000");
    assertThat(pool.submit("t7", () -> 1).await()).isOne();
    assertThat(pool.register("another", new TypeOptions()).submit("another", () -> 1).await())
        .isOne();
  }

  @Test
  void aThrottledTaskSucceedsOnItsOnlyAttempt() {
    AtomicInteger calls = new AtomicInteger();
    pool.register(
        "api",
        task -> {
          if (calls.incrementAndGet() < 3) {
            throw Retry.throttled(Duration.ofMillis(1), new IOException("429"));
          }
          return task.attempt();
        });
    assertThat(pool.submit("api", new JsonObject()).await()).isEqualTo(1);
    assertThat(pool.stats().types().get("api").throttled()).isEqualTo(2);
  }

  @Test
  void tasksThatWaitForTasksThatTheySubmittedAllFinish() {
    pool.resize(1, 256).await();
    Callable<Integer> parent =
        () -> pool.submit("reports", () -> 1).toCompletionStage().toCompletableFuture().get();
    pool.pause();
    List<TaskHandle<Integer>> parents =
        Stream.generate(() -> pool.submit("reports", parent)).limit(200).toList();
    pool.resume();
    assertThat(Future.all(parents).await().list()).hasSize(200);
  }
}
