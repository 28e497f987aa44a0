package dev.tidepool.core;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.Sizing;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TypeOptions;
import dev.tidepool.core.FakePool.Task;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A pool that stands in for a fixed one. */
class ArrivalOrderTest {
  private static final long LOAN_TERM_MS = ArrivalOrder.LOAN_TERM / 1_000_000;

  private FakePool pool;
  private List<Lane> sites;

  private void start(int threads, int further) {
    pool =
        new FakePool(
            new PoolOptions().setSizing(Sizing.OBSERVE).setMinWorkers(0).setMaxWorkers(threads));
    pool.scheduler.startInOrderOfArrival(further);
    sites =
        IntStream.range(0, 12).mapToObj(i -> pool.addLane("site" + i, new TypeOptions())).toList();
  }

  private List<Task> send(int site, int count) {
    return pool.submitMany(count, new TaskOptions(), sites.get(site));
  }

  private static List<Task> running(List<Task> tasks) {
    return tasks.stream().filter(Task::isRunning).toList();
  }

  @Test
  void aQuietTypePassesAFloodOnAFurtherWorkerAndTheFloodKeepsItsOwn() {
    start(20, 4);
    List<Task> flood = send(0, 500);
    for (int i = 0; i < 10; i++) {
      Task quiet = send(1, 1).get(0);
      assertThat(quiet.isRunning()).isTrue();
      pool.advance(5);
      pool.succeed(running(flood).get(0));
      assertThat(running(flood)).hasSize(20);
      pool.succeed(quiet);
    }
  }

  @Test
  void busyTypesTogetherRunNoMoreThanTheFixedPoolDid() {
    start(20, 4);
    pool.scheduler.setPaused(true);
    IntStream.range(0, 1_200).forEach(i -> send(i % 12, 1));
    pool.scheduler.setPaused(false);
    pool.settle();
    for (int i = 0; i < 500; i++) {
      assertThat(running(pool.started)).hasSize(20);
      pool.advance(1);
      pool.succeed(running(pool.started).get(0));
    }
  }

  /** Returns the quiet type's jobs, of which more are waiting than there are further workers. */
  private List<Task> backlogOfAQuickTypeBehind(List<Task> flood) {
    Task measured = send(1, 1).get(0);
    pool.advance(5);
    pool.succeed(measured);
    List<Task> quick = send(1, 30);
    for (int i = 0; i < 15; i++) {
      pool.succeed(running(flood).get(0));
    }
    return quick;
  }

  @Test
  void aQuickTypeWithABacklogBorrowsUpToHalfOfTheWorkers() {
    start(20, 4);
    List<Task> flood = send(0, 500);
    assertThat(running(backlogOfAQuickTypeBehind(flood))).hasSize(4 + 10);
    assertThat(running(flood)).hasSize(10);
  }

  @Test
  void loansThatDoNotComeBackAreWrittenOff() {
    start(20, 4);
    List<Task> flood = send(0, 500);
    backlogOfAQuickTypeBehind(flood);
    pool.advance(2 * LOAN_TERM_MS);
    assertThat(running(flood)).hasSize(20);
  }

  private Task inChain(int site, Chain chain) {
    Task task = new Task(JobSpec.of(sites.get(site), new TaskOptions(), 0, null));
    task.chain = chain;
    return task;
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aChainThatOvertakesKeepsItsPlaceForItsBusyJobs(boolean isUnbroken) {
    start(20, 4);
    List<Task> before = new ArrayList<>(send(0, 15));
    before.addAll(send(2, 15));
    Chain chain = new Chain();
    Task quiet = pool.submit(inChain(1, chain));
    List<Task> behind = send(0, 100);
    assertThat(quiet.isRunning()).isTrue();
    Task busy = inChain(0, chain);
    quiet.successor = isUnbroken ? busy : null;
    pool.succeed(quiet);
    if (!isUnbroken) {
      pool.submit(busy);
    }
    assertThat(busy.isRunning()).isFalse();

    // Jobs that take this long get no loans.
    pool.advance(LOAN_TERM_MS);
    while (!busy.isRunning()) {
      pool.succeed(running(before).get(0));
    }
    assertThat(pool.started).containsAll(before).doesNotContainAnyElementsOf(behind);

    // Its turn has come and gone, so it is now the last.
    pool.succeed(busy);
    Task later = pool.submit(inChain(0, chain));
    pool.finishAll();
    assertThat(pool.started).endsWith(later);
  }

  @Test
  void aTypeAtItsCapHoldsUpNoOther() {
    start(4, 0);
    pool.scheduler.override(Overrides.Change.of("site0", Overrides.Action.LIMIT, null, 1));
    assertThat(running(send(0, 10))).hasSize(1);
    assertThat(running(send(1, 10))).hasSize(3);
  }

  @Test
  void withoutFurtherWorkersJobsStartExactlyInTheirOrder() {
    for (int seed = 0; seed < 20; seed++) {
      assertThat(playAtRandom(seed, 0)).isEqualTo(pool.started);
    }
  }

  @Test
  void noJobWaitsMuchLongerThanOnTheFixedPool() {
    for (int seed = 0; seed < 60; seed++) {
      assertThat(playAtRandom(seed, 1 + seed % 4))
          .containsExactlyInAnyOrderElementsOf(pool.started);
    }
  }

  /** Returns the jobs in the order of their arrival. */
  private List<Task> playAtRandom(int seed, int further) {
    SplittableRandom random = new SplittableRandom(seed);
    int threads = random.nextInt(2, 24);
    start(threads, further);
    List<Task> sent = new ArrayList<>();
    for (int step = 0; step < 400; step++) {
      List<Task> running = running(pool.started);
      assertThat(running.size())
          .isLessThanOrEqualTo(further == 0 ? threads : threads + further + threads / 2);
      int choice = random.nextInt(100);
      if (choice < 20) {
        sent.addAll(choice < 2 ? send(0, random.nextInt(60)) : send(random.nextInt(12), 1));
      } else if (choice < 97 && !running.isEmpty()) {
        pool.advance(random.nextInt(4));
        pool.succeed(running.get(random.nextInt(running.size())));
      } else {
        // Loans are made for one more term, last for another, and are written off at a tick.
        pool.advance(3 * LOAN_TERM_MS);
        assertThat(sent.stream().filter(task -> task.outcomes.isEmpty()).limit(threads))
            .as("with seed %d, the jobs that a fixed pool would be running", seed)
            .allMatch(Task::isRunning);
      }
    }
    pool.finishAll();
    return sent;
  }
}
