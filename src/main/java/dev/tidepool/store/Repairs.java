package dev.tidepool.store;

import dev.tidepool.api.TaskAction;
import dev.tidepool.internal.TaskQuery;
import dev.tidepool.store.db.Fault;
import dev.tidepool.store.db.Role;
import dev.tidepool.store.db.Sql;
import dev.tidepool.store.db.Table;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import java.util.List;

/**
 * Retries, hurries, cancels and discards stored tasks, many in batches. Owned by the pool's
 * context.
 */
record Repairs(Table table, Records records) {
  private static final long BATCH = 1_000;

  Future<JsonObject> prepare(TaskQuery query) {
    return table
        .insist(
            Role.BULK,
            new Selection(table, Sql.COUNT_MATCHES)
                .matching(query.filter())
                .allowing(query.action())
                .statement())
        .map(
            rows -> {
              long count = rows.stream().mapToLong(row -> row.number("tasks")).sum();
              long last = rows.stream().mapToLong(row -> row.number("last")).max().orElse(0);
              return JsonObject.of("count", count, "position", position(0, last, count));
            });
  }

  private static JsonObject position(long after, long upTo, long left) {
    return JsonObject.of("after", after, "upTo", upTo, "left", left);
  }

  /** Oldest first, so that the retried tasks of a key keep their order. */
  Future<JsonObject> apply(TaskQuery query) {
    if (query.position().isEmpty() && query.filter().containsKey("id")) {
      String id = query.filter().getString("id");
      return (query.action() == TaskAction.RETRY
              ? records.revive(id)
              : records.change(id, change(query)))
          .map(changed -> JsonObject.of("changed", changed ? 1 : 0));
    }
    long upTo = query.number("upTo", 0);
    long left = Math.max(0, query.number("left", 0));
    Selection batch =
        new Selection(table, Sql.BATCH, Math.min(BATCH, left))
            .matching(query.filter())
            .allowing(query.action())
            .and("seq > ?", query.number("after", 0))
            .and("seq <= ?", upTo);
    return table
        .insist(Role.BULK, batch.statement())
        .map(rows -> rows.stream().map(row -> row.number("seq")).toList())
        .compose(
            seqs ->
                change(query, seqs)
                    .map(
                        changed ->
                            JsonObject.of(
                                "changed",
                                changed,
                                "position",
                                seqs.size() == BATCH && left > BATCH
                                    ? position(seqs.get(seqs.size() - 1), upTo, left - BATCH)
                                    : null)));
  }

  /** Halves a batch that meets a locked row, and leaves only that row out. */
  private Future<Integer> change(TaskQuery query, List<Long> seqs) {
    if (seqs.isEmpty()) {
      return Future.succeededFuture(0);
    }
    return table
        .run(Role.BULK, change(query).withSeqs(seqs).statement())
        .map(List::size)
        .recover(
            failure -> {
              if (Fault.of(failure) == Fault.UNAVAILABLE) {
                return Future.failedFuture(failure);
              }
              int half = seqs.size() / 2;
              return half == 0
                  ? Future.succeededFuture(0)
                  : change(query, seqs.subList(0, half))
                      .compose(
                          first ->
                              change(query, seqs.subList(half, seqs.size()))
                                  .map(second -> first + second));
            });
  }

  private Selection change(TaskQuery query) {
    Sql sql =
        switch (query.action()) {
          case RETRY -> Sql.REVIVE;
          case RUN_NOW -> Sql.RUN_NOW;
          case CANCEL, DISCARD -> Sql.CANCEL;
        };
    return new Selection(table, sql).stillAllowing(query.action(), query.filter());
  }
}
