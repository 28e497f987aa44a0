package dev.tidepool.store.query;

import static java.util.Objects.requireNonNull;

import dev.tidepool.api.TaskAction;
import dev.tidepool.core.Query;
import dev.tidepool.store.db.Fault;
import dev.tidepool.store.db.Role;
import dev.tidepool.store.db.Sql;
import dev.tidepool.store.db.Table;
import io.vertx.core.Future;
import java.util.List;

/**
 * Retries, hurries, cancels and discards stored tasks, many in batches. Owned by the pool's
 * context.
 */
public record Repairs(Table table, Records records) {
  /** Oldest first, so that the retried tasks of a key keep their order. */
  public Future<Query.Answer> apply(Query query) {
    String id = query.filter().id();
    if (id != null && query.upTo() == Long.MAX_VALUE) {
      return (query.action() == TaskAction.RETRY
              ? records.revive(id)
              : records.change(id, change(query)))
          .map(changed -> Query.Answer.applied(changed ? 1 : 0, -1));
    }
    return table
        .insist(
            Role.BULK,
            new Selection(table, Sql.BATCH, (long) query.most()).matching(query).statement())
        .map(rows -> rows.stream().map(row -> row.number("seq")).toList())
        .compose(
            seqs ->
                change(query, seqs)
                    .map(
                        changed ->
                            Query.Answer.applied(
                                changed,
                                seqs.size() == query.most() ? seqs.get(seqs.size() - 1) : -1)));
  }

  /** Halves a batch that meets a locked row, and leaves only that row out. */
  private Future<Integer> change(Query query, List<Long> seqs) {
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

  private Selection change(Query query) {
    TaskAction action = requireNonNull(query.action());
    Sql sql =
        switch (action) {
          case RETRY -> Sql.REVIVE;
          case RUN_NOW -> Sql.RUN_NOW;
          case CANCEL, DISCARD -> Sql.CANCEL;
        };
    return new Selection(table, sql).stillAllowing(action, query.filter().state());
  }
}
