package dev.tidepool.core;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.tidepool.api.TaskDetails;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.internal.Failures;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Shows an operator the jobs in memory, and the outcomes that are remembered. It holds the lock
 * only to copy references, and to describe one page.
 */
public final class Inspector {
  private final Scheduler scheduler;

  public Inspector(Scheduler scheduler) {
    this.scheduler = scheduler;
  }

  /** A job or an outcome, with what is cheap to know of it. Times are on the scheduler's clock. */
  public static final class Seen {
    public final TaskStatus.State state;
    public final JobSpec spec;
    public final long acceptedAt;

    private final @Nullable Job job;
    private final OutcomeCache.@Nullable Entry outcome;

    private Seen(Job job, TaskStatus.State state) {
      this.state = state;
      this.job = job;
      spec = job.spec;
      acceptedAt = job.acceptedAt;
      outcome = null;
    }

    private Seen(OutcomeCache.Entry outcome) {
      this.outcome = outcome;
      state = outcome.status().state();
      spec = outcome.spec;
      acceptedAt = outcome.acceptedAt;
      job = null;
    }

    public String type() {
      return spec.lane().type;
    }

    /** Gives the job an id if it has none. */
    public String id() {
      return job != null ? job.id() : ended().status().id();
    }

    public boolean hasId(String id) {
      return id.equals(job != null ? job.id : id());
    }

    public @Nullable Long endedAt() {
      return outcome == null ? null : outcome.endedAt;
    }

    /** Null if it is no longer kept. */
    public @Nullable JsonObject payload() {
      return job != null ? job.payload() : ended().evidence().payload();
    }

    /** Of the attempts that were retried. */
    public List<JsonObject> earlierErrors() {
      return job != null ? job.earlierErrors() : ended().evidence().earlierErrors();
    }

    /** The text of its last failure, unless it has succeeded since. */
    public @Nullable String error() {
      if (job != null) {
        List<JsonObject> errors = job.earlierErrors();
        return errors.isEmpty() ? null : errors.get(errors.size() - 1).getString("error");
      }
      TaskStatus status = ended().status();
      return status.failure() == null ? null : Failures.text(status.failure(), status.reason());
    }

    public boolean cancel(boolean evenIfRunning) {
      return job != null && job.cancel(evenIfRunning);
    }

    private OutcomeCache.Entry ended() {
      return Objects.requireNonNull(outcome);
    }
  }

  /**
   * Where a job stands.
   *
   * @param cause null unless it waits
   * @param holder the job that holds its key, if it waits for that
   */
  public record Standing(
      TaskStatus status, TaskDetails.@Nullable Cause cause, long dueInMs, @Nullable Seen holder) {}

  public long now() {
    return scheduler.clock.getAsLong();
  }

  /** Stored jobs are left to their store. */
  public List<Seen> all() {
    List<Job> running = new ArrayList<>();
    List<Job> waiting =
        scheduler.step(
            () -> {
              runningJobs().filter(job -> !job.isSettled()).forEach(running::add);
              return scheduler.queue.allJobs();
            });
    List<Seen> all = new ArrayList<>();
    waiting.forEach(job -> all.add(new Seen(job, TaskStatus.State.QUEUED)));
    running.forEach(job -> all.add(new Seen(job, TaskStatus.State.RUNNING)));
    all.removeIf(seen -> seen.spec.isStored());
    // One that has ended since the step is listed as it was then.
    Set<String> open =
        all.stream().map(seen -> Objects.requireNonNull(seen.job).id).collect(Collectors.toSet());
    scheduler.jobs.index.outcomes().stream()
        .map(Seen::new)
        .filter(seen -> !open.contains(seen.id()))
        .forEach(all::add);
    return all;
  }

  /** Those whose delay or backoff has not ended. */
  public boolean isDelayed(Seen seen) {
    return seen.job != null && seen.state == TaskStatus.State.QUEUED && seen.job.readyAt > now();
  }

  public boolean runNow(Seen seen) {
    Job job = seen.job;
    return job != null && scheduler.step(() -> scheduler.jobs.runNow(job, scheduler.now()));
  }

  public List<Standing> describe(List<Seen> page) {
    page.forEach(Seen::id);
    return scheduler.step(
        () -> {
          Map<String, Job> holders = new HashMap<>();
          if (page.stream()
              .anyMatch(seen -> seen.job != null && seen.job.state == Job.State.BLOCKED)) {
            Stream.concat(runningJobs(), scheduler.queue.allJobs().stream())
                .filter(job -> job.spec.key() != null && job.state != Job.State.BLOCKED)
                .forEach(job -> holders.put(job.spec.key(), job));
          }
          return page.stream()
              .map(
                  seen ->
                      seen.job == null
                          ? new Standing(seen.ended().status(), null, 0, null)
                          : standing(seen.job, holders))
              .toList();
        });
  }

  private Standing standing(Job job, Map<String, Job> holders) {
    TaskDetails.Cause cause =
        switch (job.state) {
          case BLOCKED -> TaskDetails.Cause.KEY;
          case DELAYED -> job.waited < 0 ? TaskDetails.Cause.DELAY : TaskDetails.Cause.BACKOFF;
          case READY ->
              scheduler.workers.paused || job.spec.lane().paused
                  ? TaskDetails.Cause.PAUSED
                  : TaskDetails.Cause.LIMIT;
          default -> null;
        };
    Job holder = cause == TaskDetails.Cause.KEY ? holders.get(job.spec.key()) : null;
    long now = scheduler.now();
    return new Standing(
        job.status(now),
        cause,
        NANOSECONDS.toMillis(job.readyAt - now),
        holder == null ? null : new Seen(holder, TaskStatus.State.RUNNING));
  }

  private Stream<Job> runningJobs() {
    return scheduler.workers.busyWorkers().stream()
        .map(worker -> Objects.requireNonNull(worker.job));
  }
}
