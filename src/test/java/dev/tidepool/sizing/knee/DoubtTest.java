package dev.tidepool.sizing.knee;

import static java.lang.Math.log;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class DoubtTest {
  private final Doubt doubt = new Doubt();

  private double dipAfter(double crowd, double runTime, double spread, boolean tasksWait) {
    for (int turn = 0; turn < 5; turn++) {
      doubt.add(
          new Sample(log(crowd), log(crowd), log(runTime), 0.0001, false, tasksWait, false),
          spread,
          40);
      doubt.beginTurn(turn == 4, tasksWait);
    }
    return doubt.dip;
  }

  @Test
  void aCrowdThatNeverVariesIsTestedAndOneThatComesByChanceIsNot() {
    assertThat(dipAfter(16, 1, 1.0 / 16, false)).isEqualTo(KneeEstimate.NONE);
    assertThat(dipAfter(16, 1, 0, false)).isBetween(9.0, 10.0);
  }

  @Test
  void tasksThatKeepWaitingAreTestedOnlyIfFewerWereFaster() {
    dipAfter(5, 1, 0.2, false);
    assertThat(dipAfter(40, 1, 0, true)).isEqualTo(KneeEstimate.NONE);
    assertThat(dipAfter(40, 2, 0, true)).isBetween(23.0, 25.0);
  }

  @Test
  void theSlowCallsOfAColdStartDoNotHideALaterOverload() {
    dipAfter(5, 10, 0.2, false);
    assertThat(dipAfter(10, 1, 0.2, true)).isEqualTo(KneeEstimate.NONE);
    assertThat(dipAfter(40, 4, 0, true)).isBetween(23.0, 25.0);
  }
}
