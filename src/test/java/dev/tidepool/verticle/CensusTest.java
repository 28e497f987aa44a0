package dev.tidepool.verticle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidepool.api.ITask;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
import java.lang.reflect.Proxy;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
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

  @Test
  void aThreadOfWhichTheJvmTellsNothingIsTakenToWait() {
    ThreadMXBean silent =
        (ThreadMXBean)
            Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {ThreadMXBean.class},
                (proxy, method, arguments) -> new ThreadInfo[0]);
    assertThat(new Census(silent, false).computing(List.of(Thread.currentThread())))
        .containsExactly(false);
  }

  /** The JVM says of no virtual thread whether it is in native code, so its stack must. */
  @Test
  void aVirtualThreadThatReadsAChildsOutputDoesNotCompute() throws Exception {
    Process child = new ProcessBuilder("cat").start();
    Thread reader = new Thread(new FutureTask<Integer>(child.getInputStream()::read));
    try {
      reader.start();
      while (Stream.of(reader.getStackTrace())
          .noneMatch(frame -> frame.getMethodName().equals("readBytes"))) {
        Thread.onSpinWait();
      }
      Census census = new Census(ManagementFactory.getThreadMXBean(), true);
      assertThat(reader.getState()).isEqualTo(Thread.State.RUNNABLE);
      assertThat(census.computing(List.of(reader))).containsExactly(false);
    } finally {
      child.destroy();
      reader.join();
    }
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
