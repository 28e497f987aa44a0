package dev.tidepool;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidepool.api.ITask;
import dev.tidepool.api.PoolException;
import dev.tidepool.api.Progress;
import dev.tidepool.api.TaskContext;
import dev.tidepool.api.TaskHandle;
import dev.tidepool.api.TaskHook;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TestTask;
import dev.tidepool.api.TypeOptions;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.logging.Handler;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import java.util.logging.StreamHandler;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What surrounds a task's body, and what the body can do through its context. */
class HooksTest extends PoolFixture {
  private final List<String> steps = new CopyOnWriteArrayList<>();

  @BeforeEach
  void start() {
    deploy(options(1, 1));
  }

  private TaskHook noting(String name) {
    return (task, body) -> {
      steps.add(name);
      body.executeTask();
      steps.add("/" + name);
    };
  }

  @Test
  void hooksAddUpWithTheFirstOutermost() {
    pool.around(noting("a")).around(noting("b")).submit(() -> steps.add("body")).await();
    assertThat(steps).containsExactly("a", "b", "body", "/b", "/a");
  }

  @Test
  void aHookCarriesTheSubmittersValueToEachAttemptAndLeavesNoneBehind() {
    ThreadLocal<String> mdc = new ThreadLocal<>();
    pool.around(TaskHook.carrying(mdc::get, mdc::set));
    pool.pause();
    mdc.set("request 1");
    Future<?> first =
        pool.submit(
            () -> {
              steps.add(mdc.get());
              throw new IOException();
            },
            new TaskOptions().setMaxAttempts(2).setBackoffMs(1));
    mdc.remove();
    Future<String> second = pool.submit(() -> String.valueOf(mdc.get()));
    pool.resume();
    failureOf(first);
    assertThat(steps).containsExactly("request 1", "request 1");
    assertThat(second.await()).isEqualTo("null");
  }

  @Test
  void aCancelReachesACallThatIgnoresInterrupts() throws IOException {
    try (ServerSocket silent = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      TaskHandle<Integer> read =
          pool.submit(
              () -> {
                try (Socket socket = new Socket(silent.getInetAddress(), silent.getLocalPort())) {
                  TaskContext.current().onCancel(() -> steps.add("closed before")).close();
                  TaskContext.current().onCancel(socket::close);
                  socket.getOutputStream().write(1);
                  return socket.getInputStream().read();
                }
              });
      try (Socket accepted = silent.accept()) {
        assertThat(accepted.getInputStream().read()).isOne();
        read.cancel();
        assertThat(pool.submit(() -> "the only worker is free").await()).isNotNull();
      }
    }
    assertThat(steps).isEmpty();
  }

  @Test
  void anActionRunsOnceEvenIfTheInterruptEndsTheCallFirst() throws InterruptedException {
    for (int round = 1; round <= 20; round++) {
      CountDownLatch registered = new CountDownLatch(1);
      TaskHandle<Void> task =
          pool.submit(
              () -> {
                TaskContext.current().onCancel(() -> steps.add("destroyed"));
                registered.countDown();
                new CountDownLatch(1).await();
              });
      registered.await();
      task.cancel();
      pool.submit(() -> "the only worker is free").await();
      assertThat(steps).hasSize(round);
    }
  }

  @Test
  void anActionEndsWithItsAttemptAndCannotBeAddedAfterACancel() {
    Future<?> task =
        pool.submit(
            () -> {
              TaskContext context = TaskContext.current();
              if (context.attempt() == 1) {
                context.onCancel(() -> steps.add("of the first attempt"));
                throw new IOException();
              }
              pool.cancel("a");
              try {
                context.onCancel(() -> steps.add("too late"));
              } catch (CancellationException calledOff) {
                steps.add("refused");
              }
            },
            new TaskOptions().setMaxAttempts(2).setBackoffMs(1).setId("a"));
    assertThat(reasonOf(task)).isEqualTo(PoolException.Reason.CANCELLED);
    pool.submit(() -> 1).await();
    assertThat(steps).containsExactly("refused");
    assertThatThrownBy(TaskContext::current).hasMessageContaining("runs no task");
  }

  @Test
  void headersAddToThoseOfTheTypeAndAreBounded() {
    pool.register(
        "echo",
        new TypeOptions()
            .setDefaults(new TaskOptions().putHeader("a", "type").putHeader("b", "type")),
        task -> task.headers().get("a") + task.headers().get("b"));
    assertThat(
            request(
                    "pool.submit",
                    JsonObject.of("type", "echo", "headers", JsonObject.of("b", "own")))
                .await()
                .getString("result"))
        .isEqualTo("typeown");
    assertThat(
            failureOf(
                request(
                    "pool.submit",
                    JsonObject.of("type", "echo", "headers", JsonObject.of("b", 1)))))
        .hasMessageContaining("must be a string");
    assertThatThrownBy(() -> new TaskOptions().putHeader("a", "x".repeat(9_000)))
        .hasMessageContaining("8192");
  }

  @Test
  void aFailureThatNobodyHearsIsLoggedWithItsOwnException() throws InterruptedException {
    IOException thrown = new IOException("no route", new IllegalStateException("the cause"));
    BlockingQueue<LogRecord> entries = new LinkedBlockingQueue<>();
    Handler catcher =
        new StreamHandler() {
          @Override
          public synchronized void publish(LogRecord entry) {
            entries.add(entry);
          }
        };
    Logger.getLogger("dev.tidepool").addHandler(catcher);
    pool.register(
        "fail",
        task -> {
          throw thrown;
        });
    vertx.eventBus().send("pool.submit", JsonObject.of("type", "fail", "id", "a\nb"));
    LogRecord entry = entries.take();
    Logger.getLogger("dev.tidepool").removeHandler(catcher);
    assertThat(entry.getMessage())
        .isEqualTo("pool: task failed: java.io.IOException: no route; id=\"a\\nb\"; type=\"fail\"");
    assertThat(entry.getThrown()).isSameAs(thrown);
  }

  @Test
  void aHandlerCanBeTestedWithoutAPool() throws Exception {
    TestTask task = new TestTask(JsonObject.of("n", 3)).setAttempt(2);
    task.call(
        () -> {
          TaskContext current = TaskContext.current();
          current.progress(current.attempt(), current.payload().getInteger("n"));
          return current.onCancel(() -> steps.add("cancelled"));
        });
    task.cancel();
    assertThat(task.lastProgress()).isEqualTo(new Progress(2, 3));
    assertThat(steps).containsExactly("cancelled");
  }

  @Test
  void aMassCancelRunsItsActionsOnFewThreads() throws InterruptedException {
    pool.resize(100, 100).await();
    CountDownLatch registered = new CountDownLatch(100);
    CountDownLatch ran = new CountDownLatch(100);
    Set<Thread> threads = ConcurrentHashMap.newKeySet();
    ITask body =
        () -> {
          TaskContext.current()
              .onCancel(
                  () -> {
                    threads.add(Thread.currentThread());
                    ran.countDown();
                  });
          registered.countDown();
          waitForGateIgnoringInterrupts();
        };
    List<TaskHandle<Void>> tasks = Stream.generate(() -> pool.submit(body)).limit(100).toList();
    registered.await();
    tasks.forEach(TaskHandle::cancel);
    ran.await();
    assertThat(threads).hasSizeLessThan(50);
  }
}
