package dev.tidepool.verticle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.jetbrains.lincheck.datastructures.ManagedStrategyGuaranteeKt.forClasses;

import dev.tidepool.core.ModelCheckTest;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.jetbrains.lincheck.datastructures.ModelCheckingOptions;
import org.jetbrains.lincheck.datastructures.Operation;
import org.jetbrains.lincheck.datastructures.Validate;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A mailbox on a loop that the test turns by hand. */
public class MailboxTest {
  private final Queue<Runnable> loop = new ArrayDeque<>();
  private final AtomicLong now = new AtomicLong();
  private final List<Object> heard = new ArrayList<>();

  @Test
  void aBatchWakesTheLoopOnceAndKeepsItsOrder() {
    Mailbox mailbox = mailboxOn(loop::add);
    IntStream.range(0, 200).forEach(i -> post(mailbox, i));
    assertThat(loop).hasSize(1);
    runLoop();
    assertThat(heard).isEqualTo(IntStream.range(0, 200).boxed().toList());
  }

  @ParameterizedTest
  @CsvSource({"0, 7", "1000000, 100"})
  void futuresShareATaskOnlyWhileTheirListenersAreQuick(long listenerNanos, int tasks) {
    Mailbox mailbox = mailboxOn(loop::add);
    post(mailbox, -1);
    loop.remove().run();
    loop.remove().run();
    now.addAndGet(listenerNanos);
    IntStream.range(0, 100).forEach(i -> post(mailbox, i));
    loop.remove().run();
    assertThat(loop).as("those and the next turn").hasSize(tasks + 1);
    runLoop();
    assertThat(heard).isEqualTo(IntStream.range(-1, 100).boxed().toList());
  }

  @Test
  void whatATaskSentToTheLoopComesBeforeItsOutcome() {
    Mailbox mailbox = mailboxOn(loop::add);
    post(mailbox, "earlier outcome");
    loop.add(() -> heard.add("progress"));
    post(mailbox, "outcome");
    runLoop();
    assertThat(heard).containsSubsequence("progress", "outcome");
  }

  @Test
  void forwardingPutsOutcomesAheadOfWhatFollows() {
    Mailbox mailbox = mailboxOn(loop::add);
    post(mailbox, "outcome");
    mailbox.flush();
    loop.add(() -> heard.add("closed"));
    runLoop();
    mailbox.flush();
    post(mailbox, "later");
    runLoop();
    assertThat(heard).containsExactly("outcome", "closed", "later");
  }

  @Test
  void aLoopThatIsGoneLeavesNoFuturePending() {
    Mailbox mailbox =
        mailboxOn(
            turn -> {
              throw new RejectedExecutionException();
            });
    post(mailbox, 1);
    post(mailbox, 2);
    assertThat(heard).containsExactly(1, 2);
  }

  @Test
  @Timeout(600)
  void noInterleavingStrandsAFuture() {
    new ModelCheckingOptions()
        .threads(3)
        .actorsPerThread(1)
        .actorsBefore(0)
        .actorsAfter(0)
        .iterations(4)
        .invocationsPerIteration(400)
        .verifier(ModelCheckTest.NothingThrew.class)
        .addGuarantee(
            forClasses(Internals.class.getName(), Internals.ContextFuture.class.getName())
                .allMethods()
                .ignore())
        .check(Posters.class);
  }

  /** Whoever schedules a turn takes it, so turns race with the other posts. */
  public static class Posters {
    private final Mailbox mailbox = new Mailbox(Runnable::run, null, () -> 0);
    private final AtomicInteger opened = new AtomicInteger();
    private final AtomicInteger posted = new AtomicInteger();

    @Operation
    public void post() {
      BatchedFuture<Integer> future = new BatchedFuture<>(null, mailbox);
      posted.incrementAndGet();
      future.onSuccess(opened::addAndGet);
      future.send(1, null);
    }

    @Operation
    public void flush() {
      mailbox.flush();
    }

    @Validate
    public void allAreOpened() {
      if (opened.get() != posted.get()) {
        throw new IllegalStateException("a future was stranded");
      }
    }
  }

  /** Its clock moves a little with each look, so that lingering ends. */
  private Mailbox mailboxOn(Executor executor) {
    return new Mailbox(executor, null, () -> now.addAndGet(100));
  }

  private void post(Mailbox mailbox, Object result) {
    BatchedFuture<Object> future = new BatchedFuture<>(null, mailbox);
    future.onSuccess(heard::add);
    future.send(result, null);
  }

  private void runLoop() {
    while (!loop.isEmpty()) {
      loop.remove().run();
    }
  }
}
