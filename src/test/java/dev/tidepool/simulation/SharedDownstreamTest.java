package dev.tidepool.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.PoolStats;
import dev.tidepool.core.Overrides;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.RepetitionInfo;

/**
 * Types and tenants on one downstream, with nothing set and by name. Each case has several seeds.
 */
class SharedDownstreamTest {
  private static final int SEEDS = 6;

  private Simulator service;

  /** What the types name; null on every second seed. */
  private String name;

  @BeforeEach
  void seed(RepetitionInfo repetition) {
    service = new Simulator(200 + repetition.getCurrentRepetition());
    name = repetition.getCurrentRepetition() % 2 == 0 ? "db" : null;
  }

  private Traffic requests(Downstream db) {
    return service.traffic("live", db, 8).named(name).deadline(1_000).flow(150);
  }

  private Traffic batch(Downstream db) {
    return service.traffic("batch", db, 400).named(name).callers(200);
  }

  private Map<String, PoolStats.Downstream> downstreams() {
    return service.nodes.get(0).scheduler.stats(true).downstreams();
  }

  private void assertBothAreServed(Traffic live, Traffic batch, int places) {
    service.run(6_000).run(15_000);
    assertThat(live.lost()).isZero();
    assertThat(Service.slowdown(live)).as(live.stats().conclusion()).isLessThan(2.5);
    assertThat(batch.perSecond() * batch.workMs / 1_000).isGreaterThan(0.85 * (places - 3));
  }

  @RepeatedTest(SEEDS)
  void requestsKeepTheirSpeedBesideABatchOnOneConnectionPool() {
    Downstream db = service.downstream().pooled(12);
    Traffic live = requests(db);
    assertBothAreServed(live, batch(db), 12);
    assertThat(live.stats().conclusion())
        .contains(
            name == null
                ? "with batch, since their tasks wait in one line"
                : "with batch, by name");
    assertThat(downstreams().get(live.stats().downstream()).found()).hasSize(name == null ? 2 : 0);
  }

  @RepeatedTest(SEEDS)
  void alsoIfThatIsUnfairAndTheBatchWorksBetweenItsCalls() {
    Downstream db = service.downstream().pooled(12);
    db.barging = true;
    assertBothAreServed(requests(db), batch(db).then(service.downstream(), 20), 12);
  }

  @RepeatedTest(SEEDS)
  void byNameAlsoIfItsWaitersParkApart() {
    name = "db";
    Downstream db = service.downstream().pooled(12);
    db.parksApart = true;
    assertBothAreServed(requests(db), batch(db), 12);
  }

  @RepeatedTest(SEEDS)
  void byNameAlsoAtAKnee() {
    name = "db";
    Downstream db = service.downstream().database(12);
    assertBothAreServed(requests(db), batch(db), 12);
  }

  @RepeatedTest(SEEDS)
  void aConnectionPoolThatGrowsIsUsed() {
    Downstream db = service.downstream().pooled(8);
    Traffic live = requests(db);
    Traffic batch = batch(db);
    service.run(8_000);
    db.pooled(16).changed();
    service.run(10_000);
    assertBothAreServed(live, batch, 16);
  }

  @RepeatedTest(SEEDS)
  void manyTypesInARushWaitInOurQueueAndNoneTimesOut() {
    Downstream db = service.downstream().pooled(8);
    db.connectionWaitMs = 1_000;
    List<Traffic> sites =
        IntStream.range(0, 20)
            .mapToObj(i -> service.traffic("site" + i, db, 80).named(name).flow(7))
            .toList();
    service.run(10_000);
    assertThat(sites).allMatch(site -> site.failed == 0);
    assertThat(sites.stream().mapToDouble(Traffic::share).sum()).isGreaterThan(0.95);
  }

  @RepeatedTest(SEEDS)
  void aTypeThatIsMostlyElsewhereIsNotHeldToThePoolsSize() {
    Downstream db = service.downstream().pooled(12);
    Traffic flood = service.traffic("flood", db, 30).named(name).callers(200);
    Traffic errand =
        service
            .traffic("errand", db, 4)
            .then(service.downstream(), 500)
            .named(name)
            .deadline(3_000)
            .flow(120);
    service.run(6_000).run(30_000);
    assertThat(errand.lost()).isZero();
    assertThat(flood.share()).isGreaterThan(0.9);
    assertThat(errand.stats().conclusion()).containsPattern("is not held to that");
  }

  @RepeatedTest(SEEDS)
  void aLockThatTasksPassOnTheirWayJoinsNobody() {
    Downstream logger = service.downstream().pooled(1);
    List<Traffic> types =
        IntStream.range(0, 3)
            .mapToObj(
                i ->
                    service
                        .traffic("t" + i, logger, 1)
                        .then(service.downstream(), 100)
                        .deadline(1_000)
                        .flow(280))
            .toList();
    service.run(15_000);
    assertThat(types).allMatch(type -> type.lost() == 0);
    assertThat(downstreams()).isEmpty();
  }

  @RepeatedTest(SEEDS)
  void twoConnectionPoolsAreFoundApart() {
    for (String db : List.of("a", "b")) {
      Downstream connections = service.downstream().pooled(6);
      service.traffic(db + "1", connections, 20).callers(50);
      service.traffic(db + "2", connections, 90).callers(50);
    }
    service.run(5_000);
    assertThat(downstreams().values())
        .extracting(PoolStats.Downstream::types)
        .containsExactlyInAnyOrder(List.of("a1", "a2"), List.of("b1", "b2"));

    service
        .nodes
        .get(0)
        .scheduler
        .override(Overrides.Change.of("line:a1", Overrides.Action.RELEARN, null, null));
    assertThat(downstreams()).containsOnlyKeys("line:b1");
  }

  @RepeatedTest(SEEDS)
  void aThrottleFromSomethingElseThatAFoundTypeCallsHoldsUpThatTypeAlone() {
    name = null;
    Downstream db = service.downstream().pooled(12);
    Traffic live = requests(db);
    Traffic batch = batch(db).then(service.downstream(), 5);
    service.run(6_000);
    batch.pauseMs = 2_000;
    batch.second.throttlesAbove = 0;
    service.run(10_000);
    assertThat(batch.throttled).isBetween(1, 60);
    assertThat(Service.slowdown(live)).isLessThan(2.5);
  }

  @RepeatedTest(SEEDS)
  void slowRequestsGetTheirPartOfAQuotaBesideAQuickBatch() {
    Downstream api = service.downstream();
    api.quotaPerSecond = 100;
    Traffic live = service.traffic("live", api, 500).named("api").deadline(5_000).flow(25);
    Traffic batch = service.traffic("batch", api, 10).named("api").callers(300);
    service.run(5_000).run(15_000);
    assertThat(live.lost()).isZero();
    assertThat(live.perSecond() + batch.perSecond()).isGreaterThan(90);
  }

  @RepeatedTest(SEEDS)
  void aTenantThatFloodsBearsTheRefusals() {
    Downstream db =
        name == null ? service.downstream().pooled(12) : service.downstream().database(12);
    Traffic loud = service.traffic("db", db, 120).tenants("loud", 1).deadline(1_000).flow(400);
    Traffic quiet = service.traffic("db", db, 60).tenants("quiet", 30).deadline(1_000).flow(50);
    service.run(12_000).run(15_000);
    assertThat(quiet.lost()).isLessThan(0.01);
    assertThat(loud.share() + quiet.share()).isGreaterThan(0.85);
  }
}
