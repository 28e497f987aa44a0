package dev.tidepool.internal;

import dev.tidepool.api.TaskAction;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.internal.Check;
import dev.tidepool.api.internal.Failures;
import dev.tidepool.api.internal.Weight;
import dev.tidepool.core.Inspector;
import dev.tidepool.core.Inspector.Seen;
import io.vertx.core.json.Json;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Answers questions about the tasks in this node's memory. Safe on any thread. */
final class MemoryTasks {
  private static final int BATCH = 1_000;
  private static final Comparator<Seen> OLDEST_FIRST =
      Comparator.comparingLong(seen -> seen.acceptedAt);

  private final PoolService pool;
  private final Inspector inspector;

  MemoryTasks(PoolService pool) {
    this.pool = pool;
    inspector = new Inspector(pool.scheduler);
  }

  JsonObject answer(TaskQuery query) {
    long now = inspector.now();
    long origin = System.currentTimeMillis() - now / 1_000_000;
    Stream<Seen> matching = inspector.all().stream().filter(matcher(query.filter(), origin));
    return switch (query.kind()) {
      case LIST, SHOW -> JsonObject.of("tasks", list(query, matching, origin));
      case COUNT ->
          new JsonObject(
              new HashMap<>(
                  matching.collect(
                      Collectors.groupingBy(
                          seen -> Check.label(seen.state), Collectors.counting()))));
      case PREPARE -> {
        long count = matching.filter(seen -> allows(query.action(), seen)).count();
        yield JsonObject.of(
            "count", count, "position", JsonObject.of("upTo", inspector.now(), "left", count));
      }
      case APPLY -> apply(query, matching);
    };
  }

  private static Predicate<Seen> matcher(JsonObject filter, long origin) {
    String id = filter.getString("id");
    String type = filter.getString("type");
    String key = filter.getString("key");
    String error = filter.getString("error");
    TaskStatus.State state =
        filter.containsKey("state")
            ? Check.constant("state", filter.getString("state"), TaskStatus.State.values())
            : null;
    long since = filter.getLong("since", 0L);
    long until = filter.getLong("until", Long.MAX_VALUE);
    return seen ->
        (id == null || seen.hasId(id))
            && (state == null || seen.state == state)
            && (type == null || type.equals(seen.type()))
            && (key == null || key.equals(seen.spec.key()))
            && origin + seen.acceptedAt / 1_000_000 >= since
            && origin + seen.acceptedAt / 1_000_000 < until
            && (error == null || contains(seen.error(), error));
  }

  /** A {@code *} in the pattern stands for any text. */
  private static boolean contains(@Nullable String error, String pattern) {
    String text = error == null ? "" : Failures.shorten(error, 4_000).toLowerCase(Locale.ROOT);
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

  private JsonArray list(TaskQuery query, Stream<Seen> matching, long origin) {
    long before = query.number("at", Long.MAX_VALUE);
    String beforeId = String.valueOf(query.position().getValue("id"));
    List<Seen> page =
        matching
            .filter(
                seen ->
                    seen.acceptedAt < before
                        || (seen.acceptedAt == before && seen.id().compareTo(beforeId) < 0))
            .sorted(OLDEST_FIRST.thenComparing(Seen::id).reversed())
            .limit(query.limit())
            .toList();
    List<Inspector.Standing> standings = inspector.describe(page);
    JsonArray tasks = new JsonArray();
    for (int i = 0; i < page.size(); i++) {
      JsonObject task = summary(page.get(i), standings.get(i), origin);
      tasks.add(
          query.kind() == TaskQuery.Kind.SHOW
              ? addDetails(task, page.get(i), standings.get(i).status())
              : task);
    }
    return tasks;
  }

  private JsonObject summary(Seen seen, Inspector.Standing standing, long origin) {
    Long endedAt = seen.endedAt();
    JsonObject task =
        TaskJson.summary(
            standing.status(),
            false,
            seen.spec.key(),
            pool.node,
            origin + seen.acceptedAt / 1_000_000,
            endedAt == null ? null : origin + endedAt / 1_000_000,
            seen.error());
    if (standing.cause() != null) {
      String holder = standing.holder() == null ? null : standing.holder().id();
      task.put(
          "waiting",
          TaskJson.waiting(
              pool,
              seen.type(),
              standing.cause(),
              System.currentTimeMillis() + standing.dueInMs(),
              holder));
    }
    return task.put("position", JsonObject.of("at", seen.acceptedAt, "id", seen.id()));
  }

  private JsonObject addDetails(JsonObject task, Seen seen, TaskStatus status) {
    JsonArray errors = new JsonArray();
    seen.earlierErrors().forEach(error -> errors.add(error.copy().put("node", pool.node)));
    if (status.state() == TaskStatus.State.FAILED && status.failure() != null) {
      long time = Objects.requireNonNullElse(task.getLong("endedAt"), System.currentTimeMillis());
      errors.add(
          Failures.toJson(status.failure(), status.reason())
              .put("attempt", status.attempts())
              .put("time", time)
              .put("node", pool.node));
    }
    return task.put("payload", showable(seen.payload()))
        .put("options", seen.spec.toJson())
        .put("result", showable(status.result()))
        .put("errors", errors);
  }

  /** A copy, since a handler may be changing its payload, and a result may be any object. */
  private static @Nullable Object showable(@Nullable Object value) {
    try {
      long size = Weight.of(value, 32L * TaskJson.LONGEST_SHOWN).characters();
      String json = size > TaskJson.LONGEST_SHOWN ? "" : Json.encode(value);
      size = Math.max(size, json.length());
      return size > TaskJson.LONGEST_SHOWN ? TaskJson.tooLarge(size) : Json.decodeValue(json);
    } catch (RuntimeException | StackOverflowError notJson) {
      return "(not JSON: a " + Objects.requireNonNull(value).getClass().getName() + ")";
    }
  }

  /**
   * A task in memory has one outcome, so one that has failed can be neither retried nor discarded.
   */
  private boolean allows(TaskAction action, Seen seen) {
    return action == TaskAction.RUN_NOW
        ? inspector.isDelayed(seen)
        : action == TaskAction.CANCEL && seen.endedAt() == null;
  }

  private JsonObject apply(TaskQuery query, Stream<Seen> matching) {
    long upTo = query.number("upTo", Long.MAX_VALUE);
    long left = Math.max(0, query.number("left", 1));
    // Running tasks last, or cancelling them would let waiting ones start.
    List<Seen> batch =
        matching
            .filter(seen -> seen.acceptedAt <= upTo && allows(query.action(), seen))
            .sorted(
                Comparator.comparing((Seen seen) -> seen.state)
                    .thenComparing(
                        query.action() == TaskAction.CANCEL
                            ? OLDEST_FIRST.reversed()
                            : OLDEST_FIRST))
            .limit(Math.min(left, BATCH))
            .toList();
    // A task may have started since it was seen.
    boolean evenIfRunning = !"queued".equalsIgnoreCase(query.filter().getString("state"));
    long changed = 0;
    for (Seen seen : batch) {
      changed +=
          (query.action() == TaskAction.CANCEL
                  ? seen.cancel(evenIfRunning)
                  : inspector.runNow(seen))
              ? 1
              : 0;
    }
    boolean more = batch.size() == BATCH && left > BATCH;
    return JsonObject.of(
        "changed",
        changed,
        "position",
        more ? JsonObject.of("upTo", upTo, "left", left - BATCH) : null);
  }
}
