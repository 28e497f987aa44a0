package dev.tidepool.core;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TypeOptions;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RecentRatesTest {
  private final FakePool pool = new FakePool(FakePool.demand(1, 16));
  private final Lane lane = pool.addLane("db", new TypeOptions());

  private double rateAfterASecondOf(int tasks) {
    pool.submitMany(tasks, new TaskOptions(), lane);
    pool.finishAll();
    pool.advance(1_000);
    return pool.endInterval().types().get("db").recent().succeeded();
  }

  @ParameterizedTest
  @ValueSource(ints = {11, 12, 13, 14, 15})
  void aSteadyRateIsToldAndOnlyFallsOnceItsTasksEnd(int seconds) {
    double rate = 0;
    for (int second = 0; second < seconds; second++) {
      rate = rateAfterASecondOf(10);
    }
    assertThat(rate).isEqualTo(10);
    rate = rateAfterASecondOf(200);
    for (int second = 0; second < 10; second++) {
      double before = rate;
      rate = rateAfterASecondOf(0);
      assertThat(rate).isLessThanOrEqualTo(before);
    }
    assertThat(rate).isZero();
  }
}
