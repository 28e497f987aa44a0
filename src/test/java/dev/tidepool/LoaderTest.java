package dev.tidepool;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.ITask;
import dev.tidepool.api.LoadSummary;
import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TaskSource;
import io.vertx.core.Future;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LoaderTest extends PoolFixture {
  /** Hands out numbered tasks, and notes all that it is asked and told. */
  static class Numbers implements TaskSource<Numbers.Task> {
    final BlockingQueue<Integer> asked = new LinkedBlockingQueue<>();
    final Map<Integer, String> heard = new ConcurrentHashMap<>();
    final int total;
    int loaded;
    volatile boolean closed;

    class Task implements ITask {
      final int number = loaded++;

      @Override
      public void executeTask() throws Exception {
        work(number);
      }
    }

    Numbers(int total) {
      this.total = total;
    }

    void work(int number) throws Exception {}

    @Override
    public List<Task> load(int max) throws Exception {
      asked.add(max);
      return Stream.generate(Task::new).limit(Math.min(max, total - loaded)).toList();
    }

    @Override
    public boolean isExhausted() {
      return loaded == total;
    }

    @Override
    public void finished(Task task, Throwable failure) {
      heard.merge(task.number, failure == null ? "ok" : "failed", String::concat);
    }

    @Override
    public void returned(Task task) {
      heard.merge(task.number, "returned", String::concat);
    }

    @Override
    public void close() {
      closed = true;
    }
  }

  private PoolOptions withoutPolling(int max) {
    return options(1, max).setLoadSize(40).setPollIntervalMs(3_600_000);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 10_000})
  void aSourceIsDrainedWithoutItsTimerAndHearsEachOutcomeOnce(int capacity) {
    deploy(withoutPolling(4).setQueueCapacity(capacity));
    Numbers source =
        new Numbers(5_000) {
          @Override
          void work(int number) throws IOException {
            if (number % 100 == 0) {
              throw new IOException();
            }
          }
        };
    assertThat(pool.load(source).await()).isEqualTo(new LoadSummary(4_950, 50, 0));
    assertThat(source.heard.values()).hasSize(5_000).containsOnly("ok", "failed");
    assertThat(source.closed).isTrue();
    assertThat(pool.stats().rejected()).isZero();
  }

  @Test
  void theQueueIsRefilledAtTenOfFortyOrOnRequest() throws Exception {
    deploy(withoutPolling(1));
    pool.pause();
    Numbers source = new Numbers(1_000);
    pool.load(source);
    assertThat(source.asked.take()).isEqualTo(40);
    pool.queue().autoAddTask().await();
    IntStream.range(0, 29).forEach(i -> pool.queue().getTask());
    assertThat(pool.queue().autoAddTask().await()).isEqualTo(29);
    assertThat(source.asked.take()).isEqualTo(29);
    IntStream.range(0, 30).forEach(i -> pool.queue().getTask());
    assertThat(source.asked.take()).isEqualTo(30);
  }

  @Test
  void aSourceThatThrowsOrIsEmptyIsAskedAgain() throws Exception {
    deploy(options(1, 1).setPollIntervalMs(1));
    Numbers source =
        new Numbers(3) {
          int calls;

          @Override
          public List<Task> load(int max) throws Exception {
            if (++calls < 4) {
              throw new IOException("the database is down");
            }
            return calls < 7 ? List.of() : super.load(max);
          }
        };
    assertThat(pool.load(source).await().succeeded()).isEqualTo(3);
    assertThat(awaitEvent("load failed").getString("reason")).contains("the database is down");
  }

  @Test
  void aBlockedSourceHoldsUpNeitherTasksNorTheClose() throws Exception {
    deploy(options(1, 1).setDrainTimeoutMs(3_600_000));
    CountDownLatch loading = new CountDownLatch(1);
    Future<LoadSummary> done =
        pool.load(
            max -> {
              loading.countDown();
              gate.await();
              return List.of();
            });
    loading.await();
    assertThat(pool.submit(() -> 1).await()).isOne();
    pool.close().await();
    assertThat(reasonOf(done)).isEqualTo(PoolException.Reason.CLOSED);
    assertThat(reasonOf(pool.load(max -> List.of()))).isEqualTo(PoolException.Reason.CLOSED);
    assertThreadsEnd();
  }

  @Test
  void aSourceThatIgnoresItsInterruptIsGivenUp() throws Exception {
    deploy(options(1, 1).setDrainTimeoutMs(1));
    CountDownLatch loading = new CountDownLatch(1);
    Future<LoadSummary> done =
        pool.load(
            max -> {
              loading.countDown();
              waitForGateIgnoringInterrupts();
              return List.of();
            });
    loading.await();
    vertx.close().await();
    assertThat(failureOf(done)).hasMessageContaining("did not return");
  }

  @Test
  void whatNeverRanIsGivenBackAtTheClose() throws Exception {
    deploy(withoutPolling(1).setDrainTimeoutMs(1));
    CountDownLatch running = new CountDownLatch(1);
    Numbers source =
        new Numbers(20) {
          @Override
          void work(int number) throws InterruptedException {
            running.countDown();
            gate.await();
          }
        };
    Future<LoadSummary> done = pool.load(source);
    running.await();
    vertx.close().await();
    assertThat(done.failed()).isTrue();
    assertThat(source.heard.remove(0)).isEqualTo("failed");
    assertThat(source.heard.values()).hasSize(19).containsOnly("returned");
  }

  @Test
  void loadedTasksWaitForRoomThatOthersTookMeanwhile() throws Exception {
    deploy(withoutPolling(1).setQueueCapacity(5));
    pool.pause();
    Numbers source =
        new Numbers(5) {
          @Override
          public List<Task> load(int max) throws Exception {
            IntStream.range(0, 5).forEach(i -> pool.submit(() -> i));
            return super.load(max);
          }
        };
    Future<LoadSummary> done = pool.load(source);
    source.asked.take();
    pool.queue().autoAddTask().await();
    assertThat(pool.queue().getTaskSize()).isEqualTo(5);
    pool.resume();
    assertThat(done.await().succeeded()).isEqualTo(5);
  }

  @Test
  void aSourceGivesItsTasksOptions() {
    deploy(withoutPolling(8));
    List<Integer> order = new CopyOnWriteArrayList<>();
    Numbers source =
        new Numbers(200) {
          @Override
          void work(int number) {
            order.add(number);
          }

          @Override
          public TaskOptions options(Task task) {
            return task.number == 7
                ? new TaskOptions().setType("new")
                : new TaskOptions().setKey("k");
          }
        };
    assertThat(pool.load(source).await()).isEqualTo(new LoadSummary(200, 0, 0));
    assertThat(order.stream().filter(number -> number != 7).toList()).isSorted();
    assertThat(pool.stats().types().get("new").succeeded()).isOne();
  }

  @Test
  void aSourceThatWasGivenUpStillHearsItsOutcomesWhenItReturns() throws Exception {
    deploy(options(1, 1).setDrainTimeoutMs(1));
    CountDownLatch telling = new CountDownLatch(1);
    Numbers source =
        new Numbers(2) {
          @Override
          void work(int number) throws InterruptedException {
            if (number == 1) {
              telling.await();
            }
          }

          @Override
          public void finished(Task task, Throwable failure) {
            telling.countDown();
            waitForGateIgnoringInterrupts();
            super.finished(task, failure);
          }
        };
    pool.load(source);
    telling.await();
    pool.close().await();
    gate.countDown();
    assertThreadsEnd();
    assertThat(source.heard).hasSize(2);
    assertThat(source.closed).isTrue();
  }

  @Test
  void withoutAQueueAKeyedTaskWaitsInTheLoaderAndADelayedOneFails() {
    deploy(withoutPolling(4).setQueueCapacity(0));
    Numbers source =
        new Numbers(10) {
          @Override
          public TaskOptions options(Task task) {
            return new TaskOptions().setKey("k").setDelayMs(task.number == 3 ? 5 : 0);
          }
        };
    assertThat(pool.load(source).await()).isEqualTo(new LoadSummary(9, 1, 0));
  }
}
