package dev.tidepool.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Floors on whole {@link Day}s, from a cold start and with every change included. The sizer's
 * constants were chosen on other seeds. {@code -Ddays=300} runs more of them.
 */
@Timeout(600)
class DaysTest {
  private static final long FIRST_SEED = 50_000;
  private static final int DAYS = Integer.getInteger("days", 50);

  private static LongStream seeds() {
    return LongStream.range(FIRST_SEED, FIRST_SEED + DAYS).parallel();
  }

  @Test
  void aHealthyDownstreamLosesNoCall() {
    assertThat(seeds().filter(seed -> Day.underTidepool(Day.Kind.HEALTHY, seed).lost() > 0))
        .as("the seeds of days on which calls were lost")
        .isEmpty();
  }

  /** A day is harmed if it goes more than 5% worse than under twenty threads. */
  @ParameterizedTest
  @CsvSource({"LIMITED, 0.94, 0.8, 0.18", "SHARED, 0.89, 0.65, 0.32", "REFUSING, 0.93, 0.8, 0.1"})
  void anyOtherIsKeptNearItsCapacity(
      Day.Kind kind, double mean, double tenthPercentile, double mostHarmed) {
    List<double[]> days =
        seeds()
            .mapToObj(
                seed ->
                    new double[] {
                      Day.underTidepool(kind, seed).share(),
                      Day.underTwentyThreads(kind, seed).share()
                    })
            .toList();
    double[] shares = days.stream().mapToDouble(day -> day[0]).sorted().toArray();
    double average = days.stream().mapToDouble(day -> day[0]).sum() / DAYS;
    double harmed = (double) days.stream().filter(day -> day[0] < 0.95 * day[1]).count() / DAYS;
    System.out.printf(
        "%s: mean %.2f, tenth percentile %.2f, harmed %.2f; twenty threads %.2f%n",
        kind,
        average,
        shares[DAYS / 10],
        harmed,
        days.stream().mapToDouble(day -> day[1]).sum() / DAYS);
    assertThat(average).isGreaterThan(mean);
    assertThat(shares[DAYS / 10]).isGreaterThan(tenthPercentile);
    assertThat(harmed).isLessThanOrEqualTo(mostHarmed);
  }
}
