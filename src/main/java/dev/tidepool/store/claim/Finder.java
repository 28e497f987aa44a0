package dev.tidepool.store.claim;

import dev.tidepool.pool.Pool;
import dev.tidepool.store.db.Role;
import dev.tidepool.store.db.Row;
import dev.tidepool.store.db.Sql;
import dev.tidepool.store.db.Table;
import dev.tidepool.store.db.TimeShare;
import dev.tidepool.verticle.Home;
import io.vertx.core.Future;
import io.vertx.core.json.JsonArray;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/**
 * Learns which types have ready tasks, after making ready those whose delay has ended or whose key
 * is free. Owned by the pool's context.
 */
final class Finder {
  private static final long DELAYS_AT_ONCE = 1_000;

  /** A transaction that is open for longer is found by the next thorough look. */
  private static final long LOOK_BACK_MS = 1_000;

  private final Table table;
  private final Home home;
  private final long pollMs;
  private final Runnable lookAgain;
  private final KeyNotes notes = new KeyNotes();

  /**
   * Looks from the start of each index. They are all of that kind unless a snapshot makes them
   * slow.
   */
  private final TimeShare thoroughLooks = new TimeShare(10, 5);

  private long delaysFrom = Long.MIN_VALUE;
  private Runnable cancelTimer = () -> {};

  Finder(Table table, Pool pool, Runnable lookAgain) {
    this.table = table;
    home = pool.home;
    pollMs = pool.options.getPollIntervalMs();
    this.lookAgain = lookAgain;
  }

  /** The first ready task of each of these types, and perhaps some of lower priorities. */
  Future<List<Row>> find(Map<String, TypeClaims> types) {
    boolean thorough = thoroughLooks.isDue();
    return (thorough ? thoroughLooks.time(() -> look(types, true)) : look(types, false))
        .compose(
            rows -> {
              Row news = rows.get(0);
              boolean noted = notes.advance(news, thorough);
              boolean due = dueInMs(news) <= 0;
              return !noted && !due
                  ? Future.succeededFuture(rows)
                  : promote(noted)
                      .compose(promoted -> endDelays(due))
                      .compose(ended -> look(types, false))
                      .andThen(
                          again ->
                              Optional.ofNullable(again.result())
                                  .ifPresent(found -> notes.advance(found.get(0), false)));
            })
        .map(
            rows -> {
              // One that is due and still delayed is locked, or fell due just now.
              long dueInMs = dueInMs(rows.get(0));
              long inMs =
                  Math.min(
                      dueInMs > 0 ? dueInMs : 10,
                      thorough ? Long.MAX_VALUE : thoroughLooks.millisUntilDue());
              cancelTimer.run();
              cancelTimer = inMs < pollMs ? home.after(inMs, lookAgain) : () -> {};
              return rows.stream().filter(row -> row.has("type")).toList();
            });
  }

  private Future<List<Row>> look(Map<String, TypeClaims> types, boolean thorough) {
    JsonArray spans = new JsonArray();
    types
        .values()
        .forEach(type -> type.bookmarks.addSpans(spans, TypeClaims.ANY_PRIORITY, thorough));
    return table
        .run(
            Role.CLAIMS,
            Sql.LOOK,
            spans,
            notes.spans(thorough),
            thorough ? Long.MIN_VALUE : delaysFrom)
        .map(
            rows -> {
              Row news = rows.get(0);
              delaysFrom = news.number("now") + Math.min(-LOOK_BACK_MS, dueInMs(news));
              rows.stream()
                  .filter(row -> row.has("type"))
                  .forEach(
                      head ->
                          Objects.requireNonNull(types.get(head.text("type")))
                              .bookmarks
                              .mark(head));
              return rows;
            });
  }

  private static long dueInMs(Row look) {
    return look.has("run_at") ? look.number("run_at") - look.number("now") : Long.MAX_VALUE;
  }

  private Future<?> promote(boolean noted) {
    return !noted
        ? Future.succeededFuture()
        : table
            .run(Role.CLAIMS, Sql.PROMOTE, notes.spans(false))
            .onSuccess(rows -> lookAgainIf(rows.get(0).number("more") == 1));
  }

  private Future<?> endDelays(boolean due) {
    return !due
        ? Future.succeededFuture()
        : table
            .run(Role.CLAIMS, Sql.END_DELAYS, delaysFrom, DELAYS_AT_ONCE)
            .onSuccess(rows -> lookAgainIf(rows.size() == DELAYS_AT_ONCE));
  }

  private void lookAgainIf(boolean more) {
    if (more) {
      lookAgain.run();
    }
  }
}
