package dev.tidepool.catalog;

import dev.tidepool.api.TaskAction;
import dev.tidepool.api.TaskDetails;
import dev.tidepool.api.TaskFilter;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.Tasks;
import dev.tidepool.core.Inspector;
import dev.tidepool.core.Query;
import dev.tidepool.core.Query.Answer;
import dev.tidepool.core.Query.Numbered;
import dev.tidepool.json.RecordJson;
import dev.tidepool.util.Check;
import dev.tidepool.verticle.Peers;
import io.vertx.core.Future;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.json.JsonObject;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * All tasks of a pool. It puts a {@link Query} to each place that has some, which are the store and
 * the memory of every node, and joins their answers. Safe on any thread.
 */
public final class Catalog implements Tasks {
  public static final int PAGE = 50;
  public static final int GROUPS = 100;

  private static final String STORE = "the store";

  /** For each state, and why places that did not answer are missing. */
  public record Counts(Map<TaskStatus.State, Long> counts, List<String> problems) {}

  /**
   * The tasks that one step of a bulk action counted or changed, and the token of the next step.
   */
  public record Step(long tasks, @Nullable String confirm) {}

  /**
   * A token of a bulk action: the plan's name, its next part, and how many parts each place has.
   */
  public record Plan(TaskAction action, String name, long part, Map<String, Long> parts) {}

  /** A token of a page: for each place, the number of the last task that was listed. */
  public record Cursor(Map<String, Long> places) {}

  private final Inspector memory;
  private final Peers peers;
  private final Supplier<Optional<Function<Query, Future<Answer>>>> store;

  public Catalog(
      Inspector memory, Peers peers, Supplier<Optional<Function<Query, Future<Answer>>>> store) {
    this.memory = memory;
    this.peers = peers;
    this.store = store;
  }

  @Override
  public Future<Optional<TaskDetails>> find(String id) {
    return askAbout(id, Query.Kind.SHOW, null)
        .map(
            answers -> {
              Optional<TaskDetails> found =
                  answers
                      .given()
                      .flatMap(answer -> answer.tasks().stream())
                      .map(Numbered::task)
                      .findFirst();
              return found.isPresent() ? found : answers.ifAllAnswered(found);
            });
  }

  @Override
  public Future<Page> list(TaskFilter filter, @Nullable String page) {
    return list(filter, page, PAGE);
  }

  public Future<Page> list(TaskFilter filter, @Nullable String page, int limit) {
    return Future.succeededFuture()
        .compose(
            begin -> {
              Map<String, Long> listed =
                  new HashMap<>(
                      page == null ? Map.of() : decode("page", page, Cursor.class).places);
              // One more than fits tells whether there is another page.
              return ask(place ->
                      new Query(
                          Query.Kind.LIST,
                          Query.Filter.of(filter),
                          null,
                          null,
                          0,
                          listed.getOrDefault(place, Long.MAX_VALUE) - 1,
                          limit + 1))
                  .map(answers -> merge(answers, listed, limit));
            });
  }

  private static Page merge(Answers answers, Map<String, Long> listed, int limit) {
    Map<String, Deque<Numbered>> left = new LinkedHashMap<>();
    answers.byPlace.forEach((place, answer) -> left.put(place, new ArrayDeque<>(answer.tasks())));
    left.values().removeIf(Deque::isEmpty);
    List<TaskDetails> tasks = new ArrayList<>();
    while (tasks.size() < limit && !left.isEmpty()) {
      var newest =
          Collections.max(
              left.entrySet(),
              Comparator.comparing(place -> place.getValue().element().task().createdAt()));
      Numbered next = newest.getValue().remove();
      listed.put(newest.getKey(), next.number());
      tasks.add(next.task());
      left.values().removeIf(Deque::isEmpty);
    }
    return new Page(tasks, left.isEmpty() ? null : encode(new Cursor(listed)), answers.problems);
  }

  @Override
  public Future<Map<TaskStatus.State, Long>> count(TaskFilter filter) {
    return count(filter, null, null).map(answers -> answers.ifAllAnswered(answers.counts()));
  }

  /** Leaves out the places that do not answer. */
  public Future<Counts> countAvailable(TaskFilter filter) {
    return count(filter, null, null).map(answers -> new Counts(answers.counts(), answers.problems));
  }

  private Future<Answers> count(
      TaskFilter filter, @Nullable TaskAction action, @Nullable String plan) {
    return ask(
        place ->
            new Query(
                Query.Kind.COUNT, Query.Filter.of(filter), action, plan, 0, Long.MAX_VALUE, 0));
  }

  @Override
  public Future<List<ErrorGroup>> errors(TaskFilter filter, int skipped) {
    return ask(place ->
            place.equals(STORE)
                ? new Query(
                    Query.Kind.GROUP,
                    Query.Filter.of(filter),
                    null,
                    null,
                    skipped,
                    Long.MAX_VALUE,
                    GROUPS)
                : null)
        .map(
            answers ->
                answers.ifAllAnswered(
                    answers.given().flatMap(answer -> answer.groups().stream()).toList()));
  }

  @Override
  public Future<Boolean> apply(TaskAction action, String id) {
    return askAbout(id, Query.Kind.APPLY, action)
        .map(answers -> answers.changed() > 0 || answers.ifAllAnswered(false));
  }

  @Override
  public Future<BulkAction> prepare(TaskAction action, TaskFilter filter) {
    return plan(action, filter)
        .map(
            first -> new BulkAction(first.tasks, () -> finish(action, new Step(0, first.confirm))));
  }

  private Future<Long> finish(TaskAction action, Step done) {
    return done.confirm == null
        ? Future.succeededFuture(done.tasks)
        : confirm(action, done.confirm)
            .compose(next -> finish(action, new Step(done.tasks + next.tasks, next.confirm)));
  }

  /** The first step of a bulk action, which only counts. */
  public Future<Step> plan(TaskAction action, TaskFilter filter) {
    String name = UUID.randomUUID().toString();
    return count(filter, action, name)
        .map(
            answers -> {
              Map<String, Long> parts = new HashMap<>();
              long all = 0;
              for (Map.Entry<String, Answer> place : answers.byPlace.entrySet()) {
                long tasks = place.getValue().counts().values().stream().reduce(0L, Long::sum);
                parts.put(place.getKey(), (tasks + Query.PART - 1) / Query.PART);
                all += tasks;
              }
              return answers.ifAllAnswered(new Step(all, encode(new Plan(action, name, 0, parts))));
            });
  }

  /** Changes one part in each place. Throws for a token that is not of this action. */
  public Future<Step> confirm(TaskAction action, String token) {
    Plan plan = decode("confirm", token, Plan.class);
    if (plan.action != action) {
      throw new IllegalArgumentException(
          "confirm must be what " + Check.label(action) + " last answered with");
    }
    Query part =
        new Query(
            Query.Kind.APPLY,
            Query.Filter.of(new TaskFilter()),
            action,
            plan.name,
            plan.part,
            Long.MAX_VALUE,
            Query.PART);
    boolean isLast = plan.parts.values().stream().allMatch(parts -> parts <= plan.part + 1);
    return ask(place -> plan.part < plan.parts.getOrDefault(place, 0L) ? part : null)
        .map(
            answers ->
                answers.ifAllAnswered(
                    new Step(
                        answers.changed(),
                        isLast
                            ? null
                            : encode(new Plan(action, plan.name, plan.part + 1, plan.parts)))));
  }

  /** This node first, then the store and then the others, so that none waits for a later one. */
  private Future<Answers> askAbout(String id, Query.Kind kind, @Nullable TaskAction action) {
    Query query =
        new Query(
            kind, Query.Filter.of(new TaskFilter().setId(id)), action, null, 0, Long.MAX_VALUE, 1);
    String here = "node " + peers.self;
    Future<Answers> answers = ask(place -> place.equals(here) ? query : null);
    for (boolean ofStore : List.of(true, false)) {
      answers =
          answers.compose(
              earlier ->
                  earlier.haveTask()
                      ? Future.succeededFuture(earlier)
                      : ask(place ->
                              !place.equals(here) && place.equals(STORE) == ofStore ? query : null)
                          .map(later -> later.after(earlier)));
    }
    return answers;
  }

  /** A place is left out if there is no query for it, or the query's filter excludes it. */
  private Future<Answers> ask(Function<String, @Nullable Query> queries) {
    Map<String, Function<Query, Future<Answer>>> places = new LinkedHashMap<>();
    places.put("node " + peers.self, query -> Future.succeededFuture(query).map(memory::answer));
    store.get().ifPresent(stored -> places.put(STORE, stored));
    peers.others().forEach(node -> places.put("node " + node, query -> askPeer(node, query)));
    return Future.succeededFuture()
        .compose(
            begin -> {
              Map<String, Future<Answer>> asked = new LinkedHashMap<>();
              places.forEach(
                  (place, ask) -> {
                    Query query = queries.apply(place);
                    if (query != null && covers(query, place.equals(STORE))) {
                      asked.put(place, ask.apply(query));
                    }
                  });
              return Future.join(List.copyOf(asked.values()))
                  .transform(all -> Future.succeededFuture(new Answers(asked)));
            });
  }

  private boolean covers(Query query, boolean stored) {
    if ((query.action() == TaskAction.RETRY || query.action() == TaskAction.DISCARD)
        && store.get().isEmpty()) {
      throw new IllegalArgumentException("this pool has no store");
    }
    return !Objects.equals(query.filter().durable(), !stored)
        && (stored || query.filter().group() == null);
  }

  private Future<Answer> askPeer(String node, Query query) {
    return peers
        .ask(node, "query", RecordJson.write(query))
        .map(
            answer ->
                answer.map(json -> RecordJson.read(json, Answer.class)).orElse(Answer.NOTHING));
  }

  private static String encode(Record token) {
    return Base64.getUrlEncoder()
        .withoutPadding()
        .encodeToString(RecordJson.write(token).toBuffer().getBytes());
  }

  private static <T extends Record> T decode(String field, String token, Class<T> type) {
    try {
      return RecordJson.read(
          new JsonObject(Buffer.buffer(Base64.getUrlDecoder().decode(token))), type);
    } catch (RuntimeException madeUp) {
      throw Check.invalid(field, "what an earlier answer gave", token);
    }
  }
}
