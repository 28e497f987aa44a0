package dev.tidepool.core;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.jetbrains.lincheck.datastructures.ManagedStrategyGuaranteeKt.forClasses;

import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.RunningTask;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.util.PoolEvent;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.jetbrains.kotlinx.lincheck.execution.ExecutionResult;
import org.jetbrains.kotlinx.lincheck.execution.ExecutionScenario;
import org.jetbrains.kotlinx.lincheck.util.ExceptionResult;
import org.jetbrains.lincheck.datastructures.ModelCheckingOptions;
import org.jetbrains.lincheck.datastructures.Operation;
import org.jetbrains.lincheck.datastructures.Validate;
import org.jetbrains.lincheck.datastructures.verifier.Verifier;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * Lincheck interleaves operations on the real scheduler. A woken worker takes its real turn on the
 * thread that woke it, so takes and finishes race with everything else.
 */
@Timeout(600)
@Tag("proof")
public class ModelCheckTest {
  /** Only the lock's holder enters these, so switching threads inside them shows nothing. */
  private static final List<Class<?>> UNDER_LOCK =
      List.of(
          Lifecycle.class,
          WorkQueue.class,
          Dispatcher.class,
          Shares.class,
          SharedWorkers.class,
          Demands.class,
          Claimant.class,
          Downstream.class,
          Tenant.class,
          Tenants.class,
          Backlog.class,
          Pace.class,
          Feedback.class,
          Heap.class,
          Lane.class,
          Lanes.class,
          Figures.class,
          Admission.class,
          TaskIndex.class,
          WorkerSet.class,
          Monitor.class,
          Statistics.class,
          Histogram.class,
          Shutdown.class,
          PoolOptions.class,
          JsonObject.class);

  @Test
  void everyInterleavingKeepsBothInvariants() {
    options().iterations(50).invocationsPerIteration(200).check(AnyOperations.class);
  }

  private static ModelCheckingOptions options() {
    return new ModelCheckingOptions()
        .threads(2)
        .actorsPerThread(1)
        .actorsBefore(1)
        .actorsAfter(0)
        .verifier(NothingThrew.class)
        .addGuarantee(
            forClasses(UNDER_LOCK.stream().map(Class::getName).toArray(String[]::new))
                .allMethods()
                .ignore())
        .addGuarantee(
            forClasses(Effects.class.getName(), Job.class.getName(), Worker.class.getName())
                .allMethods()
                .mute$lincheck());
  }

  /** The invariants are checked on the final state; results need not match a sequential order. */
  public static final class NothingThrew implements Verifier {
    public NothingThrew(Class<?> unusedSpecification) {}

    @Override
    public boolean verifyResults(ExecutionScenario scenario, ExecutionResult results) {
      return !results.getParallelResultsWithClock().stream()
          .flatMap(List::stream)
          .anyMatch(timed -> timed.getResult() instanceof ExceptionResult);
    }
  }

  public static class AnyOperations extends Subject {
    @Operation
    public void submitKeyed() {
      submit(keyed);
    }

    @Operation
    public void cancel() {
      Counted job = latest;
      if (job != null) {
        job.cancel(true);
      }
    }

    @Operation
    public void close() {
      scheduler.close(true);
    }

    @Operation
    public void closeNow() {
      scheduler.closeNow();
    }

    @Operation
    public void submitPlain() {
      submit(plain);
    }

    @Operation
    public void stop() {
      scheduler.stop();
    }

    @Operation
    public void retireSleepers() {
      now.addAndGet(SECONDS.toNanos(11));
      scheduler.tick(() -> {});
    }

    @Operation
    public void shrink() {
      scheduler.resize(0, 1);
    }
  }

  public abstract static class Subject implements Host {

    private static final PoolOptions OPTIONS = FakePool.demand(0, 2).setQueueCapacity(4);

    final AtomicLong now = new AtomicLong();
    final Scheduler scheduler =
        new Scheduler(OPTIONS, "node", new Scheduler.Machine(2, now::get, now::get, () -> 0), this);
    final JobSpec plain = JobSpec.of(scheduler.defaultLane(), new TaskOptions(), 0, null);
    final JobSpec keyed =
        JobSpec.of(
            scheduler.addLane("typed"),
            new TaskOptions().setKey("k").setDeadlineMs(3_600_000),
            0,
            null);
    volatile Counted latest;

    private final AtomicInteger accepted = new AtomicInteger();
    private final AtomicInteger heard = new AtomicInteger();
    private final AtomicInteger threads = new AtomicInteger();
    private final AtomicInteger keyHolders = new AtomicInteger();
    private final AtomicInteger stops = new AtomicInteger();
    private volatile String fault;

    final class Counted extends Job {
      private final AtomicInteger runs = new AtomicInteger();
      private final AtomicInteger outcomes = new AtomicInteger();

      Counted(JobSpec spec) {
        super(spec, 0);
      }

      @Override
      public Object run() {
        require(runs.incrementAndGet() == 1, "ran twice");
        if (spec.key() != null) {
          require(keyHolders.incrementAndGet() == 1, "two of one key at once");
          keyHolders.decrementAndGet();
        }
        return null;
      }

      @Override
      protected void onOutcome(Object result, Throwable failure) {
        require(outcomes.incrementAndGet() == 1, "two outcomes");
        require(failure != null || runs.get() == 1, "succeeded without running");
        heard.incrementAndGet();
      }

      @Override
      public Object body() {
        return this;
      }
    }

    private final class InlineWorker extends Worker {
      @Override
      protected void wake() {
        turn(scheduler);
      }

      @Override
      protected void retire() {
        threads.decrementAndGet();
        scheduler.workerEnded();
      }

      @Override
      protected Thread thread() {
        return NOBODY;
      }

      @Override
      protected Object run(Job job) throws Throwable {
        return job.run();
      }
    }

    /** Takes the interrupts that would upset Lincheck's own threads. */
    private static final Thread NOBODY = new Thread(() -> {});

    Subject() {
      scheduler.open();
    }

    final void submit(JobSpec spec) {
      Counted job = new Counted(spec);
      latest = job;
      if (scheduler.submit(job) == null) {
        accepted.incrementAndGet();
      }
    }

    private void require(boolean condition, String otherwise) {
      if (!condition) {
        fault = otherwise;
      }
    }

    @Validate
    public void invariantsHold() {
      require(heard.get() == accepted.get(), "a task has no outcome");
      require(
          scheduler.isAccepting() || (threads.get() == 0 && stops.get() == 1),
          "the close did not end");
      if (fault != null) {
        throw new IllegalStateException(fault);
      }
    }

    @Override
    public void startWorkers() {
      while (scheduler.beginWorkerStart()) {
        require(
            threads.incrementAndGet() <= OPTIONS.getMaxWorkers(), "more workers than the maximum");
        scheduler.workerStarted(new InlineWorker());
      }
    }

    @Override
    public void rearmTimer() {}

    @Override
    public void report(PoolEvent event) {}

    @Override
    public void terminated() {}

    @Override
    public void closed(List<RunningTask> leftBehind) {
      stops.incrementAndGet();
    }
  }
}
