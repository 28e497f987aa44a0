package dev.tidepool.catalog;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.core.Query;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** What the places answered to one question, and why any did not. */
final class Answers {
  final Map<String, Query.Answer> byPlace = new LinkedHashMap<>();
  final List<String> problems = new ArrayList<>();

  Answers(Map<String, Future<Query.Answer>> asked) {
    asked.forEach(
        (place, answer) -> {
          if (answer.succeeded()) {
            byPlace.put(place, answer.result());
          } else {
            problems.add("the tasks of " + place + " are missing: " + answer.cause().getMessage());
          }
        });
  }

  /** Whether some place has found or changed a task. */
  boolean haveTask() {
    return given().anyMatch(answer -> answer.changed() > 0 || !answer.tasks().isEmpty());
  }

  /** Takes over the problems of those that were asked first. */
  Answers after(Answers earlier) {
    problems.addAll(0, earlier.problems);
    return this;
  }

  Stream<Query.Answer> given() {
    return byPlace.values().stream();
  }

  /** Throws if a place is missing, since the result could then be wrong. */
  <T> T ifAllAnswered(T result) {
    if (!problems.isEmpty()) {
      throw new PoolException(PoolException.Reason.STORE_UNAVAILABLE, String.join("; ", problems));
    }
    return result;
  }

  Map<TaskStatus.State, Long> counts() {
    Map<TaskStatus.State, Long> counts = new EnumMap<>(TaskStatus.State.class);
    for (TaskStatus.State state : TaskStatus.State.values()) {
      counts.put(state, given().mapToLong(answer -> answer.counts().getOrDefault(state, 0L)).sum());
    }
    return counts;
  }

  long changed() {
    return given().mapToLong(Query.Answer::changed).sum();
  }
}
