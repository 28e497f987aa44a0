package dev.tidepool.internal;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskAction;
import dev.tidepool.api.TaskDetails;
import dev.tidepool.api.TaskFilter;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.Tasks;
import dev.tidepool.api.internal.Check;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Java's way to the actions that the bus and HTTP have on tasks. */
public record TasksView(ClusterCommands commands) implements Tasks {
  @Override
  public Future<Optional<TaskDetails>> find(String id) {
    return unlessUnknown(ask("show", "id", id)).map(found -> found.map(TaskJson::toDetails));
  }

  @Override
  public Future<Page> list(TaskFilter filter, @Nullable String page) {
    return ask(JsonObject.of("action", "list", "filter", filter.toJson(), "page", page))
        .map(
            json ->
                new Page(
                    TaskJson.objects(json, "tasks").map(TaskJson::toDetails).toList(),
                    json.getString("next"),
                    TaskJson.strings(json, "problems")));
  }

  @Override
  public Future<Map<TaskStatus.State, Long>> count(TaskFilter filter) {
    return ask("count", "filter", filter.toJson())
        .map(
            json -> {
              List<String> problems = TaskJson.strings(json, "problems");
              if (!problems.isEmpty()) {
                throw new PoolException(
                    PoolException.Reason.STORE_UNAVAILABLE, String.join("; ", problems));
              }
              return Arrays.stream(TaskStatus.State.values())
                  .collect(
                      Collectors.toMap(
                          state -> state,
                          state -> json.getJsonObject("counts").getLong(Check.label(state))));
            });
  }

  @Override
  public Future<List<ErrorGroup>> errors(TaskFilter filter) {
    return ask("errors", "filter", filter.toJson())
        .map(
            json ->
                TaskJson.objects(json, "groups")
                    .map(
                        group ->
                            new ErrorGroup(
                                group.getString("type"),
                                group.getString("error"),
                                group.getLong("count")))
                    .toList());
  }

  @Override
  public Future<Boolean> apply(TaskAction action, String id) {
    return unlessUnknown(ask(Check.label(action), "id", id)).map(Optional::isPresent);
  }

  @Override
  public Future<BulkAction> prepare(TaskAction action, TaskFilter filter) {
    return ask(Check.label(action), "filter", filter.toJson())
        .map(
            json ->
                new BulkAction(
                    json.getLong("count"), () -> confirm(action, json.getString("confirm"), 0)));
  }

  private Future<Long> confirm(TaskAction action, @Nullable String token, long changed) {
    return token == null
        ? Future.succeededFuture(changed)
        : ask(Check.label(action), "confirm", token)
            .compose(
                json ->
                    confirm(action, json.getString("confirm"), changed + json.getLong("changed")));
  }

  private Future<JsonObject> ask(String action, String key, Object value) {
    return ask(JsonObject.of("action", action, key, value));
  }

  private Future<JsonObject> ask(JsonObject body) {
    return Future.succeededFuture(body).compose(commands::control);
  }

  private static Future<Optional<JsonObject>> unlessUnknown(Future<JsonObject> answer) {
    return answer
        .map(Optional::of)
        .recover(
            failure ->
                Replies.code(failure) == 404
                    ? Future.succeededFuture(Optional.empty())
                    : Future.failedFuture(failure));
  }
}
