package dev.tidepool.guarantees;

import static dev.tidepool.guarantees.Call.Outcome.CALLED_OFF;
import static dev.tidepool.guarantees.Call.Outcome.REFUSED;
import static dev.tidepool.guarantees.Call.Outcome.SUCCEEDED;
import static dev.tidepool.guarantees.Call.Outcome.THREW;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.EnumSource.Mode.EXCLUDE;

import dev.tidepool.PoolFixture;
import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.ITask;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.TaskContext;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TypeOptions;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Each promise of docs/guarantees.md, through each way in to which it applies. */
public class GuaranteesTest extends PoolFixture {
  private final List<String> order = new CopyOnWriteArrayList<>();
  private Doors doors;
  private Way way;

  /** Both types are alike, but that only the second has these defaults. */
  private void open(Way chosen, PoolOptions options, TaskOptions limited) {
    way = chosen;
    pool = ThreadPoolManager.create(vertx, options.setPollIntervalMs(2));
    doors =
        new Doors(
            vertx,
            pool,
            Map.of(
                "plain",
                new TypeOptions(),
                "limited",
                new TypeOptions().setMaxConcurrency(1).setDefaults(limited)),
            Set.of(chosen));
  }

  private Call send(String type, ITask body) {
    return send(type, new TaskOptions(), body);
  }

  private Call send(String type, TaskOptions options, ITask body) {
    return doors.sendInTurn(way, new Call(type, options, body));
  }

  private static Call running(Call call) throws InterruptedException {
    call.began.await();
    return call;
  }

  /** A source and a store keep what the queue has no room for. */
  @ParameterizedTest
  @EnumSource(
      mode = EXCLUDE,
      names = {"SOURCE", "STORE"})
  void aFullQueueRefusesAtOnceAndTheRefusedNeverRun(Way chosen) throws InterruptedException {
    open(chosen, options(1, 1).setQueueCapacity(2), new TaskOptions());
    running(send("plain", gate::await));
    List<Call> waiting = List.of(send("plain", () -> {}), send("plain", () -> {}));
    Call refused = send("plain", () -> {});
    assertThat(refused.await()).isEqualTo(REFUSED);
    gate.countDown();
    assertThat(waiting).allMatch(call -> call.await() == SUCCEEDED);
    pool.close().await();
    assertThat(refused.runs).hasValue(0);
  }

  @ParameterizedTest
  @EnumSource
  void aTimeoutTellsAtOnceAndTheBodyKeepsItsPlaceUntilItReturns(Way chosen)
      throws InterruptedException {
    open(chosen, options(2, 2), new TaskOptions().setTimeoutMs(100));
    CountDownLatch interrupted = new CountDownLatch(1);
    Call stubborn =
        send(
            "limited",
            () -> {
              assertThatThrownBy(new CountDownLatch(1)::await)
                  .isInstanceOf(InterruptedException.class);
              interrupted.countDown();
              waitForGateIgnoringInterrupts();
            });
    assertThat(stubborn.await()).isEqualTo(CALLED_OFF);
    interrupted.await();
    Call next = send("limited", () -> {});
    assertThat(send("plain", () -> {}).await()).isEqualTo(SUCCEEDED);
    assertThat(next.runs).hasValue(0);
    gate.countDown();
    running(next);
    pool.close().await();
    assertThat(stubborn.timesTold).hasValue(1);
  }

  @ParameterizedTest
  @EnumSource
  void aCancelStopsTheCallBeforeItInterruptsAndSparesTheNextTask(Way chosen)
      throws InterruptedException {
    open(chosen, options(1, 1), new TaskOptions());
    CountDownLatch registered = new CountDownLatch(1);
    Call cancelled =
        send(
            "plain",
            () -> {
              TaskContext.current().onCancel(() -> order.add("action"));
              registered.countDown();
              assertThatThrownBy(gate::await).isInstanceOf(InterruptedException.class);
              order.add("interrupt");
              Thread.currentThread().interrupt();
            });
    registered.await();
    Call next = send("plain", () -> assertThat(Thread.interrupted()).isFalse());
    request("pool.cancel", JsonObject.of("id", cancelled.id)).await();
    assertThat(cancelled.await()).isEqualTo(CALLED_OFF);
    assertThat(next.await()).isEqualTo(SUCCEEDED);
    assertThat(order).containsExactly("action", "interrupt");
  }

  @ParameterizedTest
  @EnumSource
  void aTaskPastItsDeadlineNeverStarts(Way chosen) throws InterruptedException {
    open(chosen, options(1, 1), new TaskOptions().setDeadlineMs(20));
    Call blocker = running(send("plain", gate::await));
    Call late = send("limited", () -> {});
    assertThat(late.await()).isIn(CALLED_OFF, REFUSED);
    assertThat(pool.stats().queued()).isZero();
    gate.countDown();
    assertThat(blocker.await()).isEqualTo(SUCCEEDED);
    pool.close().await();
    assertThat(late.runs).hasValue(0);
  }

  @ParameterizedTest
  @EnumSource(
      mode = EXCLUDE,
      names = {"EXECUTOR", "STAGE", "ROUTE"})
  void aKeyKeepsItsOrderThroughDelaysRetriesAndPriorities(Way chosen) {
    open(chosen, options(4, 4), new TaskOptions());
    send(
        "plain",
        new TaskOptions().setKey("k").setDelayMs(5).setMaxAttempts(2).setBackoffMs(1),
        () -> {
          gate.await();
          order.add("first");
          assertThat(order).hasSize(2);
        });
    send("limited", new TaskOptions().setKey("k"), () -> order.add("second"));
    Call last =
        send("plain", new TaskOptions().setKey("k").setPriority(9), () -> order.add("third"));
    assertThat(send("plain", new TaskOptions().setKey("other"), () -> {}).await())
        .isEqualTo(SUCCEEDED);
    gate.countDown();
    assertThat(last.await()).isEqualTo(SUCCEEDED);
    assertThat(order).containsExactly("first", "first", "second", "third");
  }

  @ParameterizedTest
  @EnumSource
  void higherPrioritiesStartFirstAndEqualOnesInOrder(Way chosen) {
    open(chosen, options(1, 1), new TaskOptions().setPriority(5));
    pool.pause();
    List<Call> calls = new ArrayList<>();
    for (String name : List.of("low 1", "high 1", "low 2", "high 2")) {
      boolean isHigh = name.startsWith("high");
      ITask body = () -> order.add(name);
      calls.add(
          chosen.hasOptions()
              ? send("plain", new TaskOptions().setPriority(isHigh ? 5 : 0), body)
              : send(isHigh ? "limited" : "plain", body));
    }
    pool.resume();
    assertThat(calls).allMatch(call -> call.await() == SUCCEEDED);
    assertThat(order).containsExactly("high 1", "high 2", "low 1", "low 2");
  }

  @ParameterizedTest
  @EnumSource(
      mode = EXCLUDE,
      names = {"EXECUTOR", "STAGE", "ROUTE"})
  void aResendGetsTheFirstOutcomeAndDoesNotRun(Way chosen) throws InterruptedException {
    open(chosen, options(2, 2), new TaskOptions());
    Call first =
        running(
            send(
                "plain",
                new TaskOptions().setId("one"),
                () -> {
                  gate.await();
                  throw new IOException("down");
                }));
    Call during = doors.send(way, new Call("plain", new TaskOptions().setId("one"), () -> {}));
    gate.countDown();
    assertThat(first.await()).isEqualTo(THREW);
    Call after = doors.send(way, new Call("plain", new TaskOptions().setId("one"), () -> {}));
    assertThat(List.of(during, after))
        .allMatch(call -> call.await() == THREW && call.runs.get() == 0);
  }

  @ParameterizedTest
  @EnumSource
  void aCloseThatRunsOutOfTimeLeavesNobodyWaiting(Way chosen) throws InterruptedException {
    open(chosen, options(1, 1).setDrainTimeoutMs(1), new TaskOptions());
    Call interrupted = running(send("plain", gate::await));
    Call dropped = send("plain", () -> {});
    pool.close().await();
    assertThat(interrupted.await()).isEqualTo(CALLED_OFF);
    assertThat(dropped.await()).isIn(CALLED_OFF, REFUSED);
    assertThat(dropped.runs).hasValue(0);
    assertThreadsEnd();
  }

  @ParameterizedTest
  @EnumSource
  void anErrorCostsOnlyItsTaskAndCountsAsAFailure(Way chosen) {
    open(chosen, options(1, 1), new TaskOptions().setMaxAttempts(3).setBackoffMs(1));
    Call broken =
        send(
            "limited",
            () -> {
              throw new StackOverflowError();
            });
    assertThat(broken.await()).isEqualTo(THREW);
    assertThat(broken.runs).hasValue(chosen.isRetried() ? 3 : 1);
    assertThat(send("limited", () -> {}).await()).isEqualTo(SUCCEEDED);
    pool.close().await();
    assertThat(pool.stats().failed()).isOne();
    assertThat(pool.stats().succeeded()).isOne();
  }

  @ParameterizedTest
  @EnumSource
  void tasksThatWaitForOtherTasksFinish(Way chosen) {
    open(chosen, options(1, 64), new TaskOptions());
    // As many as a new downstream lets in, so that none of their children finds a place.
    CyclicBarrier allRun = new CyclicBarrier(20);
    ITask parent =
        () -> {
          allRun.await();
          pool.executor("plain").submit(() -> {}).get();
        };
    List<Call> parents =
        Stream.generate(() -> doors.send(way, new Call("plain", new TaskOptions(), parent)))
            .limit(20)
            .toList();
    assertThat(parents).allMatch(call -> call.await() == SUCCEEDED);
  }

  /** The first seeds take one way each, and the others mix them. {@code -Dseed} draws others. */
  @ParameterizedTest
  @MethodSource("seeds")
  void optionsDrawnAtRandomKeepEveryPromise(int seed) {
    Set<Way> ways =
        seed < Way.values().length
            ? Set.of(List.of(Way.values()).get(seed))
            : EnumSet.allOf(Way.class);
    RandomTraffic traffic = new RandomTraffic(seed + Long.getLong("seed", 0), ways);
    pool = ThreadPoolManager.create(vertx, traffic.draw(options(0, 1)));
    traffic.sendThrough(new Doors(vertx, pool, traffic.types, ways), pool);
    assertThat(traffic.faults()).isEmpty();
  }

  static IntStream seeds() {
    return IntStream.range(0, 2 * Way.values().length);
  }
}
