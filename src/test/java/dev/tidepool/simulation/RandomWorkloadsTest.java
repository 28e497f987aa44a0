package dev.tidepool.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.PoolOptions;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * Workloads drawn at random, which no rule was written for. Each gets time to settle, in proportion
 * to its run times, before its share of the downstream's capacity is taken.
 */
@Timeout(300)
class RandomWorkloadsTest {
  private static final int CASES = 60;

  @Test
  void theKneeIsFoundAndFollowed() {
    List<Double> shares = new ArrayList<>();
    for (int seed = 0; seed < CASES; seed++) {
      Random random = new Random(seed * 7_919L);
      Simulator service =
          new Simulator(seed, 1, (int) draw(random, 1, 65), new PoolOptions().setMaxWorkers(512));
      double sleepMs = draw(random, 1, 2_000);
      double sigma = random.nextBoolean() ? 0 : random.nextDouble();
      boolean shared = random.nextBoolean();
      int knee = (int) draw(random, 3, 300);
      Traffic tasks =
          service.traffic("default", service.downstream(), sleepMs).sigma(sigma).callers(2_000);
      for (int phase = 0; phase < 2; phase++) {
        tasks.downstream.collapsingAt(knee, shared);
        // Fewer workers and more spread need more runs for the same evidence.
        double ms = Math.max(800, sleepMs * (300 + 6_000 * sigma / knee));
        service.run(ms).run(ms);
        assertThat(tasks.share())
            .as(
                "seed %d phase %d: %.1f ms, sigma %.1f, knee %d, shared %b",
                seed, phase, sleepMs, sigma, knee, shared)
            // Beside a small knee, a trial of one more or one fewer is itself a large share.
            .isGreaterThan(sigma == 0 && knee > 6 ? 0.9 : 0.75);
        shares.add(tasks.share());
        knee = (int) Math.max(3, Math.min(300, knee * draw(random, 0.125, 8)));
      }
    }
    assertThat(shares.stream().mapToDouble(share -> share).average().orElseThrow())
        .isGreaterThan(0.93);
  }

  @Test
  void processorsAreFilledButNotCrowded() {
    for (int seed = 0; seed < CASES / 2; seed++) {
      Random random = new Random(seed * 7_919L);
      int cores = (int) draw(random, 1, 65);
      double cpuMs = draw(random, 1, 50);
      double blockedShare = random.nextBoolean() ? 0 : draw(random, 0.5, 5);
      Simulator service = new Simulator(seed, 1, cores, new PoolOptions().setMaxWorkers(512));
      Traffic tasks =
          service.traffic("default", service.downstream(), cpuMs * blockedShare).sigma(0.5);
      tasks.cpuMs = cpuMs;
      tasks.callers(2_000);
      double ms = 200 * cpuMs * (1 + blockedShare);
      service.run(ms).run(ms);
      String what =
          "seed "
              + seed
              + ", "
              + cores
              + " cores, "
              + cpuMs
              + " ms and "
              + blockedShare
              + " times that blocked";
      assertThat(tasks.perSecond() * cpuMs / 1_000 / cores).as(what).isGreaterThan(0.7);
      assertThat((double) tasks.stats().limit())
          .as(what)
          .isLessThanOrEqualTo(cores * (1 + 2 * blockedShare));
    }
  }

  /** Several nodes and types on one database, some under deadlines, through a stall. */
  @Test
  void aDatabaseThatManyShareIsKeptNearItsKnee() {
    List<Double> shares = new ArrayList<>();
    for (int seed = 0; seed < CASES / 2; seed++) {
      shares.add(sharedDatabase(seed));
    }
    // See "Many nodes and types on one small downstream" in docs/sizing.md.
    assertThat(shares.stream().filter(share -> share < 0.75))
        .hasSizeLessThanOrEqualTo(shares.size() / 10);
    assertThat(shares.stream().mapToDouble(share -> share).average().orElseThrow())
        .isGreaterThan(0.9);
  }

  static double sharedDatabase(long seed) {
    Random random = new Random(seed * 7_919L);
    int types = (int) draw(random, 1, 4);
    int nodes = (int) draw(random, 1, 7);
    int cores = (int) draw(random, Math.max(4, 2 * types * nodes), 64);
    double usualMs = draw(random, 5, 40);
    Simulator service = new Simulator(seed, nodes, 2, new PoolOptions());
    Downstream database = service.downstream().database(cores);
    List<Traffic> all = new ArrayList<>();
    for (int type = 0; type < types; type++) {
      double ms = usualMs * draw(random, 0.5, 2);
      Traffic traffic = service.traffic("t" + type, database, ms).sigma(0.7 * random.nextDouble());
      double overload = draw(random, 1.5, 4) * cores * 1_000 / ms / types;
      all.add(
          random.nextBoolean()
              ? traffic.callers(200 * nodes)
              : traffic.deadline((long) (40 * ms)).flow(overload));
    }
    service.run(500 * usualMs);
    database.setStalled(random.nextBoolean());
    service.run(1_000);
    database.setStalled(false);
    service.run(500 * usualMs).run(500 * usualMs);
    return all.stream().mapToDouble(Traffic::share).sum();
  }

  private static double draw(Random random, double from, double to) {
    return from * Math.pow(to / from, random.nextDouble());
  }
}
