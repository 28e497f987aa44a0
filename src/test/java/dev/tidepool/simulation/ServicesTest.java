package dev.tidepool.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.function.LongFunction;
import java.util.function.ToDoubleFunction;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Floors on whole {@link Service}s. The rules were chosen on other seeds. {@code -Dservices=300}
 * runs more of them, and {@code -Dtwenty} also prints what Vert.x's pool of twenty threads does.
 */
@Timeout(600)
class ServicesTest {
  private static final long FIRST_SEED = 70_000;
  private static final int SERVICES = Integer.getInteger("services", 40);

  /** The share of services that serve 99% of all their requests, and the others' figures. */
  private record Summary(double servingAll, double medianSlowdown, double meanUsed) {}

  private static Summary summarize(LongFunction<Service.Result> run) {
    List<Service.Result> results =
        LongStream.range(FIRST_SEED, FIRST_SEED + SERVICES).parallel().mapToObj(run).toList();
    return new Summary(
        mean(results, result -> result.served() >= 0.99 ? 1 : 0),
        results.stream().mapToDouble(Service.Result::slowdown).sorted().toArray()[SERVICES / 2],
        mean(results, Service.Result::used));
  }

  private static double mean(
      List<Service.Result> results, ToDoubleFunction<Service.Result> figure) {
    return results.stream().mapToDouble(figure).average().orElseThrow();
  }

  @ParameterizedTest
  @CsvSource({"true, 0.87, 1.6, 0.83", "false, 0.79, 1.6, 0.78"})
  void requestsAreServedAndFloodsGetTheRest(
      boolean named, double servingAll, double slowdown, double used) {
    Summary summary = summarize(seed -> Service.underTidepool(seed, named));
    System.out.println((named ? "by name: " : "with nothing set: ") + summary);
    if (!named && Boolean.getBoolean("twenty")) {
      System.out.println("twenty threads: " + summarize(Service::underTwentyThreads));
    }
    assertThat(summary.servingAll).isGreaterThan(servingAll);
    assertThat(summary.medianSlowdown).isLessThan(slowdown);
    assertThat(summary.meanUsed).isGreaterThan(used);
  }
}
