package dev.tidepool.verticle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidepool.api.ITask;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;

class CensusTest {
  @Test
  void threadsStandInOneLineOnlyIfTheyWaitForTheirTurnAtOneThing() {
    Semaphore connections = new Semaphore(0);
    CountDownLatch batchSent = new CountDownLatch(1);
    CompletableFuture<Void> response = new CompletableFuture<>();
    assertThat(linesOfTwo(connections::acquire)).hasSize(1).doesNotContain(0);
    assertThat(linesOfTwo(response::get)).hasSize(2);
    assertThat(linesOfTwo(batchSent::await)).containsExactly(0);
  }

  private static Set<Integer> linesOfTwo(ITask wait) {
    Runnable untilInterrupted = () -> assertThatThrownBy(wait::executeTask).isNotNull();
    Set<Integer> lines = new HashSet<>();
    List<Thread> threads = List.of(new Thread(untilInterrupted), new Thread(untilInterrupted));
    for (Thread thread : threads) {
      thread.start();
      while (LockSupport.getBlocker(thread) == null) {
        Thread.onSpinWait();
      }
      lines.add(Census.lineOf(LockSupport.getBlocker(thread)));
    }
    threads.forEach(Thread::interrupt);
    return lines;
  }
}
