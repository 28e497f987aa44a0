package dev.tidepool.sizing;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

/**
 * Random knees, run times, spreads and core counts, through a change of phase. Each phase gets time
 * to settle, in proportion to its run time, before its share of the best fixed size is taken.
 */
class RandomWorkloadsTest {
  private static final int CASES = 60;

  @Test
  void theKneeIsFoundAndFollowed() {
    List<Double> shares = new ArrayList<>();
    for (int seed = 0; seed < CASES; seed++) {
      Random random = new Random(seed * 7_919L);
      Simulator pool = new Simulator(seed, (int) draw(random, 1, 65));
      double sleepMs = draw(random, 1, 2_000);
      double sigma = random.nextBoolean() ? 0 : random.nextDouble();
      boolean shared = random.nextBoolean();
      int knee = (int) draw(random, 3, 300);
      for (int phase = 0; phase < 2; phase++) {
        // Fewer workers and more spread need more runs for the same evidence.
        double ms = Math.max(800, sleepMs * (300 + 6_000 * sigma / knee));
        Workload work =
            Workload.backlog(ms, sleepMs)
                .knee(knee)
                .with(
                    w -> {
                      w.sigma = sigma;
                      w.shared = shared;
                    });
        double share = pool.run(work, work).share();
        assertThat(share)
            .as("seed %d phase %d: %s", seed, phase, work)
            .isGreaterThan(sigma == 0 ? 0.9 : 0.7);
        shares.add(share);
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
      Workload work =
          Workload.backlog(200 * cpuMs * (1 + blockedShare), cpuMs * blockedShare)
              .with(
                  w -> {
                    w.cpuMs = cpuMs;
                    w.sigma = 0.5;
                  });
      Simulator.Result result = new Simulator(seed, cores).run(work, work);
      assertThat(result.share()).as("seed %d, %d cores: %s", seed, cores, work).isGreaterThan(0.75);
      assertThat((double) result.endLimit())
          .as("seed %d, %d cores: %s", seed, cores, work)
          .isLessThanOrEqualTo(cores * (1 + 2 * blockedShare));
    }
  }

  private static double draw(Random random, double from, double to) {
    return from * Math.pow(to / from, random.nextDouble());
  }
}
