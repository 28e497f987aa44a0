package dev.tidepool.sizing.knee;

import static dev.tidepool.sizing.knee.Looks.MS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.tidepool.sizing.RunTimes;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ReachTest {
  private final RunTimes runs = new RunTimes();
  private final Reach reach = new Reach(runs);

  @Test
  void itIsTwentyAtFirstAndThenTwiceWhatWasServed() {
    assertThat(reach.limit(true)).isEqualTo(20);
    reach.served(30, 0, true);
    assertThat(reach.limit(true)).isEqualTo(60);
  }

  @Test
  void quickTrafficThatWasNotHeldGetsRoomForLongerCalls() {
    runs.add(10 * MS);
    reach.served(5, 0, false);
    assertThat(reach.limit(true)).isEqualTo(100);
    assertThat(reach.limit(false)).isEqualTo(20);
  }

  @ParameterizedTest
  @CsvSource({
    // waiting, urgent, seen under light load, limit
    "100, false, false, 40",
    "100, true, false, 180",
    "100, false, true, 180",
    "1000, true, true, 40"
  })
  void aQueueThatFitsIsLetInIfItIsUrgentOrCallsAreAsQuickAsEver(
      int waiting, boolean urgent, boolean wasLight, int limit) {
    runs.add(200 * MS);
    reach.served(2, 0, !wasLight);
    reach.served(20, 0, true);
    reach.look(Looks.of(0, 20, waiting, urgent), 256);
    reach.admitQueue(true, true);
    assertThat(reach.limit(true)).isEqualTo(limit);
  }

  @Test
  void slowCallsStrideOnlyWhileTheyAreAsQuickAsTheFirst() {
    IntStream.range(0, 20).forEach(i -> reach.finished(20, (3_000 + 500 * i) * MS));
    assertThat(reach.limit(true)).isCloseTo(80, within(0.1));
    reach.finished(80, 7_000 * MS);
    assertThat(reach.limit(true)).isCloseTo(80, within(0.1));
    reach.finished(80, 4_000 * MS);
    assertThat(reach.limit(true)).as("after one lucky call").isLessThan(120);
    IntStream.range(0, 4).forEach(i -> reach.finished(80, 4_000 * MS));
    assertThat(reach.limit(true)).isCloseTo(320, within(0.1));
  }
}
