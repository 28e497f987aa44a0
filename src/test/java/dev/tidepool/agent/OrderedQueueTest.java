package dev.tidepool.agent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.agent.OrderedQueue.Wait;
import org.junit.jupiter.api.Test;

class OrderedQueueTest {
  private final OrderedQueue queue = new OrderedQueue();

  @Test
  void aTaskWaitsFromHalfWayBetweenTheTurnsAroundItsArrival() {
    queue.woke(1_000);
    queue.started(1, 1_000);
    // Three come while the first runs, and one more while the second does.
    assertThat(queue.ended(3, 1_100)).isEqualTo(new Wait(50, 50));
    queue.started(3, 1_100);
    assertThat(queue.ended(3, 1_200)).isEqualTo(new Wait(150, 150));
  }

  @Test
  void aBacklogThatCameWhileTheQueueHadNoThreadIsNotBlamedOnItsOrder() {
    queue.woke(0);
    queue.started(60, 600);
    for (int done = 1; done < 60; done++) {
      assertThat(queue.ended(60 - done, 600 + 5 * done)).isEqualTo(new Wait(300 + 5 * done, 0));
      queue.started(60 - done, 600 + 5 * done);
    }
  }
}
