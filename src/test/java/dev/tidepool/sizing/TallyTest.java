package dev.tidepool.sizing;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class TallyTest {
  private final Tally tally = new Tally();

  @Test
  void aLullBetweenBacklogsDoesNotLowerTheRate() {
    finishThenTick(7, 0, true);
    finishThenTick(5, 10, true);
    finishThenTick(2, 20, false);
    finishThenTick(1, 1_000, true);
    finishThenTick(5, 1_010, true);
    assertThat(tally.count()).isEqualTo(10);
    assertThat(tally.perNano()).isEqualTo(0.5);
  }

  private void finishThenTick(int tasks, long now, boolean held) {
    IntStream.range(0, tasks).forEach(task -> tally.finished());
    tally.tick(now, held);
  }
}
