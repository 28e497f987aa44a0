package dev.tidepool.store.claim;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class SpreadTest {
  @Test
  void nodesThatLookAtDifferentMomentsTakeABurstOfLongTasksEvenly() {
    List<Spread> nodes = Stream.generate(Spread::new).limit(4).toList();
    int[] taken = new int[4];
    int left = 16;
    for (int ageMs = 0; left > 0; ageMs += 5) {
      int node = ageMs / 5 % 4;
      Spread spread = nodes.get(node);
      while (left > 0 && ageMs >= spread.leastAgeMs()) {
        int tasks = (int) Math.min(left, spread.mostAtOnce());
        spread.countHeld(tasks);
        taken[node] += tasks;
        left -= tasks;
      }
    }
    assertThat(taken).containsOnly(4);
  }

  @Test
  void quickTasksAreNotHeldBackAndLongOnesOnlyBriefly() {
    Spread spread = new Spread();
    spread.countHeld(200);
    assertThat(spread.hasLongTasks()).isTrue();
    assertThat(spread.leastAgeMs()).isEqualTo(200);
    spread.ran(30);
    assertThat(spread.hasLongTasks()).isFalse();
  }
}
