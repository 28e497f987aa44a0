package dev.tidepool.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.RepetitionInfo;

/** Ordinary traffic to a downstream that takes any load. Each case runs on several seeds. */
class NoHarmTest {
  private static final int SEEDS = 5;

  private Simulator service;

  @BeforeEach
  void seed(RepetitionInfo repetition) {
    service = new Simulator(100 + repetition.getCurrentRepetition());
  }

  private Traffic callsOf(double ms) {
    return service.traffic("api", service.downstream(), ms);
  }

  private void assertNoneLostWithin(double ms, Traffic calls) {
    service.run(ms);
    assertThat(calls.done).isPositive();
    assertThat(calls.refused + calls.late).as(calls.stats().conclusion()).isZero();
  }

  @RepeatedTest(SEEDS)
  void halfOfTheCallsAreAHundredTimesAsLong() {
    Traffic calls = callsOf(1).deadline(1_000).flow(1_200);
    calls.slowShare = 0.5;
    calls.slowFactor = 100;
    assertNoneLostWithin(10_000, calls);
  }

  @RepeatedTest(SEEDS)
  void longPollsRunAmongShortCalls() {
    Traffic calls = callsOf(10).deadline(500).flow(500);
    service.traffic("api", calls.downstream, 5_000).flow(10);
    assertNoneLostWithin(20_000, calls);
    assertThat(calls.p99()).isLessThan(40);
  }

  @RepeatedTest(SEEDS)
  void oneCallInTwentyBeginsToHang() {
    Traffic calls = callsOf(20).flow(400);
    service.run(5_000);
    calls.hangingShare = 0.05;
    calls.hangMs = 5_000;
    service.run(20_000);
    assertThat(calls.p99()).isLessThan(250);
  }

  @RepeatedTest(SEEDS)
  void manyCallsFindNothing() {
    Traffic calls = callsOf(100).deadline(1_000).flow(800);
    calls.downstream.notFoundShare = 0.4;
    assertNoneLostWithin(10_000, calls);
  }

  @RepeatedTest(SEEDS)
  void aColdStartHasLittleTimeToSpare() {
    assertNoneLostWithin(5_000, callsOf(350).sigma(0.1).deadline(1_000).flow(300));
  }

  @RepeatedTest(SEEDS)
  void callsGetAHundredTimesAsLong() {
    Traffic calls = callsOf(2).deadline(1_000).flow(500);
    service.run(5_000);
    calls.workMs = 200;
    assertNoneLostWithin(5_000, calls);
  }

  @RepeatedTest(SEEDS)
  void aRushFollowsAQuietTimeAndAStrayRefusal() {
    Traffic calls = callsOf(100).flow(20);
    service.run(3_000);
    calls.downstream.strayShare = 1;
    while (calls.throttled == 0) {
      service.run(1);
    }
    calls.downstream.strayShare = 0;
    service.run(5_000);
    calls.flow(500);
    service.run(5_000);
    assertThat(calls.p99()).isLessThan(300);
  }

  @RepeatedTest(SEEDS)
  void someCallsAreThrottledAtAnyLoad() {
    Traffic calls = callsOf(100).flow(300);
    calls.downstream.strayShare = 0.02;
    service.run(15_000);
    assertThat(calls.perSecond()).isGreaterThan(0.93 * 300);
    assertThat(calls.stats().pace()).isInfinite();
  }

  @RepeatedTest(SEEDS)
  void aStallLetsInOnlyOneMoreCallEachSecond() {
    Traffic calls = callsOf(50).flow(200);
    service.run(5_000);
    calls.downstream.setStalled(true);
    service.run(100);
    int limit = calls.stats().limit();
    service.run(8_000);
    assertThat(calls.stats().active()).isLessThanOrEqualTo(limit + 8);
    assertThat(calls.stats().conclusion()).contains("has finished nothing");
  }
}
