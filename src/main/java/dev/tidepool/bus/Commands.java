package dev.tidepool.bus;

import static java.util.Objects.requireNonNullElse;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskAction;
import dev.tidepool.api.TaskDetails;
import dev.tidepool.api.TaskFilter;
import dev.tidepool.catalog.Catalog;
import dev.tidepool.core.Overrides;
import dev.tidepool.core.Query;
import dev.tidepool.json.RecordJson;
import dev.tidepool.pool.Directives;
import dev.tidepool.pool.Pool;
import dev.tidepool.pool.Store;
import dev.tidepool.util.Check;
import dev.tidepool.verticle.Peers;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Answers {@code pool.cancel}, {@code pool.status} and {@code pool.control}, on whichever node they
 * concern. Bad ones throw.
 */
public record Commands(Pool pool) {
  private static final int LONGEST_PAGE = 500;

  /**
   * The actions of {@code pool.control}: whether each changes anything, and the keys that it takes.
   */
  public enum Action {
    STATS(false, "node"),
    NODES(false, ""),
    RUNNING(false, "node"),
    FAILURES(false, "node"),
    EVIDENCE(false, "node type downstream"),
    DEAD(false, "before"),
    SCHEDULES(false, ""),
    SHOW(false, "id"),
    LIST(false, "filter page limit"),
    COUNT(false, "filter"),
    ERRORS(false, "filter page"),
    RESIZE(true, "node minWorkers maxWorkers"),
    PAUSE(true, "node type"),
    RESUME(true, "node type"),
    CLEAR(true, "node"),
    LIMIT(true, "type downstream min max"),
    RELEARN(true, "type downstream"),
    RUN_SCHEDULE(true, "schedule"),
    RETRY(true, "id filter confirm"),
    RUN_NOW(true, "id filter confirm"),
    CANCEL(true, "id filter confirm"),
    DISCARD(true, "id filter confirm");

    public final boolean changes;
    private final String keys;

    Action(boolean changes, String keys) {
      this.changes = changes;
      this.keys = keys;
    }
  }

  public Future<JsonObject> cancel(JsonObject body) {
    String id = idOf(body);
    // An ended task is known at once, and no further place is asked to cancel its id.
    return find(id)
        .compose(
            task ->
                task.endedAt() != null
                    ? Future.succeededFuture(false)
                    : pool.catalog.apply(TaskAction.CANCEL, id))
        .compose(
            cancelled ->
                cancelled
                    ? Future.succeededFuture(
                        JsonObject.of("id", id, "state", "cancelled", "cancelled", true))
                    : status(body).map(status -> status.put("cancelled", false)));
  }

  public Future<JsonObject> status(JsonObject body) {
    return find(idOf(body)).map(Replies::status);
  }

  private Future<TaskDetails> find(String id) {
    return pool.catalog.find(id).map(found -> found.orElseThrow(() -> Replies.unknownTask(id)));
  }

  private static String idOf(JsonObject body) {
    return Check.text("id", Check.onlyKeys(body, List.of("id")).getValue("id"));
  }

  /**
   * Without a {@code node}, a change to the pool goes to every node, and a question to this one.
   */
  public Future<JsonObject> control(JsonObject body) {
    Action action = Check.constant("action", body.getValue("action"), Action.values());
    Check.onlyKeys(body, List.of(("action " + action.keys).split(" ")));
    String node = optionalText(body, "node");
    boolean ofType = action.changes && body.getValue("type") != null;
    if (ofType && node != null) {
      throw new IllegalArgumentException("a type is paused on all nodes, so leave out node");
    } else if (node != null && !node.equals(pool.node)) {
      return pool.runtime
          .peers
          .ask(node, "control", body)
          .map(
              answer ->
                  answer.orElseThrow(
                      () ->
                          new PoolException(
                              PoolException.Reason.UNKNOWN_ID,
                              "no node "
                                  + Check.show(node)
                                  + (body.getValue("type") == null
                                      ? " runs this pool"
                                      : " has this type"))));
    }
    return run(action, body, node == null);
  }

  private Future<JsonObject> run(Action action, JsonObject body, boolean everywhere) {
    TaskFilter filter = new TaskFilter(Check.object("filter", body.getValue("filter")));
    Object page = body.getValue("page");
    return switch (action) {
      case STATS -> stats();
      case NODES -> new Nodes(pool).all();
      case RUNNING -> Future.succeededFuture(listOf("tasks", pool.scheduler.running()));
      case FAILURES ->
          Future.succeededFuture(listOf("tasks", pool.runtime.events.recentFailures()));
      case EVIDENCE -> Future.succeededFuture(RecordJson.write(pool.evidence(typeOf(body))));
      case DEAD ->
          store()
              .dead(optionalText(body, "before"))
              .map(
                  dead ->
                      listOf(
                          "tasks",
                          dead.stream()
                              .map(task -> Replies.status(task).put("type", task.type()))
                              .toList()));
      case SCHEDULES -> store().schedules().map(all -> listOf("schedules", all));
      case SHOW -> find(Check.text("id", body.getValue("id"))).map(Replies::details);
      case LIST ->
          pool.catalog
              .list(
                  filter,
                  page == null ? null : page.toString(),
                  Check.count(
                      "limit",
                      requireNonNullElse(body.getValue("limit"), Catalog.PAGE),
                      1,
                      LONGEST_PAGE))
              .map(Replies::page);
      case COUNT -> pool.catalog.countAvailable(filter).map(RecordJson::write);
      case ERRORS ->
          errors(
              filter,
              page == null ? 0 : Check.count("page", page, 0, Integer.MAX_VALUE - Catalog.GROUPS));
      case RESIZE -> resize(body.getValue("minWorkers"), body.getValue("maxWorkers"), everywhere);
      case PAUSE, RESUME ->
          body.getValue("type") == null
              ? pause(action == Action.PAUSE, everywhere)
              : override(action, body);
      case CLEAR -> clear(body, everywhere);
      case LIMIT, RELEARN -> override(action, body);
      case RUN_SCHEDULE ->
          store()
              .runSchedule(Check.name("schedule", body.getValue("schedule")))
              .map(id -> JsonObject.of("id", id, "state", "queued"));
      case RETRY, RUN_NOW, CANCEL, DISCARD ->
          repair(TaskAction.valueOf(action.name()), body, filter);
    };
  }

  private Future<JsonObject> stats() {
    return Future.succeededFuture(pool.scheduler.stats(true).toJson());
  }

  private Future<JsonObject> errors(TaskFilter filter, int skipped) {
    return pool.catalog
        .errors(filter, skipped)
        .map(
            groups ->
                listOf("groups", groups)
                    .put("next", groups.size() == Catalog.GROUPS ? skipped + groups.size() : null));
  }

  private Future<JsonObject> resize(
      @Nullable Object minWorkers, @Nullable Object maxWorkers, boolean everywhere) {
    if (minWorkers == null && maxWorkers == null) {
      throw new IllegalArgumentException("resize needs minWorkers, maxWorkers or both");
    } else if (everywhere) {
      return pool.directives.resize(minWorkers, maxWorkers).compose(done -> stats());
    }
    pool.scheduler.resize(minWorkers, maxWorkers);
    return stats();
  }

  private Future<JsonObject> pause(boolean paused, boolean everywhere) {
    if (everywhere) {
      return pool.directives.pause(paused).compose(done -> stats());
    }
    pool.scheduler.setPaused(paused);
    return stats();
  }

  private Future<JsonObject> clear(JsonObject body, boolean everywhere) {
    Peers peers = pool.runtime.peers;
    var cleared = pool.scheduler.clear();
    List<String> others = everywhere ? peers.others() : List.of();
    return Future.join(
            others.stream()
                .map(other -> peers.ask(other, "control", body.copy().put("node", other)))
                .toList())
        .compose(all -> stats())
        .map(stats -> stats.put("cleared", cleared));
  }

  private Future<JsonObject> override(Action action, JsonObject body) {
    return pool.override(
            Overrides.Change.of(
                typeOf(body),
                Overrides.Action.valueOf(action.name()),
                body.getValue("min"),
                body.getValue("max")))
        .compose(done -> stats());
  }

  private Future<JsonObject> repair(TaskAction action, JsonObject body, TaskFilter filter) {
    if (Stream.of("id", "filter", "confirm").filter(key -> body.getValue(key) != null).count()
        != 1) {
      throw new IllegalArgumentException(
          Check.label(action) + " needs one of id, filter and confirm");
    } else if (body.getValue("filter") != null) {
      return pool.catalog
          .plan(action, filter)
          .map(step -> JsonObject.of("count", step.tasks(), "confirm", step.confirm()));
    } else if (body.getValue("confirm") != null) {
      return pool.catalog
          .confirm(action, body.getString("confirm"))
          .map(step -> JsonObject.of("changed", step.tasks(), "confirm", step.confirm()));
    }
    String id = Check.text("id", body.getValue("id"));
    String wanted =
        action == TaskAction.CANCEL
            ? "waiting or running"
            : action == TaskAction.RUN_NOW ? "delayed" : "dead";
    boolean ends = action == TaskAction.CANCEL || action == TaskAction.DISCARD;
    return pool.catalog
        .apply(action, id)
        .compose(
            changed ->
                changed
                    ? Future.succeededFuture(
                        JsonObject.of("id", id, "state", ends ? "cancelled" : "queued"))
                    : Future.failedFuture(
                        new PoolException(
                            PoolException.Reason.UNKNOWN_ID,
                            "no " + wanted + " task has the id " + Check.show(id))));
  }

  /** What another node asks of this one through {@link Peers}. */
  Future<JsonObject> forwarded(JsonObject envelope) {
    JsonObject body = envelope.getJsonObject("body");
    return switch (envelope.getString("command")) {
      case "query" ->
          Future.succeededFuture(
              RecordJson.write(pool.inspector.answer(RecordJson.read(body, Query.class))));
      case Nodes.SUMMARY -> Future.succeededFuture(new Nodes(pool).summary());
      case Directives.EXCHANGE -> Future.succeededFuture(pool.directives.exchange(body));
      case Directives.KNOWS ->
          pool.knows(RecordJson.read(body, Overrides.Change.class))
              ? Future.succeededFuture(body)
              : Future.failedFuture(pool.types.unknown(typeOf(body)));
      default -> control(body);
    };
  }

  private Store store() {
    return pool.store().orElseThrow(() -> new IllegalArgumentException("this pool has no store"));
  }

  /** Types and downstreams share one set of names, so either key may give one. */
  private static String typeOf(JsonObject body) {
    if (body.getValue("downstream") != null) {
      if (body.getValue("type") != null) {
        throw new IllegalArgumentException("give a type or a downstream, not both");
      }
      return Check.name("downstream", body.getValue("downstream"));
    }
    return Check.name("type", body.getValue("type"));
  }

  private static @Nullable String optionalText(JsonObject body, String key) {
    return body.getValue(key) == null ? null : Check.text(key, body.getValue(key));
  }

  private static JsonObject listOf(String key, List<?> items) {
    return JsonObject.of(key, RecordJson.plain(items));
  }
}
