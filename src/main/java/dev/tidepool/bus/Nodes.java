package dev.tidepool.bus;

import dev.tidepool.api.PoolStats;
import dev.tidepool.pool.Pool;
import io.vertx.core.Future;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** Answers the action {@code nodes}: how the pool is doing on every node, and which are silent. */
record Nodes(Pool pool) {
  /** The command with which a node asks another for its {@link #summary}. */
  static final String SUMMARY = "summary";

  /** Short enough that a page which asks again and again stays live beside a hung node. */
  private static final long PATIENCE_MS = 2_000;

  Future<JsonObject> all() {
    Map<String, Future<Optional<JsonObject>>> asked = new TreeMap<>();
    for (String node : pool.runtime.peers.others()) {
      asked.put(node, pool.runtime.peers.ask(node, SUMMARY, new JsonObject(), PATIENCE_MS));
    }
    asked.put(pool.node, Future.succeededFuture(Optional.of(summary())));
    return Future.join(asked.values().stream().toList())
        .transform(
            ended -> {
              JsonArray nodes = new JsonArray();
              JsonArray silent = new JsonArray();
              asked.forEach(
                  (node, answer) -> {
                    if (answer.succeeded()) {
                      answer.result().ifPresent(nodes::add);
                    } else {
                      silent.add(node);
                    }
                  });
              return Future.succeededFuture(JsonObject.of("nodes", nodes, "silent", silent));
            });
  }

  /** This node's stats, with only the types whose tasks wait or are refused. */
  JsonObject summary() {
    PoolStats stats = pool.scheduler.stats(true);
    JsonObject json = stats.toJson();
    json.remove("stored");
    json.remove("downstreams");
    stats
        .types()
        .forEach(
            (name, type) -> {
              if (type.queued() == 0 && type.recent().rejected() == 0) {
                json.getJsonObject("types").remove(name);
              }
            });
    return json;
  }
}
