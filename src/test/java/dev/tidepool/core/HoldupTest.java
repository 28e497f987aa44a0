package dev.tidepool.core;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.Retry;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TypeOptions;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** The cause that is given for waiting tasks is the one that holds them, or none. */
class HoldupTest {
  private final FakePool pool = new FakePool(FakePool.demand(1, 16));

  private String holdup(Lane lane) {
    return pool.scheduler.stats(lane).holdup();
  }

  @Test
  void eachLimitIsNamedAlikeInTheStatsAndForATask() {
    Lane capped = pool.addLane("capped", new TypeOptions().setMaxConcurrency(2));
    pool.submitMany(2, new TaskOptions(), capped);
    assertThat(holdup(capped)).isNull();
    var waiting = pool.submit(new TaskOptions(), capped);
    assertThat(holdup(capped)).isEqualTo("is at its limit of 2");
    assertThat(new Inspector(pool.scheduler).explain(waiting).text())
        .isEqualTo("it waits for its turn: capped is at its limit of 2");
    pool.finish(pool.started.get(0), Retry.throttled(Duration.ofDays(1), new IOException("429")));
    assertThat(holdup(capped)).isEqualTo("is throttled");

    Lane paced = pool.addLane("paced", new TypeOptions().setRatePerSecond(0.5));
    pool.submitMany(3, new TaskOptions(), paced);
    assertThat(holdup(paced)).isEqualTo("may start 0.5 a second");

    Lane later = pool.addLane("later", new TypeOptions());
    pool.submit(new TaskOptions().setDelayMs(60_000), later);
    assertThat(holdup(later)).isEqualTo("is held back by delays, backoffs or keys");
  }

  @Test
  void aTypeThatWaitsForAFullDownstreamIsToldWhoHoldsIt() {
    Lane report = pool.addLane("report", new TypeOptions().setDownstream("db"));
    Lane orders = pool.addLane("orders", new TypeOptions().setDownstream("db"));
    pool.scheduler.override(Overrides.Change.of("db", Overrides.Action.LIMIT, null, 3));
    pool.submitMany(9, new TaskOptions(), report);
    pool.submit(new TaskOptions(), orders);
    assertThat(holdup(orders)).isEqualTo("finds db full, with report in 3 of its 3 places");
  }

  @Test
  void whateverIsLeftWaitingOnceThePoolHasSettledHasACause() {
    for (int seed = 0; seed < 40; seed++) {
      Random random = new Random(seed);
      FakePool drawn = new FakePool(FakePool.demand(1, 1 + random.nextInt(24)));
      List<Lane> lanes = new ArrayList<>();
      for (int i = 0; i < 4; i++) {
        TypeOptions options = new TypeOptions().setMaxConcurrency(1 + random.nextInt(16));
        lanes.add(drawn.addLane("type" + i, i < 2 ? options : options.setDownstream("db")));
      }
      drawn.scheduler.override(
          Overrides.Change.of("db", Overrides.Action.LIMIT, null, 1 + random.nextInt(12)));
      int finished = 0;
      for (int step = 0; step < 200; step++) {
        if (random.nextBoolean() && finished < drawn.started.size()) {
          drawn.succeed(drawn.started.get(finished++));
        } else {
          TaskOptions own = new TaskOptions().setTenant("tenant" + random.nextInt(3));
          drawn.submitMany(1 + random.nextInt(2), own, lanes.get(random.nextInt(4)));
        }
        drawn.advance(random.nextInt(30));
        for (Lane lane : lanes) {
          assertThat(drawn.scheduler.stats(lane))
              .as("seed %d, step %d", seed, step)
              .matches(type -> (type.queued() == 0) == (type.holdup() == null));
        }
      }
    }
  }
}
