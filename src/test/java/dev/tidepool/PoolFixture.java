package dev.tidepool;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.ITask;
import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.TaskHandle;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.core.eventbus.Message;
import io.vertx.core.eventbus.MessageConsumer;
import io.vertx.core.json.JsonObject;
import io.vertx.junit5.VertxExtension;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Predicate;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import java.util.logging.StreamHandler;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * A real Vert.x for each test, ways to wait for signals, and a check that no real thread is left.
 */
@ExtendWith(VertxExtension.class)
public abstract class PoolFixture {
  private static final Logger LOG = Logger.getLogger("dev.tidepool");

  /** Warns of each event that is published while the test's Vert.x closes. */
  private static final Logger UNDELIVERED =
      Logger.getLogger("io.vertx.core.eventbus.impl.MessageConsumerImpl");

  protected Vertx vertx;
  protected ThreadPoolManager pool;
  protected final BlockingQueue<String> logged = new LinkedBlockingQueue<>();

  /** Blockers wait for this. It opens at the end of each test. */
  protected final CountDownLatch gate = new CountDownLatch(1);

  private final BlockingQueue<JsonObject> events = new LinkedBlockingQueue<>();
  private final List<Throwable> callbackFailures = new CopyOnWriteArrayList<>();
  private final StreamHandler logCatcher =
      new StreamHandler() {
        @Override
        public synchronized void publish(LogRecord entry) {
          if (entry.getMessage().contains("callback of the pool threw")) {
            callbackFailures.add(entry.getThrown());
          }
          logged.add(
              entry.getMessage()
                  + Stream.iterate(entry.getThrown(), Objects::nonNull, Throwable::getCause)
                      .map(thrown -> " " + thrown)
                      .collect(Collectors.joining()));
        }
      };

  @BeforeEach
  void listen(Vertx injected) {
    use(injected);
    LOG.setUseParentHandlers(false);
    LOG.addHandler(logCatcher);
    UNDELIVERED.setLevel(Level.SEVERE);
  }

  @AfterEach
  void leaveNoThread() throws InterruptedException {
    gate.countDown();
    vertx.close().await();
    LOG.removeHandler(logCatcher);
    assertThreadsEnd();
    if (logged.stream().anyMatch(line -> line.contains("callback of the pool threw"))) {
      throw new AssertionError(
          "a callback of the pool threw", callbackFailures.get(callbackFailures.size() - 1));
    }
  }

  protected void use(Vertx other) {
    vertx = other;
    vertx.eventBus().<JsonObject>consumer("pool.events", event -> events.add(event.body()));
  }

  protected boolean isVirtual() {
    return false;
  }

  protected PoolOptions options(int min, int max) {
    return new PoolOptions()
        .setMinWorkers(min)
        .setMaxWorkers(max)
        .setStatsIntervalMs(10)
        .setVirtualThreads(isVirtual());
  }

  protected void deploy(PoolOptions options) {
    pool = ThreadPoolManager.deploy(vertx, options).await();
  }

  /** Submits tasks that wait for the gate, and returns once all of them run. */
  protected List<TaskHandle<Void>> block(int count) throws InterruptedException {
    CountDownLatch running = new CountDownLatch(count);
    ITask blocker =
        () -> {
          running.countDown();
          gate.await();
        };
    List<TaskHandle<Void>> handles =
        Stream.generate(() -> pool.submit(blocker)).limit(count).toList();
    running.await();
    return handles;
  }

  protected void waitForGateIgnoringInterrupts() {
    while (gate.getCount() > 0) {
      try {
        gate.await();
      } catch (InterruptedException ignored) {
        // As a badly behaved SDK does.
      }
    }
  }

  protected JsonObject awaitEvent(String kind) throws InterruptedException {
    JsonObject event = events.take();
    while (!event.getString("event").equals(kind)) {
      event = events.take();
    }
    return event;
  }

  protected JsonObject awaitStats(Predicate<JsonObject> wanted) {
    Promise<JsonObject> seen = Promise.promise();
    MessageConsumer<JsonObject> consumer =
        vertx
            .eventBus()
            .consumer(
                "pool.stats",
                stats -> {
                  if (wanted.test(stats.body())) {
                    seen.tryComplete(stats.body());
                  }
                });
    return seen.future().eventually(consumer::unregister).await();
  }

  protected Future<JsonObject> request(String address, Object body) {
    return vertx.eventBus().<JsonObject>request(address, body).map(Message::body);
  }

  protected static Throwable failureOf(Future<?> future) {
    return future.transform(outcome -> Future.succeededFuture(outcome.cause())).await();
  }

  protected static PoolException.Reason reasonOf(Future<?> future) {
    return ((PoolException) failureOf(future)).reason();
  }

  protected static List<Thread> poolThreads() {
    return Thread.getAllStackTraces().keySet().stream()
        .filter(thread -> thread.getName().matches("(?!vert\\.x).*-(worker|loader)-\\d+-.*"))
        .toList();
  }

  /** Virtual threads cannot be listed; their workers must have no platform threads. */
  protected void assertWorkerThreads(int count) {
    assertThat(pool.getTotalWorkers()).isEqualTo(count);
    assertThat(poolThreads()).hasSize(isVirtual() ? 0 : count);
  }

  protected static void assertThreadsEnd() throws InterruptedException {
    for (Thread thread : poolThreads()) {
      thread.join(20_000);
    }
    assertThat(poolThreads()).isEmpty();
  }
}
