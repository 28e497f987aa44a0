package dev.tidepool.sizing.knee;

import static dev.tidepool.sizing.knee.Looks.MS;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class TurnsTest {
  private static final long EPOCH = 1_700_000_000_000L * MS;

  @Test
  void nodesThatStartedAtOtherTimesAreCautiousTogether() {
    Turns one = new Turns();
    Turns other = new Turns();
    List<Boolean> cautious = new ArrayList<>();
    for (long now = 0; now < 2_000 * MS; now += 10 * MS) {
      one.advance(Looks.at(now, EPOCH + now, 0), MS);
      other.advance(Looks.at(now + 12_345 * MS, EPOCH + now, 0), MS);
      assertThat(one.isCautious()).isEqualTo(other.isCautious());
      cautious.add(one.isCautious());
    }
    assertThat(cautious).contains(true, false);
  }

  /** A length of 201 ms lies halfway between two powers of two. */
  @Test
  void nodesWithNearlyTheSameRunTimeMostlyChooseOneLength() {
    long same =
        LongStream.range(0, 100)
            .map(i -> EPOCH + i * 10_000 * MS)
            .filter(wall -> lengthFor(62, wall) == lengthFor(64, wall))
            .count();
    assertThat(same).isGreaterThan(85);
  }

  private static long lengthFor(double runMs, long wallClock) {
    Turns turns = new Turns();
    turns.advance(Looks.at(0, wallClock, 0), runMs * MS);
    return turns.wantedLength;
  }

  @Test
  void aTypeTakesTheLongerTurnsOfAnotherInItsPool() {
    Turns turns = new Turns();
    turns.advance(Looks.at(0, 0, 1L << 28), MS);
    assertThat(turns.endsAt).isEqualTo(1L << 28);
  }

  @Test
  void aLongTurnEndsOnceCallsAreQuickAgain() {
    Turns turns = new Turns();
    turns.advance(Looks.at(0, 0, 0), 5_000 * MS);
    assertThat(turns.advance(Looks.at(500 * MS, 500 * MS, 0), 4_000 * MS)).isFalse();
    assertThat(turns.advance(Looks.at(500 * MS, 500 * MS, 0), 10 * MS)).isTrue();
  }
}
