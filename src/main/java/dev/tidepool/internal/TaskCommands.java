package dev.tidepool.internal;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskAction;
import dev.tidepool.api.TaskFilter;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.internal.Check;
import io.vertx.core.Future;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.json.DecodeException;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Base64;
import java.util.Comparator;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The actions of {@code pool.control} on tasks. It asks the store and every node's memory, and
 * joins their answers. Bad requests throw.
 */
final class TaskCommands {
  static final List<String> ACTIONS =
      List.of("show", "list", "count", "errors", "retry", "runNow", "cancel", "discard");

  private static final String STORE = "the store";
  private static final int PAGE = 50;
  private static final int LONGEST_PAGE = 500;

  private final PoolService pool;
  private final MemoryTasks memory;
  private final BiFunction<String, JsonObject, Future<Optional<JsonObject>>> askNode;

  /** {@code askNode} gives nothing for a node that does not run this pool. */
  TaskCommands(
      PoolService pool, BiFunction<String, JsonObject, Future<Optional<JsonObject>>> askNode) {
    this.pool = pool;
    this.askNode = askNode;
    memory = new MemoryTasks(pool);
  }

  Future<JsonObject> run(JsonObject body) {
    String action = body.getString("action");
    Check.onlyKeys(
        body,
        switch (action) {
          case "show" -> List.of("action", "id");
          case "list" -> List.of("action", "filter", "page", "limit");
          case "count", "errors" -> List.of("action", "filter");
          default -> List.of("action", "id", "filter", "confirm");
        });
    TaskFilter filter = new TaskFilter(Check.object("filter", body.getValue("filter")));
    return switch (action) {
      case "show" -> show(Check.text("id", body.getValue("id")));
      case "list" ->
          list(
              filter,
              decode("page", body.getValue("page")),
              Check.count(
                  "limit",
                  Objects.requireNonNullElse(body.getValue("limit"), PAGE),
                  1,
                  LONGEST_PAGE));
      case "count" -> count(filter);
      case "errors" ->
          pool.store()
              .map(store -> store.errors(filter.toJson()))
              .orElse(Future.succeededFuture(new JsonArray()))
              .map(groups -> JsonObject.of("groups", groups));
      default -> act(Check.constant("action", action, TaskAction.values()), body, filter);
    };
  }

  private Future<JsonObject> show(String id) {
    Map<String, Future<JsonObject>> answers =
        askAll(place -> TaskQuery.of(TaskQuery.Kind.SHOW, new TaskFilter().setId(id)));
    return joined(answers)
        .transform(
            all -> {
              Optional<JsonObject> found =
                  answered(answers)
                      .flatMap(answer -> TaskJson.objects(answer, "tasks"))
                      .findFirst();
              found.ifPresent(task -> task.remove("position"));
              return found
                  .map(Future::succeededFuture)
                  .orElseGet(
                      () ->
                          Future.failedFuture(
                              all.failed()
                                  ? all.cause()
                                  : unknown("no task with id " + Check.show(id) + " is known")));
            });
  }

  private Future<JsonObject> list(TaskFilter filter, JsonObject positions, int limit) {
    // One more than fits tells whether there is another page.
    Map<String, Future<JsonObject>> answers =
        askAll(
            place ->
                TaskQuery.of(TaskQuery.Kind.LIST, filter)
                    .from(Check.object("page", positions.getValue(place)), limit + 1));
    return joined(answers)
        .transform(
            all -> {
              Map<String, Deque<JsonObject>> left = new LinkedHashMap<>();
              answers.forEach(
                  (place, answer) ->
                      left.put(
                          place,
                          new ArrayDeque<>(
                              answer.failed()
                                  ? List.of()
                                  : TaskJson.objects(answer.result(), "tasks").toList())));
              JsonArray tasks = new JsonArray();
              while (tasks.size() < limit && newest(left).isPresent()) {
                Map.Entry<String, Deque<JsonObject>> from = newest(left).orElseThrow();
                JsonObject task = from.getValue().remove();
                positions.put(from.getKey(), task.remove("position"));
                tasks.add(task);
              }
              return Future.succeededFuture(
                  JsonObject.of(
                      "tasks",
                      tasks,
                      "next",
                      newest(left).isPresent() ? encode(positions) : null,
                      "problems",
                      problems(answers)));
            });
  }

  private static Optional<Map.Entry<String, Deque<JsonObject>>> newest(
      Map<String, Deque<JsonObject>> left) {
    return left.entrySet().stream()
        .filter(place -> !place.getValue().isEmpty())
        .max(Comparator.comparingLong(place -> place.getValue().element().getLong("createdAt")));
  }

  private Future<JsonObject> count(TaskFilter filter) {
    Map<String, Future<JsonObject>> answers =
        askAll(place -> TaskQuery.of(TaskQuery.Kind.COUNT, filter));
    return joined(answers)
        .transform(
            all -> {
              JsonObject counts = new JsonObject();
              Arrays.stream(TaskStatus.State.values())
                  .map(Check::label)
                  .forEach(state -> counts.put(state, sum(answers, state)));
              return Future.succeededFuture(
                  JsonObject.of("counts", counts, "problems", problems(answers)));
            });
  }

  private Future<JsonObject> act(TaskAction action, JsonObject body, TaskFilter filter) {
    if (Stream.of("id", "filter", "confirm").filter(key -> body.getValue(key) != null).count()
        != 1) {
      throw new IllegalArgumentException(
          Check.label(action) + " needs one of id, filter and confirm");
    } else if ((action == TaskAction.RETRY || action == TaskAction.DISCARD)
        && pool.store().isEmpty()) {
      throw new IllegalArgumentException("this pool has no store");
    } else if (body.getValue("id") != null) {
      return actOnOne(action, Check.text("id", body.getValue("id")));
    } else if (body.getValue("confirm") != null) {
      return confirm(action, decode("confirm", body.getValue("confirm")));
    }
    Map<String, Future<JsonObject>> answers =
        askAll(place -> TaskQuery.of(TaskQuery.Kind.PREPARE, filter).doing(action));
    return joined(answers)
        .map(
            all ->
                JsonObject.of(
                    "count", sum(answers, "count"), "confirm", plan(action, filter, answers)));
  }

  private Future<JsonObject> actOnOne(TaskAction action, String id) {
    Map<String, Future<JsonObject>> answers =
        askAll(
            place -> TaskQuery.of(TaskQuery.Kind.APPLY, new TaskFilter().setId(id)).doing(action));
    String wanted =
        switch (action) {
          case RETRY, DISCARD -> "dead";
          case RUN_NOW -> "delayed";
          case CANCEL -> "waiting or running";
        };
    boolean ends = action == TaskAction.CANCEL || action == TaskAction.DISCARD;
    return joined(answers)
        .transform(
            all ->
                sum(answers, "changed") > 0
                    ? Future.succeededFuture(
                        JsonObject.of("id", id, "state", ends ? "cancelled" : "queued"))
                    : Future.failedFuture(
                        all.failed()
                            ? all.cause()
                            : unknown("no " + wanted + " task has the id " + Check.show(id))));
  }

  private Future<JsonObject> confirm(TaskAction action, JsonObject plan) {
    if (!action.name().equals(plan.getValue("action"))) {
      throw new IllegalArgumentException(
          "confirm must be what " + Check.label(action) + " last answered with");
    }
    TaskFilter filter = new TaskFilter(Check.object("confirm", plan.getValue("filter")));
    JsonObject positions = Check.object("confirm", plan.getValue("positions"));
    Map<String, Future<JsonObject>> answers =
        askAll(
            place ->
                !positions.containsKey(place)
                    ? null
                    : TaskQuery.of(TaskQuery.Kind.APPLY, filter)
                        .doing(action)
                        .from(Check.object("confirm", positions.getValue(place)), 1));
    return joined(answers)
        .map(
            all -> {
              boolean more =
                  answered(answers).anyMatch(answer -> answer.getValue("position") != null);
              return JsonObject.of(
                  "changed",
                  sum(answers, "changed"),
                  "confirm",
                  more ? plan(action, filter, answers) : null);
            });
  }

  private static String plan(
      TaskAction action, TaskFilter filter, Map<String, Future<JsonObject>> answers) {
    JsonObject positions = new JsonObject();
    answers.forEach((place, answer) -> positions.put(place, answer.result().getValue("position")));
    positions.getMap().values().removeIf(Objects::isNull);
    return encode(
        JsonObject.of("action", action.name(), "filter", filter.toJson(), "positions", positions));
  }

  /** By place. One is left out if it has no question, or the question's filter excludes it. */
  private Map<String, Future<JsonObject>> askAll(Function<String, @Nullable TaskQuery> questions) {
    Map<String, Function<TaskQuery, Future<JsonObject>>> places = new LinkedHashMap<>();
    places.put("node " + pool.node, query -> Future.succeededFuture(memory.answer(query)));
    pool.store().ifPresent(store -> places.put(STORE, store::answer));
    pool.otherNodes()
        .forEach(
            node ->
                places.put(
                    "node " + node,
                    query ->
                        askNode
                            .apply(node, query.toJson())
                            .map(answer -> answer.orElseGet(JsonObject::new))));
    Map<String, Future<JsonObject>> answers = new LinkedHashMap<>();
    places.forEach(
        (place, ask) -> {
          TaskQuery query = questions.apply(place);
          if (query != null
              && !Objects.equals(query.filter().getBoolean("durable"), !place.equals(STORE))) {
            answers.put(place, ask.apply(query));
          }
        });
    return answers;
  }

  private static Future<?> joined(Map<String, Future<JsonObject>> answers) {
    return Future.join(List.copyOf(answers.values()));
  }

  private static Stream<JsonObject> answered(Map<String, Future<JsonObject>> answers) {
    return answers.values().stream().filter(Future::succeeded).map(Future::result);
  }

  private static long sum(Map<String, Future<JsonObject>> answers, String key) {
    return answered(answers).mapToLong(answer -> answer.getLong(key, 0L)).sum();
  }

  private static JsonArray problems(Map<String, Future<JsonObject>> answers) {
    return new JsonArray(
        answers.entrySet().stream()
            .filter(answer -> answer.getValue().failed())
            .map(
                answer ->
                    "the tasks of "
                        + answer.getKey()
                        + " are missing: "
                        + answer.getValue().cause().getMessage())
            .toList());
  }

  private static PoolException unknown(String message) {
    return new PoolException(PoolException.Reason.UNKNOWN_ID, message);
  }

  private static String encode(JsonObject token) {
    return Base64.getUrlEncoder().withoutPadding().encodeToString(token.toBuffer().getBytes());
  }

  private static JsonObject decode(String field, @Nullable Object token) {
    try {
      return token == null
          ? new JsonObject()
          : new JsonObject(Buffer.buffer(Base64.getUrlDecoder().decode(token.toString())));
    } catch (IllegalArgumentException | DecodeException madeUp) {
      throw Check.invalid(field, "what an earlier answer gave", token);
    }
  }
}
