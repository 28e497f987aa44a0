package dev.tidepool.sizing.knee;

import static dev.tidepool.sizing.knee.Looks.MS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.sizing.Decision;
import dev.tidepool.sizing.OffLock;
import dev.tidepool.sizing.Outcome;
import dev.tidepool.sizing.RunTimes;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A learner that is fed waves of calls, which start together and fill its limit. */
class LearnerTest {
  private final RunTimes runs = new RunTimes();
  private final Learner learner = new Learner(runs, OffLock.AT_ONCE, 0);
  private final CallLength length = new CallLength();
  private long now;

  private List<Call> start(int count) {
    List<Call> calls = Stream.generate(Call::new).limit(count).toList();
    calls.forEach(call -> learner.started(call, now, length, true));
    return calls;
  }

  private void finishAfter(long ms, List<Call> calls, Outcome outcome) {
    now += ms * MS;
    for (Call call : calls) {
      runs.add(now - call.startedAt);
      learner.finished(call, call.level, now, outcome, true, false);
    }
  }

  private void wave(int size, long ms) {
    finishAfter(ms, start(size), Outcome.SUCCEEDED);
  }

  private void look() {
    learner.look(Looks.of(now, 0, 0, false), 256);
  }

  private void learnKneeAt(int knee) {
    for (int round = 0; round < 20; round++) {
      for (int size : List.of(knee - 2, knee, 2 * knee)) {
        wave(size, 100L * Math.max(knee, size) / knee);
        look();
      }
    }
  }

  @Test
  void aLimitThatNoExperimentRenewsFades() {
    learnKneeAt(10);
    assertThat(learner.limit()).isBetween(8.0, 13.0);
    now += 5_000 * MS;
    look();
    assertThat(learner.limit()).isBetween(8.0, 13.0);
    now += 300_000 * MS;
    look();
    assertThat(learner.limit()).isGreaterThanOrEqualTo(20);
  }

  @Test
  void aTypeThatOnlyEverRanOneTaskAtOnceHasShownNoKnee() {
    for (int i = 0; i < 500; i++) {
      wave(1, 1);
      now += 100 * MS;
      look();
    }
    assertThat(learner.conclude(0).cause()).isEqualTo(Decision.Cause.NO_KNEE);
  }

  @Test
  void aCrowdInWhichMostCallsRanOutOfTimeIsHalved() {
    finishAfter(1_000, start(20), Outcome.ABANDONED);
    assertThat(learner.limit()).isEqualTo(10);
  }

  @ParameterizedTest
  @CsvSource({"0, 30, false", "0, 360, false", "4, 30, false", "4, 360, true"})
  void soIsOneInWhichMostOfTheTimeDidIfTheOtherCallsSlowedToo(
      int late, long othersMs, boolean isHalved) {
    for (int i = 0; i < 5; i++) {
      wave(20, 30);
    }
    List<Call> slow = start(late);
    finishAfter(30, start(20 - late), Outcome.SUCCEEDED);
    finishAfter(2_000, slow, Outcome.ABANDONED);
    List<Call> others = start(20);
    finishAfter(othersMs, others, Outcome.SUCCEEDED);
    assertThat(learner.limit() == 10).isEqualTo(isHalved);
  }

  @Test
  void aLowLimitThatIsUnsureIsTriedFarHigher() {
    wave(9, 100);
    wave(18, 800);
    double highest = 0;
    for (int i = 0; i < 20; i++) {
      now += 100 * MS;
      look();
      highest = Math.max(highest, learner.limit());
    }
    assertThat(learner.conclude(0).describe("db")).contains("not yet clear");
    assertThat(highest).isGreaterThan(2 * learner.conclude(0).limit());
  }

  @Test
  void callsThatWaitedOutAStallShowNoKnee() {
    for (int i = 0; i < 5; i++) {
      wave(20, 100);
    }
    List<Call> stalled = start(40);
    now += 300 * MS;
    for (Call call : stalled) {
      learner.finished(call, call.level, now, Outcome.SUCCEEDED, true, call == stalled.get(0));
    }
    assertThat(learner.isKneeAtLeast(40)).isTrue();
  }
}
