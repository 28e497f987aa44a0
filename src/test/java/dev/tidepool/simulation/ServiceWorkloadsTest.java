package dev.tidepool.simulation;

import static dev.tidepool.simulation.Simulator.medianOfSeeds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.PoolOptions;
import java.util.Arrays;
import java.util.List;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * What a service does to its pool, with default options. Each figure is the median of five seeds.
 */
class ServiceWorkloadsTest {
  private static double median(ToDoubleFunction<Simulator> figure) {
    return medianOfSeeds(seed -> figure.applyAsDouble(new Simulator(seed)));
  }

  @ParameterizedTest
  @ValueSource(ints = {16, 30, 200, 1_000})
  void aDatabasesKneeIsFoundWhetherOrNotItsCallersQueue(int callers) {
    assertThat(
            median(
                service -> {
                  Traffic db =
                      service.traffic("db", service.downstream().database(4), 10).callers(callers);
                  service.run(3_000).run(10_000);
                  return db.share();
                }))
        .isGreaterThan(0.92);
  }

  @Test
  void itSaysWhatItFoundOnceAndRemembersItThroughQuietTimes() {
    Simulator service = new Simulator(1);
    Traffic db = service.traffic("db", service.downstream().database(8), 10).batch(9_000);
    service.run(4_000).run(6_000);
    assertThat(service.nodes.get(0).limitChanges).hasSizeLessThan(3);
    assertThat(db.stats().conclusion())
        .matches(
            "db is fastest at about [7-9] at once .80% sure of \\d+ to \\d+.; with more, its tasks took longer");
    service.run(600_000);
    db.batch(800);
    service.run(1_000);
    assertThat(db.share()).isGreaterThan(0.9);
  }

  @ParameterizedTest
  @ValueSource(doubles = {1.2, 2, 5})
  void overloadCostsOnlyTheExcessWhichIsRefusedAtOnce(double times) {
    Simulator service = new Simulator(1);
    Traffic db =
        service.traffic("db", service.downstream().database(8), 20).deadline(500).flow(400 * times);
    service.run(3_000).run(10_000);
    assertThat(db.share()).isGreaterThan(0.9);
    assertThat(db.late).isLessThan(db.refused / 20);
  }

  @Test
  void aSpikeOfAnotherTypeOnTheSameDatabaseIsSoonOver() {
    assertThat(
            median(
                service -> {
                  Downstream database = service.downstream().database(8);
                  Traffic db = service.traffic("db", database, 20).deadline(1_000).flow(320);
                  service.run(4_000);
                  Traffic spike =
                      service.traffic("spike", database, 20).deadline(1_000).flow(2_000);
                  service.run(2_000);
                  spike.flow(0);
                  service.run(2_000).run(10_000);
                  return db.p99();
                }))
        .isLessThan(200);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 3})
  void aStallOfABusyDatabaseIsSoonMadeUp(int nodes) {
    assertThat(
            medianOfSeeds(
                seed -> {
                  Simulator service = new Simulator(seed, nodes, 2, new PoolOptions());
                  Traffic db =
                      service.traffic("db", service.downstream().database(8), 10).flow(600);
                  service.run(4_000);
                  db.downstream.setStalled(true);
                  service.run(1_000);
                  db.downstream.setStalled(false);
                  service.run(3_000).run(12_000);
                  return db.perSecond();
                }))
        .isGreaterThan(0.97 * 600);
  }

  @Test
  void aSlowApiKeepsItsLatencyBesideAFloodedDatabase() {
    Simulator service = new Simulator(1);
    Traffic db = service.traffic("db", service.downstream().database(8), 10).flow(5_000);
    Traffic api = service.traffic("api", service.downstream(), 200).deadline(2_000).flow(300);
    service.run(3_000).run(10_000);
    assertThat(db.share()).isGreaterThan(0.9);
    assertThat(api.refused + api.late).isZero();
    assertThat(api.p99()).isLessThan(450);
  }

  @Test
  void anOutageOfOneDownstreamIsNotFeltByAnother() {
    Simulator service = new Simulator(1);
    Traffic cache = service.traffic("cache", service.downstream(), 5).deadline(500).flow(300);
    Traffic api = service.traffic("api", service.downstream(), 50).flow(200);
    service.run(3_000);
    api.downstream.setStalled(true);
    service.run(9_000);
    assertThat(cache.refused + cache.late).isZero();
    assertThat(cache.p99()).isLessThan(15);
    api.downstream.setStalled(false);
    service.run(5_000);
    assertThat(api.stats().queued()).isZero();
  }

  @Test
  void aTypeThatComputesLeavesProcessorsToAnotherAndNeverHoldsUpCalls() {
    Simulator service = new Simulator(1, 1, 8, new PoolOptions());
    List<Traffic> computing =
        List.of(
            service.traffic("long", service.downstream(), 0),
            service.traffic("short", service.downstream(), 0));
    computing.get(0).cpuMs = 100;
    computing.get(1).cpuMs = 5;
    computing.forEach(traffic -> traffic.callers(500));
    Traffic calls = service.traffic("calls", service.downstream(), 5).flow(100);
    service.run(3_000).run(5_000);
    assertThat(computing).allMatch(traffic -> traffic.perSecond() * traffic.cpuMs > 3_000);
    assertThat(service.nodes.get(0).peakComputing).isLessThanOrEqualTo(10);
    assertThat(calls.p99()).isLessThan(15);
  }

  @Test
  void typesThatShareADatabaseSettleOnItsKneeTogether() {
    // Types that learn alone vary too widely for a median of five.
    assertThat(
            medianOfSeeds(
                25,
                seed -> {
                  Simulator service = new Simulator(seed);
                  Downstream database = service.downstream().database(12);
                  List<Traffic> types =
                      Stream.of(5, 10, 15, 30)
                          .map(ms -> service.traffic("t" + ms, database, ms).callers(300))
                          .toList();
                  service.run(10_000).run(10_000);
                  double least = types.stream().mapToDouble(Traffic::share).min().orElseThrow();
                  return least < 0.1 ? 0 : types.stream().mapToDouble(Traffic::share).sum();
                }))
        .isGreaterThan(0.9);
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 4, 8})
  void soDoNodesAndNoneStarves(int nodes) {
    assertThat(
            medianOfSeeds(
                seed -> {
                  Simulator service = new Simulator(seed, nodes, 2, new PoolOptions());
                  Traffic db =
                      service.traffic("db", service.downstream().database(24), 10).callers(2_000);
                  service.run(15_000).run(10_000);
                  var served = Arrays.stream(db.doneByNode).summaryStatistics();
                  return served.getMin() < served.getMax() / 3 ? 0 : db.share();
                }))
        .isGreaterThan(0.9);
  }

  @ParameterizedTest
  @ValueSource(ints = {5, 20, 60})
  void theConcurrencyThatADownstreamAllowsIsLearnt(int allowed) {
    Simulator service = new Simulator(1);
    Traffic api = service.traffic("api", service.downstream(), 50).callers(500);
    api.downstream.throttlesAbove = allowed;
    service.run(15_000);
    assertThat(api.perSecond()).isGreaterThan(0.9 * 20 * allowed);
    assertThat(api.failed).isZero();
    assertThat(api.throttled).isLessThan(100);
    assertThat(api.stats().conclusion()).startsWith("api was throttled at more than");
  }

  @ParameterizedTest
  @CsvSource({"150, 100, 0.3", "40, 10, 1", "500, 200, 0.8", "60, 600, 0.8"})
  void soIsItsQuota(double quota, double ms, double sigma) {
    Simulator service = new Simulator(1);
    Downstream limited = service.downstream();
    limited.quotaPerSecond = quota;
    Traffic api = service.traffic("api", limited, ms).sigma(sigma).batch(9_000);
    service.run(15_000);
    assertThat(api.perSecond()).isGreaterThan(0.88 * quota);
    assertThat(api.failed).isZero();
    assertThat(api.throttled).isLessThan(150);
  }

  @ParameterizedTest
  @CsvSource({"0, 1, 1", "0, 1, 100", "0, 20000, 100", "10000, 20000, 1", "10000, 20000, 100"})
  void aSpellOfNothingButRefusalsTeachesNoLimit(int beforeMs, int spellMs, int callers) {
    Simulator service = new Simulator(1);
    Traffic api = service.traffic("api", service.downstream(), 20).callers(callers);
    service.run(beforeMs);
    api.downstream.throttlesAbove = 0;
    service.run(spellMs);
    api.downstream.throttlesAbove = Integer.MAX_VALUE;
    service.run(40_000).run(5_000);
    assertThat(api.throttled + api.failed).isZero();
    assertThat(api.perSecond()).as(api.stats().conclusion()).isGreaterThan(0.8 * callers * 50);
  }

  @Test
  void aQuotaThatIsLiftedIsForgotten() {
    Simulator service = new Simulator(1);
    Traffic api = service.traffic("api", service.downstream().database(16), 20).callers(500);
    api.downstream.quotaPerSecond = 50;
    service.run(20_000);
    api.downstream.quotaPerSecond = 1e6;
    service.run(30_000).run(5_000);
    assertThat(api.share()).isGreaterThan(0.85);
  }
}
