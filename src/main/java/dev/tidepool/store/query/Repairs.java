package dev.tidepool.store.query;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.DAYS;

import dev.tidepool.api.TaskAction;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.core.Query;
import dev.tidepool.store.db.Fault;
import dev.tidepool.store.db.Role;
import dev.tidepool.store.db.Row;
import dev.tidepool.store.db.Sql;
import dev.tidepool.store.db.Table;
import io.vertx.core.Future;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Retries, hurries, cancels and discards stored tasks. Which tasks a bulk action has counted is in
 * the database, so any node can take its next step. Owned by the pool's context.
 */
public record Repairs(Table table, Records records) {
  private static final long PLANS_KEPT_MS = DAYS.toMillis(1);

  /** Counts the tasks for a bulk action, and keeps which they are. */
  public Future<Query.Answer> plan(Query query) {
    return table
        .insist(
            Role.BULK,
            table.statement(Sql.FORGET_PLANS, PLANS_KEPT_MS),
            new Selection(table, Sql.PLAN, requireNonNull(query.plan()), (long) Query.PART)
                .matching(query)
                .statement())
        .map(
            parts ->
                Query.Answer.counted(
                    parts.stream()
                        .collect(
                            Collectors.groupingBy(
                                Repairs::stateOf,
                                Collectors.summingLong(part -> part.number("tasks"))))));
  }

  private static TaskStatus.State stateOf(Row part) {
    return TaskStatus.State.valueOf(part.text("state"));
  }

  /** The parts go from the oldest on, so that the retried tasks of a key keep their order. */
  public Future<Query.Answer> apply(Query query) {
    TaskAction action = requireNonNull(query.action());
    if (query.plan() == null) {
      String id = requireNonNull(query.filter().id());
      return (action == TaskAction.RETRY
              ? records.revive(id)
              : records.change(id, change(action, null)))
          .map(changed -> Query.Answer.applied(changed ? 1 : 0));
    }
    return table
        .insist(Role.BULK, table.statement(Sql.PART, query.plan(), query.after()))
        .compose(
            states -> {
              Future<Integer> changed =
                  states.isEmpty()
                      ? Future.failedFuture(Query.forgottenPlan())
                      : Future.succeededFuture(0);
              for (Row counted : states) {
                List<Long> seqs =
                    Pattern.compile(",")
                        .splitAsStream(counted.text("seqs"))
                        .map(Long::valueOf)
                        .sorted()
                        .toList();
                changed =
                    changed.compose(
                        before -> change(action, counted, seqs).map(more -> before + more));
              }
              return changed.map(Query.Answer::applied);
            });
  }

  /** Halves a batch that meets a locked row, and leaves only that row out. */
  private Future<Integer> change(TaskAction action, Row counted, List<Long> seqs) {
    Selection unchanged =
        change(action, stateOf(counted)).notRetriedSince(counted.number("newest"));
    return table
        .run(Role.BULK, unchanged.withSeqs(seqs).statement())
        .map(List::size)
        .recover(
            failure -> {
              if (Fault.of(failure) == Fault.UNAVAILABLE) {
                return Future.failedFuture(failure);
              }
              int half = seqs.size() / 2;
              return half == 0
                  ? Future.succeededFuture(0)
                  : change(action, counted, seqs.subList(0, half))
                      .compose(
                          first ->
                              change(action, counted, seqs.subList(half, seqs.size()))
                                  .map(second -> first + second));
            });
  }

  private Selection change(TaskAction action, TaskStatus.@Nullable State state) {
    Sql sql =
        switch (action) {
          case RETRY -> Sql.REVIVE;
          case RUN_NOW -> Sql.RUN_NOW;
          case CANCEL, DISCARD -> Sql.CANCEL;
        };
    return new Selection(table, sql).stillAllowing(action, state);
  }
}
