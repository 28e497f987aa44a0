package dev.tidepool.sizing;

import static dev.tidepool.sizing.Workload.*;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.sizing.Simulator.Result;
import java.util.function.Predicate;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** For each rule, a case that meets its mark with it and misses without it. */
class RulesTest {
  @ParameterizedTest
  @EnumSource(Rule.class)
  void isNeeded(Rule rule) {
    Predicate<Simulator> meetsMark = caseFor(rule);
    assertThat(meetsMark.test(new Simulator(1, 2))).as("with it").isTrue();
    assertThat(meetsMark.test(new Simulator(1, 2, rule))).as("without it").isFalse();
  }

  private static Predicate<Simulator> caseFor(Rule rule) {
    return switch (rule) {
      case FLOW ->
          pool -> pool.run(flow(2_000, 1_000, 10), flow(4_000, 1_000, 150)).p99Ms() < 1.2 * 150;
      case LEAP -> pool -> pool.run(batch(2_000, 400, 100)).p99Ms() < 2.5 * 100;
      case GATE ->
          pool -> pool.run(backlog(3_000, 10).knee(20).with(w -> w.shared = true)).share() > 0.85;
      case SUSTAINED_RISE ->
          pool -> pool.run(backlog(3_000, 10).knee(8).with(w -> w.backlog = 40)).share() > 0.85;
      case LULL ->
          pool ->
              pool.run(backlog(2_000, 10).knee(12), idle(6_000), flow(2_000, 4_000, 20)).p99Ms()
                  < 1.5 * 20;
      case PROBE ->
          pool -> pool.run(backlog(3_000, 10).knee(96), backlog(5_000, 10).knee(24)).share() > 0.85;
      case REST ->
          pool -> pool.run(backlog(3_000, 10).knee(3), backlog(3_000, 10).knee(3)).share() > 0.95;
      case COUNT ->
          pool -> pool.run(backlog(1_500, 7).knee(40), unfairLock(), unfairLock()).share() > 0.9;
      case JUMP ->
          pool -> pool.run(backlog(3_000, 10).knee(300), backlog(5_000, 10).knee(16)).share() > 0.8;
      case FAILURES ->
          pool -> {
            Result result = pool.run(failing(), failing());
            return result.share() > 0.9 && result.failed() < result.succeeded() / 10;
          };
      case CPU -> pool -> pool.run(computing(500), computing(2_000)).peakRunning() == 2;
      case HUNG ->
          pool ->
              pool.run(
                          backlog(2_000, 10).knee(12),
                          backlog(8_000, 10).knee(12).with(w -> w.hangingShare = 0.02))
                      .share()
                  > 0.8;
      case STALL ->
          pool -> pool.run(batch(10_000, 200, 10).with(w -> w.barrier = 200)).succeeded() == 200;
    };
  }

  private static Workload unfairLock() {
    return backlog(8_000, 0.8)
        .knee(6)
        .with(
            w -> {
              w.power = 1.25;
              w.shared = true;
              w.unfair = true;
            });
  }

  private static Workload failing() {
    return backlog(4_000, 10).knee(12).with(w -> w.failsPastKnee = true);
  }

  private static Workload computing(double ms) {
    return backlog(ms, 0).with(w -> w.cpuMs = 1);
  }

  @Test
  void aDownstreamThatIsSlowerForEveryoneGetsMoreWorkers() {
    Result slower = new Simulator(1, 2).run(backlog(3_000, 10).knee(12), backlog(5_000, 100));
    assertThat(slower.reasons()).anyMatch(reason -> reason.contains("slower for everyone"));
    assertThat(slower.share()).isGreaterThan(0.8);
  }

  @Test
  void theLimitStaysStillWhileItHoldsNothingBack() {
    Result steady =
        new Simulator(1, 2)
            .run(backlog(2_000, 10).knee(40), flow(3_000, 500, 10), flow(20_000, 500, 10));
    assertThat(steady.reasons()).isEmpty();
  }

  @Test
  void longComputingTasksAreNotTakenForAStall() {
    assertThat(new Simulator(1, 2).run(backlog(60_000, 0).with(w -> w.cpuMs = 10_000)).endLimit())
        .isEqualTo(2);
  }

  @ParameterizedTest
  @ValueSource(ints = {8, 12, 40, 100})
  void twoSecondTasksFindTheirKneeWithinTwoMinutes(int knee) {
    assertThat(new Simulator(1, 2).run(backlog(120_000, 2_000).knee(knee)).share())
        .isGreaterThan(0.7);
  }
}
