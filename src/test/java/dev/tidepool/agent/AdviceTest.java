package dev.tidepool.agent;

import static dev.tidepool.agent.Settings.Mode.GROW;
import static dev.tidepool.agent.Settings.Mode.LIMIT;
import static dev.tidepool.agent.Settings.Mode.OBSERVE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.agent.Findings.Site;
import java.util.List;
import org.junit.jupiter.api.Test;

class AdviceTest {
  /** The times are means, in milliseconds. */
  private static Site site(String name, long calls, long waited, long inOrder, long ran) {
    long scale = calls * 1_000_000;
    return new Site(
        name, new Findings.Totals(calls, waited * scale, inOrder * scale, 0, ran * scale), false);
  }

  private static List<String> advice(Settings.Mode mode, double crowding, Site... sites) {
    return new Advice("vertx", mode, 20, List.of(sites), crowding).sentences();
  }

  @Test
  void aPoolInWhichNothingWaitsNeedsNone() {
    assertThat(advice(OBSERVE, 0, site("db", 1_000, 1, 0, 20), site("api", 100, 1, 0, 5)))
        .isEmpty();
  }

  @Test
  void aFloodAtAConnectionPoolCallsForLimitAndNotForGrow() {
    assertThat(advice(OBSERVE, 0.5, site("db", 1_000, 580, 0, 20), site("api", 100, 580, 0, 5)))
        .satisfiesExactly(
            limit -> assertThat(limit).contains("db took most", ": api. Under limit"),
            grow -> assertThat(grow).contains("more threads would not help: 50%"));
  }

  @Test
  void aHealthyServiceThatLacksThreadsIsToldWhatGrowWouldGain() {
    assertThat(advice(LIMIT, 0, site("api", 1_000, 650, 0, 100)))
        .singleElement()
        .asString()
        .contains("about 150 at once, grow would make them about 7.5 times as fast");
    assertThat(advice(GROW, 0, site("api", 1_000, 650, 0, 100))).isEmpty();
  }

  @Test
  void aWaitInOrderIsNoReasonForEither() {
    assertThat(advice(OBSERVE, 0, site("db", 1_000, 300, 300, 20)))
        .singleElement()
        .asString()
        .contains("one at a time: db.");
  }
}
