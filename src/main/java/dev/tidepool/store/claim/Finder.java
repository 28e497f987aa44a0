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
import io.vertx.core.json.JsonObject;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;

/**
 * Learns which types have ready tasks, after making ready those whose delay has ended or whose key
 * is free. Owned by the pool's context.
 */
final class Finder {
  private static final long DELAYS_AT_ONCE = 1_000;

  /** A transaction that is open for longer is found by the next thorough look. */
  private static final long LOOK_BACK_MS = 1_000;

  private static final long CHEAP_LOOK = 10_000_000;

  private final Table table;
  private final Home home;
  private final Types known;
  private final long pollMs;
  private final Runnable lookAgain;
  private final KeyNotes notes = new KeyNotes();

  /**
   * Looks from the start of each index. They are all of that kind unless a snapshot makes them
   * slow.
   */
  private final TimeShare thoroughLooks = new TimeShare(10, 5);

  /** How long the last few of those took, in nanoseconds. */
  private final Deque<Long> thoroughTimes = new ArrayDeque<>();

  private long delaysFrom = Long.MIN_VALUE;
  private Runnable cancelTimer = () -> {};

  Finder(Table table, Pool pool, Types known, Runnable lookAgain) {
    this.table = table;
    home = pool.home;
    this.known = known;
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
              // Such a task lands before the bookmarks, where only a thorough look finds it.
              boolean keepsPlace = noted && areThoroughLooksCheap();
              return !noted && !due
                  ? Future.succeededFuture(rows)
                  : promote(noted, keepsPlace)
                      .compose(promoted -> endDelays(due, types.keySet()))
                      .compose(ended -> look(types, keepsPlace))
                      .andThen(
                          again ->
                              Optional.ofNullable(again.result())
                                  .ifPresent(found -> notes.advance(found.get(0), keepsPlace)));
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

  /** By the best of the last few, since a busy machine makes some slow. */
  private boolean areThoroughLooksCheap() {
    return thoroughTimes.size() < 3 || Collections.min(thoroughTimes) < CHEAP_LOOK;
  }

  private Future<List<Row>> look(Map<String, TypeClaims> types, boolean thorough) {
    JsonArray spans = new JsonArray();
    JsonArray readers = new JsonArray();
    types.forEach(
        (type, claims) -> {
          String reader = known.reader(type);
          readers.add(JsonObject.of("type", type, "reader", reader));
          claims.order.bookmarks.addSpans(
              spans, ClaimOrder.ANY_PRIORITY, ClaimOrder.NO_PRIORITY, reader, thorough);
        });
    long sentAt = System.nanoTime();
    return table
        .run(
            Role.CLAIMS,
            Sql.LOOK,
            spans,
            notes.spans(thorough),
            thorough ? Long.MIN_VALUE : delaysFrom,
            readers)
        .map(
            rows -> {
              if (thorough) {
                thoroughTimes.add(System.nanoTime() - sentAt);
              }
              if (thoroughTimes.size() > 8) {
                thoroughTimes.remove();
              }
              Row news = rows.get(0);
              delaysFrom = news.number("now") + Math.min(-LOOK_BACK_MS, dueInMs(news));
              rows.stream()
                  .filter(row -> row.has("type") && !row.has("tenant"))
                  .forEach(
                      head ->
                          Objects.requireNonNull(types.get(head.text("type")))
                              .order
                              .bookmarks
                              .mark(head));
              return rows;
            });
  }

  private static long dueInMs(Row look) {
    return look.has("run_at") ? look.number("run_at") - look.number("now") : Long.MAX_VALUE;
  }

  private Future<?> promote(boolean noted, boolean keepsPlace) {
    return !noted
        ? Future.succeededFuture()
        : table
            .run(Role.CLAIMS, Sql.PROMOTE, notes.spans(false), keepsPlace)
            .onSuccess(rows -> lookAgainIf(rows.get(0).number("more") == 1));
  }

  /** In their order, unless so many are due that one type or priority would hold up the others. */
  private Future<?> endDelays(boolean due, Set<String> types) {
    return !due
        ? Future.succeededFuture()
        : table
            .run(Role.CLAIMS, Sql.END_DELAYS, delaysFrom, DELAYS_AT_ONCE)
            .compose(
                rows -> {
                  boolean more = rows.size() == DELAYS_AT_ONCE;
                  lookAgainIf(more);
                  return more
                      ? table.run(
                          Role.CLAIMS,
                          Sql.END_DELAYS_FAIRLY,
                          new JsonArray(List.copyOf(types)),
                          DELAYS_AT_ONCE / 2)
                      : Future.succeededFuture(rows);
                });
  }

  private void lookAgainIf(boolean more) {
    if (more) {
      lookAgain.run();
    }
  }
}
