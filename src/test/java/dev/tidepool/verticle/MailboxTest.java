package dev.tidepool.verticle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.jetbrains.lincheck.datastructures.ManagedStrategyGuaranteeKt.forClasses;

import dev.tidepool.core.ModelCheckTest;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.jetbrains.lincheck.datastructures.ModelCheckingOptions;
import org.jetbrains.lincheck.datastructures.Operation;
import org.jetbrains.lincheck.datastructures.Validate;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** A mailbox on a loop that the test turns by hand. */
public class MailboxTest {
  private final Queue<Runnable> loop = new ArrayDeque<>();
  private final List<Object> heard = new ArrayList<>();

  @Test
  void lettersShareTurnsAndKeepTheirOrder() {
    Mailbox mailbox = new Mailbox(loop::add, Runnable::run);
    IntStream.range(0, 200).forEach(i -> post(mailbox, i));
    assertThat(loop).hasSize(1);
    assertThat(turnUntilIdle()).isBetween(4, 6);
    assertThat(heard).isEqualTo(IntStream.range(0, 200).boxed().toList());
  }

  @Test
  void whatATaskSentToTheLoopComesBeforeItsOutcome() {
    Mailbox mailbox = new Mailbox(loop::add, Runnable::run);
    post(mailbox, "earlier outcome");
    loop.add(() -> heard.add("progress"));
    post(mailbox, "outcome");
    turnUntilIdle();
    assertThat(heard).containsSubsequence("progress", "outcome");
  }

  @Test
  void aLoopThatIsGoneLeavesNoFuturePending() {
    Mailbox mailbox =
        new Mailbox(
            turn -> {
              throw new RejectedExecutionException();
            },
            Runnable::run);
    post(mailbox, 1);
    post(mailbox, 2);
    assertThat(heard).containsExactly(1, 2);
  }

  @Test
  @Timeout(600)
  void noInterleavingStrandsALetter() {
    new ModelCheckingOptions()
        .threads(3)
        .actorsPerThread(1)
        .actorsBefore(0)
        .actorsAfter(0)
        .iterations(1)
        .invocationsPerIteration(1_000)
        .verifier(ModelCheckTest.NothingThrew.class)
        .addGuarantee(
            forClasses(Internals.class.getName(), Internals.ContextFuture.class.getName())
                .allMethods()
                .ignore())
        .check(Posters.class);
  }

  /** Whoever schedules a turn takes it, so turns race with the other posts. */
  public static class Posters {
    private final Mailbox mailbox = new Mailbox(Runnable::run, Runnable::run);
    private final Mailbox.Letter<?>[] letters = new Mailbox.Letter<?>[3];
    private final AtomicInteger posted = new AtomicInteger();

    @Operation
    public void post() {
      Mailbox.Letter<Integer> letter = new Mailbox.Letter<>(null);
      letters[posted.getAndIncrement()] = letter;
      mailbox.post(letter, 1, null);
    }

    @Validate
    public void allAreOpened() {
      for (int i = 0; i < posted.get(); i++) {
        if (!letters[i].succeeded()) {
          throw new IllegalStateException("a letter was stranded");
        }
      }
    }
  }

  private void post(Mailbox mailbox, Object result) {
    Mailbox.Letter<Object> letter = new Mailbox.Letter<>(null);
    letter.onSuccess(heard::add);
    mailbox.post(letter, result, null);
  }

  private int turnUntilIdle() {
    int turns = 0;
    for (; !loop.isEmpty(); turns++) {
      loop.remove().run();
    }
    return turns;
  }
}
