package dev.tidepool.sizing.knee;

import static java.lang.Math.log;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import java.util.function.DoubleUnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** An estimate that is fed samples of downstreams whose knees are known. */
class KneeEstimateTest {
  private final KneeEstimate estimate = new KneeEstimate();

  /** Ten rounds of samples at each of these concurrencies. */
  private void feed(DoubleUnaryOperator runTime, boolean isExperiment, double... crowds) {
    for (int round = 0; round < 10; round++) {
      for (double crowd : crowds) {
        estimate.offer(
            new Sample(
                log(crowd),
                log(crowd),
                log(runTime.applyAsDouble(crowd)),
                0.001,
                false,
                isExperiment,
                false));
      }
    }
    estimate.update();
  }

  private static DoubleUnaryOperator kneeAt(int knee) {
    return crowd -> Math.max(1, crowd / knee);
  }

  @ParameterizedTest
  @ValueSource(ints = {4, 16, 100})
  void experimentsOnBothSidesFindAKnee(int knee) {
    feed(kneeAt(knee), true, 0.5 * knee, knee, 1.5 * knee);
    assertThat(estimate.quantile(0.5)).isCloseTo(knee, withinPercentage(12));
    assertThat(estimate.quantile(0.9) / estimate.quantile(0.1)).isLessThan(1.5);
  }

  @Test
  void aKneeThatMovesIsFollowed() {
    feed(kneeAt(40), true, 30, 50);
    feed(kneeAt(10), true, 8, 13, 30);
    assertThat(estimate.quantile(0.5)).isCloseTo(10, withinPercentage(15));
  }

  @Test
  void callsThatGetLongerAtEveryConcurrencyAreNoKnee() {
    feed(crowd -> 1, true, 20, 40);
    feed(crowd -> 5, true, 20, 40);
    assertThat(estimate.quantile(0.1)).isGreaterThan(40);
  }

  @Test
  void slowCallsInACrowdThatTheTrafficMadeAreNoKnee() {
    feed(kneeAt(16), false, 8, 16, 32);
    assertThat(estimate.quantile(0.5)).isGreaterThan(50);
  }

  /** A node's own concurrency explains a part of the slowdown when others supply the rest. */
  @Test
  void aSlowdownThatIsOnlyPartlyOursIsStillAKnee() {
    for (double crowd = 8; crowd < 100; crowd *= 1.3) {
      feed(own -> Math.pow(Math.max(1, own / 8), 0.45), true, 6, crowd);
    }
    assertThat(estimate.quantile(0.5)).isCloseTo(8, withinPercentage(25));
  }

  /** Samples that are all noise favour no knee, so only the drift moves the estimate. */
  @ParameterizedTest
  @CsvSource({"2, 1.15, 10", "100, 0.1, 0.87"})
  void aKneeDriftsTowardAFairShare(int knee, double least, double most) {
    feed(kneeAt(knee), true, 0.5 * knee, knee, 2 * knee);
    double before = estimate.quantile(0.5);
    for (int i = 0; i < 40; i++) {
      estimate.offer(new Sample(0, 0, 0, 100, false, true, false));
    }
    estimate.update();
    assertThat(estimate.quantile(0.5) / before).isBetween(least, most);
  }

  @Test
  void samplesCountOnlyFromTheNextUpdateAndFadingUndoesThem() {
    double prior = estimate.quantile(0.5);
    estimate.offer(new Sample(log(4), log(4), 0, 0.001, false, true, false));
    estimate.offer(new Sample(log(8), log(8), 0.7, 0.001, false, true, false));
    assertThat(estimate.quantile(0.5)).isEqualTo(prior);
    estimate.update();
    assertThat(estimate.quantile(0.5)).isLessThan(8);
    estimate.fade(1);
    assertThat(estimate.quantile(0.5)).isCloseTo(prior, withinPercentage(1));
  }
}
