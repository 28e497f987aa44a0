package dev.tidepool;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.ITask;
import dev.tidepool.api.TaskHandle;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.VerticleBase;
import io.vertx.core.Vertx;
import java.util.BitSet;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** How outcomes get back to an event loop. */
class ReturnTest extends PoolFixture {
  private static final int TASKS = 5_000;

  private Context caller;

  @BeforeEach
  void startCaller() {
    vertx
        .deployVerticle(
            context -> {
              caller = context;
              return Future.succeededFuture();
            })
        .await();
  }

  @Test
  void aResultDoesNotWaitForTheSlowTaskAfterIt() {
    deploy(options(1, 1));
    pool.pause();
    Future<Integer> quick =
        onCaller(
            () -> {
              Future<Integer> first = pool.submit(() -> 1);
              pool.submit((ITask) gate::await);
              pool.resume();
              return first;
            });
    assertThat(quick.await()).isOne();
  }

  @Test
  void eachOutcomeArrivesOnItsOwnContextAfterWhatItsTaskSent() {
    deploy(options(1, 4));
    BitSet progressed = new BitSet();
    onCaller(
            () ->
                Future.all(
                    IntStream.range(0, TASKS)
                        .mapToObj(
                            i ->
                                pool.submit(() -> caller.runOnContext(sent -> progressed.set(i)))
                                    .expecting(done -> progressed.get(i))
                                    .expecting(done -> caller.equals(Vertx.currentContext())))
                        .toList()))
        .await();
    assertThat(progressed.cardinality()).isEqualTo(TASKS);
  }

  @Test
  void aCloseEndsAfterEveryOutcomeWasHeard() {
    deploy(options(1, 4));
    AtomicInteger heard = new AtomicInteger();
    Future<Integer> heardAtClose =
        onCaller(
            () -> {
              for (int i = 0; i < TASKS; i++) {
                pool.submit(() -> 1).onSuccess(heard::addAndGet);
              }
              return pool.close().map(closed -> heard.get());
            });
    assertThat(heardAtClose.await()).isEqualTo(TASKS);
  }

  @Test
  void aCloseThatIsOverBeforeItHasAListenerStillComesLast() throws Exception {
    deploy(options(1, 1));
    AtomicInteger heard = new AtomicInteger();
    BlockingQueue<Future<Void>> asked = new LinkedBlockingQueue<>();
    pool.pause();
    Future<Integer> heardAtClose =
        onCaller(
            () -> {
              pool.submit(() -> 1).onSuccess(heard::addAndGet);
              Future<Void> closed = pool.close();
              asked.add(closed);
              waitForGateIgnoringInterrupts();
              return closed.map(done -> heard.get());
            });
    asked.take();
    pool.close().await();
    gate.countDown();
    assertThat(heardAtClose.await()).isOne();
  }

  @Test
  void aBlockedLoopHoldsUpNeitherItsFuturesNorTheClose() throws Exception {
    deploy(options(1, 1));
    BlockingQueue<Future<Integer>> submitted = new LinkedBlockingQueue<>();
    caller.runOnContext(
        ignored -> {
          submitted.add(pool.submit(() -> 1));
          submitted.add(pool.submit(() -> Integer.valueOf("none")));
          waitForGateIgnoringInterrupts();
        });
    Future<Integer> good = submitted.take();
    Future<Integer> bad = submitted.take();
    pool.close().await();
    assertThat(good)
        .matches(Future::isComplete)
        .matches(Future::succeeded)
        .matches(task -> task.result() == 1);
    assertThat(bad)
        .matches(Future::failed)
        .matches(task -> task.cause() instanceof NumberFormatException);
  }

  @Test
  void anExceptionHandlerThatThrowsCostsNoOtherOutcome() throws InterruptedException {
    deploy(options(1, 1));
    caller.exceptionHandler(
        failure -> {
          throw new IllegalStateException("thrown by this test", failure);
        });
    Future<Integer> second =
        onCaller(
            () -> {
              pool.submit(() -> 1)
                  .onSuccess(
                      result -> {
                        throw new IllegalArgumentException();
                      });
              return pool.submit(() -> 2);
            });
    assertThat(second.await()).isEqualTo(2);
    assertThat(logged.take()).contains("thrown by this test");
  }

  @Test
  void aCancelledFutureHasFailedWhenCancelReturns() {
    deploy(options(1, 1));
    pool.pause();
    Future<Boolean> failed =
        onCaller(
            () -> {
              TaskHandle<Integer> task = pool.submit(() -> 1);
              return Future.succeededFuture(task.cancel() && task.failed());
            });
    assertThat(failed.await()).isTrue();
  }

  @Test
  void aParentStopsAfterEveryOutcomeWasHeard() {
    AtomicInteger heard = new AtomicInteger();
    AtomicInteger heardAtStop = new AtomicInteger();
    VerticleBase parent =
        new VerticleBase() {
          @Override
          public Future<?> start() {
            return ThreadPoolManager.deploy(vertx, options(1, 4))
                .onSuccess(
                    child ->
                        IntStream.range(0, TASKS)
                            .forEach(i -> child.submit(() -> 1).onSuccess(heard::addAndGet)));
          }

          @Override
          public Future<?> stop() {
            heardAtStop.set(heard.get());
            return Future.succeededFuture();
          }
        };
    vertx.deployVerticle(parent).compose(vertx::undeploy).await();
    assertThat(heardAtStop).hasValue(TASKS);
  }

  private <T> Future<T> onCaller(Supplier<Future<T>> action) {
    return Future.future(answer -> caller.runOnContext(ignored -> action.get().onComplete(answer)));
  }
}
