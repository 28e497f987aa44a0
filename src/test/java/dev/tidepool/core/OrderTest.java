package dev.tidepool.core;

import static dev.tidepool.core.FakePool.demand;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.PoolException.Reason;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.TypeOptions;
import dev.tidepool.core.FakePool.Task;
import java.io.IOException;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class OrderTest {
  private final FakePool single = new FakePool(demand(1, 1));
  private final FakePool wide = new FakePool(demand(1, 8));

  @Test
  void higherPriorityGoesFirstAndEqualsInOrderAcrossTypes() {
    Lane other = single.addLane("other", new TypeOptions());
    Task blocker = single.submit();
    Task low = single.submit(new TaskOptions().setPriority(-1));
    Task first = single.submit(new TaskOptions(), other);
    Task second = single.submit();
    Task high = single.submit(new TaskOptions().setPriority(5), other);
    Task alsoHigh = single.submit(new TaskOptions().setPriority(5));
    single.finishAll();
    assertThat(single.started).containsExactly(blocker, high, alsoHigh, first, second, low);
  }

  @Test
  void aLowPriorityThatHasWaitedFiveSecondsGetsOneStartInTen() {
    Task running = single.submit();
    Task low = single.submit(new TaskOptions().setPriority(-9));
    while (!low.isRunning()) {
      single.submit(new TaskOptions().setPriority(9));
      single.advance(100);
      single.succeed(running);
      running = single.started.get(single.started.size() - 1);
      assertThat(single.nowMs).isLessThanOrEqualTo(6_000);
    }
    assertThat(single.nowMs).isGreaterThanOrEqualTo(5_000);
  }

  @Test
  void aKeyKeepsItsOrderThroughRetriesAndAgainstPriority() {
    Task first = wide.submit(new TaskOptions().setKey("k").setMaxAttempts(2));
    Task second = wide.submit(new TaskOptions().setKey("k").setPriority(9));
    wide.finish(first, new IOException());
    wide.advance(100);
    wide.finishAll();
    assertThat(wide.started).containsExactly(first, first, second);
    assertThat(wide.retained()).isZero();
  }

  @Test
  void aHotKeyNeitherBlocksOthersNorGrowsThePool() {
    IntStream.range(0, 1_000).forEach(i -> wide.submit(new TaskOptions().setKey("hot")));
    assertThat(wide.threads).hasSize(1);
    assertThat(wide.submit(new TaskOptions().setKey("cold")).isRunning()).isTrue();
  }

  @Test
  void cancellingTheWaitingHolderOfAKeyPassesItOn() {
    Task delayed = wide.submit(new TaskOptions().setKey("k").setDelayMs(1_000));
    Task next = wide.submit(new TaskOptions().setKey("k"));
    assertThat(next.isRunning()).isFalse();
    assertThat(delayed.cancel(true)).isTrue();
    assertThat(delayed.cancel(true)).isFalse();
    wide.settle();
    assertThat(delayed.outcomes).containsExactly(Reason.CANCELLED);
    assertThat(next.isRunning()).isTrue();
  }

  @Test
  void aCappedTypeLeavesTheOtherWorkersFree() {
    Lane sdk = wide.addLane("sdk", new TypeOptions().setMaxConcurrency(2));
    IntStream.range(0, 20).forEach(i -> wide.submit(new TaskOptions(), sdk));
    assertThat(wide.threads).hasSize(2);
    assertThat(wide.submit().isRunning()).isTrue();
    assertThat(wide.scheduler.stats(true).types().get("sdk"))
        .extracting(PoolStats.Type::active, PoolStats.Type::queued)
        .containsExactly(2, 18);
  }

  @Test
  void aRateLimitSpacesStartsAndSavesNothingUp() {
    Lane sdk = wide.addLane("sdk", new TypeOptions().setRatePerSecond(10));
    wide.advance(60_000);
    IntStream.range(0, 100).forEach(i -> wide.submit(new TaskOptions(), sdk));
    for (int ms = 0; ms < 950; ms++) {
      wide.finishAll();
      wide.advance(1);
    }
    assertThat(wide.started).hasSize(10);
    assertThat(wide.threads).hasSize(1);
  }

  @Test
  void aResendJoinsTheFirstWhileItRunsAndAfterwards() {
    TaskOptions options = new TaskOptions().setId("order-1");
    Task first = wide.submit(options);
    Task during = wide.submit(options);
    assertThat(wide.scheduler.status("order-1").orElseThrow().state())
        .isEqualTo(TaskStatus.State.RUNNING);
    wide.succeed(first);
    Task after = wide.submit(options);
    assertThat(List.of(first, during, after))
        .allSatisfy(task -> assertThat(task.outcomes).containsExactly("done"));
    assertThat(wide.scheduler.stats(true).accepted()).isOne();
  }

  @Test
  void anIdOfAnotherTypeIsRefused() {
    wide.submit(new TaskOptions().setId("a"));
    Task other =
        wide.submit(new TaskOptions().setId("a"), wide.addLane("other", new TypeOptions()));
    assertThat(other.refusal.reason()).isEqualTo(Reason.INVALID);
  }

  @Test
  void resendsAreBoundedAndANewOneTakesThePlaceOfTheOldestOfItsId() {
    TaskOptions options = new TaskOptions().setId("a");
    wide.submit(options);
    wide.submit(new TaskOptions().setId("b"));
    Task oldest = wide.submit(options);
    IntStream.range(1, TaskIndex.MOST_RESENDS).forEach(i -> wide.submit(options));
    assertThat(wide.submit(new TaskOptions().setId("b")).refusal.reason())
        .isEqualTo(Reason.QUEUE_FULL);
    Task newest = wide.submit(options);
    assertThat(newest.refusal).isNull();
    assertThat(((Job) oldest).extras().reason).isEqualTo(Reason.QUEUE_FULL);
    newest.stopWaiting();
    assertThat(wide.submit(new TaskOptions().setId("b")).refusal).isNull();
  }

  @Test
  void outcomesAreForgottenByCountAndByAgeButNotForMadeUpIds() {
    for (int i = 0; i <= OutcomeCache.MOST_ENTRIES; i++) {
      wide.succeed(wide.submit(new TaskOptions().setId("t" + i)));
      wide.succeed(wide.submit(new TaskOptions()));
    }
    assertThat(wide.scheduler.status("t0")).isEmpty();
    assertThat(wide.scheduler.status("t1")).isPresent();
    wide.advance(300_250);
    assertThat(wide.scheduler.status("t" + OutcomeCache.MOST_ENTRIES)).isEmpty();
  }
}
