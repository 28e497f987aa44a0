package dev.tidepool.core;

import static java.util.Objects.requireNonNull;

import dev.tidepool.api.TaskAction;
import dev.tidepool.api.TaskDetails;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.json.ExactJson;
import dev.tidepool.json.Weight;
import dev.tidepool.util.Failures;
import io.vertx.core.json.Json;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Answers an operator's questions about the jobs in memory, and the outcomes that are remembered.
 * Safe on any thread: it holds the lock only to copy references, and for one job at a time.
 */
public final class Inspector {
  private static final Comparator<Job> NEWEST_FIRST = Comparator.comparingLong(job -> -job.number);

  private static final Pattern BLANKS = Pattern.compile(Query.BLANKS);

  private record Standing(
      TaskStatus status, TaskDetails.@Nullable Wait waiting, boolean onWorker, boolean stuck) {}

  private final Scheduler scheduler;
  private final Plans plans = new Plans();

  public Inspector(Scheduler scheduler) {
    this.scheduler = scheduler;
  }

  public Query.Answer answer(Query query) {
    String error = query.filter().errorPattern();
    List<Job> matching =
        scheduler.step(() -> candidates(query.filter().id())).stream()
            .filter(job -> matches(job, query, error))
            .toList();
    return switch (query.kind()) {
      case LIST, SHOW ->
          Query.Answer.listed(
              matching.stream()
                  .sorted(NEWEST_FIRST)
                  .limit(query.most())
                  .map(
                      job ->
                          new Query.Numbered(
                              job.number, describe(job, query.kind() == Query.Kind.SHOW)))
                  .toList());
      case COUNT -> count(query, matching);
      case GROUP -> Query.Answer.NOTHING;
      case APPLY -> apply(query, matching);
    };
  }

  private List<Job> candidates(@Nullable String id) {
    if (id != null) {
      return Stream.ofNullable(scheduler.jobs.index.find(id)).toList();
    }
    List<Job> all = scheduler.queue.allJobs();
    scheduler.workers.busyJobs().filter(job -> !job.isSettled()).forEach(all::add);
    scheduler.jobs.index.copyOutcomesTo(all);
    return all;
  }

  /** Stored jobs are left to their store. */
  private boolean matches(Job job, Query query, @Nullable String error) {
    Query.Filter filter = query.filter();
    long acceptedAt = scheduler.toInstant(job.acceptedAt).toEpochMilli();
    return !job.spec.isStored()
        && job.number <= query.upTo()
        && (query.action() == null || allows(query.action(), job))
        && (filter.state() == null || filter.state() == job.shownState())
        && (filter.type() == null || filter.type().equals(job.type()))
        && (filter.key() == null || filter.key().equals(job.key))
        && (filter.since() == null || acceptedAt >= filter.since())
        && (filter.until() == null || acceptedAt < filter.until())
        && (error == null || contains(lastError(job), error));
  }

  /** A job in memory has one outcome, so one that has failed is neither retried nor discarded. */
  private boolean allows(TaskAction action, Job job) {
    return !job.isSettled()
        && (action == TaskAction.CANCEL
            || (action == TaskAction.RUN_NOW && job.readyAt > scheduler.clock.getAsLong()));
  }

  /** A {@code *} in the pattern stands for any text. */
  private static boolean contains(@Nullable String error, String pattern) {
    String text = error == null ? "" : Failures.shorten(error, 4_000).toLowerCase(Locale.ROOT);
    text = BLANKS.matcher(text).replaceAll(" ");
    int from = 0;
    for (String part : pattern.toLowerCase(Locale.ROOT).split("\\*", -1)) {
      int found = text.indexOf(part, from);
      if (found < 0) {
        return false;
      }
      from = found + part.length();
    }
    return error != null;
  }

  private static @Nullable String lastError(Job job) {
    if (job instanceof OutcomeCache.Remembered ended) {
      TaskStatus status = ended.status(0);
      return status.failure() == null ? null : Outcomes.error(status);
    }
    List<JsonObject> errors = job.earlierErrors();
    return errors.isEmpty() ? null : errors.get(errors.size() - 1).getString("error");
  }

  private Query.Answer count(Query query, List<Job> matching) {
    Stream<Job> inOrder =
        query.plan() == null ? matching.stream() : matching.stream().sorted(orderOf(query));
    List<Plans.Counted> counted =
        inOrder
            .map(job -> new Plans.Counted(job.number, job.shownState()))
            // One may have ended since it matched.
            .filter(
                job ->
                    query.action() == null
                        || job.state() == TaskStatus.State.QUEUED
                        || job.state() == TaskStatus.State.RUNNING)
            .filter(job -> query.filter().state() == null || query.filter().state() == job.state())
            .toList();
    if (query.plan() != null) {
      plans.put(query.plan(), counted);
    }
    return Query.Answer.counted(
        counted.stream()
            .collect(Collectors.groupingBy(Plans.Counted::state, Collectors.counting())));
  }

  /**
   * Jobs start from the oldest on, so cancelling from the newest on lets none of the rest start.
   */
  private static Comparator<Job> orderOf(Query query) {
    return query.action() == TaskAction.CANCEL ? NEWEST_FIRST : NEWEST_FIRST.reversed();
  }

  private Query.Answer apply(Query query, List<Job> matching) {
    String plan = query.plan();
    if (plan == null) {
      return Query.Answer.applied(
          matching.stream()
              .filter(job -> query.filter().id() != null && change(query, job, null))
              .count());
    }
    Map<Long, Job> byNumber =
        matching.stream()
            .collect(Collectors.toMap(job -> job.number, job -> job, (one, same) -> one));
    long changed = 0;
    // The running ones last, since each frees a worker for a waiting one.
    for (TaskStatus.State state : List.of(TaskStatus.State.QUEUED, TaskStatus.State.RUNNING)) {
      for (Plans.Counted counted : plans.part(plan, query.after())) {
        Job job = byNumber.get(counted.number());
        changed += job != null && counted.state() == state && change(query, job, state) ? 1 : 0;
      }
    }
    return Query.Answer.applied(changed);
  }

  /** Only if it is in that state, unless that is null. */
  private boolean change(Query query, Job job, TaskStatus.@Nullable State state) {
    return scheduler.step(
        () ->
            (state == null || state == job.shownState())
                && (query.action() == TaskAction.CANCEL
                    ? scheduler.jobs.cancel(job, true, scheduler.now)
                    : scheduler.jobs.runNow(job, scheduler.now)));
  }

  private TaskDetails describe(Job job, boolean whole) {
    // It gets its id now, if nobody has asked for one yet.
    job.id();
    Standing standing =
        scheduler.step(
            () ->
                new Standing(
                    job.status(scheduler.now),
                    waiting(job),
                    job.worker != null,
                    job.worker != null && job.worker.stuck));
    TaskStatus status = standing.status;
    long endedAt =
        job instanceof OutcomeCache.Remembered ended ? ended.endedAt : scheduler.clock.getAsLong();
    Description task =
        new Description(
            status,
            false,
            job.key,
            scheduler.node,
            0,
            scheduler.toInstant(job.acceptedAt),
            scheduler.toInstant(endedAt),
            standing.onWorker,
            standing.stuck,
            lastError(job),
            standing.waiting);
    if (!whole) {
      return task.forList();
    }
    List<JsonObject> errors = new ArrayList<>(job.earlierErrors());
    if (status.state() == TaskStatus.State.FAILED && status.failure() != null) {
      errors.add(
          Failures.ofAttempt(status.attempts(), status.failure(), status.reason() != null)
              .put("time", task.changedAt().toEpochMilli()));
    }
    return task.whole(
        showable(job.keptPayload(), Query.LONGEST_SHOWN),
        optionsOf(job),
        showable(status.result(), scheduler.options.getQueueBytes()),
        errors.stream().map(each -> each.copy().put("node", scheduler.node)).toList());
  }

  private static JsonObject optionsOf(Job job) {
    return job.tenant == null ? job.spec.toJson() : job.spec.toJson().put("tenant", job.tenant);
  }

  /** Null unless it waits. */
  public TaskDetails.@Nullable Wait explain(Job job) {
    return scheduler.step(() -> Optional.ofNullable(waiting(job))).orElse(null);
  }

  private TaskDetails.@Nullable Wait waiting(Job job) {
    Instant dueAt = scheduler.toInstant(job.readyAt);
    return switch (job.state) {
      case BLOCKED ->
          explain(
              TaskDetails.Cause.KEY,
              dueAt,
              scheduler.jobs.index.name(scheduler.queue.holderOf(job), scheduler.now));
      case DELAYED ->
          job.extras().waitsForDownstream && job.spec.lane().isInOutage(scheduler.now)
              ? new TaskDetails.Wait(
                  TaskDetails.Cause.BACKOFF,
                  "nearly every call of its type fails, so its retry is put off",
                  dueAt,
                  null)
              : explain(
                  job.waited < 0 ? TaskDetails.Cause.DELAY : TaskDetails.Cause.BACKOFF,
                  dueAt,
                  null);
      case READY -> explainTurn(job.type());
      default -> null;
    };
  }

  /** Why a stored task waits, given what its row tells. */
  public TaskDetails.Wait explainStored(
      String type, TaskDetails.Cause cause, Instant dueAt, @Nullable String holder) {
    return cause == TaskDetails.Cause.LIMIT
        ? scheduler.step(() -> explainTurn(type))
        : explain(cause, dueAt, holder);
  }

  private static TaskDetails.Wait explain(
      TaskDetails.Cause cause, Instant dueAt, @Nullable String holder) {
    return switch (cause) {
      case DELAY -> new TaskDetails.Wait(cause, "it is not due yet", dueAt, null);
      case BACKOFF ->
          new TaskDetails.Wait(cause, "it backs off after a failed attempt", dueAt, null);
      case KEY -> new TaskDetails.Wait(cause, "its key is held by an earlier task", null, holder);
      default -> new TaskDetails.Wait(cause, "no running node has registered its type", null, null);
    };
  }

  private TaskDetails.Wait explainTurn(String type) {
    Lane lane = scheduler.lanes.get(type);
    boolean typeIsPaused = scheduler.lanes.overridesOf(type).paused();
    if (typeIsPaused || (lane != null && scheduler.workers.paused)) {
      String text =
          typeIsPaused ? "its type is paused" : "the pool is paused on node " + scheduler.node;
      return new TaskDetails.Wait(TaskDetails.Cause.PAUSED, text, null, null);
    }
    String text = "it waits for its turn";
    String holdup = lane == null ? null : Holdup.ofReadyJobs(lane, scheduler.now);
    if (lane == null) {
      text += " on a node that has its type";
    } else if (holdup != null) {
      long until = lane.throttledUntil();
      text += ": " + type + " " + holdup;
      text += until > scheduler.now ? " until " + scheduler.toInstant(until) : "";
    }
    return new TaskDetails.Wait(TaskDetails.Cause.LIMIT, text, null, null);
  }

  /** A copy, since a handler may be changing its payload, and a result may be any object. */
  private static @Nullable Object showable(@Nullable Object value, long longest) {
    try {
      long size = Weight.of(value, 32 * Math.min(longest, Integer.MAX_VALUE)).characters();
      String json = size > longest ? "" : Json.encode(value);
      size = Math.max(size, json.length());
      return size > longest ? Query.tooLarge(size) : ExactJson.value(json);
    } catch (RuntimeException | StackOverflowError notJson) {
      return "(not JSON: a " + requireNonNull(value).getClass().getName() + ")";
    }
  }
}
