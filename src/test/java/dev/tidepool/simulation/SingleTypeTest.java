package dev.tidepool.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.Sizing;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** One type whose downstream or load changes. */
class SingleTypeTest {
  private final Simulator service = new Simulator(1, 1, 2, new PoolOptions().setMaxWorkers(512));
  private final Downstream downstream = service.downstream();
  private final Node node = service.nodes.get(0);

  private Traffic tasksOf(double ms) {
    return service.traffic("default", downstream, ms).sigma(0);
  }

  @Test
  void aBurstOrASlowerDownstreamGetsItsThreadsAtOnce() {
    Traffic tasks = tasksOf(20).flow(20);
    service.run(1_000);
    tasks.flow(2_000);
    service.run(3_000);
    assertThat(tasks.p99()).isLessThan(1.2 * 20);
    tasks.workMs = 150;
    service.run(4_000);
    assertThat(tasks.p99()).isLessThan(1.2 * 150);
  }

  @Test
  void aTrickleOfQuickCallsEarnsNoMorePlaces() {
    tasksOf(0.1).flow(2);
    service.run(30_000);
    assertThat(node.scheduler.stats(true).types().get("default").limit()).isEqualTo(20);
  }

  @Test
  void aDownstreamThatGetsSlowerByDegreesGetsItsThreadsAtOnce() {
    Traffic tasks = tasksOf(10).flow(1_000);
    service.run(3_000);
    for (int step = 1; step <= 20; step++) {
      service.time.after(50.0 * step, () -> tasks.workMs += 7);
    }
    service.run(5_000);
    assertThat(tasks.p99()).isLessThan(1.2 * 150);
  }

  @Test
  void aBatchThatFitsRunsInTwoWavesOnceTheUsualRunTimeIsKnown() {
    Traffic tasks = tasksOf(100).flow(60);
    service.run(3_000);
    tasks.flow(0);
    service.run(1_000);
    tasks.batch(400);
    service.run(2_000);
    assertThat(tasks.p99()).isLessThan(2.5 * 100);
  }

  @Test
  void aMovingKneeIsFollowed() {
    assertThat(Simulator.medianOfSeeds(SingleTypeTest::worstShareOfAMovingKnee))
        .isGreaterThan(0.85);
  }

  private static double worstShareOfAMovingKnee(long seed) {
    Simulator moving = new Simulator(seed, 1, 2, new PoolOptions().setMaxWorkers(512));
    Traffic tasks = moving.traffic("default", moving.downstream(), 10).sigma(0).callers(2_000);
    double worst = 1;
    for (int knee : List.of(12, 96, 24)) {
      tasks.downstream.collapsingAt(knee, false);
      moving.run(5_000);
      worst = Math.min(worst, tasks.share());
    }
    return worst;
  }

  @Test
  void aDownstreamThatIsSlowerForEveryoneGetsMoreWorkers() {
    downstream.collapsingAt(12, false);
    Traffic tasks = tasksOf(10).callers(2_000);
    service.run(3_000);
    downstream.knee = Integer.MAX_VALUE;
    tasks.workMs = 100;
    service.run(3_000).run(2_000);
    assertThat(tasks.perSecond()).isGreaterThan(0.9 * 5_120);
  }

  @Test
  void aSteadyFlowIsNoNews() {
    tasksOf(10).flow(500);
    service.run(3_000).run(20_000);
    assertThat(node.limitChanges).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(ints = {8, 12, 40, 100})
  void twoSecondTasksFindTheirKneeWithinTwoMinutes(int knee) {
    // Where the turns fall moves one run's share by a tenth either way.
    double[] shares =
        IntStream.rangeClosed(1, 25)
            .mapToDouble(seed -> shareOfSlowTasks(seed, knee))
            .sorted()
            .toArray();
    assertThat(shares[shares.length / 2]).isGreaterThan(0.7);
  }

  private static double shareOfSlowTasks(int seed, int knee) {
    Simulator service = new Simulator(seed, 1, 2, new PoolOptions().setMaxWorkers(512));
    Downstream downstream = service.downstream();
    downstream.collapsingAt(knee, false);
    Traffic tasks = service.traffic("default", downstream, 2_000).sigma(0).callers(2_000);
    service.run(120_000);
    return tasks.share();
  }

  @Test
  void aCrowdAtAnUnfairLockIsSeenThrough() {
    downstream.collapsingAt(40, false);
    Traffic tasks = tasksOf(7).callers(2_000);
    service.run(1_500);
    downstream.collapsingAt(6, true);
    downstream.power = 1.25;
    downstream.unfair = true;
    tasks.workMs = 0.8;
    service.run(8_000).run(4_000);
    assertThat(tasks.share()).isGreaterThan(0.9);
  }

  @Test
  void aSlowFewAmongManyQuickTasksGetTheirKnee() {
    downstream.collapsingAt(12, true);
    Traffic tasks = tasksOf(100).sigma(0.3);
    tasks.quickShare = 0.9;
    tasks.callers(2_000);
    service.run(10_000).run(10_000);
    assertThat(tasks.share()).isGreaterThan(0.75);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4, 5, 6, 7, 8})
  void andTheQuickOnesNeverLetInSoManyThatTheSlowCollapse(int seed) {
    Simulator seeded = new Simulator(seed);
    Traffic tasks =
        seeded.traffic("db", seeded.downstream().collapsingAt(12, true), 100).sigma(0.3);
    tasks.quickShare = 0.9;
    tasks.callers(2_000);
    seeded.run(10_000).run(10_000);
    assertThat(tasks.share()).isGreaterThan(0.6);
  }

  @Test
  void workersThatOnlyAddFailuresAreNotKept() {
    downstream.failsAbove = 12;
    Traffic tasks = tasksOf(10).callers(2_000);
    service.run(4_000).run(4_000);
    assertThat(tasks.perSecond()).isGreaterThan(0.9 * 1_200);
    assertThat(tasks.failed).isLessThan(tasks.done / 100);
  }

  @Test
  void capacityIsBackWithinThreeSecondsOfATimeInWhichEveryCallFailed() {
    downstream.database(16);
    Traffic tasks = tasksOf(20).sigma(0.3).callers(500);
    service.run(4_000);
    downstream.failsAbove = 0;
    service.run(6_000);
    downstream.failsAbove = Integer.MAX_VALUE;
    service.run(3_000);
    assertThat(tasks.share()).isGreaterThan(0.85);
  }

  @Test
  void anOvershootInWhichEveryTaskIsAbandonedEnds() {
    Traffic tasks = tasksOf(20).sigma(0.3).callers(2_000);
    tasks.options.setTimeoutMs(100);
    service.run(2_000);
    downstream.database(16);
    service.run(6_000).run(4_000);
    assertThat(tasks.share()).isGreaterThan(0.85);
  }

  @Test
  void tasksThatHangDoNotTakeTheOthersPlaces() {
    downstream.collapsingAt(12, false);
    Traffic tasks = tasksOf(10).callers(2_000);
    service.run(2_000);
    tasks.hangingShare = 0.02;
    service.run(8_000);
    assertThat(tasks.share()).isGreaterThan(0.8);
  }

  @Test
  void tasksThatWaitForEachOtherUnseenFinishAsOneMoreIsLetInEachSecond() {
    Traffic tasks = tasksOf(10);
    tasks.barrier = 201;
    tasks.batch(201);
    service.run(200_000);
    assertThat(tasks.done).isEqualTo(201);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aColdBurstTimesOutNoMoreThanTwentyThreadsWouldAtASmallConnectionPool(boolean barging) {
    Simulator twenty =
        new Simulator(1, 1, 2, new PoolOptions().setSizing(Sizing.DEMAND).setMaxWorkers(20));
    assertThat(timeoutsInAColdBurst(service, barging))
        .isLessThanOrEqualTo(timeoutsInAColdBurst(twenty, barging));
  }

  private static int timeoutsInAColdBurst(Simulator service, boolean barging) {
    Traffic tasks = service.traffic("default", service.downstream(), 250).sigma(0);
    tasks.downstream.barging = barging;
    tasks.downstream.connections = 5;
    tasks.downstream.connectionWaitMs = 2_000;
    tasks.batch(240);
    service.run(15_000);
    return 240 - tasks.done;
  }

  @Test
  void longComputationsDoNotShutOutShortCalls() {
    Traffic computations = tasksOf(0);
    computations.cpuMs = 8_000;
    computations.batch(3);
    service.run(500);
    Traffic calls = tasksOf(5).flow(10);
    service.run(6_000);
    assertThat(calls.p99()).isLessThan(500);
    assertThat(calls.done).isGreaterThan(40);
  }

  @Test
  void aBacklogOfComputationsThatCountAsStuckIsHeldToTheProcessors() {
    Traffic computations = tasksOf(0);
    computations.cpuMs = 90_000;
    computations.batch(100);
    service.run(1_200_000).run(300_000);
    assertThat(node.peakComputing).isEqualTo(2);
  }

  @Test
  void aMixOfComputingAndWaitingKeepsFewMoreThreadsThanItUses() {
    assertThat(Simulator.medianOfSeeds(SingleTypeTest::rateOfAMix)).isGreaterThan(0.9 * 2_000);
  }

  private static double rateOfAMix(long seed) {
    Simulator mix = new Simulator(seed, 1, 2, new PoolOptions().setMaxWorkers(512));
    Traffic tasks = mix.traffic("default", mix.downstream(), 20);
    tasks.cpuMs = 1;
    tasks.callers(2_000);
    mix.run(12_000).run(3_000);
    assertThat(mix.nodes.get(0).workers.size()).as("42 are needed").isLessThan(2 * 42);
    return tasks.perSecond();
  }

  @Test
  void throughputIsBackWithinAFewRunsOfAStall() {
    downstream.database(16);
    Traffic tasks = tasksOf(20).sigma(0.3).callers(500);
    service.run(5_000);
    downstream.setStalled(true);
    service.run(4_000);
    downstream.setStalled(false);
    service.run(500);
    assertThat(tasks.share()).isGreaterThan(0.85);
  }

  @Test
  void whenEveryRunningTaskHangsTheNextOnesGetTheirPlaces() {
    Traffic tasks = tasksOf(10).callers(500);
    tasks.hangingShare = 1;
    service.run(100);
    tasks.hangingShare = 0;
    service.run(3_000).run(1_000);
    assertThat(tasks.perSecond()).isGreaterThan(2_000);
  }

  @Test
  void quickAndSlowCallsKeepAConnectionPoolFull() {
    downstream.connections = 10;
    Traffic tasks = tasksOf(3).sigma(0.3).callers(500);
    tasks.slowShare = 0.03;
    tasks.slowFactor = 130;
    service.run(5_000).run(120_000);
    assertThat(tasks.share()).isGreaterThan(0.9);
  }

  @Test
  void aWideDownstreamThatLosesMostOfItsCapacityIsFollowedDown() {
    Traffic tasks = tasksOf(100).sigma(0.3).deadline(1_000).flow(1_000);
    service.run(5_000);
    downstream.database(12).changed();
    service.run(8_000).run(10_000);
    assertThat(tasks.share()).isGreaterThan(0.9);
  }

  @Test
  void aLimitOnFailuresFollowsTheServiceDown() {
    downstream.failsAbove = 30;
    Traffic tasks = tasksOf(10).sigma(0.3).callers(200);
    service.run(4_000);
    downstream.failsAbove = 10;
    service.run(4_000).run(4_000);
    assertThat(tasks.share()).isGreaterThan(0.9);
    assertThat(tasks.failed).isLessThan(tasks.done / 100);
    assertThat(tasks.stats().conclusion()).contains("failed more often at more than");
  }

  @Test
  void tasksThatMeetAtABarrierAreNotKeptApartByALimitBelowTheFirst() {
    downstream.database(4);
    Traffic tasks = tasksOf(10).batch(1_000);
    service.run(10_000);
    assertThat(tasks.stats().limit()).isLessThan(16);
    tasks.barrier = 16;
    for (int round = 0; round < 20; round++) {
      tasks.batch(16);
      service.run(2_500);
      assertThat(tasks.done).isEqualTo(16);
    }
    tasks.barrier = 0;
    tasks.callers(500);
    service.run(10_000).run(5_000);
    assertThat(tasks.share()).as("the added places are gone again").isGreaterThan(0.9);
  }
}
