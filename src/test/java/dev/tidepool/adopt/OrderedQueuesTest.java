package dev.tidepool.adopt;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class OrderedQueuesTest {
  @Test
  void aTaskWaitsFromHalfWayBetweenTheTurnsAroundItsArrival() {
    OrderedQueues queues = new OrderedQueues();
    Object queue = new Object();
    queues.woke(queue, 1_000);
    assertThat(queues.turn(queue, 1, 1_000)).isZero();
    // Three come while the first runs, and one more while the second does.
    assertThat(queues.turn(queue, 3, 1_100)).isEqualTo(50);
    assertThat(queues.turn(queue, 3, 1_200)).isEqualTo(150);
    assertThat(queues.turn(queue, 2, 1_300)).isEqualTo(250);
    assertThat(queues.turn(queue, 1, 1_400)).isEqualTo(250);
    queues.woke(queue, 9_000);
    assertThat(queues.turn(queue, 1, 9_000)).isZero();
  }
}
